//! A client's events as JSON Lines, in the words of a trace where it has them.

use std::io::{self, Write};

use cityrp_net::{Client, ClientEvent, Continuity, Entity, Value, Var};
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::json::{self, Object, Shown, State};
use crate::trace;

#[derive(Serialize)]
struct Line<'a, S, V> {
    /// An object of the keys that are always small.
    #[serde(flatten)]
    head: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vars: Option<V>,
}

pub(super) fn write(client: &Client, event: &ClientEvent, out: &mut dyn Write) -> io::Result<()> {
    let Some(head) = head(client, event) else { return Ok(()) };
    let codecs = || client.schema().vars().iter().map(|var| (var.name(), var.codec().to_string()));
    let carried = carried(client, event);
    let vars = || carried.iter().map(|(var, value)| (var.name(), Shown::decoded(value, var.codec())));
    let line = Line {
        head,
        schema: matches!(event, ClientEvent::Ready(_) | ClientEvent::SchemaChanged).then_some(Object(codecs)),
        state: matches!(event, ClientEvent::Bootstrapped | ClientEvent::SchemaChanged).then_some(State(client)),
        vars: carried.is_some().then_some(Object(vars)),
    };
    json::write_line(out, &line)
}

fn head(client: &Client, event: &ClientEvent) -> Option<Json> {
    let is_player = |entity: &Entity| client.schema().layout().is_player(entity.index());
    let mut head = match event {
        ClientEvent::Ready(continuity) => {
            json!({ "op": "ready", "world": continuity_name(*continuity), "slot": client.me().map(|me| me.index()) })
        }
        ClientEvent::Bootstrapped => json!({ "op": "bootstrapped" }),
        ClientEvent::SchemaChanged => json!({ "op": "reload" }),
        ClientEvent::Spawned(entity) if is_player(entity) => {
            let user_id = client.player(entity.index()).and_then(|player| client.user_id(player));
            json!({ "op": "join", "slot": entity.index(), "userid": user_id })
        }
        ClientEvent::Spawned(entity) => {
            json!({ "op": "spawn", "entity": entity.index(), "class": client.class(*entity) })
        }
        ClientEvent::Despawned(entity) if client.is_out_of_view(*entity) => {
            json!({ "op": "hide", "entity": entity.index() })
        }
        ClientEvent::Ownership { index, is_owned, .. } => json!({ "op": "own", "entity": index, "owned": is_owned }),
        ClientEvent::EventsDropped(events) => json!({ "op": "dropped", "events": events }),
        ClientEvent::Despawned(entity) if is_player(entity) => json!({ "op": "leave", "slot": entity.index() }),
        ClientEvent::Despawned(entity) => json!({ "op": "despawn", "entity": entity.index() }),
        ClientEvent::Changed(change) => json!({ "op": "set", "entity": change.entity().map(Entity::index) }),
        ClientEvent::Event(notice) => json!({ "op": "emit", "entity": notice.entity().map(Entity::index) }),
        ClientEvent::Tick(tick) => json!({ "op": "tick", "time": tick.time().as_secs_f64(), "number": tick.number() }),
        ClientEvent::Closed(goodbye) => {
            json!({ "op": "goodbye", "reason": format!("{:?}", goodbye.reason()), "text": goodbye.text() })
        }
        _ => return None,
    };
    head.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(head)
}

fn carried<'e>(client: &Client, event: &'e ClientEvent) -> Option<(&'e Var, Value)> {
    match event {
        ClientEvent::Changed(change) => Some((change.var(), trace::value_after(client, change))),
        ClientEvent::Event(notice) => Some((notice.var(), notice.value())),
        _ => None,
    }
}

fn continuity_name(continuity: Continuity) -> &'static str {
    match continuity {
        Continuity::First => "first",
        Continuity::SameWorld => "same",
        Continuity::NewWorld => "new",
        _ => "restart",
    }
}
