//! A file that the first release wrote. Every later release has to read it, so it is never written again.

use std::path::Path;

use cityrp_net::{Descriptor, Globals, Registry, Server, ServerConfig, Session, Table, Value, Vector};
use cityrp_store::{Migration, RecordId, Store, StoreEvent};

use crate::game::{account, new_file, record, saved};

const FIRST_WORLD: Session = Session::new(u64::MAX, 2);

fn player_vars() -> Vec<(&'static str, Descriptor, Value)> {
    use Descriptor as Codec;
    let ban = Codec::structure([("thing", Codec::string(16)), ("until", Codec::optional(Codec::Int64))]);
    let a_ban = Table::from_iter([("thing", Value::from("police")), ("until", 1_900_000_000.into())]);
    vec![
        ("money", Codec::UInteger(24), 123_456.into()),
        ("karma", Codec::Integer(9), (-200).into()),
        ("id", Codec::UInt64, u64::MAX.into()),
        ("arrested", Codec::Bool, true.into()),
        ("clan", Codec::String, "Røde '; --".into()),
        ("job", Codec::enumeration(["citizen", "police", "mayor"]), "mayor".into()),
        ("hunger", Codec::Quantized { min: 0.0, max: 255.0, bits: 8 }, 17.0.into()),
        ("home", Codec::Vector, Vector::from([1.5, -2.0, 4096.0]).into()),
        ("inventory", Codec::map(Codec::string(16), Codec::UInteger(8), 9), Table::from_iter([("cake", 5)]).into()),
        ("bans", Codec::list(ban, 4), vec![a_ban.into()].into()),
        ("misc", Codec::Auto, Table::from_iter([(Value::from(1), Value::from(0.1)), ("k".into(), true.into())]).into()),
    ]
}

fn open(path: &Path, session: Session) -> (Server, Store) {
    let mut registry = Registry::new();
    player_vars().into_iter().for_each(|(name, codec, _)| _ = registry.var(name).player().codec(codec).persist());
    registry.var("tax").global().ubyte().persist();
    let mut server = Server::with_config(registry.seal().unwrap(), ServerConfig::default().session(session));
    let mut store = Store::open(path, &mut server).unwrap();
    store.bind(&mut server, Globals, RecordId::new("globals", "")).unwrap();
    (server, store)
}

fn refuse_all() -> [Migration; 1] {
    [Migration::convert("new money", "money", Descriptor::UInteger(24), |_| None)]
}

#[test]
fn a_file_of_format_1_loads_and_takes_saves() {
    let (_folder, path) = new_file();
    std::fs::write(&path, include_bytes!("../fixtures/format-1.db")).unwrap();
    let (mut server, mut store) = open(&path, Session::start());
    let player = server.join().unwrap();
    store.bind(&mut server, player, account("7")).unwrap();
    assert!(store.migrate(&mut server, &refuse_all()).unwrap().is_empty());
    let is_loaded = |event| matches!(event, StoreEvent::Loaded { last_session: Some(FIRST_WORLD), .. });
    assert_eq!(store.update(&mut server).into_iter().map(is_loaded).collect::<Vec<_>>(), [true, true]);
    for (name, _, value) in player_vars() {
        assert_eq!(server.get(player, name), Ok(Some(value)), "{name}");
    }
    assert_eq!(server.get(Globals, "tax"), Ok(Some(12.into())));
    assert_eq!(record(&path, &account("7")).unwrap().set_aside()[0].value(), 1.into());

    server.set(player, "money", Value::from(2)).unwrap();
    store.sync(&mut server).unwrap();
    assert_eq!(saved(&path, &account("7"), "money"), 2.into());
}
