//! Plays the comparison's script on bevy_replicon.
//!
//! `replicon game`, `replicon tick SETS [quartered]` and `replicon join` play a round for each line of standard input.
//! They answer with the server's nanoseconds, the client's and the bytes sent. A client that ends up wrong is a panic.

mod apps;
mod game;
// Only cityrp's side uses all of it.
#[allow(dead_code)]
#[path = "../../../src/game/plot.rs"]
mod plot;
#[path = "../../../src/script.rs"]
mod script;

use std::io::stdin;
use std::time::Duration;

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::test_app::ServerTestAppExt;
use cpu_time::ProcessTime;

use self::apps::Host;
use self::script::{Script, Shape};

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tick", sets] => ticks(sets.parse().unwrap(), Shape::USUAL),
        ["tick", sets, "quartered"] => ticks(sets.parse().unwrap(), Shape { quartered: true, ..Shape::USUAL }),
        ["game"] => games(),
        ["join"] => joins(Shape { clients: 0, ..Shape::USUAL }),
        _ => panic!("usage: replicon game | replicon tick SETS [quartered] | replicon join"),
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = ProcessTime::now();
    work();
    start.elapsed()
}

fn games() {
    let mut game = game::Game::new(plot::Size::USUAL);
    for _ in stdin().lines() {
        let (server, client, bytes) = game.tick();
        println!("{} {} {bytes}", server.as_nanos(), client.as_nanos());
    }
    game.check();
}

fn ticks(count: usize, shape: Shape) {
    let mut script = Script::new(shape);
    let mut host = Host::new(shape, &script);
    let mut clients: Vec<App> = (0..shape.clients).map(|number| host.connect(number)).collect();
    for _ in stdin().lines() {
        let sets = script.next_sets(count);
        let server = timed(|| {
            sets.iter().for_each(|&set| host.set(set));
            host.app.update();
        });
        let bytes = host.sent_bytes();
        for client in &mut clients {
            host.app.exchange_with_client(client);
            client.update();
        }
        // Without this tick's acknowledgements the server would send the same values again.
        clients.iter_mut().for_each(|client| host.app.exchange_with_client(client));
        println!("{} 0 {bytes}", server.as_nanos());
    }
    clients.iter().enumerate().for_each(|(number, client)| host.check(number, client, &script));
}

fn joins(shape: Shape) {
    let script = Script::new(shape);
    let mut host = Host::new(shape, &script);
    for _ in stdin().lines() {
        let mut client = apps::new_app(shape);
        // The first update sets up the client's systems and greets the server, which is not timed.
        client.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        client.update();
        let link = host.app.world_mut().spawn(ConnectedClient { max_size: 1200 }).id();
        for (channel, message) in client.world_mut().resource_mut::<ClientMessages>().drain_sent() {
            host.app.world_mut().resource_mut::<ServerMessages>().insert_received(link, channel, message);
        }
        let server = timed(|| host.app.update());
        let bytes = host.sent_bytes();
        for (_, channel, message) in host.app.world_mut().resource_mut::<ServerMessages>().drain_sent() {
            client.world_mut().resource_mut::<ClientMessages>().insert_received(channel, message);
        }
        let applying = timed(|| client.update());
        host.check(0, &client, &script);
        host.app.world_mut().despawn(link);
        host.app.update();
        println!("{} {} {bytes}", server.as_nanos(), applying.as_nanos());
    }
}
