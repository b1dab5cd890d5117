//! The rounds that passers-by and traffic make: rectangles with rounded corners.

use std::f32::consts::FRAC_PI_2;

use fastrand::Rng;

use super::plan::{BLOCKS, Rect};
use super::vars::Body;

pub struct Route {
    /// The centres of its four corners.
    core: Rect,
    radius: f32,
    is_clockwise: bool,
    travelled: f32,
}

impl Route {
    /// Somewhere on the way around up to `span` by `span` blocks, `inset` from the middle of the street.
    pub fn random(span: i32, inset: i32, radius: i32, random: &mut Rng) -> Self {
        let blocks = [(); 2].map(|()| random.i32(1..=span));
        let first = blocks.map(|count| random.i32(0..=BLOCKS - count));
        let core = Rect::between_streets(first, blocks).grown(-inset - radius);
        let mut route = Self { core, radius: radius as f32, is_clockwise: true, travelled: 0.0 };
        route.advance(random.f32() * route.length());
        route
    }

    /// It goes clockwise at first, which keeps traffic to the right.
    pub fn reversed(self) -> Self {
        Self { is_clockwise: false, ..self }
    }

    pub fn advance(&mut self, length: f32) {
        self.travelled = (self.travelled + if self.is_clockwise { length } else { -length }).rem_euclid(self.length());
    }

    pub fn body(&self) -> Body {
        let Rect { min: [left, top], max: [right, bottom] } = self.core;
        let (mut side, mut along) = (0, self.travelled);
        while side < 3 && along >= self.straight(side) + self.bend() {
            along -= self.straight(side) + self.bend();
            side += 1;
        }
        let [x, y] = [[left, top], [right, top], [right, bottom], [left, bottom]][side].map(|n| n as f32);
        let (straight, facing) = (along.min(self.straight(side)), side as f32 * FRAC_PI_2);
        let heading = facing + (along - straight) / self.radius;
        let x = x + straight * facing.cos() + self.radius * heading.sin();
        let y = y + straight * facing.sin() - self.radius * heading.cos();
        let degrees = heading.to_degrees().round() as i32 + if self.is_clockwise { 0 } else { 180 };
        Body { at: [x, y].map(|n| n.round() as i32), heading: degrees % 360, speed: 0 }
    }

    fn straight(&self, side: usize) -> f32 {
        (self.core.max[side % 2] - self.core.min[side % 2]) as f32
    }

    fn bend(&self) -> f32 {
        self.radius * FRAC_PI_2
    }

    fn length(&self) -> f32 {
        2.0 * (self.straight(0) + self.straight(1)) + 4.0 * self.bend()
    }
}
