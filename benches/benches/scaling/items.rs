//! Work that should be linear, as the time for each item at several sizes.

use cityrp_benches::clock::{median, timed};
use cityrp_benches::reload::Reload;
use cityrp_benches::stage::{Stage, registry_for};
use cityrp_net::{Globals, Key, ServerConfig};

const ROUNDS: u32 = 11;

/// Emitting an event to each player alone, and the flush.
fn private_events(players: usize) -> f64 {
    let mut registry = registry_for(players, 0);
    let receipt = registry.var("receipt").global().uint().no_sync().key::<u32>();
    // Only to get the joins over with.
    let config = ServerConfig::default().resync_bytes_per_player(1 << 20).resync_bytes_per_flush(16 << 20);
    let mut stage = Stage::new(&registry, config, players);
    let players = stage.players().to_vec();
    let round = |round| {
        let time = timed(|| {
            players.iter().for_each(|&player| _ = stage.server.emit_to([player], Globals, receipt, round).unwrap());
            stage.flush(&mut ());
        });
        assert_eq!(stage.deliver(), stage.clients().count());
        time
    };
    median((0..ROUNDS).map(round).collect())
}

/// A client's time to set so many vars of one entity, and to clear them.
fn sets_and_clears(vars: usize) -> [f64; 2] {
    let mut registry = registry_for(1, 1);
    let keys: Vec<Key<u32>> = (0..vars).map(|var| registry.var(&format!("var{var}")).uint().key()).collect();
    let mut stage = Stage::new(&registry, ServerConfig::default(), 1);
    let (thing, mut times) = (stage.server.spawn().unwrap(), [Vec::new(), Vec::new()]);
    stage.settle(&mut ());
    for round in 0..ROUNDS {
        for (is_set, times) in [true, false].into_iter().zip(&mut times) {
            for &key in &keys {
                if is_set { stage.server.set(thing, key, round) } else { stage.server.clear(thing, key) }.unwrap();
            }
            stage.flush(&mut ());
            times.push(timed(|| _ = stage.deliver()));
            for client in stage.clients() {
                assert_eq!(client.values(client.entity(thing.index())).count(), if is_set { vars } else { 0 });
            }
        }
    }
    times.map(median)
}

fn reload(clients: usize) -> f64 {
    let round = |_| {
        let mut reload = Reload::new(clients, 4000);
        let time = timed(|| reload.run());
        reload.check();
        time
    };
    median((0..3).map(round).collect())
}

fn print<const N: usize>(work: &str, sizes: [usize; N], times: [f64; N]) {
    for (size, time) in sizes.into_iter().zip(times) {
        let (each, first) = (time / size as f64, times[0] / sizes[0] as f64);
        println!("| {work} | {size} | {:.2} ms | {each:.0} ns | {:.2} |", time / 1e6, each / first);
    }
}

pub fn run() {
    println!("| work | items | time | for each | ratio |\n|---|--:|--:|--:|--:|");
    let (players, vars, clients) = ([128, 1280, 12_800], [1600, 16_000], [100, 1000]);
    print("one private event for each player", players, players.map(private_events));
    let times = vars.map(sets_and_clears);
    print("a client sets the vars of one entity", vars, times.map(|[sets, _]| sets));
    print("a client clears them", vars, times.map(|[_, clears]| clears));
    print("a reload of 4,000 vars, by clients", clients, clients.map(reload));
}
