//! The Rust implementation against `spec/vectors/datagrams.json`.

use std::time::Duration;

use cityrp_cli::decode::datagram::drop_name;
use cityrp_cli::{decode::list, json};
use cityrp_net::wire::frame::datagram::{Ack, ReadState, Receipt};
use cityrp_net::wire::frame::{self, FrameError, InputFrame, Item, Live, Place, Span, ToServer};
use cityrp_net::wire::{BitWriter, Bits};
use cityrp_net::*;
use serde_json::json;

use super::spec_features::{cases, client_under, digits};
use super::spec_vectors::{self, bytes, value};
use super::*;

pub fn file() -> Json {
    serde_json::from_str(&spec("vectors/datagrams.json")).unwrap()
}

pub fn seconds(json: &Json) -> Duration {
    Duration::from_secs_f64(json.as_f64().unwrap())
}

/// A counter is read and written as the one field of an *applied*.
#[test]
fn counters() {
    let file = file();
    let client = client_under(&file, &"input".into());
    for case in cases(&file["counters"]) {
        let mut writer = BitWriter::growing();
        let bits = "001101".chars().chain(case["bits"].as_str().unwrap().chars());
        bits.for_each(|bit| writer.write_bool(bit == '1').unwrap());
        if case["fault"].is_string() {
            // Padding would make it longer, so it loses its last part of a byte instead.
            let whole = &writer.as_bytes()[..writer.bit_len() / 8];
            let error = list::to_client(client.schema(), whole).err().unwrap().error;
            assert_eq!(case["fault"], error.fault().name(), "{case}");
        } else {
            let input = digits(&case["number"]);
            assert_eq!(json!(list::to_client(client.schema(), writer.as_bytes()).unwrap())["input"], input);
            assert_eq!(Live::Applied { input }.write(client.schema().format()).into_bytes(), writer.as_bytes());
        }
    }
}

fn shown(var: &Var, message: &[u8], span: Option<Span>) -> Json {
    span.map_or(Json::Null, |span| json!(json::Shown::encoded(span.reader(message, var.layout()), var.codec())))
}

fn read_state(schema: &Schema, datagram: &[u8]) -> Result<Json, FrameError> {
    let (mut items, mut notes, mut entries) = (Vec::new(), Vec::new(), Vec::<Json>::new());
    let ReadState { header, applied, motions, .. } =
        ReadState::read(schema.format(), datagram, &mut items, Some(&mut notes))?;
    for item in items {
        if let Item::Group { place, user_id, .. } = item {
            let mut entry = json!({ "entity": place.index(), "vars": {} });
            user_id.into_iter().for_each(|user_id| entry["userid"] = user_id.into());
            if let Some(motion) = motions.get(entries.len()) {
                entry["moving"] = motion.is_moving.into();
                (entry["rested"], entry["teleported"]) = (motion.rested_ago.into(), motion.teleported_ago.into());
            }
            entries.push(entry);
        } else if let Item::Entry { id, value } = item {
            let var = &schema.vars()[usize::from(id)];
            entries.last_mut().unwrap()["vars"][var.name()] = shown(var, datagram, value);
        }
    }
    let field = |name| notes.iter().find(|note| note.name == name).unwrap().number;
    Ok(json!({
        "tag": header.tag,
        "sequence": header.sequence,
        "anchor": header.anchor,
        "flushes_skipped": field("flushes skipped"),
        "lateness": field("lateness"),
        "messages": header.messages,
        "round_trip": header.round_trip_millis,
        "applied": applied,
        "entries": entries,
    }))
}

fn read(schema: &Schema, case: &Json) -> Result<Json, FrameError> {
    let (format, message) = (schema.format(), bytes(&case["hex"]));
    let listed = |inputs: Vec<InputFrame<Span>>| -> Json {
        let value = |span| shown(schema.input().unwrap(), &message, span);
        inputs
            .iter()
            .map(|it| json!({ "number": it.number, "seen": it.seen_micros, "value": value(it.value) }))
            .collect()
    };
    Ok(match (case["to"].as_str().unwrap(), case["kind"].as_str().unwrap()) {
        ("client", "Live") => json!(list::to_client(schema, &message)?),
        ("client", "State") => read_state(schema, &message)?,
        ("server", "Ack") => {
            let Ack { tag, messages, receipt, inputs } = Ack::read(format, &message, None)?;
            let receipt = receipt
                .map(|it| json!({ "newest": it.newest, "window": it.window.to_string(), "held": it.held_micros }));
            json!({ "tag": tag, "messages": messages, "receipt": receipt, "inputs": listed(inputs) })
        }
        _ => {
            let ToServer::Inputs(inputs) = ToServer::read(format, &message, None)? else { panic!("{case}") };
            json!({ "inputs": listed(inputs) })
        }
    })
}

fn write_to_server(schema: &Schema, kind: &Json, means: &Json) -> Bytes {
    let (number, inputs) = (|json: &Json| json.as_u64().unwrap(), means["inputs"].as_array().unwrap());
    let values: Vec<_> =
        inputs.iter().map(|it| schema.input().unwrap().encode(&value(&it["value"])).unwrap()).collect();
    let inputs = inputs.iter().zip(&values).map(|(input, value)| InputFrame {
        number: number(&input["number"]),
        seen_micros: number(&input["seen"]),
        value: value.as_ref().map(Bits::as_bit_str),
    });
    let inputs = &inputs.collect::<Vec<_>>()[..];
    if kind == "Live" {
        return frame::inputs_message(inputs);
    }
    let receipt = means["receipt"].as_object().map(|receipt| Receipt {
        newest: number(&receipt["newest"]),
        window: digits(&receipt["window"]),
        held_micros: number(&receipt["held"]),
    });
    Ack { tag: number(&means["tag"]) as u16, messages: number(&means["messages"]), receipt, inputs }.write()
}

fn write_live(schema: &Schema, means: &Json) -> Bytes {
    let number = |key: &str| means[key].as_u64().unwrap();
    let live = match means["type"].as_str().unwrap() {
        "lane" => Live::Lane { tag: number("tag") as u16, datagram_bytes: number("datagram_bytes") as u16 },
        "teleport" => {
            Live::Teleport { place: Place::entity(number("entity") as u32), micros_ago: number("micros_ago") }
        }
        _ => Live::Applied { input: number("input") },
    };
    live.write(schema.format()).into_bytes()
}

#[test]
fn messages() {
    let file = file();
    for case in cases(&file["messages"]) {
        let (client, means) = (client_under(&file, &case["manifest"]), &case["means"]);
        assert_eq!(&read(client.schema(), case).unwrap(), means, "{case}");
        if case["to"] == "server" {
            assert_eq!(write_to_server(client.schema(), &case["kind"], means), bytes(&case["hex"]), "{case}");
        } else if case["kind"] == "Live" {
            assert_eq!(write_live(client.schema(), means), bytes(&case["hex"]), "{case}");
        }
    }
}

#[test]
fn refusals() {
    let file = file();
    for case in cases(&file["refusals"]) {
        let refusal = read(client_under(&file, &case["manifest"]).schema(), case).err();
        assert_eq!(json!(refusal.map(|it| it.error.fault().name())), case["fault"], "{case}");
    }
}

/// Gives what the step lists of a datagram.
fn take_datagram(client: &mut Client, step: &Json) -> Json {
    if let Err(error) = client.receive_datagram(&bytes(&step["datagram"]), seconds(&step["at"])) {
        return json!({ "dropped": drop_name(&error) });
    }
    let tick = client.datagram_tick().unwrap();
    json!({ "tick": tick.number(), "time": tick.time().as_micros() as u64 })
}

#[test]
fn connections() {
    let file = file();
    for case in cases(&file["connections"]) {
        let mut client = client_under(&file, &case["manifest"]);
        while client.poll_message().is_some() {}
        for step in cases(&case["steps"]) {
            let mut found = json!({});
            if step["datagram"].is_string() {
                found = take_datagram(&mut client, step);
            } else if let Some(input) = step.get("input") {
                let name = client.schema().input().unwrap().name().to_owned();
                client.send_input(name.as_str(), value(input)).unwrap();
            } else {
                spec_vectors::take_step(&mut client, step);
            }
            let sent: Vec<_> = std::iter::from_fn(|| client.poll_message()).map(hex::encode).collect();
            found["sent"] = (!sent.is_empty()).then_some(sent).into();
            found["ack"] = client.poll_datagram().map(hex::encode).into();
            found["applied"] = client.schema().input().map(|_| client.last_applied_input()).into();
            found["state"] = json::state(&client);
            for key in ["dropped", "tick", "time", "sent", "ack", "applied", "state"] {
                assert_eq!(found[key], step[key], "{key} after {step} in {}", case["name"]);
            }
            if let Some(millis) = step["round_trip"].as_u64() {
                assert_eq!(client.round_trip(), Some(Duration::from_millis(millis)), "{step}");
            }
        }
    }
}
