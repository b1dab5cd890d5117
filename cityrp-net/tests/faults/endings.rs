//! What was done before a kick, a quit, a despawn or a reload arrives, and means what it meant.

use cityrp_net::*;

use crate::game::*;

fn declare(vars: &mut Registry) {
    vars.var("fine").player().uint();
    vars.var("reason").local_player().uint();
    vars.var("file").player().uint().filter();
    vars.var("charge").uint();
    vars.var("warning").ubyte().no_sync();
    vars.var("whisper").ubyte().no_sync().filter();
    vars.var("hit").global().entity_ref().no_sync();
    vars.var("buy").player().ubyte().no_sync().client_owned();
    vars.var("mood").player().ubyte().client_owned().debounce(0.01);
}

fn town() -> (Game, Player) {
    let mut game = Game::new(declare);
    let player = game.join();
    (game, player)
}

#[test]
fn a_kick_follows_the_sets_and_events_of_its_tick() {
    for flushes_first in [false, true] {
        let (mut game, player) = town();
        let bystander = game.join();
        game.set(player, "fine", 50);
        game.set(player, "reason", 3);
        game.server.emit(player, "warning", int(1)).unwrap();
        game.server.close(player, goodbye()).unwrap();
        game.server.emit(player, "warning", int(2)).unwrap();
        if flushes_first {
            game.flush_after(TICK);
        }
        game.download(player);
        assert_eq!(game.story(player), ["warning", "closed"]);
        assert_eq!([game.seen(player, player, "fine"), game.seen(player, player, "reason")], [int(50), int(3)]);
        game.tick();
        assert_eq!(game.story(bystander), ["warning", "warning"]);
        assert_eq!(game.seen(bystander, player, "fine"), int(50));
    }
}

#[test]
fn a_value_that_is_put_back_after_a_kick_is_not_sent_to_the_others() {
    let (mut game, player) = town();
    let bystander = game.join();
    game.set(player, "fine", 1);
    game.settle();
    game.set(player, "fine", 2);
    game.server.close(player, goodbye()).unwrap();
    game.set(player, "fine", 1);
    game.settle();
    assert_eq!([game.seen(player, player, "fine"), game.seen(bystander, player, "fine")], [int(2), int(1)]);
}

fn kick_with_secrets() -> (Game, Player) {
    let (mut game, player) = town();
    game.set(player, "file", 7);
    game.server.emit(player, "whisper", int(1)).unwrap();
    game.server.emit(player, "warning", int(1)).unwrap();
    game.server.close(player, goodbye()).unwrap();
    (game, player)
}

#[test]
fn filtered_things_precede_a_kick_if_a_flush_comes_before_the_poll() {
    for (passes, story, file) in
        [(true, &["whisper", "warning", "closed"][..], int(7)), (false, &["warning", "closed"], Value::Nil)]
    {
        let (mut game, player) = kick_with_secrets();
        game.tick_with(&mut |_: &Query| passes);
        assert_eq!(game.story(player), story);
        assert_eq!((game.seen(player, player, "file"), game.connection(player).events_dropped), (file, 0));
    }
}

#[test]
fn without_a_flush_they_are_dropped_and_counted() {
    let (mut game, player) = kick_with_secrets();
    for (_, message) in game.server.drain_messages().collect::<Vec<_>>() {
        game[player].receive(&message).unwrap();
    }
    assert_eq!(game.story(player), ["warning", "closed"]);
    assert_eq!((game.seen(player, player, "file"), game.connection(player).events_dropped), (Value::Nil, 1));
}

#[test]
fn an_event_precedes_the_kick_of_a_client_that_is_joining_reloading_or_backed_up() {
    let states: [fn(&mut Game) -> Player; 3] = [
        |game| {
            let player = game.seat(game.new_client());
            game.upload(player);
            player
        },
        |game| {
            let player = game.join();
            game.server.reload(schema(|vars| _ = vars.var("warning").ushort().no_sync())).unwrap();
            player
        },
        |game| {
            let player = game.join();
            game.server.set_backed_up(player, true).unwrap();
            player
        },
    ];
    for (number, prepare) in states.into_iter().enumerate() {
        let mut game = Game::new(declare);
        let player = prepare(&mut game);
        game.server.emit(player, "warning", int(1)).unwrap();
        game.server.close(player, goodbye()).unwrap();
        game.download(player);
        assert_eq!(game.story(player), ["warning", "closed"], "state {number}");
    }
}

struct Halver;

impl Host for Halver {
    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        Verdict::Rewrite((claim.value(Key::<u8>::new("mood")).unwrap() / 2).into())
    }
}

#[test]
fn a_quit_follows_the_last_commands_and_claims_which_are_judged() {
    let (mut game, player) = town();
    game[player].set("mood", int(8)).unwrap();
    game[player].command("buy", int(1)).unwrap();
    game[player].close(goodbye());
    game.upload(player);
    assert!(matches!(game.reports()[..], [ServerEvent::Command(_), ServerEvent::Closed(..)]));
    assert!(game.server.next_wakeup().is_some());
    game.tick_with(&mut Halver);
    assert_eq!(game.server.get(player, "mood"), Ok(Some(int(4))));
}

/// A client whose last few commands have arrived, and wait for the flush because they are over its budget.
fn over_budget() -> (Game, Player) {
    let mut game = Game::with_config(ServerConfig::default().inbound_messages_per_second(10), declare);
    let player = game.join();
    game.run_for(SECOND);
    (0..25).for_each(|item| _ = game[player].command("buy", int(item)).unwrap());
    game.upload(player);
    assert_eq!(game.commands().len(), 20);
    (game, player)
}

#[test]
fn commands_that_wait_for_the_flush_precede_a_kick() {
    let (mut game, player) = over_budget();
    game.server.close(player, goodbye()).unwrap();
    let reports = game.reports();
    assert!(matches!(reports[..], [_, _, _, _, ServerEvent::Command(_), ServerEvent::Closed(..)]), "{reports:?}");
}

#[test]
fn an_event_resolves_what_it_carries_though_that_goes_in_the_same_tick() {
    for (is_known, is_replaced) in [(true, false), (true, true), (false, false), (false, true)] {
        let (mut game, player) = town();
        let mine = game.server.spawn_at(300, None).unwrap();
        if is_known {
            game.settle();
        }
        game.set(mine, "charge", 9);
        game.server.emit(Globals, "hit", Value::Entity(300)).unwrap();
        game.server.despawn(mine).unwrap();
        if is_replaced {
            let successor = game.server.spawn_at(300, None).unwrap();
            game.set(successor, "charge", 1);
        }
        game.tick();
        let mut charges = Vec::new();
        while let Some(event) = game[player].poll_event() {
            if let ClientEvent::Event(notice) = event {
                let hit = notice.get(Key::<Entity>::new("hit")).unwrap();
                charges.push(game[player].get(hit, "charge"));
            }
        }
        assert_eq!(charges, [Ok(Some(int(9)))], "known: {is_known}, replaced: {is_replaced}");
        game.settle();
        assert_eq!(game[player].entity(300).is_some(), is_replaced);
    }
}

#[test]
fn a_filter_reads_its_despawned_subject_and_not_the_successor() {
    let (mut game, first) = town();
    let (second, mine) = (game.join(), game.server.spawn_at(300, None).unwrap());
    game.settle();
    game.set(mine, "charge", first.index());
    game.server.emit(mine, "whisper", int(1)).unwrap();
    game.server.despawn(mine).unwrap();
    let successor = game.server.spawn_at(300, None).unwrap();
    game.set(successor, "charge", second.index());
    game.tick_with(&mut |query: &Query| {
        query.get(query.subject(), "charge") == Ok(Some(query.viewer().index().into()))
    });
    assert_eq!([game.story(first), game.story(second)], [vec!["whisper"], vec![]]);
}

#[test]
fn an_event_on_a_player_who_leaves_reaches_the_others() {
    let (mut game, stayer) = town();
    let leaver = game.join();
    game.set(leaver, "fine", 5);
    game.server.emit(leaver, "whisper", int(1)).unwrap();
    game.leave(leaver);
    game.tick_with(&mut |query: &Query| query.get(query.subject(), "fine") == Ok(Some(int(5))));
    assert_eq!(game.story(stayer), ["whisper"]);
}

#[test]
fn commands_that_cross_reloads_are_converted_by_name() {
    let menu = |vars: &mut Registry, names: &[&str], dishes: &[&str]| {
        for name in names {
            vars.var(name).player().enumeration(dishes.iter().copied()).no_sync().client_owned();
        }
    };
    let mut game = Game::new(|vars| menu(vars, &["order", "return"], &["soup", "tea", "pie"]));
    let player = game.join();
    for (name, dish) in [("order", "tea"), ("return", "tea"), ("order", "soup"), ("order", "pie")] {
        game[player].command(name, Value::from(dish)).unwrap();
    }
    for names in [&["complain", "order"][..], &["applaud", "complain", "order"]] {
        game.server.reload(schema(|vars| menu(vars, names, &["ale", "pie", "bun", "ham", "tea"]))).unwrap();
        game.flush_after(TICK);
    }
    game.settle();
    assert_eq!(game.commands(), ["tea", "pie"].map(Value::from));
    assert_eq!(game.connection(player).commands_refused, 2);
}

#[test]
fn an_event_and_a_claim_cross_a_reload() {
    let (mut game, player) = town();
    game[player].set("mood", int(8)).unwrap();
    game[player].flush(SECOND);
    game.server.emit(player, "warning", int(1)).unwrap();
    let wider = schema(|vars| {
        declare(vars);
        vars.var("added").bool();
    });
    game.server.reload(wider).unwrap();
    game.settle();
    assert_eq!(game.story(player), ["warning"]);
    assert_eq!(game.server.get(player, "mood"), Ok(Some(int(8))));
}

#[test]
fn commands_that_wait_for_the_flush_outlast_a_dropped_connection() {
    let (mut game, player) = over_budget();
    game.leave(player);
    game.flush_after(5 * SECOND);
    assert_eq!(game.commands().len(), 5);
}
