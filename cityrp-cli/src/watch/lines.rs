//! A client's events as JSON Lines, in the words of a trace where it has them.

use cityrp_net::{Client, ClientEvent, Continuity, Entity, Value, Var};
use serde_json::{Map, Value as Json, json};

use crate::json;

pub(super) fn describe(client: &Client, event: &ClientEvent) -> Option<Json> {
    let is_player = |entity: &Entity| client.schema().layout().is_player(entity.index());
    let mut line = match event {
        ClientEvent::Ready(continuity) => {
            let (world, slot) = (continuity_name(*continuity), client.me().map(|me| me.index()));
            json!({ "op": "ready", "world": world, "slot": slot, "schema": schema(client) })
        }
        ClientEvent::Bootstrapped => json!({ "op": "bootstrapped", "state": json::state(client) }),
        ClientEvent::SchemaChanged => json!({ "op": "reload", "schema": schema(client), "state": json::state(client) }),
        ClientEvent::Spawned(entity) if is_player(entity) => {
            let user_id = client.player(entity.index()).and_then(|player| client.user_id(player));
            json!({ "op": "join", "slot": entity.index(), "userid": user_id })
        }
        ClientEvent::Spawned(entity) => {
            json!({ "op": "spawn", "entity": entity.index(), "class": client.class(*entity) })
        }
        ClientEvent::Despawned(entity) if is_player(entity) => json!({ "op": "leave", "slot": entity.index() }),
        ClientEvent::Despawned(entity) => json!({ "op": "despawn", "entity": entity.index() }),
        ClientEvent::Changed(change) => {
            // A change reports a cleared var as its default, and a trace as null.
            let is_cleared = client.is_set(change.entity(), change.var()) == Ok(false);
            var_line("set", change.entity(), change.var(), &if is_cleared { Value::Nil } else { change.new_value() })
        }
        ClientEvent::Event(notice) => var_line("emit", notice.entity(), notice.var(), &notice.value()),
        ClientEvent::Closed(goodbye) => {
            json!({ "op": "goodbye", "reason": format!("{:?}", goodbye.reason()), "text": goodbye.text() })
        }
        _ => return None,
    };
    line.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(line)
}

fn var_line(op: &str, entity: Option<Entity>, var: &Var, value: &Value) -> Json {
    json!({ "op": op, "entity": entity.map(Entity::index), "vars": { var.name(): json::value(value, var.codec()) } })
}

/// Each var's name, with its codec.
fn schema(client: &Client) -> Map<String, Json> {
    client.schema().vars().iter().map(|var| (var.name().into(), var.codec().to_string().into())).collect()
}

fn continuity_name(continuity: Continuity) -> &'static str {
    match continuity {
        Continuity::First => "first",
        Continuity::SameWorld => "same",
        Continuity::NewWorld => "new",
        _ => "restart",
    }
}
