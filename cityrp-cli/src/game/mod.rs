//! `cityrp demo --web`: a small city to play in. Its page is in `web/city/`.
//!
//! Start with `vars`, which is the whole protocol. `host` is the only part that touches the network.

mod accounts;
mod cars;
mod chat;
mod clock;
mod crowd;
mod doors;
mod goods;
mod grid;
mod host;
mod motion;
mod names;
mod plan;
mod police;
mod route;
#[cfg(test)]
mod tests;
mod vars;

use anyhow::{Context, Result, bail};
use cityrp_net::{Globals, NetVars, Notice, Player, Server, ServerEvent};
use fastrand::Rng;

use self::accounts::Accounts;
use self::cars::Cars;
use self::chat::Chat;
use self::crowd::Crowd;
use self::doors::Doors;
pub use self::host::{DEFAULT_ADDRESS, run};
use self::motion::Controls;
use self::plan::Plan;
use self::vars::{Body, Car, Citizen, City, Door, Goods, Person};

const TICKS_PER_SECOND: u32 = 30;
/// Inputs come unevenly. So many are kept in hand, so that others see one step in each tick.
const SPARE_INPUTS: usize = 2;
const SEED: u64 = 4;

struct Game {
    plan: Plan,
    accounts: Accounts,
    cars: Cars,
    chat: Chat,
    crowd: Crowd,
    doors: Doors,
    random: Rng,
    ticks: u64,
}

impl Game {
    fn new(server: &mut Server) -> Result<Self> {
        let mut random = Rng::with_seed(SEED);
        let plan = Plan::new(&mut random);
        City::set_plan(server, Globals, plan.clone())?;
        let doors = Doors::spawn(server, &plan)?;
        let cars = Cars::spawn(server, &plan, &mut random)?;
        let crowd = Crowd::spawn(server, &mut random)?;
        goods::scatter(server, &mut random)?;
        (0..police::WARRANTS).try_for_each(|_| police::accuse_someone(server, &mut random))?;
        Ok(Self { plan, accounts: Accounts::default(), cars, chat: Chat::default(), crowd, doors, random, ticks: 0 })
    }

    fn join(&mut self, server: &mut Server, credentials: &[u8]) -> Result<Player> {
        let token = credentials.try_into().ok().context("the credentials are not a token of 16 bytes")?;
        self.accounts.join(server, &self.plan, token)
    }

    /// All that happens between receiving and flushing.
    fn tick(&mut self, server: &mut Server) -> Result<()> {
        self.ticks += 1;
        clock::set(server, self.ticks)?;
        let mut obstacles = self.cars.tow(server)?;
        for player in self.accounts.players() {
            self.take_inputs(server, player)?;
            obstacles.push(Body::get_at(server, player)?);
            if self.ticks.is_multiple_of(TICKS_PER_SECOND.into()) {
                let link = server.connection(player)?.real_time;
                Citizen::set_datagrams(server, player, [link.datagrams_sent, link.datagrams_lost].map(|n| n as u32))?;
            }
        }
        self.crowd.tick(server, &obstacles)?;
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Request(request) => {
                    if let Err(reason) = self.answer(server, &request) {
                        // This fails only if the asker has gone.
                        server.refuse(&request, reason.to_string()).ok();
                    }
                }
                ServerEvent::Closed(player, _) => self.accounts.leave(server, &self.plan, player)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// The server hands them over no faster than time passes, so nobody can speed itself up.
    fn take_inputs(&self, server: &mut Server, player: Player) -> Result<()> {
        while let Some(input) = server.poll_input(player) {
            if let Some(controls) = input.get(Citizen::CONTROLS) {
                self.step(server, player, controls)?;
            }
            if server.connection(player)?.real_time.inputs_waiting <= SPARE_INPUTS {
                break;
            }
        }
        Ok(())
    }

    fn step(&self, server: &mut Server, player: Player, controls: Controls) -> Result<()> {
        let body = if let Some(car) = Citizen::get_car(server, player)? {
            let body = motion::drive(&self.plan, Body::read(server, car)?, controls);
            grid::place(server, car, body)?;
            Body { speed: 0, ..body }
        } else {
            let is_locked = |building| self.doors.is_locked(server, building);
            motion::walk(&self.plan, Body::read(server, player)?, controls, is_locked)
        };
        grid::place_player(server, player, body)
    }

    /// An error is the reason for a refusal. Each rule checks all that it must before it changes anything.
    fn answer(&mut self, server: &mut Server, request: &Notice) -> Result<()> {
        let sender = request.sender().filter(|&player| self.accounts.is_present(player));
        let (player, target) = sender.zip(request.entity()).context("That has gone")?;
        let Self { plan, chat, random, ticks, .. } = self;
        if let Some(words) = request.get(Citizen::SAY) {
            chat.say(server, player, &words, *ticks)?;
            server.reply(request, Citizen::SAY, ())?;
        } else if let Some(job) = request.get(Citizen::TAKE_JOB) {
            police::take_job(server, player, job)?;
            server.reply(request, Citizen::TAKE_JOB, ())?;
        } else if let Some(slot) = request.get(Citizen::SELL) {
            let price = goods::sell(server, player, slot)?;
            server.reply(request, Citizen::SELL, price)?;
        } else if request.is(Goods::TAKE) {
            goods::take(server, player, target, random)?;
            server.reply(request, Goods::TAKE, ())?;
        } else if request.is(Door::BUY) {
            doors::buy(server, plan, player, target)?;
            server.reply(request, Door::BUY, ())?;
        } else if let Some(locked) = request.get(Door::LOCK) {
            doors::lock(server, plan, player, target, locked)?;
            server.reply(request, Door::LOCK, ())?;
        } else if request.is(Car::GET_IN) {
            cars::get_in(server, player, target)?;
            server.reply(request, Car::GET_IN, ())?;
        } else if request.is(Citizen::GET_OUT) {
            cars::get_out(server, plan, player)?;
            server.reply(request, Citizen::GET_OUT, ())?;
        } else if request.is(Person::ARREST) {
            let bounty = police::arrest(server, player, target, random)?;
            server.reply(request, Person::ARREST, bounty)?;
        } else {
            bail!("Nobody answers {}", request.var().name());
        }
        Ok(())
    }
}
