//! From a field's type and options to the type that encodes it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, GenericArgument, Lit, PathArguments, Result, Type};

use crate::attr::{name_of, parse_once, set_once, unknown};

pub(crate) const OPTION_NAMES: &str = "bits, quantized, max_len, truncate, each, key, with";

/// The options that choose a codec, which both derives take.
#[derive(Clone, Default)]
pub(crate) struct CodecOptions {
    bits: Option<Expr>,
    quantized: Option<[Expr; 3]>,
    max_len: Option<Expr>,
    truncate: Option<Span>,
    each: Option<Box<Self>>,
    key: Option<Box<Self>>,
    pub(crate) with: Option<Type>,
}

impl CodecOptions {
    /// Parses one option; `known` lists every option, for the error.
    pub(crate) fn parse(&mut self, meta: &ParseNestedMeta<'_>, known: &str) -> Result<()> {
        match name_of(meta).as_str() {
            "bits" => parse_once(&mut self.bits, meta),
            "max_len" => parse_once(&mut self.max_len, meta),
            "with" => parse_once(&mut self.with, meta),
            "truncate" => set_once(&mut self.truncate, meta.path.span(), meta),
            "quantized" => set_once(&mut self.quantized, parse_quantized(meta)?, meta),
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
        let Self { bits, quantized, max_len, truncate, each, key, with } = self;
        let given = [bits.is_some(), quantized.is_some(), max_len.is_some(), truncate.is_some(), with.is_some()];
        given.into_iter().chain([each.is_some(), key.is_some()]).filter(|&given| given).count()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count() == 0
    }

    /// The `Encoding` of `ty`. `private` is the path of the support module.
    pub(crate) fn encoding(&self, ty: &Type, private: &TokenStream) -> Result<TokenStream> {
        let refuse = |message: &str| Err(Error::new_spanned(ty, message));
        if let Some(with) = &self.with {
            return match self.count() {
                1 => Ok(quote_spanned!(with.span()=> #private::With<#with>)),
                _ => refuse("`with` decides the whole codec: remove the other codec options"),
            };
        }
        if let Type::Array(array) = ty {
            return self.encoding(&array.elem, private).map(|each| quote!(#private::Each<#each>));
        }
        let (name, types, argument_count) = outer_type(ty);
        match (name.as_str(), &types[..]) {
            ("Option" | "Box", [inner]) => self.encoding(inner, private).map(|each| quote!(#private::Each<#each>)),
            ("Vec", [item, ..]) if self.key.is_none() => {
                let each = self.item_options(ty)?.encoding(item, private)?;
                // A `heapless::Vec` has a capacity, which a bound of zero stands for.
                let max = if argument_count == 2 && self.max_len.is_none() { quote!(0) } else { self.bound(ty)? };
                Ok(quote!(#private::List<#each, { #max }>))
            }
            ("BTreeMap" | "HashMap", [key, item, ..]) => {
                let key = self.key.clone().unwrap_or_default().encoding(key, private)?;
                let (each, max) = (self.item_options(ty)?.encoding(item, private)?, self.bound(ty)?);
                Ok(quote!(#private::Map<#key, #each, { #max }>))
            }
            _ => self.scalar_encoding(ty, &name, private),
        }
    }

    fn bound(&self, ty: &Type) -> Result<TokenStream> {
        let missing =
            || Error::new_spanned(ty, "this needs a bound: add `max_len = …`, inside `each(…)` if it is an item");
        let max = self.max_len.as_ref().ok_or_else(missing)?;
        match literal(max) {
            Some(0) => Err(Error::new_spanned(max, "`max_len` must be at least 1")),
            _ => Ok(quote!((#max) as u32)),
        }
    }

    fn item_options(&self, ty: &Type) -> Result<Self> {
        let reaching = Self { bits: self.bits.clone(), quantized: self.quantized.clone(), ..Self::default() };
        match &self.each {
            _ if self.truncate.is_some() => {
                Err(Error::new_spanned(ty, "`truncate` is for strings: put it in `each(…)`"))
            }
            Some(_) if !reaching.is_empty() => Err(Error::new_spanned(ty, "move `bits` or `quantized` into `each(…)`")),
            Some(each) => Ok((**each).clone()),
            None => Ok(reaching),
        }
    }

    fn scalar_encoding(&self, ty: &Type, name: &str, private: &TokenStream) -> Result<TokenStream> {
        let truncate = self.truncate.is_some();
        match (self.count() - usize::from(truncate && self.max_len.is_some()), &self.bits, &self.quantized) {
            (0, ..) => Ok(quote_spanned!(ty.span()=> #private::Own)),
            (1, Some(bits), _) => {
                check_bits(bits, name)?;
                Ok(quote_spanned!(bits.span()=> #private::Width<{ #bits }>))
            }
            (1, _, Some([min, max, bits])) => {
                check_bits(bits, "quantized")?;
                Ok(quote!(#private::Quantized<{ ((#min) as f64).to_bits() }, { ((#max) as f64).to_bits() }, { #bits }>))
            }
            (1, ..) if self.max_len.is_some() => self.bound(ty).map(|max| quote!(#private::Text<{ #max }, #truncate>)),
            _ => Err(Error::new_spanned(
                ty,
                "these options do not go together: give one of `bits`, `quantized`, or `max_len` with or without `truncate`",
            )),
        }
    }
}

fn parse_quantized(meta: &ParseNestedMeta<'_>) -> Result<[Expr; 3]> {
    let (mut min, mut max, mut bits) = (None, None, None);
    meta.parse_nested_meta(|meta| match name_of(&meta).as_str() {
        "min" => parse_once(&mut min, &meta),
        "max" => parse_once(&mut max, &meta),
        "bits" => parse_once(&mut bits, &meta),
        _ => Err(unknown(&meta, "min, max, bits")),
    })?;
    match (min, max, bits) {
        (Some(min), Some(max), Some(bits)) => Ok([min, max, bits]),
        _ => Err(meta.error("give all of `quantized(min = …, max = …, bits = …)`")),
    }
}

fn literal(expr: &Expr) -> Option<u64> {
    if let Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) = expr { number.base10_parse().ok() } else { None }
}

/// Gives a literal width its own span. Other widths, and type aliases, are checked in a constant.
fn check_bits(bits: &Expr, type_name: &str) -> Result<()> {
    let type_bits = type_name.strip_prefix(['u', 'i']).and_then(|digits| digits.parse::<u64>().ok());
    let most = type_bits.unwrap_or(32).min(32);
    let message = match (literal(bits), type_bits) {
        (None, _) => return Ok(()),
        (Some(width), _) if (1..=most).contains(&width) => return Ok(()),
        (Some(width), Some(holds)) if width > holds => {
            format!("a `{type_name}` holds only {holds} bits: use `bits = {holds}` or fewer, or a wider type")
        }
        _ => format!("`bits` must be 1 to {most}; a 64-bit integer without `bits` is sent whole"),
    };
    Err(Error::new_spanned(bits, message))
}

/// The last name in a type's path, its type arguments, and the number of all its arguments.
pub(crate) fn outer_type(ty: &Type) -> (String, Vec<&Type>, usize) {
    let segment = match ty {
        Type::Group(group) => return outer_type(&group.elem),
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let Some(segment) = segment else { return Default::default() };
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else {
        return (segment.ident.to_string(), Vec::new(), 0);
    };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    (segment.ident.to_string(), types.collect(), arguments.args.len())
}
