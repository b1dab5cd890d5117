//! The little game that the examples share: a clock, and a greeting from each player.
#![allow(dead_code)]

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use cityrp_net::{
    Client, ClientEvent, Globals, Goodbye, GoodbyeReason, NetVars, Registry, Schema, Server, ServerConfig, ServerEvent,
    Session,
};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const TICK: Duration = Duration::from_millis(15);
/// How long a client that is closed waits for the server to hang up.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// renet_netcode turns away programs that give another number.
pub const PROTOCOL: u64 = 0xC171;
pub const CHANNEL: u8 = 3;
pub const DATAGRAM_CHANNEL: u8 = 4;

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

/// Gives a Goodbye when the player presses Enter.
pub fn quit_requests() -> Receiver<Goodbye> {
    println!("press Enter to quit");
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        std::io::stdin().lines().next().map(|_| sender.send(Goodbye::new(GoodbyeReason::Other, "the player has quit")))
    });
    receiver
}

/// renet's own channels, and two for the vars. Both ends must have the same.
#[cfg(feature = "renet")]
pub fn renet_config() -> Result<renet::ConnectionConfig> {
    let mut config = renet::ConnectionConfig::default();
    cityrp_transport::add_renet_channels(&mut config, CHANNEL, DATAGRAM_CHANNEL)?;
    Ok(config)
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
