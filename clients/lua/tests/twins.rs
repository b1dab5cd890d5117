//! A Rust client and a Lua client that get the same calls, and must agree.

use std::collections::BTreeSet;
use std::time::Duration;

use cityrp_cli::json;
use cityrp_net::{
    CallError, Client, ClientConfig, ClientEvent, Continuity, Entity, Features, PeerError, Schema, Value,
};
use cityrp_wire::frame::Kind;
use mlua::{FromLuaMulti, IntoLuaMulti, ObjectLike, Table};
use serde_json::{Map, Value as Json, json};

use crate::host::Host;

#[derive(Clone, Debug)]
pub enum Call {
    Receive(Vec<u8>),
    Flush(Duration),
    Set(String, Value),
    Command(String, Value),
    /// A method of the Lua client that takes an index. A prediction is tied to the latest call.
    On {
        method: &'static str,
        index: u32,
        name: String,
        value: Value,
    },
    Spawn(u32),
    Join {
        index: u32,
        user_id: u32,
    },
    Despawn(u32),
}

pub struct Twins<'h> {
    host: &'h Host,
    pub rust: Client,
    lua: Table,
    /// Vars whose codec a reload has changed. Each client may do as it likes with those until they are sent again.
    pub converted: BTreeSet<String>,
    /// Says how to reproduce a disagreement.
    label: String,
    calls: usize,
    last_call: Option<cityrp_net::Call>,
}

/// The text of a Goodbye is each client's own, so only its kind and code count.
fn comparable(message: &[u8]) -> String {
    match Kind::of(message) {
        Some(Kind::Goodbye) => hex::encode([message[0], message[1] & 0x0f]),
        _ => hex::encode(message),
    }
}

fn report(client: &Client, event: ClientEvent) -> Option<Json> {
    Some(match event {
        ClientEvent::Ready(Continuity::First) => json!({ "ready": "first" }),
        ClientEvent::Ready(Continuity::NewWorld) => json!({ "ready": "new_world" }),
        ClientEvent::Ready(_) => json!({ "ready": "restart" }),
        ClientEvent::Bootstrapped => json!({ "bootstrapped": true }),
        ClientEvent::Refused { var, .. } => json!({ "refused": var }),
        ClientEvent::Closed(goodbye) => json!({ "closed": goodbye.reason() as u8 }),
        ClientEvent::Event(notice) => {
            let value = json::value(&notice.value(), notice.var().codec());
            let mut report = json!({ "event": notice.var().name(), "value": value });
            notice.entity().into_iter().for_each(|entity| report["entity"] = entity.index().into());
            report
        }
        ClientEvent::Ownership { index, is_owned, .. } => json!({ "ownership": index, "owned": is_owned }),
        ClientEvent::EventsDropped(count) => json!({ "dropped": count }),
        ClientEvent::Despawned(entity) if client.is_out_of_view(entity) => {
            json!({ "despawned": entity.index(), "out_of_view": true })
        }
        ClientEvent::Answered(answer) => {
            let request = answer.var();
            let (key, outcome) = match answer.get(request).unwrap() {
                Ok(reply) => ("reply", json::value(&reply, client.schema().reply_to(request).unwrap().codec())),
                Err(CallError::Refused(reason)) => ("refusal", reason.into()),
                Err(CallError::TimedOut) => ("failure", "timed_out".into()),
                Err(CallError::Lost) => ("failure", "lost".into()),
                // A reply in a var that is not the request's. Lua has no types to clash, and takes it as it is.
                Err(_) => ("reply", Json::Null),
            };
            json!({ "answered": request.name(), key: outcome })
        }
        _ => return None,
    })
}

impl<'h> Twins<'h> {
    pub fn new(host: &'h Host, label: String) -> Self {
        Self::offering(host, label, Features::NONE)
    }

    pub fn offering(host: &'h Host, label: String, features: Features) -> Self {
        let rust = Client::with_config(Schema::default(), ClientConfig::default().features(features));
        let lua = host.call("twin", "new", (features.contains(Features::CALLS), features.contains(Features::PATCHES)));
        Self { host, rust, lua, converted: BTreeSet::new(), label, calls: 0, last_call: None }
    }

    fn position(&self) -> String {
        format!("{}, call {}", self.label, self.calls)
    }

    fn lua<R: FromLuaMulti>(&self, method: &str, arguments: impl IntoLuaMulti) -> R {
        self.lua.call_method(method, arguments).unwrap_or_else(|error| panic!("{}: {error}", self.position()))
    }

    /// Gives both clients a message, and returns the fault that both name.
    pub fn receive(&mut self, message: &[u8]) -> Option<&'static str> {
        self.calls += 1;
        let before = (Kind::of(message) == Some(Kind::Manifest)).then(|| self.rust.schema().clone());
        let fault = self.rust.receive(message).err().map(|error| match error {
            PeerError::Malformed { error, .. } => error.fault().name(),
            PeerError::Closed => "closed",
            other => panic!("{other}"),
        });
        let (_, lua_fault): (bool, Option<String>) = self.lua("call", ("receive", self.host.bytes(message)));
        assert_eq!(lua_fault.as_deref(), fault, "{}: Lua and Rust, on {}", self.position(), hex::encode(message));
        for old in before.iter().flat_map(Schema::vars) {
            if self.rust.schema().var(old.name()).is_some_and(|new| new.codec() != old.codec()) {
                self.converted.insert(old.name().into());
            }
        }
        fault
    }

    fn write(&self, method: &str, name: &str, value: &Value) -> bool {
        let json = json::value(value, self.rust.schema().var(name).unwrap().codec());
        self.lua("write", (method, name, self.host.json(&json)))
    }

    fn write_on(&mut self, method: &str, index: u32, name: &str, value: &Value) -> (bool, bool) {
        let json = json::value(value, self.rust.schema().var(name).unwrap().codec());
        let rust = self.rust.entity(index).is_some_and(|entity| match method {
            "set_on" => self.rust.set_on(entity, name, value).is_ok(),
            "predict" => self.last_call.is_some_and(|call| self.rust.predict(call, entity, name, value).is_ok()),
            "call" => self.rust.call(entity, name, value).map(|call| self.last_call = Some(call)).is_ok(),
            _ => self.rust.request(entity, name, value).map(|call| self.last_call = Some(call)).is_ok(),
        });
        (rust, self.lua("write_on", (method, index, name, self.host.json(&json))))
    }

    /// Returns whether both clients took the call.
    pub fn call(&mut self, call: &Call) -> bool {
        let (rust, lua) = match call {
            Call::Receive(message) => return self.receive(message).is_none(),
            Call::Flush(now) => {
                self.rust.flush(*now);
                (true, self.lua("call", ("flush", now.as_secs_f64())))
            }
            Call::Set(name, value) => (self.rust.set(name, value).is_ok(), self.write("set", name, value)),
            Call::Command(name, value) => (self.rust.command(name, value).is_ok(), self.write("command", name, value)),
            Call::On { method, index, name, value } => self.write_on(method, *index, name, value),
            &Call::Spawn(index) => (self.rust.spawn_at(index).is_ok(), self.lua("call", ("add_entity", index))),
            &Call::Join { index, user_id } => {
                (self.rust.join_at(index, user_id).is_ok(), self.lua("call", ("add_player", index, user_id)))
            }
            &Call::Despawn(index) => (
                self.rust.entity(index).is_some_and(|entity| self.rust.despawn(entity).is_ok()),
                self.lua("call", ("remove_entity", index)),
            ),
        };
        self.calls += 1;
        assert_eq!(lua, rust, "{}: Lua and Rust, on {call:?}", self.position());
        rust
    }

    /// Checks what both have sent and reported since the last time, and returns the Lua client's messages.
    pub fn compare_output(&mut self) -> Vec<Vec<u8>> {
        let reports: Json =
            std::iter::from_fn(|| self.rust.poll_event().map(|event| report(&self.rust, event))).flatten().collect();
        let sent: Vec<String> = self.lua("expect_reports", self.host.json(&reports));
        let sent: Vec<Vec<u8>> = sent.iter().map(|message| hex::decode(message).unwrap()).collect();
        let from_lua: Vec<_> = sent.iter().map(|message| comparable(message)).collect();
        let from_rust: Vec<_> = std::iter::from_fn(|| self.rust.poll_message()).map(|sent| comparable(&sent)).collect();
        assert_eq!(from_lua, from_rust, "{}: what Lua and Rust sent", self.position());
        sent
    }

    pub fn compare_state(&self) {
        let passed_over: Vec<&str> = self.converted.iter().map(String::as_str).collect();
        self.lua("expect_state", (self.host.json(&json::state(&self.rust)), passed_over))
    }

    /// Checks classes, UserIDs, and what every var reads as: with defaults, and with references resolved.
    pub fn compare_reads(&self) {
        let place = |entity: Option<Entity>| {
            let vars = self.rust.schema().vars().iter().filter(|var| !self.converted.contains(var.name()));
            let reads: Map<_, _> = vars
                .map(|var| {
                    let value = self.rust.get(entity, var).ok().flatten().unwrap_or_default();
                    (var.name().into(), json::value(&value, var.codec()))
                })
                .collect();
            let player = entity.and_then(|entity| self.rust.player(entity.index()));
            json!({
                "index": entity.map(Entity::index),
                "owned": entity.is_some_and(|entity| self.rust.owns(entity)),
                "class": entity.and_then(|entity| self.rust.class(entity)),
                "user_id": player.and_then(|player| self.rust.user_id(player)),
                "reads": reads,
            })
        };
        let places = self.rust.entities().map(Some).chain([None]).map(place).collect();
        self.lua("expect_reads", self.host.json(&places))
    }
}
