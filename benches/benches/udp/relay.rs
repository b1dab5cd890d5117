//! A bad link between UDP sockets on loopback.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};

use crate::{CLIENTS, Run};

const LOSS: f64 = 0.05;
const LATENCY: Duration = Duration::from_millis(50);
/// Up to this much is added to the latency, so packets overtake one another.
const JITTER: Duration = Duration::from_millis(10);

/// It has a socket for each client, so that the server sees as many addresses.
pub struct Relay {
    poll: Poll,
    server: SocketAddr,
    sockets: Vec<UdpSocket>,
}

impl Relay {
    pub fn new(server: SocketAddr) -> Self {
        let poll = Poll::new().unwrap();
        let open = |number| {
            let mut socket = UdpSocket::bind(crate::ANY_PORT).unwrap();
            poll.registry().register(&mut socket, Token(number), Interest::READABLE).unwrap();
            socket
        };
        Self { sockets: (0..CLIENTS).map(open).collect(), poll, server }
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.sockets.iter().map(|socket| socket.local_addr().unwrap()).collect()
    }

    /// Returns how many packets came, and how many of them it dropped at random.
    pub fn run(mut self, run: &Run) -> (u64, u64) {
        let (mut events, mut buffer) = (Events::with_capacity(CLIENTS), [0; 1500]);
        let (mut random, mut clients) = (fastrand::Rng::with_seed(7), [None; CLIENTS]);
        let (mut in_flight, mut count, mut dropped) = (BTreeMap::new(), 0, 0);
        while !run.is_over() {
            // Waking for each packet would take the core that the clients need.
            run.sleep_until(run.now() + Duration::from_micros(500));
            self.poll.poll(&mut events, Some(Duration::ZERO)).unwrap();
            let (now, is_cut) = (run.now(), run.is_cut());
            for Token(number) in events.iter().map(|event| event.token()) {
                while let Ok((length, from)) = self.sockets[number].recv_from(&mut buffer) {
                    let to = if from == self.server {
                        clients[number]
                    } else {
                        clients[number] = Some(from);
                        (!is_cut).then_some(self.server)
                    };
                    count += 1;
                    if random.f64() < LOSS {
                        dropped += 1;
                    } else if let Some(to) = to {
                        let due = now + LATENCY + JITTER.mul_f64(random.f64());
                        in_flight.insert((due, count), (number, to, buffer[..length].to_vec()));
                    }
                }
            }
            while let Some(first) = in_flight.first_entry().filter(|first| first.key().0 <= run.now()) {
                let (number, to, packet) = first.remove();
                self.sockets[number].send_to(&packet, to).ok();
            }
        }
        (count, dropped)
    }
}
