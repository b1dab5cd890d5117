//! What never allocates.

use std::hint::black_box;

use cityrp_benches::city::City;
use cityrp_benches::fields;
use cityrp_benches::script::{Script, Shape};
use cityrp_net::wire::{from_slice, heapless, to_slice};
use cityrp_net::{Codec, Color, EntityRef, Globals, Normal, Registry, Server, Vector};

fn allocations(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).count_total
}

#[derive(Codec, Debug, PartialEq)]
enum Order {
    Wait,
    Follow(EntityRef),
    Move { to: Vector, facing: Normal },
}

#[derive(Codec, Debug, PartialEq)]
struct Guard {
    name: heapless::String<24>,
    orders: heapless::Vec<Order, 4>,
    #[codec(quantized(min = 0.0, max = 1.0, bits = 8))]
    alertness: f32,
    tint: Option<Color>,
    ammo: [u16; 3],
    account: (u64, f64, i8),
}

#[test]
fn the_counter_sees_an_allocation() {
    assert_eq!(allocations(|| drop(black_box(Box::new(1)))), 1);
}

#[test]
fn bare_fields_never_allocate() {
    let ((widths, values), mut buffer) = (fields::widths_and_values(), vec![0; 4 * fields::FIELDS]);
    let mut read = vec![0; values.len()];
    let count = allocations(|| {
        let len = fields::write_fields(&widths, &values, &mut buffer).unwrap();
        fields::read_fields(&widths, &buffer[..len], &mut read).unwrap();
    });
    assert_eq!((count, read), (0, values));
}

#[test]
fn fixed_size_codecs_never_allocate_even_to_refuse() {
    let march = Order::Move { to: [1.0, -2.5, 300.0].into(), facing: [0.0, 1.0, 0.0].into() };
    let guard = Guard {
        name: "Officer Müller".try_into().unwrap(),
        orders: [Order::Wait, Order::Follow(EntityRef(300)), march].into_iter().collect(),
        alertness: 1.0,
        tint: Some([1, 2, 3, 4].into()),
        ammo: [30, 0, 65_535],
        account: (u64::MAX, 0.1, -7),
    };
    let count = allocations(|| {
        let mut buffer = [0; Guard::MAX_BYTES];
        let bytes = to_slice(&guard, &mut buffer).unwrap();
        assert_eq!(from_slice::<Guard>(bytes).unwrap(), guard);
        assert!(from_slice::<Guard>(&bytes[..bytes.len() - 1]).is_err());
        assert!(to_slice(&guard, &mut [0; 9]).is_err());
    });
    assert_eq!(count, 0);
}

#[test]
fn warmed_up_sets_and_applies_never_allocate() {
    let shape = Shape { entities: 100, vars: 8, clients: 2, quartered: false };
    let mut script = Script::new(shape);
    let mut city = City::new(shape, &script);
    let mut clients = city.fill(shape.clients);
    city.tick(&script.next_sets(shape.entities * shape.vars));
    city.deliver(&mut clients);
    for _ in 0..10 {
        let sets = script.next_sets(200);
        assert_eq!(allocations(|| sets.iter().for_each(|&set| city.set(set))), 0);
        city.flush();
        assert_eq!(allocations(|| city.deliver(&mut clients)), 0);
    }
    city.check(&clients, &script);
}

#[test]
fn nor_do_those_of_a_value_too_large_to_store_inline() {
    let mut registry = Registry::new();
    let key = registry.var("city.prices").global().codec_of::<[u32; 16]>().key::<[u32; 16]>();
    let schema = registry.seal().unwrap();
    let (mut server, mut client) = (Server::new(schema.clone()), cityrp_net::Client::new(schema));
    let player = server.join().unwrap();
    server.receive(player, &client.poll_message().unwrap()).unwrap();
    let round = |price: u32| {
        let mut count = allocations(|| _ = server.set(Globals, key, [price; 16]).unwrap());
        server.flush(Default::default(), &mut ());
        while let Some(message) = server.poll_message(player) {
            count += allocations(|| client.receive(&message).unwrap());
        }
        assert_eq!(client.get(Globals, key).unwrap(), Some([price; 16]));
        count
    };
    let counts: Vec<u64> = (0..6).map(round).collect();
    assert_eq!(counts[2..], [0; 4]);
}

#[test]
fn an_idle_flush_never_allocates() {
    let shape = Shape { entities: 100, vars: 8, clients: 4, quartered: true };
    let mut city = City::new(shape, &Script::new(shape));
    city.fill(0);
    assert_eq!(allocations(|| city.flush()), 0);
}
