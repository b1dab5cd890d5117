//! Records and leftovers that pass between servers.

use cityrp_net::{Layout, VarErrorKind};
use cityrp_store::{StoreErrorKind, StoreEvent};

use super::relay::{Fault, Relay};
use super::{SHORT_LEASE, config, is_lost, start, start_patient};
use crate::game::{Game, account, record, registry, saved};
use crate::place::Backend::Postgres;
use crate::worlds::{buy, leftovers, next_world, refund};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_player_who_moves_is_waited_for_and_arrives_with_every_set() {
    let path = Postgres.create();
    let (mut downtown, mut docks) = (start(&path, config("downtown")), start_patient(&path));
    let leaving = downtown.log_in("7");
    let arriving = docks.connect("7");
    let events = docks.update_until(|_, events| !events.is_empty());
    assert!(matches!(&events[..], [StoreEvent::Waiting { holder, .. }] if holder.name == "downtown"), "{events:?}");
    assert_eq!(docks.refusal(arriving, "money", 1), VarErrorKind::NotLoaded);

    // No save is due, and there is no sync.
    downtown.set(leaving, "money", 77);
    downtown.server.leave(leaving).unwrap();
    downtown.update();
    let events = docks.await_load(arriving);
    assert!(
        matches!(&events[..], [StoreEvent::Loaded { last_session, .. }] if *last_session == Some(downtown.server.session()))
    );
    assert_eq!(docks.get(arriving, "money"), 77.into());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_keeps_its_records_without_ticking_and_frees_them_when_it_stops() {
    let path = Postgres.create();
    let mut downtown = start(&path, config("downtown").lease(SHORT_LEASE));
    downtown.log_in_with_money("7", 77);
    let mut docks = start(&path, config("docks").record_wait(2 * SHORT_LEASE));
    let player = docks.connect("7");
    let error = docks.failed_sync();
    let holder = error.holder().unwrap();
    assert_eq!((error.kind(), holder.name.as_str(), holder.is_connected), (StoreErrorKind::InUse, "downtown", true));
    assert!(matches!(&docks.update()[..], [StoreEvent::Waiting { .. }, StoreEvent::LoadFailed { .. }]));

    drop(downtown);
    assert_eq!(path.psql("SELECT count(holder) FROM cityrp_records"), "0");
    docks.bind(player, account("7"));
    docks.sync();
    assert_eq!(docks.get(player, "money"), 77.into());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_was_cut_off_writes_no_half_of_a_transfer_and_is_told() {
    // The record is still with the other server, has been let go again, or has been deleted.
    for ending in 0..3 {
        let path = Postgres.create();
        let relay = Relay::to(&path);
        let mut cut_off = start(&relay.url, config("cut off").lease(SHORT_LEASE));
        let [payer, payee, bystander] = ["7", "8", "9"].map(|key| cut_off.log_in_with_money(key, 100));
        relay.set(Fault::Down);
        cut_off.set(payer, "money", 40);
        cut_off.set(payee, "money", 160);
        let (_, bought) = buy(&mut cut_off, "7", 10);
        assert_eq!(cut_off.failed_sync().kind(), StoreErrorKind::Connection);

        let mut other = start_patient(&path);
        let moved = other.log_in_with_money("7", 1);
        if ending > 0 {
            other.server.leave(moved).unwrap();
        }
        if ending > 1 {
            other.store.delete(&mut other.server, &account("7")).unwrap();
        }
        other.sync();
        let expected = saved(&path, &account("7"), "money");

        relay.set(Fault::None);
        let events = cut_off.update_until(|_, events| is_lost(events, "7"));
        assert!(is_lost(&events, "8") && !is_lost(&events, "9"), "{events:?}");
        assert!(
            events.iter().any(|event| matches!(event, StoreEvent::SaveDropped { records, .. } if records.len() == 3))
        );
        assert_eq!(cut_off.refusal(payer, "money", 0), VarErrorKind::NotLoaded);
        assert_eq!(cut_off.failed_sync().kind(), StoreErrorKind::Lost);

        cut_off.set(bystander, "money", 5);
        cut_off.bind(payee, account("8"));
        cut_off.sync();
        assert_eq!(cut_off.get(payee, "money"), 100.into());
        assert_eq!(["7", "9"].map(|key| saved(&path, &account(key), "money")), [expected, 5.into()]);
        assert!(record(&path, &bought).is_none());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_save_checks_its_leases_itself_even_as_the_store_is_dropped() {
    for syncs in [true, false] {
        let path = Postgres.create();
        let mut slow = start(&path, config("slow"));
        let player = slow.log_in_with_money("7", 100);
        // As after a pause of the whole machine, which its own clock has not seen.
        path.psql("UPDATE cityrp_servers SET lease = '0'");
        let mut other = start_patient(&path);
        other.log_in_with_money("7", 1);
        slow.set(player, "money", 2);
        if syncs {
            assert_eq!(slow.failed_sync().kind(), StoreErrorKind::Lost);
        }
        slow.update();
        drop(slow);
        assert_eq!(saved(&path, &account("7"), "money"), 1.into());
        assert_eq!(path.psql("SELECT count(holder) FROM cityrp_records"), "1");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn losing_a_record_that_has_not_changed_costs_no_other() {
    let path = Postgres.create();
    let relay = Relay::to(&path);
    let mut cut_off = start(&relay.url, config("cut off").lease(SHORT_LEASE));
    let [_, stays] = ["7", "8"].map(|key| cut_off.log_in_with_money(key, 100));
    relay.set(Fault::Down);
    cut_off.set(stays, "money", 5);
    start_patient(&path).log_in("7");
    relay.set(Fault::None);
    let events = cut_off.sync();
    assert!(is_lost(&events, "7") && !is_lost(&events, "8"), "{events:?}");
    assert_eq!(saved(&path, &account("8"), "money"), 5.into());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_record_that_is_live_elsewhere_is_not_deleted() {
    let path = Postgres.create();
    let (mut downtown, mut docks) = (start(&path, config("downtown")), start(&path, config("docks")));
    downtown.log_in_with_money("7", 77);
    docks.store.delete(&mut docks.server, &account("7")).unwrap();
    assert_eq!(docks.failed_sync().kind(), StoreErrorKind::Lost);
    assert_eq!(saved(&path, &account("7"), "money"), 77.into());
    drop(downtown);
    docks.store.delete(&mut docks.server, &account("7")).unwrap();
    docks.sync();
    assert_eq!(path.psql("SELECT (SELECT count(*) FROM cityrp_records) + (SELECT count(*) FROM cityrp_vars)"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn leftovers_are_of_worlds_that_have_ended_and_go_to_one_server() {
    let path = Postgres.create();
    let mut downtown = start(&path, config("downtown"));
    let (mut docks, mut mines) = (start(&path, config("docks").lease(SHORT_LEASE)), start(&path, config("mines")));
    buy(&mut downtown, "7", 10);
    let (put_away, _) = buy(&mut downtown, "7", 20);
    downtown.server.despawn(put_away).unwrap();
    downtown.sync();
    assert!(leftovers(&mut docks, "7").is_empty());

    next_world(&mut downtown);
    downtown.sync();
    let (at_docks, at_mines) = (docks.log_in("7"), mines.log_in("8"));
    let found = leftovers(&mut docks, "7");
    assert_eq!((found.len(), leftovers(&mut mines, "7").len()), (2, 0));
    assert_eq!(refund(&mut docks, at_docks, &found[0]), Ok(true));

    // The one that was passed over goes to whoever looks next.
    docks.update();
    docks.update_until(|_, _| path.psql("SELECT count(holder) FROM cityrp_records WHERE namespace = 'bought'") == "0");
    let found_later = leftovers(&mut mines, "7");
    assert_eq!((found_later.len(), refund(&mut mines, at_mines, &found_later[0])), (1, Ok(true)));
    assert_eq!(refund(&mut docks, at_docks, &found[1]), Ok(false));
    mines.sync();
    assert_eq!(["7", "8"].map(|key| saved(&path, &account(key), "money")), [510.into(), 520.into()]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_save_takes_five_round_trips_for_any_number_of_players() {
    let path = Postgres.create();
    let (relay, mut registry) = (Relay::to(&path), registry());
    registry.layout(Layout::new(1024, 13).unwrap());
    let mut game = Game::with_config(&relay.url, &registry, config("busy").lease(1000 * SHORT_LEASE));
    let players: Vec<_> = (0..1024).map(|key| game.connect(&key.to_string())).collect();
    game.sync();
    let round_trips = [1, 1, 128, 1024].map(|count| {
        let before = relay.round_trips();
        players[..count].iter().for_each(|&player| game.set(player, "money", before as u32));
        game.sync();
        relay.round_trips() - before
    });
    // The first prepares its statements.
    assert_eq!(round_trips[1..], [5, 5, 5]);
}
