//! Our side of each row of the comparison, for callgrind to count. Run it through `benches/count`.

use std::hint::black_box;

use cityrp_benches::city::City;
use cityrp_benches::fields;
use cityrp_benches::players::{Player, Roster, players};
use cityrp_benches::script::{Script, Shape};
use cityrp_net::Codec;
use cityrp_net::wire::{from_slice, to_slice};

const WARM_UP_ROUNDS: usize = 4;
const ROUNDS: usize = 10;

/// Callgrind counts only inside this function, and starts a new count each time that it is entered.
#[inline(never)]
fn counted_row(work: &mut dyn FnMut()) {
    work();
    black_box(());
}

fn row(name: &str, mut work: impl FnMut()) {
    println!("{name}");
    counted_row(&mut work);
}

fn bits() {
    let ((widths, values), mut buffer) = (fields::widths_and_values(), vec![0; 8 * fields::FIELDS]);
    let (mut read, mut len) = (values.clone(), 0);
    row("write, run-time widths", || len = fields::write_fields(&widths, &values, &mut buffer).unwrap());
    row("read, run-time widths", || fields::read_fields(&widths, &buffer[..len], &mut read).unwrap());
    let mut records = fields::records();
    row("write, constant widths", || len = fields::write_records(&records, &mut buffer).unwrap());
    row("read, constant widths", || fields::read_records(&buffer[..len], &mut records).unwrap());
}

fn structs<T: Codec>(name: &str, values: &[T]) {
    let mut buffer = vec![0; 1 << 17];
    let messages: Vec<Vec<u8>> = values.iter().map(|value| to_slice(value, &mut buffer).unwrap().to_vec()).collect();
    row(&format!("{name}, encode"), || values.iter().for_each(|value| _ = black_box(to_slice(value, &mut buffer))));
    row(&format!("{name}, decode"), || messages.iter().for_each(|bytes| drop(black_box(from_slice::<T>(bytes)))));
}

fn ticks(name: &str, shape: Shape, percent: usize) {
    let mut script = Script::new(shape);
    let mut city = City::new(shape, &script);
    city.fill(0);
    let count = shape.entities * shape.vars * percent / 100;
    let sets: Vec<_> = (0..WARM_UP_ROUNDS + ROUNDS).map(|_| script.next_sets(count)).collect();
    let mut play = |rounds: &[Vec<_>]| {
        for sets in rounds {
            city.tick(sets);
            city.sent.clear();
        }
    };
    play(&sets[..WARM_UP_ROUNDS]);
    row(name, || play(&sets[WARM_UP_ROUNDS..]));
}

fn join() {
    let mut city = City::new(Shape::USUAL, &Script::new(Shape::USUAL));
    let (client, greeting) = city.new_client();
    row("a join, on the server", || _ = city.admit(&greeting));
    let mut clients = [client];
    row("a join, on the client", || city.deliver(&mut clients));
}

fn main() {
    if !std::env::args().any(|argument| argument == "--count") {
        return;
    }
    bits();
    structs::<Player>("one struct a message", &players());
    structs("1,000 structs a message", &[Roster(players())]);
    for (view, quartered) in [("", false), (", a quarter in view", true)] {
        for percent in [1, 10] {
            ticks(&format!("sets and flush, {percent}% changing{view}"), Shape { quartered, ..Shape::USUAL }, percent);
        }
    }
    join();
}
