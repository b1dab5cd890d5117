use super::*;

fn engine_game(lifecycle: Lifecycle) -> Harness {
    harness(|vars| {
        vars.lifecycle(lifecycle).layout(Layout::new(8, 10).unwrap().with_user_id_bits(8).unwrap());
        vars.var("name").string().on_change();
        vars.var("points_at").entity_ref();
    })
}

fn target(city: &Harness, viewer: Player, holder: impl Into<Entity>) -> Option<Entity> {
    let client = city.client(viewer);
    client.get(client.entity(holder.into().index()).unwrap(), Key::<Entity>::new("points_at")).unwrap()
}

/// The old occupant's update is in flight while the slot changes hands.
fn reuse_under_latency(lifecycle: Lifecycle, index: u32, (messages, snapshots): (u64, u64)) {
    let mut city = engine_game(lifecycle);
    let occupy = |city: &mut Harness, user_id| match index {
        2 => city.server.join_at(index, user_id).unwrap().entity(),
        _ => city.server.spawn_at(index, None).unwrap(),
    };
    let (viewer, sign, old) = (city.join().unwrap(), city.server.spawn().unwrap(), occupy(&mut city, 20));
    set(&mut city, sign, "points_at", old);
    city.settle().unwrap();
    let old_copy = target(&city, viewer, sign).unwrap();

    city.set_latency(Some(viewer), millis(messages), millis(snapshots));
    set(&mut city, old, "name", "crate");
    city.tick(TICK).unwrap();
    city.server.despawn(old).unwrap();
    let new = occupy(&mut city, 21);
    set(&mut city, new, "name", "lamp");
    for _ in 0..40 {
        city.tick(TICK).unwrap();
        assert!(target(&city, viewer, sign).is_none_or(|target| target == old_copy));
    }
    for event in events(&mut city, viewer) {
        let ClientEvent::Changed(change) = event else { continue };
        let expected = if change.entity() == Some(old_copy) { "crate" } else { "lamp" };
        assert!(change.new_value().as_str().is_none_or(|name| name == expected), "{change:?}");
    }
    assert_eq!((seen(&city, viewer, new, "name"), target(&city, viewer, sign)), ("lamp".into(), None));
}

#[test]
fn a_new_occupant_never_shows_the_values_or_takes_the_references_of_the_last() {
    for latencies in [(200, 0), (0, 200)] {
        reuse_under_latency(Lifecycle::Managed, 90, latencies);
        reuse_under_latency(Lifecycle::Managed, 2, latencies);
        reuse_under_latency(Lifecycle::External, 2, latencies);
    }
}

#[test]
fn a_reference_that_arrives_first_resolves_with_its_entity_and_what_waits_in_vain_expires() {
    for (delay, arrives) in [(3 * TICK, true), (Duration::from_secs(1000), false)] {
        let mut city = engine_game(Lifecycle::External);
        let player = city.join().unwrap();
        city.settle().unwrap();
        city.set_latency(Some(player), Duration::ZERO, delay);
        let weapon = city.server.spawn().unwrap();
        set(&mut city, weapon, "name", "crowbar");
        set(&mut city, player, "points_at", weapon);
        city.tick(TICK).unwrap();
        assert!(target(&city, player, player).is_none() && city.client(player).pending_bytes() > 0);

        city.set_stalled(player, true);
        (0..3).for_each(|_| city.tick(TICK).unwrap());
        let name = target(&city, player, player).map(|weapon| city.client(player).get_or(weapon, "name", Value::Nil));
        assert_eq!(name, arrives.then(|| "crowbar".into()));
        city.tick(Duration::from_secs(9)).unwrap();
        assert_eq!(city.client(player).pending_bytes() == 0, arrives);
        city.tick(Duration::from_secs(1)).unwrap();
        assert_eq!(city.client(player).pending_bytes(), 0);
    }
}

#[test]
fn the_pending_buffer_is_bounded_and_what_it_drops_is_asked_for_in_one_request() {
    let mut city = engine_game(Lifecycle::External);
    let player =
        city.join_with(Client::with_config(Schema::default(), ClientConfig::default().pending_bytes(2000))).unwrap();
    city.settle().unwrap();
    city.set_latency(Some(player), Duration::ZERO, millis(100));
    let props: Vec<_> = (0..100).map(|_| city.server.spawn().unwrap()).collect();
    props.iter().for_each(|&prop| _ = set(&mut city, prop, "name", "prop"));
    city.tick(TICK).unwrap();
    assert!((1..=2000).contains(&city.client(player).pending_bytes()) && city.client(player).groups_ignored() > 0);
    let before = city.server.connection(player).unwrap().bytes_received;
    city.settle().unwrap();
    assert!(props.iter().all(|&prop| seen(&city, player, prop, "name") == "prop".into()));
    assert_eq!(city.server.connection(player).unwrap().bytes_received - before, (4 + 16 + 100 * 10u64).div_ceil(8));
}

#[test]
fn the_present_occupant_is_accepted_across_the_user_id_wrap_and_after_a_long_vacancy() {
    for (messages, snapshots) in [(100, 0), (0, 100)] {
        let mut city = engine_game(Lifecycle::External);
        let viewer = city.join().unwrap();
        city.set_latency(Some(viewer), millis(messages), millis(snapshots));
        // The last step is more than half of the 256 ids, so by order it would look earlier.
        for user_id in [254, 255, 256, 257, 257 + 200] {
            let occupant = city.server.join_at(2, user_id).unwrap();
            set(&mut city, occupant, "name", user_id.to_string());
            for _ in 0..30 {
                city.tick(TICK).unwrap();
                let client = city.client(viewer);
                let Some(copy) = client.player(2) else { continue };
                let name = client.get_or(copy, "name", Value::Nil);
                assert!(
                    name.as_str()
                        .is_none_or(|name| Some(name.trim().parse::<u32>().unwrap() % 256) == client.user_id(copy))
                );
            }
            assert_eq!(seen(&city, viewer, occupant, "name"), user_id.to_string().into());
            set(&mut city, occupant, "name", format!("{user_id} "));
            city.tick(TICK).unwrap();
            city.server.leave(occupant).unwrap();
        }
    }
}
