//! The police, and the warrants that only they are sent.

use anyhow::{Context, Result, ensure};
use cityrp_net::{Entity, Player, Server};
use fastrand::Rng;

use super::vars::{Body, Citizen, Job, POLICE, Person};
use super::{goods, grid};

pub const WARRANTS: usize = 40;
const BOUNTY: u16 = 60;
const CRIMES: [&str; 6] = ["unlicensed bread", "jaywalking", "parcel theft", "loitering", "forgery", "feeding pigeons"];

pub fn take_job(server: &mut Server, player: Player, job: Job) -> Result<()> {
    Citizen::set_job(server, player, job)?;
    Ok(server.set_member(POLICE, player, job == Job::Police)?)
}

pub fn accuse_someone(server: &mut Server, random: &mut Rng) -> Result<()> {
    let is_innocent = |&person: &Entity| Person::get_warrant(server, person) == Ok(None);
    let innocent: Vec<_> = server.entities_of::<Person>().filter(is_innocent).collect();
    let suspect = random.choice(innocent).context("everyone is wanted")?;
    Person::set_warrant(server, suspect, random.choice(CRIMES).map(String::from))?;
    Ok(())
}

pub fn arrest(server: &mut Server, officer: Player, suspect: Entity, random: &mut Rng) -> Result<u16> {
    // This comes first, or the refusal would tell a civilian who is wanted.
    ensure!(server.is_member(POLICE, officer), "Only the police make arrests");
    grid::check_reach(server, officer, Body::get_at(server, suspect)?)?;
    ensure!(Person::get_warrant(server, suspect)?.is_some(), "There is no warrant");
    accuse_someone(server, random)?;
    Person::set_warrant(server, suspect, None)?;
    goods::pay(server, officer, BOUNTY)
}
