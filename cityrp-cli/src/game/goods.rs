//! Things to pick up, carry and sell. Contraband exists only for the police.

use anyhow::{Context, Result, ensure};
use cityrp_net::{Entity, Player, Server};
use fastrand::Rng;

use super::grid;
use super::plan::{KERB, PAVEMENT};
use super::route::Route;
use super::vars::{BAG_SLOTS, Citizen, Goods, Item, POLICE};

pub fn scatter(server: &mut Server, random: &mut Rng) -> Result<()> {
    for (item, count) in [(Item::Bread, 30), (Item::Flowers, 25), (Item::Parcel, 15), (Item::Contraband, 12)] {
        (0..count).try_for_each(|_| drop_somewhere(server, item, random))?;
    }
    Ok(())
}

fn drop_somewhere(server: &mut Server, item: Item, random: &mut Rng) -> Result<()> {
    let at = Route::random(1, KERB + PAVEMENT / 2, 60, random).body().at;
    let goods = grid::spawn_at(server, &Goods { item, at, take: () }, at)?;
    if item == Item::Contraband {
        server.set_position(goods, None)?;
        server.set_shown_to_group(POLICE, goods, true)?;
    }
    Ok(())
}

pub fn take(server: &mut Server, player: Player, goods: Entity, random: &mut Rng) -> Result<()> {
    ensure!(server.contains(goods), "Someone was quicker");
    grid::check_reach(server, player, Goods::get_at(server, goods)?)?;
    let item = Goods::get_item(server, goods)?;
    let mut bag = server.edit(player, Citizen::BAG)?;
    ensure!(bag.len() < BAG_SLOTS, "Your bag is full");
    bag.push(item)?;
    server.despawn(goods)?;
    drop_somewhere(server, item, random)
}

pub fn sell(server: &mut Server, player: Player, slot: u8) -> Result<u16> {
    let mut bag = server.edit(player, Citizen::BAG)?;
    let price = match bag.get(usize::from(slot))?.context("That slot is empty")? {
        Item::Bread => 10,
        Item::Flowers => 20,
        Item::Parcel => 35,
        Item::Contraband => 80,
    };
    bag.remove(usize::from(slot))?;
    pay(server, player, price)
}

pub fn pay(server: &mut Server, player: Player, amount: u16) -> Result<u16> {
    let money = Citizen::get_money(server, player)?;
    Citizen::set_money(server, player, money.saturating_add(amount.into()))?;
    Ok(amount)
}
