//! Commands that are aimed, and what a client learns of those and of events that did not get through.

use crate::city::*;

fn knock(game: &mut Game, player: Player, door: Entity, times: u8) {
    let copy = game.copy(player, door);
    game[player].call(copy, Door::KNOCK, times).unwrap();
}

#[test]
fn a_command_names_its_sender_apart_from_its_target() {
    let (mut game, [owner, visitor]) = city();
    let door = game.add("door", Some(owner));
    knock(&mut game, visitor, door, 3);
    game.tick();
    let command = game.only_call();
    assert_eq!((command.sender(), command.entity(), command.get(Door::KNOCK)), (Some(visitor), Some(door), Some(3)));
}

#[test]
fn only_the_refused_command_is_reported_and_only_until_the_flush() {
    let (mut game, [player]) = city();
    let door = game.add("door", None);
    (0..3).for_each(|times| knock(&mut game, player, door, times));
    game.tick();
    let [_, second, third] = game.calls().try_into().unwrap();
    game.server.refuse(&second, "too loud").unwrap();
    game.tick();
    assert_eq!(game.server.refuse(&third, "too late").unwrap_err().kind(), VarErrorKind::Ended);
    game.run_for(11 * SECOND);
    assert_eq!(game.refusals(player), [("door.knock".into(), "too loud".into())]);
}

#[test]
fn a_command_at_what_has_just_been_hidden_is_refused() {
    let (mut game, [player]) = city();
    let door = game.add("door", None);
    knock(&mut game, player, door, 1);
    game.server.set_hidden(door, true).unwrap();
    game.settle();
    assert!(game.calls().is_empty());
    assert_eq!(game.story(player), ["refused door.knock"]);
}

#[test]
fn thirty_commands_across_a_reload_all_arrive_in_order() {
    let (mut game, [player]) = city();
    let door = game.add("door", None);
    for times in 0..30 {
        knock(&mut game, player, door, times);
        if times == 10 {
            game.server.reload(extended()).unwrap();
            game.flush_after(TICK);
        }
        if times % 8 == 0 {
            game.tick();
        }
    }
    game.settle();
    assert!(game.calls().iter().map(|command| command.get(Door::KNOCK).unwrap()).eq(0..30));
}

#[test]
fn a_client_that_was_backed_up_learns_how_many_events_it_missed() {
    let mut game = Game::with_config(ServerConfig::default().backlog_event_bytes(256), declare);
    let (slow, quick) = (game.join(), game.join());
    let door = game.add("door", None);
    for _ in 0..2 {
        game.server.set_backed_up(slow, true).unwrap();
        for loudness in 0..200 {
            game.server.emit(door, Door::CREAK, loudness).unwrap();
            game.tick();
        }
        game.server.set_backed_up(slow, false).unwrap();
        game.settle();

        let [(heard, missed), of_quick] = [slow, quick].map(|player| {
            game.events(player).into_iter().fold((0, 0), |(heard, missed), event| match event {
                ClientEvent::Event(_) => (heard + 1, missed),
                ClientEvent::EventsDropped(count) => (heard, missed + count),
                _ => (heard, missed),
            })
        });
        assert!(missed > 0);
        assert_eq!((heard + missed, of_quick), (200, (200, 0)));
    }
}

#[test]
fn events_of_a_hidden_entity_are_not_counted_as_missed() {
    let mut game = Game::with_config(ServerConfig::default().backlog_event_bytes(0), declare);
    let (player, door) = (game.join(), game.add_hidden("door"));
    game.server.set_backed_up(player, true).unwrap();
    game.server.emit(door, Door::CREAK, 1).unwrap();
    game.tick();
    game.server.set_backed_up(player, false).unwrap();
    game.settle();
    assert!(game.events(player).is_empty());
}
