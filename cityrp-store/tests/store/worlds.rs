//! Changes of level, and what they leave behind.

use cityrp_net::{Entity, Globals, Player, Server, Value, VarErrorKind};
use cityrp_store::{RecordId, SavedRecord, Store, StoreErrorKind, StoreEvent};

use crate::game::{Game, account, record, registry, saved};
use crate::place::Backend;

pub fn next_world(game: &mut Game) {
    game.server.change_world(game.server.session().next_world()).unwrap();
}

pub fn buy(game: &mut Game, owner: &str, price: u32) -> (Entity, RecordId) {
    let printer = game.server.spawn().unwrap();
    game.set(printer, "price", price);
    (printer, game.store.create(&mut game.server, printer, "bought", &format!("{owner}/")).unwrap())
}

pub fn leftovers(game: &mut Game, owner: &str) -> Vec<SavedRecord> {
    game.store.find_leftovers(&mut game.server, "bought", &format!("{owner}/")).unwrap();
    let leftover = |event| if let StoreEvent::Leftover(record) = event { Some(record) } else { None };
    game.sync().into_iter().filter_map(leftover).collect()
}

pub fn refund(game: &mut Game, player: Player, leftover: &SavedRecord) -> Result<bool, VarErrorKind> {
    let price = leftover.get(game.server.schema(), "price").unwrap();
    let money = Value::Int(game.get(player, "money").as_int().unwrap() + price.as_int().unwrap());
    game.store
        .refund(&mut game.server, leftover, |server| server.set(player, "money", money).map(drop))
        .map_err(|e| e.kind())
}

fn a_new_world_loads_players_and_globals_again(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    game.bind(Globals, RecordId::new("city", ""));
    let (player, old_world) = (game.log_in("7"), game.server.session());
    game.update();
    game.set(player, "money", 9);
    game.set(Globals, "tax", 3);
    next_world(&mut game);
    assert_eq!(game.refusal(player, "money", 501), VarErrorKind::NotLoaded);
    assert_eq!(game.refusal(Globals, "tax", 0), VarErrorKind::NotLoaded);
    let events = game.await_load(player);
    let is_reloaded =
        |event| matches!(event, &StoreEvent::Loaded { last_session, .. } if last_session == Some(old_world));
    assert_eq!(events.iter().filter(|&event| is_reloaded(event)).count(), 2);
    assert_eq!((game.get(player, "money"), game.get(Globals, "tax")), (9.into(), 3.into()));
    game.sync();
    assert_eq!(record(&path, &account("7")).unwrap().session(), game.server.session());
}

fn only_what_an_earlier_world_left_is_a_leftover(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    let (_, wiped) = buy(&mut game, "7", 10);
    let (_, rebuilt) = buy(&mut game, "7", 20);
    let (sold, sold_record) = buy(&mut game, "7", 30);
    buy(&mut game, "70", 40);
    game.server.despawn(sold).unwrap();
    game.store.delete(&mut game.server, &sold_record).unwrap();
    // Nothing has been saved yet, so the records must not take the session of the world that saves them.
    next_world(&mut game);
    buy(&mut game, "7", 50);
    let printer = game.server.spawn().unwrap();
    game.bind(printer, rebuilt);
    assert!(matches!(&leftovers(&mut game, "7")[..], [only] if *only.id() == wiped));
    game.server.despawn(printer).unwrap();
    assert_eq!(leftovers(&mut game, "7").len(), 1);
    assert!(leftovers(&mut game, "%").is_empty());
}

fn a_leftover_is_refunded_exactly_once(backend: Backend) {
    let path = backend.create();
    let mut game = Game::open(&path);
    buy(&mut game, "7", 10);
    game.sync();
    drop(game);

    // A crash before the save undoes the payment and the deletion alike.
    for crashes in [true, false] {
        let mut game = Game::open(&path);
        let player = game.server.join().unwrap();
        let (first, second) = (leftovers(&mut game, "7"), leftovers(&mut game, "7"));
        assert_eq!(refund(&mut game, player, &first[0]), Err(VarErrorKind::NotLoaded));
        game.bind(player, account("7"));
        game.sync();
        game.store.find_leftovers(&mut game.server, "bought", "").unwrap();
        game.update();
        assert_eq!(refund(&mut game, player, &first[0]), Ok(true));
        assert_eq!(refund(&mut game, player, &second[0]), Ok(false));
        if !crashes {
            assert!(leftovers(&mut game, "7").is_empty());
        }
    }
    assert_eq!(saved(&path, &account("7"), "money"), 510.into());
    assert!(leftovers(&mut Game::open(&path), "7").is_empty());
}

fn leftovers_need_a_session(backend: Backend) {
    let path = backend.create();
    let mut server = Server::new(registry().seal().unwrap());
    let mut store = Store::open(&path, &mut server).unwrap();
    assert_eq!(store.find_leftovers(&mut server, "bought", "").unwrap_err().kind(), StoreErrorKind::Misuse);
}

on_both_backends! {
    a_new_world_loads_players_and_globals_again,
    only_what_an_earlier_world_left_is_a_leftover,
    a_leftover_is_refunded_exactly_once,
    leftovers_need_a_session,
}
