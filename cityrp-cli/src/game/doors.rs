//! Doors, to buy and to lock.

use anyhow::{Result, ensure};
use cityrp_net::{Entity, Player, Server};

use super::grid;
use super::plan::Plan;
use super::vars::{Citizen, Door, Person};

const MOST_HELD: usize = 3;

/// One for each building of the plan, in its order.
pub struct Doors(Vec<Entity>);

impl Doors {
    pub fn spawn(server: &mut Server, plan: &Plan) -> Result<Self> {
        let mut doors = Vec::new();
        for (number, building) in (0..).zip(&plan.buildings) {
            let price = 50 * u16::from(building.storeys);
            let door = Door { building: number, price, holder: None, locked: false, buy: (), lock: false };
            doors.push(grid::spawn_at(server, &door, building.outside(0))?);
        }
        Ok(Self(doors))
    }

    pub fn is_locked(&self, server: &Server, building: usize) -> bool {
        Door::get_locked(server, self.0[building]) == Ok(true)
    }
}

pub fn buy(server: &mut Server, plan: &Plan, buyer: Player, door: Entity) -> Result<()> {
    check_door(server, plan, buyer, door)?;
    ensure!(Door::get_holder(server, door)?.is_none(), "That door is not for sale");
    let name = Person::get_name(server, buyer)?;
    ensure!(held_by(server, &name).len() < MOST_HELD, "Nobody may hold more than {MOST_HELD} doors");
    let (money, price) = (Citizen::get_money(server, buyer)?, u32::from(Door::get_price(server, door)?));
    ensure!(money >= price, "You are ${} short", price - money);
    Citizen::set_money(server, buyer, money - price)?;
    Door::set_holder(server, door, Some(name))?;
    Ok(())
}

pub fn lock(server: &mut Server, plan: &Plan, player: Player, door: Entity, locked: bool) -> Result<()> {
    check_door(server, plan, player, door)?;
    ensure!(Door::get_holder(server, door)? == Some(Person::get_name(server, player)?), "That door is not yours");
    Door::set_locked(server, door, locked)?;
    Ok(())
}

/// Puts someone's doors up for sale again.
pub fn release(server: &mut Server, name: &str) -> Result<()> {
    for door in held_by(server, name) {
        Door::set_holder(server, door, None)?;
        Door::set_locked(server, door, false)?;
    }
    Ok(())
}

fn held_by(server: &Server, name: &str) -> Vec<Entity> {
    let is_held = |&door: &Entity| Door::get_holder(server, door).is_ok_and(|holder| holder.as_deref() == Some(name));
    server.entities_of::<Door>().filter(is_held).collect()
}

fn check_door(server: &Server, plan: &Plan, player: Player, door: Entity) -> Result<()> {
    grid::check_reach(server, player, plan.buildings[usize::from(Door::get_building(server, door)?)].outside(0))
}
