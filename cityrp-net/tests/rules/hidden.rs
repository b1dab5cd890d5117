//! Entities that exist only for some: by name, by group and by the grid.

use crate::city::*;

fn stand_at(game: &mut Game, player: Player, x: f32) {
    game.server.set_viewpoint(player, Some(Viewpoint::new([x, 0.0], 100.0).leaving_radius(150.0))).unwrap();
    game.settle();
}

fn add_at(game: &mut Game, x: f32) -> Entity {
    let entity = game.add_hidden("door");
    game.server.set_position(entity, Some([x, 0.0])).unwrap();
    entity
}

/// For each removal since the last call, whether the entity has only gone out of view.
fn removals(game: &mut Game, player: Player) -> Vec<bool> {
    let (client, mut removals) = (&mut game[player], Vec::new());
    while let Some(event) = client.poll_event() {
        if let ClientEvent::Despawned(entity) = event {
            removals.push(client.is_out_of_view(entity));
        }
    }
    removals
}

#[test]
fn a_reference_to_a_shopkeeper_follows_it_out_of_view_and_back() {
    let (mut game, [player]) = city();
    let shopkeeper = add_at(&mut game, 0.0);
    Citizen::set_target(&mut game.server, player, Some(shopkeeper)).unwrap();
    let mut handles = Vec::new();
    for _ in 0..3 {
        stand_at(&mut game, player, 10.0);
        let copy = game.copy(player, shopkeeper);
        assert_eq!(Citizen::get_target(&game[player], Me), Ok(Some(copy)));
        assert_eq!(game.changes(player, Citizen::TARGET), [Some(copy)]);
        assert!(!handles.contains(&copy));
        handles.push(copy);

        stand_at(&mut game, player, 500.0);
        assert_eq!(Citizen::get_target(&game[player], Me), Ok(None));
        assert_eq!(game.changes(player, Citizen::TARGET), [None]);
        assert_eq!(Citizen::get_target(&game.server, player), Ok(Some(shopkeeper)));
    }
}

#[test]
fn a_reference_does_not_resolve_to_who_took_the_index_while_out_of_view() {
    let (mut game, [player]) = city();
    let shopkeeper = add_at(&mut game, 0.0);
    Citizen::set_target(&mut game.server, player, Some(shopkeeper)).unwrap();
    stand_at(&mut game, player, 0.0);
    stand_at(&mut game, player, 500.0);
    game.forget();
    game.server.despawn(shopkeeper).unwrap();
    let stranger = game.server.spawn_at(shopkeeper.index(), None).unwrap();
    stand_at(&mut game, player, 0.0);
    assert!(game.has(player, stranger));
    assert_eq!(Citizen::get_target(&game[player], Me), Ok(None));
    assert_eq!(game.changes(player, Citizen::TARGET), []);
}

#[test]
fn an_entity_returns_with_its_present_values_and_none_of_the_events_it_had_meanwhile() {
    let (mut game, [player]) = city();
    let door = add_at(&mut game, 0.0);
    Door { price: 5, holder: Some(player), ..Door::default() }.write(&mut game.server, door).unwrap();
    stand_at(&mut game, player, 0.0);
    stand_at(&mut game, player, 500.0);
    let present = Door { price: 9, ..Door::default() };
    present.write(&mut game.server, door).unwrap();
    game.server.emit(door, Door::CREAK, 1).unwrap();
    game.tick();
    stand_at(&mut game, player, 0.0);
    assert_eq!(Door::read(&game[player], game.copy(player, door)), Ok(present));
    assert!(game.story(player).is_empty());
}

#[test]
fn an_entity_comes_at_the_radius_and_goes_beyond_the_leaving_radius_whichever_moves() {
    let walk =
        [(101.0, false), (100.0, true), (150.0, true), (99.0, true), (-149.0, true), (151.0, false), (120.0, false)];
    for viewer_moves in [false, true] {
        let (mut game, [player]) = city();
        let door = add_at(&mut game, 0.0);
        for (x, is_seen) in walk {
            game.server.set_position(door, Some([if viewer_moves { 0.0 } else { x }, 0.0])).unwrap();
            stand_at(&mut game, player, if viewer_moves { x } else { 0.0 });
            assert_eq!(game.has(player, door), is_seen, "at {x}");
        }
        assert_eq!(removals(&mut game, player), [true]);
    }
}

#[test]
fn the_leaving_radius_is_a_fifth_further_unless_it_is_set_and_the_view_is_round() {
    let (mut game, [player]) = city();
    let door = game.add_hidden("door");
    game.server.set_viewpoint(player, Some(Viewpoint::new([0.0, 0.0], 100.0))).unwrap();
    for (position, is_seen) in
        [([71.0, 71.0], false), ([70.0, -70.0], true), ([0.0, 119.0], true), ([0.0, 121.0], false)]
    {
        game.server.set_position(door, Some(position)).unwrap();
        game.settle();
        assert_eq!(game.has(player, door), is_seen, "at {position:?}");
    }
}

#[test]
fn a_view_empties_even_if_all_positions_go_as_the_cells_change_size() {
    let (mut game, [ann, bob]) = city();
    let door = add_at(&mut game, 0.0);
    stand_at(&mut game, ann, 0.0);
    game.server.set_position(door, None).unwrap();
    game.server.set_viewpoint(ann, None).unwrap();
    game.server.set_viewpoint(bob, Some(Viewpoint::new([0.0, 0.0], 5000.0))).unwrap();
    game.settle();
    assert!(!game.has(ann, door));
}

#[test]
fn a_walker_gets_the_changes_of_the_few_that_are_near_in_a_large_world() {
    let mut game = Game::new(|vars| declare(vars.layout(Layout::new(4, 13).unwrap())));
    let player = game.join();
    // Neighbours on the street have indexes far apart.
    let doors: Vec<_> = (0..6000).map(|at| add_at(&mut game, (at * 997 % 6000 * 20) as f32)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for step in 1..=20 {
        // Some ticks change a door in every word of places, and some leave gaps.
        for &door in doors.iter().filter(|_| random.u8(..[4, 50][step % 2]) == 0) {
            Door::set_price(&mut game.server, door, step as u16).unwrap();
        }
        stand_at(&mut game, player, 100.0 + 30.0 * step as f32);
        let near: Vec<_> = doors.iter().filter(|&&door| game.has(player, door)).collect();
        assert!((10..=13).contains(&near.len()));
        for &door in near {
            assert_eq!(Door::get_price(&game[player], game.copy(player, door)), Door::get_price(&game.server, door));
        }
    }
}

#[test]
fn a_bad_position_is_refused_and_the_last_one_stands() {
    let (mut game, [player]) = city();
    let door = add_at(&mut game, 0.0);
    stand_at(&mut game, player, 0.0);
    for bad in [f32::NAN, f32::INFINITY, -1e20] {
        assert_eq!(game.server.set_position(door, Some([0.0, bad])), Err(LifecycleError::BadPosition));
        let viewpoint = Viewpoint::new([bad, 0.0], 1.0);
        assert_eq!(game.server.set_viewpoint(player, Some(viewpoint)), Err(LifecycleError::BadPosition));
    }
    for radius in [f32::NAN, -1.0] {
        let viewpoint = Viewpoint::new([0.0, 0.0], radius);
        assert_eq!(game.server.set_viewpoint(player, Some(viewpoint)), Err(LifecycleError::BadPosition));
    }
    game.settle();
    assert!(game.has(player, door));
}

#[test]
fn a_group_shows_an_entity_to_its_members_of_the_moment() {
    let (mut game, players @ [ann, bob]) = city();
    let officer = game.seat(game.new_client());
    game.server.set_hidden(officer, true).unwrap();
    game.server.set_shown_to_group("police", officer, true).unwrap();
    for (player, is_member, expected) in
        [(ann, true, [true, false]), (bob, true, [true, true]), (ann, false, [false, true])]
    {
        game.server.set_member("police", player, is_member).unwrap();
        game.settle();
        assert_eq!(players.map(|player| game.has(player, officer)), expected);
    }
    assert!(game.has(officer, officer));
    assert_eq!(
        game.server.set_shown_to_group("polis", officer, true),
        Err(LifecycleError::UnknownGroup("polis".into()))
    );
}

#[test]
fn an_entity_stays_until_the_last_reason_to_show_it_goes() {
    type Reason = fn(&mut Server, Player, Entity, bool) -> Result<(), LifecycleError>;
    let reasons: [Reason; 6] = [
        |server, player, stash, on| server.set_shown(player, stash, on),
        |server, _, stash, on| server.set_shown_to_group("police", stash, on),
        |server, _, stash, on| server.set_shown_to_group("medics", stash, on),
        |server, _, stash, on| server.set_position(stash, on.then_some([0.0, 0.0])),
        |server, player, stash, on| server.set_owner(stash, on.then_some(player)),
        |server, _, stash, on| server.set_hidden(stash, !on),
    ];
    for first in 0..reasons.len() {
        let (mut game, [player]) = city();
        let stash = game.add_hidden("door");
        game.server.set_member("police", player, true).unwrap();
        game.server.set_member("medics", player, true).unwrap();
        reasons.iter().for_each(|reason| reason(&mut game.server, player, stash, true).unwrap());
        stand_at(&mut game, player, 0.0);
        for reason in reasons.iter().cycle().skip(first).take(reasons.len()) {
            assert!(game.has(player, stash));
            reason(&mut game.server, player, stash, false).unwrap();
            game.tick();
        }
        assert!(!game.has(player, stash));
        assert_eq!(removals(&mut game, player), [true]);
    }
}

#[test]
fn a_client_tells_out_of_view_from_gone_and_hears_nothing_of_what_goes_unseen() {
    let (mut game, [player]) = city();
    let (left_behind, demolished) = (add_at(&mut game, -90.0), add_at(&mut game, 90.0));
    stand_at(&mut game, player, 0.0);
    stand_at(&mut game, player, 90.0);
    assert_eq!(removals(&mut game, player), [true]);
    game.server.despawn(demolished).unwrap();
    game.settle();
    assert_eq!(removals(&mut game, player), [false]);
    game.server.despawn(left_behind).unwrap();
    game.flush_after(TICK);
    assert_eq!(game.server.poll_message(player), None);
}

#[test]
fn to_a_client_without_calls_hiding_is_a_plain_removal() {
    let (mut game, []) = city();
    let player = game.seat(Client::new(Schema::default()));
    let door = game.add("door", None);
    game.server.set_hidden(door, true).unwrap();
    game.settle();
    assert!(!game.has(player, door));
    assert_eq!(removals(&mut game, player), [false]);
}
