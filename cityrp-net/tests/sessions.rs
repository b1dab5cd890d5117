//! Changing level under connected clients, and coming back to a server.

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::{
    Client, ClientEvent, Continuity, Globals, Lifecycle, LifecycleError, Me, Player, Registry, ServerConfig,
    ServerEvent, Session, Value, VarErrorKind, World,
};

const FIRST: Session = Session::new(7, 1);
const LATENCY: Duration = Duration::from_millis(100);

fn registry(lifecycle: Lifecycle) -> Registry {
    let mut registry = Registry::new();
    registry.lifecycle(lifecycle);
    registry.var("hour").global().uinteger(8);
    registry.var("news").global().uinteger(8).no_sync();
    registry.var("price").uinteger(8);
    registry.var("file").global().uinteger(8).group("police");
    registry.var("typing").player().uinteger(8).client_owned().debounce(1.0);
    registry.var("buy").player().uinteger(8).client_owned().no_sync();
    registry
}

fn city(lifecycle: Lifecycle, session: Session) -> Harness {
    Harness::with_config(registry(lifecycle), ServerConfig::default().session(session)).unwrap()
}

fn events(city: &mut Harness, player: Player) -> Vec<ClientEvent> {
    std::iter::from_fn(|| city.client_mut(player).poll_event()).collect()
}

fn continuities(events: &[ClientEvent]) -> Vec<Continuity> {
    events.iter().filter_map(|event| if let ClientEvent::Ready(how) = event { Some(*how) } else { None }).collect()
}

/// Each entity's index, and each value as `index name value`.
fn contents(world: &World) -> Vec<String> {
    let mut lines: Vec<String> = world.entities().map(|entity| entity.index().to_string()).collect();
    for entity in [None].into_iter().chain(world.entities().map(Some)) {
        let index = entity.map(|entity| entity.index());
        lines.extend(world.values(entity).map(|(var, value)| format!("{index:?} {} {value:?}", var.name())));
    }
    lines
}

#[test]
fn a_level_change_keeps_connections_and_replaces_the_world() {
    for lifecycle in [Lifecycle::Managed, Lifecycle::External] {
        let mut city = city(lifecycle, FIRST);
        let players = [city.join().unwrap(), city.join().unwrap()];
        let (door, shed) = (city.server.spawn().unwrap(), city.server.spawn().unwrap());
        for target in [door, shed, players[1].entity()] {
            city.server.set(target, "price", Value::from(5)).unwrap();
        }
        city.server.set(Globals, "hour", Value::from(9)).unwrap();
        city.settle().unwrap();
        let clients_door = city.client(players[0]).entity(door.index()).unwrap();
        assert_eq!(continuities(&events(&mut city, players[0])), [Continuity::First]);
        while city.server.poll_event().is_some() {}

        city.server.change_world(FIRST.next_world()).unwrap();
        assert_eq!(contents(&city.server), ["1", "2"]);
        let car = city.server.spawn_at(door.index(), None).unwrap();
        city.server.set(car, "price", Value::from(6)).unwrap();
        city.settle().unwrap();

        assert_eq!(city.server.get(door, "price").unwrap_err().kind(), VarErrorKind::StaleHandle);
        assert!(!city.client(players[0]).contains(clients_door));
        for player in players {
            assert_eq!(contents(city.client(player)), contents(&city.server), "{lifecycle:?}");
            assert_eq!(city.client(player).session(), FIRST.next_world());
            assert_eq!(city.client(player).me().map(Player::index), Some(player.index()));
        }
        let told = events(&mut city, players[0]);
        assert_eq!(continuities(&told), [Continuity::NewWorld]);
        assert!(told.iter().any(|event| matches!(event, ClientEvent::Bootstrapped)));
        let reported: Vec<_> = std::iter::from_fn(|| city.server.poll_event()).collect();
        assert!(matches!(reported[..], [ServerEvent::Bootstrapped(_), ServerEvent::Bootstrapped(_)]), "{reported:?}");
    }
}

#[test]
fn nothing_that_the_server_had_pending_reaches_the_new_world() {
    let mut city = city(Lifecycle::Managed, FIRST);
    let player = city.join().unwrap();
    city.settle().unwrap();
    city.server.set_member("police", player, true).unwrap();
    city.server.set(Globals, "hour", Value::from(9)).unwrap();
    city.server.emit(Globals, "news", Value::from(1)).unwrap();
    city.server.spawn().unwrap();
    // The second of these waits in its debounce window.
    city.server.set(player, "typing", Value::from(1)).unwrap();
    city.server.set(player, "typing", Value::from(2)).unwrap();

    city.server.change_world(FIRST.next_world()).unwrap();
    city.server.set(Globals, "file", Value::from(3)).unwrap();
    city.settle().unwrap();
    assert_eq!(contents(city.client(player)), ["1"]);
    assert_eq!(city.server.get(player, "typing"), Ok(None));
    assert!(!events(&mut city, player).iter().any(|event| matches!(event, ClientEvent::Event(_))));
}

#[test]
fn nothing_that_was_in_flight_is_applied_in_the_new_world() {
    let mut city = city(Lifecycle::Managed, FIRST);
    let player = city.join().unwrap();
    city.settle().unwrap();
    city.set_latency(Some(player), LATENCY, LATENCY);
    city.client_mut(player).set("typing", Value::from(1)).unwrap();
    city.client_mut(player).command("buy", Value::from(2)).unwrap();
    city.server.set(Globals, "hour", Value::from(9)).unwrap();
    city.tick(LATENCY / 10).unwrap();

    city.server.change_world(FIRST.next_world()).unwrap();
    city.settle().unwrap();
    assert_eq!((contents(&city.server), contents(city.client(player))), (vec!["1".into()], vec!["1".into()]));
    let mut reported = std::iter::from_fn(|| city.server.poll_event());
    assert!(!reported.any(|event| matches!(event, ServerEvent::Command(_) | ServerEvent::Closed(..))));

    city.client_mut(player).set("typing", Value::from(3)).unwrap();
    city.settle().unwrap();
    assert_eq!(city.server.get(player, "typing"), Ok(Some(3.into())));
}

#[test]
fn a_command_that_the_game_has_not_polled_stays_in_its_world() {
    let mut city = city(Lifecycle::Managed, FIRST);
    let player = city.join().unwrap();
    city.client_mut(player).command("buy", Value::from(2)).unwrap();
    city.settle().unwrap();
    city.server.change_world(FIRST.next_world()).unwrap();
    let reported: Vec<_> = std::iter::from_fn(|| city.server.poll_event()).collect();
    assert!(matches!(reported[..], [ServerEvent::Ready(_), ServerEvent::Bootstrapped(_)]), "{reported:?}");
}

#[test]
fn a_client_that_is_behind_skips_the_worlds_that_it_missed() {
    let mut city = city(Lifecycle::Managed, FIRST);
    let player = city.join().unwrap();
    city.settle().unwrap();
    events(&mut city, player);
    city.server.set_backed_up(player, true).unwrap();
    for hour in 0..5 {
        city.server.change_world(city.server.session().next_world()).unwrap();
        city.server.set(Globals, "hour", Value::from(hour)).unwrap();
        city.server.spawn().unwrap();
        city.tick(LATENCY).unwrap();
    }
    city.server.set_backed_up(player, false).unwrap();
    city.settle().unwrap();
    assert_eq!(continuities(&events(&mut city, player)), [Continuity::NewWorld]);
    assert_eq!(contents(city.client(player)), contents(&city.server));
}

#[test]
fn a_client_that_reconnects_is_told_what_it_came_back_to() {
    let cases = [
        (FIRST, Continuity::SameWorld, Some(Value::from(4))),
        (FIRST.next_world(), Continuity::NewWorld, None),
        (Session::new(8, 1), Continuity::Restart, None),
    ];
    for (session, continuity, claim) in cases {
        let mut before = city(Lifecycle::Managed, FIRST);
        let player = before.join().unwrap();
        before.server.set(Globals, "hour", Value::from(9)).unwrap();
        before.server.spawn().unwrap();
        before.settle().unwrap();
        events(&mut before, player);
        let mut client = std::mem::replace(before.client_mut(player), Client::new(Default::default()));
        client.set("typing", Value::from(4)).unwrap();
        client.reconnect();

        let mut after = city(Lifecycle::Managed, session);
        after.join().unwrap();
        let player = after.join_with(client).unwrap();
        after.settle().unwrap();
        assert_eq!(continuities(&events(&mut after, player)), [continuity]);
        assert_eq!(contents(after.client(player)), contents(&after.server));
        // A claim that was never settled belongs to the world that it was made in.
        assert_eq!(after.client(player).get(Me, "typing"), Ok(claim));
    }
}

#[test]
fn a_new_world_needs_a_new_session() {
    let mut city = city(Lifecycle::Managed, FIRST);
    let door = city.server.spawn().unwrap();
    assert_eq!(city.server.change_world(FIRST), Err(LifecycleError::SameSession));
    assert!(city.server.contains(door));
}

#[test]
fn sessions_that_start_in_one_process_differ_only_in_their_world() {
    let (one, other) = (Session::start(), Session::start());
    assert_eq!(one.process(), other.process());
    assert_ne!(one.world(), other.world());
    assert_eq!(one.next_world().process(), one.process());
    assert_ne!(one.next_world().world(), one.world());
}
