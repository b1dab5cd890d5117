//! The map: a grid of streets on an island, with buildings and parks between them.

use cityrp_net::Codec;
use fastrand::Rng;

use super::motion::{Point, ahead};

pub const BLOCKS: i32 = 5;
/// From the middle of one street to the middle of the next.
pub const PITCH: i32 = 4800;
/// From the middle of a street to its kerb.
pub const KERB: i32 = 560;
pub const PAVEMENT: i32 = 320;
const WALL: i32 = 40;
const PARKS: [Point; 4] = [[2, 3], [0, 1], [3, 0], [4, 4]];

#[derive(Codec, Clone, Debug)]
pub struct Plan {
    pub shore: Rect,
    #[codec(bits = 16)]
    pub kerb: i32,
    #[codec(bits = 16)]
    pub pavement: i32,
    #[codec(max_len = 64)]
    pub blocks: Vec<Block>,
    #[codec(max_len = 255)]
    pub buildings: Vec<Building>,
}

#[derive(Codec, Clone, Debug)]
pub struct Block {
    pub kerb: Rect,
    pub is_park: bool,
}

#[derive(Codec, Clone, Debug)]
pub struct Building {
    pub walls: Rect,
    pub room: Rect,
    /// Where one can stand while passing through the wall.
    pub doorway: Rect,
    /// The heading of whoever comes out.
    #[codec(bits = 10)]
    pub facing: i32,
    pub storeys: u8,
}

#[derive(Codec, Clone, Copy, Debug)]
pub struct Rect {
    #[codec(bits = 16)]
    pub min: Point,
    #[codec(bits = 16)]
    pub max: Point,
}

impl Plan {
    pub fn new(random: &mut Rng) -> Self {
        let shore = Rect::between_streets([0, 0], [BLOCKS, BLOCKS]).grown(KERB + 2 * PAVEMENT);
        let mut plan = Self { shore, kerb: KERB, pavement: PAVEMENT, blocks: Vec::new(), buildings: Vec::new() };
        for cell in (0..BLOCKS * BLOCKS).map(|n| [n % BLOCKS, n / BLOCKS]) {
            let (kerb, is_park) = (Rect::between_streets(cell, [1, 1]).grown(-KERB), PARKS.contains(&cell));
            plan.blocks.push(Block { kerb, is_park });
            if !is_park {
                plan.build_on(kerb.grown(-PAVEMENT), random);
            }
        }
        plan
    }

    /// Two rows of three or four, with an alley between them.
    fn build_on(&mut self, Rect { min: [left, top], max: [right, bottom] }: Rect, random: &mut Rng) {
        let alley = (top + bottom) / 2 + random.i32(-250..250);
        for (top, bottom, facing) in [(top, alley - 130, 270), (alley + 130, bottom, 90)] {
            let count = random.i32(3..=4);
            let mut cuts: Vec<_> = (0..=count).map(|cut| left + (right - left) * cut / count).collect();
            cuts[1] += random.i32(-60..60);
            for cut in cuts.windows(2) {
                let walls = Rect { min: [cut[0], top], max: [cut[1], bottom] };
                let (x, y) = ((cut[0] + cut[1]) / 2, if facing == 90 { bottom } else { top });
                let doorway = Rect { min: [x - 65, y - 90], max: [x + 65, y + 90] };
                let storeys = random.u8(2..=5);
                self.buildings.push(Building { walls, room: walls.grown(-WALL), doorway, facing, storeys });
            }
        }
    }
}

impl Building {
    /// A point so far in front of the door.
    pub fn outside(&self, length: i32) -> Point {
        let Rect { min, max } = self.doorway;
        ahead([(min[0] + max[0]) / 2, (min[1] + max[1]) / 2], self.facing, length)
    }
}

impl Rect {
    pub fn between_streets(first: Point, blocks: Point) -> Self {
        Self { min: first.map(|n| n * PITCH), max: [0, 1].map(|axis| (first[axis] + blocks[axis]) * PITCH) }
    }

    pub fn grown(self, by: i32) -> Self {
        Self { min: self.min.map(|n| n - by), max: self.max.map(|n| n + by) }
    }

    pub fn holds(&self, [x, y]: Point, margin: i32) -> bool {
        let (min, max) = (self.min, self.max);
        x >= min[0] - margin && x <= max[0] + margin && y >= min[1] - margin && y <= max[1] + margin
    }
}
