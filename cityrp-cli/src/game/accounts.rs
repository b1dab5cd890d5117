//! Who is who. A page presents a random token, and gets back what it had when it left.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use cityrp_net::{Goodbye, GoodbyeReason, NetVars, Player, Server};

use super::motion::distance;
use super::plan::{BLOCKS, PITCH, Plan};
use super::vars::{Body, Citizen, Item, Job, Person};
use super::{cars, doors, grid, names, police};

/// Past this, the one who left first is forgotten.
pub const MOST_AWAY: usize = 16;
const FIRST_MONEY: u32 = 300;

pub type Token = [u8; 16];

#[derive(Default)]
pub struct Accounts {
    present: HashMap<Token, Player>,
    away: VecDeque<(Token, Account)>,
    opened: usize,
}

struct Account {
    name: String,
    look: u8,
    job: Job,
    money: u32,
    bag: Vec<Item>,
    body: Body,
}

impl Accounts {
    pub fn join(&mut self, server: &mut Server, plan: &Plan, token: Token) -> Result<Player> {
        let player = server.join()?;
        // A page that reloads can be back before its old connection is seen to end.
        if let Some(&old) = self.present.get(&token) {
            self.leave(server, plan, old)?;
            server.close(old, Goodbye::new(GoodbyeReason::Other, "you have joined again from elsewhere"))?;
        }
        let known = self.away.iter().position(|(away, _)| *away == token).and_then(|at| self.away.remove(at));
        let Account { name, look, job, money, bag, body } = known.map_or_else(|| self.open(plan), |(_, kept)| kept);
        server.set_hidden(player, true)?;
        Person::set_name(server, player, name)?;
        Person::set_look(server, player, look)?;
        Citizen::set_money(server, player, money)?;
        Citizen::set_bag(server, player, bag)?;
        police::take_job(server, player, job)?;
        grid::place_player(server, player, body)?;
        self.present.insert(token, player);
        Ok(player)
    }

    pub fn leave(&mut self, server: &mut Server, plan: &Plan, player: Player) -> Result<()> {
        let Some((token, _)) = self.present.extract_if(|_, present| *present == player).next() else { return Ok(()) };
        if Citizen::get_car(server, player)?.is_some() {
            cars::get_out(server, plan, player)?;
        }
        let Person { name, look, .. } = Person::read(server, player)?;
        let Citizen { job, money, bag, .. } = Citizen::read(server, player)?;
        self.away.push_back((token, Account { name, look, job, money, bag, body: Body::read(server, player)? }));
        let excess = self.away.len().saturating_sub(MOST_AWAY);
        self.away.drain(..excess).try_for_each(|(_, account)| doors::release(server, &account.name))
    }

    pub fn players(&self) -> Vec<Player> {
        self.present.values().copied().collect()
    }

    pub fn is_present(&self, player: Player) -> bool {
        self.present.values().any(|&present| present == player)
    }

    /// Newcomers start in sight of each other, at the doors opposite the middle park.
    fn open(&mut self, plan: &Plan) -> Account {
        let (number, middle) = (self.opened, [BLOCKS * PITCH / 2, 3 * PITCH]);
        self.opened += 1;
        let doors: Vec<_> = plan.buildings.iter().filter(|each| distance(each.outside(0), middle) < 1600.0).collect();
        let door = doors[number % doors.len()];
        let body = Body { at: door.outside(130), heading: door.facing, speed: 0 };
        let look = (number as u8).wrapping_mul(37);
        Account { name: names::of_player(number), look, job: Job::Civilian, money: FIRST_MONEY, bag: Vec::new(), body }
    }
}
