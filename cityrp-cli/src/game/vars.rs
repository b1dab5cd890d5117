//! All that the server and the page say to each other. Lengths are in centimetres, with y to the south.

use cityrp_net::{Codec, Entity, NetVars, Registry};

use super::motion::{Controls, Point};
use super::plan::Plan;

pub const POLICE: &str = "police";
pub const BAG_SLOTS: usize = 8;

#[derive(NetVars)]
#[netvars(scope = global)]
pub struct City {
    /// The page has no map of its own.
    pub plan: Plan,
    #[netvar(bits = 11)]
    pub minute: u16,
    pub green: Green,
    #[netvar(event)]
    pub chat: Line,
}

/// Whatever moves: a player, a passer-by or a car.
#[derive(NetVars, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    #[netvar(bits = 16, unreliable, smooth)]
    pub at: Point,
    /// Degrees clockwise from east.
    #[netvar(bits = 10, unreliable, smooth = degrees)]
    pub heading: i32,
    /// A driver needs it, to predict.
    #[netvar(bits = 8, unreliable, send = owner)]
    pub speed: i32,
}

/// A player or a passer-by.
#[derive(NetVars)]
#[netvars(class = "person")]
pub struct Person {
    #[netvar(max_len = 24)]
    pub name: String,
    pub look: u8,
    #[netvar(max_len = 32, send = group("police"))]
    pub warrant: Option<String>,
    /// The reply is the bounty.
    #[netvar(request(u16))]
    pub arrest: (),
}

/// What only a player has.
#[derive(NetVars)]
#[netvars(scope = player)]
pub struct Citizen {
    pub job: Job,
    pub car: Option<Entity>,
    #[netvar(scope = local_player)]
    pub money: u32,
    #[netvar(scope = local_player, max_len = 8)]
    pub bag: Vec<Item>,
    /// How many the server has sent to this player, and how many of those were lost. It is only for the panel.
    #[netvar(scope = local_player)]
    pub datagrams: [u32; 2],
    #[netvar(input)]
    pub controls: Controls,
    #[netvar(max_len = 200, request(()))]
    pub say: String,
    #[netvar(request(()))]
    pub take_job: Job,
    /// It names a slot of the bag, and the reply is what that fetched.
    #[netvar(request(u16))]
    pub sell: u8,
    #[netvar(request(()))]
    pub get_out: (),
}

#[derive(NetVars)]
#[netvars(class = "door", strict)]
pub struct Door {
    /// Its building's place in the plan.
    pub building: u8,
    pub price: u16,
    /// A name, since a door stays bought while its holder is away.
    #[netvar(max_len = 24)]
    pub holder: Option<String>,
    pub locked: bool,
    #[netvar(request(()))]
    pub buy: (),
    #[netvar(request(()))]
    pub lock: bool,
}

#[derive(NetVars)]
#[netvars(class = "car", strict)]
pub struct Car {
    pub paint: u8,
    pub parked: bool,
    #[netvar(request(()))]
    pub get_in: (),
}

/// Something that lies about, to be picked up.
#[derive(NetVars)]
#[netvars(class = "goods", strict)]
pub struct Goods {
    pub item: Item,
    #[netvar(bits = 16)]
    pub at: Point,
    #[netvar(request(()))]
    pub take: (),
}

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub enum Job {
    Civilian,
    Police,
}

#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub enum Item {
    Bread,
    Flowers,
    Parcel,
    Contraband,
}

/// Who may cross a junction.
#[derive(Codec, Clone, Copy, Debug, PartialEq)]
pub enum Green {
    Nobody,
    EastWest,
    NorthSouth,
}

#[derive(Codec, Debug, PartialEq)]
pub struct Line {
    #[codec(max_len = 24)]
    pub name: String,
    #[codec(max_len = 200)]
    pub text: String,
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    City::register(&mut registry);
    Body::register(&mut registry);
    Person::register(&mut registry);
    Citizen::register(&mut registry);
    Door::register(&mut registry);
    Car::register(&mut registry);
    Goods::register(&mut registry);
    registry
}
