//! `cityrp demo`: a short story, with what each client sees after every scene.

use std::io::Write;

use anyhow::{Context, Result};
use cityrp_net::harness::Harness;
use cityrp_net::{Call, Client, ClientEvent, Entity, Globals, Me, NetVars, Player, Registry};

use crate::city::{self, Citizen, City, Door, Job, Rules, Warrant};
use crate::market::{self, Car, Purchase, Stash};

struct Stage<'o> {
    harness: Harness,
    scenes: u32,
    out: &'o mut dyn Write,
}

pub fn run(out: &mut dyn Write) -> Result<()> {
    let mut stage = Stage { harness: recording(city::registry())?, scenes: 0, out };
    play_city(&mut stage)?;
    stage.harness = recording(market::registry())?;
    play_market(&mut stage)
}

fn recording(registry: Registry) -> Result<Harness> {
    let mut harness = Harness::new(registry)?;
    harness.record(true);
    Ok(harness)
}

fn play_city(stage: &mut Stage<'_>) -> Result<()> {
    let (baker, officer) = (stage.join("Baker", Job::Citizen)?, stage.join("Officer", Job::Police)?);
    let door = stage.harness.server.spawn_as("door")?;
    Door { owner: Some(baker), locked: true, code: Some(4711) }.write(&mut stage.harness.server, door)?;
    Citizen::set_money(&mut stage.harness.server, baker, 350)?;
    stage
        .show("Two players join, and Baker buys a door. Money is private, and only the owner gets the door's code.")?;

    let server = &mut stage.harness.server;
    Citizen::set_wanted(server, baker, true)?;
    Citizen::set_warrant(server, baker, Some(Warrant { crime: "unlicensed bread".into(), bounty: 200 }))?;
    server.emit(Globals, City::NEWS, String::from("The police are after a baker"))?;
    stage.show("Baker is wanted. Everyone sees the flag, and only the police see the warrant.")?;

    let medic = stage.join("Medic", Job::Medic)?;
    stage.show("A late joiner gets the city as it is now, without its secrets or its old news.")?;

    let server = &mut stage.harness.server;
    Door::set_owner(server, door, Some(medic))?;
    server.invalidate(None, Some(door), Door::CODE)?;
    stage.show("Medic buys the door. The code goes to the new owner, and is revoked from the old.")?;

    Citizen::set_status(stage.harness.client_mut(officer), Me, "on patrol".into())?;
    Citizen::set_status(stage.harness.client_mut(baker), Me, "the new mayor".into())?;
    stage.show("Clients set their own status, and the server has the last word.")?;

    stage.harness.server.leave(medic)?;
    stage.join("Tailor", Job::Citizen)?;
    stage.show("Medic leaves, and Tailor takes the same slot. The door does not pass to the newcomer.")?;

    City::set_hour(&mut stage.harness.server, Globals, 9)?;
    stage.show("An hour passes.")?;
    City::set_hour(&mut stage.harness.server, Globals, 9)?;
    stage.show("The hour is set again, to what it was. Nothing is sent.")
}

fn play_market(stage: &mut Stage<'_>) -> Result<()> {
    let (dealer, sheriff) = (stage.join("Dealer", Job::Citizen)?, stage.join("Sheriff", Job::Police)?);
    let server = &mut stage.harness.server;
    Citizen::set_money(server, dealer, 2000)?;
    let car = server.spawn_from(&Car { price: 1200, fuel: 40, buy: () })?;
    let stash = server.spawn_from(&Stash { loaves: 12 })?;
    server.set_hidden(stash, true)?;
    server.set_shown(dealer, stash, true)?;
    stage.show("In another town a car is for sale, and Dealer has a hidden stash. For Sheriff it does not exist.")?;

    stage.ask_to_buy(sheriff, car)?;
    stage.show("Sheriff asks to buy the car. The purchase is refused, and the reply says why.")?;

    stage.ask_to_buy(dealer, car)?;
    stage.show("Dealer buys the car, and owns it. Only its owner sees the fuel.")?;

    stage.harness.server.set_shown_to_group("police", stash, true)?;
    stage.show("The police get a tip, and the stash is shown to them.")
}

impl Stage<'_> {
    fn join(&mut self, name: &str, job: Job) -> Result<Player> {
        let player = self.harness.join()?;
        let server = &mut self.harness.server;
        Citizen::set_name(server, player, name.into())?;
        Citizen::set_job(server, player, job)?;
        server.set_member("police", player, job == Job::Police)?;
        Ok(player)
    }

    fn ask_to_buy(&mut self, buyer: Player, car: Entity) -> Result<Call> {
        let client = self.harness.client_mut(buyer);
        // Each side has its own handles.
        let car = client.entity(car.index()).context("the buyer does not know of the car")?;
        Ok(client.request(car, Car::BUY, ())?)
    }

    fn show(&mut self, scene: &str) -> Result<()> {
        self.harness.settle_with(&mut Rules)?;
        market::answer_buyers(&mut self.harness.server)?;
        self.harness.settle_with(&mut Rules)?;
        self.scenes += 1;
        writeln!(self.out, "{}. {scene}", self.scenes)?;
        for player in self.harness.server.players().collect::<Vec<_>>() {
            let bytes: usize = self.harness.take_received(player).iter().map(|message| message.len()).sum();
            let client = self.harness.client_mut(player);
            let me = Citizen::read(client, Me)?;
            write!(
                self.out,
                "   {:<8}{bytes:>4} bytes  {:02}:00  ${}",
                me.name,
                City::get_hour(client, Globals)?,
                me.money
            )?;
            writeln!(self.out, "  {}", view(client)?.join("  "))?;
            while let Some(event) = client.poll_event() {
                match event {
                    ClientEvent::Event(news) => {
                        writeln!(self.out, "{:23}news: {}", "", news.get(City::NEWS).unwrap_or_default())?
                    }
                    ClientEvent::Refused { var, reason, .. } => writeln!(self.out, "{:23}{var} refused: {reason}", "")?,
                    ClientEvent::Answered(answer) => {
                        if let Some(purchase) = answer.get(Car::BUY) {
                            writeln!(self.out, "{:23}{}", "", receipt(purchase?))?
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(writeln!(self.out)?)
    }
}

fn receipt(purchase: Purchase) -> String {
    match purchase {
        Purchase::Bought => "car.buy: bought".into(),
        Purchase::TooPoor { short_by } => format!("car.buy refused: ${short_by} short"),
        Purchase::NotForSale => "car.buy refused: not for sale".into(),
    }
}

/// Each player and thing, as one client knows it.
fn view(client: &Client) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    for entity in client.entities() {
        let (name, facts) = if let Some(player) = client.player(entity.index()) {
            let Citizen { name, job, wanted, status, warrant, .. } = Citizen::read(client, player)?;
            let job = (job != Job::Citizen).then(|| format!("{job:?}").to_lowercase());
            let warrant = warrant.map(|warrant| format!("for {}", warrant.crime));
            (
                name,
                vec![
                    job,
                    wanted.then(|| "wanted".into()),
                    warrant,
                    (!status.is_empty()).then(|| format!("{status:?}")),
                ],
            )
        } else if client.class(entity) == Some("stash") {
            ("stash".into(), vec![Some(format!("{} loaves", Stash::get_loaves(client, entity)?))])
        } else if client.class(entity) == Some("car") {
            let Car { price, fuel, .. } = Car::read(client, entity)?;
            let fuel = client.is_set(entity, Car::FUEL)?.then(|| format!("fuel {fuel}"));
            ("car".into(), vec![Some(format!("${price}")), client.owns(entity).then(|| "mine".into()), fuel])
        } else {
            let Door { owner, locked, code } = Door::read(client, entity)?;
            let owner = owner.map(|owner| Citizen::get_name(client, owner)).transpose()?.unwrap_or("nobody".into());
            (
                "door".into(),
                vec![
                    Some(format!("{owner}'s")),
                    locked.then(|| "locked".into()),
                    code.map(|code| format!("code {code}")),
                ],
            )
        };
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        parts.push(if facts.is_empty() { name } else { format!("{name}({})", facts.join(", ")) });
    }
    Ok(parts)
}
