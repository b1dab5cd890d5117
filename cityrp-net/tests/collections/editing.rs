//! `Server::edit`.

use std::collections::BTreeMap;
use std::time::Duration;

use cityrp_net::wire::EncodeError;
use cityrp_net::*;

use crate::game::*;

fn kind<T: std::fmt::Debug>(result: Result<T, VarError>) -> VarErrorKind {
    result.unwrap_err().kind()
}

#[test]
fn random_edits_match_those_of_a_plain_list_and_map_on_every_client() {
    let (mut game, plain, chest) = start(registry(), Features::NONE);
    let (featured, mut random) = (join(&mut game, Features::ALL), fastrand::Rng::with_seed(1));
    let (mut list, mut map, mut log) = (stacks(20), BTreeMap::new(), std::collections::VecDeque::new());
    game.server.set(chest, Chest::STACKS, &list).unwrap();
    for step in 0..1500 {
        let (at, stack) = (random.usize(..=list.len()), Stack { item: random.u16(..4), count: random.u16(..) });
        let mut editor = game.server.edit(chest, Chest::STACKS).unwrap();
        match random.u8(..5) {
            0 => editor.push(stack).map(|_| list.push(stack)),
            _ if at == list.len() => editor.insert(at, stack).map(|_| list.push(stack)),
            1 => editor.remove(at).map(|_| _ = list.remove(at)),
            2 => editor.put(at, stack).map(|_| list[at] = stack),
            3 => editor.update(at, |it| it.count ^= 1).map(|_| list[at].count ^= 1),
            _ if step % 7 == 0 => game.server.set(chest, Chest::STACKS, list[..at].to_vec()).map(|_| list.truncate(at)),
            _ => editor.insert(at, stack).map(|_| list.insert(at, stack)),
        }
        .unwrap();

        let (key, score) = (random.u64(..16) << (random.u32(..3) * 30), Score { kills: step, ..Score::default() });
        let mut editor = game.server.edit(Globals, Match::SCORES).unwrap();
        assert_eq!((editor.len(), editor.get(key).unwrap()), (map.len(), map.get(&key).copied()));
        match random.bool() {
            true => assert_eq!(editor.remove(key).unwrap().changed(), map.remove(&key).is_some()),
            false => _ = (editor.put(key, score).unwrap(), map.insert(key, score)),
        }

        let (mut editor, line) = (game.server.edit(Globals, Match::LOG).unwrap(), "x".repeat(random.usize(..9)));
        editor.insert(at % (log.len() + 1), line.clone()).unwrap();
        log.insert(at % (log.len() + 1), line);
        if log.len() > 30 {
            _ = (editor.remove(at % 30).unwrap(), log.remove(at % 30));
        }

        if random.u8(..4) == 0 {
            game.tick(TICK).unwrap();
            assert_eq!(Chest::get_stacks(&game.server, chest).unwrap(), list);
            assert_eq!(Match::get_scores(&game.server, Globals).unwrap(), map);
            assert_eq!(Match::get_log(&game.server, Globals).unwrap(), log);
            assert!(game.is_mirror(plain) && (step < 20 || game.is_mirror(featured)), "step {step}");
        }
    }
}

#[test]
fn a_refused_edit_names_its_cause_and_changes_nothing() {
    let (mut game, player, chest) = start(registry(), Features::ALL);
    game.server.set(chest, Chest::DIALS, vec![1, 2]).unwrap();
    game.settle().unwrap();
    let mut dials = game.server.edit(chest, Chest::DIALS).unwrap();
    let error = dials.remove(2).unwrap_err();
    assert_eq!(error.to_string(), format!("var {:?}: it has 2 elements, and so no position 2", error.var()));
    let missing = [dials.put(2, 0), dials.insert(3, 0), dials.update(2, |_| {})];
    assert_eq!(missing.map(kind), [VarErrorKind::NoSuchElement; 3]);
    assert_eq!(kind(dials.push(32)), VarErrorKind::DoesNotFit(EncodeError::OutOfRange));
    assert!(!dials.put(1, 2).unwrap().changed());
    dials.push(3).unwrap();
    assert_eq!(kind(dials.push(4)), VarErrorKind::DoesNotFit(EncodeError::TooLong));
    dials.remove(2).unwrap();

    let mut ammo = game.server.edit(chest, Chest::AMMO).unwrap();
    assert_eq!(kind(ammo.remove(0)), VarErrorKind::DoesNotFit(EncodeError::WrongLength));
    assert_eq!(kind(game.server.edit(Globals, Match::SCORES).unwrap().update(1, |_| {})), VarErrorKind::NoSuchElement);
    assert_eq!(tick(&mut game, player), [""; 0], "nor does an edit that was undone");

    game.server.set(chest, "notes", Value::from(5)).unwrap();
    assert_eq!(kind(game.server.edit(chest, "notes")), VarErrorKind::Unreadable);
    let as_list = Key::<wire::heapless::Vec<u8, 4>>::new("notes");
    assert_eq!(kind(game.server.edit(chest, as_list)), VarErrorKind::DoesNotFit(EncodeError::WrongType));
    game.server.despawn(chest).unwrap();
    assert_eq!(kind(game.server.edit(chest, Chest::DIALS)), VarErrorKind::StaleHandle);
}

#[test]
fn a_value_cannot_be_edited_past_the_size_of_a_message_or_its_validator() {
    let mut registry = registry();
    registry.var("pages").codec(Descriptor::list(Descriptor::String, 9));
    let few = |value: &Value| matches!(value, Value::List(items) if items.len() < 2);
    registry.var("few").codec(Descriptor::list(Descriptor::Bool, 9)).validate(few);
    let (mut game, _, chest) = start(registry, Features::ALL);
    for (name, item, refusal) in [
        ("pages", Value::from("x".repeat(40_000)), VarErrorKind::DoesNotFit(EncodeError::TooLarge)),
        ("few", true.into(), VarErrorKind::Invalid),
    ] {
        game.server.edit(chest, name).unwrap().push(item.clone()).unwrap();
        let mut editor = game.server.edit(chest, name).unwrap();
        assert_eq!((kind(editor.push(item.clone())), editor.len()), (refusal, 1));
        assert_eq!(game.server.get(chest, name).unwrap(), Some(vec![item].into()));
    }
}

#[test]
fn arrays_tables_and_cut_text_are_edited_as_a_set_would_write_them() {
    let (mut game, player, chest) = start(registry(), Features::ALL);
    game.server.edit(chest, Chest::AMMO).unwrap().update(31, |rounds| *rounds += 7).unwrap();
    assert_eq!(Chest::get_ammo(&game.server, chest).unwrap()[30..], [0, 7]);
    assert!(game.server.edit(Globals, Match::LOG).unwrap().push("x".repeat(101)).unwrap().truncated());

    let pairs = [(Value::from("b"), 1), (300.into(), 2), (true.into(), 3), ((-0.0).into(), 4), ("ab".into(), 5)];
    for (key, item) in pairs.clone().into_iter().chain([("gone".into(), 6), (0.into(), 4)]) {
        game.server.edit(chest, "notes").unwrap().put(key, item.into()).unwrap();
        game.tick(TICK).unwrap();
    }
    let mut notes = game.server.edit(chest, "notes").unwrap();
    notes.put(Value::from("gone"), Value::Nil).unwrap();
    assert_eq!(kind(notes.put(Value::Nil, 1.into())), VarErrorKind::DoesNotFit(EncodeError::BadKey));
    assert_eq!(kind(notes.push(1.into())), VarErrorKind::DoesNotFit(EncodeError::WrongType));
    assert!(!game.server.set(chest, "notes", Value::from(Table::from_iter(pairs))).unwrap().changed());
    game.settle().unwrap();
    assert!(game.is_mirror(player));
}

#[test]
fn edits_pile_up_in_a_debounce_window() {
    let (mut game, player, chest) = start(registry(), Features::ALL);
    game.server.set(chest, Chest::SLOW, stacks(100)).unwrap();
    game.tick(TICK).unwrap();
    for item in 100..103 {
        assert!(game.server.edit(chest, Chest::SLOW).unwrap().push(Stack { item, count: 1 }).unwrap().deferred());
        assert_eq!(tick(&mut game, player), [""; 0]);
    }
    assert_eq!(Chest::get_slow(&game.server, chest).unwrap(), stacks(100));
    game.tick(Duration::from_secs(1)).unwrap();
    assert_eq!(Chest::get_slow(&game.server, chest).unwrap(), stacks(103));
    assert!(game.is_mirror(player));
}

#[test]
fn edits_are_saved_and_wait_for_their_record() {
    let mut registry = Registry::new();
    let bag = Key::<wire::heapless::Vec<u8, 9>>::new("bag");
    registry.var("bag").global().codec(Descriptor::list(Descriptor::UInteger(8), 9)).persist();
    registry.var("notes").global().persist();
    let mut server = Server::new(registry.seal().unwrap());
    server.saving().attach(1);
    server.saving().bind(None, Some(7));
    assert_eq!(kind(server.edit(Globals, bag)), VarErrorKind::NotLoaded);
    server.saving().finish_load(None, true, |_| None);
    for count in 1..=2 {
        server.edit(Globals, bag).unwrap().push(5).unwrap();
        let [(7, var, Some(bits))] = &server.saving().take_sets().collect::<Vec<_>>()[..] else { panic!() };
        assert_eq!(var.decode(bits.as_bit_str()), Some(vec![Value::from(5); count].into()));
    }
    server.edit(Globals, "notes").unwrap().put(Value::from(1), 1.into()).unwrap();
    assert_eq!(
        kind(server.edit(Globals, "notes").unwrap().put(Value::from(2), Value::Entity(3))),
        VarErrorKind::Unsavable
    );
}

#[test]
fn a_reload_between_edits_loses_none() {
    let with = |bits| {
        let mut registry = Registry::new();
        registry.var("bag").codec(Descriptor::list(Descriptor::UInteger(bits), 99));
        registry
    };
    let (mut game, player, chest) = start(with(16), Features::ALL);
    let bag = Key::<wire::heapless::Vec<u16, 99>>::new("bag");
    for number in 0..60 {
        game.server.edit(chest, bag).unwrap().push(number).unwrap();
        match number % 7 {
            0 | 3 => drop(game.reload(with(9 + u32::from(number) / 14)).unwrap()),
            1 | 2 | 5 => game.tick(TICK).unwrap(),
            _ => {}
        }
    }
    game.settle().unwrap();
    assert!(game.server.get(chest, bag).unwrap().unwrap().into_iter().eq(0..60) && game.is_mirror(player));
}
