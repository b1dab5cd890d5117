//! Timing contenders in turn, so that a busy machine slows them alike.

use cityrp_benches::clock::timed;

use crate::report::Figure;

const ROUNDS: usize = 601;
const PASSES_A_ROUND: usize = 2;

/// A name, and one pass over the work. The first contender of a race is cityrp.
pub type Contender<'a> = (&'static str, Box<dyn FnMut() + 'a>);

/// Sets cityrp's time for one of a pass's `items` against that of the fastest peer.
///
/// Every round does the same work and noise only adds to it, so each contender's best round counts.
pub fn race(work: &str, target: f64, items: usize, mut contenders: Vec<Contender<'_>>) -> Figure {
    let mut bests = vec![f64::INFINITY; contenders.len()];
    for _ in 0..ROUNDS {
        for ((_, pass), best) in contenders.iter_mut().zip(&mut bests) {
            // Warms the caches, which the last contender has filled.
            pass();
            *best = best.min(timed(|| (0..PASSES_A_ROUND).for_each(|_| pass())) / (PASSES_A_ROUND * items) as f64);
        }
    }
    let times: Vec<(&str, f64)> = contenders.iter().map(|(name, _)| *name).zip(bests).collect();
    let all: Vec<String> = times.iter().map(|(name, time)| format!("{name} {time:.2}")).collect();
    eprintln!("{work}, ns: {}", all.join("; "));
    let &(peer, theirs) = times[1..].iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
    Figure { work: work.into(), peer, ours: times[0].1, theirs, unit: "ns", target }
}
