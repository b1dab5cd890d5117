//! The Rust implementation against `spec/vectors/features.json`, and the tables of the features' pages.

use std::time::Duration;

use cityrp_cli::{decode::list, json};
use cityrp_net::wire::frame::credentials::Credentials;
use cityrp_net::wire::frame::{self, Fields, Kind, Out, Place, StampClock, ToServer};
use cityrp_net::wire::{BitWriter, Bits};
use cityrp_net::*;
use serde_json::json;

use super::spec_pages::{assert_numbers, rows};
use super::spec_vectors::{self, bytes, value};
use super::*;

/// The kind, the flags and the length before a manifest's bytes.
const MANIFEST_HEAD_BYTES: usize = 3;
/// What `features.json` means by `all`.
const TICKS_AND_CALLS: Features = Features::known(3);

pub fn features() -> Json {
    serde_json::from_str(&spec("vectors/features.json")).unwrap()
}

pub fn cases(list: &Json) -> &[Json] {
    list.as_array().filter(|cases| !cases.is_empty()).unwrap()
}

/// A client that has offered what a file of vectors says, and has taken the manifest of this name unless that is null.
pub fn client_under(file: &Json, manifest: &Json) -> Client {
    let offered = file["offers"].as_u64().map_or(TICKS_AND_CALLS, |bits| Features::known(bits as u16));
    let mut client = Client::with_config(Schema::default(), ClientConfig::default().features(offered));
    client.set_has_datagrams(true);
    manifest.as_str().into_iter().for_each(|name| client.receive(&bytes(&file["manifests"][name])).unwrap());
    client
}

pub fn digits(json: &Json) -> u64 {
    json.as_str().unwrap().parse().unwrap()
}

#[test]
fn the_tables_have_the_numbers_of_the_code() {
    let mut all = Features::NONE;
    for row in rows("features.md", "| mask | feature |") {
        let feature: Features = row[1].parse().unwrap();
        assert_eq!(feature.bits().to_string(), row[0]);
        all = all | feature;
    }
    assert_eq!(all, Features::ALL);

    let file = features();
    for row in rows("primitives.md", "| number | bits |") {
        assert!(cases(&file["numbers"]).contains(&json!({ "number": row[0], "bits": row[1] })), "{row:?}");
    }
    let answers = cases(&file["messages"]).iter().filter(|case| case["kind"] == "Answer");
    let types: std::collections::BTreeMap<u8, String> =
        answers.map(|case| (bytes(&case["hex"])[0] >> 4 & 7, case["means"]["type"].as_str().unwrap().into())).collect();
    assert_numbers("calls.md", "| type | answer |", 0, types.into_values());
}

#[test]
fn numbers() {
    for case in cases(&features()["numbers"]) {
        let mut writer = BitWriter::growing();
        case["bits"].as_str().unwrap().chars().for_each(|bit| writer.write_bool(bit == '1').unwrap());
        let mut fields = Fields::new(&[], Layout::DEFAULT, None);
        fields.reader = writer.as_bit_str().reader(Layout::DEFAULT);
        match fields.number("number") {
            Ok(number) => {
                let mut out = Out::default();
                out.number(number);
                assert_eq!((number, fields.reader.remaining()), (digits(&case["number"]), 0));
                assert_eq!(case["bits"], out.as_bit_str().to_string());
            }
            Err(error) => assert_eq!(case["fault"], error.fault().name(), "{case}"),
        }
    }
}

#[test]
fn credentials() {
    for case in cases(&features()["credentials"]) {
        let (message, credentials) = (bytes(&case["hex"]), bytes(&case["credentials"]));
        assert_eq!(Announcement::from_message(&message).unwrap().credentials(), credentials, "{case}");
        let written = Credentials::new(&credentials).present(frame::Sync { version: 1, features: 0, manifest: 0 });
        assert_eq!(written.unwrap() == message, case["canonical"] == true, "{case}");
    }
}

#[test]
fn the_manifests_are_what_their_schema_writes() {
    let mut registry = Registry::new();
    registry.layout(Layout::new(4, 8).unwrap().with_user_id_bits(16).unwrap()).class("car");
    registry.var("buy").player().uinteger(8).request(Descriptor::Bool);
    registry.var("fuel").uinteger(7).owner().predictable();
    registry.var("horn").bool().client_owned().debounce(0.1).only_on(["car"]);
    registry.var("money").scope(Scope::LocalPlayer).uinteger(16).predictable();
    registry.var("use").uinteger(4).no_sync().client_owned();
    let schema = registry.seal().unwrap();
    for (name, message) in features()["manifests"].as_object().unwrap() {
        let manifest = &bytes(message)[MANIFEST_HEAD_BYTES..];
        let in_use = name.parse::<Features>().unwrap() & TICKS_AND_CALLS;
        let mut out = schema.manifest_header(Schema::read_manifest(manifest, None).unwrap().0, in_use);
        out.blob(&schema.manifest_extension(in_use));
        out.bits(schema.manifest_body().as_bit_str());
        assert_eq!(out.to_bytes(), manifest, "{name}");
    }
}

#[test]
fn extensions() {
    let file = features();
    for case in cases(&file["extensions"]) {
        let mut client = client_under(&file, &Json::Null);
        client.receive(&bytes(&case["hex"])).unwrap();
        let requests: Json = client.schema().vars().iter().filter(|var| var.is_request()).map(Var::name).collect();
        assert_eq!(requests, case["requests"], "{case}");
    }
}

fn write_message(schema: &Schema, kind: &Json, means: &Json) -> Bytes {
    let (format, number) = (schema.format(), |key: &str| means[key].as_u64().unwrap());
    let place_of = |json: &Json| json["entity"].as_u64().map(|index| Place::entity(index as u32));
    let var = means["var"].as_str().map(|name| schema.var(name).unwrap());
    let bits = var.zip(means.get("value")).and_then(|(var, json)| var.encode(&value(json)).unwrap());
    let (id, value, target) =
        (var.and_then(Var::id).unwrap_or(0), bits.as_ref().map(Bits::as_bit_str), place_of(means));
    let answer = match means["type"].as_str().or(kind.as_str()).unwrap() {
        "Call" => {
            return frame::Call { number: number("call"), removals: number("removals"), target, id, value }
                .write(format);
        }
        "Batch" => {
            let is_told = format.features.contains(Features::CALLS);
            let removal = |op: &Json| frame::Removal {
                place: place_of(op).unwrap(),
                is_out_of_view: is_told.then(|| op["op"] == "hide"),
            };
            return batch(schema, &cases(&means["ops"]).iter().map(removal).collect::<Vec<_>>()).into_bytes();
        }
        "handled" => frame::Answer::Handled { call: number("call") },
        "accepted" => frame::Answer::Accepted { call: number("call") },
        "refused" => frame::Answer::Refused { call: number("call"), reason: means["reason"].as_str().unwrap().into() },
        "replied" => frame::Answer::Replied { call: number("call"), id, value },
        "settled" => frame::Answer::Settled { target, id },
        "ownership" => frame::Answer::Ownership { place: target.unwrap(), is_owned: means["owned"] == true },
        "dropped" => frame::Answer::Dropped { events: number("events") },
        other => panic!("{other}"),
    };
    answer.write(format).into_bytes()
}

fn batch(schema: &Schema, removals: &[frame::Removal]) -> frame::Message {
    let (batch, mut written) = (frame::Batch { removals, ..Default::default() }, None);
    batch.write(schema.format(), &Default::default(), 1000, &mut Out::default(), |message| written = Some(message));
    written.unwrap()
}

fn read_call(schema: &Schema, message: &[u8]) -> Json {
    let Ok(ToServer::Call(call)) = ToServer::read(schema.format(), message, None) else { panic!("{message:?}") };
    let var = &schema.vars()[usize::from(call.id)];
    let value = call.value.map(|span| var.codec().decode(&mut span.reader(message, schema.layout())).unwrap());
    json!({
        "call": call.number,
        "removals": call.removals,
        "entity": call.target.and_then(Place::index),
        "var": var.name(),
        "value": json::value(&value.unwrap_or_default(), var.codec()),
    })
}

#[test]
fn messages() {
    let file = features();
    for case in cases(&file["messages"]) {
        let (client, message) = (client_under(&file, &case["manifest"]), bytes(&case["hex"]));
        assert_eq!(case["kind"], format!("{:?}", Kind::of(&message).unwrap()));
        let read = match case["to"] == "client" {
            true => json!(list::to_client(client.schema(), &message).unwrap()),
            false => read_call(client.schema(), &message),
        };
        assert_eq!(read, case["means"]);
        assert_eq!(write_message(client.schema(), &case["kind"], &case["means"]), message, "{case}");
    }
}

#[test]
fn refusals() {
    let file = features();
    for case in cases(&file["refusals"]) {
        let (mut client, message) = (client_under(&file, &case["manifest"]), bytes(&case["hex"]));
        let before = json::state(&client);
        let error = if case["to"] == "client" {
            let Err(PeerError::Malformed { error, .. }) = client.receive(&message) else { panic!("{case}") };
            error
        } else {
            ToServer::read(client.schema().format(), &message, None).unwrap_err().error
        };
        assert_eq!(case["fault"], error.fault().name(), "{case}");
        assert_eq!(json::state(&client), before);
    }
}

#[test]
fn stamps() {
    let file = features();
    let (header, _) = Schema::read_manifest(&bytes(&file["manifests"]["ticks"])[MANIFEST_HEAD_BYTES..], None).unwrap();
    for case in cases(&file["stamps"]) {
        let (mut client, mut clock) = (client_under(&file, &"ticks".into()), StampClock::starting_at(header.clock));
        for step in cases(&case["steps"]) {
            let tick = Tick::new(digits(&step["tick"]), Duration::from_micros(digits(&step["time"])));
            let stamp = clock.stamp(tick);
            clock.advance(stamp);
            let written = stamp.append_to(&batch(client.schema(), &[]), &mut Out::default()).into_bytes();
            assert_eq!(written, bytes(&step["hex"]), "{step}");
            client.receive(&written).unwrap();
            let last = std::iter::from_fn(|| client.poll_event()).last();
            assert!(matches!(last, Some(ClientEvent::Tick(read)) if read == tick), "{last:?} for {step}");
        }
    }
}

fn take_step(client: &mut Client, step: &Json, latest: &mut Option<Call>) {
    let (verb, argument) = step.as_object().unwrap().iter().next().unwrap();
    let (name, value) = (argument.as_str().unwrap_or_default(), value(&step["value"]));
    let entity = step["entity"].as_u64().map(|index| client.entity(index as u32).unwrap());
    let target = || entity.unwrap_or_else(|| client.me().unwrap().entity());
    match (verb.as_str(), entity) {
        ("request", _) => {
            let target = target();
            *latest = Some(client.request(target, name, value).unwrap());
        }
        ("predict", _) => {
            let target = target();
            client.predict(latest.unwrap(), target, name, value).unwrap();
        }
        ("command", Some(entity)) => *latest = Some(client.call(entity, name, value).unwrap()),
        ("set", Some(entity)) => drop(client.set_on(entity, name, value).unwrap()),
        _ => spec_vectors::take_step(client, step),
    }
}

fn report(client: &Client, event: ClientEvent) -> Option<Json> {
    Some(match event {
        ClientEvent::Tick(tick) => json!({ "tick": tick.number(), "time": tick.time().as_micros() as u64 }),
        ClientEvent::Ownership { index, is_owned, .. } => json!({ "ownership": index, "owned": is_owned }),
        ClientEvent::EventsDropped(events) => json!({ "dropped": events }),
        ClientEvent::Despawned(entity) if client.is_out_of_view(entity) => {
            json!({ "despawned": entity.index(), "out_of_view": true })
        }
        ClientEvent::Answered(answer) => {
            let name = answer.var().name();
            match answer.get(name).unwrap() {
                Ok(reply) => json!({ "answered": name, "reply": reply }),
                Err(CallError::Refused(reason)) => json!({ "answered": name, "refusal": reason }),
                Err(CallError::TimedOut) => json!({ "answered": name, "failure": "timed_out" }),
                Err(CallError::Lost) => json!({ "answered": name, "failure": "lost" }),
                Err(other) => panic!("{other}"),
            }
        }
        other => return spec_vectors::report(other),
    })
}

#[test]
fn connections() {
    let file = features();
    let config = ClientConfig::default().call_timeout(Duration::from_secs(file["call_timeout"].as_u64().unwrap()));
    for case in cases(&file["connections"]) {
        let offered = Features::known(case["offers"].as_u64().unwrap() as u16);
        let (mut client, mut latest) = (Client::with_config(Schema::default(), config.clone().features(offered)), None);
        for step in cases(&case["steps"]) {
            take_step(&mut client, step, &mut latest);
            let sent: Json = std::iter::from_fn(|| client.poll_message()).map(hex::encode).collect();
            let reported: Json =
                std::iter::from_fn(|| client.poll_event().map(|event| report(&client, event))).flatten().collect();
            assert_eq!(
                [&sent, &reported, &json::state(&client)],
                [&step["sent"], &step["reported"], &step["state"]],
                "{step}"
            );
        }
    }
}
