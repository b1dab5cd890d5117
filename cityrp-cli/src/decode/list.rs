//! Listing messages, for people or as JSON Lines.

use std::io::{self, Write};

use cityrp_net::wire::frame::compact::Inspection;
use cityrp_net::wire::frame::{Answer, FrameError, Item, Kind, Live, Place, Span, ToClient};
use cityrp_net::{Client, Descriptor, Schema, Tick, Var};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::datagram::{Datagram, Fate, drop_name};
use super::patches::Patches;
use super::steps::Steps;
use super::{Head, value_at, write_var};
use crate::json::{self, Array, Escaped, Shown};

/// What a message from the server says.
#[derive(Serialize)]
pub struct Contents<'a> {
    /// An object of all but the steps and a reply.
    #[serde(flatten)]
    details: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    ops: Option<Steps<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patches: Option<Patches<'a>>,
    /// A reply, which can print far longer than it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Shown<'a>>,
}

#[derive(Serialize)]
struct Listing<'a, V> {
    #[serde(flatten)]
    head: Head,
    #[serde(flatten)]
    contents: Contents<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vars: Option<V>,
}

#[derive(Serialize)]
struct Declared<'a> {
    id: usize,
    name: &'a str,
    scope: &'static str,
    #[serde(serialize_with = "as_text")]
    codec: &'a Descriptor,
}

fn as_text<S: Serializer>(codec: &Descriptor, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(codec)
}

fn declared(vars: &[Var]) -> impl Iterator<Item = Declared<'_>> {
    vars.iter().enumerate().map(|(id, var)| Declared {
        id,
        name: var.name(),
        scope: var.scope().name(),
        codec: var.codec(),
    })
}

/// Reads a message from the server, under `schema`.
pub fn to_client<'a>(schema: &'a Schema, message: &'a [u8]) -> Result<Contents<'a>, FrameError> {
    let mut items = Vec::new();
    let read = ToClient::read(schema.format(), message, &mut items, None)?;
    Ok(contents(schema, message, read, items))
}

/// The same of any message that a client has inspected.
pub fn inspected<'a>(schema: &'a Schema, inspection: &'a Inspection<'_>) -> Result<Contents<'a>, FrameError> {
    Ok(contents(schema, &inspection.values, inspection.body.clone()?, inspection.items.clone()))
}

fn contents<'a>(schema: &'a Schema, message: &'a [u8], read: ToClient<'_>, mut items: Vec<Item>) -> Contents<'a> {
    let patches =
        matches!(read, ToClient::Patch { .. }).then(|| Patches { schema, message, items: std::mem::take(&mut items) });
    let steps = Some(Steps::new(schema, message, items));
    let value = match &read {
        &ToClient::Answer(Answer::Replied { id, value, .. }) => {
            Some(value.map_or(Shown::NIL, |span| value_at(message, span, &schema.vars()[usize::from(id)])))
        }
        _ => None,
    };
    let (details, ops) = match read {
        ToClient::Manifest { last, .. } => (json!({ "last": last }), None),
        ToClient::Batch { last } => (json!({ "last": last }), steps),
        ToClient::Patch { last } => (json!({ "last": last }), None),
        ToClient::Resync { bootstrap_end } => (json!({ "bootstrap_end": bootstrap_end }), steps),
        ToClient::Codebook => (json!({ "codebook": true }), None),
        ToClient::Update | ToClient::Packed => (json!({}), steps),
        ToClient::Settled(settled) => {
            let var = schema.vars()[usize::from(settled.id)].name();
            (json!({ "var": var, "sequence": settled.sequence, "refusal": settled.refusal }), None)
        }
        ToClient::Answer(answer) => (answer_details(schema, answer), None),
        ToClient::Live(live) => (live_details(live), None),
        ToClient::Goodbye(goodbye) => (json!({ "code": goodbye.code, "text": goodbye.text }), None),
    };
    Contents { details, ops, patches, value }
}

fn live_details(live: Live) -> Json {
    match live {
        Live::Lane { tag, datagram_bytes } => json!({ "type": "lane", "tag": tag, "datagram_bytes": datagram_bytes }),
        Live::Teleport { place, micros_ago } => {
            json!({ "type": "teleport", "entity": place.index(), "micros_ago": micros_ago })
        }
        Live::Applied { input } => json!({ "type": "applied", "input": input }),
    }
}

fn answer_details(schema: &Schema, answer: Answer<Span>) -> Json {
    let var = |id: u16| &schema.vars()[usize::from(id)];
    match answer {
        Answer::Handled { call } => json!({ "type": "handled", "call": call }),
        Answer::Accepted { call } => json!({ "type": "accepted", "call": call }),
        Answer::Refused { call, reason } => json!({ "type": "refused", "call": call, "reason": reason }),
        Answer::Replied { call, id, .. } => json!({ "type": "replied", "call": call, "var": var(id).name() }),
        Answer::Settled { target, id } => {
            json!({ "type": "settled", "entity": target.and_then(Place::index), "var": var(id).name() })
        }
        Answer::Ownership { place, is_owned } => {
            json!({ "type": "ownership", "entity": place.index(), "owned": is_owned })
        }
        Answer::Dropped { events } => json!({ "type": "dropped", "events": events }),
    }
}

/// `client` has taken the message by now, so the last part of a manifest can show the whole. A Packed has had
/// to be read before that.
pub(super) fn write(
    client: &Client,
    (head, message, tick): (Head, &[u8], Option<Tick>),
    packed: Option<Inspection<'_>>,
    as_json: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Only one that came before the manifest is taken without being read.
    let ignored = |_| Contents { details: json!({ "ignored": true }), ops: None, patches: None, value: None };
    let read = packed.as_ref().map_or_else(|| to_client(client.schema(), message), |it| inspected(client.schema(), it));
    let mut contents = read.unwrap_or_else(ignored);
    let ends_manifest = Kind::of(message) == Some(Kind::Manifest) && contents.details["last"] == true;
    if ends_manifest {
        contents.details["own_index"] = client.me().map(|me| me.index()).into();
    }
    tick.into_iter().for_each(|tick| add_tick(&mut contents.details, tick));
    let vars = ends_manifest.then(|| client.schema().vars());
    if as_json {
        return json::write_line(out, &Listing { head, contents, vars: vars.map(|vars| Array(|| declared(vars))) });
    }
    writeln!(out, "{head}{}", details(&contents.details))?;
    for Declared { id, name, scope, codec } in declared(vars.unwrap_or_default()) {
        writeln!(out, "  var {id} {}: {scope}, {}", Escaped(name), Escaped(codec))?;
    }
    contents.value.map_or(Ok(()), |value| write_var(2, "value", value, out))?;
    contents.patches.map_or(Ok(()), |patches| patches.write(out))?;
    contents.ops.map_or(Ok(()), |steps| steps.write(out))
}

pub(super) fn write_datagram(
    schema: &Schema,
    head: Head,
    Datagram { values, fate, state, items, .. }: Datagram<'_>,
    as_json: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut fields = state.as_ref().map_or(json!({}), |state| {
        json!({ "sequence": state.header.sequence, "round_trip": state.header.round_trip_millis, "applied": state.applied })
    });
    match fate {
        Fate::Applied(tick) => add_tick(&mut fields, tick),
        Fate::Dropped(error) => fields["dropped"] = drop_name(&error).into(),
        Fate::Lost => fields["lost"] = true.into(),
    }
    let ops = state.map(|state| Steps::new(schema, &values, items).with_motions(state.motions));
    if as_json {
        let contents = Contents { details: fields, ops, patches: None, value: None };
        return json::write_line(out, &Listing { head, contents, vars: None::<()> });
    }
    writeln!(out, "{head}{}", details(&fields))?;
    ops.map_or(Ok(()), |steps| steps.write(out))
}

fn add_tick(details: &mut Json, tick: Tick) {
    details["tick"] = tick.number().into();
    details["time"] = tick.time().as_secs_f64().into();
}

fn details(fields: &Json) -> String {
    let detail = |(key, value): (&String, &Json)| match value {
        Json::Null | Json::Bool(false) => String::new(),
        Json::Bool(true) => format!(", {key}"),
        _ => format!(", {key} {}", json::line(value)),
    };
    fields.as_object().into_iter().flatten().map(detail).collect()
}
