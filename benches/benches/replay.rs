//! Replays a recorded match, already parsed, from the folder that `CITYRP_TRACES` names.

use std::path::Path;

use cityrp_benches::clock::{is_benchmarking, median, timed};
use cityrp_cli::input::{self, Lines};
use cityrp_cli::trace::read_op;
use cityrp_net::harness::{Op, Script};
use cityrp_net::{Bytes, Client, Player, Registry, Server, Value, World};

const ROUNDS: usize = 9;

/// Plays the ops, and returns the server with what it sent to the first player.
fn serve(registry: &Registry, ops: &[Op], greeting: &[u8]) -> (Server, Vec<Bytes>) {
    let (mut server, mut script) = (Server::new(registry.seal().unwrap()), Script::new(registry.clone()));
    let (mut viewer, mut messages) = (None::<Player>, Vec::new());
    for op in ops {
        match *op {
            Op::Tick { time } => {
                script.flush(&mut server, time);
                messages.extend(server.drain_messages().map(|(_, message)| message));
            }
            Op::Join { slot, user_id } if viewer.is_none() => {
                let player = *viewer.insert(server.join_at(slot, user_id).unwrap());
                server.receive(player, greeting).unwrap();
            }
            _ => script.apply(&mut server, op).unwrap(),
        }
    }
    (server, messages)
}

fn state(world: &World) -> Vec<(u32, &str, Value)> {
    let values = |entity| world.values(entity).map(move |(var, value)| (entity, var.name(), value));
    world.entities().flat_map(values).map(|(entity, name, value)| (entity.index(), name, value)).collect()
}

fn main() {
    let Some(folder) = std::env::var_os("CITYRP_TRACES").filter(|_| is_benchmarking()) else {
        return println!("replay: skipped; it runs under `cargo bench`, with CITYRP_TRACES naming the match's folder");
    };
    let (registry, schema) = input::load_schema(&Path::new(&folder).join("hl2dm.toml")).unwrap();
    let mut lines = Lines::new("hl2dm", input::open(&Path::new(&folder).join("hl2dm.jsonl.gz"), false).unwrap());
    let ops: Vec<Op> = std::iter::from_fn(|| read_op(&mut lines).unwrap()).collect();
    let sets: usize = ops.iter().map(|op| if let Op::Set { vars, .. } = op { vars.len() } else { 0 }).sum();

    let round = |_| {
        let (mut client, mut served) = (Client::new(schema.clone()), None);
        let greeting = client.poll_message().unwrap();
        let serving = timed(|| served = Some(serve(&registry, &ops, &greeting)));
        let (server, messages) = served.unwrap();
        let applying = timed(|| {
            for message in &messages {
                client.receive(message).unwrap();
                while client.poll_event().is_some() {}
            }
        });
        assert!(state(&client) == state(&server), "the client ended with another state");
        (serving, applying)
    };
    let (serving, applying) = (0..ROUNDS).map(round).unzip();
    for (side, time) in [("server", median(serving)), ("client", median(applying))] {
        println!(
            "replay, {side}: {sets} sets in {:.0} ms, {:.1} million a second",
            time / 1e6,
            sets as f64 / time * 1e3
        );
    }
}
