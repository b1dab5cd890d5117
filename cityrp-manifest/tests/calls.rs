//! Requests, the audience `owner`, `only_on` and groups, from the builder and from a schema file.

mod common;

use cityrp_manifest::*;
use cityrp_wire::frame::Features;
use cityrp_wire::{Descriptor, Fault};
use common::{assert_refused, received};

const FILE: &str = r#"
classes = ["car", "door"]
groups = ["police"]

[[var]]
name = "buy"
scope = "player"
codec = "ubyte"
reply = "bool"

[[var]]
name = "fuel"
codec = "ubyte"
send = "owner"
predictable = true
only_on = ["car"]
"#;

fn built() -> Registry {
    let mut registry = Registry::new();
    registry.class("car").class("door").group("police");
    registry.var("buy").player().uinteger(8).request(Descriptor::Bool);
    registry.var("fuel").uinteger(8).owner().predictable().only_on(["car", "car"]);
    registry
}

#[test]
fn the_builder_a_file_and_a_written_file_declare_the_same() {
    for registry in [built(), Registry::from_toml(FILE).unwrap(), Registry::from_toml(&built().to_toml()).unwrap()] {
        let schema = registry.seal().unwrap();
        let [buy, reply, fuel] = schema.vars() else { panic!("{schema:?}") };
        assert!(buy.is_request() && buy.is_no_sync() && buy.is_client_owned());
        assert_eq!(schema.reply_to(buy).map(Var::name), Some("buy.reply"));
        assert_eq!((reply.scope(), reply.codec()), (Scope::LocalPlayer, &Descriptor::Bool));
        assert!(reply.is_no_sync() && !reply.is_client_owned() && !reply.is_request());
        assert!(*fuel.audience() == Audience::Owner && fuel.audience().is_secret());
        assert_eq!(fuel.classes(), ["car"]);
        assert_eq!(schema.groups(), ["police"]);
        assert_eq!(registry.seal().unwrap().vars().len(), 3, "a second seal finds the reply's name free");
    }
}

#[test]
fn only_a_client_with_calls_learns_of_requests() {
    let schema = built().seal().unwrap();
    for (in_use, is_told) in [(Features::NONE, false), (Features::TICKS, false), (Features::CALLS, true)] {
        let seen = received(&schema, in_use, Features::ALL).unwrap();
        assert_eq!(seen.vars().iter().map(Var::is_request).collect::<Vec<_>>(), [is_told, false, false]);
    }
    assert_eq!(received(&schema, Features::ALL, Features::TICKS).unwrap_err().fault(), Fault::UnsupportedVersion);
}

#[test]
fn calls_are_needed_for_requests_and_for_what_is_owned_on_entities() {
    for (keys, needed) in [
        ("scope = 'player'\nreply = 'bool'", Features::CALLS),
        ("send = 'owner'", Features::CALLS),
        ("no_sync = true\nclient_owned = true", Features::CALLS),
        ("scope = 'player'\nno_sync = true\nclient_owned = true", Features::NONE),
        ("scope = 'player'\nsend = 'owner'", Features::NONE),
    ] {
        let registry = Registry::from_toml(&format!("[[var]]\nname = 'a'\ncodec = 'bool'\n{keys}")).unwrap();
        assert_eq!(registry.seal().unwrap().needed_features(), needed, "{keys}");
    }
}

#[test]
fn the_builder_is_refused_with_the_cause() {
    let with = |amend: &dyn Fn(&mut Registry)| {
        let mut registry = built();
        amend(&mut registry);
        registry
    };
    assert_refused(&with(&|it| _ = it.var("buy.reply").bool()), "buy.reply", "needs this name");
    assert_refused(&with(&|it| _ = it.var("fuel").only_on(["boat"])), "fuel", "\"boat\" is not declared");
    assert_refused(&with(&|it| _ = it.var("buy").only_on(["car"])), "buy", "only an entity has a class");
    assert_refused(&with(&|it| _ = it.var("buy").server_only()), "buy", "stays on the server");
    assert_refused(&with(&|it| _ = it.var("hour").global().owner()), "hour", "no owner");
    assert_refused(&with(&|it| _ = it.var("buy").global()), "buy", "client_owned needs scope");
    assert_refused(&with(&|it| _ = it.var("buy").request(Descriptor::UInteger(0))), "buy.reply", "bits must be");
}

#[test]
fn a_file_is_refused_with_the_cause() {
    for (keys, words) in [
        ("reply = 'bool'\nclient_owned = false", "only a command can have a reply"),
        ("scope = 'global'\nsend = 'owner'", "no owner"),
        ("only_on = ['boat']", "\"boat\" is not declared"),
        ("scope = 'global'\nonly_on = ['car']", "only an entity has a class"),
        ("predictable = true", "send = owner"),
    ] {
        let text = format!("classes = ['car']\n[[var]]\nname = 'a'\ncodec = 'bool'\n{keys}");
        assert_refused(&Registry::from_toml(&text).unwrap(), "a", words);
    }
    for (text, words) in [
        ("\ngroups = 'police'", "sequence"),
        ("[[var]]\nonly_on = 'car'\nname = 'a'", "sequence"),
        ("[[var]]\nreply = 'boolean'\nname = 'a'", "no such codec"),
    ] {
        let error = Registry::from_toml(text).unwrap_err();
        assert!(error.line() == Some(2) && error.to_string().contains(words), "{error}");
    }
}
