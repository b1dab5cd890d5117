//! Structs as kinds of entity.

use crate::city::*;

#[derive(NetVars, Debug, PartialEq)]
#[netvars(class = "car", class = "door", strict)]
struct Lock {
    code: u16,
    #[netvar(event, send = filter)]
    alarm: (),
}

fn locked_city() -> (Game, Player) {
    let mut game = Game::new(|vars| {
        declare(vars);
        Lock::register(vars);
    });
    let player = game.join();
    (game, player)
}

fn door(price: u16) -> Door {
    Door { price, ..Door::default() }
}

fn indexes(entities: impl Iterator<Item = Entity>) -> Vec<u32> {
    entities.map(Entity::index).collect()
}

#[test]
fn a_struct_is_spawned_with_its_class_and_values() {
    let (mut game, player) = locked_city();
    let entity = game.server.spawn_from(&door(120)).unwrap();
    let lock = game.server.spawn_from(&Lock { code: 7, alarm: () }).unwrap();
    game.settle();
    assert_eq!([entity, lock].map(|entity| game.server.class(entity)), [Some("door"), Some("car")]);
    let copy = game.copy(player, entity);
    assert_eq!((game[player].class(copy), Door::read(&game[player], copy)), (Some("door"), Ok(door(120))));
}

#[test]
fn a_struct_that_does_not_fit_spawns_nothing() {
    let (mut game, [player]) = city();
    assert!(matches!(game.server.spawn_from(&door(1024)), Err(SpawnError::Var(error)) if error.var() == "door.price"));
    game.settle();
    assert!(game.server.entities().eq([player.entity()]));
    assert_eq!(game.server.entities_of::<Door>().count(), 0);
    assert!(game.events(player).is_empty());
}

#[test]
fn both_sides_find_entities_by_struct_and_by_class() {
    let (mut game, player) = locked_city();
    let [first, car, second, _, gone] = ["door", "car", "door", "gun", "door"].map(|class| game.add(class, None));
    game.server.despawn(gone).unwrap();
    let next = game.server.spawn_at(gone.index(), Some("car")).unwrap();
    game.settle();
    for world in [&*game.server, &*game[player]] {
        assert_eq!(indexes(world.entities_of::<Door>()), [first, second].map(Entity::index));
        assert_eq!(indexes(world.entities_of_class("car")), [car, next].map(Entity::index));
        assert_eq!(indexes(world.entities_of::<Lock>()), [car, next, first, second].map(Entity::index));
        assert_eq!(world.entities_of_class("tram").count(), 0);
    }

    game.server.set_hidden(first, true).unwrap();
    let with_another_class = schema(|vars| declare(vars.class("awning")));
    game.server.reload(with_another_class).unwrap();
    game.settle();
    assert!(game.server.entities_of::<Door>().eq([first, second]));
    assert!(game[player].entities_of::<Door>().eq([game.copy(player, second)]));

    game.server.change_world(Session::new(1, 2)).unwrap();
    game.settle();
    assert_eq!([&*game.server, &*game[player]].map(|world| world.entities_of::<Door>().count()), [0, 0]);
}

#[test]
fn a_doors_var_is_refused_on_a_car_but_a_shared_or_lax_one_is_not() {
    let (mut game, player) = locked_city();
    let (car, plain) = (game.add("car", None), game.server.spawn().unwrap());
    let server = &mut game.server;
    for entity in [car, plain, player.entity()] {
        let errors = [
            Door::set_price(server, entity, 5).unwrap_err(),
            server.set(entity, "door.price", Value::from(5)).unwrap_err(),
            server.emit(entity, Door::CREAK, 1).unwrap_err(),
            door(5).write(server, entity).unwrap_err(),
        ];
        assert_eq!(errors.map(|error| error.kind()), [VarErrorKind::WrongClass; 4]);
        assert_eq!(server.values(entity).count(), 0);
    }
    assert_eq!(
        Door::set_price(server, car, 5).unwrap_err().to_string(),
        r#"var "door.price": it is only for the classes ["door"], so it cannot be on a "car""#
    );
    assert!(Lock::set_code(server, car, 5).unwrap().changed());
    assert!(Gun::set_ammo(server, car, 5).unwrap().changed());
}

#[test]
fn a_client_reads_an_entity_through_its_last_event_and_its_removal() {
    let (mut game, [player]) = city();
    let entity = game.add("door", None);
    let copy = game.copy(player, entity);
    Door { holder: Some(player), ..door(9) }.write(&mut game.server, entity).unwrap();
    game.server.emit(entity, Door::CREAK, 1).unwrap();
    game.server.despawn(entity).unwrap();
    game.server.spawn_at(entity.index(), Some("car")).unwrap();
    game.settle();

    let (now, client, mut story) = (game.now, &mut game[player], Vec::new());
    while let Some(event) = client.poll_event() {
        let (line, gone) = match event {
            ClientEvent::Event(notice) => ("creak", notice.entity().unwrap()),
            ClientEvent::Despawned(gone) => ("removal", gone),
            _ => continue,
        };
        assert_eq!((gone, client.contains(gone), client.class(gone)), (copy, false, Some("door")));
        assert_eq!(Door::read(client, gone), Ok(Door { holder: client.me(), ..door(9) }));
        story.push(line);
    }
    assert_eq!(story, ["creak", "removal"]);
    client.flush(now);
    assert_eq!(client.class(copy), None);
    assert_eq!(Door::get_price(client, copy).unwrap_err().kind(), VarErrorKind::StaleHandle);
}

#[test]
fn a_servers_filter_reads_an_entity_that_its_event_has_outlived() {
    let (mut game, player) = locked_city();
    let entity = game.add("door", None);
    Lock::set_code(&mut game.server, entity, 42).unwrap();
    game.server.emit(entity, Lock::ALARM, ()).unwrap();
    game.server.despawn(entity).unwrap();
    game.server.spawn_at(entity.index(), Some("car")).unwrap();
    game.settle_with(&mut |query: &Query<'_>| {
        let gone = query.subject().unwrap();
        (gone, query.class(gone), Lock::get_code(query, gone)) == (entity, Some("door"), Ok(42))
    });
    assert_eq!(game.story(player), ["lock.alarm"]);
    assert_eq!(Lock::get_code(&game.server, entity).unwrap_err().kind(), VarErrorKind::StaleHandle);
}
