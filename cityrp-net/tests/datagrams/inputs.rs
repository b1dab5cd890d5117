//! Inputs, by either lane.

use cityrp_net::{Features, Me, ServerConfig, VarErrorKind};

use crate::town::{Pair, TICK, Town, bad_link};

#[test]
fn each_input_is_applied_once_and_arrives_with_the_state_that_it_led_to() {
    for (features, loss) in [(Features::ALL, 0.3), (Features::TICKS, 0.02)] {
        let Town { mut harness, vars, player, movers, .. } =
            Town::new(features, bad_link(loss).duplication(0.2).reordering(0.1), 1);
        harness.server.set_owner(movers[0], Some(player)).unwrap();
        (0..40).for_each(|_| harness.tick(TICK).unwrap());
        let (mut meant, mut walked, mut numbers) = (0, 0, Vec::new());
        for tick in 0..700u32 {
            let client = harness.client_mut(player);
            if tick < 600 {
                // Strides of nothing leave the state as it is.
                let stride = (tick % 7 * (tick / 50 % 2)) as u8;
                client.send_input(vars.stride, stride).unwrap();
                meant += u32::from(stride);
            }
            let ahead: u32 = client.unapplied_inputs(vars.stride).map(u32::from).sum();
            let car = client.entity(movers[0].index()).unwrap();
            assert_eq!(client.get(Me, vars.step).unwrap().unwrap_or(0) + ahead, meant, "{features} at {tick}");
            assert_eq!(client.get(car, vars.step).unwrap().unwrap_or(0) + ahead, meant, "{features} at {tick}");

            while let Some(input) = harness.server.poll_input(player) {
                walked += u32::from(input.get(vars.stride).unwrap());
                numbers.push(input.number());
            }
            for entity in [player.entity(), movers[0]] {
                harness.server.set(entity, vars.step, walked).unwrap();
            }
            harness.tick(TICK).unwrap();
        }
        harness.settle().unwrap();
        assert_eq!(numbers, Vec::from_iter(1..=600), "{features}");
        assert_eq!(harness.client(player).last_applied_input(), 600);
    }
}

#[test]
fn a_client_cannot_speed_itself_up() {
    let configs = [(ServerConfig::default(), 600), (ServerConfig::default().inputs_per_second(20), 200)];
    for (config, earned) in configs {
        let mut pair = Pair::new(config);
        let mut handed = 0;
        for _ in 0..600 {
            (0..10).for_each(|_| _ = pair.client.send_input(pair.vars.stride, 1).unwrap());
            pair.deliver_ack();
            handed += std::iter::from_fn(|| pair.server.poll_input(pair.player)).count();
            pair.flush().iter().for_each(|datagram| pair.client.receive_datagram(datagram, pair.now).unwrap());
        }
        assert!((earned - 1..=earned + 3).contains(&handed), "{handed}");
        assert!(pair.server.connection(pair.player).unwrap().real_time.inputs_dropped > 5000);
        assert!(pair.client.unapplied_inputs(pair.vars.stride).count() < 50, "its lag has grown");
    }
}

#[test]
fn inputs_that_are_left_waiting_are_counted_and_not_applied() {
    let mut pair = Pair::new(ServerConfig::default());
    (0..3).for_each(|_| _ = pair.client.send_input(pair.vars.stride, 1).unwrap());
    pair.deliver_ack();
    pair.flush();
    assert_eq!(pair.server.poll_input(pair.player).unwrap().number(), 1);
    pair.flush().iter().for_each(|datagram| pair.client.receive_datagram(datagram, pair.now).unwrap());
    assert_eq!(pair.server.connection(pair.player).unwrap().real_time.inputs_waiting, 2);
    assert_eq!(pair.client.last_applied_input(), 1);
}

#[test]
fn an_input_needs_ticks() {
    let mut town = Town::new(Features::NONE, bad_link(0.0), 0);
    let error = town.harness.client_mut(town.player).send_input(town.vars.stride, 1).unwrap_err();
    assert_eq!(error.kind(), VarErrorKind::NoTicks);
}
