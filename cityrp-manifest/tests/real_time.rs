//! `unreliable`, `priority`, `smooth` and `input`: from the builder, from a schema file and in the manifest.

mod common;

use cityrp_manifest::*;
use cityrp_wire::Fault;
use cityrp_wire::frame::Features;
use common::{assert_refused, received, received_with};

const FILE: &str = r#"
[[var]]
name = "at"
codec = "vector"
unreliable = true
priority = 2
smooth = true

[[var]]
name = "health"
codec = "ubyte"

[[var]]
name = "keys"
scope = "player"
codec = "ubyte"
input = true

[[var]]
name = "yaw"
codec = "float"
smooth = "degrees"
"#;

fn built() -> Registry {
    let mut registry = Registry::new();
    registry.var("at").vector().unreliable().priority(2.0).smooth();
    registry.var("health").ubyte();
    registry.var("keys").player().ubyte().input();
    registry.var("yaw").float().smooth_as(Blend::Degrees);
    registry
}

fn one_var(keys: &str) -> Registry {
    let codec = if keys.contains("codec") { "" } else { "codec = 'float'" };
    Registry::from_toml(&format!("[[var]]\nname = 'a'\n{codec}\n{keys}")).unwrap()
}

fn facts(schema: &Schema) -> Vec<(bool, Option<Blend>, bool)> {
    schema.vars().iter().map(|var| (var.rides_datagrams(), var.smooth(), var.is_input())).collect()
}

const FACTS: [(bool, Option<Blend>, bool); 4] = [
    (true, Some(Blend::ByCodec), false),
    (false, None, false),
    (false, None, true),
    (false, Some(Blend::Degrees), false),
];

#[test]
fn the_builder_a_file_and_a_written_file_declare_the_same() {
    for registry in [built(), Registry::from_toml(FILE).unwrap(), Registry::from_toml(&built().to_toml()).unwrap()] {
        let schema = registry.seal().unwrap();
        assert_eq!(facts(&schema), FACTS);
        assert_eq!(schema.vars().iter().map(Var::priority).collect::<Vec<_>>(), [2.0, 1.0, 1.0, 1.0]);
        assert_eq!((schema.input().map(Var::name), schema.format().input), (Some("keys"), Some(2)));
        assert_eq!(schema.warnings(), []);
        assert_eq!(schema.needed_features(), Features::TICKS | Features::DATAGRAMS);
    }
}

#[test]
fn only_a_client_with_ticks_is_told() {
    let schema = built().seal().unwrap();
    let spec = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../spec/smoothing.md")).unwrap();
    let example = spec.lines().skip_while(|line| *line != "```text").nth(1).unwrap();
    let example: Vec<u8> = example.split_whitespace().map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
    assert_eq!(schema.manifest_extension(Features::TICKS), example);
    let told = received(&schema, Features::TICKS, Features::ALL).unwrap().bind(&Schema::default());
    assert_eq!((facts(&told), told.format().input), (FACTS.into(), Some(2)));
    let formats: Vec<_> = told.format().vars.iter().map(|var| (var.rides_datagrams, var.smooth)).collect();
    assert_eq!(formats, [(true, true), (false, false), (false, false), (false, true)]);
    for features in [Features::NONE, Features::CALLS] {
        assert_eq!(schema.manifest_extension(features), []);
        let untold = received(&schema, features, Features::ALL).unwrap().bind(&schema);
        assert_eq!(facts(&untold), [(false, None, false); 4]);
    }

    let mut plain = Registry::new();
    plain.var("at").vector();
    plain.var("health").ubyte();
    plain.var("keys").player().ubyte().no_sync().client_owned();
    plain.var("yaw").float();
    let plain = plain.seal().unwrap();
    assert_eq!(plain.manifest_body(), schema.manifest_body());
    assert_eq!(plain.manifest_extension(Features::TICKS), []);
}

#[test]
fn both_ends_agree_on_what_rides_datagrams() {
    for (keys, rides) in [
        ("", true),
        ("scope = 'global'", true),
        ("send = 'pvs'", true),
        ("send = 'pas'", true),
        ("send = 'omit'", true),
        ("send = 'owner'", true),
        ("scope = 'local_player'\nsend = 'filter'", true),
        ("send = 'filter'", false),
        ("send = { group = 'police' }", false),
        ("send = 'none'", false),
        ("client_owned = true\ndebounce = 1", false),
        ("scope = 'local_player'\npredictable = true", false),
        ("codec = { kind = 'array', of = 'entity', len = 2 }", false),
    ] {
        let schema = one_var(&format!("unreliable = true\n{keys}")).seal().unwrap();
        let seen = received(&schema, Features::TICKS, Features::ALL).unwrap();
        assert_eq!([&schema, &seen].map(|it| it.var("a").is_some_and(Var::rides_datagrams)), [rides; 2], "{keys}");
        assert_eq!(schema.warnings().iter().any(|it| it.to_string().contains("stays reliable")), !rides, "{keys}");
    }
}

#[test]
fn mistakes_are_refused_with_the_cause() {
    for (keys, words) in [
        ("no_sync = true\nunreliable = true", "never stored"),
        ("no_sync = true\nsmooth = true", "never stored"),
        ("priority = 0", "positive"),
        ("priority = -1", "positive"),
        ("priority = nan", "positive"),
        ("priority = 1e40", "positive"),
        ("codec = 'entity'\nsmooth = true", "cannot be smooth"),
        ("codec = 'bool'\nsmooth = 'radians'", "a number"),
        ("smooth = 'rotation'", "needs a quaternion"),
        ("input = true\nreply = 'bool'", "no reply"),
        ("input = true\nclient_owned = false", "must stay"),
        ("input = true\ncodec = { kind = 'data', len = 65 }", "64 bytes"),
        ("input = true\ncodec = 'player'", "cannot hold"),
        ("codec = 'bool'\ninput = true\n[[var]]\nname = 'A'\ncodec = 'bool'\ninput = true", "one input"),
    ] {
        assert_refused(&one_var(keys), "a", words);
    }
    one_var("input = true\ncodec = { kind = 'data', len = 64 }").seal().unwrap();
    let error = Registry::from_toml("[[var]]\nsmooth = 'cubic'\nname = 'a'").unwrap_err();
    assert!(error.line() == Some(2) && error.to_string().contains("\"degrees\""), "{error}");
}

#[test]
fn a_record_that_contradicts_the_vars_is_refused() {
    let mut registry = built();
    registry.var("zap").player().bool().no_sync().client_owned();
    let schema = registry.seal().unwrap();
    let read = |entries: &[u8]| {
        let extension = [&[2, entries.len() as u8, 0], entries].concat();
        received_with(&schema, &extension, Features::TICKS, Features::ALL).map(drop).map_err(|error| error.fault())
    };
    assert_eq!(read(&[0, 0, 0xe5, 4, 0, 2]), Ok(()), "spare flags are passed over");
    assert_eq!(read(&[0, 0]), Err(Fault::EndedEarly));
    for entries in [&[5, 0, 1][..], &[2, 0, 1], &[2, 0, 4], &[0, 0, 2], &[2, 0, 2, 4, 0, 2], &[0, 0, 1, 0, 0, 4]] {
        assert_eq!(read(entries), Err(Fault::BadManifest), "{entries:?}");
    }
}
