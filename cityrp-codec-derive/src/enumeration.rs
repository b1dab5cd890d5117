//! The codec of an enum.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DataEnum, Error, Ident, LitStr, Member, Result, Type, Variant, WherePredicate, parse_quote};

use crate::attr::{for_each_option, gather, parse_once, require_distinct, set_once, unknown};
use crate::shape::{Parts, Shape, field};

pub(crate) struct Enumeration {
    pub(crate) cases: Vec<Shape>,
    other: Option<Other>,
    /// Whether `#[default]` is on a variant that is not the first.
    has_later_default: bool,
}

/// The variant that keeps a case which the enum does not know.
struct Other {
    ident: Ident,
    member: Member,
    ty: Type,
}

enum Case {
    Known(Shape),
    Other(Box<Other>),
}

impl Case {
    fn parse(variant: &Variant, private: &TokenStream) -> Result<Self> {
        let (ident, mut rename, mut other) = (&variant.ident, None::<LitStr>, None);
        for_each_option(&variant.attrs, "codec", |name, meta| match name {
            "rename" => parse_once(&mut rename, meta),
            "other" => set_once(&mut other, meta.path.span(), meta),
            _ => Err(unknown(meta, "rename, other; codec options go on the variant's fields")),
        })?;
        let Some(other) = other else {
            let mut shape = Shape::new(quote!(Self::#ident), ident, &variant.fields, private)?;
            shape.name = rename.map_or(shape.name, |name| name.value());
            return Ok(Self::Known(shape));
        };
        let has_options = |field: &syn::Field| field.attrs.iter().any(|attribute| attribute.path().is_ident("codec"));
        match &variant.fields.iter().zip(variant.fields.members()).collect::<Vec<_>>()[..] {
            [(field, member)] if rename.is_none() && !has_options(field) => {
                Ok(Self::Other(Box::new(Other { ident: ident.clone(), member: member.clone(), ty: field.ty.clone() })))
            }
            _ => {
                Err(Error::new(other, "an `other` variant has one field, a `String` or a `Value`, and no more options"))
            }
        }
    }
}

impl Enumeration {
    pub(crate) fn parse(data: &DataEnum, name: &Ident, private: &TokenStream) -> Result<Self> {
        let parsed = gather(data.variants.iter().map(|variant| Case::parse(variant, private)))?;
        let (mut cases, mut other, mut has_later_default) = (Vec::new(), None, false);
        for (case, variant) in parsed.into_iter().zip(&data.variants) {
            has_later_default |= !cases.is_empty() && variant.attrs.iter().any(|mark| mark.path().is_ident("default"));
            match case {
                Case::Known(shape) => cases.push(shape),
                Case::Other(first) if other.is_none() => other = Some(*first),
                Case::Other(second) => return Err(Error::new_spanned(second.ident, "only one variant can be `other`")),
            }
        }
        if cases.is_empty() {
            return Err(Error::new_spanned(name, "`Codec` needs an enum to have a variant of its own"));
        }
        require_distinct(cases.iter().map(|shape| (shape.name.as_str(), shape.span)))?;
        Ok(Self { cases, other, has_later_default })
    }

    pub(crate) fn other_bound(&self, private: &TokenStream) -> Option<WherePredicate> {
        self.other.as_ref().map(|Other { ty, .. }| parse_quote!(#ty: #private::UnknownCase))
    }

    pub(crate) fn parts(&self, private: &TokenStream) -> Parts {
        let (count, names) = (self.cases.len(), self.cases.iter().map(|shape| &shape.name).collect::<Vec<_>>());
        let bits = quote!(const { #private::index_bits(#count) });
        let indexes: Vec<_> = (0..count as u64).collect();
        let patterns: Vec<_> = self.cases.iter().map(Shape::pattern).collect();
        let cases: Vec<Parts> = self.cases.iter().map(|shape| shape.parts(private)).collect();
        let (packs, unpacks) = (cases.iter().map(|case| &case.pack), cases.iter().map(|case| &case.unpack));
        let (from_values, to_values) =
            (cases.iter().map(|case| &case.from_value), cases.iter().map(|case| &case.to_value));
        let bad_index = quote!(_ => ::core::result::Result::Err(unpacker.refuse(#private::Fault::OutOfRange, #bits)));
        let [pack_other, other_from_value, other_to_value] = self.other_arms(private);

        let (descriptor, pack, unpack);
        if self.cases.iter().all(Shape::is_empty) {
            let members = quote!(const { &[#(#private::Member::Text(#private::Name::fixed(#names))),*] });
            descriptor = quote!(&#private::Descriptor::Enum(#private::Members::new(#private::Items::fixed(#members))));
            pack = quote!(let index = match self { #(#patterns => #indexes,)* #pack_other }; packer.word(index, #bits));
            unpack =
                quote!(match unpacker.word(#bits) { #(#indexes => ::core::result::Result::Ok(#unpacks),)* #bad_index });
        } else {
            let fields = names.iter().zip(&cases).map(|(name, case)| field(name, &case.descriptor, private));
            descriptor = quote!(&#private::Descriptor::Variant(#private::Items::fixed(const { &[#(#fields),*] })));
            pack = quote! {
                match self { #(#patterns => { packer.word(#indexes, #bits)?; #packs packer.writer()?; })* #pack_other }
                ::core::result::Result::Ok(())
            };
            unpack = quote! {
                match unpacker.word(#bits) {
                    #(#indexes => { let value = #unpacks; unpacker.reader()?; ::core::result::Result::Ok(value) })*
                    #bad_index
                }
            };
        }
        let (has_later_default, in_first_case) = (self.has_later_default, &cases[0].zero_ignores_default);
        Parts {
            descriptor,
            zero_ignores_default: quote!(#has_later_default || #in_first_case),
            pack,
            unpack,
            from_value: quote! {
                match #private::case_of(value) {
                    #(::core::option::Option::Some((#names, value)) => ::core::option::Option::Some(#from_values),)*
                    _ => #other_from_value,
                }
            },
            to_value: quote! {
                ::core::result::Result::Ok(match self {
                    #(#patterns => #private::case_value(#names, #to_values),)*
                    #other_to_value
                })
            },
        }
    }

    /// What `pack`, `from_value` and `to_value` do with a case that is not known.
    fn other_arms(&self, private: &TokenStream) -> [TokenStream; 3] {
        let Some(Other { ident, member, ty }) = &self.other else {
            return [quote!(), quote!(::core::option::Option::None), quote!()];
        };
        let (variant, kept) =
            (quote!(Self::#ident { #member: case }), quote_spanned!(ty.span()=> <#ty as #private::UnknownCase>));
        [
            quote!(#variant => return #kept::pack(case, <Self as #private::Codec>::DESCRIPTOR, packer),),
            quote!(#kept::keep(value).map(|case| #variant)),
            quote!(#variant => #kept::case(case),),
        ]
    }
}
