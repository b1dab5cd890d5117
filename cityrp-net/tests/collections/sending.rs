//! Who gets a patch, and how large it is.

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::wire::frame::{self, Creation, Kind, Out, Place, ToClient, VarPatch};
use cityrp_net::wire::{BitStr, Fault};
use cityrp_net::*;

use crate::game::*;

const BAG: Key<wire::heapless::Vec<u32, 99>> = Key::new("bag");

/// A game whose one var is a bag of 50 numbers, which its client has.
fn with_bag(declare: impl FnOnce(VarBuilder<'_>)) -> (Harness, Player, Entity) {
    let mut registry = Registry::new();
    declare(registry.var("bag").codec(Descriptor::list(Descriptor::UInteger(32), 99)));
    registry.var("bang").bool().no_sync();
    let (mut game, player, chest) = start(registry, Features::PATCHES | Features::CALLS);
    game.server.set_owner(chest, Some(player)).unwrap();
    game.server.set_member("crew", player, true).ok();
    game.server.set(chest, BAG, wire::heapless::Vec::from_iter(0..50)).unwrap();
    game.settle().unwrap();
    (game, player, chest)
}

/// Pushes a number and runs a tick. Returns whether a patch came of it.
fn push(game: &mut Harness, player: Player, chest: Entity) -> bool {
    game.server.edit(chest, BAG).unwrap().push(7).unwrap();
    tick(game, player).iter().any(|message| Kind::of(message) == Some(Kind::Patch))
}

fn agrees(game: &Harness, player: Player, chest: Entity) -> bool {
    let client = game.client(player);
    client.get(client.entity(chest.index()).unwrap(), BAG) == game.server.get(chest, BAG)
}

#[test]
fn four_usual_edits_take_a_few_bytes_as_whole_messages() {
    for (features, is_in_place) in
        [Features::NONE, Features::PATCHES, Features::ALL].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let (mut game, player, _) = start(registry(), features);
        let chest = game.server.spawn_at(2000, None).unwrap();
        let line = |number: u32| format!("{number:x>60}");
        let (mut list, mut log) = (stacks(200), (0..100).map(line).collect());
        let mut scores = (0..128).map(|id| (76_561_197_960_265_728 + id, Score::default())).collect();
        game.server.set(chest, Chest::STACKS, &list).unwrap();
        game.server.set(Globals, Match::SCORES, &scores).unwrap();
        game.server.set(Globals, Match::LOG, &log).unwrap();
        // A stamp is small once it is known how far apart flushes are.
        for dial in 0..8 {
            game.server.set(chest, Chest::DIALS, vec![dial]).unwrap();
            game.tick(TICK).unwrap();
        }

        let (killer, mut sizes) = (*scores.keys().last().unwrap(), Vec::new());
        for edit in 0..4 {
            let server = &mut game.server;
            match edit {
                0 => list[190].count = 2,
                1 => drop(list.remove(100)),
                2 => scores.get_mut(&killer).unwrap().kills += 1,
                _ => drop((log.pop_front(), log.push_back(line(100)))),
            }
            match (edit, is_in_place) {
                (0, true) => server.edit(chest, Chest::STACKS).unwrap().update(190, |stack| stack.count = 2),
                (1, true) => server.edit(chest, Chest::STACKS).unwrap().remove(100),
                (0 | 1, false) => server.set(chest, Chest::STACKS, &list),
                (2, true) => server.edit(Globals, Match::SCORES).unwrap().update(killer, |score| score.kills += 1),
                (2, false) => server.set(Globals, Match::SCORES, &scores),
                (_, true) => {
                    server.edit(Globals, Match::LOG).and_then(|mut log| log.remove(0).and(log.push(line(100))))
                }
                (_, false) => server.set(Globals, Match::LOG, &log),
            }
            .unwrap();
            sizes.push(tick(&mut game, player).concat().len());
            assert!(game.is_mirror(player));
        }
        println!("{features}, in place {is_in_place}: {sizes:?} bytes");
        let is_small = |(size, most): (&usize, usize)| (1..=most).contains(size) == (features != Features::NONE);
        assert!(sizes.iter().zip([10, 8, 11, 72]).all(is_small), "{sizes:?} under {features}");
    }
}

#[test]
fn every_audience_gets_patches_and_counts_their_bytes() {
    let audiences: [fn(VarBuilder<'_>); 5] =
        [|_| {}, |var| _ = var.pvs(), |var| _ = var.omit(), |var| _ = var.owner(), |var| _ = var.group("crew")];
    for declare in audiences {
        let (mut game, player, chest) = with_bag(declare);
        let before = game.server.bytes_sent(BAG).unwrap();
        assert!(push(&mut game, player, chest) && agrees(&game, player, chest));
        assert_eq!(game.server.bytes_sent(BAG).unwrap() - before, 6);
    }
}

#[test]
fn clients_that_are_owed_the_same_patches_share_one_message() {
    let (mut game, first, chest) = with_bag(|_| {});
    let (second, plain) = (join(&mut game, Features::PATCHES), join(&mut game, Features::NONE));
    game.settle().unwrap();
    game.server.edit(chest, BAG).unwrap().push(7).unwrap();
    game.server.flush(Duration::from_secs(9), &mut ());
    let [first, second, plain] = [first, second, plain].map(|player| game.server.poll_message(player).unwrap());
    assert!(first.as_ptr() == second.as_ptr() && first.len() < 12 && plain.len() > 200);
}

#[test]
fn a_change_that_a_patch_would_not_shorten_goes_whole() {
    let (mut game, player, chest) = with_bag(|_| {});
    game.server.set(chest, BAG, wire::heapless::Vec::from_iter(100..150)).unwrap();
    assert_eq!(tick(&mut game, player).iter().map(|it| Kind::of(it)).collect::<Vec<_>>(), [Some(Kind::Batch)]);
}

#[test]
fn only_the_last_message_of_a_flush_says_so() {
    let (mut game, player, chest) = with_bag(|_| {});
    game.server.spawn().unwrap();
    game.server.edit(chest, BAG).unwrap().push(7).unwrap();
    let messages = tick(&mut game, player);
    let read = |message| ToClient::read(game.client(player).schema().format(), message, &mut Vec::new(), None).unwrap();
    assert!(messages.iter().map(|it| read(it)).eq([ToClient::Batch { last: false }, ToClient::Patch { last: true }]));
}

#[test]
fn one_who_was_spared_a_change_gets_the_next_whole_and_then_patches_again() {
    struct Spare;
    impl Host for Spare {
        fn omits(&mut self, _: &Query<'_>) -> bool {
            true
        }
    }
    let (mut game, player, chest) = with_bag(|var| _ = var.omit());
    for _ in 0..2 {
        game.server.edit(chest, BAG).unwrap().remove(0).unwrap();
        game.tick_with(TICK, &mut Spare).unwrap();
        assert!(!agrees(&game, player, chest));
        assert!(!push(&mut game, player, chest) && agrees(&game, player, chest));
        assert!(push(&mut game, player, chest) && agrees(&game, player, chest));
    }
}

#[test]
fn state_that_has_gone_ahead_with_an_event_is_not_patched_again() {
    let (mut game, player, chest) = with_bag(|_| {});
    let bullet = game.server.spawn().unwrap();
    [chest, bullet].into_iter().for_each(|entity| _ = game.server.emit(entity, "bang", Value::from(true)).unwrap());
    game.server.despawn(bullet).unwrap();
    assert!(!push(&mut game, player, chest) && agrees(&game, player, chest));
    assert!(push(&mut game, player, chest) && agrees(&game, player, chest));
}

#[test]
fn an_owner_who_loses_and_regains_an_entity_while_backed_up_gets_what_changed_between() {
    let (mut game, player, chest) = with_bag(|var| _ = var.owner());
    game.server.set_backed_up(player, true).unwrap();
    game.server.set_owner(chest, None).unwrap();
    push(&mut game, player, chest);
    game.server.set_owner(chest, Some(player)).unwrap();
    game.server.set_backed_up(player, false).unwrap();
    game.settle().unwrap();
    assert!(agrees(&game, player, chest));
    assert!(push(&mut game, player, chest) && agrees(&game, player, chest));
}

#[test]
fn a_patch_goes_under_a_claim() {
    let (mut game, player, chest) = with_bag(|var| _ = var.client_owned().debounce(0.01));
    let copy = game.client(player).entity(chest.index()).unwrap();
    game.set_latency(None, 3 * TICK, Duration::ZERO);
    game.client_mut(player).set_on(copy, BAG, wire::heapless::Vec::from_iter(1..50)).unwrap();
    for _ in 0..3 {
        push(&mut game, player, chest);
    }
    game.settle().unwrap();
    assert!(agrees(&game, player, chest) && game.server.get(chest, BAG).unwrap().unwrap()[0] == 1);
}

#[test]
fn a_client_that_starts_over_across_a_reload_outlives_the_patches_in_flight() {
    let with = |extra: &str| {
        let mut registry = registry();
        registry.var(extra).bool();
        registry
    };
    let (mut game, player, _) = start(with("a"), Features::ALL);
    game.server.set(Globals, Match::LOG, std::collections::VecDeque::from(vec!["x".repeat(50); 9])).unwrap();
    game.settle().unwrap();
    game.set_latency(None, 3 * TICK, Duration::ZERO);
    game.restart(player);
    game.reload(with("b")).unwrap();
    for _ in 0..9 {
        game.server.edit(Globals, Match::LOG).unwrap().push("y".into()).unwrap();
        game.tick(TICK).unwrap();
    }
    game.settle().unwrap();
    assert!(game.is_mirror(player));
}

#[test]
fn one_message_patches_only_so_much() {
    let mut registry = Registry::new();
    registry.var("pages").codec(Descriptor::list(Descriptor::Data(1000), 64));
    let (mut game, player, _) = start(registry, Features::PATCHES);
    let books: Vec<Entity> = (0..5).map(|_| game.server.spawn().unwrap()).collect();
    books.iter().for_each(|&book| _ = game.server.set(book, "pages", Value::from(vec!["".into(); 64])).unwrap());
    game.settle().unwrap();
    books.iter().for_each(|&book| _ = game.server.edit(book, "pages").unwrap().remove(Value::from(0)).unwrap());
    assert_eq!((tick(&mut game, player).len(), game.is_mirror(player)), (2, true));

    let nothing = |book: &Entity| {
        let subject = Creation { place: Place::entity(book.index()), user_id: 0, class: 0 };
        VarPatch { subject, id: 0, old_bytes: 0, patch: BitStr::new(&[0], 2).unwrap() }
    };
    let (client, mut messages) = (game.client_mut(player), Vec::new());
    let patches: Vec<_> = books.iter().map(nothing).collect();
    frame::write_patches((client.schema().format(), 1000), &patches, false, &mut Out::default(), |it| {
        messages.push(it)
    });
    let Err(PeerError::Malformed { error, .. }) = client.receive(messages[0].bytes()) else { panic!() };
    assert_eq!(error.fault(), Fault::TooLong);
}
