//! What a save of 128 players costs in PostgreSQL by how much is stored, and what the tick pays beside SQLite.
//!
//! Run it through `.ci/postgres`.

mod city;
#[path = "../tests/store/place.rs"]
mod place;

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use self::city::{City, fill, milliseconds};
use self::place::Backend;

const PLAYERS: usize = 128;
const SAMPLES: usize = 1001;

/// The store's thread wakes during a tick, and on few cores the wall clock would count its work too.
fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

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
    // A tick is timed after one of its own kind, since what ran before decides what the caches hold.
    let tick = |city: &mut City| [(); 2].map(|()| city.time_tick(thread_time))[1];
    let ticks = (0..SAMPLES).map(|_| (tick(&mut file), tick(&mut large))).unzip();
    let rows: [(_, (Vec<_>, Vec<_>)); 2] = [
        ("a save, among 1,000 and 1,000,000 records", saves),
        ("the tick's processor time among 1,000,000, with SQLite and PostgreSQL", ticks),
    ];
    for (name, (mut first, mut second)) in rows {
        println!("{name}");
        for percentile in [10, 50, 90] {
            let (first, second) = (milliseconds(&mut first, percentile), milliseconds(&mut second, percentile));
            println!("  percentile {percentile}: {first:.3} ms, {second:.3} ms, ratio {:.2}", second / first);
        }
    }
}
