//! A transport within one process.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bevy_ecs::prelude::*;
use cityrp_net::{Bytes, Client, Goodbye, GoodbyeReason, Player, Server};

use super::{ClientTransport, ServerTransport, join};
use crate::Applied;

/// With this much unread, a client is backed up.
const BUFFER_BYTES: usize = 256 << 10;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, Default)]
struct Wire {
    to_server: VecDeque<Bytes>,
    to_client: VecDeque<Bytes>,
    unread_bytes: usize,
}

/// Each end has one, so the other has hung up when it is the last.
type Shared = Arc<Mutex<Wire>>;

#[derive(Debug, Default)]
struct Hub {
    seats: Vec<(Shared, Option<Player>)>,
    /// Those whose end the game has had the chance to poll.
    ended: Vec<Player>,
    is_shut: bool,
}

/// A transport for clients in this process: a host's own player, or a test's. They are admitted without being asked about.
///
/// A clone is the same server, so keep one to [`connect`](Self::connect) with.
#[derive(Clone, Debug, Default)]
pub struct MemoryServer(Arc<Mutex<Hub>>);

/// A client's end of a [`MemoryServer`].
#[derive(Debug)]
pub struct MemoryClient(Shared);

impl MemoryServer {
    /// Opens a connection.
    pub fn connect(&self) -> MemoryClient {
        let (wire, mut hub) = (Shared::default(), lock(&self.0));
        if !hub.is_shut {
            hub.seats.push((wire.clone(), None));
        }
        MemoryClient(wire)
    }
}

fn hung_up() -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, "the other end has hung up")
}

impl ServerTransport for MemoryServer {
    fn receive(&mut self, _: &mut World, server: &mut Server, _: Duration, _: Option<&mut Vec<Applied>>) {
        let Hub { seats, ended, .. } = &mut *lock(&self.0);
        ended.clear();
        seats.retain_mut(|(shared, seat)| {
            let (is_deserted, mut wire) = (Arc::strong_count(shared) == 1, lock(shared));
            if seat.is_none() && !wire.to_server.is_empty() {
                *seat = join(server).map_err(|goodbye| wire.to_client.push_back(goodbye.to_message())).ok();
            }
            let Some(player) = *seat else { return !is_deserted && wire.to_server.is_empty() };
            // An error closes the connection, which the server reports.
            wire.to_server.drain(..).for_each(|message| _ = server.receive(player, &message));
            if is_deserted {
                server.close(player, hung_up()).ok();
            }
            ended.extend(server.connection(player).map_or(true, |it| it.is_closed).then_some(player));
            true
        });
    }

    fn send(&mut self, _: &mut World, server: &mut Server) {
        let Hub { seats, ended, .. } = &mut *lock(&self.0);
        seats.retain(|(shared, seat)| {
            let Some(player) = *seat else { return true };
            let (has_ended, mut wire) = (ended.contains(&player), lock(shared));
            while (has_ended || wire.unread_bytes < BUFFER_BYTES)
                && let Some(message) = server.poll_message(player)
            {
                wire.unread_bytes += message.len();
                wire.to_client.push_back(message);
            }
            match has_ended {
                true => server.leave(player).ok(),
                false => server.set_backed_up(player, wire.unread_bytes >= BUFFER_BYTES).ok(),
            };
            !has_ended
        });
    }

    fn shut_down(&mut self, server: &mut Server, goodbye: &Goodbye) {
        let mut hub = lock(&self.0);
        hub.is_shut = true;
        hub.seats.retain(|(_, seat)| seat.is_some_and(|player| server.close(player, goodbye.clone()).is_ok()));
    }

    fn connections(&self) -> usize {
        lock(&self.0).seats.len()
    }
}

impl ClientTransport for MemoryClient {
    fn receive(&mut self, _: &mut World, client: &mut Client, _: Duration) {
        let (is_deserted, mut wire) = (Arc::strong_count(&self.0) == 1, lock(&self.0));
        wire.unread_bytes = 0;
        // An error closes the client, which reports it.
        wire.to_client.drain(..).for_each(|message| _ = client.receive(&message));
        if is_deserted {
            client.close(hung_up());
        }
    }

    fn send(&mut self, _: &mut World, client: &mut Client) {
        lock(&self.0).to_server.extend(std::iter::from_fn(|| client.poll_message()));
    }
}
