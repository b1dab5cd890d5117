//! The Rust implementation against `spec/vectors`.

use std::cell::Cell;
use std::time::Duration;

use cityrp_cli::{decode::list, json};
use cityrp_net::wire::frame::{self, Fields, Kind};
use cityrp_net::wire::{BitWriter, limits};
use cityrp_net::*;
use serde_json::json;

use super::*;

pub fn vectors(name: &str) -> (Json, Vec<Json>) {
    let file: Json = serde_json::from_str(&spec(&format!("vectors/{name}.json"))).unwrap();
    let cases = file[name].as_array().unwrap().clone();
    assert!(!cases.is_empty());
    (file, cases)
}

pub fn bytes(hex: &Json) -> Vec<u8> {
    hex::decode(hex.as_str().unwrap()).unwrap()
}

pub fn codec(case: &Json) -> Descriptor {
    let budget = Cell::new(limits::MANIFEST_CODECS);
    frame::read_descriptor(&mut Fields::new(&bytes(&case["codec_hex"]), Layout::DEFAULT, None), &budget).unwrap()
}

pub fn client_with(manifest: &Json) -> Client {
    let mut client = Client::new(Schema::default());
    manifest.is_string().then(|| client.receive(&bytes(manifest)).unwrap());
    client
}

pub fn value(json: &Json) -> Value {
    serde_json::from_value(json.clone()).unwrap()
}

#[test]
fn values() {
    for case in [vectors("values").1, vectors("angles").1].concat() {
        let (codec, mut writer) = (codec(&case), BitWriter::growing());
        assert_eq!(case["codec"], codec.to_string());
        if let Some(written) = case.get("write") {
            let bits = codec.encode(&value(written), &mut writer).ok().map(|()| writer.as_bit_str().to_string());
            assert_eq!((json!(bits), bits.is_none()), (case["bits"].clone(), case["unwritable"] == true), "{case}");
        }
        let Some(bits) = case["bits"].as_str() else { continue };
        writer.clear();
        bits.chars().for_each(|bit| writer.write_bool(bit == '1').unwrap());
        let mut reader = writer.as_bit_str().reader(Layout::DEFAULT);
        let from_bits = json::Shown::encoded(reader, &codec);
        match codec.decode(&mut reader) {
            Ok(read) => {
                // As text, so that the sign of zero counts.
                let shown = [json::value(&read, &codec), json!(from_bits)].map(|json| Some(json.to_string()));
                assert_eq!(shown, [(); 2].map(|()| case.get("read").map(Json::to_string)), "{case}");
                assert_eq!(reader.remaining(), 0, "{case}");
            }
            Err(error) => assert_eq!(case["fault"], error.fault().name(), "{case}"),
        }
    }
}

fn write_to_server(schema: &Schema, kind: &Json, means: &Json) -> Bytes {
    let number = |key: &str| means[key].as_u64().unwrap();
    match kind.as_str().unwrap() {
        "Sync" => frame::Sync {
            version: number("version") as u8,
            features: number("features") as u16,
            manifest: number("manifest") as u16,
        }
        .write(),
        "Goodbye" => {
            frame::Goodbye { code: number("code") as u8, text: means["text"].as_str().unwrap().into() }.write()
        }
        "ClientSet" => {
            let var = schema.var(means["var"].as_str().unwrap()).unwrap();
            let bits = var.encode(&value(&means["value"])).unwrap();
            frame::client_set(
                schema.format(),
                number("sequence") as u16,
                var.id().unwrap(),
                bits.as_ref().map(wire::Bits::as_bit_str),
            )
        }
        _ => {
            let (indexes, mut messages): (Vec<u32>, _) =
                (serde_json::from_value(means["indexes"].clone()).unwrap(), Vec::new());
            frame::resync_requests(schema.format(), &indexes, |message| messages.push(message));
            messages.concat().into()
        }
    }
}

#[test]
fn messages() {
    let (file, cases) = vectors("messages");
    for case in cases {
        let (client, message) =
            (client_with(&file["manifests"][case["manifest"].as_str().unwrap()]), bytes(&case["hex"]));
        assert_eq!(case["kind"], format!("{:?}", Kind::of(&message).unwrap()));
        if case["to"] == "client" {
            assert_eq!(json!(list::to_client(client.schema(), &message).unwrap()), case["means"]);
        } else {
            assert_eq!(write_to_server(client.schema(), &case["kind"], &case["means"]), message, "{case}");
            frame::ToServer::read(client.schema().format(), &message, None).unwrap();
        }
    }
}

#[test]
fn refusals() {
    let (file, cases) = vectors("refusals");
    for case in cases {
        let mut client = client_with(&file["manifests"][case["manifest"].as_str().unwrap_or_default()]);
        let before = json::state(&client);
        let Err(PeerError::Malformed { error, .. }) = client.receive(&bytes(&case["hex"])) else { panic!("{case}") };
        assert!(
            case["fault"] == error.fault().name() && case["bit_offset"] == error.bit_offset(),
            "{error} for {case}"
        );
        assert_eq!(json::state(&client), before);
    }
}

pub fn take_step(client: &mut Client, step: &Json) {
    let (call, argument) = step.as_object().unwrap().iter().next().unwrap();
    let (index, name) = (argument.as_u64().unwrap_or_default() as u32, argument.as_str().unwrap_or_default());
    match call.as_str() {
        "receive" => client.receive(&bytes(argument)).unwrap(),
        "flush" => client.flush(Duration::from_secs_f64(argument.as_f64().unwrap())),
        "set" => drop(client.set(name, value(&step["value"])).unwrap()),
        "command" => drop(client.command(name, value(&step["value"])).unwrap()),
        "spawn" => drop(client.spawn_at(index).unwrap()),
        "join" => drop(client.join_at(index, step["userid"].as_u64().unwrap() as u32).unwrap()),
        "despawn" => client.despawn(client.entity(index).unwrap()).unwrap(),
        _ => panic!("{step}"),
    }
}

pub fn report(event: ClientEvent) -> Option<Json> {
    Some(match event {
        ClientEvent::Ready(Continuity::First) => json!({ "ready": "first" }),
        ClientEvent::Ready(Continuity::NewWorld) => json!({ "ready": "new_world" }),
        ClientEvent::Bootstrapped => json!({ "bootstrapped": true }),
        ClientEvent::Refused { var, .. } => json!({ "refused": var }),
        ClientEvent::Closed(goodbye) => json!({ "closed": goodbye.text() }),
        ClientEvent::Event(event) => {
            let (entity, value) = (event.entity().map(Entity::index), json::value(&event.value(), event.var().codec()));
            json!({ "event": event.var().name(), "entity": entity, "value": value })
        }
        _ => return None,
    })
}

#[test]
fn connections() {
    let (file, cases) = vectors("connections");
    let seconds = |key: &str| Duration::from_secs(file[key].as_u64().unwrap());
    let config =
        ClientConfig::default().prediction_timeout(seconds("prediction_timeout")).pending_ttl(seconds("pending_ttl"));
    for case in cases {
        let mut client = Client::with_config(Schema::default(), config.clone());
        for step in case["steps"].as_array().unwrap() {
            take_step(&mut client, step);
            let sent: Json = std::iter::from_fn(|| client.poll_message()).map(hex::encode).collect();
            let reported: Json = std::iter::from_fn(|| client.poll_event()).filter_map(report).collect();
            assert_eq!(
                [&sent, &reported, &json::state(&client)],
                [&step["sent"], &step["reported"], &step["state"]],
                "{step}"
            );
        }
    }
}
