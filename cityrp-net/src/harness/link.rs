//! A network that delays, drops, repeats and reorders, all from a seed.

use alloc::collections::{BTreeMap, VecDeque};
use core::time::Duration;

use fastrand::Rng;

/// A message gets through after so many tries at the most, or a link that loses everything would never return.
const MOST_TRIES: u32 = 64;

/// What the network between the server and one client does, each way. The default is perfect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    latency: Duration,
    jitter: Duration,
    loss: f64,
    duplication: f64,
    reordering: f64,
    resend_time: Duration,
    seed: u64,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            duplication: 0.0,
            reordering: 0.0,
            resend_time: Duration::from_millis(300),
            seed: 0,
        }
    }
}

impl Link {
    crate::setters! {
        /// The least time that anything takes.
        latency: Duration,
        /// Each packet takes up to this much longer.
        jitter: Duration,
        /// The share of packets that are lost, from 0 to 1. A reliable message is sent again, and holds up later ones.
        loss: f64,
        /// The share of packets that arrive twice. The reliable lane hides that.
        duplication: f64,
        /// The share of packets that take up to three times as long. The reliable lane holds later ones back for them.
        reordering: f64,
        /// How long the reliable lane waits before it sends again: 300 ms by default, as in renet's default channel.
        resend_time: Duration,
        /// All its chances follow from this and from the player's index.
        seed: u64,
    }
}

/// Things in flight that keep their order, each with the time that it arrives.
#[derive(Debug)]
pub(super) struct Pipe<T>(VecDeque<(Duration, T)>);

impl<T> Default for Pipe<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Pipe<T> {
    pub(super) fn send(&mut self, arrival: Duration, item: T) {
        self.0.push_back((arrival, item));
    }

    pub(super) fn arrived(&mut self, now: Duration) -> Option<T> {
        self.next_arrival().filter(|&arrival| arrival <= now).and_then(|_| self.0.pop_front()).map(|(_, item)| item)
    }

    pub(super) fn next_arrival(&self) -> Option<Duration> {
        self.0.front().map(|&(arrival, _)| arrival)
    }
}

/// One direction of a [`Link`], for whatever is to cross it. The harness has a pair for each client.
#[derive(Debug)]
pub struct Path<T> {
    link: Link,
    rng: Rng,
    reliable: Pipe<T>,
    /// When the reliable lane last sent, and when that arrives. What is sent at one time shares a packet.
    last_packet: Option<(Duration, Duration)>,
    /// By the time of arrival, and then in the order of sending.
    datagrams: BTreeMap<(Duration, u64), T>,
    datagrams_sent: u64,
}

impl<T: Clone> Path<T> {
    /// Paths of one link need different `stream`s, or they would have the same luck.
    pub fn new(link: Link, stream: u64) -> Self {
        let rng = Rng::with_seed(Rng::with_seed(link.seed).u64(..) ^ Rng::with_seed(!stream).u64(..));
        Self { link, rng, reliable: Pipe::default(), last_packet: None, datagrams: BTreeMap::new(), datagrams_sent: 0 }
    }

    /// Changes what happens from now on. What is in flight arrives as it would have.
    pub fn set_link(&mut self, link: Link) {
        if link.seed != self.link.seed {
            self.rng = Rng::with_seed(self.rng.u64(..) ^ link.seed);
        }
        (self.link, self.last_packet) = (link, None);
    }

    /// Sends something that arrives once, and in order.
    pub fn send_reliable(&mut self, now: Duration, item: T) {
        let arrival = match self.last_packet {
            Some((sent, arrival)) if sent == now => arrival,
            _ => {
                let losses = (1..MOST_TRIES).take_while(|_| self.happens(self.link.loss)).count() as u32;
                now.saturating_add(self.link.resend_time.saturating_mul(losses)).saturating_add(self.delay())
            }
        };
        self.last_packet = Some((now, arrival));
        self.reliable.send(arrival, item);
    }

    /// Sends something that may arrive late, twice or never.
    pub fn send_datagram(&mut self, now: Duration, item: T) {
        let copies =
            if self.happens(self.link.loss) { 0 } else { 1 + usize::from(self.happens(self.link.duplication)) };
        for copy in core::iter::repeat_n(item, copies) {
            self.datagrams_sent += 1;
            let arrival = now.saturating_add(self.delay());
            self.datagrams.insert((arrival, self.datagrams_sent), copy);
        }
    }

    /// The next thing that has arrived on the reliable lane.
    pub fn take_reliable(&mut self, now: Duration) -> Option<T> {
        self.reliable.arrived(now)
    }

    /// The next datagram that has arrived.
    pub fn take_datagram(&mut self, now: Duration) -> Option<T> {
        self.datagrams.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }

    /// When the next thing arrives on either lane.
    pub fn next_arrival(&self) -> Option<Duration> {
        self.datagrams.keys().next().map(|&(arrival, _)| arrival).into_iter().chain(self.reliable.next_arrival()).min()
    }

    pub(super) fn datagrams_in_flight(&self) -> usize {
        self.datagrams.len()
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.rng.f64() < chance
    }

    fn delay(&mut self) -> Duration {
        let Link { latency, jitter, reordering, .. } = self.link;
        let detour = if self.happens(reordering) { latency.saturating_mul(2) } else { Duration::ZERO };
        let mut share_of = |most: Duration| most / 1024 * self.rng.u32(..=1024);
        latency.saturating_add(share_of(jitter)).saturating_add(share_of(detour))
    }
}
