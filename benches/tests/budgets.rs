//! Fixed workloads must not grow in bytes on the wire or in allocations. Lower a budget when you beat it.

use cityrp_benches::city::City;
use cityrp_benches::players::{Player, players};
use cityrp_benches::script::{Script, Shape};
use cityrp_net::wire::{from_slice, to_bytes};

const TOWN: Shape = Shape { entities: 400, vars: 8, clients: 8, quartered: false };

#[derive(Debug, Default)]
struct Cost {
    bytes: usize,
    sender_allocations: u64,
    receiver_allocations: u64,
}

impl Cost {
    #[track_caller]
    fn assert_within(&self, budget: Self) {
        let is_within = self.bytes <= budget.bytes
            && self.sender_allocations <= budget.sender_allocations
            && self.receiver_allocations <= budget.receiver_allocations;
        assert!(is_within, "{self:?} exceeds {budget:?}");
    }
}

fn allocations(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).count_total
}

fn twenty_ticks(shape: Shape) -> Cost {
    let (mut script, mut cost) = (Script::new(shape), Cost::default());
    let mut city = City::new(shape, &script);
    let mut clients = city.fill(shape.clients);
    for _ in 0..20 {
        let sets = script.next_sets(160);
        cost.sender_allocations += allocations(|| city.tick(&sets));
        cost.bytes += city.sent_bytes();
        cost.receiver_allocations += allocations(|| city.deliver(&mut clients));
    }
    city.check(&clients, &script);
    cost
}

#[test]
fn ticks_with_all_in_view() {
    twenty_ticks(TOWN).assert_within(Cost { bytes: 85_744, sender_allocations: 231, receiver_allocations: 0 });
}

#[test]
fn ticks_with_a_quarter_in_view() {
    let cost = twenty_ticks(Shape { quartered: true, ..TOWN });
    cost.assert_within(Cost { bytes: 23_128, sender_allocations: 860, receiver_allocations: 0 });
}

#[test]
fn a_join() {
    let script = Script::new(TOWN);
    let mut city = City::new(TOWN, &script);
    let (client, greeting) = city.new_client();
    let (mut clients, sender_allocations) = ([client], allocations(|| _ = city.admit(&greeting)));
    let (bytes, receiver_allocations) = (city.sent_bytes(), allocations(|| city.deliver(&mut clients)));
    city.check(&clients, &script);
    let cost = Cost { bytes, sender_allocations, receiver_allocations };
    cost.assert_within(Cost { bytes: 10_402, sender_allocations: 28, receiver_allocations: 473 });
}

#[test]
fn a_thousand_structs() {
    let mut cost = Cost::default();
    for player in players() {
        let mut message = Default::default();
        cost.sender_allocations += allocations(|| message = to_bytes(&player).unwrap());
        cost.bytes += message.len();
        cost.receiver_allocations += allocations(|| assert_eq!(from_slice::<Player>(&message).unwrap(), player));
    }
    cost.assert_within(Cost { bytes: 36_228, sender_allocations: 2000, receiver_allocations: 1000 });
}
