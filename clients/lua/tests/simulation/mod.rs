//! Random games, in which the two clients are compared after every call.

mod game;
mod schema;

use cityrp_cli::json;
use cityrp_net::{Lifecycle, Value, Var};

pub use self::game::Game;
use crate::host::Host;
use crate::twins::Call;

fn play(lifecycle: Lifecycle) {
    let host = Host::new();
    for seed in 0..10 {
        let mut game = Game::new(&host, lifecycle, seed);
        (0..600).for_each(|_| game.step());
        game.settle();
        // The server has other players' own vars, which no client is sent.
        let (own, seen) = (game.player.entity(), game.twins.rust.me().map(|me| me.entity()));
        assert_eq!(json::vars(&game.twins.rust, seen), json::vars(&game.server, Some(own)), "seed {seed}");
        assert_eq!(json::vars(&game.twins.rust, None), json::vars(&game.server, None), "seed {seed}");
    }
}

#[test]
fn the_clients_agree_under_the_managed_lifecycle() {
    play(Lifecycle::Managed);
}

#[test]
fn the_clients_agree_under_the_external_lifecycle() {
    play(Lifecycle::External);
}

fn rounded(var: &Var, value: &Value) -> Value {
    var.encode(value).unwrap().and_then(|bits| var.decode(bits.as_bit_str())).unwrap_or_default()
}

#[test]
fn the_server_ends_up_with_what_the_lua_client_wrote() {
    let (host, mut written) = (Host::new(), 0);
    for seed in 0..16 {
        let mut game = Game::new(&host, [Lifecycle::Managed, Lifecycle::External][seed as usize % 2], seed);
        (0..50).for_each(|_| game.step());
        game.settle();
        game.commands.clear();
        let (mut claims, mut commands) = (Vec::new(), Vec::new());
        for var in game.server.schema().vars().to_vec().into_iter().filter(Var::is_client_owned) {
            let (name, value) = (var.name().to_owned(), game.random_value(&var));
            let (call, expected) = match var.is_no_sync() {
                true => (Call::Command(name.clone(), value.clone()), &mut commands),
                false => (Call::Set(name.clone(), value.clone()), &mut claims),
            };
            if game.call(call) {
                expected.push((name, rounded(&var, &value)));
            }
        }
        game.settle();
        assert_eq!(game.commands, commands, "seed {seed}");
        for (name, claimed) in &claims {
            let held = game.server.values(game.player).find(|(var, _)| var.name() == name).map(|(_, value)| value);
            assert_eq!(&held.unwrap_or_default(), claimed, "seed {seed}");
        }
        written += claims.len() + commands.len();
    }
    assert!(written > 32, "only {written} writes were taken");
}
