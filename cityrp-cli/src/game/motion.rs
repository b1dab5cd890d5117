//! One tick of walking or driving. The page predicts with the same steps, in `web/city/motion.ts`.
//!
//! It is all in integers, so the two agree to the centimetre.

use cityrp_net::Codec;

use super::plan::Plan;
use super::vars::Body;

pub type Point = [i32; 2];

const STRIDE: i32 = 20;
const WALKER_RADIUS: i32 = 35;
const WALKER_TURN: i32 = 30;
const TOP_SPEED: i32 = 60;
const TOP_REVERSE: i32 = 20;
const CAR_TURN: i32 = 4;
/// A car is two squares, one over each axle.
const CAR_RADIUS: i32 = 100;
const AXLE: i32 = 110;

/// What a player wants in one tick. No value of it moves anyone faster than another.
#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    #[codec(bits = 9)]
    pub heading: u16,
    pub pace: Pace,
}

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Still,
    Ahead,
    Back,
}

pub fn walk(plan: &Plan, body: Body, controls: Controls, is_locked: impl Fn(usize) -> bool) -> Body {
    if controls.pace != Pace::Ahead {
        return body;
    }
    let wanted = i32::from(controls.heading);
    let ([x, y], [to_x, to_y]) = (body.at, ahead(body.at, wanted, STRIDE));
    // Trying each axis alone slides along a wall.
    let at = [[to_x, to_y], [to_x, y], [x, to_y]].into_iter().find(|&to| can_step(plan, body.at, to, &is_locked));
    Body { at: at.unwrap_or(body.at), heading: turn(body.heading, wanted, WALKER_TURN), speed: 0 }
}

pub fn drive(plan: &Plan, body: Body, controls: Controls) -> Body {
    let speed = match controls.pace {
        Pace::Ahead => (body.speed + if body.speed < 0 { 4 } else { 2 }).min(TOP_SPEED),
        Pace::Back => (body.speed - if body.speed > 0 { 4 } else { 2 }).max(-TOP_REVERSE),
        Pace::Still => body.speed - body.speed.signum(),
    };
    let heading = turn(body.heading, controls.heading.into(), (speed.abs() / 6).min(CAR_TURN));
    let at = ahead(body.at, heading, speed);
    if [AXLE, -AXLE].into_iter().all(|axle| is_outdoors(plan, ahead(at, heading, axle), CAR_RADIUS)) {
        Body { at, heading, speed }
    } else {
        Body { speed: -speed / 4, ..body }
    }
}

/// A locked door keeps people out, but never in.
fn can_step(plan: &Plan, from: Point, to: Point, is_locked: impl Fn(usize) -> bool) -> bool {
    plan.shore.holds(to, -WALKER_RADIUS)
        && plan.buildings.iter().enumerate().all(|(number, building)| {
            let is_inside = |at| building.walls.holds(at, WALKER_RADIUS);
            let has_floor = || building.room.holds(to, -WALKER_RADIUS) || building.doorway.holds(to, 0);
            !is_inside(to) || (has_floor() && (is_inside(from) || !is_locked(number)))
        })
}

pub fn is_outdoors(plan: &Plan, at: Point, radius: i32) -> bool {
    plan.shore.holds(at, -radius) && !plan.buildings.iter().any(|building| building.walls.holds(at, radius))
}

/// Turns the short way, by at most `most` degrees.
fn turn(heading: i32, wanted: i32, most: i32) -> i32 {
    (heading + angle_between(heading, wanted).clamp(-most, most)).rem_euclid(360)
}

pub fn angle_between(from: i32, to: i32) -> i32 {
    (to - from + 180).rem_euclid(360) - 180
}

pub fn ahead([x, y]: Point, heading: i32, length: i32) -> Point {
    [x + times_sine(length, heading + 90), y + times_sine(length, heading)]
}

/// Bhaskara's approximation, rounded. No two languages need agree on `sin`.
fn times_sine(length: i32, degrees: i32) -> i32 {
    let degrees = degrees.rem_euclid(360);
    let product = (degrees % 180) * (180 - degrees % 180);
    let divisor = 40_500 - product;
    let size = (4 * product * length.abs() + divisor / 2) / divisor;
    if (degrees < 180) == (length > 0) { size } else { -size }
}

pub fn distance([x, y]: Point, [to_x, to_y]: Point) -> f32 {
    ((to_x - x) as f32).hypot((to_y - y) as f32)
}
