//! The two circles around a viewpoint, and where things lie between them.

pub(super) type Point = [f64; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Outside,
    /// Beyond the radius, and within the leaving radius.
    Between,
    Inside,
}

impl Zone {
    pub(super) fn is_near(self, was_near: bool) -> bool {
        self == Self::Inside || (self == Self::Between && was_near)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rings {
    centre: Point,
    /// The squares of the radius and of the leaving radius.
    inner: f64,
    outer: f64,
}

impl Rings {
    /// Everything is outside them.
    pub(super) const NONE: Self = Self { centre: [0.0; 2], inner: -1.0, outer: -1.0 };

    pub(super) fn new(centre: Point, radius: f32, leaving_radius: f32) -> Self {
        let [inner, outer] = [radius, leaving_radius].map(|radius| f64::from(radius) * f64::from(radius));
        Self { centre, inner, outer }
    }

    #[inline(always)]
    pub(super) fn zone(&self, point: Point) -> Zone {
        let distance = self.squared_distance(point);
        // A sum, as the processor cannot predict a branch on either.
        match u8::from(distance <= self.inner) + u8::from(distance <= self.outer) {
            0 => Zone::Outside,
            1 => Zone::Between,
            _ => Zone::Inside,
        }
    }

    #[inline(always)]
    pub(super) fn zone_of(&self, position: Option<[f32; 2]>) -> Zone {
        position.map_or(Zone::Outside, |position| self.zone(position.map(f64::from)))
    }

    /// `Some` if a square is all inside, or all outside.
    #[inline(always)]
    pub(super) fn covers(&self, low: Point, side: f64) -> Option<Zone> {
        let nearest = |axis: usize| self.centre[axis].clamp(low[axis], low[axis] + side);
        let farthest =
            |axis: usize| if self.centre[axis] - low[axis] < side / 2.0 { low[axis] + side } else { low[axis] };
        if self.squared_distance([farthest(0), farthest(1)]) <= self.inner {
            Some(Zone::Inside)
        } else {
            (self.squared_distance([nearest(0), nearest(1)]) > self.outer).then_some(Zone::Outside)
        }
    }

    #[inline(always)]
    fn squared_distance(&self, [x, y]: Point) -> f64 {
        (x - self.centre[0]) * (x - self.centre[0]) + (y - self.centre[1]) * (y - self.centre[1])
    }
}
