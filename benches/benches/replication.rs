//! Ticks and joins, on each side.

use std::time::Duration;

use cityrp_benches::city::City;
use cityrp_benches::clock::timed;
use cityrp_benches::script::{Script, Shape};
use criterion::Criterion;

const SIDES: [&str; 2] = ["server", "client"];

/// Benchmarks each side's part of the rounds that `set_up` makes.
fn bench_sides<R: FnMut() -> [f64; 2]>(criterion: &mut Criterion, name: &str, set_up: impl Fn() -> R) {
    let mut round = None;
    for (at, side) in SIDES.into_iter().enumerate() {
        criterion.bench_function(&format!("{name}/{side}"), |bencher| {
            let round = round.get_or_insert_with(&set_up);
            bencher.iter_custom(|count| Duration::from_nanos((0..count).map(|_| round()[at] as u64).sum()));
        });
    }
}

fn ticks(shape: Shape, percent: usize) -> impl FnMut() -> [f64; 2] {
    let mut script = Script::new(shape);
    let mut city = City::new(shape, &script);
    let mut clients = city.fill(1);
    move || {
        let sets = script.next_sets(shape.entities * shape.vars * percent / 100);
        [timed(|| city.tick(&sets)), timed(|| city.deliver(&mut clients))]
    }
}

fn joins() -> impl FnMut() -> [f64; 2] {
    let mut city = City::new(Shape::USUAL, &Script::new(Shape::USUAL));
    move || {
        let ((client, greeting), mut player) = (city.new_client(), None);
        let mut clients = [client];
        let times = [timed(|| player = Some(city.admit(&greeting))), timed(|| city.deliver(&mut clients))];
        city.server.leave(player.unwrap()).unwrap();
        times
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (view, quartered) in [("all", false), ("a quarter", true)] {
        for percent in [1, 10] {
            let name = format!("tick, {percent}% changing, {view} in view");
            bench_sides(&mut criterion, &name, || ticks(Shape { quartered, ..Shape::USUAL }, percent));
        }
    }
    bench_sides(&mut criterion, "join", joins);
    criterion.final_summary();
}
