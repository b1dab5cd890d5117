//! Plays the comparison's script on bevy_replicon.
//!
//! It plays one round for each line of standard input, and answers with the server's nanoseconds, the client's and the
//! bytes sent. A client that ends up wrong is a panic.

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

use self::apps::{Host, Layout};
use self::script::{Script, Shape};

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let layout = |name| if name == "grouped" { Layout::Grouped } else { Layout::Apart };
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["game"] => games(),
        [name, "tick", sets] => ticks(sets.parse().unwrap(), Shape::USUAL, layout(name)),
        [name, "tick", sets, "quartered"] => {
            ticks(sets.parse().unwrap(), Shape { quartered: true, ..Shape::USUAL }, layout(name))
        }
        [name, "join"] => joins(Shape { clients: 0, ..Shape::USUAL }, layout(name)),
        _ => {
            panic!("usage: replicon game | replicon apart|grouped tick SETS [quartered] | replicon apart|grouped join")
        }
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

fn ticks(count: usize, shape: Shape, layout: Layout) {
    let mut script = Script::new(shape);
    let mut host = Host::new(shape, layout, &script);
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

fn joins(shape: Shape, layout: Layout) {
    let script = Script::new(shape);
    let mut host = Host::new(shape, layout, &script);
    for _ in stdin().lines() {
        // Setting up a client's systems is not part of a join.
        let mut client = apps::new_app(shape, layout);
        client.update();
        let greeting = timed(|| {
            client.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
            client.update();
        });
        let mut link = Entity::PLACEHOLDER;
        let server = timed(|| {
            link = host.app.world_mut().spawn(ConnectedClient { max_size: 1200 }).id();
            for (channel, message) in client.world_mut().resource_mut::<ClientMessages>().drain_sent() {
                host.app.world_mut().resource_mut::<ServerMessages>().insert_received(link, channel, message);
            }
            host.app.update();
        });
        let bytes = host.sent_bytes();
        for (_, channel, message) in host.app.world_mut().resource_mut::<ServerMessages>().drain_sent() {
            client.world_mut().resource_mut::<ClientMessages>().insert_received(channel, message);
        }
        let applying = timed(|| client.update());
        host.check(0, &client, &script);
        host.app.world_mut().despawn(link);
        host.app.update();
        println!("{} {} {bytes}", server.as_nanos(), (greeting + applying).as_nanos());
    }
}
