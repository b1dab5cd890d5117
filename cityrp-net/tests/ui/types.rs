use cityrp_net::{Codec, NetVars, Player as Resident};

type Health = u8;
type Items = Vec<u8>;
type Bonus = Option<u8>;

#[derive(Codec)]
struct Widths {
    #[codec(bits = 9)]
    health: Health,
}

#[derive(NetVars)]
struct Citizen {
    partner: Resident,
    #[netvar(default = 1)]
    bonus: Bonus,
}

#[derive(Codec)]
struct Bag {
    items: Items,
}

fn main() {}
