//! The little game that the examples share: a clock, and a greeting from each player.
#![allow(dead_code)]

use std::time::Duration;

use cityrp_net::{Client, ClientEvent, Globals, NetVars, Registry, Schema, Server, ServerConfig, ServerEvent, Session};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const TICK: Duration = Duration::from_millis(15);
/// renet_netcode turns away programs that give another number.
pub const PROTOCOL: u64 = 0xC171;

#[derive(NetVars)]
#[netvars(scope = global)]
pub struct Clock {
    #[netvar(on_change)]
    pub seconds: u32,
}

#[derive(NetVars)]
#[netvars(scope = player)]
pub struct Visitor {
    #[netvar(max_len = 32, client_owned, debounce = 0.5, on_change)]
    pub greeting: String,
}

/// The first argument, or else a port on this machine.
pub fn address() -> String {
    std::env::args().nth(1).unwrap_or("127.0.0.1:7745".into())
}

pub fn schema() -> Result<Schema> {
    let mut registry = Registry::new();
    Clock::register(&mut registry);
    Visitor::register(&mut registry);
    Ok(registry.seal()?)
}

pub fn server() -> Result<Server> {
    Ok(Server::with_config(schema()?, ServerConfig::default().session(Session::start())))
}

pub fn run_server(server: &mut Server, now: Duration) -> Result {
    while let Some(event) = server.poll_event() {
        match event {
            ServerEvent::Ready(player) => println!("player {} has joined", player.index()),
            ServerEvent::Closed(player, why) => println!("player {} has left: {why}", player.index()),
            _ => {}
        }
    }
    Clock::set_seconds(server, Globals, now.as_secs() as u32)?;
    server.flush(now, &mut ());
    Ok(())
}

pub fn run_client(client: &mut Client, now: Duration) {
    while let Some(event) = client.poll_event() {
        match event {
            ClientEvent::Changed(change) => {
                if let Some((Some(seconds), _)) = change.get(Clock::SECONDS) {
                    println!("the server has run for {seconds} s");
                }
                if let (Some((Some(greeting), _)), Some(player)) = (change.get(Visitor::GREETING), change.player()) {
                    println!("player {} says {greeting:?}", player.index());
                }
            }
            ClientEvent::Closed(why) => println!("the connection has ended: {why}"),
            _ => {}
        }
    }
    client.flush(now);
}
