use cityrp_net::{Codec, NetVars};

#[derive(Codec)]
struct Widths {
    #[codec(bits = 33)]
    health: u64,
    #[codec(bist = 3)]
    armor: u8,
}

#[derive(Codec)]
struct Tree {
    #[codec(max_len = 4)]
    branches: Vec<Tree>,
}

#[derive(NetVars)]
struct Safe {
    #[netvar(send = filter, reads(onwer))]
    code: u16,
    owner: u8,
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
}

#[derive(NetVars)]
#[netvars(scope = global)]
struct City {
    #[netvar(scope = player)]
    hour: u8,
}

fn main() {}
