//! The vars and rules of the demo city.

use cityrp_net::{Codec, Host, Layout, NetVars, Player, Query, Registry, Verdict};

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Citizen,
    Police,
    Medic,
    Mayor,
}

#[derive(Codec, Clone, Debug, PartialEq)]
pub struct Warrant {
    #[codec(max_len = 40)]
    pub crime: String,
    #[codec(bits = 14)]
    pub bounty: u16,
}

#[derive(NetVars, Debug)]
#[netvars(scope = player)]
pub struct Citizen {
    #[netvar(max_len = 16)]
    pub name: String,
    pub job: Job,
    pub wanted: bool,
    #[netvar(scope = local_player, bits = 24, default = 500, persist)]
    pub money: u32,
    #[netvar(max_len = 32, client_owned, debounce = 1.0)]
    pub status: String,
    #[netvar(send = group("police"))]
    pub warrant: Option<Warrant>,
}

#[derive(NetVars, Debug)]
pub struct Door {
    pub owner: Option<Player>,
    #[netvar(send = pvs)]
    pub locked: bool,
    #[netvar(bits = 14, send = filter)]
    pub code: Option<u16>,
}

#[derive(NetVars, Debug)]
#[netvars(scope = global)]
pub struct City {
    #[netvar(bits = 5, default = 8, persist)]
    pub hour: u8,
    #[netvar(event, max_len = 80)]
    pub news: String,
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.layout(Layout::DEFAULT).class("door");
    Citizen::register(&mut registry);
    Door::register(&mut registry);
    City::register(&mut registry);
    registry
}

/// Only a door's owner knows its code, and only the mayor may say so in a status.
pub struct Rules;

impl Host for Rules {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        query.subject().is_some_and(|door| Door::get_owner(query, door) == Ok(Some(query.viewer())))
    }

    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        let claims_office = claim.value(Citizen::STATUS).is_some_and(|status| status.contains("mayor"));
        match claims_office && Citizen::get_job(claim, claim.viewer()) != Ok(Job::Mayor) {
            true => Verdict::Refuse("you are not the mayor".into()),
            false => Verdict::Accept,
        }
    }
}
