//! `#[derive(NetVars)]`.

use heck::{ToShoutySnakeCase, ToSnakeCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Expr, ExprLit, Fields, Ident, Lit, LitStr, Path, Result, parse_quote};

use crate::attr::{for_each_option, gather, parse_once, require_distinct, unknown};
use crate::netvar::{NetVar, Placement};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "`NetVars` needs a struct with named fields, one for each var"));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a var has one type: remove the generic parameters"));
    }
    let (mut placement, mut prefix, mut root) = (Placement::default(), None::<LitStr>, None::<Path>);
    for_each_option(&input.attrs, "netvars", |name, meta| match name {
        "scope" => placement.parse_scope(meta),
        "send" => placement.parse_send(meta),
        "prefix" => parse_once(&mut prefix, meta),
        "crate" => parse_once(&mut root, meta),
        _ => Err(unknown(meta, "scope, send, prefix, crate")),
    })?;
    let prefix = prefix.map_or_else(|| input.ident.unraw().to_string().to_snake_case(), |prefix| prefix.value());
    let root = &root.unwrap_or_else(|| parse_quote!(::cityrp_net));
    let named = fields.named.iter().filter_map(|field| Some((field, field.ident.as_ref()?)));
    let vars = gather(named.map(|(field, ident)| NetVar::parse(field, ident, &prefix, &placement)))?;
    require_distinct(vars.iter().map(|var| (var.name.as_str(), var.ident.span())))?;

    let name = &input.ident;
    let on =
        on_marker(vars.iter().map(|var| &var.options.placement).find(|p| p.is_on_player()).unwrap_or(&placement), root);
    let keys = gather(vars.iter().map(|var| key(var, root)))?;
    let accessors = vars.iter().filter(|var| var.options.no_sync.is_none()).map(|var| accessors(var, root));
    let bound_checks = vars.iter().filter_map(|var| bound_check(var, name));
    let registrations = gather(vars.iter().map(|var| registration(var, &vars, root)))?;
    let idents: Vec<_> = vars.iter().map(|var| var.ident).collect();
    let reads = vars.iter().map(|var| {
        let key = key_ident(var);
        complete(var, quote!(#root::__private::read_field(world, target, Self::#key)?), root)
    });
    let stored = || vars.iter().filter(|var| var.options.no_sync.is_none());
    let stored_keys: Vec<_> = stored().map(key_ident).collect();
    let stored_values: Vec<_> =
        (stored().map(|var| (var.ident, var.is_optional)))
            .map(|(ident, optional)| {
                if optional { quote!(self.#ident.as_ref()) } else { quote!(::core::option::Option::Some(&self.#ident)) }
            })
            .collect();
    Ok(quote! {
        #[allow(dead_code, unused_parens, clippy::all)]
        impl #name {
            #(#keys)*
            #(#accessors)*
        }

        #(#bound_checks)*

        #[automatically_derived]
        #[allow(unused_variables, clippy::all)]
        impl #root::NetVars for #name {
            type On = #on;

            fn register(registry: &mut #root::Registry) {
                #(#registrations)*
            }

            fn read(
                world: &#root::World,
                target: impl #root::Target<Self::On>,
            ) -> ::core::result::Result<Self, #root::VarError> {
                ::core::result::Result::Ok(Self { #(#idents: #reads),* })
            }

            fn write(
                &self,
                server: &mut #root::Server,
                target: impl #root::Target<Self::On>,
            ) -> ::core::result::Result<(), #root::VarError> {
                // Events are not written, and would count as dead fields.
                let _ = (#(&self.#idents,)*);
                #(#root::__private::check_field(server, target, Self::#stored_keys, #stored_values)?;)*
                #(#root::__private::write_field(server, target, Self::#stored_keys, #stored_values)?;)*
                ::core::result::Result::Ok(())
            }
        }
    })
}

fn key_ident(var: &NetVar<'_>) -> Ident {
    Ident::new(&var.ident.unraw().to_string().to_shouty_snake_case(), var.ident.span())
}

fn on_marker(placement: &Placement, root: &Path) -> TokenStream {
    match (placement.is_global(), placement.is_on_player()) {
        (true, _) => quote!(#root::marker::OnGlobals),
        (_, true) => quote!(#root::marker::OnPlayer),
        _ => quote!(#root::marker::OnEntity),
    }
}

fn role_marker(var: &NetVar<'_>, root: &Path) -> TokenStream {
    let options = &var.options;
    match (options.no_sync.is_some(), options.client_owned.is_some(), options.predictable.is_some()) {
        (true, true, _) => quote!(#root::marker::Command),
        (true, false, _) => quote!(#root::marker::Emitted),
        (false, false, false) => quote!(#root::marker::ServerOwned),
        (false, ..) => quote!(#root::marker::ClientWritable),
    }
}

fn key(var: &NetVar<'_>, root: &Path) -> Result<TokenStream> {
    let (visibility, ident, ty, name) = (&var.field.vis, key_ident(var), var.value_type, &var.name);
    let (on, role) = (on_marker(&var.options.placement, root), role_marker(var, root));
    let key = if var.is_handle() && var.options.codec.is_empty() {
        quote_spanned!(ty.span()=> #root::Key::new(#name))
    } else {
        let encoding = var.options.codec.encoding(ty, &quote!(#root::__private))?;
        quote_spanned!(ty.span()=> #root::Key::encoded::<#encoding>(#name))
    };
    let doc = format!("The key of the var `{name}`.");
    Ok(quote!(#[doc = #doc] #visibility const #ident: #root::Key<#ty, #on, #role> = #key;))
}

/// Text literals convert, so that a `String` var can have `default = "none"`.
fn default_value(var: &NetVar<'_>) -> Option<TokenStream> {
    var.options.default.as_ref().map(|default| match default {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
            quote_spanned!(text.span()=> ::core::convert::From::from(#text))
        }
        other => quote!(#other),
    })
}

/// From an `Option` that was read to the field's type, for a server that has no default of its own.
fn complete(var: &NetVar<'_>, read: TokenStream, root: &Path) -> TokenStream {
    if var.is_optional {
        return read;
    }
    let key = key_ident(var);
    let fallback = default_value(var).unwrap_or_else(|| quote!(#root::__private::zero(Self::#key)?));
    quote!(match #read { ::core::option::Option::Some(value) => value, ::core::option::Option::None => #fallback })
}

fn accessors(var: &NetVar<'_>, root: &Path) -> TokenStream {
    let (visibility, ty, key) = (&var.field.vis, &var.field.ty, key_ident(var));
    let (on, role) = (on_marker(&var.options.placement, root), role_marker(var, root));
    let (getter, setter) = (format_ident!("get_{}", var.ident), format_ident!("set_{}", var.ident));
    let (get_doc, set_doc) = (format!("Reads the var `{}`.", var.name), format!("Sets the var `{}`.", var.name));
    let read = complete(var, quote!(world.get(target, Self::#key)?), root);
    let value = if var.is_optional { quote!(value.as_ref()) } else { quote!(::core::option::Option::Some(&value)) };
    quote! {
        #[doc = #get_doc]
        #visibility fn #getter(
            world: &#root::World,
            target: impl #root::Target<#on>,
        ) -> ::core::result::Result<#ty, #root::VarError> {
            ::core::result::Result::Ok(#read)
        }

        #[doc = #set_doc]
        #visibility fn #setter(
            side: &mut impl #root::Setter<#role>,
            target: impl #root::Target<#on>,
            value: #ty,
        ) -> ::core::result::Result<#root::Outcome, #root::VarError> {
            #root::Setter::set_or_clear(side, target, Self::#key, #value)
        }
    }
}

/// Only the compiler knows whether a type from elsewhere is bounded.
fn bound_check(var: &NetVar<'_>, owner: &Ident) -> Option<TokenStream> {
    let key = key_ident(var);
    var.options.client_owned.map(|span| {
        quote_spanned! {span=>
            const _: () = ::core::assert!(
                #owner::#key.is_bounded(),
                "what a client writes must have a bound: add `max_len = …` to this field, or to the strings in its type",
            );
        }
    })
}

fn registration(var: &NetVar<'_>, siblings: &[NetVar<'_>], root: &Path) -> Result<TokenStream> {
    let (options, key, name) = (&var.options, key_ident(var), &var.name);
    let (scope, send) = (options.placement.scope(), &options.placement.send);
    let flags = [
        ("no_sync", options.no_sync),
        ("client_owned", options.client_owned),
        ("predictable", options.predictable),
        ("persist", options.persist),
        ("on_change", options.on_change),
    ];
    let flags = flags.into_iter().filter_map(|(name, span)| Some(Ident::new(name, span?)));
    let (debounce, ceiling, validate) =
        (options.debounce.iter(), options.debounce_ceiling.iter(), options.validate.iter());
    let default = match default_value(var) {
        Some(default) => quote!(.default_for(Self::#key, &#default)),
        None if var.is_optional || options.no_sync.is_some() => quote!(),
        None => quote!(.default_zero()),
    };
    let reads = gather(options.reads.iter().map(|read| read.name(siblings)))?;
    Ok(quote! {
        #root::Registry::var(registry, #name).#scope() #send #(.reads([#reads]))* .codec_for(Self::#key) #default #(.#flags())*
            #(.debounce((#debounce) as f64))* #(.debounce_ceiling((#ceiling) as f64))* #(.validate_for(Self::#key, #validate))*;
    })
}
