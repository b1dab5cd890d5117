//! `#[derive(Codec)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Path, Result, Type};

use crate::attr::{for_each_option, gather, parse_once, unknown};
use crate::enumeration::Enumeration;
use crate::recursion::refuse_recursion;
use crate::shape::{Parts, Shape};

pub(crate) fn expand(input: &DeriveInput, default_root: Path) -> Result<TokenStream> {
    let (mut root, mut with) = (None::<Path>, None::<Type>);
    for_each_option(&input.attrs, "codec", |name, meta| match name {
        "crate" => parse_once(&mut root, meta),
        "with" => parse_once(&mut with, meta),
        _ => Err(unknown(meta, "with, crate")),
    })?;
    let root = root.unwrap_or(default_root);
    let (name, private) = (&input.ident, &quote!(#root::__private));

    let mut unpack_over = quote!();
    let (parts, other_bound, shapes) = match (&input.data, with) {
        (_, Some(with)) => (custom(&with, private), None, Vec::new()),
        (Data::Struct(data), _) => {
            let shape = Shape::new(quote!(Self), name, &data.fields, private)?;
            unpack_over = unpacking_over(&shape, private);
            (structure(&shape, private), None, vec![shape])
        }
        (Data::Enum(data), _) => {
            let enumeration = Enumeration::parse(data, name, private)?;
            (enumeration.parts(private), enumeration.other_bound(private), enumeration.cases)
        }
        (Data::Union(_), _) => return Err(Error::new_spanned(name, "`Codec` needs a struct or an enum")),
    };
    gather(shapes.iter().flat_map(Shape::described_types).map(|ty| refuse_recursion(ty, name)))?;

    let (mut generics, mut check) = (input.generics.clone(), quote!());
    if generics.params.is_empty() {
        // Arguments that do not fit their type are then reported even by `cargo check`, and if the type is unused.
        check = quote!(const _: &#private::Descriptor = <#name as #private::Codec>::DESCRIPTOR;);
    } else {
        let bounds = shapes.iter().flat_map(|shape| shape.bounds(private)).chain(other_bound);
        generics.make_where_clause().predicates.extend(bounds);
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let Parts { descriptor, zero_ignores_default, pack, unpack, from_value, to_value } = parts;
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables, unused_parens, clippy::all)]
        impl #impl_generics #private::Codec for #name #type_generics #where_clause {
            const DESCRIPTOR: &'static #private::Descriptor = #descriptor;
            const ZERO_IGNORES_DEFAULT: ::core::primitive::bool = #zero_ignores_default;

            // Fields fuse only where the packer's counts are constants.
            #[inline(always)]
            fn pack<__S: #private::Sink>(
                &self,
                packer: &mut #private::Packer<'_, __S>,
            ) -> ::core::result::Result<(), #private::EncodeError> {
                #pack
            }

            #[inline(always)]
            fn unpack(unpacker: &mut #private::Unpacker<'_, '_>) -> ::core::result::Result<Self, #private::DecodeError> {
                #unpack
            }

            #unpack_over

            #private::if_alloc! {
                fn from_value(value: &#private::Value) -> ::core::option::Option<Self> {
                    #from_value
                }

                fn to_value(&self, layout: #private::Layout) -> ::core::result::Result<#private::Value, #private::EncodeError> {
                    #to_value
                }
            }
        }

        #check
    })
}

fn custom(with: &Type, private: &TokenStream) -> Parts {
    let encoding = quote_spanned!(with.span()=> <#private::With<#with> as #private::Encoding<Self>>);
    Parts {
        descriptor: quote!(#encoding::DESCRIPTOR),
        zero_ignores_default: quote!(false),
        pack: quote!(#encoding::pack(self, packer)),
        unpack: quote!(#encoding::unpack(unpacker)),
        from_value: quote!(#encoding::from_value(value)),
        to_value: quote!(#encoding::to_value(self, layout)),
    }
}

fn structure(shape: &Shape, private: &TokenStream) -> Parts {
    let (pattern, parts) = (shape.pattern(), shape.parts(private));
    let Parts { pack, unpack, from_value, to_value, .. } = &parts;
    Parts {
        pack: quote!(let #pattern = self; #pack ::core::result::Result::Ok(())),
        unpack: quote!(::core::result::Result::Ok(#unpack)),
        from_value: quote!(::core::option::Option::Some(#from_value)),
        to_value: quote!(let #pattern = self; ::core::result::Result::Ok(#to_value)),
        ..parts
    }
}

fn unpacking_over(shape: &Shape, private: &TokenStream) -> TokenStream {
    let fields = shape.unpack_over(private);
    quote! {
        #[inline(always)]
        fn unpack_over(&mut self, unpacker: &mut #private::Unpacker<'_, '_>) -> ::core::result::Result<(), #private::DecodeError> {
            #fields
            ::core::result::Result::Ok(())
        }
    }
}
