use cityrp_net::NetVars;

#[derive(NetVars)]
#[netvars(scope = player)]
struct Citizen {
    #[netvar(client_owned, debounce = 1.0)]
    status: String,
}

fn main() {}
