//! What a save costs, by how much has changed and how much is stored, and how much of that the tick pays.

mod city;

use std::time::{Duration, Instant};

use self::city::{City, fill, milliseconds};

const SAVES: usize = 101;
const TICKS: usize = 1001;

fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let [mut small, mut large] = [1024, 100_000].map(|records| {
        let path = folder.path().join(format!("{records}.db"));
        fill(&path, records);
        City::with_players(&path, records, 1024)
    });

    println!("median ms until a save is on the disk\nchanged players  1,024 records  100,000 records  ratio");
    let mut save_of_128 = 0.0;
    for players in [0, 1, 16, 128, 1024] {
        // In turns, so that a busy moment falls on both.
        let (mut few, mut many): (Vec<_>, Vec<_>) =
            (0..SAVES).map(|_| (small.time_save(players), large.time_save(players))).unzip();
        let (few, many) = (milliseconds(&mut few, 50), milliseconds(&mut many, 50));
        println!("{players:15}  {few:13.4}  {many:15.4}  {:5.2}", many / few);
        save_of_128 = if players == 128 { many } else { save_of_128 };
    }
    let start = Instant::now();
    let mut ticks: Vec<Duration> = (0..TICKS).map(|_| large.time_tick(|| start.elapsed())).collect();
    let [median, high, worst] = [50, 99, 100].map(|percentile| milliseconds(&mut ticks, percentile));
    println!("\nthe tick's share for 128 changed players, 100,000 records");
    println!("median {median:.3} ms, 99th percentile {high:.3} ms, worst {worst:.3} ms");
    println!("the median is {:.1}% of the whole save", 100.0 * median / save_of_128);
}
