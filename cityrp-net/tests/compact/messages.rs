//! Differences on the reliable lane.

use std::time::Duration;

use cityrp_net::*;

use super::town::*;

#[test]
fn ten_seconds_of_smooth_motion_take_less_than_45_percent() {
    for (codec, most) in [(stepped(), 30), (Descriptor::Vector, 44), (Descriptor::array(Descriptor::Float, 3), 44)] {
        for cars in [1, 4, 60] {
            let percent = Town::new(cars, codec.clone(), Audience::Broadcast).percent(|town| town.drive(TEN_SECONDS));
            assert!(percent <= if cars == 1 { 44 } else { most }, "{percent}% for {cars} of {codec}");
        }
    }
}

#[test]
fn a_town_that_is_all_hidden_gets_differences_and_no_codebook() {
    let mut town = Town::new(20, stepped(), Audience::Broadcast);
    for &car in &town.cars {
        town.harness.server.set_hidden(car, true).unwrap();
        [town.compact, town.plain]
            .into_iter()
            .for_each(|player| town.harness.server.set_shown(player, car, true).unwrap());
    }
    town.harness.record(true);
    let watcher = join(&mut town.harness, Features::COMPACT);
    town.cars.iter().for_each(|&car| town.harness.server.set_shown(watcher, car, true).unwrap());
    let percent = town.percent(|town| town.drive(TEN_SECONDS));
    assert!(percent <= 33, "{percent}%");
    assert!(!town.harness.take_received(watcher).iter().any(|message| is_codebook(message)));
}

#[test]
fn secrets_go_as_differences_to_those_who_hold_them() {
    let mut town = Town::new(20, stepped(), Audience::Group("police".into()));
    [town.compact, town.plain]
        .into_iter()
        .for_each(|player| town.harness.server.set_member("police", player, true).unwrap());
    let percent = town.percent(|town| town.drive(TEN_SECONDS));
    assert!(percent <= 70, "{percent}%");
}

#[test]
fn no_game_takes_more_at_any_time_however_short_still_or_random() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (cars, one_in) in [(1, 1), (1, 20), (3, 2), (40, 1), (40, 300)] {
        for name in ["noise", "odometer"] {
            let mut town = Town::new(cars, stepped(), Audience::Broadcast);
            let before = [town.compact, town.plain].map(|player| town.sent(player));
            for _ in 0..100 {
                town.stir(name, one_in, &mut rng);
                let (compact, plain) = (town.sent(town.compact) - before[0], town.sent(town.plain) - before[1]);
                assert!(compact <= plain, "{compact} for {plain}: {cars} cars, {name}, tick {}", town.ticks);
            }
            assert!(town.harness.is_mirror(town.compact));
        }
    }
}

#[test]
fn a_late_joiner_gets_the_codebook_once_it_has_saved_as_much_and_then_shares_messages() {
    let mut town = Town::new(30, stepped(), Audience::Broadcast);
    town.drive(TEN_SECONDS);
    town.harness.record(true);
    let [first, second] = [(); 2].map(|()| {
        let joiner = join(&mut town.harness, Features::COMPACT);
        (0..5).for_each(|_| town.tick());
        joiner
    });
    assert!(!town.harness.take_received(first).iter().any(|message| is_codebook(message)));
    town.drive(10);
    assert_eq!(town.harness.take_received(first).iter().filter(|message| is_codebook(message)).count(), 1);

    town.drive(1);
    let [first_got, second_got] = [first, second].map(|it| town.harness.take_received(it).pop().unwrap());
    assert_eq!(first_got.as_ptr(), second_got.as_ptr());
    assert!(town.harness.is_mirror(first) && town.harness.is_mirror(second));
}

#[test]
fn a_client_that_was_backed_up_or_out_of_range_gets_exact_values_and_then_differences_again() {
    let mut town = Town::new(10, stepped(), Audience::Pvs);
    let set_away = |town: &mut Town, way: usize, is_away: bool| match way {
        0 => town.harness.set_stalled(town.compact, is_away),
        _ => town.cars.iter().for_each(|&car| town.harness.server.set_visible(town.compact, car, !is_away).unwrap()),
    };
    for way in 0..2 {
        town.drive(40);
        set_away(&mut town, way, true);
        town.drive(100);
        set_away(&mut town, way, false);
        for _ in 0..10 {
            town.drive(1);
            assert!(town.harness.is_mirror(town.compact));
        }
        let percent = town.percent(|town| town.drive(40));
        assert!(percent <= 25, "{percent}%");
    }
}

#[test]
fn a_client_that_starts_over_while_a_reload_is_on_its_way_is_sent_no_difference() {
    let mut town = Town::new(10, stepped(), Audience::Broadcast);
    town.drive(40);
    town.harness.set_latency(Some(town.compact), 3 * TICK, Duration::ZERO);
    let mut registry = Registry::new();
    registry.var("position").codec(stepped());
    registry.var("yaw").codec(Descriptor::Quantized { min: 0.0, max: 360.0, bits: 12 });
    registry.var("noise").uinteger(8);
    registry.var("odometer").uinteger(24);
    registry.var("added").bool();
    town.harness.reload(registry).unwrap();
    town.drive(2);
    town.harness.restart(town.compact);
    town.drive(20);
    town.harness.settle().unwrap();
    assert!(!town.harness.client(town.compact).is_closed() && town.harness.is_mirror(town.compact));
}

#[test]
fn an_owner_that_lost_and_regained_a_car_while_backed_up_gets_its_exact_fuel() {
    let mut town = Town::new(1, stepped(), Audience::Owner);
    let (car, owner) = (town.cars[0], town.compact);
    town.harness.server.set_owner(car, Some(owner)).unwrap();
    town.drive(5);
    town.harness.set_stalled(owner, true);
    town.tick();
    town.harness.server.set_owner(car, Some(town.plain)).unwrap();
    town.drive(5);
    town.harness.server.set_owner(car, Some(owner)).unwrap();
    town.tick();
    town.harness.set_stalled(owner, false);
    (0..3).for_each(|_| town.tick());
    town.drive(5);
    assert!(town.harness.is_mirror(owner));
}
