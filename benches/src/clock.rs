//! Timing that other programs on the machine disturb little.

use cpu_time::ThreadTime;

/// The nanoseconds for which `work` ran on a core.
pub fn timed(work: impl FnOnce()) -> f64 {
    let start = ThreadTime::now();
    work();
    start.elapsed().as_nanos() as f64
}

/// The middle one of at least one sample.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// False under `cargo test --all-targets`, which runs the benchmarks unoptimised.
pub fn is_benchmarking() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}
