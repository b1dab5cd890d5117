//! The handshakes that are under way, on the worker's thread.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use cityrp_net::{Goodbye, GoodbyeReason};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;
use wtransport::quinn::{Endpoint, Incoming};

use super::http3;
use super::session::Session;
use crate::TransportConfig;
use crate::stream::{MOST_STRANGERS, too_many_strangers};

/// Past this many, a client spends a round trip on proving its address, so that forged packets push nobody out.
const MOST_UNPROVEN: usize = 32;

/// How a handshake has ended.
pub(super) type Arrival = (SocketAddr, Result<Session, Goodbye>);

pub(super) struct Lobby {
    config: TransportConfig,
    arrivals: mpsc::Sender<Arrival>,
    partings: Arc<Semaphore>,
}

impl Lobby {
    pub(super) fn new(config: TransportConfig) -> (Self, mpsc::Receiver<Arrival>) {
        let (arrivals, receiver) = mpsc::channel(MOST_STRANGERS);
        (Self { config, arrivals, partings: Arc::new(Semaphore::new(MOST_STRANGERS)) }, receiver)
    }

    pub(super) async fn run(self, endpoint: Endpoint) {
        let (lobby, mut waiting) = (Arc::new(self), VecDeque::<(SocketAddr, JoinHandle<()>)>::new());
        while let Some(incoming) = endpoint.accept().await {
            waiting.retain(|(_, handshake)| !handshake.is_finished());
            if waiting.len() >= MOST_UNPROVEN && !incoming.remote_address_validated() {
                incoming.retry().ok();
                continue;
            }
            waiting.push_back((incoming.remote_address(), tokio::spawn(lobby.clone().greet(incoming))));
            for (peer, oldest) in waiting.drain(..waiting.len().saturating_sub(MOST_STRANGERS)) {
                oldest.abort();
                lobby.report(peer, too_many_strangers());
            }
        }
    }

    /// The task holds the only handles to the connection, which therefore closes however the task ends.
    async fn greet(self: Arc<Self>, incoming: Incoming) {
        let peer = incoming.remote_address();
        let handshake = async { http3::accept(incoming.await?, &self.config.origins).await };
        match tokio::time::timeout(self.config.handshake_timeout, handshake).await {
            Ok(Ok(opened)) => {
                let Ok(place) = self.arrivals.reserve().await else { return };
                place.send((peer, Ok(Session::start(opened, self.partings.clone()))));
            }
            Ok(Err(cause)) => {
                self.report(peer, Goodbye::new(GoodbyeReason::Other, format!("no session was opened: {cause}")))
            }
            Err(_) => self.report(peer, Goodbye::new(GoodbyeReason::Timeout, "no session was opened in time")),
        }
    }

    /// Lines for the log are dropped before they could crowd out a session.
    fn report(&self, peer: SocketAddr, why: Goodbye) {
        if self.arrivals.capacity() > MOST_STRANGERS / 2 {
            self.arrivals.try_send((peer, Err(why))).ok();
        }
    }
}
