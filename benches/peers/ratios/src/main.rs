//! Measures cityrp beside its peers. Run it through `benches/compare`.

mod bit_io;
mod race;
mod replication;
mod report;
mod structs;

use std::process::ExitCode;

use self::report::Figure;

type Group = (&'static str, fn() -> Vec<Figure>);

const GROUPS: [Group; 5] = [
    ("game", replication::game_figures),
    ("bits", bit_io::figures),
    ("structs", structs::figures),
    ("ticks", replication::tick_figures),
    ("join", replication::join_figures),
];

fn main() -> ExitCode {
    let (json, chosen): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|word| word == "--json");
    if chosen.iter().any(|word| GROUPS.iter().all(|(name, _)| name != word)) {
        eprintln!("usage: benches/compare [--json] [game] [bits] [structs] [ticks] [join]");
        return ExitCode::from(2);
    }
    let groups = GROUPS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name));
    let figures: Vec<Figure> = groups.flat_map(|(_, measure)| measure()).collect();
    if json.is_empty() {
        print!("{}", report::table(&figures));
    } else {
        eprint!("{}", report::table(&figures));
        println!("{:#}", report::json(&figures));
    }
    ExitCode::SUCCESS
}
