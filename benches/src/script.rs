//! What changes in a replicated world, and who sees it. bevy_replicon's side includes this file, so it names no library.

use fastrand::Rng;

/// The bits that each var of an entity needs: three coordinates, yaw, health, money, job and a flag.
///
/// A value is a number below `2^bits`. The coordinates are sent as floats, see [`coordinate`]. More vars repeat these.
pub const VAR_BITS: [u32; 8] = [20, 20, 20, 16, 7, 24, 4, 1];

/// The float that a coordinate's value stands for.
pub fn coordinate(value: u32) -> f32 {
    value as f32 / 32.0 - 16_384.0
}

/// The size of a world and of its audience.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Entities, not counting the players.
    pub entities: usize,
    /// Vars that are set on each entity.
    pub vars: usize,
    /// Connected clients.
    pub clients: usize,
    /// Whether each client sees only a quarter of the entities.
    pub quartered: bool,
}

impl Shape {
    /// The world of the comparison.
    pub const USUAL: Self = Self { entities: 2000, vars: 8, clients: 128, quartered: false };

    /// Entities lie scattered on a ring, and each client sees the quarter of it that starts at its own spot.
    pub fn sees(self, client: usize, entity: usize) -> bool {
        let (start, spot) = (client * self.entities / self.clients.max(1), entity * 7919 % self.entities);
        !self.quartered || (spot + self.entities - start) % self.entities < self.entities / 4
    }
}

/// A var takes another value.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Set {
    pub entity: usize,
    pub var: usize,
    pub value: u32,
}

/// Random sets, and the state that they lead to.
#[derive(Debug)]
pub struct Script {
    vars: usize,
    values: Vec<u32>,
    /// Indexes into `values`. Shuffling its start draws cells without repeats.
    deck: Vec<usize>,
    rng: Rng,
}

impl Script {
    /// A world in which every var is set.
    pub fn new(Shape { entities, vars, .. }: Shape) -> Self {
        let mut rng = Rng::with_seed(1);
        let values = (0..entities * vars).map(|cell| rng.u32(..1 << VAR_BITS[cell % vars % 8])).collect();
        Self { vars, values, deck: (0..entities * vars).collect(), rng }
    }

    /// What a var holds after all the sets so far.
    pub fn value(&self, entity: usize, var: usize) -> u32 {
        self.values[entity * self.vars + var]
    }

    /// Changes `count` different values, in no order.
    pub fn next_sets(&mut self, count: usize) -> Vec<Set> {
        let next = |drawn: usize| {
            let pick = self.rng.u32(drawn as u32..self.deck.len() as u32);
            self.deck.swap(drawn, pick as usize);
            let cell = self.deck[drawn];
            let (entity, var) = (cell / self.vars, cell % self.vars);
            self.values[cell] ^= self.rng.u32(1..1 << VAR_BITS[var % 8]);
            Set { entity, var, value: self.values[cell] }
        };
        (0..count).map(next).collect()
    }
}
