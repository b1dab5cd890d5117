//! Runs a test on the noise of many seeds, on all cores.

use std::panic::catch_unwind;

pub fn for_each_seed(default_count: u64, test: fn(&[u8])) {
    let setting = |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let first_seed = setting("CITYRP_FIRST_SEED", 0);
    let end = first_seed + setting("CITYRP_SEEDS", default_count);
    let run = |seed| {
        let mut bytes = vec![0; 1800];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        assert!(catch_unwind(|| test(&bytes)).is_ok(), "seed {seed}");
    };
    let threads = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        (first_seed..first_seed + threads as u64)
            .for_each(|first| _ = scope.spawn(move || (first..end).step_by(threads).for_each(run)));
    });
}
