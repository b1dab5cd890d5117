//! Change events tell all that the getters would.

use cityrp_net::*;

use crate::game::*;

const NIL: Value = Value::Nil;

/// A var's name, its old value and its new.
type Step = (String, Value, Value);

fn step(name: &str, old: impl Into<Value>, new: impl Into<Value>) -> Step {
    (name.into(), old.into(), new.into())
}

fn step_of(change: Change) -> Step {
    step(change.var().name(), change.old_value(), change.new_value())
}

fn on_client(game: &mut Game, player: Player) -> Vec<Step> {
    let change = |event| if let ClientEvent::Changed(change) = event { Some(step_of(change)) } else { None };
    game.events(player).into_iter().filter_map(change).collect()
}

fn on_server(game: &mut Game) -> Vec<Step> {
    let change = |report| if let ServerEvent::Changed(change) = report { Some(step_of(change)) } else { None };
    game.reports().into_iter().filter_map(change).collect()
}

#[track_caller]
fn assert_both_report(game: &mut Game, player: Player, expected: &[Step]) {
    game.settle();
    for (side, mut steps) in [("server", on_server(game)), ("client", on_client(game, player))] {
        steps.sort_by(|a, b| a.0.cmp(&b.0));
        assert_eq!(steps, expected, "on the {side}");
    }
}

fn declare(vars: &mut Registry) {
    vars.var("boss").global().entity_ref().on_change();
    vars.var("cash").player().uint().on_change();
    vars.var("tax").global().uint().default(10).on_change();
}

fn town() -> (Game, Player) {
    let mut game = Game::new(declare);
    let player = game.join();
    game.set(Globals, "tax", 20);
    game.set(player, "cash", 5);
    game.settle();
    game.forget();
    (game, player)
}

#[test]
fn a_joiner_hears_of_a_reference_once_when_its_target_arrives() {
    let mut game = Game::with_config(ServerConfig::default().resync_bytes_per_player(16), declare);
    let last = (0..50).map(|_| game.server.spawn().unwrap()).last().unwrap();
    game.set(Globals, "boss", Value::Entity(last.index()));
    let player = game.seat(game.new_client());
    game.tick();
    assert!(game[player].entity(last.index()).is_none());
    assert_eq!(on_client(&mut game, player), []);
    game.settle();
    assert_eq!(on_client(&mut game, player), [step("boss", NIL, Value::Entity(last.index()))]);
}

#[test]
fn a_reference_reports_the_loss_of_its_target() {
    let (mut game, player) = town();
    let boss = game.server.spawn_at(300, None).unwrap();
    game.set(Globals, "boss", Value::Entity(300));
    assert_both_report(&mut game, player, &[step("boss", NIL, Value::Entity(300))]);
    game.server.despawn(boss).unwrap();
    game.server.spawn_at(300, None).unwrap();
    assert_both_report(&mut game, player, &[step("boss", Value::Entity(300), NIL)]);
}

#[test]
fn a_reference_that_moves_to_the_successor_ends_on_it() {
    let (mut game, player) = town();
    let boss = game.server.spawn_at(300, None).unwrap();
    game.set(Globals, "boss", Value::Entity(300));
    game.settle();
    game.forget();
    game.server.despawn(boss).unwrap();
    game.server.spawn_at(300, None).unwrap();
    game.set(Globals, "boss", Value::Entity(300));
    game.settle();
    let new = |event| if let ClientEvent::Changed(it) = event { it.get(Key::<Entity>::new("boss")) } else { None };
    let (shown, _) = game.events(player).into_iter().filter_map(new).next_back().unwrap();
    assert!(shown.is_some() && shown == game[player].entity(300));
}

/// Reloads a world of one global, `level`, and checks what both sides report.
#[track_caller]
fn assert_reload(
    (before, value): (fn(VarBuilder) -> VarBuilder, Value),
    after: fn(VarBuilder) -> VarBuilder,
    expected: &[Step],
) {
    let mut game = Game::new(|vars| _ = before(vars.var("level").global().on_change()));
    let player = game.seat(Client::with_config(Schema::default(), ClientConfig::default().report_all_changes(true)));
    game.set(Globals, "level", value);
    game.settle();
    game.forget();
    game.server.reload(schema(|vars| _ = after(vars.var("level").global().on_change()))).unwrap();
    assert_both_report(&mut game, player, expected);
    assert_eq!(game[player].get(Globals, "level"), game.server.get(Globals, "level"));
}

#[test]
fn a_reload_reports_a_converted_value() {
    let rounded = [step("level", 2.25, 2.0)];
    assert_reload((|var| var.float(), 2.25.into()), |var| var.stepped(0.0, 10.0, 1.0), &rounded);
}

#[test]
fn a_reload_reports_a_value_that_no_longer_fits() {
    assert_reload((|var| var.uint(), int(900)), |var| var.ubyte().default(1), &[step("level", 900, 1)]);
}

#[test]
fn a_reload_reports_a_new_default_where_it_shows() {
    assert_reload((|var| var.uint().default(1), NIL), |var| var.uint().default(2), &[step("level", 1, 2)]);
    assert_reload((|var| var.uint().default(1), NIL), |var| var.uint(), &[step("level", 1, NIL)]);
    assert_reload((|var| var.uint().default(1), int(7)), |var| var.uint().default(2), &[]);
}

#[test]
fn a_reload_that_only_widens_a_var_reports_nothing() {
    assert_reload((|var| var.ubyte(), int(7)), |var| var.uint(), &[]);
}

#[test]
fn a_reload_reports_a_var_that_it_removes() {
    let mut game = Game::new(|vars| _ = vars.var("level").global().uint().on_change());
    let player = game.join();
    game.set(Globals, "level", 3);
    game.settle();
    game.forget();
    game.server.reload(schema(|vars| _ = vars.var("other").bool())).unwrap();
    game.settle();
    assert_eq!(game[player].get(Globals, "level"), Ok(None));
    assert_eq!(on_client(&mut game, player), [step("level", 3, NIL)]);
}

#[test]
fn a_new_world_reports_the_values_that_it_drops() {
    let (mut game, player) = town();
    game.server.change_world(Session::new(1, 2)).unwrap();
    game.settle();
    let mut steps = on_server(&mut game);
    steps.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(steps, [step("cash", 5, NIL), step("tax", 20, 10)]);
    // The client's player is a new entity, so only the globals change.
    assert_eq!(on_client(&mut game, player), [step("tax", 20, 10)]);
}

#[test]
fn a_reconnection_reports_the_loss_and_the_return_of_each_value() {
    let (mut game, player) = town();
    game[player].reconnect();
    assert_eq!(game[player].get(Globals, "tax"), Ok(Some(int(10))));
    assert_eq!(on_client(&mut game, player), [step("tax", 20, 10)]);
    game.settle();
    assert_eq!(on_client(&mut game, player), [step("tax", 10, 20), step("cash", NIL, 5)]);
    assert_eq!(on_server(&mut game), []);
}

#[test]
fn a_first_manifest_reports_a_default_that_is_not_the_clients_own() {
    let mut game = Game::new(declare);
    let player = game.seat(Client::new(schema(|vars| _ = vars.var("tax").global().uint().default(3).on_change())));
    game.settle();
    assert_eq!(game[player].get(Globals, "tax"), Ok(Some(int(10))));
    assert_eq!(on_client(&mut game, player), [step("tax", 3, 10)]);
}

#[test]
fn a_revocation_is_a_change() {
    let mut game = Game::new(|vars| _ = vars.var("code").global().uint().group("staff").on_change());
    let player = game.join();
    game.set(Globals, "code", 4);
    for is_member in [true, false] {
        game.server.set_member("staff", player, is_member).unwrap();
        game.settle();
    }
    assert_eq!(on_client(&mut game, player), [step("code", NIL, 4), step("code", 4, NIL)]);
}
