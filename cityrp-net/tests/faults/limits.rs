//! The inbound budget stops floods, and nobody else.

use cityrp_net::*;

use crate::game::*;

const PER_SECOND: u32 = 100;

fn declare(vars: &mut Registry) {
    vars.var("fire").player().uint().no_sync().client_owned();
    vars.var("paint").player().bounded_string(60_000).no_sync().client_owned();
}

fn range() -> (Game, Player) {
    let mut game = Game::with_config(ServerConfig::default().inbound_messages_per_second(PER_SECOND), declare);
    let player = game.join();
    game.run_for(SECOND);
    (game, player)
}

fn fire(game: &mut Game, player: Player, shots: std::ops::Range<i32>) {
    shots.for_each(|shot| _ = game[player].command("fire", int(shot)).unwrap());
    game.upload(player);
}

#[track_caller]
fn assert_all_arrived(game: &mut Game, player: Player, shots: i32) {
    assert!(!game.connection(player).is_closed);
    assert_eq!(game.commands(), (0..shots).map(int).collect::<Vec<_>>());
}

#[track_caller]
fn assert_flooded(game: &mut Game) {
    let reports = game.reports();
    assert!(matches!(reports.last(), Some(ServerEvent::Closed(_, why)) if why.reason() == GoodbyeReason::Flood));
}

#[test]
fn the_backlog_of_a_stall_waits_for_the_flush_and_is_taken_in_order() {
    let (mut game, player) = range();
    fire(&mut game, player, 0..640);
    assert_eq!(game.commands().len(), 2 * PER_SECOND as usize);
    game.flush_after(8 * SECOND);
    assert_eq!(game.commands(), (200..640).map(int).collect::<Vec<_>>());
}

#[test]
fn the_same_messages_without_a_stall_are_a_flood() {
    let (mut game, player) = range();
    fire(&mut game, player, 0..640);
    game.commands();
    game.flush_after(TICK);
    let reports = game.reports();
    assert!(matches!(&reports[..], [ServerEvent::Closed(_, why)] if why.reason() == GoodbyeReason::Flood));
}

#[test]
fn a_backlog_can_be_read_over_several_ticks() {
    let (mut game, player) = range();
    game.now += 8 * SECOND;
    for part in 0..16 {
        fire(&mut game, player, 40 * part..40 * (part + 1));
        game.flush_after(TICK);
    }
    assert_all_arrived(&mut game, player, 640);
}

#[test]
fn a_stall_is_no_licence_for_later() {
    let (mut game, player) = range();
    fire(&mut game, player, 0..1);
    game.flush_after(8 * SECOND);
    game.run_for(10 * SECOND);
    fire(&mut game, player, 0..640);
    game.flush_after(TICK);
    assert_flooded(&mut game);
}

/// Sends for 100 seconds, to a host that flushes only when the server asks.
fn fire_at_a_lazy_host(shots_a_second: i32) -> (Game, Player) {
    let (mut game, player) = range();
    for shot in 0..100 * shots_a_second {
        game.now += SECOND / shots_a_second as u32;
        fire(&mut game, player, shot..shot + 1);
        if game.server.next_wakeup().is_some_and(|due| due <= game.now) {
            game.server.flush(game.now, &mut ());
        }
    }
    (game, player)
}

#[test]
fn a_host_that_flushes_only_when_asked_tells_the_slow_from_the_fast() {
    for shots_a_second in [5, 90] {
        let (mut game, player) = fire_at_a_lazy_host(shots_a_second);
        assert_all_arrived(&mut game, player, 100 * shots_a_second);
    }
    assert_flooded(&mut fire_at_a_lazy_host(125).0);
}

#[test]
fn a_client_that_never_echoes_is_metered() {
    let upheavals: [fn(&mut Game); 2] = [
        |game| _ = game.server.reload(schema(|vars| _ = vars.var("other").bool())).unwrap(),
        |game| game.server.change_world(Session::new(1, 2)).unwrap(),
    ];
    for (upheave, flushes) in upheavals.into_iter().flat_map(|upheave| [(upheave, false), (upheave, true)]) {
        let (mut game, player) = range();
        game[player].command("paint", Value::String(vec![b'x'; 60_000])).unwrap();
        let message = game[player].poll_message().unwrap();
        upheave(&mut game);
        game.flush_after(TICK);
        let is_taken = |_: &u32| {
            let result = game.server.receive(player, &message);
            if flushes {
                game.flush_after(TICK);
            }
            result.is_ok()
        };
        let taken = (0..1000).take_while(is_taken).count();
        assert!(taken < if flushes { 12 } else { 150 }, "{taken} were taken");
        assert_flooded(&mut game);
    }
}

#[test]
fn starting_again_does_not_refill_the_budget() {
    let (mut game, player) = range();
    let announcement = game.new_client().poll_message().unwrap();
    (0..640).for_each(|_| game.server.receive(player, &announcement).unwrap());
    game.flush_after(TICK);
    assert_flooded(&mut game);
}

#[test]
fn a_backlog_can_be_read_after_the_flush_that_ends_the_stall() {
    let (mut game, player) = range();
    game.flush_after(8 * SECOND);
    fire(&mut game, player, 0..640);
    game.flush_after(TICK);
    assert_all_arrived(&mut game, player, 640);
}
