use cityrp_net::{Codec, NetVars, Player};

#[derive(Codec)]
struct Widths {
    #[codec(bits = 9)]
    health: u8,
    #[codec(bist = 3)]
    armor: u8,
    items: Vec<u8>,
}

#[derive(NetVars)]
#[netvars(scope = player)]
struct Citizen {
    #[netvar(max_len = 32, client_owned)]
    status: String,
    #[netvar(predictable)]
    ammo: u8,
    #[netvar(presist)]
    money: u32,
    partner: Player,
}

#[derive(NetVars)]
#[netvars(scope = global)]
struct City {
    #[netvar(scope = player)]
    hour: u8,
}

fn main() {}
