//! The fields of a struct, or of one variant of an enum.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Fields, Ident, LitStr, Member, Result, Type, WherePredicate, parse_quote};

use crate::attr::{blaming, for_each_option, gather, parse_once, require_distinct, set_once};
use crate::encoding::{CodecOptions, OPTION_NAMES};

struct Field {
    member: Member,
    binding: Ident,
    name: String,
    ty: Type,
    is_custom: bool,
    /// `None` if the field is skipped.
    encoding: Option<TokenStream>,
}

pub(crate) struct Shape {
    path: TokenStream,
    pub(crate) name: String,
    pub(crate) span: Span,
    is_tuple: bool,
    sent: Vec<Field>,
    skipped: Vec<Field>,
}

/// The parts of an `impl Codec`.
pub(crate) struct Parts {
    pub(crate) descriptor: TokenStream,
    pub(crate) zero_ignores_default: TokenStream,
    pub(crate) pack: TokenStream,
    pub(crate) unpack: TokenStream,
    pub(crate) from_value: TokenStream,
    pub(crate) to_value: TokenStream,
}

impl Field {
    fn parse(position: usize, field: &syn::Field, member: Member, private: &TokenStream) -> Result<Self> {
        let (mut options, mut rename, mut skip) = (CodecOptions::default(), None::<LitStr>, None);
        for_each_option(&field.attrs, "codec", |name, meta| match name {
            "rename" => parse_once(&mut rename, meta),
            "skip" => set_once(&mut skip, meta.path.span(), meta),
            _ => options.parse(meta, &format!("{OPTION_NAMES}, rename, skip")),
        })?;
        let encoding = match skip {
            None => Some(options.encoding(field.ty.span(), private)?),
            Some(_) if options.is_empty() && rename.is_none() => None,
            Some(skip) => return Err(Error::new(skip, "a skipped field is not sent: remove its other options")),
        };
        let own_name = || field.ident.as_ref().map_or(position.to_string(), |ident| ident.unraw().to_string());
        Ok(Self {
            member,
            binding: format_ident!("__field{position}"),
            name: rename.map_or_else(own_name, |name| name.value()),
            ty: field.ty.clone(),
            is_custom: options.with.is_some(),
            encoding,
        })
    }

    /// The path to its encoding's items, unless it is skipped.
    fn as_encoding(&self, private: &TokenStream) -> Option<TokenStream> {
        let (ty, encoding) = (&self.ty, self.encoding.as_ref()?);
        Some(blaming(ty.span(), quote!(<#encoding as #private::Encoding<#ty>>)))
    }

    fn default_value(&self) -> TokenStream {
        let ty = &self.ty;
        quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default())
    }
}

impl Shape {
    pub(crate) fn new(path: TokenStream, ident: &Ident, fields: &Fields, private: &TokenStream) -> Result<Self> {
        let numbered = fields.iter().zip(fields.members()).enumerate();
        let parsed =
            gather(numbered.map(|(position, (field, member))| Field::parse(position, field, member, private)))?;
        let (sent, skipped): (Vec<_>, _) = parsed.into_iter().partition(|field| field.encoding.is_some());
        require_distinct(sent.iter().map(|field| (field.name.as_str(), field.member.span())))?;
        let is_tuple = matches!(fields, Fields::Unnamed(_));
        Ok(Self { path, name: ident.unraw().to_string(), span: ident.span(), is_tuple, sent, skipped })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    /// The types whose codecs are part of this one's.
    pub(crate) fn described_types(&self) -> impl Iterator<Item = &Type> {
        self.sent.iter().filter(|field| !field.is_custom).map(|field| &field.ty)
    }

    /// What a generic type must require of its fields.
    pub(crate) fn bounds(&self, private: &TokenStream) -> impl Iterator<Item = WherePredicate> {
        self.sent.iter().chain(&self.skipped).map(move |Field { ty, encoding, .. }| match encoding {
            Some(encoding) => parse_quote!(#encoding: #private::Encoding<#ty>),
            None => parse_quote!(#ty: ::core::default::Default),
        })
    }

    pub(crate) fn pattern(&self) -> TokenStream {
        let (path, members) = (&self.path, self.sent.iter().map(|field| &field.member));
        let bindings = self.sent.iter().map(|field| &field.binding);
        quote!(#path { #(#members: #bindings,)* .. })
    }

    /// Statements that unpack over each field of `self`.
    pub(crate) fn unpack_over(&self, private: &TokenStream) -> TokenStream {
        let unpack = |field @ Field { member, .. }: &Field| match field.as_encoding(private) {
            Some(encoding) => quote!(#encoding::unpack_over(&mut self.#member, unpacker)?;),
            None => {
                let default = field.default_value();
                quote!(self.#member = #default;)
            }
        };
        self.sent.iter().chain(&self.skipped).map(unpack).collect()
    }

    /// `pack` is statements and the others are expressions. It and `to_value` use the bindings of the pattern.
    pub(crate) fn parts(&self, private: &TokenStream) -> Parts {
        let (path, is_tuple) = (&self.path, self.is_tuple);
        let members: Vec<_> = self.sent.iter().map(|field| &field.member).collect();
        let (names, bindings): (Vec<_>, Vec<_>) = self.sent.iter().map(|field| (&field.name, &field.binding)).unzip();
        let encodings: Vec<_> = self.sent.iter().filter_map(|field| field.as_encoding(private)).collect();
        let (skipped, values) =
            (self.skipped.iter().map(|field| &field.member), self.skipped.iter().map(Field::default_value));
        let defaults = quote!(#(#skipped: #values,)*);
        let fields = (self.sent.iter().zip(&encodings))
            .map(|(sent, of)| field(&sent.name, &blaming(sent.ty.span(), quote!(#of::DESCRIPTOR)), private));
        let shape = quote!(const { &#private::Shape::new([#(#fields),*], #is_tuple) });
        Parts {
            descriptor: quote!({
                let shape = #shape;
                shape.plainer_or(const { &#shape.structure() })
            }),
            zero_ignores_default: quote!(false #(|| #encodings::ZERO_IGNORES_DEFAULT)*),
            pack: quote!(#(#encodings::pack(#bindings, packer)?;)*),
            unpack: quote!(#path { #(#members: #encodings::unpack(unpacker)?,)* #defaults }),
            from_value: quote!({
                let shape = #shape;
                #path { #(#members: #encodings::from_value(shape.field(value, #names)?)?,)* #defaults }
            }),
            to_value: quote!((#shape).value([#((#names, #encodings::to_value(#bindings, layout)?)),*])),
        }
    }
}

/// A field of a struct's descriptor, or a case of a variant's.
pub(crate) fn field(name: &str, codec: &TokenStream, private: &TokenStream) -> TokenStream {
    quote!(#private::Field::new(#private::Name::fixed(#name), #private::Nested::fixed(const { #codec })))
}
