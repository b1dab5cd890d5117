//! A client that starts again on its connection is answered, and one that only repeats itself loses nothing.

use cityrp_net::*;

use crate::game::*;

fn declare(vars: &mut Registry) {
    vars.var("size").uint();
    vars.var("pin").local_player().uint();
    vars.var("code").global().uint().group("staff");
    vars.var("ping").player().ubyte().no_sync().client_owned();
}

/// A world of several flushes, and a player whose client has yet to speak.
fn town() -> (Game, Player) {
    let mut game = Game::with_config(ServerConfig::default().resync_bytes_per_player(64), declare);
    for size in 0..40 {
        let thing = game.server.spawn().unwrap();
        game.set(thing, "size", size);
    }
    let player = game.seat(game.new_client());
    game.set(player, "pin", 1234);
    game.set(Globals, "code", 7);
    game.server.set_member("staff", player, true).unwrap();
    (game, player)
}

#[track_caller]
fn assert_in_play(game: &mut Game, player: Player) {
    game.settle();
    assert!(game[player].is_bootstrapped() && game.connection(player).is_bootstrapped);
    let contents = |world: &World| -> Vec<Vec<Value>> {
        let targets = world.entities().map(Some).chain([None]);
        targets.map(|target| world.values(target).map(|(_, value)| value).collect()).collect()
    };
    assert_eq!(contents(&game[player]), contents(&game.server));
    game[player].command("ping", int(1)).unwrap();
    game.tick();
    assert_eq!(game.commands(), [int(1)]);
}

/// Moves a join on by so many deliveries and flushes.
fn advance(game: &mut Game, player: Player, steps: usize) {
    for step in 0..steps {
        match step % 3 {
            0 => game.upload(player),
            1 => game.flush_after(TICK),
            _ => game.download(player),
        }
    }
}

#[test]
fn a_fresh_client_can_take_over_at_any_step_of_a_join() {
    for steps in 0..24 {
        println!("after {steps} steps");
        let (mut game, player) = town();
        advance(&mut game, player, steps);
        game[player] = game.new_client();
        assert_in_play(&mut game, player);
    }
}

#[test]
fn a_fresh_client_can_take_over_when_the_last_one_still_has_messages_in_flight() {
    for steps in 0..12 {
        println!("after {steps} steps");
        let (mut game, player) = town();
        advance(&mut game, player, steps);
        game.upload(player);
        game[player].reconnect();
        game.download(player);
        assert_in_play(&mut game, player);
    }
}

#[test]
fn a_client_can_start_again_and_again() {
    for steps in 1..7 {
        println!("every {steps} steps");
        let (mut game, player) = town();
        for _ in 0..12 {
            advance(&mut game, player, steps);
            game[player].reconnect();
        }
        assert_in_play(&mut game, player);
    }
}

#[test]
fn a_restart_can_meet_a_reload_or_a_new_world() {
    for (steps, is_reload) in (0..9).flat_map(|steps| [(steps, false), (steps, true)]) {
        println!("after {steps} steps, reload: {is_reload}");
        let (mut game, player) = town();
        advance(&mut game, player, steps);
        game[player] = game.new_client();
        game.upload(player);
        let wider = schema(|vars| {
            declare(vars);
            vars.var("added").bool();
        });
        match is_reload {
            true => _ = game.server.reload(wider).unwrap(),
            false => game.server.change_world(Session::new(1, 2)).unwrap(),
        }
        assert_in_play(&mut game, player);
    }
}

#[test]
fn the_host_hears_of_a_restart_whether_or_not_the_first_client_confirmed() {
    for (steps, is_confirmed) in [(3, false), (4, true)] {
        let (mut game, player) = town();
        advance(&mut game, player, steps);
        assert_eq!(game.connection(player).is_confirmed, is_confirmed);
        game.forget();
        game[player] = game.new_client();
        game.settle();
        assert!(matches!(game.reports()[..], [ServerEvent::Ready(_), ServerEvent::Bootstrapped(_)]));
    }
}

#[test]
fn a_repeated_announcement_keeps_the_entities() {
    for steps in 1..=3 {
        let (mut game, player) = town();
        advance(&mut game, player, steps);
        let repetition = game.new_client().poll_message().unwrap();
        game.server.receive(player, &repetition).unwrap();
        assert_in_play(&mut game, player);
        let events = game.events(player);
        let count = |is_it: fn(&ClientEvent) -> bool| events.iter().filter(|event| is_it(event)).count();
        assert_eq!(count(|event| matches!(event, ClientEvent::Despawned(_))), 0, "after {steps} steps");
        assert_eq!(count(|event| matches!(event, ClientEvent::Ready(_) | ClientEvent::Bootstrapped)), 2);
    }
}

#[test]
fn a_restart_negotiates_afresh() {
    let (mut game, player) = town();
    for features in [Features::TICKS, Features::NONE, Features::TICKS] {
        game[player] = Client::with_config(schema(declare), ClientConfig::default().features(features));
        assert_in_play(&mut game, player);
        assert_eq!([game[player].features(), game.connection(player).features], [features; 2]);
    }
}
