//! Credentials in the first message.

use cityrp_net::{Announcement, Features};

use super::*;

fn presented(message: &[u8]) -> Vec<u8> {
    Announcement::from_message(message).unwrap().credentials().to_vec()
}

#[test]
fn they_are_one_record_of_the_extension() {
    assert_eq!(announcement(b"key")[..], *b"\x11\0\0\0\0\x60\0\x10\x30\0\xb0\x56\x96\x07");
    assert_eq!(announcement(b"key"), sync_with(b"\x01\x03\0key"));
    assert_eq!(announcement(b""), sync_with(b""));
}

#[test]
fn other_records_are_passed_over_and_a_broken_list_has_none() {
    for (extension, credentials) in [
        (&b"\x07\x02\0ab\x01\x03\0key\0\0\0"[..], &b"key"[..]),
        (b"\x01\x01\0a\x01\x01\0b", b"a"),
        (b"\x07\x04\0\x01\x01\0a", b""),
        (b"\x01\x03\0key\x07", b""),
        (b"\x01\x04\0key", b""),
        (b"\x01\xff\xffkey", b""),
        (b"anything at all", b""),
    ] {
        assert_eq!(presented(&sync_with(extension)), credentials, "{extension:?}");
    }
}

#[test]
fn neither_end_takes_more_than_4096_bytes() {
    assert_eq!(presented(&announcement(&[9; 4096])), [9; 4096]);
    let refusal = Announcement::from_message(&sync_with(&record(1, &[9; 4097]))).unwrap_err();
    assert_eq!(refusal.text(), "the credentials have 4097 bytes, and the most is 4096");

    let mut client = Client::with_config(schema(1), ClientConfig::default().credentials([9; 4097]));
    let why = goodbye_of(&mut client).unwrap();
    assert_eq!(why.text(), refusal.text());
    assert_eq!([client.poll_message(), client.poll_message()], [Some(why.to_message()), None]);
    client.set_credentials("shorter");
    client.reconnect();
    assert_eq!((presented(&client.poll_message().unwrap()), client.is_closed()), (b"shorter".to_vec(), false));
}

#[test]
fn only_the_announcement_has_them_and_a_server_needs_no_word_of_them() {
    let config = ClientConfig::default().credentials("key").features(Features::TICKS);
    let (mut client, mut server) = (Client::with_config(schema(1), config), Server::new(schema(1)));
    let (first, player) = (client.poll_message().unwrap(), server.join().unwrap());
    assert_eq!(Announcement::from_message(&first).unwrap().features(), Features::TICKS);
    server.receive(player, &first).unwrap();
    server.flush(TICK, &mut ());
    client.receive(&server.poll_message(player).unwrap()).unwrap();
    assert_eq!(client.poll_message().unwrap().len(), sync_with(b"").len());
}

#[test]
fn debug_shows_the_same_whatever_they_are() {
    let shown = |secret: &[u8]| {
        let (message, config) = (announcement(secret), ClientConfig::default().credentials(secret));
        let mut client = Client::with_config(schema(1), config.clone());
        let unsent = format!("{client:?}");
        let mut adapter = cityrp_transport::RenetClientAdapter::new(0);
        adapter.send(&mut client, &mut renet::RenetClient::new(renet::ConnectionConfig::default()));
        format!("{config:?} {:?} {unsent} {client:?} {adapter:?}", Announcement::from_message(&message))
    };
    assert_eq!(shown(b"one secret"), shown(b"or another"));
}
