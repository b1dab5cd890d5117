//! What holds on both transports.

use std::time::Duration;

use cityrp_net::{ClientEvent, Continuity, Globals, Goodbye, GoodbyeReason, Me, Server, ServerConfig};
use cityrp_transport::{TransportConfig, WebSocketServer, WebTransportServer};

use crate::net::{Adapter, Net};
use crate::support::*;

macro_rules! on_both {
    ($($test:ident,)*) => {$(
        mod $test {
            #[test]
            fn websocket() {
                super::$test(super::Net::<super::WebSocketServer>::new(super::config()));
            }

            #[test]
            fn webtransport() {
                super::$test(super::Net::<super::WebTransportServer>::new(super::config()));
            }
        }
    )*};
}

on_both!(
    a_client_plays_leaves_and_comes_back,
    a_client_waits_for_admission_with_no_slot,
    a_kick_and_a_shutdown_reach_the_client,
    a_client_that_quits_with_much_unread_is_heard_to_the_end,
    a_client_that_the_server_does_not_read_gives_up,
    a_tab_that_sleeps_for_five_minutes_is_backed_up_alone_and_catches_up,
    either_end_notices_that_the_other_is_gone,
);

fn config() -> TransportConfig {
    TransportConfig::default().most_waiting(2).stall_timeout(Duration::from_secs(600))
}

fn saying(text: &str) -> Goodbye {
    Goodbye::new(GoodbyeReason::Other, text)
}

fn a_client_plays_leaves_and_comes_back<A: Adapter>(mut net: Net<A>) {
    populate(&mut net.server, 500);
    Town::set_notice(&mut net.server, Globals, "n".repeat(64_900)).unwrap();
    net.join();
    Person::set_status(&mut net.peers[0].client, Me, "hello".into()).unwrap();
    net.until(|net| Person::get_status(&net.server, net.server.player(1).unwrap()).unwrap() == "hello");

    net.peers[0].client.close(saying("dinner"));
    net.until(|net| net.adapter.count() == 0 && net.peers[0].is_finished);
    assert_eq!(net.reasons, [saying("dinner")]);

    while net.peers[0].client.poll_event().is_some() {}
    net.peers[0].client.reconnect();
    net.peers[0].end = net.adapter.dial();
    net.converge();
    let mut events = std::iter::from_fn(|| net.peers[0].client.poll_event());
    assert!(events.any(|event| matches!(event, ClientEvent::Ready(Continuity::SameWorld))));
}

fn a_client_waits_for_admission_with_no_slot<A: Adapter>(mut net: Net<A>) {
    for (count, key) in (1..).zip(["secret one", "secret two", "secret three"]) {
        let client = net.add(net.adapter.dial());
        client.set_credentials(key);
        client.reconnect();
        net.until(|net| net.waiting.len() == count);
        assert_eq!(net.waiting[count - 1].credentials(), key.as_bytes());
    }
    assert_eq!(net.server.players().count(), 0);

    let tickets: Vec<_> = net.waiting.iter().map(|applicant| applicant.ticket()).collect();
    assert!(net.adapter.answer(&mut net.server, tickets[0], None).is_err(), "it was crowded out");
    assert!(net.adapter.answer(&mut net.server, tickets[1], Some(saying("no"))).is_err());
    net.adapter.answer(&mut net.server, tickets[2], None).unwrap();
    net.until(|net| net.peers[0].is_finished && net.peers[1].is_finished);
    assert!(goodbye_of(&mut net.peers[0].client).unwrap().text().contains("too many clients are waiting"));
    assert_eq!(goodbye_of(&mut net.peers[1].client), Some(saying("no")));
    net.converge();
    assert_eq!(net.server.players().count(), 1);
}

fn a_kick_and_a_shutdown_reach_the_client<A: Adapter>(mut net: Net<A>) {
    (0..2).for_each(|_| net.join());
    Town::set_notice(&mut net.server, Globals, "n".repeat(60_000)).unwrap();
    net.server.close(net.server.player(1).unwrap(), saying("cheat")).unwrap();
    net.until(|net| net.adapter.count() == 1);
    net.adapter.stop(&mut net.server, &saying("bye"));
    net.until(|net| net.adapter.count() == 0 && net.peers.iter().all(|peer| peer.is_finished));
    assert_eq!(Town::get_notice(&net.peers[0].client, Globals).unwrap().len(), 60_000);
    let heard: Vec<_> = net.peers.iter_mut().map(|peer| goodbye_of(&mut peer.client).unwrap()).collect();
    assert_eq!(heard, [saying("cheat"), saying("bye")]);
}

fn a_client_that_quits_with_much_unread_is_heard_to_the_end<A: Adapter>(mut net: Net<A>) {
    net.join();
    net.peers[0].is_stalled = true;
    for letter in ["a", "b", "c", "d", "e"] {
        Town::set_notice(&mut net.server, Globals, letter.repeat(60_000)).unwrap();
        net.tick(TICK);
    }
    let commands = vec!["x".repeat(60_000); 4];
    commands.iter().for_each(|command| net.peers[0].client.command(Person::SAY, command).map(drop).unwrap());
    net.peers[0].client.close(saying("dinner"));
    net.peers[0].is_stalled = false;
    net.until(|net| net.peers[0].is_finished);
    assert!(net.commands == commands && net.reasons == [saying("dinner")], "{:?}", net.reasons);
}

fn a_client_that_the_server_does_not_read_gives_up<A: Adapter>(mut net: Net<A>) {
    net.server = Server::with_config(schema(8), ServerConfig::default().inbound_bytes_per_second(u32::MAX));
    net.join();
    let (peer, mut sent) = (&mut net.peers[0], 0);
    while !peer.client.is_closed() && sent < 1000 {
        peer.client.command(Person::SAY, "x".repeat(60_000)).unwrap();
        A::frame(&mut peer.end, &mut peer.client, net.now);
        sent += 1;
    }
    let why = goodbye_of(&mut peer.client).unwrap();
    assert_eq!((why.text(), &net.next_reason(), net.commands.len()), ("the server has stopped reading", &why, sent));
}

fn a_tab_that_sleeps_for_five_minutes_is_backed_up_alone_and_catches_up<A: Adapter>(mut net: Net<A>) {
    (0..2).for_each(|_| net.join());
    net.peers[1].is_stalled = true;
    for second in 0..300 {
        Town::set_notice(&mut net.server, Globals, format!("{second:<12000}")).unwrap();
        net.tick(Duration::from_secs(1));
        net.converge();
    }
    let [awake, asleep] = [1, 2].map(|slot| net.server.connection(net.server.player(slot).unwrap()).unwrap());
    assert!(asleep.is_backed_up && !asleep.is_closed);
    // All that was ever made for it, so it covers every queue on both ends.
    assert!(asleep.bytes_sent < 800_000 && awake.bytes_sent > 3_600_000, "{asleep:?} {awake:?}");

    net.peers[1].is_stalled = false;
    net.converge();
    assert_eq!(net.reasons, []);
}

fn either_end_notices_that_the_other_is_gone<A: Adapter>(mut net: Net<A>) {
    (0..2).for_each(|_| net.join());
    net.peers.pop();
    assert!(net.next_reason().text().contains("the connection was lost"));
    net.adapter = A::open(config());
    net.until(|net| net.peers[0].is_finished);
    assert!(goodbye_of(&mut net.peers[0].client).unwrap().text().contains("the connection was lost"));
}
