//! `Change::elements`.

use cityrp_net::*;

use crate::game::*;

/// Each as its index, its old item and its new one.
type Seen<C> = (<C as Collection>::Index, Option<<C as Collection>::Item>, Option<<C as Collection>::Item>);

fn seen<C: Collection>(changes: &[Change], key: impl VarKey<Value = C>) -> Vec<Seen<C>> {
    let plain = |element| match element {
        ElementChange::Added { index, new, .. } => (index, None, Some(new)),
        ElementChange::Removed { index, old, .. } => (index, Some(old), None),
        ElementChange::Changed { index, old, new, .. } => (index, Some(old), Some(new)),
        _ => unreachable!(),
    };
    changes.iter().filter_map(|change| change.elements(key)).flatten().map(plain).collect()
}

#[test]
fn a_client_hears_of_each_element_whether_or_not_it_takes_patches() {
    for features in [Features::NONE, Features::ALL] {
        let (mut game, player, chest) = start(registry(), features);
        let (list, score) = (stacks(50), |kills| Score { kills, ..Score::default() });
        let notes =
            |count: u32| Value::from(Table::from_iter([("count", Value::from(count)), ("name", "a chest".into())]));
        game.server.set(chest, Chest::STACKS, &list).unwrap();
        game.server.set(chest, "notes", notes(1)).unwrap();
        game.server
            .set(Globals, Match::SCORES, std::collections::BTreeMap::from_iter((0..9).map(|key| (key, score(0)))))
            .unwrap();
        game.settle().unwrap();
        changes(&mut game, player);

        let mut editor = game.server.edit(chest, Chest::STACKS).unwrap();
        _ = [editor.remove(3), editor.put(10, list[0]), editor.push(list[1])].map(Result::unwrap);
        let mut editor = game.server.edit(Globals, Match::SCORES).unwrap();
        _ = [editor.remove(3), editor.put(4, score(1)), editor.put(20, score(2))].map(Result::unwrap);
        game.server.edit(chest, Chest::AMMO).unwrap().put(5, 30).unwrap();
        game.server.set(chest, "notes", notes(2)).unwrap();
        game.settle().unwrap();

        let changes = changes(&mut game, player);
        let in_list = [(3, Some(list[3]), None), (10, Some(list[11]), Some(list[0])), (49, None, Some(list[1]))];
        assert_eq!(seen(&changes, Chest::STACKS), in_list);
        let in_map = [(3, Some(score(0)), None), (4, Some(score(0)), Some(score(1))), (20, None, Some(score(2)))];
        assert_eq!(seen(&changes, Match::SCORES), in_map);
        assert_eq!(seen(&changes, Chest::AMMO), [(5, Some(0), Some(30))]);
        assert_eq!(seen(&changes, "notes"), [("count".into(), Some(1.into()), Some(2.into()))]);
    }
}

#[test]
fn the_changes_made_in_order_rebuild_any_list() {
    let (mut game, player, chest) = start(registry(), Features::ALL);
    let (mut random, mut list, mut shown) = (fastrand::Rng::with_seed(2), Vec::new(), Vec::new());
    for _ in 0..300 {
        for _ in 0..random.u8(..4) {
            let start = random.usize(..=list.len());
            let gone = start..list.len().min(start + random.usize(..5));
            list.splice(gone, (0..random.u8(..5)).map(|_| Stack { item: random.u16(..5), count: 1 }));
        }
        game.server.set(chest, Chest::STACKS, &list).unwrap();
        game.tick(TICK).unwrap();
        for (index, old, new) in seen(&changes(&mut game, player), Chest::STACKS) {
            assert!(shown.splice(index..index + usize::from(old.is_some()), new).eq(old));
        }
        assert_eq!(shown, list);
    }
}

#[test]
fn a_joiner_and_one_who_regains_sight_hear_once_of_a_refilled_inventory() {
    let (mut game, regainer, chest) = start(registry(), Features::ALL);
    let (old, new) = (stacks(40), [Stack { item: 70, count: 1 }, Stack { item: 71, count: 2 }]);
    game.server.set_hidden(chest, true).unwrap();
    game.server.set(chest, Chest::STACKS, old).unwrap();
    game.settle().unwrap();

    let joiner = join(&mut game, Features::ALL);
    game.server.clear(chest, Chest::STACKS).unwrap();
    new.iter().for_each(|&stack| _ = game.server.edit(chest, Chest::STACKS).unwrap().push(stack).unwrap());
    game.server.set_hidden(chest, false).unwrap();
    game.settle().unwrap();
    for player in [joiner, regainer] {
        assert_eq!(
            seen(&changes(&mut game, player), Chest::STACKS),
            [(0, None, Some(new[0])), (1, None, Some(new[1]))]
        );
    }
}
