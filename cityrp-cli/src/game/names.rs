//! What people are called.

use fastrand::Rng;

const FIRST: [&str; 16] = [
    "Ada", "Bo", "Cleo", "Dev", "Edie", "Finn", "Gus", "Hana", "Ivo", "Juno", "Kit", "Lena", "Milo", "Nia", "Otto",
    "Pia",
];
const LAST: [&str; 8] = ["Alder", "Brook", "Cobble", "Dray", "Eaves", "Flint", "Gable", "Heath"];

/// No two numbers give the same name, and none gives a stranger's.
pub fn of_player(number: usize) -> String {
    match (FIRST[number % FIRST.len()], number / FIRST.len()) {
        (name, 0) => name.into(),
        (name, round) => format!("{name} {}", round + 1),
    }
}

pub fn of_stranger(random: &mut Rng) -> String {
    format!("{} {}", FIRST[random.usize(..FIRST.len())], LAST[random.usize(..LAST.len())])
}
