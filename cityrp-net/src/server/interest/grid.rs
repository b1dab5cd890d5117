//! Which entities are near which players, on a plane.
//!
//! The answers go by exact distances. The cells only say where to look: at those that a moving viewer's borders touch,
//! and elsewhere at the entities that have moved.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::rings::{Point, Rings, Zone};
use super::viewer::Viewer;
use crate::LifecycleError;

const MOST_COORDINATE: f32 = 1e12;
/// Of a cell's side, as powers of two.
const LEAST_EXPONENT: i32 = -8;
const MOST_EXPONENT: i32 = 40;

/// Row, then column.
type Key = (i64, i64);

/// Where a player looks from, and how far. Hidden entities that have a position exist for it while they are near.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    position: [f32; 2],
    radius: f32,
    leaving_radius: f32,
}

impl Viewpoint {
    /// Entities appear within `radius`, and go once they are a fifth further out, so that none flickers at the edge.
    pub fn new(position: impl Into<[f32; 2]>, radius: f32) -> Self {
        Self { position: position.into(), radius, leaving_radius: radius * 1.2 }
    }

    /// The distance beyond which entities go. Less than the radius counts as the radius.
    #[must_use]
    pub fn leaving_radius(self, leaving_radius: f32) -> Self {
        Self { leaving_radius: leaving_radius.max(self.radius), ..self }
    }

    fn centre(&self) -> Point {
        self.position.map(f64::from)
    }

    fn rings(&self) -> Rings {
        Rings::new(self.centre(), self.radius, self.leaving_radius)
    }
}

fn checked(position: [f32; 2]) -> Result<Point, LifecycleError> {
    let is_sane = position.iter().all(|coordinate| coordinate.abs() <= MOST_COORDINATE);
    is_sane.then(|| position.map(f64::from)).ok_or(LifecycleError::BadPosition)
}

#[derive(Clone, Copy, Debug, Default)]
struct Spot {
    position: Option<[f32; 2]>,
    /// Its cell as of the last update, and its position among the members.
    filed: Option<(u32, u32)>,
    has_moved: bool,
}

/// Where an entity was at the last update, and where it is.
#[derive(Clone, Copy, Debug)]
struct Move {
    place: Place,
    from: Option<[f32; 2]>,
    to: Option<[f32; 2]>,
}

#[derive(Debug, Default)]
struct Cell {
    key: Key,
    /// Each with a copy of its position, so that looking into a cell reads one run of memory.
    members: Vec<(Place, Option<[f32; 2]>)>,
    /// During an update, those that have moved in, out or within.
    movers: Vec<Move>,
}

#[derive(Debug, Default)]
struct Eye {
    now: Option<Viewpoint>,
    /// As of the last update.
    last: Option<Viewpoint>,
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    /// By place.
    spots: Vec<Spot>,
    moved: Vec<Place>,
    /// By player index.
    eyes: BTreeMap<u32, Eye>,
    have_eyes_moved: bool,
    exponent: i32,
    cells: Vec<Cell>,
    numbers: BTreeMap<Key, u32>,
    free_cells: Vec<u32>,
    /// The cells that have movers.
    stirred: Vec<u32>,
}

impl Grid {
    #[inline(always)]
    pub(super) fn has_news(&self) -> bool {
        self.have_eyes_moved || !self.moved.is_empty()
    }

    pub(super) fn set_position(&mut self, place: Place, position: Option<[f32; 2]>) -> Result<(), LifecycleError> {
        let point = position.map(checked).transpose()?;
        if self.point(place) != point {
            self.spots.resize(self.spots.len().max(place.0 as usize + 1), Spot::default());
            let spot = &mut self.spots[place.0 as usize];
            spot.position = position;
            self.moved.extend((!core::mem::replace(&mut spot.has_moved, true)).then_some(place));
        }
        Ok(())
    }

    pub(super) fn set_viewpoint(&mut self, player: u32, viewpoint: Option<Viewpoint>) -> Result<(), LifecycleError> {
        if let Some(Viewpoint { position, radius, .. }) = viewpoint {
            checked(position)?;
            (radius >= 0.0).then_some(()).ok_or(LifecycleError::BadPosition)?;
        }
        let eye = self.eyes.entry(player).or_default();
        self.have_eyes_moved |= eye.now != viewpoint;
        eye.now = viewpoint;
        Ok(())
    }

    /// Forgets an entity that has gone. The viewers forget it by themselves.
    pub(super) fn remove(&mut self, place: Place) {
        if let Some(spot) = self.spots.get_mut(place.0 as usize) {
            spot.position = None;
            self.unfile(place).into_iter().for_each(|cell| self.release_if_empty(cell));
        }
    }

    pub(super) fn remove_viewer(&mut self, player: u32) {
        self.eyes.remove(&player);
    }

    /// The square of how far a place is from where a player looks, in radii.
    pub(super) fn squared_distance(&self, player: u32, place: Place) -> Option<f64> {
        let (viewpoint, [x, y]) = (self.eyes.get(&player)?.now?, self.point(place)?);
        let [from_x, from_y] = viewpoint.centre();
        let radius = f64::from(viewpoint.radius);
        Some(((x - from_x) * (x - from_x) + (y - from_y) * (y - from_y)) / (radius * radius))
    }

    /// What the next update would say.
    pub(super) fn is_near(&self, player: u32, place: Place, was_near: bool) -> bool {
        let viewpoint = self.eyes.get(&player).and_then(|eye| eye.now);
        viewpoint
            .zip(self.point(place))
            .is_some_and(|(viewpoint, point)| viewpoint.rings().zone(point).is_near(was_near))
    }

    /// Brings up to date what is near each of the viewers, which go by player index. `on_shift` hears whose has changed.
    pub(super) fn update(&mut self, viewers: &mut [Viewer], mut on_shift: impl FnMut(u32)) {
        let has_new_cells = self.fit_cells();
        self.file_moved();
        let must_all_look = has_new_cells || !self.stirred.is_empty();
        let mut eyes: Vec<_> = self.eyes.iter().filter(|(_, eye)| must_all_look || eye.now != eye.last).collect();
        // Neighbours look into the same cells, which are then still in the processor's cache.
        eyes.sort_by_cached_key(|(_, eye)| eye.now.map(|now| self.key(now.centre())).map(|(row, at)| (row >> 3, at)));
        for (&player, eye) in eyes {
            let viewer = &mut viewers[player as usize];
            self.look(eye, viewer);
            if !viewer.shifted().is_empty() {
                on_shift(player);
            }
        }
        self.eyes.values_mut().for_each(|eye| eye.last = eye.now);
        self.have_eyes_moved = false;
        while let Some(cell) = self.stirred.pop() {
            self.cells[cell as usize].movers.clear();
            self.release_if_empty(cell);
        }
    }

    #[inline(always)]
    fn point(&self, place: Place) -> Option<Point> {
        Some(self.spots.get(place.0 as usize)?.position?.map(f64::from))
    }

    fn side(&self) -> f64 {
        f64::from_bits(((1023 + self.exponent) as u64) << 52)
    }

    fn key(&self, [x, y]: Point) -> Key {
        let floor = |coordinate: f64| {
            let (exact, truncated) = (coordinate / self.side(), (coordinate / self.side()) as i64);
            truncated.saturating_sub(i64::from(exact < truncated as f64))
        };
        (floor(y), floor(x))
    }

    /// Makes a cell's side about a third of the usual radius, if it is far from that. Returns whether it was.
    fn fit_cells(&mut self) -> bool {
        let radii =
            self.eyes.values().take_while(|_| self.have_eyes_moved).filter_map(|eye| Some(eye.now?.leaving_radius));
        let exponents = radii.map(|radius| i64::from(radius.to_bits() >> 23 & 0xff) - 127);
        let (count, sum) = exponents.fold((0, 0), |(count, sum), exponent| (count + 1, sum + exponent));
        let Some(mean) = sum.checked_div(count) else { return false };
        let exponent = (mean as i32 - 1).clamp(LEAST_EXPONENT, MOST_EXPONENT);
        if exponent.abs_diff(self.exponent) < 2 {
            return false;
        }
        // Where the movers were is lost with the old cells, so every viewer starts from scratch.
        (self.exponent, self.cells, self.numbers, self.free_cells) =
            (exponent, Vec::new(), BTreeMap::new(), Vec::new());
        self.eyes.values_mut().for_each(|eye| eye.last = None);
        self.moved.clear();
        for (place, spot) in (0..).map(Place).zip(&mut self.spots) {
            (spot.filed, spot.has_moved) = (None, spot.position.is_some());
            self.moved.extend(spot.has_moved.then_some(place));
        }
        true
    }

    fn file_moved(&mut self) {
        while let Some(place) = self.moved.pop() {
            let spot = &mut self.spots[place.0 as usize];
            spot.has_moved = false;
            let Spot { filed, position, .. } = *spot;
            let (old, key) = (filed.map(|(cell, _)| cell), self.point(place).map(|point| self.key(point)));
            let from = filed.and_then(|(cell, at)| {
                core::mem::replace(&mut self.cells[cell as usize].members[at as usize].1, position)
            });
            let moved = Move { place, from, to: position };
            old.into_iter().for_each(|cell| self.stir(cell, moved));
            if old.map(|cell| self.cells[cell as usize].key) != key {
                self.unfile(place);
                if let Some(key) = key {
                    let cell = self.file(place, key);
                    self.stir(cell, moved);
                }
            }
        }
    }

    /// Returns the cell that it is in.
    fn file(&mut self, place: Place, key: Key) -> u32 {
        let cell = *self.numbers.entry(key).or_insert_with(|| {
            let cell = self.free_cells.pop().unwrap_or(self.cells.len() as u32);
            self.cells.resize_with(self.cells.len().max(cell as usize + 1), Cell::default);
            self.cells[cell as usize].key = key;
            cell
        });
        let members = &mut self.cells[cell as usize].members;
        self.spots[place.0 as usize].filed = Some((cell, members.len() as u32));
        members.push((place, self.spots[place.0 as usize].position));
        cell
    }

    /// Returns the cell that it was in.
    fn unfile(&mut self, place: Place) -> Option<u32> {
        let (cell, at) = self.spots[place.0 as usize].filed.take()?;
        let members = &mut self.cells[cell as usize].members;
        members.swap_remove(at as usize);
        members
            .get(at as usize)
            .into_iter()
            .for_each(|(other, _)| self.spots[other.0 as usize].filed = Some((cell, at)));
        Some(cell)
    }

    fn stir(&mut self, cell: u32, moved: Move) {
        let movers = &mut self.cells[cell as usize].movers;
        self.stirred.extend(movers.is_empty().then_some(cell));
        movers.push(moved);
    }

    fn release_if_empty(&mut self, cell: u32) {
        if self.cells[cell as usize].members.is_empty() {
            self.numbers.remove(&self.cells[cell as usize].key);
            self.free_cells.push(cell);
        }
    }

    fn look(&self, eye: &Eye, viewer: &mut Viewer) {
        let rings = |viewpoint: Option<Viewpoint>| viewpoint.map_or(Rings::NONE, |it| it.rings());
        let (before, after) = (rings(eye.last), rings(eye.now));
        if eye.last.is_none() || eye.now.is_none() {
            let stays = |place| self.point(place).is_some_and(|point| after.zone(point).is_near(true));
            let left: Vec<_> = viewer.near().iter().filter(|&place| !stays(place)).collect();
            left.into_iter().for_each(|place| viewer.cross(place, Zone::Outside));
        }
        let Some(now) = eye.now else { return };
        // The viewer's set spans the world and is seldom in the processor's cache, so only a crossing touches it.
        let mut review = |Move { place, from, to }| {
            let zone = after.zone_of(to);
            if zone != before.zone_of(from) {
                viewer.cross(place, zone);
            }
        };
        let has_eye_moved = eye.last != eye.now;
        let mut look_in = |cell: &Cell| {
            let low = [cell.key.1 as f64 * self.side(), cell.key.0 as f64 * self.side()];
            let is_alike =
                || after.covers(low, self.side()).is_some_and(|it| before.covers(low, self.side()) == Some(it));
            cell.movers.iter().copied().for_each(&mut review);
            if has_eye_moved && !is_alike() {
                cell.members.iter().for_each(|&(place, at)| review(Move { place, from: at, to: at }));
            }
        };
        let (new, old) = (self.bounds(now), self.bounds(eye.last.unwrap_or(now)));
        self.for_each_cell(new, &mut look_in);
        if old != new {
            let is_in_new =
                |(row, column): Key| (new.0.0..=new.1.0).contains(&row) && (new.0.1..=new.1.1).contains(&column);
            self.for_each_cell(old, &mut |cell| {
                if !is_in_new(cell.key) {
                    look_in(cell);
                }
            });
        }
    }

    /// The first and the last cell that a viewpoint can reach.
    fn bounds(&self, viewpoint: Viewpoint) -> (Key, Key) {
        let corner = |sign: f64| self.key(viewpoint.centre().map(|at| at + sign * f64::from(viewpoint.leaving_radius)));
        (corner(-1.0), corner(1.0))
    }

    /// It passes over empty rows, so a vast radius costs no more than the cells that there are.
    fn for_each_cell(&self, (first, last): (Key, Key), visit: &mut impl FnMut(&Cell)) {
        let mut cells = self.numbers.range(first..);
        while let Some((&(row, column), &cell)) = cells.next().filter(|(key, _)| **key <= last) {
            if column < first.1 {
                cells = self.numbers.range((row, first.1)..);
            } else if column > last.1 {
                cells = self.numbers.range((row + 1, first.1)..);
            } else {
                visit(&self.cells[cell as usize]);
            }
        }
    }
}
