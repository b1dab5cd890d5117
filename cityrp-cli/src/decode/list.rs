//! Listing messages, for people or as JSON Lines.

use std::io::{self, Write};

use cityrp_net::wire::frame::{FrameError, Item, ToClient};
use cityrp_net::{Client, Schema};
use serde_json::{Map, Value as Json, json};

use super::{kind_name, value_at};
use crate::json::{self, escape_controls};

/// What a message from the server says, under `schema`.
pub fn to_client(schema: &Schema, message: &[u8]) -> Result<Json, FrameError> {
    let mut items = Vec::new();
    let read = ToClient::read(schema.format(), message, &mut items, None)?;
    let ops = ops(schema, message, &items);
    Ok(match read {
        ToClient::Manifest { last, .. } => json!({ "last": last }),
        ToClient::Batch { last } => json!({ "last": last, "ops": ops }),
        ToClient::Resync { bootstrap_end } => json!({ "bootstrap_end": bootstrap_end, "ops": ops }),
        ToClient::Update => json!({ "ops": ops }),
        ToClient::Settled(settled) => {
            let var = schema.vars()[usize::from(settled.id)].name();
            json!({ "var": var, "sequence": settled.sequence, "refusal": settled.refusal })
        }
        ToClient::Goodbye(goodbye) => json!({ "code": goodbye.code, "text": goodbye.text }),
    })
}

pub(super) fn describe(schema: &Schema, number: u64, message: &[u8]) -> Map<String, Json> {
    let head = json!({ "message": number, "kind": kind_name(message), "bytes": message.len() });
    // Either the client refuses it next, or it came before the manifest.
    let body = to_client(schema, message).unwrap_or_else(|_| json!({ "ignored": true }));
    [head, body].into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

/// The steps of a message, in the words of a trace.
fn ops(schema: &Schema, message: &[u8], items: &[Item]) -> Vec<Json> {
    let mut ops = Vec::new();
    for item in items {
        match *item {
            Item::Remove(place) => ops.push(json!({ "op": "despawn", "entity": place.index() })),
            Item::Create(player) if player.place.is_player(schema.layout()) => {
                ops.push(json!({ "op": "join", "slot": player.place.index(), "userid": player.user_id }));
            }
            Item::Create(entity) => {
                let class = entity.class.checked_sub(1).map(|class| &schema.classes()[usize::from(class)]);
                ops.push(json!({ "op": "spawn", "entity": entity.place.index(), "class": class }));
            }
            Item::Group { place, complete, .. } => {
                ops.push(
                    json!({ "op": if complete { "replace" } else { "set" }, "entity": place.index(), "vars": {} }),
                );
            }
            Item::Entry { id, value } | Item::Event { id, value } => {
                let (var, Some(op)) = (&schema.vars()[usize::from(id)], ops.last_mut()) else { continue };
                op["vars"][var.name()] = value.map_or(Json::Null, |span| value_at(message, span, var));
                if var.is_no_sync() {
                    op["op"] = "emit".into();
                }
            }
        }
    }
    ops.iter_mut().filter_map(Json::as_object_mut).for_each(|op| op.retain(|_, value| !value.is_null()));
    ops
}

/// `client` has taken the message by now, so the last part of a manifest can show the whole.
pub(super) fn write(
    mut listed: Map<String, Json>,
    client: &Client,
    as_json: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    if listed["kind"] == "Manifest" && listed["last"] == true {
        let vars = client.schema().vars().iter().map(|var| {
            json!({ "id": var.id(), "name": var.name(), "scope": var.scope().name(), "codec": var.codec().to_string() })
        });
        listed.insert("own_index".into(), client.me().map(|me| me.index()).into());
        listed.insert("vars".into(), vars.collect());
    }
    if as_json {
        return writeln!(out, "{}", json::line(&listed.into()));
    }
    let [number, kind, bytes, ops, vars] =
        ["message", "kind", "bytes", "ops", "vars"].map(|key| listed.shift_remove(key).unwrap_or_default());
    writeln!(out, "{number} {}, {bytes} bytes{}", text(&kind), details(&listed))?;
    for var in vars.as_array().into_iter().flatten() {
        writeln!(out, "  var {} {}: {}, {}", var["id"], text(&var["name"]), text(&var["scope"]), text(&var["codec"]))?;
    }
    for op in ops.as_array().into_iter().flatten().filter_map(Json::as_object) {
        let mut op = op.clone();
        let [name, entity, slot, vars] = ["op", "entity", "slot", "vars"].map(|key| op.shift_remove(key));
        let target = entity.or(slot).map_or("globals".into(), |index| index.to_string());
        writeln!(out, "  {} {target}{}", text(&name.unwrap_or_default()), details(&op))?;
        for (name, value) in vars.iter().filter_map(Json::as_object).flatten() {
            writeln!(out, "    {} = {}", escape_controls(name), json::line(value))?;
        }
    }
    Ok(())
}

fn text(json: &Json) -> String {
    escape_controls(json.as_str().unwrap_or_default()).into_owned()
}

fn details(fields: &Map<String, Json>) -> String {
    let detail = |(key, value): (&String, &Json)| match value {
        Json::Null | Json::Bool(false) => String::new(),
        Json::Bool(true) => format!(", {key}"),
        _ => format!(", {key} {}", json::line(value)),
    };
    fields.iter().map(detail).collect()
}
