//! Taking in new TCP connections, and making room for them.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};

use cityrp_net::{Goodbye, GoodbyeReason, Server};
use socket2::SockRef;

use super::listener::{Arrival, Listener};
use super::socket::prepare;
use crate::stream::{Connection, Links, MOST_STRANGERS, TurnedAway};

#[derive(Debug)]
pub(crate) struct Door {
    /// `None` once it is shut.
    listener: Option<Listener>,
    address: SocketAddr,
    /// So that the log gets one line for a failure that lasts.
    is_failing_to_accept: bool,
}

impl Door {
    pub(crate) fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let listener = Listener::bind(address)?;
        Ok(Self { address: listener.local_addr()?, listener: Some(listener), is_failing_to_accept: false })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(crate) fn shut(&mut self) {
        self.listener = None;
    }

    /// `open` is given each new socket, and how many bytes may wait to be sent on it.
    pub(crate) fn accept<C: Connection>(
        &mut self,
        links: &mut Links<C>,
        server: &mut Server,
        open: impl Fn(TcpStream, usize) -> C,
    ) -> TurnedAway {
        let mut turned_away = Vec::new();
        for _ in 0..MOST_STRANGERS {
            let Some(listener) = &mut self.listener else { break };
            let accepted = match listener.accept() {
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {
                    continue;
                }
                accepted => accepted,
            };
            let was_failing = std::mem::replace(&mut self.is_failing_to_accept, accepted.is_err());
            let (shortage, has_newcomer) = match accepted {
                Ok(None) => break,
                Ok(Some(Arrival { socket, peer, shortage })) => {
                    let (bytes, stall_timeout) = (links.config().send_buffer_bytes, links.config().stall_timeout);
                    // Left alone, the system buffers megabytes of old state for a client that has stopped reading.
                    SockRef::from(&socket).set_send_buffer_size(bytes.min(i32::MAX as usize)).ok();
                    // This fails only if the peer has gone already.
                    if prepare(&socket, stall_timeout).is_err() {
                        continue;
                    }
                    links.add(peer, open(socket, bytes));
                    let Some(shortage) = shortage else { continue };
                    (shortage, true)
                }
                Err(error) => {
                    turned_away.extend((!was_failing).then(|| (self.address, cannot_accept(&error))));
                    (error, false)
                }
            };
            let Some(peer) = links.make_room(server, cannot_accept(&shortage), has_newcomer) else { break };
            turned_away.push((peer, cannot_accept(&shortage)));
        }
        turned_away
    }
}

fn cannot_accept(cause: &io::Error) -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, format!("the server cannot take more connections: {cause}"))
}
