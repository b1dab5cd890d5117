//! Trace files: one op to a line.

use std::collections::BTreeSet;
use std::fmt;
use std::io::BufRead;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cityrp_net::harness::Op;
use cityrp_net::{Change, Client, Notice, Server, Value};
use cityrp_store::RecordId;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::input::Lines;

/// Every key that any op has. A tagged enum would buffer each line, and lose the column of an error.
#[derive(Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct Line {
    op: String,
    slot: Option<u32>,
    userid: Option<u32>,
    entity: Option<u32>,
    class: Option<String>,
    record: Option<Record>,
    vars: Option<Vars>,
    var: Option<String>,
    slots: Option<Vec<u32>>,
    visible: Option<bool>,
    hidden: Option<bool>,
    shown: Option<bool>,
    time: Option<f64>,
}

#[derive(Deserialize, PartialEq)]
#[serde(untagged, deny_unknown_fields, expecting = r#"a record must be "NAMESPACE/KEY" or {"namespace":…,"key":…}"#)]
enum Record {
    Joined(String),
    Parts { namespace: String, key: String },
}

/// The next op, or `None` at the end.
pub fn read_op(lines: &mut Lines<impl BufRead>) -> Result<Option<Op>> {
    Ok(read_op_and_record(lines)?.map(|(op, _)| op))
}

/// As [`read_op`], with the record that a `join` or a `spawn` names.
pub fn read_op_and_record(lines: &mut Lines<impl BufRead>) -> Result<Option<(Op, Option<RecordId>)>> {
    let split = |mut line: Line| {
        let record = line.take_record();
        line.into_op().map(|op| (op, record))
    };
    lines.read::<Line>()?.map(split).transpose().with_context(|| lines.position())
}

/// What a `set` has for a change. The change itself reports a cleared var as its default.
pub(crate) fn value_after(client: &Client, change: &Change) -> Value {
    let is_cleared = client.is_set(change.entity(), change.var()) == Ok(false);
    if is_cleared { Value::Nil } else { change.new_value() }
}

/// No op replies to a request, so its client would wait in vain.
pub(crate) fn refuse_request(server: &mut Server, request: &Notice) {
    // It fails only if the client or its world has gone.
    server.refuse(request, "this server answers no requests").ok();
}

impl Line {
    fn take_record(&mut self) -> Option<RecordId> {
        let usual_namespace = match self.op.as_str() {
            "join" => "player",
            "spawn" => "entity",
            _ => return None,
        };
        Some(match self.record.take()? {
            Record::Parts { namespace, key } => RecordId::new(namespace, key),
            Record::Joined(text) => {
                let (namespace, key) = text.split_once('/').unwrap_or((usual_namespace, &text));
                RecordId::new(namespace, key)
            }
        })
    }

    fn into_op(mut self) -> Result<Op> {
        let name = std::mem::take(&mut self.op);
        macro_rules! need {
            ($key:ident) => {
                self.$key.take().with_context(|| format!("op {name:?} needs the key {:?}", stringify!($key)))?
            };
        }
        let op = match name.as_str() {
            "join" => Op::Join { slot: need!(slot), user_id: need!(userid) },
            "leave" => Op::Leave { slot: need!(slot) },
            "spawn" => Op::Spawn { entity: need!(entity), class: self.class.take() },
            "despawn" => Op::Despawn { entity: need!(entity) },
            "set" => Op::Set { entity: self.entity.take(), vars: need!(vars).0 },
            "audience" => Op::Audience { entity: self.entity.take(), var: need!(var), slots: need!(slots) },
            "sight" => Op::Sight { slot: need!(slot), entity: need!(entity), visible: need!(visible) },
            "show" => Op::Show { slot: need!(slot), entity: need!(entity), shown: need!(shown) },
            "own" => Op::Own { entity: need!(entity), slot: self.slot.take() },
            "claim" => match self.entity.take() {
                Some(entity) => Op::ClaimOn { slot: need!(slot), entity, vars: need!(vars).0 },
                None => Op::Claim { slot: need!(slot), vars: need!(vars).0 },
            },
            "tick" => Op::Tick { time: Duration::try_from_secs_f64(need!(time)).context("the time is out of range")? },
            _ => bail!(
                "unknown op {name:?}: use join, leave, spawn, despawn, set, audience, sight, show, own, claim or tick"
            ),
        };
        let is_hidden = matches!(op, Op::Join { .. } | Op::Spawn { .. }) && self.hidden.take() == Some(true);
        if self != Self::default() {
            bail!("op {name:?} has a key that belongs to another op");
        }
        Ok(if is_hidden { Op::Hidden(op.into()) } else { op })
    }
}

/// Names and values, in the order of the line.
#[derive(Default, PartialEq)]
struct Vars(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Vars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Vars {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of var names and values")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            let value = map.next_value().map_err(|error| de::Error::custom(format_args!("var {name:?}: {error}")))?;
            self.0.push((name, value));
        }
        let mut seen = BTreeSet::new();
        match self.0.iter().find(|(name, _)| !seen.insert(name)) {
            Some((name, _)) => Err(de::Error::custom(format_args!("var {name:?} is given twice"))),
            None => Ok(self),
        }
    }
}
