//! The Rust implementation against `spec/vectors/smoothing.json`.

use cityrp_cli::json;
use cityrp_net::wire::BitWriter;
use cityrp_net::*;
use serde_json::{Map, json};

use super::spec_datagrams::seconds;
use super::spec_features::{cases, client_under};
use super::spec_vectors::{self, bytes, value};
use super::*;

fn file() -> Json {
    serde_json::from_str(&spec("vectors/smoothing.json")).unwrap()
}

fn is_close(found: &Json, expected: &Json, tolerance: f64) -> bool {
    let are_close = |(found, expected)| is_close(found, expected, tolerance);
    match (found, expected) {
        (Json::Number(a), Json::Number(b)) => (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() <= tolerance,
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(are_close),
        (Json::Object(a), Json::Object(b)) => a.keys().eq(b.keys()) && a.values().zip(b.values()).all(are_close),
        _ => found == expected,
    }
}

#[test]
fn extensions() {
    let file = file();
    for case in cases(&file["extensions"]) {
        let mut client = client_under(&file, &Json::Null);
        if let Err(PeerError::Malformed { error, .. }) = client.receive(&bytes(&case["hex"])) {
            assert_eq!(case["fault"], error.fault().name(), "{case}");
            continue;
        }
        let vars = || client.schema().vars().iter();
        let blend_name = |blend| format!("{blend:?}").replace("By", "").to_lowercase().into();
        let smooth: Map<_, _> = vars().filter_map(|var| Some((var.name().into(), blend_name(var.smooth()?)))).collect();
        let riding: Json = vars().filter(|var| var.rides_datagrams()).map(Var::name).collect();
        assert_eq!(
            [&riding, &client.schema().input().map(Var::name).into(), &smooth.into()],
            [&case["rides_datagrams"], &case["input"], &case["smooth"]],
            "{case}"
        );
    }
}

#[test]
fn blends() {
    let file = file();
    let client = client_under(&file, &"blends".into());
    for case in cases(&file["blends"]) {
        let var = client.schema().var(case["var"].as_str().unwrap()).unwrap();
        let [a, b] = ["a", "b"].map(|key| {
            let mut writer = BitWriter::growing();
            var.codec().encode(&value(&case[key]), &mut writer).unwrap();
            var.decode(writer.as_bit_str()).unwrap()
        });
        let found = json::value(&var.blend(&a, &b, case["s"].as_f64().unwrap()), var.codec());
        assert!(is_close(&found, &case["blend"], file["tolerance"].as_f64().unwrap()), "{found} for {case}");
    }
}

#[test]
fn samples() {
    let file = file();
    for case in cases(&file["samples"]) {
        let mut client = client_under(&file, &case["manifest"]);
        for step in cases(&case["steps"]) {
            if step["datagram"].is_string() {
                client.receive_datagram(&bytes(&step["datagram"]), seconds(&step["at"])).unwrap();
            } else if let Some(now) = step.get("sample").map(seconds) {
                let x = client.sample(client.me().unwrap(), "x", now).unwrap();
                let found = json!([client.sample_time(now).unwrap().as_secs_f64() * 1e6, x]);
                let expected = json!([step["time"], step["value"]]);
                assert!(
                    is_close(&found, &expected, file["tolerance"].as_f64().unwrap()),
                    "{found} for {step} in {}",
                    case["name"]
                );
            } else {
                spec_vectors::take_step(&mut client, step);
            }
        }
    }
}
