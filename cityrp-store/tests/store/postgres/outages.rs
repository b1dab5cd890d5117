//! A database that is down, silent, or behind.

use std::time::Duration;

use cityrp_store::{RecordId, StoreErrorKind, StoreEvent};

use super::relay::{Fault, Relay};
use super::{SHORT_LEASE, config, is_lost, start};
use crate::game::{Game, account, record, registry, saved};
use crate::place::Backend::Postgres;
use crate::schemas::{save, set_aside};
use crate::worlds::{buy, leftovers, next_world, refund};

fn has_failed(_: &Game, events: &[StoreEvent]) -> bool {
    events
        .iter()
        .any(|event| matches!(event, StoreEvent::SaveFailed(error) if error.kind() == StoreErrorKind::Connection))
}

fn has_resumed(_: &Game, events: &[StoreEvent]) -> bool {
    events.iter().any(|event| matches!(event, StoreEvent::SaveResumed))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn saving_resumes_by_itself_even_after_the_lease_if_nobody_has_taken_over() {
    for fault in [Fault::Down, Fault::Silent] {
        let path = Postgres.create();
        let relay = Relay::to(&path);
        let config =
            config("it").lease(SHORT_LEASE).network_timeout(SHORT_LEASE).save_interval(Duration::from_millis(20));
        let mut game = start(&relay.url, config);
        let (stays, leaves) = (game.log_in("7"), game.log_in("8"));
        relay.set(fault);
        game.set(stays, "money", 1);
        game.update_until(has_failed);
        game.set(stays, "money", 2);
        game.set(leaves, "money", 3);
        game.server.leave(leaves).unwrap();
        game.update_until(|_, _| path.psql("SELECT count(*) FROM cityrp_live_servers") == "0");

        relay.set(Fault::None);
        game.update_until(has_resumed);
        assert_eq!(["7", "8"].map(|key| saved(&path, &account(key), "money")), [2.into(), 3.into()]);
        assert_eq!(path.psql("SELECT count(holder) FROM cityrp_records"), "1");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn ticks_go_on_while_the_database_is_silent() {
    let path = Postgres.create();
    let relay = Relay::to(&path);
    let mut game = start(&relay.url, config("it").network_timeout(SHORT_LEASE).save_interval(Duration::ZERO));
    let player = game.log_in("7");
    game.update();
    relay.set(Fault::Silent);
    for money in 0..50 {
        game.set(player, "money", money);
        assert!(game.update().is_empty());
    }
    relay.set(Fault::None);
    game.update_until(|_, _| saved(&path, &account("7"), "money") == 49.into());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_waits_for_the_database_is_bounded() {
    let path = Postgres.create();
    let relay = Relay::to(&path);
    let mut game = start(&relay.url, config("it").max_unsaved_records(3));
    relay.set(Fault::Down);
    let bought = [1, 2, 3].map(|price| buy(&mut game, "7", price));
    game.failed_sync();
    let one_more = game.server.spawn().unwrap();
    assert_eq!(game.store.create(&mut game.server, one_more, "bought", "").unwrap_err().kind(), StoreErrorKind::Full);
    assert_eq!(game.store.delete(&mut game.server, &RecordId::new("a", "b")).unwrap_err().kind(), StoreErrorKind::Full);
    game.set(bought[2].0, "price", 9);

    relay.set(Fault::None);
    game.sync();
    assert_eq!(bought.map(|(_, id)| saved(&path, &id, "price")), [1.into(), 2.into(), 9.into()]);
    buy(&mut game, "7", 4);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_gets_no_answer_is_applied_once() {
    for fault in [Fault::LoseCommit, Fault::LoseAnswer, Fault::DelayCommit] {
        let path = Postgres.create();
        save(&path, &registry(), "7", "clan", "far too long");
        let (relay, mut strict) = (Relay::to(&path), registry());
        strict.var("clan").bounded_string(4);
        let mut game = Game::with_config(&relay.url, &strict, config("it"));
        buy(&mut game, "7", 10);
        next_world(&mut game);
        let player = game.log_in("7");
        let found = leftovers(&mut game, "7");

        // None of these could simply be done again.
        assert_eq!(refund(&mut game, player, &found[0]), Ok(true));
        game.set(player, "clan", "reds");
        let (printer, bought) = buy(&mut game, "7", 30);
        relay.set(fault);
        assert_eq!(game.store.sync(&mut game.server).is_ok(), fault == Fault::DelayCommit);
        assert_ne!(relay.fault(), fault);
        assert_eq!(saved(&path, &account("7"), "money").is_nil(), fault == Fault::LoseCommit);

        game.set(printer, "price", 31);
        relay.set(Fault::None);
        assert!(!is_lost(&game.sync(), "7"));
        assert_eq!((saved(&path, &account("7"), "money"), saved(&path, &bought, "price")), (510.into(), 31.into()));
        assert_eq!(set_aside(&path, "7"), ["far too long".into()], "{fault:?}");
        assert!(leftovers(&mut game, "7").is_empty() && record(&path, found[0].id()).is_none());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_load_whose_answer_was_lost_holds_no_record_for_good() {
    let path = Postgres.create();
    let relay = Relay::to(&path);
    let mut game = start(&relay.url, config("it"));
    let player = game.connect("7");
    relay.set(Fault::LoseAnswer);
    assert_eq!(game.failed_sync().kind(), StoreErrorKind::Connection);
    game.server.leave(player).unwrap();
    relay.set(Fault::None);
    game.sync();
    assert_eq!(path.psql("SELECT count(*) FROM cityrp_records"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_has_gone_back_gets_no_half_of_what_it_lacks() {
    let path = Postgres.create();
    let mut game = start(&path, config("it"));
    let (payer, payee) = (game.log_in_with_money("7", 100), game.log_in_with_money("8", 100));
    path.psql("CREATE TABLE old_vars AS TABLE cityrp_vars; CREATE TABLE old_servers AS TABLE cityrp_servers");
    game.set(payer, "money", 40);
    game.set(payee, "money", 160);
    game.sync();
    path.psql(
        "TRUNCATE cityrp_vars, cityrp_servers;
         INSERT INTO cityrp_vars TABLE old_vars; INSERT INTO cityrp_servers TABLE old_servers",
    );
    game.set(payee, "money", 161);
    assert!(game.failed_sync().to_string().contains("after a restore"));
    assert!(is_lost(&game.update(), "7"));
    assert_eq!(["7", "8"].map(|key| saved(&path, &account(key), "money")), [100.into(), 100.into()]);
}
