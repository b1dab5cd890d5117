//! Writing a registry out as a schema file.

use std::format;
use std::prelude::rust_2024::*;

use cityrp_wire::{Table, Value};

use super::codec::{entry, member_entry, table};
use crate::members::with_members;
use crate::var::Declaration;
use crate::{Audience, Blend, Lifecycle, Registry};

impl Registry {
    /// The text of a schema file that declares the same vars. Validators are code, so it leaves them out.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        for (key, names) in
            [("classes", &self.classes), ("groups", &self.groups)].into_iter().filter(|it| !it.1.is_empty())
        {
            text += &format!("{key} = {}\n\n", toml::Value::from(names.iter().cloned().collect::<Vec<_>>()));
        }
        let (layout, lifecycle) =
            (self.layout, if self.lifecycle == Lifecycle::External { "external" } else { "managed" });
        text += &format!(
            "[layout]\nmax_players = {}\nentity_bits = {}\nuser_id_bits = {}\nlifecycle = \"{lifecycle}\"\n",
            layout.max_players(),
            layout.entity_bits(),
            layout.user_id_bits(),
        );
        for var in self.vars.values() {
            // Members that cannot be added here are left for a registry that includes the file.
            let extended = with_members(var, &self.added_members);
            let var = extended.as_ref().unwrap_or(var);
            text += "\n[[var]]\n";
            text.extend(keys(var).into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))));
        }
        text
    }
}

fn keys(var: &Declaration) -> [(&'static str, Option<toml::Value>); 20] {
    let flag = |is_set: bool| is_set.then_some(true.into());
    let send = match &var.audience {
        Audience::Broadcast => None,
        Audience::Group(name) => Some(table([("group", name.as_str().into())])),
        Audience::ServerOnly => Some("none".into()),
        Audience::Owner => Some("owner".into()),
        Audience::Pvs => Some("pvs".into()),
        Audience::Pas => Some("pas".into()),
        Audience::Omit => Some("omit".into()),
        Audience::Filter => Some("filter".into()),
    };
    [
        ("name", Some(var.name.as_str().into())),
        ("scope", Some(var.scope.name().into())),
        ("codec", Some(entry(&var.codec))),
        (
            "add_members",
            (!var.added_members.is_empty())
                .then(|| toml::Value::Array(var.added_members.iter().map(member_entry).collect())),
        ),
        ("send", send),
        ("reads", (!var.reads.is_empty()).then(|| var.reads.clone().into())),
        ("default", var.default_value().ok().filter(|value| !value.is_nil()).as_ref().map(value_entry)),
        ("only_on", (!var.classes.is_empty()).then(|| var.classes.clone().into())),
        ("reply", var.reply.as_ref().map(entry)),
        ("no_sync", flag(var.no_sync)),
        ("predictable", flag(var.predictable)),
        ("client_owned", flag(var.client_owned)),
        ("persist", flag(var.persist)),
        ("on_change", flag(var.on_change)),
        ("debounce", var.debounce.map(Into::into)),
        ("debounce_ceiling", var.debounce_ceiling.map(Into::into)),
        ("unreliable", flag(var.real_time.unreliable)),
        ("priority", var.real_time.priority.map(Into::into)),
        ("smooth", var.real_time.smooth.map(blend_entry)),
        ("input", flag(var.real_time.input)),
    ]
}

fn blend_entry(blend: Blend) -> toml::Value {
    Blend::NAMED.iter().find(|(_, named)| *named == blend).map_or(true.into(), |&(name, _)| name.into())
}

/// TOML has no null, and an array would turn a map keyed 1, 2, 3 into a list, so containers are spelled out here.
pub(super) fn value_entry(value: &Value) -> toml::Value {
    let is_plain_key = |key: &Value| key.as_str().is_some_and(|key| !key.starts_with('$'));
    let pairs = |pairs: &Table| {
        pairs.iter().map(|(key, value)| toml::Value::from([key, value].map(value_entry).to_vec())).collect()
    };
    match value {
        Value::List(items) => toml::Value::Array(items.iter().map(value_entry).collect()),
        Value::Table(fields) if fields.iter().all(|(key, _)| is_plain_key(key)) => {
            table(fields.iter().filter_map(|(key, value)| Some((key.as_str()?, value_entry(value)))))
        }
        Value::Table(other) => table([("$table", toml::Value::Array(pairs(other)))]),
        scalar => toml::Value::try_from(scalar).unwrap_or_else(|_| table([("$nil", true.into())])),
    }
}
