//! One client and its link. Its state is checked after everything that arrives.

use std::time::Duration;

use arbitrary::{Result, Unstructured};
use cityrp_net::harness::{Link, Path};
use cityrp_net::{Bytes, Client, DatagramError, Me, Player, Server, Value};

use super::model::{Model, Progress, number};

pub struct Seat {
    pub player: Player,
    pub client: Client,
    /// To the client, and to the server.
    messages: [Path<Bytes>; 2],
    datagrams: [Path<Bytes>; 2],
    progress: Progress,
    /// All that the server has made for it.
    pub made: Vec<Bytes>,
    /// How much has been put on the link, either way.
    pub traffic: usize,
    /// The latest datagram each way.
    latest: [Bytes; 2],
    /// One side has believed a forged datagram, so the model no longer says what this client holds.
    pub is_misled: bool,
    last_input: u64,
}

impl Seat {
    pub fn new(player: Player, client: Client) -> Self {
        let paths = |first| [0, 1].map(|way| Path::new(Link::default(), 4 * u64::from(player.index()) + first + way));
        let (messages, datagrams) = (paths(0), paths(2));
        let (progress, made, traffic, latest, is_misled, last_input) = Default::default();
        Self { player, client, messages, datagrams, progress, made, traffic, latest, is_misled, last_input }
    }

    /// The datagrams of each way can be in a blackout.
    pub fn set_link(&mut self, link: Link, blackouts: [bool; 2]) {
        self.messages.iter_mut().for_each(|path| path.set_link(link));
        for (path, is_dark) in self.datagrams.iter_mut().zip(blackouts) {
            path.set_link(if is_dark { link.loss(1.0) } else { link });
        }
    }

    pub fn restart(&mut self) {
        self.client.reconnect();
        while self.client.poll_event().is_some() {}
    }

    /// Its value is its number, so that a prediction can be checked.
    pub fn send_input(&mut self) {
        if let Ok(number) = self.client.send_input("stride", Value::from(self.last_input + 1)) {
            self.last_input = number;
        }
    }

    pub fn exchange(&mut self, server: &mut Server, model: &Model, now: Duration) {
        self.client.flush(now);
        while let Some(message) = self.client.poll_message() {
            self.messages[1].send_reliable(now, message);
            self.traffic += 1;
        }
        while let Some(datagram) = self.client.poll_datagram() {
            self.send_datagram(1, datagram, now);
        }
        while let Some(message) = self.messages[1].take_reliable(now) {
            let result = server.receive(self.player, &message);
            assert!(self.is_misled || result.is_ok(), "{result:?}");
        }
        while let Some(datagram) = self.datagrams[1].take_datagram(now) {
            let result = server.receive_datagram(self.player, &datagram, now);
            assert!(self.is_misled || matches!(result, Ok(()) | Err(DatagramError::Foreign)), "{result:?}");
        }
        while let Some(message) = server.poll_message(self.player) {
            self.made.push(message.clone());
            self.messages[0].send_reliable(now, message);
            self.traffic += 1;
        }
        while let Some(datagram) = server.poll_datagram(self.player) {
            assert!(datagram.len() <= 1200);
            self.made.push(datagram.clone());
            self.send_datagram(0, datagram, now);
        }

        let mut has_news = false;
        while let Some(message) = self.messages[0].take_reliable(now) {
            let result = self.client.receive(&message);
            assert!(self.is_misled || result.is_ok(), "{result:?}");
            has_news = true;
        }
        if has_news {
            self.check(model);
        }
        while let Some(datagram) = self.datagrams[0].take_datagram(now) {
            match self.client.receive_datagram(&datagram, now) {
                Ok(()) => self.check(model),
                Err(error @ (DatagramError::Malformed(_) | DatagramError::NeverSent)) => {
                    assert!(self.is_misled, "{error}")
                }
                Err(_) => {}
            }
        }
        while self.client.poll_event().is_some() {}
    }

    /// Hands one side an altered copy of the latest datagram for it. One that is refused must leave no trace but a count.
    pub fn forge(&mut self, u: &mut Unstructured<'_>, server: &mut Server, now: Duration) -> Result<()> {
        let (way, at, how): (usize, usize, u8) = (u.choose_index(2)?, u.int_in_range(0..=255)?, u.arbitrary()?);
        let mut forged = self.latest[way].to_vec();
        let at = at % forged.len().max(1);
        match (how % 4, forged.get_mut(at)) {
            (0, _) => forged.truncate(at),
            (1 | 2, Some(byte)) => *byte ^= 1 << (how / 4 % 8),
            _ => _ = forged.splice(at.., u.bytes(usize::from(how / 4).min(u.len()))?.iter().copied()),
        }
        let state = |client: &Client| {
            let values = |entity| client.values(entity).map(move |(var, value)| format!("{} {value:?}", var.name()));
            let values: Vec<_> = [None].into_iter().chain(client.entities().map(Some)).flat_map(values).collect();
            (values, client.last_applied_input(), client.is_closed())
        };
        let (before, dropped) = (state(&self.client), self.client.datagrams_dropped());
        let result = match way {
            0 => self.client.receive_datagram(&forged, now),
            _ => server.receive_datagram(self.player, &forged, now),
        };
        self.is_misled |= result.is_ok();
        if way == 0 && result.is_err() {
            assert_eq!((state(&self.client), self.client.datagrams_dropped()), (before, dropped + 1));
            assert!(self.client.poll_event().is_none());
        }
        Ok(())
    }

    fn send_datagram(&mut self, way: usize, datagram: Bytes, now: Duration) {
        self.latest[way] = datagram.clone();
        self.datagrams[way].send_datagram(now, datagram);
        self.traffic += 1;
    }

    fn check(&mut self, model: &Model) {
        if self.is_misled {
            return;
        }
        assert!(!self.client.is_closed());
        model.check((self.player, &self.client), &mut self.progress);
        if let Some(walked) = self.client.get(Me, "walked").ok().and_then(number) {
            let next = number(self.client.unapplied_inputs("stride").next());
            assert!(walked >= self.client.last_applied_input(), "an input is ahead of its state");
            assert!(next.is_none_or(|next| next > walked), "a state is ahead of its input");
        }
    }

    pub fn next_wakeup(&self) -> Option<Duration> {
        let arrivals = self.messages.iter().chain(&self.datagrams).filter_map(Path::next_arrival);
        arrivals.chain(self.client.next_wakeup()).min()
    }
}
