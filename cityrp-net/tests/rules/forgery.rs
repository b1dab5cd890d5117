//! Calls that no honest client would make, written straight onto the wire.

use cityrp_net::wire::frame::{self, Place, ToClient};

use crate::city::*;

/// Sends a call at an index, and gives every message that its sender gets back.
fn forge(game: &mut Game, sender: Player, index: u32, name: &str, value: impl Into<Value>) -> Vec<Bytes> {
    let schema = game[sender].schema();
    let var = schema.var(name).unwrap();
    let bits = var.encode(&value.into()).unwrap();
    let (target, value) = (Some(Place::entity(index)), bits.as_ref().map(|bits| bits.as_bit_str()));
    let message = frame::Call { number: 1, removals: 0, target, id: var.id().unwrap(), value }.write(schema.format());
    game.server.receive(sender, &message).unwrap();
    (0..4).for_each(|_| game.flush_after(TICK));
    std::iter::from_fn(|| game.server.poll_message(sender)).collect()
}

#[track_caller]
fn refusal(game: &Game, sender: Player, messages: &[Bytes]) -> String {
    let read = |message: &Bytes| match ToClient::read(game[sender].schema().format(), message, &mut Vec::new(), None) {
        Ok(ToClient::Answer(frame::Answer::Refused { call: 1, reason })) => Some(reason),
        _ => None,
    };
    let [reason] = messages.iter().filter_map(read).collect::<Vec<_>>().try_into().unwrap();
    reason
}

#[test]
fn a_claim_is_taken_from_the_owner_alone() {
    let (mut game, [forger, other]) = city();
    let car = game.add("car", None);
    for owner in [None, Some(other)] {
        game.server.set_owner(car, owner).unwrap();
        let messages = forge(&mut game, forger, car.index(), "car.paint", 7);
        assert_eq!(refusal(&game, forger, &messages), "the entity is not this player's");
        assert_eq!(game.server.is_set(car, Car::PAINT), Ok(false));
    }
    game.server.set_owner(car, Some(forger)).unwrap();
    forge(&mut game, forger, car.index(), "car.paint", 7);
    assert_eq!(Car::get_paint(&game.server, car), Ok(7));
}

#[test]
fn nothing_can_be_claimed_or_asked_in_another_players_name() {
    for name in ["citizen.mood", "citizen.borrow"] {
        let (mut game, players @ [forger, victim]) = city();
        let messages = forge(&mut game, forger, victim.index(), name, 7);
        assert_eq!(refusal(&game, forger, &messages), "the entity is not this player's");
        assert!(game.calls().is_empty());
        assert_eq!(players.map(|player| game.server.is_set(player, Citizen::MOOD).unwrap()), [false; 2]);
    }
}

#[test]
fn an_owner_cannot_write_what_only_the_server_sets() {
    for (class, name) in [("car", "car.fuel"), ("gun", "gun.ammo")] {
        let (mut game, [forger]) = city();
        let entity = game.add(class, Some(forger));
        let schema = game[forger].schema();
        let var = schema.var(name).unwrap();
        let bits = var.encode(&99.into()).unwrap().unwrap();
        let (target, value) = (Some(Place::entity(entity.index())), Some(bits.as_bit_str()));
        let call = frame::Call { number: 1, removals: 0, target, id: var.id().unwrap(), value }.write(schema.format());
        assert!(matches!(game.server.receive(forger, &call), Err(PeerError::Malformed { .. })));
        game.settle();
        assert_eq!(game.server.is_set(entity, name), Ok(false));
    }
}

#[test]
fn a_hidden_index_is_refused_in_the_same_bytes_as_an_empty_one() {
    let calls = [("car", "car.paint"), ("door", "door.knock"), ("door", "door.buy"), ("car", "door.buy")];
    for (class, name) in calls {
        let [hidden, absent] = [true, false].map(|exists| {
            let (mut game, [forger, owner]) = city();
            if exists {
                let entity = game.server.spawn_at(500, Some(class)).unwrap();
                game.server.set_hidden(entity, true).unwrap();
                game.server.set_owner(entity, Some(owner)).unwrap();
            }
            game.settle();
            let messages = forge(&mut game, forger, 500, name, 7);
            assert!(refusal(&game, forger, &messages).contains("not there"));
            assert!(game.calls().is_empty());
            messages
        });
        assert_eq!(hidden, absent, "{name} on a {class}");
    }
}

#[test]
fn a_hidden_player_or_referent_is_refused_in_the_same_bytes_as_none() {
    for (index, name, value) in [(2, "citizen.mood", Value::from(7)), (1, "citizen.point_at", Value::Entity(2))] {
        let [hidden, absent] = [true, false].map(|exists| {
            let (mut game, [forger]) = city();
            if exists {
                let officer = game.server.join_at(2, 77).unwrap();
                game.server.set_hidden(officer, true).unwrap();
            }
            game.settle();
            let messages = forge(&mut game, forger, index, name, value.clone());
            assert!(refusal(&game, forger, &messages).contains("not there"));
            assert!(game.calls().is_empty());
            messages
        });
        assert_eq!(hidden, absent, "{name}");
    }
}

#[test]
fn a_doors_request_does_not_reach_the_game_on_a_car() {
    let (mut game, [forger]) = city();
    let car = game.add("car", Some(forger));
    let messages = forge(&mut game, forger, car.index(), "door.buy", 7);
    assert!(refusal(&game, forger, &messages).contains("only for the classes"));
    assert!(game.calls().is_empty());
}

#[test]
fn a_client_cannot_set_a_global_that_a_manifest_says_it_owns() {
    let mut registry = Registry::new();
    registry.var("weather").global().bool();
    let mut server = Server::new(registry.seal().unwrap());
    let (player, mut client) = (server.join().unwrap(), Client::new(Schema::default()));
    client.flush(Default::default());
    server.receive(player, &client.poll_message().unwrap()).unwrap();
    server.flush(Default::default(), &mut ());
    let (mut manifest, mut notes) = (server.poll_message(player).unwrap().to_vec(), Vec::new());
    let Ok(ToClient::Manifest { part, .. }) = ToClient::read(server.schema().format(), &manifest, &mut vec![], None)
    else {
        panic!("the first message is no manifest")
    };
    Schema::read_manifest(part, Some(&mut notes)).unwrap();
    let head_bytes = manifest.len() - part.len();
    let bit = notes.iter().find(|note| note.name == "client owned").unwrap().span.start as usize;
    manifest[head_bytes + bit / 8] |= 1 << (bit % 8);
    client.receive(&manifest).unwrap();

    assert!(client.schema().vars()[0].is_client_owned());
    assert_eq!(client.set("weather", Value::from(true)).unwrap_err().kind(), VarErrorKind::WrongRole);
}
