//! The worst tick, until all is quiet, after a call that concerns every client and every entity.
//!
//! It is set against a busy tick: a tenth of the values of 2,000 entities with 8 vars, or of ten times as many.

use cityrp_benches::city::City;
use cityrp_benches::clock::{median, timed};
use cityrp_benches::script::{Script, Shape};
use cityrp_benches::stage::{Stage, registry_for};
use cityrp_net::{Entity, Query, Server, ServerConfig, Value};

const CLIENTS: usize = Shape::USUAL.clients;
const BUSY_TICKS: usize = 31;

/// Each row's name, and the time of its worst tick.
type Rows = Vec<(&'static str, f64)>;

fn busy_tick(entities: usize) -> f64 {
    let shape = Shape { entities, ..Shape::USUAL };
    let mut script = Script::new(shape);
    let mut city = City::new(shape, &script);
    let mut clients = city.fill(1);
    let tick = |_| {
        let sets = script.next_sets(entities * shape.vars / 10);
        let time = timed(|| city.tick(&sets));
        city.deliver(&mut clients);
        time
    };
    let time = median((0..BUSY_TICKS).map(tick).collect());
    city.check(&clients, &script);
    time
}

/// Entities with a var of each audience, which every client has been sent as far as it may.
struct Town {
    stage: Stage,
    things: Vec<Entity>,
}

impl Town {
    fn new(entities: usize, quartered: bool) -> Self {
        let mut registry = registry_for(CLIENTS, entities);
        registry.var("spot").uint().pvs();
        registry.var("file").uint().filter();
        registry.var("code").uint().group("staff");
        registry.var("noise").uint().omit();
        let mut stage = Stage::new(&registry, ServerConfig::default(), CLIENTS);
        let things: Vec<_> = (0..entities).map(|_| stage.server.spawn().unwrap()).collect();
        let (shape, players) = (Shape { entities, quartered, ..Shape::USUAL }, stage.players().to_vec());
        for (at, &thing) in things.iter().enumerate() {
            for name in ["spot", "file", "code", "noise"] {
                stage.server.set(thing, name, Value::from(thing.index())).unwrap();
            }
            for (_, &player) in players.iter().enumerate().filter(|&(client, _)| !shape.sees(client, at)) {
                stage.server.set_visible(player, thing, false).unwrap();
            }
        }
        stage.settle(&mut ());
        Self { stage, things }
    }

    /// `passes` is what every filter answers.
    fn worst_tick(&mut self, passes: bool, calls: impl FnOnce(&mut Server, &[Entity])) -> f64 {
        let (stage, mut host) = (&mut self.stage, |_: &Query| passes);
        let mut worst = timed(|| {
            calls(&mut stage.server, &self.things);
            stage.flush(&mut host);
        });
        stage.deliver();
        while stage.server.next_wakeup().is_some() {
            worst = worst.max(timed(|| stage.flush(&mut host)));
            stage.deliver();
        }
        worst
    }

    fn check(&self, name: &str, is_held: bool) {
        for client in self.stage.clients() {
            for index in self.things.iter().map(|thing| thing.index()) {
                assert_eq!(client.get(client.entity(index).unwrap(), name), Ok(is_held.then(|| index.into())));
            }
        }
    }

    fn invalidate(&mut self, name: &str, passes: bool) -> f64 {
        let time = self.worst_tick(passes, |server, _| server.invalidate(None, None, name).unwrap());
        self.check(name, passes);
        time
    }

    fn set_members(&mut self, are_members: bool) -> f64 {
        let players = self.stage.players().to_vec();
        let time = self.worst_tick(false, |server, _| {
            players.into_iter().for_each(|player| server.set_member("staff", player, are_members).unwrap());
        });
        self.check("code", are_members);
        time
    }

    /// Only the invalidation gives clients the new values, since they were spared the change.
    fn invalidate_omitted(&mut self) -> f64 {
        struct Sparing;
        impl cityrp_net::Host for Sparing {
            fn omits(&mut self, _: &Query<'_>) -> bool {
                true
            }
        }
        self.things.iter().for_each(|&thing| _ = self.stage.server.clear(thing, "noise").unwrap());
        self.stage.settle(&mut ());
        self.check("noise", false);
        for &thing in &self.things {
            self.stage.server.set(thing, "noise", Value::from(thing.index())).unwrap();
        }
        self.stage.settle(&mut Sparing);
        self.check("noise", false);
        let time = self.worst_tick(false, |server, _| server.invalidate(None, None, "noise").unwrap());
        self.check("noise", true);
        time
    }

    fn despawn_all(mut self) -> f64 {
        let time = self.worst_tick(false, |server, things| things.iter().for_each(|&it| server.despawn(it).unwrap()));
        assert!(self.stage.clients().all(|client| client.entities().count() == CLIENTS));
        time
    }
}

fn play(entities: usize) -> Rows {
    let mut town = Town::new(entities, false);
    vec![
        ("a filter var is invalidated: nobody passes", town.invalidate("file", false)),
        ("all newly pass", town.invalidate("file", true)),
        ("all keep it", town.invalidate("file", true)),
        ("all lose it", town.invalidate("file", false)),
        ("all join a group", town.set_members(true)),
        ("all leave it", town.set_members(false)),
        ("an `omit` var is invalidated", town.invalidate_omitted()),
        ("everything is despawned", town.despawn_all()),
        ("with a quarter in view", Town::new(entities, true).despawn_all()),
    ]
}

pub fn run() {
    println!("| worst tick, 128 clients | 8,000 entities | ratio | 80,000 entities | ratio |\n|---|--:|--:|--:|--:|");
    let columns = [1, 10].map(|scale| {
        let mut rows = vec![("a busy tick", busy_tick(2000 * scale))];
        rows.extend(play(8000 * scale));
        rows
    });
    for (at, (name, _)) in columns[0].iter().enumerate() {
        let cell = |rows: &Rows| format!("{:.2} ms | {:.1}", rows[at].1 / 1e6, rows[at].1 / rows[0].1);
        println!("| {name} | {} |", columns.each_ref().map(cell).join(" | "));
    }
}
