//! A client that prints what it is asked, and what it then sends, reports and holds.

use std::collections::BTreeMap;
use std::time::Duration;

use cityrp_net::{
    CallError, Client, ClientConfig, ClientEvent, DatagramError, Entity, Features, Globals, PeerError, Schema, Value,
};
use serde_json::{Value as Json, json};

const GLOBALS: i64 = -1;

#[derive(PartialEq)]
struct Place {
    class: Option<String>,
    is_owned: bool,
    values: Vec<(String, Value)>,
}

#[derive(Default)]
pub struct Sent {
    pub messages: Vec<Vec<u8>>,
    pub datagrams: Vec<Vec<u8>>,
}

pub struct Recorder {
    pub now: Duration,
    client: Client,
    sent: Sent,
    printed: BTreeMap<i64, Place>,
    calls: u32,
    state_every: u32,
}

fn index(entity: Option<Entity>) -> i64 {
    entity.map_or(GLOBALS, |entity| entity.index().into())
}

impl Recorder {
    /// The whole state is compared with the last, and what differs printed, after every `state_every` calls.
    pub fn new(seed: u64, features: Features, has_engine: bool, state_every: u32) -> Self {
        let config = ClientConfig::default().features(features).report_all_changes(true).without_engine(!has_engine);
        let mut client = Client::with_config(Schema::default(), config);
        client.set_has_datagrams(true);
        let (sent, printed) = Default::default();
        let mut recorder = Self { now: Duration::ZERO, client, sent, printed, calls: 0, state_every };
        recorder.print(json!({ "call": "open", "seed": seed, "features": features.to_string(), "engine": has_engine }));
        recorder
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn take_sent(&mut self) -> Sent {
        std::mem::take(&mut self.sent)
    }

    pub fn receive(&mut self, message: &[u8]) {
        let fault = match self.client.receive(message) {
            Err(PeerError::Malformed { error, .. }) => Some(error.fault().name()),
            _ => None,
        };
        self.print(json!({ "call": "receive", "hex": hex::encode(message), "fault": fault }));
    }

    pub fn receive_datagram(&mut self, datagram: &[u8]) {
        let dropped = self.client.receive_datagram(datagram, self.now).err().map(|error| match error {
            DatagramError::Malformed(error) => error.fault().name(),
            DatagramError::Foreign => "foreign",
            DatagramError::Stale => "stale",
            DatagramError::Duplicate => "duplicate",
            DatagramError::NeverSent => "never_sent",
            _ => "unknown",
        });
        self.print(json!({ "call": "datagram", "hex": hex::encode(datagram), "dropped": dropped }));
    }

    pub fn flush(&mut self) {
        self.client.flush(self.now);
        self.print(json!({ "call": "flush" }));
    }

    /// Makes a call, and prints it unless the client turns it down.
    pub fn attempt<T, E>(&mut self, call: Json, make: impl FnOnce(&mut Client) -> Result<T, E>) -> Option<T> {
        let result = make(&mut self.client).ok()?;
        self.print(call);
        Some(result)
    }

    /// `is_settled` says that nothing more was on its way.
    pub fn finish(mut self, is_settled: bool) {
        self.state_every = 1;
        self.print(json!({ "call": "end", "settled": is_settled }));
    }

    fn print(&mut self, mut line: Json) {
        let messages: Vec<_> = std::iter::from_fn(|| self.client.poll_message()).map(Vec::from).collect();
        let datagrams: Vec<_> = std::iter::from_fn(|| self.client.poll_datagram()).map(Vec::from).collect();
        line["at"] = json!(self.now.as_micros());
        line["sent"] = messages.iter().map(hex::encode).collect();
        line["acks"] = datagrams.iter().map(hex::encode).collect();
        line["applied"] = json!(self.client.last_applied_input());
        line["reports"] = std::iter::from_fn(|| self.client.poll_event()).filter_map(report).collect();
        if self.calls.is_multiple_of(self.state_every) {
            line["state"] = self.state_changes();
        }
        self.calls += 1;
        self.sent.messages.extend(messages);
        self.sent.datagrams.extend(datagrams);
        println!("{line}");
    }

    fn state_changes(&mut self) -> Json {
        let client = &self.client;
        let place = |entity: Option<Entity>| Place {
            class: entity.and_then(|entity| client.class(entity)).map(String::from),
            is_owned: entity.is_some_and(|entity| client.owns(entity)),
            values: match entity {
                Some(entity) => client.values(entity).map(|(var, value)| (var.name().into(), value)).collect(),
                None => client.values(Globals).map(|(var, value)| (var.name().into(), value)).collect(),
            },
        };
        let places = client.entities().map(Some).chain([None]);
        let state: BTreeMap<_, _> = places.map(|entity| (index(entity), place(entity))).collect();
        let gone = self.printed.keys().filter(|index| !state.contains_key(index)).map(|index| json!([index, null]));
        let changed = state.iter().filter(|(index, place)| self.printed.get(index) != Some(place));
        let changed = changed.map(
            |(index, place)| json!([index, { "class": place.class, "owned": place.is_owned, "values": place.values }]),
        );
        let changes = gone.chain(changed).collect();
        self.printed = state;
        changes
    }
}

fn report(event: ClientEvent) -> Option<Json> {
    Some(match event {
        ClientEvent::Ready(_) => json!(["ready"]),
        ClientEvent::Bootstrapped => json!(["bootstrapped"]),
        ClientEvent::SchemaChanged => json!(["reloaded"]),
        ClientEvent::Spawned(entity) => json!(["spawn", entity.index()]),
        ClientEvent::Despawned(entity) => json!(["despawn", entity.index()]),
        ClientEvent::Changed(change) => {
            json!(["change", index(change.entity()), change.var().name(), change.new_value()])
        }
        ClientEvent::Event(event) => json!(["event", index(event.entity()), event.var().name(), event.value()]),
        ClientEvent::Refused { var, .. } => json!(["refused", var]),
        ClientEvent::Closed(_) => json!(["closed"]),
        ClientEvent::Tick(tick) => json!(["tick", tick.number().to_string(), tick.time().as_micros().to_string()]),
        ClientEvent::Ownership { index, is_owned, .. } => json!(["ownership", index, is_owned]),
        ClientEvent::EventsDropped(count) => json!(["dropped", count]),
        ClientEvent::Answered(answer) => {
            let name = answer.var().name();
            match answer.get(name)? {
                Ok(reply) => json!(["replied", 0, format!("{name}.reply"), reply]),
                Err(CallError::Refused(reason)) => json!(["answered", name, "refused", reason]),
                Err(CallError::TimedOut) => json!(["answered", name, "timed_out"]),
                Err(_) => json!(["answered", name, "lost"]),
            }
        }
        _ => return None,
    })
}
