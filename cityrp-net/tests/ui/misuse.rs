use cityrp_net::{Client, Globals, Me, NetVars, Player, Server};

#[derive(NetVars)]
#[netvars(scope = player)]
struct Citizen {
    health: u8,
}

fn wrong_type(server: &mut Server, player: Player) {
    Citizen::set_health(server, player, "full");
}

fn player_var_on_the_globals(server: &Server) {
    Citizen::get_health(server, Globals);
}

fn client_sets_a_servers_var(client: &mut Client) {
    Citizen::set_health(client, Me, 100);
    client.set(Citizen::HEALTH, 100);
}

fn main() {}
