//! What the plugin costs a server: `cargo bench`. Each line is a ratio of CPU times that are taken in turns.

use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use cityrp_bevy::net::{Client, ClientConfig, Features, Goodbye, Layout, Player, Registry, Server};
use cityrp_bevy::prelude::*;
use cityrp_bevy::{Applied, ServerTransport};
use cpu_time::ThreadTime;

const ROUNDS: usize = 21;

#[derive(Component, NetVars, Default)]
struct Position {
    x: f32,
    y: f32,
    z: f32,
}

#[derive(Component, NetVars, Default)]
struct Prop {
    health: u8,
    name: String,
}

/// Real clients, which listen until they have the world. From then on their messages are dropped unread.
#[derive(Default)]
struct Crowd(Vec<(Player, Client)>);

impl Crowd {
    fn join(&mut self, server: &mut Server, count: usize) {
        let client = || Client::with_config(Default::default(), ClientConfig::default().features(Features::NONE));
        self.0.extend((0..count).map(|_| (server.join().unwrap(), client())));
    }

    fn exchange(&mut self, server: &mut Server) {
        for (player, client) in &mut self.0 {
            while let Some(message) = server.poll_message(*player) {
                if !client.is_bootstrapped() {
                    client.receive(&message).unwrap();
                }
            }
            std::iter::from_fn(|| client.poll_message()).for_each(|message| server.receive(*player, &message).unwrap());
        }
    }

    fn has_the_world(&self) -> bool {
        self.0.iter().all(|(_, client)| client.is_bootstrapped())
    }
}

struct Shared(Arc<Mutex<Crowd>>);

impl ServerTransport for Shared {
    fn receive(&mut self, _: &mut World, _: &mut Server, _: Duration, _: Option<&mut Vec<Applied>>) {}

    fn send(&mut self, _: &mut World, server: &mut Server) {
        self.0.lock().unwrap().exchange(server);
    }

    fn shut_down(&mut self, _: &mut Server, _: &Goodbye) {}

    fn connections(&self) -> usize {
        self.0.lock().unwrap().0.len()
    }
}

fn layout() -> Layout {
    Layout::new(128, 15).unwrap()
}

/// Each update has one fixed tick, in which the first `movers` move.
fn game(entities: usize, movers: usize) -> App {
    let mut app = App::new();
    app.add_plugins(TimePlugin).insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    app.add_systems(FixedUpdate, move |mut all: Query<&mut Position>| {
        all.iter_mut().take(movers).for_each(|mut it| it.x += 1.0)
    });
    app.world_mut().spawn_batch((0..entities).map(|_| (Replicated, Position::default(), Prop::default()))).count();
    app
}

fn with_change_detection(mut app: App) -> impl FnMut() {
    fn detect<T: Component>(changed: Query<&T, Changed<T>>) {
        changed.iter().for_each(|it| _ = black_box(it));
    }
    app.add_systems(PostUpdate, (detect::<Position>, detect::<Prop>));
    move || app.update()
}

fn with_plugin(mut app: App, clients: usize) -> impl FnMut() {
    let crowd = Arc::new(Mutex::new(Crowd::default()));
    app.add_plugins(NetPlugin).replicate::<Position>().replicate::<Prop>().netvars().layout(layout());
    Serve::new(Shared(crowd.clone())).apply(app.world_mut()).unwrap();
    crowd.lock().unwrap().join(app.world_mut().resource_mut::<NetServer>().core_mut(), clients);
    assert!((0..10_000).any(|_| {
        app.update();
        crowd.lock().unwrap().has_the_world()
    }));
    move || app.update()
}

/// The same sets, made by hand on a server with no Bevy.
fn without_bevy(entities: usize, movers: usize, clients: usize) -> impl FnMut() {
    let mut registry = Registry::new();
    Position::register(registry.layout(layout()));
    Prop::register(&mut registry);
    let (mut server, mut crowd, mut ticks) = (Server::new(registry.seal().unwrap()), Crowd::default(), 0u16);
    let all: Vec<_> = (0..entities).map(|_| server.spawn_from(&Position::default()).unwrap()).collect();
    all.iter().for_each(|&entity| Prop::default().write(&mut server, entity).unwrap());
    crowd.join(&mut server, clients);
    let mut tick = move || {
        ticks += 1;
        all[..movers].iter().for_each(|&entity| _ = server.set(entity, Position::X, f32::from(ticks)).unwrap());
        server.flush(Duration::from_millis(15) * ticks.into(), &mut ());
        crowd.exchange(&mut server);
        crowd.has_the_world()
    };
    assert!((0..10_000).any(|_| tick()));
    move || _ = tick()
}

fn compare(what: &str, (mut ours, mut theirs): (impl FnMut(), impl FnMut()), updates: u32) {
    let time = |update: &mut dyn FnMut()| {
        update();
        let start = ThreadTime::now();
        (0..updates).for_each(|_| update());
        start.elapsed().as_secs_f64() * 1e6 / f64::from(updates)
    };
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| (time(&mut ours), time(&mut theirs))).collect();
    rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let (ours, theirs) = rounds[ROUNDS / 2];
    println!("{what}: {ours:.1} µs against {theirs:.1} µs, {:.2} times", ours / theirs);
}

fn main() {
    for entities in [0, 20_000] {
        let apps = (with_plugin(game(entities, 0), 16), with_change_detection(game(entities, 0)));
        compare(&format!("{entities} idle entities and 16 clients, against `Changed` alone"), apps, 500);
    }
    let servers = (with_plugin(game(8000, 1000), 128), without_bevy(8000, 1000, 128));
    compare("8000 entities, 1000 moving and 128 clients, against no Bevy", servers, 50);
}
