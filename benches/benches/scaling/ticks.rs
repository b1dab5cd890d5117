//! What a server's tick costs when one thing is ten times as large. The cases take turns, and the median counts.

use cityrp_benches::city::City;
use cityrp_benches::clock::{median, timed};
use cityrp_benches::script::{Script, Shape};

const ROUNDS: usize = 101;
const TICKS_A_ROUND: usize = 10;

/// A name, a world and the sets in each tick. The first case is what the others are set against.
type Case = (&'static str, Shape, usize);

fn compare(cases: &[Case]) {
    let set_up = |&(_, shape, _): &Case| {
        let script = Script::new(shape);
        let mut city = City::new(shape, &script);
        (city.fill(1), city, script, Vec::new())
    };
    let mut worlds: Vec<_> = cases.iter().map(set_up).collect();
    for _ in 0..ROUNDS {
        for ((clients, city, script, times), &(_, _, count)) in worlds.iter_mut().zip(cases) {
            for _ in 0..TICKS_A_ROUND {
                let sets = script.next_sets(count);
                times.push(timed(|| city.tick(&sets)));
                city.deliver(clients);
            }
        }
    }
    let mut first = None;
    for ((clients, city, script, times), (name, ..)) in worlds.into_iter().zip(cases) {
        city.check(&clients, &script);
        let time = median(times);
        println!("| {name} | {:.1} µs | {:.2} |", time / 1e3, time / *first.get_or_insert(time));
    }
}

pub fn run() {
    let usual = Shape::USUAL;
    println!("| tick | time | ratio |\n|---|--:|--:|");
    compare(&[
        ("idle, 800 entities", Shape { entities: 800, ..usual }, 0),
        ("idle, 8,000 entities", Shape { entities: 8000, ..usual }, 0),
    ]);
    compare(&[
        ("160 sets, 2,000 entities, 8 vars, 128 clients", usual, 160),
        ("20,000 entities", Shape { entities: 20_000, ..usual }, 160),
        ("80 vars", Shape { vars: 80, ..usual }, 160),
        ("1,280 clients", Shape { clients: 1280, ..usual }, 160),
        ("1,600 sets", usual, 1600),
    ]);
}
