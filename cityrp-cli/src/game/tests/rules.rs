//! What players may do, and what they are refused.

use cityrp_net::harness::Link;
use cityrp_net::{CallError, Goodbye, GoodbyeReason, Me};

use super::*;
use crate::game::accounts::MOST_AWAY;
use crate::game::vars::{BAG_SLOTS, Car, Door, Goods, Item, Job, Person};

/// Makes a request of one of the server's entities, or of the player itself, and gives its reply or refusal.
macro_rules! ask {
    ($town:ident, $player:expr, $key:expr, $value:expr $(, $target:expr)?) => {{
        let client = $town.harness.client_mut($player);
        client.request(ask!(@target client $(, $target)?), $key, $value).unwrap();
        $town.answers($player)[0].get($key).unwrap()
    }};
    (@target $client:ident) => { Me };
    (@target $client:ident, $target:expr) => { $client.entity($target.index()).unwrap() };
}

fn refused<T>(reason: &str) -> Result<T, CallError> {
    Err(CallError::Refused(reason.into()))
}

fn door_near(town: &Town, player: Player) -> Entity {
    let building = |door| usize::from(Door::get_building(&town.harness.server, door).unwrap());
    town.nearest::<Door>(player, |door| Some(town.game.plan.buildings[building(door)].outside(0)))
}

#[test]
fn a_door_is_bought_from_nearby_and_its_lock_keeps_people_out_but_not_in() {
    let mut town = Town::new();
    let (ada, bo) = (town.join(1), town.join(2));
    let (door, doorstep) = (door_near(&town, ada), town.at(ada));
    let price = u32::from(Door::get_price(&town.harness.server, door).unwrap());
    assert_eq!(ask!(town, bo, Door::BUY, (), door), refused("That is too far away"));
    assert_eq!(ask!(town, ada, Door::BUY, (), door), Ok(()));
    assert_eq!(Citizen::get_money(town.harness.client(ada), Me), Ok(300 - price));

    town.put(bo, doorstep);
    assert_eq!(ask!(town, bo, Door::BUY, (), door), refused("That door is not for sale"));
    assert_eq!(ask!(town, bo, Door::LOCK, true, door), refused("That door is not yours"));
    town.go(bo, 270, 15);
    assert_eq!(town.at(bo)[1], doorstep[1] - 300);
    assert_eq!(ask!(town, ada, Door::LOCK, true, door), Ok(()));
    town.go(bo, 90, 15);
    assert_eq!(town.at(bo), doorstep);
    town.go(bo, 270, 15);
    assert_eq!(town.at(bo)[1], doorstep[1] - 80);
}

#[test]
fn doors_are_limited_by_money_and_by_number() {
    let mut town = Town::new();
    let ada = town.join(1);
    let mut buy = |building: usize, spare: i32| {
        town.put(ada, town.game.plan.buildings[building].outside(100));
        let door = door_near(&town, ada);
        let money = u32::from(Door::get_price(&town.harness.server, door).unwrap()).saturating_add_signed(spare);
        Citizen::set_money(&mut town.harness.server, ada, money).unwrap();
        ask!(town, ada, Door::BUY, (), door)
    };
    assert_eq!(buy(0, -1), refused("You are $1 short"));
    assert_eq!([0, 1, 2].map(|building| buy(building, 0)), [Ok(()), Ok(()), Ok(())]);
    assert_eq!(buy(3, 0), refused("Nobody may hold more than 3 doors"));
}

#[test]
fn a_request_that_is_aimed_at_the_wrong_kind_of_thing_is_refused() {
    let mut town = Town::new();
    let ada = town.join(1);
    let (door, car) = (door_near(&town, ada), town.nearest::<Car>(ada, |car| Some(town.at(car))));
    town.put(ada, town.at(car));
    assert!(ask!(town, ada, Door::BUY, (), car).is_err());
    assert!(ask!(town, ada, Goods::TAKE, (), car).is_err());
    assert!(ask!(town, ada, Car::GET_IN, (), door).is_err());
    assert!(ask!(town, ada, Car::GET_IN, (), ada).is_err());
    assert_eq!(ask!(town, ada, Citizen::GET_OUT, ()), refused("You are not in a car"));
    assert_eq!(ask!(town, ada, Citizen::SELL, 255), refused("That slot is empty"));
    assert_eq!(Citizen::get_money(&town.harness.server, ada), Ok(300));
}

#[test]
fn a_car_has_one_driver_and_is_left_parked_by_one_who_leaves() {
    let mut town = Town::new();
    let (ada, bo) = (town.join(1), town.join(2));
    let car = town.nearest::<Car>(ada, |car| Car::get_parked(&town.harness.server, car).unwrap().then(|| town.at(car)));
    let home = town.at(car);
    [ada, bo].into_iter().for_each(|player| town.put(player, home));
    assert_eq!(ask!(town, ada, Car::GET_IN, (), car), Ok(()));
    assert_eq!(ask!(town, bo, Car::GET_IN, (), car), refused("Someone is driving that"));
    town.go(ada, 180, 20);
    assert_eq!([town.at(car), town.at(ada)], [[home[0] - 420, home[1]]; 2]);

    town.harness.server.close(ada, Goodbye::new(GoodbyeReason::Other, "")).unwrap();
    town.game.tick(&mut town.harness.server).unwrap();
    assert_eq!(ask!(town, bo, Car::GET_IN, (), car), Ok(()));
}

#[test]
fn a_flood_of_inputs_is_no_faster_than_walking() {
    let mut town = Town::new();
    let ada = town.join(1);
    let start = town.at(ada);
    for _ in 0..30 {
        let controls = Controls { heading: 360, pace: Pace::Ahead };
        (0..20).for_each(|_| _ = town.harness.client_mut(ada).send_input(Citizen::CONTROLS, controls).unwrap());
        town.run(1);
    }
    assert!((25 * 20..=33 * 20).contains(&(town.at(ada)[0] - start[0])), "{:?}", town.at(ada));
}

#[test]
fn a_walker_takes_even_steps_over_a_bad_link() {
    let mut town = Town::new();
    let link = Link::default().latency(Duration::from_millis(75)).jitter(Duration::from_millis(20)).loss(0.05).seed(1);
    town.harness.set_link(None, link);
    let ada = town.join(1);
    town.run(60);
    let mut uneven = 0;
    for tick in 0..300 {
        let (controls, before) = (Controls { heading: 0, pace: Pace::Ahead }, town.at(ada));
        town.harness.client_mut(ada).send_input(Citizen::CONTROLS, controls).unwrap();
        town.run(1);
        uneven += u32::from(tick >= 10 && town.at(ada)[0] - before[0] != 20);
    }
    assert!(uneven <= 3, "{uneven}");
}

#[test]
fn only_the_police_learn_of_warrants_and_contraband() {
    let mut town = Town::new();
    let (officer, civilian) = (town.join(1), town.join(2));
    let is_wanted = |person| Person::get_warrant(&town.harness.server, person).unwrap().is_some();
    let suspect = town.nearest::<Person>(officer, |person| is_wanted(person).then(|| town.at(person)));
    assert_eq!(ask!(town, officer, Citizen::TAKE_JOB, Job::Police), Ok(()));
    [officer, civilian].into_iter().for_each(|player| town.put(player, town.at(suspect)));

    let secrets = |player| {
        let client = town.harness.client(player);
        let mut goods = client.entities_of::<Goods>().map(|goods| Goods::get_item(client, goods));
        let warrant = Person::get_warrant(client, client.entity(suspect.index()).unwrap()).unwrap();
        (warrant.is_some(), goods.any(|item| item == Ok(Item::Contraband)))
    };
    assert_eq!([officer, civilian].map(secrets), [(true, true), (false, false)]);
    assert_eq!(ask!(town, civilian, Person::ARREST, (), suspect), refused("Only the police make arrests"));
    assert_eq!(ask!(town, officer, Person::ARREST, (), suspect), Ok(60));
    assert_eq!(ask!(town, officer, Person::ARREST, (), suspect), refused("There is no warrant"));
}

#[test]
fn goods_go_into_the_bag_until_it_is_full() {
    let mut town = Town::new();
    let ada = town.join(1);
    let server = &town.harness.server;
    let bread = server.entities_of::<Goods>().find(|&goods| Goods::get_item(server, goods) == Ok(Item::Bread)).unwrap();
    town.put(ada, Goods::get_at(&town.harness.server, bread).unwrap());
    Citizen::set_bag(&mut town.harness.server, ada, vec![Item::Parcel; BAG_SLOTS]).unwrap();
    assert_eq!(ask!(town, ada, Goods::TAKE, (), bread), refused("Your bag is full"));
    assert_eq!(ask!(town, ada, Citizen::SELL, 0), Ok(35));
    assert_eq!(ask!(town, ada, Goods::TAKE, (), bread), Ok(()));
    assert_eq!(Citizen::get_bag(town.harness.client(ada), Me).unwrap().last(), Some(&Item::Bread));
    assert!(!town.harness.server.contains(bread));
}

#[test]
fn chat_is_rationed() {
    let mut town = Town::new();
    let ada = town.join(1);
    assert_eq!(ask!(town, ada, Citizen::SAY, " \n".to_string()), refused("Say something"));
    (0..10).for_each(|_| _ = town.harness.client_mut(ada).request(Me, Citizen::SAY, "hi".to_string()).unwrap());
    assert_eq!(town.answers(ada).iter().filter(|answer| answer.get(Citizen::SAY) == Some(Ok(()))).count(), 3);
    town.run(TICKS_PER_SECOND);
    assert_eq!(ask!(town, ada, Citizen::SAY, "hi".to_string()), Ok(()));
}

#[test]
fn a_token_gets_its_account_back_until_too_many_are_away() {
    let mut town = Town::new();
    assert!(town.game.join(&mut town.harness.server, b"short").is_err());
    let ada = town.join(0);
    let door = door_near(&town, ada);
    assert_eq!(ask!(town, ada, Door::BUY, (), door), Ok(()));
    let money = Citizen::get_money(&town.harness.server, ada);

    let Town { harness: Harness { server, .. }, game } = &mut town;
    let again = game.join(server, &[0; 16]).unwrap();
    assert!(server.connection(ada).unwrap().is_closed);
    assert_eq!((Person::get_name(server, again).unwrap().as_str(), Citizen::get_money(server, again)), ("Ada", money));

    game.accounts.leave(server, &game.plan, again).unwrap();
    for token in 1..=MOST_AWAY as u8 {
        assert_eq!(Door::get_holder(server, door).unwrap().as_deref(), Some("Ada"));
        let other = game.join(server, &[token; 16]).unwrap();
        game.accounts.leave(server, &game.plan, other).unwrap();
    }
    assert_eq!(Door::get_holder(server, door), Ok(None));
}

#[test]
fn the_traffic_keeps_moving() {
    let mut town = Town::new();
    let server = &town.harness.server;
    let cars: Vec<_> = server.entities_of::<Car>().filter(|&car| Car::get_parked(server, car) == Ok(false)).collect();
    let live = |Town { game, harness }: &mut Town, seconds: u32| {
        (0..seconds * TICKS_PER_SECOND).for_each(|_| game.tick(&mut harness.server).unwrap());
    };
    live(&mut town, 12);
    let before: Vec<_> = cars.iter().map(|&car| town.at(car)).collect();
    live(&mut town, 30);
    let stuck = cars.iter().zip(before).filter(|&(&car, before)| town.at(car) == before).count();
    assert!(cars.len() > 50 && stuck == 0, "{stuck} of {}", cars.len());
}
