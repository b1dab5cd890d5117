use super::*;

fn city_with(config: ServerConfig) -> Harness {
    harness_with(config, |vars| {
        vars.var("says").string().no_sync();
        vars.var("hits").entity_ref().no_sync();
        vars.var("size").int().on_change();
    })
}

fn story(city: &mut Harness, player: Player) -> Vec<String> {
    let line = |event| match event {
        ClientEvent::Spawned(entity) => Some(format!("+{}", entity.index())),
        ClientEvent::Despawned(entity) => Some(format!("-{}", entity.index())),
        ClientEvent::Changed(change) => Some(format!("size {}", change.new_value().as_int()?)),
        ClientEvent::Event(event) if event.is("hits") => {
            Some(format!("hits {:?}", event.get(Key::<Entity>::new("hits")).map(Entity::index)))
        }
        ClientEvent::Event(event) => Some(event.value().as_str()?.into()),
        _ => None,
    };
    events(city, player).into_iter().filter_map(line).collect()
}

#[test]
fn an_event_is_sent_each_time_to_its_recipients_and_never_to_a_late_joiner() {
    let mut city = city_with(ServerConfig::default());
    let (a, b) = (city.join().unwrap(), city.join().unwrap());
    city.settle().unwrap();
    [a, b].into_iter().for_each(|player| drop(events(&mut city, player)));
    (0..2).for_each(|_| _ = city.server.emit(a, "says", Value::from("hi")).unwrap());
    city.server.emit_to([b], a, "says", Value::from("psst")).unwrap();
    city.settle().unwrap();
    assert_eq!([a, b].map(|player| story(&mut city, player).join(" ")), ["hi hi", "hi hi psst"]);
    let late = city.join().unwrap();
    city.settle().unwrap();
    assert_eq!(story(&mut city, late), ["+3", "+1", "+2"]);
}

#[test]
fn an_event_follows_its_entitys_creation_and_state_and_precedes_its_removal() {
    let mut city = city_with(ServerConfig::default());
    let player = city.join().unwrap();
    city.settle().unwrap();
    events(&mut city, player);
    for (size, words) in [(1, "boom"), (2, "hum")] {
        city.server.entity(200).map(|old| city.server.despawn(old));
        let entity = city.server.spawn_at(200, None).unwrap();
        city.server.emit(entity, "says", Value::from(words)).unwrap();
        city.server.emit(player, "hits", Value::from(entity)).unwrap();
        set(&mut city, entity, "size", size);
    }
    city.tick(TICK).unwrap();
    assert_eq!(
        story(&mut city, player),
        ["+200", "size 1", "boom", "hits Some(200)", "-200", "+200", "size 2", "hum", "hits Some(200)"]
    );
}

#[test]
fn past_a_cap_a_backed_up_clients_events_are_dropped_and_counted() {
    let mut city = city_with(ServerConfig::default().backlog_event_bytes(100));
    let player = city.join().unwrap();
    city.settle().unwrap();
    events(&mut city, player);
    city.server.set_backed_up(player, true).unwrap();
    for _ in 0..50 {
        city.server.emit(player, "says", Value::from("0123456789abcde")).unwrap();
        city.tick(TICK).unwrap();
    }
    assert_eq!((story(&mut city, player).len(), city.server.connection(player).unwrap().events_dropped), (5, 45));
}

#[test]
fn events_that_nobody_polls_take_bounded_memory() {
    let mut city = harness_with(ServerConfig::default().event_queue_bytes(10_000), |vars| {
        _ = vars.var("n").global().int().on_change()
    });
    (0..1000).for_each(|n| _ = set(&mut city, Globals, "n", n));
    let kept = server_events(&mut city.server);
    assert!(
        kept.len() < 100
            && matches!(kept.last(), Some(ServerEvent::Changed(change)) if change.new_value() == 999.into())
    );
    assert_eq!(city.server.unpolled_events_dropped() + kept.len() as u64, 1000);
}
