//! The whole game as it grows, or with `-- hour` over a long time.

use cityrp_benches::clock::{is_benchmarking, median};
use cityrp_benches::game::Game;
use cityrp_benches::game::plot::Size;

const WARM_UP_TICKS: usize = 240;
const TICKS: usize = 1000;
const TICKS_A_TURN: usize = 40;
const LARGE: Size = Size { clients: 1000, entities: 60_000 };
/// Each client sees as much as in the usual game. With four times as many, an hour would take two to play.
const SMALL: Size = Size { clients: 32, entities: 2000 };

const TICKS_A_MINUTE: usize = 3600;
const TICKS_BETWEEN_JOINS: usize = 300;

/// In megabytes. It is what dropping the server gives back.
fn server_heap(game: Game) -> f64 {
    let server = game.into_server();
    -allocation_counter::measure(|| drop(server)).bytes_current as f64 / 1e6
}

fn main() {
    if is_benchmarking() {
        if std::env::args().any(|argument| argument == "hour") { run_for_an_hour() } else { grow() }
    }
}

fn grow() {
    println!("| clients | entities | in view | median tick | for each client | ratio | worst tick | ratio | heap |");
    println!("|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut runs = [Size::USUAL, LARGE].map(|size| (size, Game::new(size), Vec::new()));
    // They take turns, since a shared machine's speed drifts.
    for _ in 0..(WARM_UP_TICKS + TICKS).div_ceil(TICKS_A_TURN) {
        for (_, game, ticks) in &mut runs {
            ticks.extend((0..TICKS_A_TURN).map(|_| game.tick().server / 1e6));
        }
    }
    let mut first = None;
    for (Size { clients, entities }, mut game, ticks) in runs {
        let ticks = &ticks[WARM_UP_TICKS..][..TICKS];
        let (usual, worst) = (median(ticks.to_vec()), ticks.iter().copied().fold(0.0, f64::max));
        let (each, in_view) = (1e3 * usual / clients as f64, game.check());
        print!("| {clients} | {entities} | {in_view:.0} | {usual:.2} ms | {each:.1} µs | ");
        let (growth, heap) = (each / *first.get_or_insert(each), server_heap(game));
        println!("{growth:.2} | {worst:.2} ms | {:.2} | {heap:.1} MB |", worst / usual);
    }
}

/// An hour, in which a client is replaced every five seconds and the schema is reloaded every minute.
fn run_for_an_hour() {
    let (mut game, mut heap) = (None, 0);
    let mut count = |work: &mut dyn FnMut()| {
        heap += allocation_counter::measure(work).bytes_current;
        heap as f64 / 1e6
    };
    count(&mut || game = Some(Game::new(SMALL)));
    let mut game = game.unwrap();
    println!("| minutes | heap of the server and all clients |\n|--:|--:|");
    for minute in 1..=60 {
        let heap = count(&mut || {
            game.reload();
            for tick in (minute - 1) * TICKS_A_MINUTE..minute * TICKS_A_MINUTE {
                if tick.is_multiple_of(TICKS_BETWEEN_JOINS) {
                    game.replace(tick / TICKS_BETWEEN_JOINS % SMALL.clients);
                }
                game.tick();
            }
        });
        if minute == 1 || minute.is_multiple_of(5) {
            println!("| {minute} | {heap:.1} MB |");
        }
    }
    game.check();
    println!("\nThe server ends with {:.1} MB.", server_heap(game));
}
