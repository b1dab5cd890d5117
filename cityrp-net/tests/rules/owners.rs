//! Entities that change hands.

use crate::city::*;

fn paint(game: &mut Game, painter: Player, car: Entity, colour: u8) -> Result<(), VarErrorKind> {
    let copy = game.copy(painter, car);
    game[painter].set_on(copy, Car::PAINT, colour).map(drop).map_err(|error| error.kind())
}

#[track_caller]
fn assert_all_see(game: &Game, players: [Player; 3], car: Entity, colour: u8) {
    assert_eq!(Car::get_paint(&game.server, car), Ok(colour));
    assert_eq!(players.map(|player| Car::get_paint(&game[player], game.copy(player, car)).unwrap()), [colour; 3]);
}

fn ownership(game: &mut Game, player: Player) -> Vec<(u32, bool)> {
    let change = |event| match event {
        ClientEvent::Ownership { index, is_owned, .. } => Some((index, is_owned)),
        _ => None,
    };
    game.events(player).into_iter().filter_map(change).collect()
}

#[test]
fn a_car_goes_there_and_back_and_its_first_colour_is_sent_again() {
    let (mut game, players @ [ann, bob, _]) = city();
    let car = game.add("car", Some(ann));
    paint(&mut game, ann, car, 1).unwrap();
    game.send(ann);
    game.flush_after(TICK);
    game.server.set_owner(car, Some(bob)).unwrap();
    game.settle();
    assert_all_see(&game, players, car, 1);

    assert_eq!(paint(&mut game, ann, car, 9), Err(VarErrorKind::WrongScope));
    paint(&mut game, bob, car, 2).unwrap();
    game.settle();
    assert_all_see(&game, players, car, 2);

    game.server.set_owner(car, Some(ann)).unwrap();
    game.settle();
    paint(&mut game, ann, car, 1).unwrap();
    game.settle();
    assert_all_see(&game, players, car, 1);
    for player in players {
        assert_eq!(game.changes(player, Car::PAINT), [1, 2, 1].map(Some));
    }
}

#[test]
fn a_claim_that_the_handover_overtakes_is_refused_and_undone() {
    // The claim waits for the client's flush, is in flight, or waits for the server's flush.
    for step in 0..3 {
        let (mut game, players @ [ann, bob, witness]) = city();
        let car = game.add("car", Some(ann));
        paint(&mut game, ann, car, 1).unwrap();
        let now = game.now;
        match step {
            0 => {}
            1 => game[ann].flush(now),
            _ => game.send(ann),
        }
        game.server.set_owner(car, Some(bob)).unwrap();
        game.flush_after(TICK);
        players.into_iter().for_each(|player| game.download(player));
        paint(&mut game, bob, car, 2).unwrap();
        game.settle();
        assert_all_see(&game, players, car, 2);
        assert_eq!(game.story(ann), ["refused car.paint"], "step {step}");
        assert_eq!(game.changes(witness, Car::PAINT), [Some(2)]);

        game.server.set_owner(car, Some(ann)).unwrap();
        game.settle();
        paint(&mut game, ann, car, 1).unwrap();
        game.settle();
        assert_all_see(&game, players, car, 1);
    }
}

#[test]
fn an_owners_var_moves_with_the_car_and_both_are_told() {
    let (mut game, players @ [ann, bob, witness]) = city();
    let car = game.add("car", None);
    Car::set_fuel(&mut game.server, car, 40).unwrap();
    for owner in [Some(ann), Some(bob), None] {
        game.server.set_owner(car, owner).unwrap();
        game.settle();
        assert_eq!(game.server.owner(car), owner);
        for player in players {
            let (client, copy) = (&game[player], game.copy(player, car));
            let expected = if owner == Some(player) { (true, 40) } else { (false, 0) };
            assert_eq!((client.owns(copy), Car::get_fuel(client, copy).unwrap()), expected);
        }
    }
    for player in [ann, bob] {
        assert_eq!(ownership(&mut game, player), [(car.index(), true), (car.index(), false)]);
    }
    assert_eq!(ownership(&mut game, witness), []);
}

#[test]
fn a_hidden_car_exists_only_for_its_owner() {
    let (mut game, players @ [ann, bob]) = city();
    let car = game.add_hidden("car");
    for (owner, expected) in [(Some(ann), [true, false]), (Some(bob), [false, true]), (None, [false, false])] {
        game.server.set_owner(car, owner).unwrap();
        game.settle();
        assert_eq!(players.map(|player| game.has(player, car)), expected);
    }
}

#[test]
fn ownership_passes_neither_to_the_next_player_in_a_slot_nor_the_next_entity_at_an_index() {
    let (mut game, [leaver]) = city();
    let car = game.add("car", Some(leaver));
    Car::set_fuel(&mut game.server, car, 40).unwrap();
    game.leave(leaver);
    let newcomer = game.join();
    assert_eq!((newcomer.index(), game.server.owner(car)), (leaver.index(), None));
    assert_eq!(Car::get_fuel(&game[newcomer], game.copy(newcomer, car)), Ok(0));
    assert_eq!(paint(&mut game, newcomer, car, 1), Err(VarErrorKind::WrongScope));

    game.server.set_owner(car, Some(newcomer)).unwrap();
    game.settle();
    game.server.despawn(car).unwrap();
    let next = game.server.spawn_at(car.index(), Some("car")).unwrap();
    game.settle();
    assert_eq!(game.server.owner(next), None);
    assert_eq!(paint(&mut game, newcomer, next, 1), Err(VarErrorKind::WrongScope));
}

#[test]
fn ownership_and_a_claim_in_flight_outlast_a_reload() {
    let (mut game, players @ [ann, _, _]) = city();
    let car = game.add("car", Some(ann));
    paint(&mut game, ann, car, 1).unwrap();
    game.server.reload(extended()).unwrap();
    game.settle();
    assert_all_see(&game, players, car, 1);
    paint(&mut game, ann, car, 2).unwrap();
    game.settle();
    assert_all_see(&game, players, car, 2);
}
