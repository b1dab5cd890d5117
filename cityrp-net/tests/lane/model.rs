//! What was true at each flush, and what a client may therefore hold.

use std::collections::BTreeMap;
use std::ops::Range;

use cityrp_net::{Client, Entity, Lifecycle, Player, Registry, Server, Value, World};

pub const PUBLIC: [&str; 6] = ["x", "y", "cargo", "seen", "spared", "paint"];
const CHECKED: [&str; 9] = ["x", "y", "cargo", "seen", "spared", "paint", "wind", "fuel", "breath"];
/// Only a whole entity's state brings these, so a client's are always of one flush.
const TOGETHER: Range<usize> = 0..3;
const SECRET: Range<usize> = 7..9;

/// Each `edition` has other var ids, and some have another lane for `seen`.
pub fn registry(edition: u32, is_external: bool) -> Registry {
    let mut registry = Registry::new();
    registry.lifecycle(if is_external { Lifecycle::External } else { Lifecycle::Managed });
    (0..edition % 3).for_each(|number| _ = registry.var(&format!("extra{number}")).uinteger(3).unreliable());
    registry.var("serial").uinteger(16);
    registry.var("x").uinteger(12).unreliable().smooth();
    registry.var("y").float().unreliable().priority(4.0);
    let seen = registry.var("seen").uinteger(12).pvs().smooth();
    (edition % 4 != 3).then(|| seen.unreliable());
    registry.var("spared").uinteger(12).omit().unreliable();
    registry.var("cargo").string().unreliable().priority(0.25);
    registry.var("paint").uinteger(12);
    registry.var("fuel").uinteger(12).owner().unreliable().smooth();
    registry.var("breath").local_player().uinteger(12).unreliable();
    registry.var("walked").local_player().uinteger(16).unreliable();
    registry.var("wind").global().uinteger(12).unreliable();
    registry.var("honk").uinteger(1).no_sync();
    registry.var("stride").player().uinteger(16).input();
    registry
}

/// The globals have 0.
pub type Serial = u64;

pub fn number(value: Option<Value>) -> Option<u64> {
    value?.as_int().map(|number| number as u64)
}

pub fn serial(world: &World, entity: Option<Entity>) -> Option<Serial> {
    if entity.is_none() { Some(0) } else { number(world.get(entity, "serial").ok()?) }
}

/// For each of `CHECKED`, a digest of its bits, or 0 if it is unset.
type Values = [u64; CHECKED.len()];

fn values(world: &World, entity: Option<Entity>) -> Values {
    let mut values = Values::default();
    for (var, bits) in world.encoded_values(entity) {
        // Only text is longer, and that repeats itself.
        let digest =
            || bits.as_bytes().iter().take(6).fold(bits.len() as u64, |digest, &byte| digest << 8 | u64::from(byte));
        CHECKED.iter().position(|&name| name == var.name()).into_iter().for_each(|at| values[at] = digest());
    }
    values
}

/// One entity at one flush.
#[derive(PartialEq)]
struct Frame {
    values: Values,
    owner: Option<Player>,
    /// A bit for each player's index.
    viewers: u32,
}

/// For each entity, every state that it has been in.
#[derive(Default)]
pub struct Model(BTreeMap<Serial, Vec<Frame>>);

/// For one client, the earliest state that each var of each entity can be of.
#[derive(Default)]
pub struct Progress(BTreeMap<Serial, [usize; CHECKED.len()]>);

impl Model {
    /// Call it after each flush.
    pub fn record(&mut self, server: &Server) {
        [None].into_iter().chain(server.entities().map(Some)).for_each(|entity| self.record_one(server, entity));
    }

    /// Call it before a despawn too: an event brings its entity's last values.
    pub fn record_one(&mut self, server: &Server, entity: Option<Entity>) {
        let sees = |&player: &Player| entity.is_none_or(|entity| server.exists_for(player, entity));
        let (owner, viewers) =
            (entity.and_then(|it| server.owner(it)), server.players().filter(sees).map(|it| 1 << it.index()).sum());
        let frame = Frame { values: values(server, entity), owner, viewers };
        let frames = self.0.entry(serial(server, entity).unwrap()).or_default();
        if frames.last() != Some(&frame) {
            frames.push(frame);
        }
    }

    /// Each value that the client has was true when it could know it, and no earlier than the last that it had.
    pub fn check(&self, (player, client): (Player, &Client), progress: &mut Progress) {
        for entity in [None].into_iter().chain(client.entities().map(Some)) {
            let Some(serial) = serial(client, entity) else { continue };
            let (held, frames) = (values(client, entity), &self.0[&serial]);
            let earliest = progress.0.entry(serial).or_default();
            // A secret is taken away, and what a client was spared at a creation stays unset.
            let singles = (TOGETHER.end..CHECKED.len()).filter(|&at| held[at] != 0).map(|at| at..at + 1);
            for vars in singles.chain([TOGETHER]) {
                let fits = |frame: &Frame| {
                    frame.values[vars.clone()] == held[vars.clone()]
                        && frame.viewers & 1 << player.index() != 0
                        && (!SECRET.contains(&vars.start) || frame.owner == Some(player))
                };
                let later = frames[earliest[vars.start]..].iter().position(fits);
                let names = &CHECKED[vars.clone()];
                earliest[vars.start] += later.unwrap_or_else(|| panic!("{names:?} of {serial}: old, mixed or secret"));
            }
        }
    }
}

/// The client has exactly what it is due, but for the vars that `is_excused` lets it lack on an entity.
pub fn check_end(server: &Server, (player, client): (Player, &Client), is_excused: impl Fn(Entity, &str) -> bool) {
    let shown: Vec<Entity> = server.entities().filter(|&entity| server.exists_for(player, entity)).collect();
    assert!(client.entities().map(Entity::index).eq(shown.iter().map(|entity| entity.index())));
    assert_eq!(values(client, None), values(server, None));
    for entity in shown {
        let [mut due, mut held] = [values(server, Some(entity)), values(client, client.entity(entity.index()))];
        if server.owner(entity) != Some(player) {
            due[SECRET].fill(0);
        }
        for at in (0..CHECKED.len()).filter(|&at| is_excused(entity, CHECKED[at])) {
            (due[at], held[at]) = (0, 0);
        }
        assert_eq!(held, due, "at {} for {}", entity.index(), player.index());
    }
}
