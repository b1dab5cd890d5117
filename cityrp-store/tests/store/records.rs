//! Binding, loading and saving.

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::{Globals, Me, NetVars, Registry, Table, Value, VarErrorKind};
use cityrp_store::{RecordId, Store, StoreConfig, StoreErrorKind, StoreEvent};

use crate::game::{Game, account, new_file, record, registry, saved, server};
use crate::place::Backend;

fn players_entities_and_globals_survive_a_restart_under_other_ids(backend: Backend) {
    let path = backend.create();
    let start = |registry: &Registry| {
        let mut game = Game::with_vars(&path, registry);
        let door = game.server.spawn().unwrap();
        game.bind(door, RecordId::new("door", "7"));
        game.bind(Globals, RecordId::new("city", ""));
        (game.log_in("7"), door, game)
    };
    let (player, door, mut game) = start(&registry());
    game.set(player, "money", 1234);
    game.set(player, "health", 55);
    game.set(door, "price", 90);
    game.set(Globals, "tax", 12);
    game.sync();
    drop(game);

    let mut shifted = registry();
    shifted.var("aardvark").bool().persist();
    let (player, door, game) = start(&shifted);
    assert_eq!(game.get(player, "money"), 1234.into());
    assert_eq!(game.get(player, "health"), Value::Nil);
    assert_eq!(game.get(door, "price"), 90.into());
    assert_eq!(game.get(Globals, "tax"), 12.into());
    assert_eq!(record(&path, &account("7")).unwrap().values().len(), 1);
}

fn updates_alone_load_and_save(backend: Backend) {
    let path = backend.create();
    let mut game = Game::with_config(&path, &registry(), StoreConfig::default().save_interval(Duration::ZERO));
    let player = game.connect("7");
    let events = game.await_load(player);
    assert!(matches!(&events[..], [StoreEvent::Loaded { entity, record, last_session: None, .. }]
        if *entity == Some(player.entity()) && *record == account("7")));
    game.set(player, "money", 1);
    game.update_until(|_, _| saved(&path, &account("7"), "money") == 1.into());
    game.server.clear(player, "money").unwrap();
    game.update_until(|_, _| saved(&path, &account("7"), "money").is_nil());
}

#[test]
fn a_save_writes_only_what_changed_and_changes_no_state() {
    let (_folder, path) = new_file();
    let mut game = Game::open(&path);
    let player = game.log_in("7");
    game.set(player, "money", 1);
    game.set(player, "clan", "reds");
    game.sync();
    game.server.flush(Duration::ZERO, &mut ());
    // A save that wrote the clan again would put this row back.
    let sql = rusqlite::Connection::open(&path).unwrap();
    sql.execute("DELETE FROM vars WHERE name = 'clan'", []).unwrap();
    let version = || sql.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0)).unwrap();
    let before = version();

    game.set(player, "clan", "reds");
    game.sync();
    assert_eq!(version(), before);
    game.set(player, "money", 2);
    game.server.flush(Duration::ZERO, &mut ());
    game.sync();
    assert_eq!(saved(&path, &account("7"), "money"), 2.into());
    assert_eq!(saved(&path, &account("7"), "clan"), Value::Nil);
    assert_eq!(game.server.next_wakeup(), None);
}

fn a_player_cannot_be_set_before_its_load_ends(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.server.join().unwrap();
    assert_eq!(game.refusal(player, "money", 1), VarErrorKind::NotLoaded);
    game.bind(player, account("7"));
    assert_eq!(game.refusal(player, "money", 1), VarErrorKind::NotLoaded);
    assert_eq!(game.server.clear(player, "money").unwrap_err().kind(), VarErrorKind::NotLoaded);
    game.set(player, "health", 1);
    game.await_load(player);
    game.set(player, "money", 1);
}

fn a_struct_is_written_whole_or_not_at_all_while_loading(backend: Backend) {
    #[derive(NetVars)]
    #[netvars(scope = player)]
    struct Citizen {
        health: u8,
        #[netvar(persist)]
        money: u32,
    }
    let path = backend.create();
    let mut registry = Registry::new();
    Citizen::register(&mut registry);
    let mut game = Game::with_vars(&path, &registry);
    let player = game.connect("7");
    let refusal = Citizen { health: 9, money: 9 }.write(&mut game.server, player).unwrap_err();
    assert_eq!((refusal.kind(), Citizen::get_health(&game.server, player)), (VarErrorKind::NotLoaded, Ok(0)));
}

fn a_guest_is_not_saved_until_it_gets_a_new_record(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let guest = game.server.join().unwrap();
    game.store.unbind(&mut game.server, guest).unwrap();
    game.set(guest, "money", 3);
    game.bind(guest, account("7"));
    game.sync();
    assert_eq!(saved(&path, &account("7"), "money"), 3.into());

    game.store.unbind(&mut game.server, guest).unwrap();
    assert_eq!(game.get(guest, "money"), 500.into());
    game.set(guest, "money", 4);
    game.set(guest, "clan", "reds");
    game.bind(guest, account("7"));
    game.sync();
    assert_eq!((game.get(guest, "money"), game.get(guest, "clan")), (3.into(), Value::Nil));
}

fn a_quick_reconnect_reads_what_the_last_connection_wrote(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let mut player = game.log_in("7");
    for money in 0..6 {
        game.set(player, "money", money);
        game.server.leave(player).unwrap();
        if money % 2 == 0 {
            // This one goes while its load is under way.
            let impatient = game.connect("7");
            game.update();
            game.server.leave(impatient).unwrap();
        }
        player = game.connect("7");
        game.await_load(player);
        assert_eq!(game.get(player, "money"), money.into());
    }
}

fn switching_character_swaps_every_saved_var(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.log_in("7/cop");
    game.set(player, "money", 10);
    game.set(player, "status", "first");
    game.set(player, "status", "held");
    game.bind(player, account("7/thief"));
    assert_eq!(game.get(player, "money"), 500.into());
    game.await_load(player);
    for minutes in 0..3 {
        game.server.flush(Duration::from_secs(60 * minutes), &mut ());
    }
    assert_eq!(game.get(player, "status"), Value::Nil);
    game.set(player, "clan", "reds");

    game.bind(player, account("7/cop"));
    game.sync();
    let values = ["money", "status", "clan"].map(|name| game.get(player, name));
    assert_eq!(values, [10.into(), "held".into(), Value::Nil]);
    assert_eq!(saved(&path, &account("7/thief"), "clan"), "reds".into());
}

fn a_value_held_by_a_debounce_is_saved_when_its_player_leaves(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    for (key, sets) in [("held", ["a", "b", "c"]), ("set back", ["a", "b", "a"])] {
        let player = game.log_in(key);
        sets.iter().for_each(|&status| game.set(player, "status", status));
        assert_eq!(game.get(player, "status"), "a".into());
        game.server.leave(player).unwrap();
        game.sync();
        assert_eq!(saved(&path, &account(key), "status"), sets[2].into());
    }
}

fn clients_get_loaded_values_and_their_claims_are_saved(backend: Backend) {
    let path = backend.create();
    let mut earlier = Game::open(&path);
    let player = earlier.log_in("7");
    earlier.set(player, "money", 77);
    earlier.sync();
    drop(earlier);

    let mut city = Harness::new(registry()).unwrap();
    let mut store = Store::open(&path, &mut city.server).unwrap();
    let player = city.join().unwrap();
    city.client_mut(player).set("status", Value::from("early")).unwrap();
    city.settle().unwrap();
    assert_eq!(city.client(player).get(Me, "status"), Ok(None));

    store.bind(&mut city.server, player, account("7")).unwrap();
    store.sync(&mut city.server).unwrap();
    city.client_mut(player).set("status", Value::from("away")).unwrap();
    city.settle().unwrap();
    store.sync(&mut city.server).unwrap();
    assert_eq!(city.client(player).get(Me, "money"), Ok(Some(77.into())));
    assert_eq!(saved(&path, &account("7"), "status"), "away".into());
}

#[test]
fn references_are_refused_at_seal_or_when_set() {
    let mut direct = Registry::new();
    direct.var("owner").player_ref().persist();
    assert!(direct.seal().unwrap_err().to_string().contains("cannot be saved"));

    let mut server = server(&registry());
    let door = server.spawn().unwrap();
    let nested = Table::from_iter([("friends", Table::from_iter([(1, door)]))]);
    for value in [door.into(), Value::from(nested), Table::from_iter([(door, true)]).into()] {
        assert_eq!(server.set(door, "misc", value).unwrap_err().kind(), VarErrorKind::Unsavable);
    }
    server.set(door, "misc", Value::from(Table::from_iter([("friends", 1)]))).unwrap();
}

fn text_stays_text(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let keys = ["'); DROP TABLE vars; --", "a\0b", "a\0c", "a", "A", "%", "", "07", "7", "é\u{1b}[2J"];
    for key in keys {
        let player = game.log_in(key);
        game.set(player, "clan", key.replace('\0', "0"));
    }
    game.sync();
    for key in keys {
        assert_eq!(saved(&path, &account(key), "clan"), key.replace('\0', "0").into());
        assert!(!account(key).to_string().contains(char::is_control));
    }
}

fn mistaken_calls_are_refused(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let (first, second) = (game.log_in("7"), game.log_in("8"));
    let Game { server: own, store } = &mut game;
    assert_eq!(store.bind(own, second, account("7")).unwrap_err().kind(), StoreErrorKind::InUse);
    assert_eq!(store.loaded(own, second), Some(&account("8")));
    assert_eq!(store.delete(own, &account("7")).unwrap_err().kind(), StoreErrorKind::InUse);
    assert_eq!(store.bind(own, second, account(&"k".repeat(1025))).unwrap_err().kind(), StoreErrorKind::Misuse);
    own.leave(first).unwrap();
    assert_eq!(store.bind(own, first, account("7")).unwrap_err().kind(), StoreErrorKind::StaleHandle);
    assert_eq!(store.sync(&mut server(&registry())).unwrap_err().kind(), StoreErrorKind::Misuse);
}

fn a_deletion_follows_the_last_sets_of_its_record(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.log_in("7");
    game.set(player, "clan", "reds");
    game.sync();
    game.set(player, "money", 1);
    game.server.leave(player).unwrap();
    game.store.delete(&mut game.server, &account("7")).unwrap();
    game.log_in("7");
    assert!(record(&path, &account("7")).unwrap().values().is_empty());
}

fn dropping_saves_whole_ticks_only(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.log_in("7");
    game.set(player, "money", 1);
    game.update();
    game.set(player, "money", 2);
    game.connect("8");
    drop(game);
    assert_eq!(saved(&path, &account("7"), "money"), 1.into());
}

on_both_backends! {
    players_entities_and_globals_survive_a_restart_under_other_ids,
    updates_alone_load_and_save,
    a_player_cannot_be_set_before_its_load_ends,
    a_struct_is_written_whole_or_not_at_all_while_loading,
    a_guest_is_not_saved_until_it_gets_a_new_record,
    a_quick_reconnect_reads_what_the_last_connection_wrote,
    switching_character_swaps_every_saved_var,
    a_value_held_by_a_debounce_is_saved_when_its_player_leaves,
    clients_get_loaded_values_and_their_claims_are_saved,
    text_stays_text,
    mistaken_calls_are_refused,
    a_deletion_follows_the_last_sets_of_its_record,
    dropping_saves_whole_ticks_only,
}
