//! `#[derive(Codec)]`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Ident, LitStr, Member, Path, Result, Type, Variant, parse_quote};

use crate::attr::{for_each_option, gather, parse_once, require_distinct, unknown};
use crate::encoding::{CodecOptions, OPTION_NAMES};

struct Field {
    member: Member,
    binding: Ident,
    name: String,
    ty: Type,
    encoding: TokenStream,
}

/// A struct, or one variant of an enum.
struct Shape {
    path: TokenStream,
    name: String,
    span: Span,
    fields: Vec<Field>,
}

/// The parts of an `impl Codec`.
struct Parts {
    descriptor: TokenStream,
    pack: TokenStream,
    unpack: TokenStream,
    from_value: TokenStream,
}

pub(crate) fn expand(input: &DeriveInput, default_root: Path) -> Result<TokenStream> {
    let (mut root, mut with) = (None::<Path>, None::<Type>);
    for_each_option(&input.attrs, "codec", |name, meta| match name {
        "crate" => parse_once(&mut root, meta),
        "with" => parse_once(&mut with, meta),
        _ => Err(unknown(meta, "with, crate")),
    })?;
    let root = root.unwrap_or(default_root);
    let private = &quote!(#root::__private);

    let (shapes, parts);
    match (&input.data, with) {
        (_, Some(with)) => (shapes, parts) = (Vec::new(), custom(&with, private)),
        (Data::Struct(data), _) => {
            shapes = vec![Shape::new(quote!(Self), &input.ident, &data.fields, private)?];
            parts = structure(&shapes[0], private);
        }
        (Data::Enum(data), _) if !data.variants.is_empty() => {
            shapes = gather(data.variants.iter().map(|variant| Shape::of_variant(variant, private)))?;
            require_distinct(shapes.iter().map(|shape| (shape.name.as_str(), shape.span)))?;
            parts = enumeration(&shapes, private);
        }
        _ => return Err(Error::new_spanned(&input.ident, "`Codec` needs a struct, or an enum with a variant")),
    }

    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        for Field { ty, encoding, .. } in shapes.iter().flat_map(|shape| &shape.fields) {
            generics.make_where_clause().predicates.push(parse_quote!(#encoding: #private::Encoding<#ty>));
        }
    }
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (name, Parts { descriptor, pack, unpack, from_value }) = (&input.ident, parts);
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables, unused_parens, clippy::all)]
        impl #impl_generics #private::Codec for #name #type_generics #where_clause {
            const DESCRIPTOR: &'static #private::Descriptor = #descriptor;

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

            #private::if_alloc! {
                fn from_value(value: &#private::Value) -> ::core::option::Option<Self> {
                    #from_value
                }
            }
        }
    })
}

fn custom(with: &Type, private: &TokenStream) -> Parts {
    let encoding = quote_spanned!(with.span()=> <#private::With<#with> as #private::Encoding<Self>>);
    Parts {
        descriptor: quote!(#encoding::DESCRIPTOR),
        pack: quote!(#encoding::pack(self, packer)),
        unpack: quote!(#encoding::unpack(unpacker)),
        from_value: quote!(#encoding::from_value(value)),
    }
}

fn structure(shape: &Shape, private: &TokenStream) -> Parts {
    let (pattern, Parts { descriptor, pack, unpack, from_value }) = (shape.pattern(), shape.parts(private));
    Parts {
        descriptor,
        pack: quote!(let #pattern = self; #pack ::core::result::Result::Ok(())),
        unpack: quote!(::core::result::Result::Ok(#unpack)),
        from_value: quote!(::core::option::Option::Some(#from_value)),
    }
}

fn enumeration(shapes: &[Shape], private: &TokenStream) -> Parts {
    let (count, names) = (shapes.len(), shapes.iter().map(|shape| &shape.name).collect::<Vec<_>>());
    let bits = quote!(const { #private::index_bits(#count) });
    let (indexes, patterns) = ((0..count as u64).collect::<Vec<_>>(), shapes.iter().map(Shape::pattern));
    let cases: Vec<Parts> = shapes.iter().map(|shape| shape.parts(private)).collect();
    let (packs, unpacks) = (cases.iter().map(|case| &case.pack), cases.iter().map(|case| &case.unpack));
    let from_values = cases.iter().map(|case| &case.from_value);
    let unknown_index = quote!(_ => ::core::result::Result::Err(unpacker.refuse(#private::Fault::OutOfRange, #bits)));
    let from_value = quote! {
        let (case, value) = #private::case_of(value)?;
        match case { #(#names => ::core::option::Option::Some(#from_values),)* _ => ::core::option::Option::None }
    };
    if shapes.iter().all(|shape| shape.fields.is_empty()) {
        let members = quote!(const { &[#(#private::Member::Text(#private::Name::fixed(#names))),*] });
        return Parts {
            descriptor: quote!(&#private::Descriptor::Enum(#private::Members::new(#private::Items::fixed(#members)))),
            pack: quote!(packer.word(match self { #(#patterns => #indexes,)* }, #bits)),
            unpack: quote!(match unpacker.word(#bits) { #(#indexes => ::core::result::Result::Ok(#unpacks),)* #unknown_index }),
            from_value,
        };
    }
    let fields = field_list(names.iter().copied().zip(cases.iter().map(|case| case.descriptor.clone())), private);
    Parts {
        descriptor: quote!(&#private::Descriptor::Variant(#fields)),
        pack: quote! {
            match self { #(#patterns => { packer.word(#indexes, #bits)?; #packs packer.writer()?; })* }
            ::core::result::Result::Ok(())
        },
        unpack: quote! {
            match unpacker.word(#bits) {
                #(#indexes => { let value = #unpacks; unpacker.reader()?; ::core::result::Result::Ok(value) })*
                #unknown_index
            }
        },
        from_value,
    }
}

fn field_list<'a>(fields: impl Iterator<Item = (&'a String, TokenStream)>, private: &TokenStream) -> TokenStream {
    let fields = fields.map(|(name, codec)| {
        quote!(#private::Field::new(#private::Name::fixed(#name), #private::Nested::fixed(const { #codec })))
    });
    quote!(#private::Items::fixed(const { &[#(#fields),*] }))
}

impl Shape {
    fn new(path: TokenStream, ident: &Ident, fields: &Fields, private: &TokenStream) -> Result<Self> {
        let parsed = fields.iter().zip(fields.members()).enumerate().map(|(position, (field, member))| {
            let (mut options, mut rename) = (CodecOptions::default(), None::<LitStr>);
            for_each_option(&field.attrs, "codec", |name, meta| match name {
                "rename" => parse_once(&mut rename, meta),
                _ => options.parse(meta, &format!("{OPTION_NAMES}, rename")),
            })?;
            let own_name = || field.ident.as_ref().map_or(position.to_string(), |ident| ident.unraw().to_string());
            Ok(Field {
                member,
                binding: format_ident!("__field{position}"),
                name: rename.map_or_else(own_name, |name| name.value()),
                ty: field.ty.clone(),
                encoding: options.encoding(&field.ty, private)?,
            })
        });
        let fields = gather(parsed)?;
        require_distinct(fields.iter().map(|field| (field.name.as_str(), field.member.span())))?;
        Ok(Self { path, name: ident.unraw().to_string(), span: ident.span(), fields })
    }

    fn of_variant(variant: &Variant, private: &TokenStream) -> Result<Self> {
        let (ident, mut rename) = (&variant.ident, None::<LitStr>);
        for_each_option(&variant.attrs, "codec", |name, meta| match name {
            "rename" => parse_once(&mut rename, meta),
            _ => Err(unknown(meta, "rename; codec options go on the variant's fields")),
        })?;
        let shape = Self::new(quote!(Self::#ident), ident, &variant.fields, private)?;
        Ok(Self { name: rename.map_or(shape.name, |name| name.value()), ..shape })
    }

    fn pattern(&self) -> TokenStream {
        let (path, members) = (&self.path, self.fields.iter().map(|field| &field.member));
        let bindings = self.fields.iter().map(|field| &field.binding);
        quote!(#path { #(#members: #bindings),* })
    }

    /// `pack` is statements on the bindings of [`pattern`](Self::pattern); the others are expressions.
    fn parts(&self, private: &TokenStream) -> Parts {
        let path = &self.path;
        let members: Vec<_> = self.fields.iter().map(|field| &field.member).collect();
        let (names, bindings): (Vec<_>, Vec<_>) = self.fields.iter().map(|field| (&field.name, &field.binding)).unzip();
        let encodings: Vec<_> = (self.fields.iter())
            .map(|Field { ty, encoding, .. }| quote_spanned!(ty.span()=> <#encoding as #private::Encoding<#ty>>))
            .collect();
        let (descriptor, sources) = match (&members[..], &encodings[..]) {
            ([], _) => (quote!(&#private::Descriptor::Nil), Vec::new()),
            ([Member::Unnamed(_)], [only]) => (quote!(#only::DESCRIPTOR), vec![quote!(value)]),
            _ => {
                let codecs = encodings.iter().map(|encoding| quote!(#encoding::DESCRIPTOR));
                let fields = field_list(names.iter().copied().zip(codecs), private);
                let sources = names.iter().map(|name| quote!(#private::field_of(value, #name)?));
                (quote!(&#private::Descriptor::Struct(#fields)), sources.collect())
            }
        };
        Parts {
            descriptor,
            pack: quote!(#(#encodings::pack(#bindings, packer)?;)*),
            unpack: quote!(#path { #(#members: #encodings::unpack(unpacker)?),* }),
            from_value: quote!(#path { #(#members: #encodings::from_value(#sources)?),* }),
        }
    }
}
