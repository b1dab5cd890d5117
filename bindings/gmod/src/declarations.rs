//! The vars that Lua has declared. A mistake in one costs only that declaration.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use cityrp_net::wire::Member;
use cityrp_net::{Audience, Descriptor, Layout, Lifecycle, Registry, Schema, Scope, Value};

use crate::atoms::Request;

#[derive(Clone)]
pub struct Declaration {
    name: String,
    scope: Scope,
    audience: Audience,
    codec: Descriptor,
    /// In seconds, with its ceiling.
    debounce: Option<(f64, f64)>,
    is_event: bool,
    is_client_owned: bool,
    is_predictable: bool,
    is_saved: bool,
    reports_changes: bool,
}

fn read_member(request: &mut Request) -> Result<Member> {
    let value = request.value()?;
    Ok(match (value.as_int().and_then(|whole| i64::try_from(whole).ok()), value) {
        (Some(whole), _) => Member::Int(whole),
        (_, Value::Bool(flag)) => Member::Bool(flag),
        (_, Value::Float(number)) => Member::Float(number),
        (_, text) => String::from(text.as_str().context("expected a member of an enum")?).into(),
    })
}

fn read_codec(request: &mut Request) -> Result<Descriptor> {
    let (name, size) = (request.text()?, request.whole()?);
    Ok(match name.as_str() {
        "nil" => Descriptor::Nil,
        "bool" => Descriptor::Bool,
        "integer" => Descriptor::Integer(size),
        "uinteger" => Descriptor::UInteger(size),
        "float" => Descriptor::Float,
        "double" => Descriptor::Double,
        "string" => Descriptor::String,
        "bounded_string" => Descriptor::BoundedString { max: size, truncate: true },
        "data" => Descriptor::Data(size),
        "vector" => Descriptor::Vector,
        "normal" => Descriptor::Normal,
        "angle" => Descriptor::Angle,
        "color" => Descriptor::Color,
        "entity" => Descriptor::Entity,
        "player" => Descriptor::Player,
        "table" => Descriptor::Table,
        "auto" => Descriptor::Auto,
        "custom" => Descriptor::Custom(size),
        "enum" => Descriptor::enumeration((0..size).map(|_| read_member(request)).collect::<Result<Vec<_>>>()?),
        _ => bail!("there is no codec {name:?}"),
    })
}

impl Declaration {
    pub fn read(request: &mut Request) -> Result<Self> {
        Ok(Self {
            name: String::from_utf8_lossy(&request.bytes()?).into(),
            scope: match request.text()?.as_str() {
                "global" => Scope::Global,
                "entity" => Scope::Entity,
                "player" => Scope::Player,
                "local_player" => Scope::LocalPlayer,
                "vehicle" => Scope::Vehicle,
                "weapon" => Scope::Weapon,
                other => bail!("there is no scope {other:?}"),
            },
            audience: match request.text()?.as_str() {
                "broadcast" => Audience::Broadcast,
                "pvs" => Audience::Pvs,
                "pas" => Audience::Pas,
                "omit" => Audience::Omit,
                "filter" => Audience::Filter,
                "none" => Audience::ServerOnly,
                other => bail!("there is no audience {other:?}"),
            },
            codec: read_codec(request)?,
            debounce: request.optional(|request| Ok((request.number()?, request.number()?)))?,
            is_event: request.flag()?,
            is_client_owned: request.flag()?,
            is_predictable: request.flag()?,
            is_saved: request.flag()?,
            reports_changes: request.flag()?,
        })
    }

    fn add_to(&self, registry: &mut Registry) {
        let mut var = registry.var(&self.name).scope(self.scope).send(self.audience.clone()).codec(self.codec.clone());
        if let Some((seconds, ceiling)) = self.debounce {
            var = var.debounce(seconds).debounce_ceiling(ceiling);
        }
        var = if self.is_event { var.no_sync() } else { var };
        var = if self.is_client_owned { var.client_owned() } else { var };
        var = if self.is_predictable { var.predictable() } else { var };
        var = if self.is_saved { var.persist() } else { var };
        if self.reports_changes {
            var.on_change();
        }
    }
}

#[derive(Clone)]
pub struct Declarations {
    layout: Layout,
    by_name: BTreeMap<String, Declaration>,
}

impl Declarations {
    pub fn new(layout: Layout) -> Self {
        Self { layout, by_name: BTreeMap::new() }
    }

    /// Adds or replaces a var. On an error the last declaration of that name stays.
    pub fn put(&mut self, declaration: Declaration) -> Result<()> {
        self.seal_only([&declaration])?;
        self.by_name.insert(declaration.name.clone(), declaration);
        Ok(())
    }

    pub fn seal(&self) -> Result<Schema> {
        self.seal_only(self.by_name.values())
    }

    fn seal_only<'d>(&self, declarations: impl IntoIterator<Item = &'d Declaration>) -> Result<Schema> {
        let mut registry = Registry::new();
        registry.layout(self.layout).lifecycle(Lifecycle::External);
        declarations.into_iter().for_each(|declaration| declaration.add_to(&mut registry));
        Ok(registry.seal()?)
    }
}
