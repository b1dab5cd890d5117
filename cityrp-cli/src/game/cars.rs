//! Parked cars, which anyone can drive. A driver owns its car, and so can predict it.

use anyhow::{Context, Result, ensure};
use cityrp_net::{Entity, NetVars, Player, Server};
use fastrand::Rng;

use super::motion::{Point, ahead, is_outdoors};
use super::plan::{PAVEMENT, Plan};
use super::vars::{Body, Car, Citizen};
use super::{TICKS_PER_SECOND, grid};

const TOWED_AFTER_TICKS: u32 = 45 * TICKS_PER_SECOND;

pub struct Cars(Vec<Parking>);

struct Parking {
    car: Entity,
    home: Body,
    ticks_astray: u32,
}

impl Cars {
    /// One outside every other door.
    pub fn spawn(server: &mut Server, plan: &Plan, random: &mut Rng) -> Result<Self> {
        let mut cars = Vec::new();
        for building in plan.buildings.iter().step_by(2) {
            let home = Body { at: building.outside(PAVEMENT + 115), heading: (building.facing + 90) % 360, speed: 0 };
            let car = grid::spawn_at(server, &Car { paint: random.u8(..), parked: true, get_in: () }, home.at)?;
            grid::place(server, car, home)?;
            cars.push(Parking { car, home, ticks_astray: 0 });
        }
        Ok(Self(cars))
    }

    /// Tows home those that were left elsewhere long ago, and returns where the others of them stand.
    pub fn tow(&mut self, server: &mut Server) -> Result<Vec<Point>> {
        let mut astray = Vec::new();
        for Parking { car, home, ticks_astray } in &mut self.0 {
            let at = Body::get_at(server, *car)?;
            *ticks_astray = if at == home.at || server.owner(*car).is_some() { 0 } else { *ticks_astray + 1 };
            if *ticks_astray > TOWED_AFTER_TICKS {
                grid::place(server, *car, *home)?;
                server.teleport(*car)?;
            } else if *ticks_astray > 0 {
                astray.push(at);
            }
        }
        Ok(astray)
    }
}

pub fn get_in(server: &mut Server, driver: Player, car: Entity) -> Result<()> {
    let body = Body::read(server, car)?;
    grid::check_reach(server, driver, body.at)?;
    ensure!(Citizen::get_car(server, driver)?.is_none(), "You are in a car already");
    ensure!(Car::get_parked(server, car)?, "Someone is driving that");
    Car::set_parked(server, car, false)?;
    Citizen::set_car(server, driver, Some(car))?;
    server.set_owner(car, Some(driver))?;
    grid::place_player(server, driver, body)
}

pub fn get_out(server: &mut Server, plan: &Plan, driver: Player) -> Result<()> {
    let car = Citizen::get_car(server, driver)?.context("You are not in a car")?;
    let body = Body { speed: 0, ..Body::read(server, car)? };
    grid::place(server, car, body)?;
    Car::set_parked(server, car, true)?;
    Citizen::set_car(server, driver, None)?;
    server.set_owner(car, None)?;
    let sides = [-90, 90].map(|side| ahead(body.at, body.heading + side, 150));
    let at = sides.into_iter().find(|&at| is_outdoors(plan, at, 50)).unwrap_or(body.at);
    grid::place_player(server, driver, Body { at, ..body })
}
