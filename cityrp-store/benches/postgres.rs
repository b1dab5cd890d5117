//! What a save of 128 players costs in PostgreSQL by how much is stored, and what the tick pays beside SQLite.
//!
//! Run it through `.ci/postgres`.

mod city;
#[path = "../tests/store/place.rs"]
mod place;

use self::city::{City, fill, milliseconds};
use self::place::Backend;

const PLAYERS: usize = 128;
const SAMPLES: usize = 1001;

fn main() {
    let places = [(Backend::Postgres, 1000), (Backend::Postgres, 1_000_000), (Backend::Sqlite, 1_000_000)];
    let places = places.map(|(backend, records)| (backend.create(), records));
    places.iter().for_each(|(place, records)| fill(place, *records));
    // Otherwise the server would catch up with the filling during the samples.
    places[0].0.psql("VACUUM ANALYZE");
    places[0].0.psql("CHECKPOINT");
    let [mut small, mut large, mut file] =
        places.each_ref().map(|(place, records)| City::with_players(place, *records, PLAYERS));

    // In turns, so that a busy moment falls on both.
    let saves = (0..SAMPLES).map(|_| (small.time_save(PLAYERS), large.time_save(PLAYERS))).unzip();
    let ticks = (0..SAMPLES).map(|_| (file.time_tick(), large.time_tick())).unzip();
    let rows: [(_, (Vec<_>, Vec<_>)); 2] = [
        ("a save, among 1,000 and 1,000,000 records", saves),
        ("the tick's share among 1,000,000, with SQLite and PostgreSQL", ticks),
    ];
    for (name, (mut first, mut second)) in rows {
        println!("{name}");
        for percentile in [10, 50, 90] {
            let (first, second) = (milliseconds(&mut first, percentile), milliseconds(&mut second, percentile));
            println!("  percentile {percentile}: {first:.3} ms, {second:.3} ms, ratio {:.2}", second / first);
        }
    }
}
