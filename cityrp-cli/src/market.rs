//! The demo's second street: a stash to hide, and a car to buy and own.

use anyhow::{Context, Result};
use cityrp_net::{Codec, NetVars, Notice, Registry, Server, ServerEvent};

use crate::city::{self, Citizen};

#[derive(NetVars, Debug)]
#[netvars(class = "stash")]
pub struct Stash {
    pub loaves: u8,
}

#[derive(NetVars, Debug)]
#[netvars(class = "car")]
pub struct Car {
    #[netvar(bits = 14)]
    pub price: u32,
    #[netvar(send = owner)]
    pub fuel: u8,
    #[netvar(request(Purchase))]
    pub buy: (),
}

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub enum Purchase {
    Bought,
    TooPoor { short_by: u32 },
    NotForSale,
}

pub fn registry() -> Registry {
    let mut registry = city::registry();
    Stash::register(&mut registry);
    Car::register(&mut registry);
    registry
}

pub fn answer_buyers(server: &mut Server) -> Result<()> {
    while let Some(event) = server.poll_event() {
        if let ServerEvent::Request(request) = event {
            let purchase = sell(server, &request)?;
            server.reply(&request, Car::BUY, purchase)?;
        }
    }
    Ok(())
}

fn sell(server: &mut Server, request: &Notice) -> Result<Purchase> {
    let (buyer, car) = request.sender().zip(request.entity()).context("a purchase needs a buyer and a car")?;
    if server.class(car) != Some("car") || server.owner(car).is_some() {
        return Ok(Purchase::NotForSale);
    }
    let (money, price) = (Citizen::get_money(server, buyer)?, Car::get_price(server, car)?);
    if money < price {
        return Ok(Purchase::TooPoor { short_by: price - money });
    }
    Citizen::set_money(server, buyer, money - price)?;
    server.set_owner(car, Some(buyer))?;
    Ok(Purchase::Bought)
}
