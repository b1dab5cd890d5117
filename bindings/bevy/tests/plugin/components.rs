use bevy_ecs::entity_disabling::Disabled;
use cityrp_bevy::{Class, NetError};

use super::*;

#[derive(Component, NetVars, Debug, Default, PartialEq)]
#[netvars(class = "door")]
struct Door {
    #[netvar(bits = 10)]
    price: u16,
    sign: String,
    #[netvar(skip)]
    creaks: u8,
}

#[derive(Component, NetVars)]
#[component(storage = "SparseSet")]
struct Heat {
    degrees: u8,
}

#[derive(Component, NetVars)]
struct Locked {}

#[derive(Component, NetVars)]
struct Link {
    #[netvar(mapped)]
    to: Option<Entity>,
}

#[derive(Resource, NetVars)]
#[netvars(scope = global)]
struct Town {
    #[netvar(default = 8)]
    hour: u8,
    #[netvar(mapped)]
    hall: Option<Entity>,
}

fn declare(app: &mut App) {
    app.replicate::<Door>().replicate::<Heat>().replicate::<Locked>().replicate::<Link>().replicate_resource::<Town>();
}

fn joined() -> City {
    let mut city = City::new(declare);
    city.join();
    city
}

#[test]
fn a_component_appears_changes_and_goes_even_with_default_values() {
    let mut city = joined();
    let door = city.spawn(Door::default());
    city.settle();
    assert_eq!(city.get(0, door), Some(&Door::default()));
    assert_eq!(city.get(0, door), Some(&Class("door".into())));

    city.get_mut::<Door>(0, door).creaks = 3;
    city.world().get_mut::<Door>(door).unwrap().price = 7;
    city.world().entity_mut(door).insert((Locked {}, Link { to: None }, Heat { degrees: 0 }));
    city.settle();
    city.world().get_mut::<Heat>(door).unwrap().degrees = 90;
    city.join();
    assert_eq!(city.get(0, door), Some(&Door { price: 7, creaks: 3, ..Door::default() }));
    for client in 0..2 {
        assert!(city.get::<Locked>(client, door).is_some() && city.get::<Link>(client, door).is_some());
        assert_eq!(city.get::<Heat>(client, door).unwrap().degrees, 90);
    }

    city.world().entity_mut(door).insert(Door::default());
    city.settle();
    city.world().entity_mut(door).remove::<(Door, Locked, Link)>();
    city.settle();
    let client = &mut city.clients[0];
    assert_eq!([all::<Door>(client).len(), all::<Locked>(client).len(), all::<Link>(client).len()], [0; 3]);
    let seen = one::<Heat>(client);
    city.world().despawn(door);
    city.settle();
    assert!(city.clients[0].world().get_entity(seen).is_err());
}

#[test]
fn only_the_fields_that_changed_are_sent() {
    let mut city = joined();
    let doors: Vec<_> = (0..200).map(|_| city.spawn(Door { sign: "for sale".into(), ..Door::default() })).collect();
    city.settle();
    let before = city.net().core().bytes_sent(Door::SIGN).unwrap();
    for row in [0, 63, 64, 199] {
        city.world().get_mut::<Door>(doors[row]).unwrap().price = 1;
    }
    city.settle();
    assert_eq!(city.net().core().bytes_sent(Door::SIGN), Ok(before));
    let changed: Vec<_> = (0..200).filter(|&row| city.get::<Door>(0, doors[row]).unwrap().price == 1).collect();
    assert_eq!(changed, [0, 63, 64, 199]);
}

#[test]
fn a_field_that_is_refused_costs_no_other() {
    let mut city = joined();
    let door = city.spawn(Door::default());
    city.settle();
    city.world().entity_mut(door).insert(Door { price: 5000, sign: "dear".into(), creaks: 0 });
    city.settle();
    let failures = heard::<Failed>(&mut city.server);
    assert!(
        matches!(&failures[..], [Failed { entity, error: NetError::Var(error), .. }] if *entity == Some(door) && error.var() == "door.price")
    );
    assert_eq!(city.get(0, door), Some(&Door { price: 0, sign: "dear".into(), creaks: 0 }));
}

#[test]
fn a_reference_follows_its_target_as_that_comes_and_goes() {
    let mut city = joined();
    city.clients[0].world_mut().spawn_batch((0..5).map(|_| ())).count();
    let target = city.world().spawn_empty().id();
    let holder = city.spawn(Link { to: Some(target) });
    city.world().insert_resource(Town { hour: 8, hall: Some(target) });
    let steps: [(fn(EntityWorldMut), bool); 7] = [
        (|_| {}, false),
        (|mut it| _ = it.insert(Replicated), true),
        (|mut it| _ = it.insert(Hidden), false),
        (|mut it| _ = it.remove::<Hidden>(), true),
        (|mut it| _ = it.remove::<Replicated>(), false),
        (|mut it| _ = it.insert(Replicated), true),
        (|it| it.despawn(), false),
    ];
    for (number, (step, is_there)) in steps.into_iter().enumerate() {
        step(city.world().entity_mut(target));
        city.settle();
        let seen = city.seen(0, target);
        assert_eq!(seen.is_some(), is_there, "step {number}");
        assert_eq!(
            [city.get::<Link>(0, holder).unwrap().to, city.clients[0].world().resource::<Town>().hall],
            [seen; 2]
        );

        // Enough come and go that old references are forgotten.
        let passing: Vec<_> = (0..700).map(|_| city.spawn((Hidden, Link { to: Some(holder) }))).collect();
        city.frame();
        passing.into_iter().for_each(|entity| _ = city.world().despawn(entity));
    }
}

#[test]
fn a_resource_is_replicated_and_reads_as_its_defaults_without_one() {
    let mut city = joined();
    let hour = |city: &mut City| {
        city.settle();
        city.clients[0].world().resource::<Town>().hour
    };
    assert_eq!(hour(&mut city), 8);
    city.world().insert_resource(Town { hour: 9, hall: None });
    assert_eq!(hour(&mut city), 9);
    city.world().resource_mut::<Town>().hour = 10;
    assert_eq!(hour(&mut city), 10);
    city.world().remove_resource::<Town>();
    assert_eq!(hour(&mut city), 8);
}

#[test]
fn what_changed_while_it_was_disabled_is_sent_afterwards() {
    let mut city = joined();
    let door = city.spawn(Door::default());
    city.settle();
    city.world().entity_mut(door).insert(Disabled).get_mut::<Door>().unwrap().price = 4;
    city.settle();
    city.world().entity_mut(door).remove::<Disabled>();
    city.settle();
    assert_eq!(city.get::<Door>(0, door).unwrap().price, 4);
}

#[test]
fn a_client_of_another_version_gets_the_fields_that_it_has() {
    #[derive(Component, NetVars, Debug, PartialEq)]
    #[netvars(prefix = "door")]
    struct OldDoor {
        colour: u8,
        sign: bool,
        price: u64,
    }

    let mut city = City::new(declare);
    let door = city.spawn((Door { price: 9, sign: "new".into(), creaks: 0 }, Locked {}));
    city.join_with(app(|app| _ = app.replicate::<OldDoor>()), |connect| connect);
    assert_eq!(city.get(0, door), Some(&OldDoor { colour: 0, sign: false, price: 9 }));
}

#[test]
fn a_client_that_loses_events_still_shows_the_world() {
    let mut city = City::new(declare);
    city.join_with(app(declare), |connect| connect.config(|config| config.event_queue_bytes(4096)));
    let doors: Vec<_> = (0..300).map(|price| city.spawn(Door { price, ..Door::default() })).collect();
    city.settle();
    assert!(client(&mut city.clients[0]).core().unpolled_events_dropped() > 0);
    assert!((0..).zip(&doors).all(|(price, &door)| city.get::<Door>(0, door).unwrap().price == price));
    doors[1..].iter().for_each(|&door| _ = city.world().despawn(door));
    city.settle();
    assert_eq!(Some(one::<Door>(&mut city.clients[0])), city.seen(0, doors[0]));
}

#[test]
fn a_clash_of_names_is_an_error_at_the_start() {
    #[derive(Component, NetVars)]
    #[netvars(prefix = "locked")]
    struct Bolted {}

    let mut app = app(|app| _ = app.replicate::<Locked>().replicate::<Bolted>());
    assert!(Serve::default().apply(app.world_mut()).unwrap_err().to_string().contains("a prefix of its own"));
    let mut timeless = App::new();
    timeless.add_plugins(NetPlugin).update();
    assert!(Serve::default().apply(timeless.world_mut()).unwrap_err().to_string().contains("TimePlugin"));
}
