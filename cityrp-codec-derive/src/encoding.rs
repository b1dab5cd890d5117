//! From a field's options to the type that encodes it. Whether that fits the field's type is for traits to say.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Lit, Result, Type};

use crate::attr::{name_of, parse_once, set_once, unknown};

pub(crate) const OPTION_NAMES: &str = "bits, quantized, wrapping, max_len, truncate, each, key, with";

/// The options that choose a codec, which both derives take.
#[derive(Default)]
pub(crate) struct CodecOptions {
    number: Option<Number>,
    max_len: Option<Expr>,
    truncate: Option<Span>,
    each: Option<Box<Self>>,
    key: Option<Box<Self>>,
    pub(crate) with: Option<Type>,
}

enum Number {
    Bits(Expr),
    ByBits([Expr; 3]),
    ByStep([Expr; 3]),
    Wrapping([Expr; 3]),
}

impl CodecOptions {
    /// Parses one option; `known` lists every option, for the error.
    pub(crate) fn parse(&mut self, meta: &ParseNestedMeta<'_>, known: &str) -> Result<()> {
        match name_of(meta).as_str() {
            "bits" | "quantized" | "wrapping" => match self.number.replace(Number::parse(meta)?) {
                Some(_) => Err(meta.error("give only one of `bits`, `quantized` and `wrapping`")),
                None => Ok(()),
            },
            "max_len" => parse_once(&mut self.max_len, meta),
            "with" => parse_once(&mut self.with, meta),
            "truncate" => set_once(&mut self.truncate, meta.path.span(), meta),
            "each" => set_once(&mut self.each, Self::parse_nested(meta)?, meta),
            "key" => set_once(&mut self.key, Self::parse_nested(meta)?, meta),
            _ => Err(unknown(meta, known)),
        }
    }

    fn parse_nested(meta: &ParseNestedMeta<'_>) -> Result<Box<Self>> {
        let mut options = Box::<Self>::default();
        meta.parse_nested_meta(|meta| options.parse(&meta, OPTION_NAMES))?;
        Ok(options)
    }

    fn count(&self) -> usize {
        let Self { number, max_len, truncate, each, key, with } = self;
        let given = [number.is_some(), max_len.is_some(), truncate.is_some(), each.is_some(), key.is_some()];
        given.into_iter().chain([with.is_some()]).filter(|&given| given).count()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// The `Encoding` of the type at `span`. `private` is the path of the support module.
    pub(crate) fn encoding(&self, span: Span, private: &TokenStream) -> Result<TokenStream> {
        let refuse = |message: &str| Err(Error::new(span, message));
        if let Some(with) = &self.with {
            return match self.count() {
                1 => Ok(quote_spanned!(with.span()=> #private::With<#with>)),
                _ => refuse("`with` decides the whole codec: remove the other codec options"),
            };
        }
        let max = self.max_len.as_ref().map(bound).transpose()?;
        if self.truncate.is_some() {
            return match max {
                Some(max) if self.count() == 2 => Ok(quote!(#private::Truncated<#max>)),
                _ => refuse("`truncate` is for a string, with `max_len` alone: for items, put both in `each(…)`"),
            };
        }
        let own = || quote_spanned!(span=> #private::Own);
        let items = match (&self.number, &self.each) {
            (Some(_), Some(_)) => return refuse("move `bits`, `quantized` or `wrapping` into `each(…)`"),
            (Some(number), None) => number.encoding(private)?,
            (None, Some(each)) => each.encoding(span, private)?,
            (None, None) => own(),
        };
        match (max, &self.key) {
            (Some(max), key) => {
                let key = key.as_ref().map_or_else(|| Ok(own()), |key| key.encoding(span, private))?;
                Ok(quote!(#private::Bounded<#max, #items, #key>))
            }
            (None, Some(_)) => refuse("a map needs a bound: add `max_len = …`"),
            (None, None) if self.each.is_some() => Ok(quote!(#private::Each<#items>)),
            (None, None) => Ok(items),
        }
    }
}

impl Number {
    fn parse(meta: &ParseNestedMeta<'_>) -> Result<Self> {
        let name = name_of(meta);
        if name == "bits" {
            return meta.value()?.parse().map(Self::Bits);
        }
        let (mut min, mut max, mut bits, mut step) = (None, None, None, None);
        meta.parse_nested_meta(|meta| match name_of(&meta).as_str() {
            "min" => parse_once(&mut min, &meta),
            "max" => parse_once(&mut max, &meta),
            "bits" => parse_once(&mut bits, &meta),
            "step" => parse_once(&mut step, &meta),
            _ => Err(unknown(&meta, "min, max, bits, step")),
        })?;
        match (name.as_str(), min.zip(max), bits, step) {
            ("quantized", Some((min, max)), Some(bits), None) => Ok(Self::ByBits([min, max, bits])),
            ("quantized", Some((min, max)), None, Some(step)) => Ok(Self::ByStep([min, max, step])),
            ("quantized", ..) => Err(meta.error("give `quantized` a `min`, a `max`, and either `bits` or `step`")),
            (_, Some((min, max)), Some(bits), None) => Ok(Self::Wrapping([min, max, bits])),
            _ => Err(meta.error("give `wrapping` a `min`, a `max` and `bits`")),
        }
    }

    fn encoding(&self, private: &TokenStream) -> Result<TokenStream> {
        let (scale, [min, max, _], last) = match self {
            Self::Bits(bits) => return width(bits).map(|width| quote_spanned!(bits.span()=> #private::Width<#width>)),
            Self::ByBits(arguments) => (quote!(ByBits), arguments, width(&arguments[2])?),
            Self::ByStep(arguments) => (quote!(ByStep), arguments, double(&arguments[2])),
            Self::Wrapping(arguments) => (quote!(Wrapping), arguments, width(&arguments[2])?),
        };
        let (min, max) = (double(min), double(max));
        Ok(quote!(#private::Quantized<#private::#scale<#min, #max, #last>>))
    }
}

fn literal(expr: &Expr) -> Option<u64> {
    if let Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) = expr { number.base10_parse().ok() } else { None }
}

/// A constant parameter cannot be a double, so it is that double's bits.
fn double(number: &Expr) -> TokenStream {
    quote!({ ((#number) as f64).to_bits() })
}

/// Whether the type holds so many bits is checked in a constant.
fn width(bits: &Expr) -> Result<TokenStream> {
    match literal(bits) {
        Some(0 | 33..) => {
            Err(Error::new_spanned(bits, "`bits` must be 1 to 32; a 64-bit integer without `bits` is sent whole"))
        }
        _ => Ok(quote!({ #bits })),
    }
}

fn bound(max: &Expr) -> Result<TokenStream> {
    match literal(max) {
        Some(0) => Err(Error::new_spanned(max, "`max_len` must be at least 1")),
        _ => Ok(quote!({ (#max) as u32 })),
    }
}
