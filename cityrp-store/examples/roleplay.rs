//! The player record of a roleplay server, through three runs of that server.
//!
//! Run it with `cargo run -p cityrp-store --example roleplay`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use cityrp_net::{Codec, Entity, NetVars, Player, Registry, Server, ServerConfig, Session, VarError};
use cityrp_store::{RecordId, Store, StoreEvent};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
enum Access {
    Build,
    Moderate,
    Administer,
}

/// Bars a player from a job or an item for a while.
#[derive(Codec, Clone, Debug, PartialEq)]
struct Ban {
    #[codec(max_len = 16)]
    kind: String,
    #[codec(max_len = 32)]
    thing: String,
    /// Unix time, so that it runs out while the player is away.
    until: u64,
}

#[derive(NetVars, Debug)]
#[netvars(scope = local_player)]
struct Citizen {
    #[netvar(persist, default = 1000)]
    money: u32,
    #[netvar(persist, max_len = 8)]
    access: Vec<Access>,
    #[netvar(persist, scope = player, max_len = 32)]
    clan: String,
    #[netvar(persist, bits = 3)]
    donator: u8,
    /// Seconds left to serve, not a date, so that staying away serves none of them.
    #[netvar(persist)]
    sentence: u16,
    /// By the item's name, so that an item that the game has dropped stays in the record.
    #[netvar(persist, max_len = 256, key(max_len = 32))]
    inventory: BTreeMap<String, u16>,
    #[netvar(persist, max_len = 64)]
    bans: Vec<Ban>,
    /// It follows from the sentence, so it is not saved.
    #[netvar(scope = player)]
    in_jail: bool,
}

#[derive(NetVars)]
struct Door {
    /// An account, since a player means nothing after a restart.
    #[netvar(persist, max_len = 32)]
    owner: Option<String>,
}

/// Something that goes with its world, and is then refunded.
#[derive(NetVars)]
struct Bought {
    #[netvar(persist)]
    price: u32,
}

struct City {
    server: Server,
    store: Store,
    items: &'static [&'static str],
    town_hall: Entity,
}

impl City {
    fn start(path: &Path, map: &str, items: &'static [&'static str]) -> Result<Self> {
        let mut registry = Registry::new();
        Citizen::register(&mut registry);
        Door::register(&mut registry);
        Bought::register(&mut registry);
        let mut server = Server::with_config(registry.seal()?, ServerConfig::default().session(Session::start()));
        let mut store = Store::open(path, &mut server)?;
        let town_hall = server.spawn()?;
        store.bind(&mut server, town_hall, RecordId::new("door", format!("{map}/town hall")))?;
        store.sync(&mut server)?;
        Ok(Self { server, store, items, town_hall })
    }

    /// A real server goes on ticking instead of waiting, first for the record and then for its leftovers.
    fn log_in(&mut self, account: &str) -> Result<Player> {
        let player = self.server.join()?;
        self.store.bind(&mut self.server, player, RecordId::new("account", account))?;
        for _ in 0..2 {
            self.store.sync(&mut self.server)?;
            self.tick()?;
        }
        Ok(player)
    }

    fn tick(&mut self) -> Result {
        let Self { server, store, .. } = self;
        for event in store.update(server) {
            match event {
                StoreEvent::Loaded { entity: Some(entity), record, .. } => {
                    let Some(player) = server.players().find(|player| player.entity() == entity) else { continue };
                    let is_serving = Citizen::get_sentence(server, player)? > 0;
                    Citizen::set_in_jail(server, player, is_serving)?;
                    store.find_leftovers(server, "bought", &format!("{}/", record.key()))?;
                }
                StoreEvent::Leftover(thing) => {
                    let Some((key, _)) = thing.id().key().rsplit_once('/') else { continue };
                    let account = RecordId::new("account", key);
                    let owner = server.players().find(|&player| store.loaded(server, player) == Some(&account));
                    if let (Some(owner), Some(price)) = (owner, thing.get(server.schema(), Bought::PRICE)) {
                        store.refund(server, &thing, |server| earn(server, owner, price))?;
                    }
                }
                StoreEvent::LoadFailed { error, .. } | StoreEvent::SaveFailed(error) => return Err(error.into()),
                StoreEvent::Misfit(misfit) => eprintln!("{misfit}"),
                _ => {}
            }
        }
        Ok(())
    }

    /// The payment and the thing are in one save.
    fn buy(&mut self, player: Player, price: u32) -> Result {
        let Self { server, store, .. } = self;
        let prefix = format!("{}/", store.loaded(server, player).ok_or("not logged in")?.key());
        let left = Citizen::get_money(server, player)?.checked_sub(price).ok_or("too dear")?;
        let thing = server.spawn()?;
        store.create(server, thing, "bought", &prefix)?;
        Bought::set_price(server, thing, price)?;
        Citizen::set_money(server, player, left)?;
        Ok(())
    }

    fn describe(&self, player: Player, now: u64) -> Result<String> {
        let Citizen { money, access, clan, donator, sentence, mut inventory, mut bans, in_jail } =
            Citizen::read(&self.server, player)?;
        inventory.retain(|item, _| self.items.contains(&item.as_str()));
        bans.retain(|ban| ban.until > now);
        let bans: Vec<String> = bans.iter().map(|ban| format!("{} {}", ban.kind, ban.thing)).collect();
        let door = Door::get_owner(&self.server, self.town_hall)?;
        Ok(format!(
            "${money}, access {access:?}, clan {clan:?}, donator {donator}, in jail {in_jail} ({sentence} s), \
             carries {inventory:?}, barred from {bans:?}, town hall owned by {door:?}"
        ))
    }

    fn stop(mut self) -> Result {
        Ok(self.store.sync(&mut self.server)?)
    }
}

fn earn(server: &mut Server, player: Player, amount: u32) -> std::result::Result<(), VarError> {
    let money = Citizen::get_money(server, player)?;
    Citizen::set_money(server, player, money.saturating_add(amount)).map(drop)
}

/// What the player has in each run.
fn story() -> Result<[String; 3]> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("city.db");

    // The player buys a printer, is arrested, and logs out at once.
    let mut city = City::start(&path, "downtown", &["cake", "lockpick"])?;
    let player = city.log_in("7")?;
    let citizen = Citizen {
        money: 1000,
        access: vec![Access::Build, Access::Moderate],
        clan: "Reds".into(),
        donator: 2,
        sentence: 300,
        inventory: [("cake".into(), 5), ("lockpick".into(), 1)].into(),
        bans: vec![Ban { kind: "job".into(), thing: "police".into(), until: 5000 }],
        in_jail: true,
    };
    citizen.write(&mut city.server, player)?;
    city.buy(player, 400)?;
    Door::set_owner(&mut city.server, city.town_hall, Some("7".to_owned()))?;
    let first = city.describe(player, 1000)?;
    city.server.leave(player)?;
    city.stop()?;

    // On another map, with no lockpicks in the game, the player eats a cake and serves the sentence.
    let mut city = City::start(&path, "harbour", &["cake"])?;
    let player = city.log_in("7")?;
    let second = city.describe(player, 2000)?;
    let mut inventory = Citizen::get_inventory(&city.server, player)?;
    inventory.insert("cake".into(), 4);
    Citizen::set_inventory(&mut city.server, player, inventory)?;
    Citizen::set_sentence(&mut city.server, player, 0)?;
    city.stop()?;

    // The first map and the lockpicks are back, and the ban has run out.
    let mut city = City::start(&path, "downtown", &["cake", "lockpick"])?;
    let player = city.log_in("7")?;
    let third = city.describe(player, 9000)?;
    city.stop()?;
    Ok([first, second, third])
}

fn main() -> Result {
    story()?.iter().zip(1..).for_each(|(state, run)| println!("run {run}: {state}"));
    Ok(())
}

#[test]
fn the_record_outlasts_restarts_maps_and_items() {
    let [_, second, third] = story().unwrap();
    assert_eq!(
        second,
        r#"$1000, access [Build, Moderate], clan "Reds", donator 2, in jail true (300 s), carries {"cake": 5}, "#
            .to_owned()
            + r#"barred from ["job police"], town hall owned by None"#
    );
    assert_eq!(
        third,
        r#"$1000, access [Build, Moderate], clan "Reds", donator 2, in jail false (0 s), "#.to_owned()
            + r#"carries {"cake": 4, "lockpick": 1}, barred from [], town hall owned by Some("7")"#
    );
}
