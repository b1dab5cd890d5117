//! An index names what its sender meant by it, or nothing.

use std::collections::BTreeMap;

use cityrp_net::*;

use crate::game::*;

#[derive(NetVars)]
#[netvars(scope = player)]
struct Orders {
    #[netvar(command, max_len = 4)]
    squad: Vec<PlayerRef>,
    #[netvar(command)]
    pair: (u8, Option<PlayerRef>),
    #[netvar(command, max_len = 4)]
    wages: BTreeMap<u8, [PlayerRef; 1]>,
}

fn declare(vars: &mut Registry) {
    Orders::register(vars);
    vars.var("kick").player().player_ref().no_sync().client_owned();
    vars.var("use").player().entity_ref().no_sync().client_owned();
    vars.var("say").player().ubyte().no_sync().client_owned();
    vars.var("partner").player().player_ref().client_owned().debounce(0.01);
    vars.var("hour").global().uint();
}

/// A judge, and the index of another player.
fn court(config: ServerConfig) -> (Game, Player, Player) {
    let mut game = Game::with_config(config, declare);
    let (judge, suspect) = (game.join(), game.join());
    (game, judge, suspect)
}

fn replace(game: &mut Game, player: Player) -> Player {
    game.leave(player);
    let successor = game.seat(game.new_client());
    assert_eq!(successor.index(), player.index());
    successor
}

fn kick(game: &mut Game, judge: Player, index: u32) {
    game[judge].command("kick", Value::Player(index)).unwrap();
}

#[test]
fn a_command_in_flight_misses_the_successor_however_far_the_news_has_got() {
    for flushes in 0..3 {
        let (mut game, judge, suspect) = court(ServerConfig::default());
        kick(&mut game, judge, suspect.index());
        replace(&mut game, suspect);
        for _ in 0..flushes {
            game.flush_after(SECOND);
            game.download(judge);
        }
        game.settle();
        assert_eq!((game.commands(), game.connection(judge).commands_refused), (vec![], 1), "{flushes} flushes");
    }
}

#[test]
fn a_claim_in_flight_is_refused_and_undone() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    game[judge].set("partner", Value::Player(suspect.index())).unwrap();
    game[judge].flush(SECOND);
    replace(&mut game, suspect);
    game.settle();
    assert_eq!(game.server.get(judge, "partner"), Ok(None));
    assert_eq!(game.seen(judge, judge, "partner"), Value::Nil);
    assert_eq!(game.story(judge), ["refused partner"]);
}

#[test]
fn an_entity_is_guarded_as_a_player_is() {
    let (mut game, judge, _) = court(ServerConfig::default());
    let door = game.server.spawn_at(500, None).unwrap();
    game.settle();
    game[judge].command("use", Value::Entity(500)).unwrap();
    game.server.despawn(door).unwrap();
    game.server.spawn_at(500, None).unwrap();
    game.settle();
    assert_eq!(game.commands(), []);
}

#[test]
fn a_reference_is_guarded_at_any_depth() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    let order = |game: &mut Game| {
        let (client, named) = (&mut game[judge], PlayerRef(suspect.index()));
        client.command(Orders::SQUAD, vec![PlayerRef(judge.index()), named]).unwrap();
        client.command(Orders::PAIR, (1, Some(named))).unwrap();
        client.command(Orders::WAGES, BTreeMap::from([(1, [named])])).unwrap();
    };
    order(&mut game);
    replace(&mut game, suspect);
    game.run_for(6 * SECOND);
    assert_eq!(game.commands(), []);
    order(&mut game);
    game.settle();
    assert_eq!(game.commands().len(), 3);
}

#[test]
fn the_index_works_again_when_the_grace_is_over() {
    for (config, grace) in [(ServerConfig::default(), 5), (ServerConfig::default().reference_grace(2 * SECOND), 2)] {
        let (mut game, judge, suspect) = court(config);
        replace(&mut game, suspect);
        game.run_for(grace * SECOND - 5 * TICK);
        kick(&mut game, judge, suspect.index());
        game.run_for(10 * TICK);
        assert_eq!(game.commands(), []);
        kick(&mut game, judge, suspect.index());
        game.tick();
        assert_eq!(game.commands(), [Value::Player(suspect.index())]);
    }
}

#[test]
fn the_grace_ends_even_if_nothing_was_flushed_meanwhile() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    replace(&mut game, suspect);
    game.tick();
    kick(&mut game, judge, suspect.index());
    game.upload(judge);
    assert!(game.server.next_wakeup().is_some());
    game.flush_after(60 * SECOND);
    assert_eq!(game.commands().len(), 1);
}

#[test]
fn the_grace_waits_for_a_client_that_is_backed_up() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    game.server.set_backed_up(judge, true).unwrap();
    replace(&mut game, suspect);
    game.run_for(8 * SECOND);
    kick(&mut game, judge, suspect.index());
    game.server.set_backed_up(judge, false).unwrap();
    game.flush_after(TICK);
    game.download(judge);
    game.settle();
    assert_eq!(game.commands(), []);
}

#[test]
fn a_reload_does_not_cut_the_grace_short() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    kick(&mut game, judge, suspect.index());
    replace(&mut game, suspect);
    let wider = schema(|vars| {
        declare(vars);
        vars.var("added").bool();
    });
    game.server.reload(wider).unwrap();
    game.settle();
    assert_eq!(game.commands(), []);
}

#[test]
fn those_who_never_knew_the_last_occupant_can_name_the_next_at_once() {
    let (mut game, _, suspect) = court(ServerConfig::default());
    replace(&mut game, suspect);
    game.tick();
    let newcomer = game.join();
    kick(&mut game, newcomer, suspect.index());
    game.tick();
    assert_eq!(game.commands().len(), 1);
}

#[test]
fn other_commands_keep_their_order_around_a_refused_one() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    game[judge].command("say", int(1)).unwrap();
    kick(&mut game, judge, suspect.index());
    game[judge].command("say", int(2)).unwrap();
    kick(&mut game, judge, judge.index());
    replace(&mut game, suspect);
    game.tick();
    assert_eq!(game.commands(), [int(1), int(2), Value::Player(judge.index())]);
}

#[test]
fn a_command_that_waits_to_be_polled_does_not_pass_to_the_successor() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    kick(&mut game, judge, suspect.index());
    game.upload(judge);
    replace(&mut game, suspect);
    let [ServerEvent::Command(command)] = &game.reports()[..] else { panic!("no command") };
    assert_eq!(command.get(Key::<Player>::new("kick")), Some(suspect));
}

#[test]
fn a_claim_that_waits_through_a_reconnection_does_not_pass_to_the_successor() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    game[judge].set("partner", Value::Player(suspect.index())).unwrap();
    game[judge].reconnect();
    replace(&mut game, suspect);
    game.run_for(6 * SECOND);
    assert_eq!(game.server.get(judge, "partner"), Ok(None));
}

#[test]
fn a_command_from_the_last_world_is_not_run_in_the_next() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    kick(&mut game, judge, suspect.index());
    game.server.change_world(Session::new(1, 2)).unwrap();
    game.settle();
    assert_eq!(game.commands(), []);
}

#[test]
fn a_command_made_while_closed_is_refused_and_never_sent() {
    let (mut game, judge, _) = court(ServerConfig::default());
    game[judge].close(goodbye());
    game[judge].command("say", int(1)).unwrap();
    assert_eq!(game.story(judge), ["closed", "refused say"]);
    game[judge].reconnect();
    let mut next = Game::new(declare);
    let player = next.seat(game.leave(judge));
    next.settle();
    assert!(next[player].is_bootstrapped() && next.commands().is_empty());
}

#[test]
fn a_held_command_is_refused_however_its_connection_ends() {
    let endings: [fn(&mut Client); 4] = [
        |client| client.close(goodbye()),
        |client| client.receive(&goodbye().to_message()).unwrap(),
        |client| assert!(client.receive(&[]).is_err()),
        |_| {},
    ];
    for end in endings {
        let mut game = Game::new(declare);
        let player = game.seat(game.new_client());
        game[player].command("say", int(1)).unwrap();
        end(&mut game[player]);
        game[player].reconnect();
        game.settle();
        assert_eq!(game.story(player).iter().filter(|line| *line == "refused say").count(), 1);
        assert!(game[player].is_bootstrapped() && game.commands().is_empty());
    }
}

#[test]
fn join_never_repeats_a_user_id_that_the_game_chose() {
    for chosen in [[3, 2, 1], [1, 9, 4], [u32::MAX, 0, 1], [65_540, 2, 1]] {
        let mut server = Server::new(schema(declare));
        for (slot, user_id) in (1..).zip(chosen) {
            server.join_at(slot, user_id).unwrap();
        }
        (0..12).for_each(|_| _ = server.join().unwrap());
        let user_ids: std::collections::BTreeSet<_> = server.players().map(|player| server.user_id(player)).collect();
        assert_eq!(user_ids.len(), 15, "{chosen:?}");
    }
}

#[test]
fn a_command_that_was_never_polled_is_refused_at_a_reconnection() {
    let (mut game, judge, _) = court(ServerConfig::default());
    game[judge].command("say", int(1)).unwrap();
    game[judge].reconnect();
    game.settle();
    assert_eq!((game.commands(), game.story(judge)), (vec![], vec!["refused say".to_owned()]));
}

#[test]
fn the_grace_ends_for_a_transport_that_is_always_a_message_behind() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    replace(&mut game, suspect);
    game.flush_after(TICK);
    for hour in 1..=80 {
        game.set(Globals, "hour", hour);
        game.flush_after(SECOND / 10);
        let message = game.server.poll_message(judge).unwrap();
        game[judge].receive(&message).unwrap();
    }
    kick(&mut game, judge, suspect.index());
    game.settle();
    assert_eq!(game.commands().len(), 1);
}

#[test]
fn the_grace_starts_when_a_full_transport_takes_the_removal_however_seldom_the_host_flushes() {
    let (mut game, judge, suspect) = court(ServerConfig::default());
    replace(&mut game, suspect);
    game.flush_after(TICK);
    game.server.set_backed_up(judge, true).unwrap();
    game.now += 8 * SECOND;
    kick(&mut game, judge, suspect.index());
    game.server.set_backed_up(judge, false).unwrap();
    game.download(judge);
    game.settle();
    assert_eq!(game.commands(), []);
}
