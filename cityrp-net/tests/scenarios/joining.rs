use cityrp_net::wire::frame::Kind;

use super::*;

#[test]
fn early_messages_are_dropped_and_announcing_twice_does_nothing() {
    let mut city = harness(|vars| _ = vars.var("hour").global().uint());
    let first = city.join().unwrap();
    set(&mut city, Globals, "hour", 9);
    city.settle().unwrap();
    let mut client = Client::new(Schema::default());
    let stray = city.take_received(first).into_iter().filter(|message| Kind::of(message) != Some(Kind::Manifest));
    assert!(stray.map(|message| client.receive(&message).unwrap()).count() > 0 && client.poll_event().is_none());

    let (server, announcement) = (&mut city.server, client.poll_message().unwrap());
    let player = server.join().unwrap();
    server_events(server);
    (0..2).for_each(|_| server.receive(player, &announcement).unwrap());
    server.flush(millis(100), &mut ());
    let messages: Vec<_> = std::iter::from_fn(|| server.poll_message(player)).collect();
    assert_eq!(messages.iter().filter(|message| Kind::of(message) == Some(Kind::Manifest)).count(), 1);
    assert!(
        matches!(server_events(server)[..], [ServerEvent::Ready(a), ServerEvent::Bootstrapped(b)] if a == player && b == player)
    );

    messages.iter().for_each(|message| client.receive(message).unwrap());
    let milestones =
        std::iter::from_fn(|| client.poll_event()).filter(|event| !matches!(event, ClientEvent::Spawned(_)));
    assert!(matches!(
        milestones.collect::<Vec<_>>()[..],
        [ClientEvent::Ready(Continuity::First), ClientEvent::Bootstrapped]
    ));
    assert_eq!(client.get(Globals, "hour"), Ok(Some(9.into())));
}

#[test]
fn a_change_during_the_bootstrap_is_applied_once() {
    let roster = |names: &[&str]| Value::List(names.iter().map(|&name| name.into()).collect());
    for ticks_before_the_change in 0..6 {
        let mut city = harness_with(ServerConfig::default().resync_bytes_per_player(1), |vars| {
            vars.var("roster").codec(Descriptor::list(Descriptor::String, 4)).on_change();
        });
        let board = city.server.spawn().unwrap();
        set(&mut city, board, "roster", roster(&["a"]));
        city.tick(TICK).unwrap();
        let player = city.join().unwrap();
        (0..ticks_before_the_change).for_each(|_| city.tick(TICK).unwrap());
        changes(&mut city, player);
        set(&mut city, board, "roster", roster(&["a", "b"]));
        city.settle().unwrap();
        assert_eq!(changes(&mut city, player), [roster(&["a", "b"])]);
    }
}

#[test]
fn twenty_clients_join_a_full_world_within_the_budgets_and_none_starves() {
    const PER_PLAYER: usize = 8000;
    const PER_FLUSH: usize = 50_000;
    /// One entity's resync, which may run over a budget.
    const SLACK: usize = 64;
    let config =
        ServerConfig::default().split_bytes(1200).resync_bytes_per_player(PER_PLAYER).resync_bytes_per_flush(PER_FLUSH);
    let mut keys = Vec::new();
    let mut city =
        harness_with(config, |vars| keys.extend((0..8).map(|n| vars.var(&format!("v{n}")).ushort().key::<u16>())));
    let entities: Vec<_> = (0..6000).map(|_| city.server.spawn().unwrap()).collect();
    for (&entity, value) in entities.iter().zip(0..) {
        keys.iter().for_each(|&key| _ = city.server.set(entity, key, value).unwrap());
    }
    city.tick(TICK).unwrap();
    let players: Vec<_> = (0..20).map(|_| city.join().unwrap()).collect();
    let (mut rng, mut waited) = (fastrand::Rng::with_seed(1), [0; 20]);
    for tick in 0.. {
        assert!(tick < 100, "the bootstraps never ended");
        (0..50)
            .for_each(|_| _ = city.server.set(entities[rng.usize(..6000)], keys[rng.usize(..8)], rng.u16(..)).unwrap());
        city.tick(TICK).unwrap();
        let mut total = 0;
        for (&player, waited) in players.iter().zip(&mut waited) {
            let messages = city.take_received(player);
            assert!(messages.iter().all(|message| message.len() <= 1200));
            let resync: usize =
                messages.iter().filter(|message| Kind::of(message) == Some(Kind::Resync)).map(Bytes::len).sum();
            *waited = if resync == 0 && !city.client(player).is_bootstrapped() { *waited + 1 } else { 0 };
            assert!(resync <= PER_PLAYER + SLACK && *waited <= 3, "{resync} bytes after {waited} ticks");
            total += resync;
        }
        assert!(total <= PER_FLUSH + SLACK);
        if players.iter().all(|&player| city.client(player).is_bootstrapped()) {
            break;
        }
    }
    for client in players.iter().map(|&player| city.client(player)) {
        for &entity in &entities {
            let copy = client.entity(entity.index()).unwrap();
            assert!(keys.iter().all(|&key| client.get(copy, key) == city.server.get(entity, key)));
        }
    }
}

#[test]
fn an_entity_too_large_for_one_message_arrives_and_resyncs_without_a_flicker() {
    let names = ["a", "b", "c", "d"];
    let mut city = harness(|vars| names.into_iter().for_each(|name| _ = vars.var(name).string().pvs().on_change()));
    let book = city.server.spawn().unwrap();
    names.into_iter().for_each(|name| _ = set(&mut city, book, name, name.repeat(64_999)));
    let player = city.join().unwrap();
    city.settle().unwrap();
    assert_eq!(changes(&mut city, player), names.map(|name| Value::from(name.repeat(64_999))));

    city.server.set_visible(player, book, false).unwrap();
    city.server.clear(book, "c").unwrap();
    city.tick(TICK).unwrap();
    city.server.set_visible(player, book, true).unwrap();
    city.settle().unwrap();
    assert_eq!(changes(&mut city, player), [Value::Nil]);
    assert!(city.take_received(player).iter().all(|message| message.len() <= wire::limits::MESSAGE_BYTES));
}

#[test]
fn a_manifest_of_many_vars_spans_messages() {
    let mut city =
        harness(|vars| (0..4000).for_each(|n| _ = vars.var(&format!("a.rather.long.name.{n}")).global().int()));
    let player = city.join_with(Client::new(Schema::default())).unwrap();
    set(&mut city, Globals, "a.rather.long.name.3999", -1);
    city.settle().unwrap();
    assert!(city.take_received(player).iter().filter(|message| Kind::of(message) == Some(Kind::Manifest)).count() > 4);
    assert_eq!(city.client(player).get(Globals, "a.rather.long.name.3999"), Ok(Some((-1).into())));
}

#[test]
fn a_client_that_stops_reading_costs_bounded_memory_and_catches_up_from_current_state() {
    let mut city = harness_with(ServerConfig::default().backlog_bytes(1000), |vars| _ = vars.var("count").uint());
    let (slow, quick, mut entity) = (city.join().unwrap(), city.join().unwrap(), city.server.spawn().unwrap());
    city.settle().unwrap();
    city.set_stalled(slow, true);
    for count in 0..2000 {
        if count % 3 == 0 {
            city.server.despawn(entity).unwrap();
            entity = city.server.spawn_at(200 + count % 10, None).unwrap();
        }
        set(&mut city, entity, "count", count);
        city.tick(TICK).unwrap();
        let link = city.server.connection(slow).unwrap();
        assert!(link.queued_bytes < 1050 && link.queued_entities <= 1);
        assert_eq!(seen(&city, quick, entity, "count"), count.into());
    }
    assert!(city.is_mirror(quick) && !city.is_mirror(slow));
    city.set_stalled(slow, false);
    city.settle().unwrap();
    assert!(city.is_mirror(slow));
    assert_eq!((seen(&city, slow, entity, "count"), city.client(slow).entities().count()), (1999.into(), 3));
}

#[test]
fn indexes_and_handles_are_checked() {
    let mut city = harness(|vars| _ = vars.layout(Layout::new(1, 2).unwrap()).class("door"));
    let (player, door) = (city.join().unwrap(), city.server.spawn_as("door").unwrap());
    let server = &mut city.server;
    assert_eq!(
        (server.join(), server.join_at(2, 1)),
        (Err(LifecycleError::Full), Err(LifecycleError::NotAPlayerIndex(2)))
    );
    assert_eq!(
        [1, 2, 4].map(|index| server.spawn_at(index, None).unwrap_err()),
        [LifecycleError::NotAnEntityIndex(1), LifecycleError::Taken(2), LifecycleError::NotAnEntityIndex(4)]
    );
    assert_eq!(server.spawn_as("dor"), Err(LifecycleError::UnknownClass("dor".into())));
    server.despawn(door).unwrap();
    assert_eq!([(); 3].map(|()| server.spawn().map(Entity::index)), [Ok(3), Ok(2), Err(LifecycleError::Full)]);
    assert_eq!(server.despawn(door), Err(LifecycleError::StaleHandle));
    assert_eq!(city.client_mut(player).spawn_at(3), Err(LifecycleError::Managed));
}

#[test]
fn each_of_many_joiners_gets_the_state_of_its_time() {
    let mut city = harness(|vars| _ = vars.var("doors").uinteger(16));
    // The third gets a copy of what was encoded for the second.
    let join_thrice = |city: &mut Harness, house: Entity, doors: Value| {
        for _ in 0..3 {
            city.settle().unwrap();
            let before = city.server.bytes_sent("doors").unwrap();
            let player = city.join().unwrap();
            city.settle().unwrap();
            assert_eq!(seen(city, player, house, "doors"), doors);
            assert_eq!(city.server.bytes_sent("doors"), Ok(before + if doors.is_nil() { 0 } else { 2 }));
        }
    };
    let house = city.server.spawn().unwrap();
    for doors in [1.into(), 2.into(), Value::Nil, 3.into()] {
        set(&mut city, house, "doors", doors.clone());
        join_thrice(&mut city, house, doors);
    }
    for doors in [4, 5] {
        city.server.despawn(city.server.entity(house.index()).unwrap()).unwrap();
        let next = city.server.spawn_at(house.index(), None).unwrap();
        set(&mut city, next, "doors", doors);
        join_thrice(&mut city, next, doors.into());
    }
}
