//! Life in the demo city, so that a server with no arguments has something to watch.

use std::time::Duration;

use anyhow::Result;
use cityrp_net::{Entity, Globals, NetVars, Player, Server};

use crate::city::{Citizen, City, Door, Job, Warrant};

const CITIZENS: [(&str, Job); 3] = [("Baker", Job::Citizen), ("Officer", Job::Police), ("Medic", Job::Medic)];
const STATUSES: [&str; 4] = ["at work", "out for lunch", "walking home", "asleep"];
const SECONDS_IN_AN_HOUR: u64 = 5;

pub(super) struct Town {
    /// Each citizen, with the door of their home.
    homes: Vec<(Player, Entity)>,
    second: u64,
}

impl Town {
    pub(super) fn populate(server: &mut Server) -> Result<Self> {
        let mut homes = Vec::new();
        for ((name, job), code) in CITIZENS.into_iter().zip(4711..) {
            let (player, door) = (server.join()?, server.spawn_as("door")?);
            Citizen::set_name(server, player, name.into())?;
            Citizen::set_job(server, player, job)?;
            server.set_member("police", player, job == Job::Police)?;
            Door { owner: Some(player), locked: true, code: Some(code) }.write(server, door)?;
            homes.push((player, door));
        }
        Ok(Self { homes, second: 0 })
    }

    /// Something happens each second.
    pub(super) fn live(&mut self, server: &mut Server, now: Duration) {
        if std::mem::replace(&mut self.second, now.as_secs()) != self.second {
            // It fails only for a citizen or a door that an op has removed.
            self.act(server).ok();
        }
    }

    fn act(&self, server: &mut Server) -> Result<()> {
        if self.second.is_multiple_of(SECONDS_IN_AN_HOUR) {
            let hour = (City::get_hour(server, Globals)? + 1) % 24;
            City::set_hour(server, Globals, hour)?;
            let (suspect, _) = self.homes[0];
            let is_wanted = !Citizen::get_wanted(server, suspect)?;
            let warrant = is_wanted.then(|| Warrant { crime: "unlicensed bread".into(), bounty: 200 });
            Citizen::set_wanted(server, suspect, is_wanted)?;
            Citizen::set_warrant(server, suspect, warrant)?;
            let news = if is_wanted { "The police are after a baker" } else { "The baker has paid the fine" };
            server.emit(Globals, City::NEWS, String::from(news))?;
        }
        let (player, door) = self.homes[self.second as usize % self.homes.len()];
        Citizen::set_status(server, player, STATUSES[self.second as usize % STATUSES.len()].into())?;
        let was_locked = Door::get_locked(server, door)?;
        Door::set_locked(server, door, !was_locked)?;
        Ok(())
    }
}
