//! Saved values under a schema that changes, between runs and during one.

use std::path::Path;

use cityrp_net::{Descriptor, Registry, Value, VarErrorKind, Vector};
use cityrp_store::{Migration, Misfit, StoreErrorKind, StoreEvent};

use crate::game::{Game, account, record, registry, saved};
use crate::place::Backend;

pub fn only(name: &str, codec: Descriptor) -> Registry {
    let mut registry = Registry::new();
    registry.var(name).player().codec(codec).persist();
    registry
}

pub fn save(path: &Path, registry: &Registry, key: &str, name: &str, value: impl Into<Value>) {
    let mut game = Game::with_vars(path, registry);
    let player = game.log_in(key);
    game.set(player, name, value);
    game.sync();
}

fn misfits(events: Vec<StoreEvent>) -> Vec<Misfit> {
    events
        .into_iter()
        .filter_map(|event| if let StoreEvent::Misfit(misfit) = event { Some(misfit) } else { None })
        .collect()
}

/// The var's value, and the values that were reported.
pub fn load(path: &Path, registry: &Registry, name: &str) -> (Value, Vec<Value>) {
    let mut game = Game::with_vars(path, registry);
    let player = game.log_in("7");
    (game.get(player, name), misfits(game.sync()).into_iter().map(|misfit| misfit.value).collect())
}

pub fn set_aside(path: &Path, key: &str) -> Vec<Value> {
    record(path, &account(key)).unwrap().set_aside().iter().map(|saved| saved.value()).collect()
}

pub fn to_cents() -> Migration {
    Migration::convert("cents", "money", Descriptor::UInteger(24), |money| Some(Value::Int(money.as_int()? * 100)))
}

fn a_var_that_leaves_the_schema_returns_with_it(backend: Backend) {
    let path = backend.create();
    save(&path, &registry(), "7", "money", 9);
    save(&path, &only("clan", Descriptor::String), "7", "clan", "reds");
    let mut unsaved = Registry::new();
    unsaved.var("money").player().uint();
    assert_eq!(load(&path, &unsaved, "money"), (Value::Nil, vec![]));
    save(&path, &unsaved, "7", "money", 1);
    assert_eq!(load(&path, &registry(), "money"), (9.into(), vec![]));
}

fn a_value_loads_under_any_codec_that_keeps_it_exact(backend: Backend) {
    use Descriptor::*;
    let jobs = |names: &[&'static str]| Descriptor::enumeration(names.iter().copied());
    let cut = BoundedString { max: 2, truncate: true };
    let cases: [(Descriptor, Value, Descriptor, bool); 10] = [
        (UInteger(8), 200.into(), Int64, true),
        (UInteger(16), 200.into(), UInteger(8), true),
        (jobs(&["cop", "medic"]), "medic".into(), jobs(&["medic", "mayor", "cop"]), true),
        (Float, 0.5.into(), Auto, true),
        (Vector, self::Vector::from([1.0, 2.0, 3.0]).into(), Vector, true),
        (UInteger(16), 300.into(), UInteger(8), false),
        (Double, 0.1.into(), Float, false),
        (String, "reds".into(), cut, false),
        (jobs(&["cop", "medic"]), "medic".into(), jobs(&["cop", "mayor"]), false),
        (String, "12".into(), Int64, false),
    ];
    for (old, value, new, fits) in cases {
        let path = backend.create();
        save(&path, &only("it", old.clone()), "7", "it", value.clone());
        let expected = if fits { (value.clone(), vec![]) } else { (Value::Nil, vec![value.clone()]) };
        assert_eq!(load(&path, &only("it", new.clone()), "it"), expected, "{old} to {new}");
        assert_eq!(load(&path, &only("it", old), "it"), (value, vec![]));
    }
}

fn a_value_that_a_validator_refuses_is_set_aside_when_the_var_is_set(backend: Backend) {
    let path = backend.create();
    save(&path, &registry(), "7", "money", 9000);
    let mut strict = registry();
    strict.var("money").validate(|money| money.as_int() < Some(1000));
    assert_eq!(load(&path, &strict, "money"), (500.into(), vec![9000.into()]));

    let mut game = Game::with_vars(&path, &strict);
    let player = game.log_in("7");
    for money in 1..4 {
        game.set(player, "money", money);
        if money == 1 {
            game.update()
        } else {
            game.sync()
        };
    }
    assert_eq!(saved(&path, &account("7"), "money"), 3.into());
    assert_eq!(set_aside(&path, "7"), [9000.into()]);
}

fn migrations_run_in_order_and_once(backend: Backend) {
    let path = backend.create();
    let old = only("cash", Descriptor::UInteger(24));
    save(&path, &old, "7", "cash", 12);
    save(&path, &old, "rich", "cash", 1 << 23);
    for expected_misfits in [1, 0] {
        let mut game = Game::open(&path);
        let migrations = [Migration::rename("money", "cash", "money"), to_cents()];
        let misfits = game.store.migrate(&mut game.server, &migrations).unwrap();
        assert_eq!(misfits.len(), expected_misfits);
        assert!(misfits.iter().all(|misfit| misfit.record == account("rich") && misfit.value == (1 << 23).into()));
        let player = game.log_in("7");
        assert_eq!(game.get(player, "money"), 1200.into());
    }
    assert_eq!(saved(&path, &account("7"), "cash"), Value::Nil);
    assert_eq!(set_aside(&path, "rich"), [(1 << 23).into()]);
}

fn a_rename_onto_a_saved_value_keeps_both(backend: Backend) {
    let path = backend.create();
    save(&path, &only("cash", Descriptor::UInteger(24)), "7", "cash", 1);
    save(&path, &registry(), "7", "money", 2);
    let mut game = Game::open(&path);
    let misfits = game.store.migrate(&mut game.server, &[Migration::rename("money", "cash", "money")]).unwrap();
    assert!(matches!(&misfits[..], [misfit] if misfit.to_string().contains("has \"money\" too")));
    assert_eq!((saved(&path, &account("7"), "money"), set_aside(&path, "7")), (2.into(), vec![1.into()]));
}

fn migrations_that_are_mistaken_or_panic_change_nothing(backend: Backend) {
    let path = backend.create();
    save(&path, &registry(), "7", "money", 2);
    let mut game = Game::open(&path);
    let mistakes = [
        to_cents(),
        Migration::rename("same", "clan", "clan"),
        Migration::convert("owner", "clan", Descriptor::Player, Some),
        Migration::convert("no bits", "clan", Descriptor::UInteger(0), Some),
    ];
    for mistake in mistakes {
        let error = game.store.migrate(&mut game.server, &[to_cents(), mistake]).unwrap_err();
        assert_eq!(error.kind(), StoreErrorKind::Misuse);
    }
    let panics = Migration::convert("bug", "money", Descriptor::Bool, |_| panic!("a bug in the game"));
    let migrate = std::panic::AssertUnwindSafe(|| game.store.migrate(&mut game.server, &[to_cents(), panics]));
    assert!(std::panic::catch_unwind(migrate).is_err());
    assert_eq!(saved(&path, &account("7"), "money"), 2.into());
    game.store.migrate(&mut game.server, &[to_cents()]).unwrap();
    assert_eq!(saved(&path, &account("7"), "money"), 200.into());
}

fn a_reload_loads_a_var_that_returns_and_holds_up_no_other(backend: Backend) {
    let path = backend.create();
    save(&path, &registry(), "7", "money", 9);
    let mut game = Game::with_vars(&path, &only("clan", Descriptor::String));
    let player = game.log_in("7");
    game.server.reload(registry().seal().unwrap()).unwrap();
    assert_eq!(game.refusal(player, "money", 1), VarErrorKind::NotLoaded);
    game.update();
    game.set(player, "clan", "reds");
    game.await_load(player);
    assert_eq!((game.get(player, "money"), game.get(player, "clan")), (9.into(), "reds".into()));
}

fn a_reload_that_starts_saving_a_var_saves_its_live_value(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.log_in("7");
    game.set(player, "health", 42);
    let mut amended = registry();
    amended.var("health").persist();
    game.server.reload(amended.seal().unwrap()).unwrap();
    game.sync();
    assert_eq!((game.get(player, "health"), saved(&path, &account("7"), "health")), (42.into(), 42.into()));
}

fn a_reload_that_narrows_a_var_keeps_its_unsaved_value(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.log_in("7");
    game.set(player, "money", 9000);
    game.server.reload(only("money", Descriptor::UInteger(8)).seal().unwrap()).unwrap();
    assert!(matches!(&misfits(game.sync())[..], [misfit] if misfit.value == 9000.into()));
    game.server.reload(registry().seal().unwrap()).unwrap();
    game.sync();
    assert_eq!(game.get(player, "money"), 9000.into());
    game.set(player, "money", 1);
    game.sync();
    assert!(set_aside(&path, "7").is_empty());
}

fn a_read_that_a_second_reload_overtakes_is_not_applied(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let player = game.log_in("7");
    game.set(player, "money", 1);
    let mut amended = registry();
    amended.var("rank").player().ubyte().persist();
    game.server.reload(amended.seal().unwrap()).unwrap();
    game.update();
    game.set(player, "money", 2);
    amended.var("money").uint();
    game.server.reload(amended.seal().unwrap()).unwrap();
    game.await_load(player);
    assert_eq!(game.get(player, "money"), 2.into());
}

fn a_migration_after_a_reload_reaches_bound_records(backend: Backend) {
    let path = backend.create();
    let mut game = Game::with_vars(&path, &only("cash", Descriptor::UInteger(24)));
    let player = game.log_in("7");
    game.set(player, "cash", 12);
    game.server.reload(registry().seal().unwrap()).unwrap();
    game.store.migrate(&mut game.server, &[Migration::rename("money", "cash", "money")]).unwrap();
    assert_eq!(game.get(player, "money"), 12.into());
    game.store.migrate(&mut game.server, &[to_cents()]).unwrap();
    assert_eq!(game.get(player, "money"), 1200.into());
}

on_both_backends! {
    a_var_that_leaves_the_schema_returns_with_it,
    a_value_loads_under_any_codec_that_keeps_it_exact,
    a_value_that_a_validator_refuses_is_set_aside_when_the_var_is_set,
    migrations_run_in_order_and_once,
    a_rename_onto_a_saved_value_keeps_both,
    migrations_that_are_mistaken_or_panic_change_nothing,
    a_reload_loads_a_var_that_returns_and_holds_up_no_other,
    a_reload_that_starts_saving_a_var_saves_its_live_value,
    a_reload_that_narrows_a_var_keeps_its_unsaved_value,
    a_read_that_a_second_reload_overtakes_is_not_applied,
    a_migration_after_a_reload_reaches_bound_records,
}
