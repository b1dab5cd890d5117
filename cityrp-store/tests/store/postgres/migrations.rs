//! Servers with different schemas on one database.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use cityrp_net::{Descriptor, Value, VarErrorKind};
use cityrp_store::{Migration, StoreErrorKind};

use super::{config, is_lost, start, start_patient};
use crate::game::{Game, account, registry, saved};
use crate::place::Backend::Postgres;
use crate::schemas::{only, save, to_cents};

fn together(work: impl Fn() + Sync) {
    let barrier = Barrier::new(4);
    let wait_and_work = || {
        barrier.wait();
        work();
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(wait_and_work))));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn servers_that_start_together_create_the_tables_and_migrate_once() {
    let path = Postgres.create();
    together(|| drop(Game::open(&path)));
    save(&path, &registry(), "7", "money", 12);
    let calls = Arc::new(AtomicUsize::new(0));
    together(|| {
        let calls = calls.clone();
        // It takes longer than the others wait for a lock.
        let slowly = Migration::convert("cents", "money", Descriptor::UInteger(24), move |money| {
            calls.fetch_add(1, Ordering::Relaxed);
            thread::sleep(Duration::from_millis(500));
            Some(Value::Int(money.as_int()? * 100))
        });
        let mut game = start(&path, config("it").lock_timeout(Duration::from_millis(100)));
        game.store.migrate(&mut game.server, &[slowly]).unwrap();
        assert_eq!(saved(&path, &account("7"), "money"), 1200.into());
    });
    assert_eq!(calls.load(Ordering::Relaxed), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_lacks_a_migration_neither_loads_nor_saves_its_var() {
    let renaming = || Migration::rename("purse", "money", "purse");
    for (migration, var, amount) in [(to_cents(), "money", 1200), (renaming(), "purse", 12)] {
        let path = Postgres.create();
        let mut old = start(&path, config("old"));
        let player = old.log_in_with_money("7", 12);
        let mut new = start_patient(&path);
        new.store.migrate(&mut new.server, &[migration]).unwrap();

        old.set(player, "money", 13);
        assert_eq!(old.failed_sync().kind(), StoreErrorKind::NewerSchema);
        assert!(is_lost(&old.update(), "7"));
        old.bind(player, account("7"));
        assert!(old.failed_sync().to_string().contains("var \"money\" has had migration"));
        assert_eq!(old.refusal(player, "money", 0), VarErrorKind::NotLoaded);

        new.log_in("7");
        assert_eq!(saved(&path, &account("7"), var), amount.into());
        // A server that does not save that var has nothing to get wrong.
        save(&path, &only("clan", Descriptor::String), "8", "clan", "reds");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn running_servers_take_up_a_migration_one_after_another() {
    let path = Postgres.create();
    let mut games = ["first", "idle", "busy"].map(|name| start(&path, config(name)));
    let players = [0, 1, 2].map(|at| games[at].log_in_with_money(&at.to_string(), 12));
    games[2].set(players[2], "money", 13);
    games.iter_mut().for_each(|game| drop(game.store.migrate(&mut game.server, &[to_cents()]).unwrap()));
    // The set in the old unit came too late for the migration.
    assert!(is_lost(&games[2].update(), "2"));
    games[2].bind(players[2], account("2"));
    assert_eq!(games[2].failed_sync().kind(), StoreErrorKind::NewerSchema);
    assert_eq!([0, 1, 2].map(|at| games[at].get(players[at], "money")), [1200, 1200, 1200].map(Value::from));
}
