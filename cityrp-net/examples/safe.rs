//! A safe whose code only its holder knows, on the test harness.

use cityrp_net::harness::Harness;
use cityrp_net::{NetVars, Player, Query, Registry};

#[derive(NetVars, Debug)]
struct Safe {
    holder: Option<Player>,
    #[netvar(bits = 14, send = filter)]
    code: Option<u16>,
}

fn is_holder(query: &Query<'_>) -> bool {
    query.subject().is_some_and(|safe| Safe::get_holder(query, safe) == Ok(Some(query.viewer())))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut registry = Registry::new();
    Safe::register(&mut registry);
    let mut city = Harness::new(registry)?;
    let players = [city.join()?, city.join()?];
    let safe = city.server.spawn()?;
    Safe::set_code(&mut city.server, safe, Some(4711))?;

    for holder in players {
        Safe::set_holder(&mut city.server, safe, Some(holder))?;
        // The code has not changed, but the filter's answer has.
        city.server.invalidate(None, Some(safe), Safe::CODE)?;
        city.settle_with(&mut is_holder)?;

        for player in players {
            let client = city.client(player);
            let copy = client.entity(safe.index()).ok_or("the safe has not arrived")?;
            let code = Safe::get_code(client, copy)?;
            println!("player {} holds the safe, and player {} reads {code:?}", holder.index(), player.index());
            assert_eq!(code.is_some(), player == holder);
        }
    }
    Ok(())
}
