//! `#[derive(NetVars)]`.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Expr, ExprLit, Fields, Ident, Lit, LitStr, Path, Result, parse_quote};

use crate::attr::{blaming, for_each_option, gather, parse_once, require_distinct, set_once, unknown};
use crate::key_names::key_names;
use crate::netvar::{NetVar, Placement};

pub(crate) fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "`NetVars` needs a struct with named fields, one for each var"));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a var has one type: remove the generic parameters"));
    }
    let (mut placement, mut prefix, mut root) = (Placement::default(), None::<LitStr>, None::<Path>);
    let (mut classes, mut strict) = (Vec::<LitStr>::new(), None);
    for_each_option(&input.attrs, "netvars", |name, meta| match name {
        "scope" => placement.parse_scope(meta),
        "send" => placement.parse_send(meta),
        "prefix" => parse_once(&mut prefix, meta),
        "crate" => parse_once(&mut root, meta),
        "class" => meta.value()?.parse().map(|class| classes.push(class)),
        "strict" => set_once(&mut strict, meta.path.span(), meta),
        _ => Err(unknown(meta, "scope, send, prefix, class, strict, crate")),
    })?;
    if let Some(span) = strict.filter(|_| classes.is_empty()) {
        return Err(Error::new(span, "`strict` keeps the vars to the struct's classes: add `class = \"…\"`"));
    }
    let only_on = strict.map(|_| quote!(.only_on([#(#classes),*])));
    let prefix = prefix.map_or_else(|| input.ident.unraw().to_string().to_snake_case(), |prefix| prefix.value());
    let root = &root.unwrap_or_else(|| parse_quote!(::cityrp_net));
    let named = fields.named.iter().filter_map(|field| Some((field, field.ident.as_ref()?)));
    let parsed = gather(named.map(|(field, ident)| NetVar::parse(field, ident, &prefix, &placement)))?;
    let (mut vars, skipped): (Vec<_>, Vec<_>) = parsed.into_iter().partition(|var| var.options.skip.is_none());
    let idents: Vec<_> = vars.iter().map(|var| var.ident).collect();
    vars.iter_mut().zip(key_names(&idents)).for_each(|(var, key)| var.key = key);
    for var in vars.iter_mut().filter(|var| var.options.mapped.is_some()) {
        var.ty = parse_quote!(::core::option::Option<#root::Entity>);
    }
    require_distinct(vars.iter().map(|var| (var.name.as_str(), var.ident.span())))?;

    let name = &input.ident;
    let on =
        on_marker(vars.iter().map(|var| &var.options.placement).find(|p| p.is_on_player()).unwrap_or(&placement), root);
    let keys = gather(vars.iter().map(|var| key(var, root)))?;
    let accessors = vars.iter().filter(|var| var.options.no_sync.is_none()).map(|var| accessors(var, root));
    let checks = vars.iter().map(|var| type_checks(var, root));
    let evaluated_keys = vars.iter().map(|NetVar { key, .. }| blaming(key.span(), quote!(&Self::#key)));
    let registrations = gather(vars.iter().map(|var| registration(var, &vars, only_on.as_ref(), root)))?;
    let reads = vars.iter().map(|var| {
        let key = &var.key;
        match var.options.mapped {
            Some(_) => quote!(::core::option::Option::None),
            None => complete(var, quote!(#root::__private::read_field(world, target, Self::#key)?), root),
        }
    });
    let defaults = skipped.iter().map(|var| {
        let (ident, ty) = (var.ident, &var.ty);
        let own = || quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default());
        let default = default_value(var).unwrap_or_else(own);
        quote!(#ident: #default)
    });
    let stored = || vars.iter().filter(|var| var.options.no_sync.is_none());
    let visits = stored().map(|var| visit(var, root));
    let (plans, writes): (Vec<_>, Vec<_>) = (stored().filter(|var| var.options.mapped.is_none()).enumerate())
        .map(|(position, var)| write(var, &format_ident!("plan{position}"), root))
        .unzip();
    Ok(quote! {
        #[allow(dead_code, non_snake_case, non_upper_case_globals, unused_parens, clippy::all)]
        impl #name {
            #(#keys)*
            #(#accessors)*
        }

        // A trait of its own gives the checks a `Self`, and leaves no name on the struct.
        const _: () = {
            trait __Checks {
                const PASS: ();
            }
            #[allow(clippy::all)]
            impl __Checks for #name {
                const PASS: () = { #(let _ = #evaluated_keys;)* #(#checks)* };
            }
            <#name as __Checks>::PASS
        };

        #[automatically_derived]
        #[allow(unused_variables, clippy::all)]
        impl #root::NetVars for #name {
            type On = #on;

            const CLASSES: &'static [&'static str] = &[#(#classes),*];

            const PREFIX: &'static str = #prefix;

            fn register(registry: &mut #root::Registry) {
                #(#root::Registry::class(registry, #classes);)*
                #(#registrations)*
            }

            fn read(
                world: &#root::World,
                target: impl #root::Target<Self::On>,
            ) -> ::core::result::Result<Self, #root::VarError> {
                ::core::result::Result::Ok(Self { #(#idents: #reads,)* #(#defaults,)* })
            }

            fn write(
                &self,
                server: &mut #root::Server,
                target: impl #root::Target<Self::On>,
            ) -> ::core::result::Result<(), #root::VarError> {
                // Events are not written, and would count as dead fields.
                let _ = (#(&self.#idents,)*);
                #(#plans)*
                #(#writes)*
                ::core::result::Result::Ok(())
            }

            #[inline]
            fn visit_fields(visitor: &mut impl #root::FieldVisitor<Self>) {
                #(#visits)*
            }
        }
    })
}

/// The field's type as a `FieldType`, whose kind the compiler picks by what the type is.
fn field_type(var: &NetVar<'_>, root: &Path) -> TokenStream {
    let ty = &var.ty;
    let kind = quote!({
        #[allow(unused_imports)]
        use #root::__private::PlainKind as _;
        #root::__private::Probe::<#ty>::KIND
    });
    quote!(<#ty as #root::__private::FieldType<#kind>>)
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
    if let Some(reply) = &options.reply {
        return quote!(#root::marker::Request<#reply>);
    }
    if options.input.is_some() {
        return quote!(#root::marker::Input);
    }
    match (options.no_sync.is_some(), options.client_owned.is_some(), options.predictable.is_some()) {
        (true, true, _) => quote!(#root::marker::Command),
        (true, false, _) => quote!(#root::marker::Emitted),
        (false, false, false) => quote!(#root::marker::ServerOwned),
        (false, ..) => quote!(#root::marker::ClientWritable),
    }
}

fn key(var: &NetVar<'_>, root: &Path) -> Result<TokenStream> {
    let (visibility, ident, name, span) = (&var.field.vis, &var.key, &var.name, var.ty.span());
    let (on, role, field) = (on_marker(&var.options.placement, root), role_marker(var, root), field_type(var, root));
    let key = if var.options.codec.is_empty() {
        quote_spanned!(span=> #root::Key::new(#name))
    } else {
        let encoding = var.options.codec.encoding(span, &quote!(#root::__private))?;
        quote_spanned!(span=> #root::Key::encoded::<#encoding>(#name))
    };
    let key = blaming(span, key);
    let (has_default, is_stored) = (var.options.default.is_some(), var.options.no_sync.is_none());
    let doc = format!("The key of the var `{name}`.");
    Ok(quote! {
        #[doc = #doc]
        #visibility const #ident: #root::Key<#field::Value, #on, #role> =
            #key.refusing_nil(#field::IS_OPTIONAL || #has_default, #field::IS_OPTIONAL && #is_stored);
    })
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
    let (field, key) = (field_type(var, root), &var.key);
    let fallback = match default_value(var) {
        Some(default) => quote!(::core::result::Result::Ok(#default)),
        None => quote!(#root::__private::zero(Self::#key)),
    };
    quote!(#field::complete(#read, || #fallback)?)
}

/// The two passes of a whole-struct write: one that checks the field, and one that sets it.
fn write(var: &NetVar<'_>, plan: &Ident, root: &Path) -> (TokenStream, TokenStream) {
    let (field, key, ident) = (field_type(var, root), &var.key, var.ident);
    let (value, unset) =
        (quote!(#field::value(&self.#ident)), complete(var, quote!(::core::option::Option::None), root));
    let unset = quote!(|| ::core::result::Result::Ok(#unset));
    (
        quote!(let #plan = #root::__private::plan_field(server, target, Self::#key, &self.#ident, #field::IS_VAR, #field::value, #unset)?;),
        quote!(#root::__private::write_field(server, target, Self::#key, #value, #plan)?;),
    )
}

fn visit(var: &NetVar<'_>, root: &Path) -> TokenStream {
    let (field, key, ident) = (field_type(var, root), &var.key, var.ident);
    if let Some(span) = var.options.mapped {
        let getters = quote_spanned!(span=> |whole: &Self| &whole.#ident, |whole: &mut Self| &mut whole.#ident);
        return quote!(#root::FieldVisitor::mapped_field(visitor, #root::__private::mapped_field(Self::#key, #getters)););
    }
    let completed = complete(var, quote!(value), root);
    quote! {
        if #field::IS_VAR {
            #root::FieldVisitor::field(visitor, #root::__private::plain_field(
                Self::#key,
                #field::IS_OPTIONAL,
                |whole: &Self| #field::value(&whole.#ident),
                |whole: &mut Self, value| {
                    whole.#ident = #completed;
                    ::core::result::Result::Ok(())
                },
            ));
        }
    }
}

fn accessors(var: &NetVar<'_>, root: &Path) -> TokenStream {
    let (visibility, ty, key) = (&var.field.vis, &var.ty, &var.key);
    let (on, role) = (on_marker(&var.options.placement, root), role_marker(var, root));
    let (getter, setter) = (format_ident!("get_{}", var.ident), format_ident!("set_{}", var.ident));
    let (get_doc, set_doc) = (format!("Reads the var `{}`.", var.name), format!("Sets the var `{}`.", var.name));
    let read = complete(var, quote!(world.get(target, Self::#key)?), root);
    let field = field_type(var, root);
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
            #root::Setter::set_or_clear(side, target, Self::#key, #field::value(&value))
        }
    }
}

/// The rules that depend on what the field's type is, which only the compiler knows.
fn type_checks(var: &NetVar<'_>, root: &Path) -> TokenStream {
    let (options, field, key, ty) = (&var.options, field_type(var, root), &var.key, var.ty.span());
    let rules = [
        (
            options.client_owned,
            quote!(Self::#key.is_bounded()),
            "what a client writes must have a bound: add `max_len = …` to this field, or to the strings in its type",
        ),
        (
            options.default.as_ref().map(Spanned::span),
            quote!(!#field::IS_OPTIONAL),
            "an `Option` var reads as `None` while unset: remove the default or the `Option`",
        ),
        (
            Some(ty),
            quote!(#field::IS_OPTIONAL || !Self::#key.is_handle()),
            "this var is cleared when its target goes: wrap the type in `Option`",
        ),
        (
            (options.codec.with.is_some() && options.default.is_none()).then_some(ty),
            quote!(#field::IS_OPTIONAL),
            "a custom codec has no zero to start from: add `default = …`, or wrap the type in `Option`",
        ),
    ];
    let checks = rules.into_iter().filter_map(|(span, holds, message)| {
        Some(quote_spanned!(span?=> const { ::core::assert!(#holds, #message) };))
    });
    checks.collect()
}

fn registration(
    var: &NetVar<'_>,
    siblings: &[NetVar<'_>],
    only_on: Option<&TokenStream>,
    root: &Path,
) -> Result<TokenStream> {
    let (options, key, name) = (&var.options, &var.key, &var.name);
    let (scope, send, field) = (options.placement.scope(), &options.placement.send, field_type(var, root));
    let flags = [
        ("no_sync", options.no_sync),
        ("client_owned", options.client_owned),
        ("predictable", options.predictable),
        ("persist", options.persist),
        ("on_change", options.on_change),
        ("unreliable", options.unreliable),
        ("input", options.input),
    ];
    let flags = flags.into_iter().filter_map(|(name, span)| Some(Ident::new(name, span?)));
    let (debounce, ceiling, validate) =
        (options.debounce.iter(), options.debounce_ceiling.iter(), options.validate.iter());
    let default = match default_value(var) {
        Some(default) => quote!(.default_for(Self::#key, &#default)),
        None if options.no_sync.is_some() => quote!(),
        None => quote!(.default_zero(Self::#key, #field::IS_OPTIONAL, {
            #[allow(unused_imports)]
            use #root::__private::WithoutDefault as _;
            #root::__private::Probe::<#field::Value>::own_default
        })),
    };
    let (reply, priority, blend) = (options.reply.iter(), options.priority.iter(), options.smooth.iter());
    let reads = gather(options.reads.iter().map(|read| read.name(siblings)))?;
    Ok(quote! {
        if #field::IS_VAR {
            #root::Registry::var(registry, #name).#scope() #send #(.reads([#reads]))* .codec_for(Self::#key) #default #(.#flags())*
                #only_on #(.request_of::<#reply>())* #(.priority((#priority) as f64))* #(.smooth_as(#root::Blend::#blend))*
                #(.debounce((#debounce) as f64))* #(.debounce_ceiling((#ceiling) as f64))* #(.validate_for(Self::#key, #validate))*;
        }
    })
}
