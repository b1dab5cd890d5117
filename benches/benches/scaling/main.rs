//! How costs grow. Name parts after `--` to run only those.

mod compact;
mod edits;
mod hidden;
mod items;
mod personal;
mod ticks;
mod upheavals;

use cityrp_benches::clock::is_benchmarking;

const PARTS: [(&str, fn()); 7] = [
    ("ticks", ticks::run),
    ("personal", personal::run),
    ("upheavals", upheavals::run),
    ("items", items::run),
    ("hidden", hidden::run),
    ("edits", edits::run),
    ("compact", compact::run),
];

fn main() {
    if !is_benchmarking() {
        return;
    }
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|part| part == name) {
            run();
            println!();
        }
    }
}
