//! One field of a `NetVars` struct: its options, and the rules that span them.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, Field, Ident, LitStr, Result, Token, Type, parenthesized};

use crate::attr::{for_each_option, gather, parse_once, set_once};
use crate::encoding::{CodecOptions, OPTION_NAMES};

const SCOPES: [&str; 6] = ["global", "entity", "player", "local_player", "vehicle", "weapon"];
const VAR_OPTIONS: &str = "scope, send, reads, rename, default, on_change, debounce, debounce_ceiling, validate, \
                           client_owned, predictable, persist, event, command, request, unreliable, priority, \
                           smooth, input, mapped, skip";
/// What `smooth = …` takes, and the variant of `Blend` for each.
const BLENDS: [(&str, &str); 3] = [("degrees", "Degrees"), ("radians", "Radians"), ("rotation", "Rotation")];

/// The options that a struct can give to all of its fields.
#[derive(Clone, Default)]
pub(crate) struct Placement {
    scope: Option<Ident>,
    /// The builder call.
    pub(crate) send: Option<TokenStream>,
}

impl Placement {
    pub(crate) fn parse_scope(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        parse_once(&mut self.scope, meta)?;
        match &self.scope {
            Some(scope) if !SCOPES.iter().any(|known| scope == known) => {
                Err(Error::new_spanned(scope, format!("unknown scope: use one of {}", SCOPES.join(", "))))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn parse_send(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        let input = meta.value()?;
        let mode: Ident = input.parse()?;
        let call = match mode.to_string().as_str() {
            "broadcast" | "pvs" | "pas" | "omit" | "filter" | "owner" => quote!(.#mode()),
            "none" => quote!(.server_only()),
            "group" => {
                let name;
                parenthesized!(name in input);
                name.parse::<Expr>().map(|name| quote!(.group(#name)))?
            }
            _ => {
                let message =
                    "unknown audience: use one of broadcast, pvs, pas, omit, filter, owner, group(\"name\"), none";
                return Err(Error::new_spanned(mode, message));
            }
        };
        set_once(&mut self.send, call, meta)
    }

    pub(crate) fn scope(&self) -> Ident {
        self.scope.clone().unwrap_or_else(|| Ident::new("entity", Span::call_site()))
    }

    pub(crate) fn is_global(&self) -> bool {
        self.scope() == "global"
    }

    fn is_for_owner(&self) -> bool {
        self.scope() == "local_player"
            || self.send.as_ref().is_some_and(|call| call.to_string() == quote!(.owner()).to_string())
    }

    pub(crate) fn is_on_player(&self) -> bool {
        self.scope() == "player" || self.scope() == "local_player"
    }
}

/// A var that a filter reads.
pub(crate) enum Read {
    Sibling(Ident),
    Named(LitStr),
}

impl Parse for Read {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if input.peek(LitStr) { input.parse().map(Self::Named) } else { input.parse().map(Self::Sibling) }
    }
}

impl Read {
    pub(crate) fn name(&self, siblings: &[NetVar<'_>]) -> Result<String> {
        match self {
            Self::Named(name) => Ok(name.value()),
            Self::Sibling(field) => {
                let sibling = siblings.iter().find(|var| var.ident.unraw() == field.unraw());
                let message = "no var of this struct has that field: give another struct's var by its name, in quotes";
                sibling.map(|var| var.name.clone()).ok_or_else(|| Error::new_spanned(field, message))
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) placement: Placement,
    pub(crate) codec: CodecOptions,
    pub(crate) reads: Vec<Read>,
    rename: Option<LitStr>,
    pub(crate) default: Option<Expr>,
    pub(crate) debounce: Option<Expr>,
    pub(crate) debounce_ceiling: Option<Expr>,
    pub(crate) validate: Option<Expr>,
    pub(crate) on_change: Option<Span>,
    pub(crate) client_owned: Option<Span>,
    pub(crate) predictable: Option<Span>,
    pub(crate) persist: Option<Span>,
    pub(crate) no_sync: Option<Span>,
    pub(crate) skip: Option<Span>,
    pub(crate) unreliable: Option<Span>,
    pub(crate) priority: Option<Expr>,
    /// A variant of `Blend`.
    pub(crate) smooth: Option<Ident>,
    pub(crate) input: Option<Span>,
    pub(crate) mapped: Option<Span>,
    /// The type of a request's reply.
    pub(crate) reply: Option<Type>,
}

pub(crate) struct NetVar<'a> {
    pub(crate) field: &'a Field,
    pub(crate) ident: &'a Ident,
    pub(crate) name: String,
    /// The field's own, unless that is mapped.
    pub(crate) ty: Type,
    /// The name of its key constant.
    pub(crate) key: Ident,
    pub(crate) options: Options,
}

impl<'a> NetVar<'a> {
    pub(crate) fn parse(field: &'a Field, ident: &'a Ident, prefix: &str, inherited: &Placement) -> Result<Self> {
        let (mut options, mut is_configured) = (Options::default(), false);
        for_each_option(&field.attrs, "netvar", |name, meta| {
            is_configured |= !matches!(name, "skip" | "default");
            options.parse(name, meta)
        })?;
        if let Some(skip) = options.skip.filter(|_| is_configured) {
            return Err(Error::new(skip, "a skipped field is no var: remove every option but `default`"));
        }
        let placement = &mut options.placement;
        placement.scope = placement.scope.take().or_else(|| inherited.scope.clone());
        placement.send = placement.send.take().or_else(|| inherited.send.clone());

        let own_name = options.rename.as_ref().map_or_else(|| ident.unraw().to_string(), LitStr::value);
        let name = if prefix.is_empty() { own_name } else { format!("{prefix}.{own_name}") };
        let var = Self { field, ident, name, ty: field.ty.clone(), key: ident.clone(), options };
        var.check(inherited).map(|()| var)
    }

    fn check(&self, inherited: &Placement) -> Result<()> {
        let Options { placement, client_owned, predictable, persist, no_sync, .. } = &self.options;
        let span_of = |expr: &Option<Expr>| expr.as_ref().map(Spanned::span);
        let (default, debounce) = (span_of(&self.options.default), span_of(&self.options.debounce));
        let smooth = self.options.smooth.as_ref().map(Ident::span);
        let real_time = self.options.unreliable.or(smooth).or(span_of(&self.options.priority));
        let rules = [
            (
                Some(placement.scope().span()),
                placement.is_global() != inherited.is_global(),
                "globals and vars on an entity or player cannot share a struct: move this field to a struct of its own",
            ),
            (
                *client_owned,
                placement.is_global(),
                "a client can only write its own player, or an entity that it owns: use another `scope`",
            ),
            (
                *client_owned,
                no_sync.is_none() && debounce.is_none(),
                "a client-owned var must limit its rate: add `debounce = 0.5`, in seconds",
            ),
            (
                *predictable,
                !placement.is_for_owner(),
                "only its owner can predict a var: add `scope = local_player`, or `send = owner`",
            ),
            (
                span_of(&self.options.debounce_ceiling),
                debounce.is_none(),
                "a ceiling needs a floor: add `debounce = …`",
            ),
            (
                predictable
                    .or(*persist)
                    .or(debounce)
                    .or(default)
                    .or(self.options.on_change)
                    .or(real_time)
                    .or(self.options.mapped),
                no_sync.is_some(),
                "an event or command is never stored: remove this option",
            ),
        ];
        let broken = rules.into_iter().filter_map(|(span, broken, message)| Some((span.filter(|_| broken)?, message)));
        gather(broken.map(|(span, message)| Err::<(), _>(Error::new(span, message)))).map(drop)
    }
}

impl Options {
    fn parse(&mut self, name: &str, meta: &ParseNestedMeta<'_>) -> Result<()> {
        let flag = |slot: &mut Option<Span>| set_once(slot, meta.path.span(), meta);
        match name {
            "scope" => self.placement.parse_scope(meta),
            "send" => self.placement.parse_send(meta),
            "reads" => {
                let names;
                parenthesized!(names in meta.input);
                names.parse_terminated(Read::parse, Token![,]).map(|names| self.reads.extend(names))
            }
            "rename" => parse_once(&mut self.rename, meta),
            "default" => parse_once(&mut self.default, meta),
            "debounce" => parse_once(&mut self.debounce, meta),
            "debounce_ceiling" => parse_once(&mut self.debounce_ceiling, meta),
            "validate" => parse_once(&mut self.validate, meta),
            "on_change" => flag(&mut self.on_change),
            "client_owned" => flag(&mut self.client_owned),
            "predictable" => flag(&mut self.predictable),
            "skip" => flag(&mut self.skip),
            "mapped" => flag(&mut self.mapped),
            "persist" => flag(&mut self.persist),
            "event" | "no_sync" => flag(&mut self.no_sync),
            "command" => flag(&mut self.no_sync).and_then(|()| flag(&mut self.client_owned)),
            "unreliable" => flag(&mut self.unreliable),
            "priority" => parse_once(&mut self.priority, meta),
            "smooth" => set_once(&mut self.smooth, parse_blend(meta)?, meta),
            "input" => {
                flag(&mut self.input)?;
                flag(&mut self.no_sync).and_then(|()| flag(&mut self.client_owned))
            }
            "request" => {
                let reply;
                parenthesized!(reply in meta.input);
                set_once(&mut self.reply, reply.parse()?, meta)?;
                flag(&mut self.no_sync).and_then(|()| flag(&mut self.client_owned))
            }
            _ => self.codec.parse(meta, &format!("{VAR_OPTIONS}, {OPTION_NAMES}")),
        }
    }
}

fn parse_blend(meta: &ParseNestedMeta<'_>) -> Result<Ident> {
    if !meta.input.peek(Token![=]) {
        return Ok(Ident::new("ByCodec", meta.path.span()));
    }
    let name: Ident = meta.value()?.parse()?;
    let variant = BLENDS.iter().find(|(known, _)| name == known).map(|(_, variant)| Ident::new(variant, name.span()));
    variant
        .ok_or_else(|| Error::new_spanned(name, "unknown blend: use `smooth` alone, or degrees, radians or rotation"))
}
