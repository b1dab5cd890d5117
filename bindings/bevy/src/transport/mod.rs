//! What carries the bytes.

mod memory;
#[cfg(feature = "renet")]
mod renet;
mod sockets;

use std::time::Duration;

use bevy_ecs::prelude::*;
use cityrp_net::{Client, Goodbye, Player, Server};
use cityrp_transport::{Admission, Applicant, Ticket};

pub use self::memory::{MemoryClient, MemoryServer};
#[cfg(feature = "renet")]
pub use self::renet::Renet;
use crate::Applied;

/// A server's end of a transport, by the rules of `docs/transports.md`. `world` has no [`NetServer`](crate::NetServer)
/// during a call.
pub trait ServerTransport: Send + 'static {
    /// Gives the server what has arrived, in every frame.
    ///
    /// A new client gets a player, unless there is a list of `applicants`: then it waits, and is added to that.
    /// Only this crate can make an [`Applied`], so a transport of your own must decide whom to admit by itself.
    fn receive(&mut self, world: &mut World, server: &mut Server, now: Duration, applicants: Option<&mut Vec<Applied>>);

    /// Sends what the server has queued, and has the players leave whose connection has ended.
    fn send(&mut self, world: &mut World, server: &mut Server);

    /// Admits a client that waits here, or turns it away with the `refusal`. Returns its player.
    fn answer(
        &mut self,
        _world: &mut World,
        _server: &mut Server,
        _ticket: Ticket,
        _refusal: Option<Goodbye>,
    ) -> Option<Player> {
        None
    }

    /// Ends every connection, and takes no more.
    fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye);

    /// How many connections are open. A server that is stopping waits for 0.
    fn connections(&self) -> usize;
}

/// A client's end of a transport. `world` has no [`NetClient`](crate::NetClient) during a call.
pub trait ClientTransport: Send + 'static {
    /// Gives the client what has arrived, or closes it if the link has failed.
    fn receive(&mut self, world: &mut World, client: &mut Client, now: Duration);

    /// Sends what the client has queued.
    fn send(&mut self, world: &mut World, client: &mut Client);
}

/// What each adapter does with a new client.
fn decide<Peer: Copy + ToString>(
    mut applicants: Option<&mut Vec<Applied>>,
) -> impl FnMut(&mut Server, Applicant<Peer>) -> Admission {
    move |server, applicant| match &mut applicants {
        Some(applicants) => {
            let (peer, credentials) = (applicant.peer().to_string(), applicant.credentials().into());
            applicants.push(Applied { ticket: applicant.ticket(), peer, credentials });
            Admission::Later
        }
        None => join(server).into(),
    }
}

fn join(server: &mut Server) -> Result<Player, Goodbye> {
    server.join().map_err(|_| Goodbye::new(cityrp_net::GoodbyeReason::Other, "the server is full"))
}

fn log_ended(ended: Vec<(impl std::fmt::Display, Goodbye)>) {
    ended.iter().for_each(|(peer, goodbye)| log::debug!("{peer} went before it had a player: {goodbye}"));
}
