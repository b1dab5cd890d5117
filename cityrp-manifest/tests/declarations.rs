//! Sealing, the manifest message, codec changes and schema files.

use std::path::Path;
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use cityrp_manifest::__private::Header;
use cityrp_manifest::*;
use cityrp_wire::{Descriptor, Fault, Layout, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const HEADER: Header =
    Header { number: 3, session: Session::new(1, 2), clock: Duration::from_millis(5), own_index: 2, own_user_id: 9 };

fn manifest(schema: &Schema) -> Vec<u8> {
    schema.write_manifest(HEADER, schema.manifest_body().as_bit_str()).to_vec()
}

fn random_registry(bytes: &[u8]) -> Registry {
    let (mut u, mut registry) = (Unstructured::new(bytes), Registry::new());
    registry.layout(Layout::new(7, 9).unwrap()).class("door");
    for name in ["b", "a \"quoted\"", "é"] {
        let codec = Descriptor::arbitrary(&mut u).unwrap();
        let default = codec.arbitrary_value(&mut u, Layout::new(7, 9).unwrap()).unwrap();
        let is_reference = matches!(codec, Descriptor::Entity | Descriptor::Player);
        let var = registry.var(name).codec(codec).scope(*u.choose(&Scope::ALL).unwrap()).group("police").debounce(0.25);
        if !is_reference {
            var.default(default);
        }
    }
    registry
}

/// A value without the forms that a codec may choose: sequences become tables, and a player is an entity.
fn content(value: &Value) -> Value {
    let sequence = |items: Vec<Value>| content(&(1..).zip(items).collect::<cityrp_wire::Table>().into());
    match value {
        Value::Vector(vector) => sequence(<[f32; 3]>::from(*vector).map(Value::from).into()),
        Value::Angle(angle) => sequence(<[f32; 3]>::from(*angle).map(Value::from).into()),
        Value::List(items) => sequence(items.clone()),
        Value::Table(table) => {
            let present = table.iter().filter(|(_, item)| !item.is_nil());
            Value::Table(present.map(|(key, item)| (content(key), content(item))).collect())
        }
        Value::Player(index) => Value::Entity(*index),
        other => other.clone(),
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_schema_survives_the_manifest_and_toml(bytes in prop::collection::vec(any::<u8>(), 400), cut: prop::sample::Index) {
        let registry = random_registry(&bytes);
        let sent = manifest(&registry.seal().unwrap());
        let (header, received) = Schema::read_manifest(&sent, None).unwrap();
        prop_assert_eq!((header, &manifest(&received)), (HEADER, &sent));
        prop_assert_eq!(Schema::read_manifest(&sent[..cut.index(sent.len())], None).unwrap_err().fault(), Fault::EndedEarly);
        prop_assert_eq!(Schema::read_manifest(&[&sent[..], &[0]].concat(), None).unwrap_err().fault(), Fault::TrailingData);

        let reread = Registry::from_toml(&registry.to_toml()).unwrap();
        prop_assert_eq!(&manifest(&reread.seal().unwrap()), &sent, "{}", registry.to_toml());
        prop_assert_eq!(reread.to_toml(), registry.to_toml());
    }

    #[test]
    fn a_widening_keeps_every_value(bytes in prop::collection::vec(any::<u8>(), 400)) {
        let mut u = Unstructured::new(&bytes);
        let codecs: Vec<Descriptor> = (0..8).map(|_| u.arbitrary().unwrap()).collect();
        let through = |codec: &Descriptor, value: &Value| {
            let mut writer = cityrp_wire::BitWriter::growing();
            codec.encode(value, &mut writer).map(|()| codec.decode(&mut writer.as_bit_str().reader(Layout::DEFAULT)).unwrap())
        };
        for from in &codecs {
            let value = through(from, &from.arbitrary_value(&mut Unstructured::new(&bytes), Layout::DEFAULT).unwrap()).unwrap();
            for to in codecs.iter().filter(|to| CodecChange::between(from, to) <= CodecChange::Widening) {
                let widened = through(to, &value);
                prop_assert!(widened.is_ok(), "{from} to {to}: {value:?}");
                prop_assert_eq!(content(&widened.unwrap()), content(&value), "{} to {}", from, to);
            }
        }
    }
}

#[test]
fn ids_go_by_sorted_name_and_a_name_registered_again_is_the_same_var() {
    let mut registry = Registry::new();
    registry.var("wanted").bool();
    registry.var("ammo").uinteger(4);
    registry.var("hidden").server_only();
    registry.var("ammo").default(3);
    let schema = registry.seal().unwrap();
    let ids: Vec<_> = schema.vars().iter().map(|var| (var.name(), var.id())).collect();
    assert_eq!(ids, [("ammo", Some(0)), ("wanted", Some(1)), ("hidden", None)]);
    let ammo = schema.var("ammo").unwrap();
    assert_eq!((ammo.codec(), ammo.default()), (&Descriptor::UInteger(4), Some(3.into())));
    assert!(!manifest(&schema).windows(6).any(|bytes| bytes == b"hidden"));
    assert!(Schema::read_manifest(&manifest(&schema), None).unwrap().1.var("hidden").is_none());
}

#[test]
fn the_order_of_a_chain_does_not_matter() {
    let (mut one, mut other) = (Registry::new(), Registry::new());
    one.var("typing").client_owned().default(true).bool().player().debounce(1.0);
    other.var("typing").debounce(1.0).player().bool().default(true).client_owned();
    assert_eq!(manifest(&one.seal().unwrap()), manifest(&other.seal().unwrap()));
}

#[test]
fn every_mistake_is_reported_at_once() {
    let mut registry = Registry::new();
    registry.var("").bool();
    registry.var("bits").integer(33);
    registry.var("ceiling").debounce(2.0).debounce_ceiling(1.0);
    registry.var("default").uinteger(3).default(8);
    registry.var("event").no_sync().debounce(1.0);
    registry.var("members").enumeration([1i64, 1]);
    registry.var("nan").debounce(f64::NAN);
    registry.var("owned").global().string().client_owned();
    registry.var("predicted").player().predictable();
    registry.var("saved").codec(Descriptor::list(Descriptor::Player, 4)).persist();
    registry.var("validated").int().default(1).validate(|value| *value == 2.into());
    let error = registry.seal().unwrap_err();
    let found: Vec<_> = error.mistakes().iter().map(|mistake| (mistake.var().unwrap(), mistake.to_string())).collect();
    let expected = [
        ("", "a name must"),
        ("bits", "bits must be 1 to 32"),
        ("ceiling", "debounce_ceiling"),
        ("default", "does not fit uinteger(3)"),
        ("event", "cannot have a debounce"),
        ("members", "repeated"),
        ("nan", "above 0"),
        ("owned", "scope player"),
        ("owned", "bounded codec"),
        ("owned", "needs a debounce"),
        ("predicted", "local_player"),
        ("saved", "cannot be saved"),
        ("validated", "fails the validator"),
    ];
    assert_eq!(found.len(), expected.len(), "{error}");
    for ((var, message), (expected_var, words)) in found.iter().zip(expected) {
        assert!(*var == expected_var && message.contains(words), "{message}");
    }
}

#[test]
fn suspect_declarations_are_warned_of_and_given_one_meaning() {
    let mut registry = Registry::new();
    registry.var("a").global().pvs();
    registry.var("b").local_player().filter();
    registry.var("c").local_player().bool().predictable().client_owned().debounce(1.0);
    registry.var("fine").bool();
    let schema = registry.seal().unwrap();
    assert_eq!(schema.warnings().iter().map(|warning| warning.var().unwrap()).collect::<Vec<_>>(), ["a", "b", "c"]);
    assert!(schema.vars().iter().all(|var| *var.audience() == Audience::Broadcast && !var.is_predictable()));
}

#[test]
fn codec_changes_are_told_apart() {
    use CodecChange::*;
    use Descriptor as D;
    let person = |age| D::structure([("name", D::String), ("age", age)]);
    for (from, to, change) in [
        (D::UInteger(7), D::Integer(8), Widening),
        (D::UInteger(8), D::Integer(8), Narrowing),
        (D::Integer(25), D::Float, Narrowing),
        (D::string(8), D::string(9), Widening),
        (D::string(8), D::String, Narrowing),
        (D::enumeration(["a"]), D::enumeration(["b", "a"]), Widening),
        (D::enumeration(["a"]), D::enumeration(["b"]), Clash),
        (D::Bool, D::UInteger(1), Clash),
        (D::String, D::Int64, Clash),
        (D::enumeration(["1"]), D::Int64, Clash),
        (person(D::UInteger(7)), person(D::UInteger(8)), Widening),
        (person(D::UInteger(7)), person(D::Bool), Clash),
    ] {
        assert_eq!(CodecChange::between(&from, &to), change, "{from} to {to}");
    }
}

fn write(folder: &Path, name: &str, text: &str) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), text).unwrap();
}

#[test]
fn includes_are_relative_read_once_and_amended_by_their_includer() {
    let folder = tempfile::tempdir().unwrap();
    let root = "\u{feff}include = [\"sub/a.toml\", \"sub/b.toml\"]\r\n\r\n[layout]\r\nmax_players = 8\r\n[[var]]\r\nname = \"door\"\r\nsend = \"pvs\"";
    write(folder.path(), "root.toml", root);
    write(folder.path(), "sub/a.toml", "include = [\"b.toml\"]\n[[var]]\nname = \"door\"\ncodec = \"short\"\n");
    write(folder.path(), "sub/b.toml", "[layout]\nentity_bits = 9\n[[var]]\nname = \"door\"\ncodec = \"bool\"\n");
    let registry = Registry::load(folder.path().join("root.toml")).unwrap();
    let schema = registry.seal().unwrap();
    let door = schema.var("door").unwrap();
    assert_eq!((door.codec(), door.audience()), (&Descriptor::Integer(16), &Audience::Pvs));
    assert_eq!((schema.layout(), registry.files().len()), (Layout::new(8, 9).unwrap(), 3));
}

#[test]
fn a_bad_file_is_named_with_its_line_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "root.toml", "\ninclude = [\"bad.toml\"]");
    for (text, line, words) in [
        ("[[var]]\nname = \"a\"\nsned = \"pvs\"", 3, "unknown field `sned`"),
        ("[[var]]\nname = \"a\"\n\ncodec = \"boolean\"", 4, "no such codec"),
        ("[[var]]\nname = \"a\"\ncodec = { kind = \"uinteger\" }", 3, "`bits` is missing"),
        (
            "[[var]]\nname = \"a\"\ncodec = { kind = \"list\", max = 2, of = { kind = \"bool\", bits = 1 } }",
            3,
            "unknown key \"bits\"",
        ),
        ("[[var]]\nname = \"a\"\nscope = \"world\"", 3, "not one of global"),
        ("\n[layout]\nentity_bits = 4", 2, "max_players"),
        ("include = [\"root.toml\"]", 1, "include each other"),
        ("\n\ninclude = [\"missing.toml\"]", 3, "missing.toml"),
        ("[[var]\n", 1, "]"),
    ] {
        write(folder.path(), "bad.toml", text);
        let error = Registry::load(folder.path().join("root.toml")).unwrap_err();
        assert!(
            error.path().ends_with("bad.toml") && error.line() == Some(line) && error.to_string().contains(words),
            "{error}"
        );
    }
    write(folder.path(), "bad.toml", "\n[[var]]\nname = \"a\"\ncodec = { kind = \"uinteger\", bits = 0 }");
    let mistake = Registry::load(folder.path().join("root.toml")).unwrap().seal().unwrap_err().to_string();
    assert!(mistake.contains("bad.toml:3: var \"a\""), "{mistake}");
}
