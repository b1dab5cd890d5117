//! Enums that a plugin adds members to.

use std::collections::BTreeMap;

use cityrp_net::harness::Harness;
use cityrp_net::wire::{EncodeError, to_bytes};
use cityrp_net::{Client, Codec, Descriptor, Me, ServerEvent};

use super::*;

#[derive(Codec, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Trade {
    Smith,
    #[codec(other)]
    Other(String),
    Miller,
}

#[derive(Codec, Clone, Debug, PartialEq)]
enum Errand {
    Rest,
    Learn(Trade),
    #[codec(other)]
    Unknown {
        case: Value,
    },
}

#[derive(NetVars, Clone, Debug, PartialEq)]
#[netvars(scope = player, prefix = "")]
struct Villager {
    #[netvar(client_owned, debounce = 0.01, persist)]
    trade: Trade,
    #[netvar(max_len = 3)]
    past: Vec<(Trade, u8)>,
    #[netvar(max_len = 3)]
    wages: BTreeMap<Trade, u8>,
    errand: Errand,
    #[netvar(command)]
    apply: Trade,
}

fn brewer() -> Trade {
    Trade::Other("Brewer".into())
}

fn registry(members: &[&str]) -> Registry {
    let mut registry = Registry::new();
    registry.add_members::<Trade>(members.iter().copied());
    Villager::register(&mut registry);
    registry
}

#[test]
fn an_added_member_is_kept_at_any_depth_and_in_both_directions() {
    let mut city = Harness::new(registry(&["Brewer", "Smith", "Tanner", "Cooper"])).unwrap();
    let player = city.join_with(Client::new(Villager::schema().unwrap())).unwrap();
    let villager = Villager {
        trade: brewer(),
        past: vec![(Trade::Miller, 1), (brewer(), 2)],
        wages: [(brewer(), 3)].into(),
        errand: Errand::Learn(brewer()),
        apply: Trade::Smith,
    };
    villager.write(&mut city.server, player).unwrap();
    city.settle().unwrap();
    assert_eq!(Villager::read(city.client(player), Me), Ok(villager));
    assert_eq!(city.server.get(player, "trade"), Ok(Some("Brewer".into())));

    let cooper = Trade::Other("Cooper".into());
    Villager::set_trade(city.client_mut(player), Me, cooper.clone()).unwrap();
    city.client_mut(player).command(Villager::APPLY, brewer()).unwrap();
    city.settle().unwrap();
    assert_eq!(Villager::get_trade(&city.server, player), Ok(cooper));
    let is_application =
        |event| matches!(event, ServerEvent::Command(sent) if sent.get(Villager::APPLY) == Some(brewer()));
    assert!(std::iter::from_fn(|| city.server.poll_event()).any(is_application));
    assert!(Villager::set_trade(&mut city.server, player, Trade::Other("King".into())).is_err());
}

#[test]
fn a_saved_member_comes_back_by_its_name_when_the_plugins_change() {
    let [before, after] =
        [&["Brewer"][..], &["Tanner", "Cooper", "Brewer"]].map(|members| registry(members).seal().unwrap());
    let (old, new) = (before.var("trade").unwrap(), after.var("trade").unwrap());
    let saved = old.encode(&"Brewer".into()).unwrap().unwrap();
    let restored = new.restore(old.codec(), saved.as_bit_str()).unwrap();
    assert_eq!(after.read(Villager::TRADE, Some(restored.bits.as_bit_str())), Some(brewer()));
}

#[test]
fn a_value_keeps_a_case_with_its_data() {
    let cases = [("Rest", Descriptor::Nil), ("Fetch", Descriptor::String)];
    let (mut server, _) =
        server::<Villager>(|vars| _ = vars.var("errand").codec(Descriptor::variant(cases)).add_members(["Hide"]));
    let player = server.join().unwrap();
    for case in [table([("Fetch", "water".into())]), "Hide".into()] {
        Villager::set_errand(&mut server, player, Errand::Unknown { case: case.clone() }).unwrap();
        assert_eq!(Villager::get_errand(&server, player), Ok(Errand::Unknown { case }));
    }
}

#[test]
fn the_enums_own_codec_has_only_its_own_members() {
    assert_eq!(*Trade::DESCRIPTOR, Descriptor::enumeration(["Smith", "Miller"]));
    assert_eq!(to_bytes(&brewer()), Err(EncodeError::NotAMember));
    assert_eq!(to_bytes(&Trade::Other("Miller".into())), Ok(vec![1].into()));
}

#[test]
fn a_plugin_adds_to_one_var_before_or_after_it_is_declared() {
    let mut registry = Registry::from_toml("[[var]]\nname = \"past\"\nadd_members = [\"Brewer\"]").unwrap();
    Villager::register(&mut registry);
    registry.var("past").add_members([String::from("Cooper")]);
    for registry in [Registry::from_toml(&registry.to_toml()).unwrap(), registry] {
        let schema = registry.seal().unwrap();
        let past = schema.var("past").unwrap().codec().to_string();
        assert_eq!(past, r#"list(struct(0: enum("Smith", "Miller", "Brewer", "Cooper"), 1: uinteger(8)), 3)"#);
        assert_eq!(schema.var("trade").unwrap().codec(), Trade::DESCRIPTOR);
    }
}

#[test]
fn members_with_nowhere_to_go_are_reported() {
    let mut registry = Registry::new();
    registry.add_members::<Trade>(["Brewer"]);
    assert!(registry.seal().unwrap().warnings()[0].to_string().contains("which no var holds"));
    registry.add_members::<u8>(["Brewer"]);
    registry.var("a").add_members(["Brewer"]);
    registry.var("b").codec_of::<(Trade, Errand)>().add_members(["Brewer"]);
    registry.var("c").codec_of::<Errand>().add_members([1i64]);
    let mistakes = registry.seal().unwrap_err().to_string();
    let causes = ["which is no enum", "has no enum", "several enums", "must be text"];
    assert_eq!(mistakes.lines().zip(causes).filter(|(line, cause)| line.contains(cause)).count(), 4, "{mistakes}");
}
