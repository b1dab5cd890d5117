//! Passers-by and traffic. They make their rounds and wait at red lights, and cars brake for what is in their way.

use anyhow::Result;
use cityrp_net::{Entity, Globals, Server};
use fastrand::Rng;

use super::motion::{Point, angle_between, distance};
use super::plan::{KERB, PAVEMENT, PITCH};
use super::route::Route;
use super::vars::{Body, Car, City, Green, Person};
use super::{grid, names};

const WALKERS: usize = 400;
const CARS: usize = 70;
/// From the middle of the street.
const LANE: i32 = 170;
/// A mover covers at most this share of its free way in a tick, and so comes gently to a halt.
const EASE: f32 = 1.0 / 12.0;

pub struct Crowd {
    walkers: Vec<Mover>,
    cars: Vec<Mover>,
}

struct Mover {
    entity: Entity,
    route: Route,
    body: Body,
    speed: f32,
    top_speed: f32,
    /// How far from the middle of a junction it waits.
    stop_line: i32,
}

impl Crowd {
    pub fn spawn(server: &mut Server, random: &mut Rng) -> Result<Self> {
        let mut crowd = Self { walkers: Vec::new(), cars: Vec::new() };
        for _ in 0..WALKERS {
            let route = Route::random(2, KERB + random.i32(90..PAVEMENT - 50), 60, random);
            let route = if random.bool() { route.reversed() } else { route };
            let person = Person { name: names::of_stranger(random), look: random.u8(..), warrant: None, arrest: () };
            let entity = grid::spawn_at(server, &person, route.body().at)?;
            crowd.walkers.push(Mover::new(entity, route, 4.0 + 2.5 * random.f32(), KERB + random.i32(30..100)));
        }
        for _ in 0..CARS {
            let route = Route::random(3, LANE, 400, random);
            if crowd.cars.iter().all(|other| distance(other.body.at, route.body().at) > 600.0) {
                let car = Car { paint: random.u8(..), parked: false, get_in: () };
                let entity = grid::spawn_at(server, &car, route.body().at)?;
                crowd.cars.push(Mover::new(entity, route, 24.0 + 8.0 * random.f32(), KERB + PAVEMENT + 320));
            }
        }
        Ok(crowd)
    }

    /// `others` are where the players are, and the cars that they have left about.
    pub fn tick(&mut self, server: &mut Server, others: &[Point]) -> Result<()> {
        let green = City::get_green(server, Globals)?;
        for walker in &mut self.walkers {
            walker.advance(server, walker.way_to_red(green))?;
        }
        let walkers = self.walkers.iter().map(|walker| walker.body.at);
        let in_the_road: Vec<_> = walkers.chain(others.iter().copied()).filter(|&at| is_on_road(at)).collect();
        let traffic: Vec<_> = self.cars.iter().map(|car| car.body).collect();
        for car in &mut self.cars {
            // Crossing traffic is left to the lights. Two cars that waited for each other would wait for ever.
            let leaders = traffic.iter().filter(|other| angle_between(car.body.heading, other.heading).abs() < 70);
            let obstacles = leaders.map(|other| other.at).chain(in_the_road.iter().copied());
            let way = obstacles.filter_map(|at| car.way_to(at)).fold(car.way_to_red(green), f32::min);
            car.advance(server, way)?;
        }
        Ok(())
    }
}

impl Mover {
    fn new(entity: Entity, route: Route, top_speed: f32, stop_line: i32) -> Self {
        Self { entity, body: route.body(), route, speed: 0.0, top_speed, stop_line }
    }

    fn advance(&mut self, server: &mut Server, free_way: f32) -> Result<()> {
        let wanted = if free_way < 10.0 { 0.0 } else { self.top_speed.min(free_way * EASE) };
        self.speed = wanted.min(self.speed + 0.5);
        self.route.advance(self.speed);
        self.body = self.route.body();
        grid::place(server, self.entity, self.body)
    }

    fn way_to_red(&self, green: Green) -> f32 {
        let [x, y] = self.body.at;
        let (onward, its_green) = match self.body.heading {
            0 => (x, Green::EastWest),
            90 => (y, Green::NorthSouth),
            180 => (-x, Green::EastWest),
            270 => (-y, Green::NorthSouth),
            _ => return f32::MAX,
        };
        let way = (-onward - self.stop_line).rem_euclid(PITCH) as f32;
        let can_stop = way >= self.speed / EASE / 2.0;
        if green != its_green && can_stop { way } else { f32::MAX }
    }

    fn way_to(&self, at: Point) -> Option<f32> {
        let [x, y] = [at[0] - self.body.at[0], at[1] - self.body.at[1]];
        if x.abs() + y.abs() > 1400 {
            return None;
        }
        let (sine, cosine) = (self.body.heading as f32).to_radians().sin_cos();
        let (ahead, aside) = (x as f32 * cosine + y as f32 * sine, y as f32 * cosine - x as f32 * sine);
        (ahead > 200.0 && aside.abs() < 180.0).then_some(ahead - 540.0)
    }
}

fn is_on_road(at: Point) -> bool {
    at.iter().any(|n| (n + KERB).rem_euclid(PITCH) < 2 * KERB)
}
