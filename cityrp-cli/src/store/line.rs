//! A record as one line of an export.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, ensure};
use cityrp_net::wire::BitWriter;
use cityrp_net::{Descriptor, Session, Value};
use cityrp_store::{RecordId, SavedRecord, SavedValue};
use serde::de::{self, MapAccess};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json, json};

use super::codec_text;
use crate::json;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a record, as `store export` prints it")]
pub(super) struct Line {
    namespace: String,
    key: String,
    session: SessionDigits,
    #[serde(deserialize_with = "by_name")]
    vars: Vec<(String, Value)>,
    codecs: BTreeMap<String, String>,
    #[serde(default)]
    exact: BTreeMap<String, String>,
    #[serde(default)]
    set_aside: Vec<SetAside>,
    #[serde(default)]
    migrations: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SessionDigits {
    process: String,
    world: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SetAside {
    var: String,
    value: Value,
    codec: String,
    exact: Option<String>,
}

pub(super) fn to_json(record: &SavedRecord, migrations: &BTreeSet<String>) -> Json {
    let by_name = |part: fn(&SavedValue) -> Option<Json>| -> Map<_, _> {
        record.values().iter().filter_map(|saved| Some((saved.name().into(), part(saved)?))).collect()
    };
    let mut line = json!({
        "namespace": record.id().namespace(),
        "key": record.id().key(),
        "session": { "process": record.session().process().to_string(), "world": record.session().world().to_string() },
        "vars": by_name(|saved| Some(value(saved))),
        "codecs": by_name(|saved| Some(saved.codec().to_string().into())),
    });
    let inexact = by_name(exact);
    if !inexact.is_empty() {
        line["exact"] = inexact.into();
    }
    if !record.set_aside().is_empty() {
        let entry = |saved: &SavedValue| {
            let mut entry = json!({ "var": saved.name(), "value": value(saved), "codec": saved.codec().to_string() });
            exact(saved).into_iter().for_each(|exact| entry["exact"] = exact);
            entry
        };
        line["set_aside"] = record.set_aside().iter().map(entry).collect();
    }
    // On every line, so that they stay with records that are picked out of an export.
    if !migrations.is_empty() {
        line["migrations"] = json!(migrations);
    }
    line
}

fn value(saved: &SavedValue) -> Json {
    json::value(&saved.value(), saved.codec())
}

/// The codec and the value in hex, for the few whose text would not read back as the same bits.
fn exact(saved: &SavedValue) -> Option<Json> {
    let from_text = |value| from_text(saved.name(), &value, &saved.codec().to_string()).ok();
    let read_back = Value::deserialize(value(saved)).ok().and_then(from_text);
    if read_back.is_some_and(|it| it.codec() == saved.codec() && it.as_bytes() == saved.as_bytes()) {
        return None;
    }
    Some(format!("{}:{}", hex::encode(saved.codec().to_bytes().ok()?), hex::encode(saved.as_bytes())).into())
}

fn from_text(name: &str, value: &Value, codec: &str) -> Result<SavedValue> {
    let (codec, mut bits) = (codec_text::parse(codec)?, BitWriter::growing());
    codec.encode(value, &mut bits).with_context(|| format!("the value is not one of {codec}"))?;
    ensure!(!bits.has_truncated(), "the value is too long for {codec}");
    Ok(SavedValue::from_bytes(name, codec, bits.as_bytes())?)
}

fn from_hex(name: &str, printed: &Value, codec: &str, exact: &str) -> Result<SavedValue> {
    let (codec_hex, value_hex) = exact.split_once(':').context("\"exact\" has no colon")?;
    let saved =
        SavedValue::from_bytes(name, Descriptor::from_bytes(&hex::decode(codec_hex)?)?, &hex::decode(value_hex)?)?;
    let agrees = Value::deserialize(value(&saved))? == *printed && saved.codec().to_string() == codec;
    ensure!(agrees, "\"exact\" says otherwise; remove it if you have edited the value");
    Ok(saved)
}

fn saved_value(name: &str, value: &Value, codec: &str, exact: Option<&String>) -> Result<SavedValue> {
    let saved = exact.map_or_else(|| from_text(name, value, codec), |exact| from_hex(name, value, codec, exact));
    saved.with_context(|| format!("var {name:?}"))
}

impl Line {
    pub(super) fn migrations(&self) -> &BTreeSet<String> {
        &self.migrations
    }

    pub(super) fn into_record(self) -> Result<SavedRecord> {
        let id = |digits: &str| digits.parse().with_context(|| format!("session: {digits:?} is not an id"));
        let session = Session::new(id(&self.session.process)?, id(&self.session.world)?);
        let values = self.vars.iter().map(|(name, value)| {
            let codec = self.codecs.get(name).with_context(|| format!("var {name:?} has no codec"))?;
            saved_value(name, value, codec, self.exact.get(name))
        });
        let set_aside = self.set_aside.iter().map(|it| saved_value(&it.var, &it.value, &it.codec, it.exact.as_ref()));
        let (values, set_aside) = (values.collect::<Result<_>>()?, set_aside.collect::<Result<_>>()?);
        Ok(SavedRecord::new(RecordId::new(self.namespace, self.key), session, values, set_aside)?)
    }
}

/// A map would hide a name that comes twice.
fn by_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, Value)>, D::Error> {
    struct Pairs;

    impl<'de> de::Visitor<'de> for Pairs {
        type Value = Vec<(String, Value)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("values by name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    deserializer.deserialize_map(Pairs)
}
