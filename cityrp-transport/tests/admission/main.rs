//! Admission, which is the same on every transport.
#![cfg(all(feature = "renet", feature = "tcp"))]

mod carriers;
mod credentials;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use carriers::{Carrier, Renet, Tcp};
use cityrp_net::wire::BitWriter;
use cityrp_net::{Bytes, Client, ClientConfig, Goodbye, GoodbyeReason, Player, Server};
use cityrp_transport::{Admission, Ticket, TransportConfig};
use support::*;

fn client_with(credentials: &[u8]) -> Client {
    Client::with_config(schema(1), ClientConfig::default().credentials(credentials))
}

fn announcement(credentials: &[u8]) -> Bytes {
    client_with(credentials).poll_message().unwrap()
}

fn record(tag: u8, bytes: &[u8]) -> Vec<u8> {
    [&[tag], &frame(bytes)[..]].concat()
}

fn sync_with(extension: &[u8]) -> Bytes {
    let mut out = BitWriter::growing();
    for (value, bits) in [(1, 4), (1, 8), (0, 16), (0, 16), (extension.len() as u64, 16)] {
        out.write_uint(value, bits).unwrap();
    }
    out.write_bytes(extension).unwrap();
    Bytes::copy_from_slice(out.as_bytes())
}

fn no() -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, "no")
}

/// A server with one slot. It turns "bad" away at once, and puts every other answer off.
struct Host<C> {
    carrier: C,
    server: Server,
    asked: Vec<(Ticket, Vec<u8>)>,
    ended: Vec<Goodbye>,
    now: Duration,
}

impl<C: Carrier> Host<C> {
    fn new() -> Self {
        let mut server = Server::new(schema(1));
        populate(&mut server, 5);
        let carrier = C::new(TransportConfig::default());
        Self { carrier, server, asked: Vec::new(), ended: Vec::new(), now: Duration::ZERO }
    }

    fn tick(&mut self) {
        self.now += TICK;
        self.ended.extend(self.carrier.receive(&mut self.server, self.now, &mut |_, ticket, credentials| {
            self.asked.push((ticket, credentials.into()));
            if credentials == b"bad" { Admission::TurnAway(no()) } else { Admission::Later }
        }));
        self.server.flush(self.now, &mut ());
        self.carrier.send(&mut self.server);
    }

    fn ticks(&mut self, count: u32) {
        (0..count).for_each(|_| self.tick());
    }

    #[track_caller]
    fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let happened = (0..1500).any(|_| {
            self.tick();
            is_done(self)
        });
        assert!(happened, "it never happened: {:?}", self.ended);
    }

    fn announce(&mut self, client: usize, credentials: &[u8]) -> Ticket {
        let before = self.asked.len();
        self.carrier.say(client, &announcement(credentials));
        self.until(|host| host.asked.len() > before);
        assert_eq!(self.asked[before].1, credentials);
        self.asked[before].0
    }

    fn apply(&mut self, credentials: &[u8]) -> (usize, Ticket) {
        let client = self.carrier.connect();
        (client, self.announce(client, credentials))
    }

    fn admit(&mut self, ticket: Ticket) -> Result<Player, Goodbye> {
        self.carrier.admit(&mut self.server, ticket)
    }

    /// Runs a real client, which has announced itself and had `read` messages, until it has the world.
    fn converge(&mut self, number: usize, client: &mut Client, mut read: usize) -> usize {
        self.until(|host| {
            for message in host.carrier.heard(number).iter().skip(read) {
                client.receive(message).unwrap();
                read += 1;
            }
            std::iter::from_fn(|| client.poll_message()).for_each(|message| host.carrier.say(number, &message));
            have_converged([&*client].into_iter(), &host.server)
        });
        read
    }

    fn join(&mut self, number: usize, ticket: Ticket, credentials: &[u8]) -> (Player, Client, usize) {
        let (player, mut client) = (self.admit(ticket).unwrap(), client_with(credentials));
        client.poll_message();
        let read = self.converge(number, &mut client, 0);
        (player, client, read)
    }

    #[track_caller]
    fn only_goodbye(&mut self, client: usize) -> Goodbye {
        self.until(|host| !host.carrier.heard(client).is_empty());
        self.ticks(3);
        let heard = self.carrier.heard(client);
        assert_eq!(heard.len(), 1);
        Goodbye::from_message(&heard[0]).unwrap()
    }
}

macro_rules! on_each_transport {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn tcp() {
                super::$test::<super::Tcp>();
            }

            #[test]
            fn renet() {
                super::$test::<super::Renet>();
            }
        }
    )*};
}

on_each_transport!(
    a_client_has_no_byte_and_no_slot_until_it_is_admitted,
    a_client_that_is_not_admitted_gets_only_a_goodbye,
    an_answer_for_a_client_that_has_gone_changes_nothing,
    a_client_that_starts_over_stays_the_same_player,
    a_thousand_that_wait_cost_little_and_keep_nobody_out,
    debug_does_not_show_what_a_client_has_sent,
);

fn a_client_has_no_byte_and_no_slot_until_it_is_admitted<C: Carrier>() {
    let mut host = Host::<C>::new();
    let (client, ticket) = host.apply(b"key");
    (0..16).for_each(|_| host.carrier.say(client, b"\x05\0\0"));
    host.ticks(100);
    assert_eq!((host.carrier.heard(client).len(), host.server.players().count(), host.asked.len()), (0, 0, 1));
    assert!(host.carrier.is_waiting(ticket) && host.server.poll_event().is_none());

    let (player, ..) = host.join(client, ticket, b"key");
    assert!(!host.carrier.is_waiting(ticket) && host.admit(ticket).is_err());
    host.carrier.turn_away(&mut host.server, ticket, no());
    host.now += Duration::from_secs(1000);
    host.ticks(3);
    assert!(!host.server.connection(player).unwrap().is_closed);
}

fn a_client_that_is_not_admitted_gets_only_a_goodbye<C: Carrier>() {
    let mut host = Host::<C>::new();
    let (at_once, _) = host.apply(b"bad");
    assert_eq!(host.only_goodbye(at_once), no());

    let (later, ticket) = host.apply(b"later");
    host.carrier.turn_away(&mut host.server, ticket, no());
    assert!(host.admit(ticket).is_err());
    assert_eq!(host.only_goodbye(later), no());

    let too_long = host.carrier.connect();
    host.carrier.say(too_long, &sync_with(&record(1, &[9; 4097])));
    assert!(host.only_goodbye(too_long).text().contains("4097 bytes"));

    let (chatty, _) = host.apply(b"chatty");
    (0..17).for_each(|_| host.carrier.say(chatty, b"\x05\0\0"));
    assert_eq!(host.only_goodbye(chatty).reason(), GoodbyeReason::Flood);

    let (forgotten, ticket) = host.apply(b"forgotten");
    host.now += Duration::from_secs(29);
    host.tick();
    assert!(host.carrier.is_waiting(ticket));
    host.now += Duration::from_secs(1);
    assert_eq!(host.only_goodbye(forgotten).reason(), GoodbyeReason::Timeout);
    assert!(host.admit(ticket).is_err() && host.server.poll_event().is_none());

    let (one_too_many, ticket) = host.apply(b"one too many");
    host.server.join().unwrap();
    assert_eq!(host.admit(ticket).unwrap_err().text(), "the server is full");
    assert_eq!(host.only_goodbye(one_too_many).text(), "the server is full");

    let (last, _) = host.apply(b"last");
    host.carrier.shut_down(&mut host.server, &no());
    assert_eq!(host.only_goodbye(last), no());
}

fn an_answer_for_a_client_that_has_gone_changes_nothing<C: Carrier>() {
    let mut host = Host::<C>::new();
    let ((polite, first), (rude, second)) = (host.apply(b"polite"), host.apply(b"rude"));
    host.carrier.say(polite, &no().to_message());
    host.carrier.hang_up(rude);
    host.until(|host| host.ended.len() == 2);
    let (newer, ticket) = host.apply(b"newer");
    assert!(host.admit(first).is_err() && host.admit(second).is_err() && host.ended.contains(&no()));
    host.join(newer, ticket, b"newer");
}

fn a_client_that_starts_over_stays_the_same_player<C: Carrier>() {
    for (first, second) in [("key", "key"), ("key", "another"), ("", "")] {
        let mut host = Host::<C>::new();
        let (number, ticket) = host.apply(first.as_bytes());
        let (player, mut client, read) = host.join(number, ticket, first.as_bytes());
        client.set_credentials(second);
        client.reconnect();
        host.converge(number, &mut client, read);
        assert_eq!((host.server.players().collect::<Vec<_>>(), host.asked.len()), (vec![player], 1));
    }
}

fn a_thousand_that_wait_cost_little_and_keep_nobody_out<C: Carrier>() {
    let longest = sync_with(&[record(1, &[9; 4096]), record(7, &[9; 61_423])].concat());
    // A thousand that were all kept would pass these by their announcements alone.
    for (message, most_bytes) in [(announcement(&[9; 4096]), 3 << 20), (longest, 56 << 20)] {
        let mut host = Host::<C>::new();
        let mut good = None;
        for wave in 1..=20 {
            for _ in 0..50 {
                let client = host.carrier.connect();
                host.carrier.say(client, &message);
            }
            host.until(|host| host.asked.len() == 50 * wave + usize::from(good.is_some()));
            good = good.or_else(|| (wave == 17).then(|| host.apply(b"good")));
        }
        assert_eq!((host.server.players().count(), host.ended.len()), (0, 1001 - 256));
        let (good, ticket) = good.unwrap();
        host.join(good, ticket, b"good");
        for client in (0..=1000).filter(|&client| client != good) {
            assert!(host.carrier.heard(client).iter().all(|message| Goodbye::from_message(message).is_some()));
        }
        assert!(host.only_goodbye(0).text().contains("too many clients are waiting"));

        let adapter = host.carrier.into_adapter();
        let held = -allocation_counter::measure(|| drop(adapter)).bytes_current;
        println!("{}: {held} bytes for announcements of {}", std::any::type_name::<C>(), message.len());
        assert!((255 * message.len() as i64..most_bytes).contains(&held), "{held}");
    }
}

fn debug_does_not_show_what_a_client_has_sent<C: Carrier>() {
    let mut host = Host::<C>::new();
    // This byte is the same when shifted by half of one.
    host.apply(&[b'U'; 40]);
    let shown = format!("{:?}", host.carrier.into_adapter());
    assert!(shown.contains("Applying") && !shown.contains("UUU") && !shown.contains("85, 85"), "{shown}");
}

#[test]
fn a_late_answer_never_lands_on_a_newer_connection_under_the_same_id() {
    // With or without a measured round trip, and before or after the newer one has spoken or been seen.
    for (ticks_waited, credentials) in [(0, "old"), (0, "new"), (20, "old"), (20, "new")] {
        for (speaks, ticks_unseen, ticks_seen) in
            [(false, 0, 0), (false, 0, 5), (true, 1, 0), (true, 9, 0), (true, 9, 1)]
        {
            let mut host = Host::<Renet>::new();
            let (client, old) = host.apply(b"old");
            host.ticks(ticks_waited);
            host.carrier.replace(client);
            if speaks {
                host.carrier.say(client, &announcement(credentials.as_bytes()));
            }
            (0..ticks_unseen).for_each(|_| host.carrier.carry());
            host.now += TICK * ticks_unseen;
            host.ticks(ticks_seen);

            assert!(host.admit(old).is_err(), "{ticks_waited} {credentials} {speaks} {ticks_unseen} {ticks_seen}");
            host.carrier.turn_away(&mut host.server, old, no());
            if !speaks {
                host.announce(client, credentials.as_bytes());
            }
            host.ticks(5);
            assert_eq!((host.carrier.heard(client).len(), host.asked.len(), host.ended.len()), (0, 2, 1));
            host.join(client, host.asked[1].0, credentials.as_bytes());
        }
    }
}

#[test]
fn a_newer_connection_with_other_credentials_never_inherits_a_player() {
    for is_confirmed in [false, true] {
        let mut host = Host::<Renet>::new();
        let (client, ticket) = host.apply(b"old");
        let old = if is_confirmed { host.join(client, ticket, b"old").0 } else { host.admit(ticket).unwrap() };
        host.carrier.replace(client);
        host.carrier.say(client, &announcement(b"new"));
        (0..9).for_each(|_| host.carrier.carry());
        host.now += 9 * TICK;
        host.ticks(9);
        assert_eq!((host.server.contains(old), host.carrier.heard(client).len(), host.asked.len()), (false, 0, 2));
    }
}

#[test]
fn after_a_long_tick_a_client_that_starts_over_is_known_by_its_credentials() {
    let mut host = Host::<Renet>::new();
    let (number, ticket) = host.apply(b"key");
    let (player, mut client, read) = host.join(number, ticket, b"key");
    client.reconnect();
    host.carrier.say(number, &client.poll_message().unwrap());
    host.now += Duration::from_secs(1);
    host.converge(number, &mut client, read);
    assert_eq!((host.server.contains(player), host.asked.len()), (true, 1));
}
