use cityrp_net::wire::frame::Kind;
use cityrp_net::wire::{Fault, limits};

use super::*;

fn declare(vars: &mut Registry) {
    vars.var("bell").string().no_sync();
    vars.var("name").string();
    vars.var("price").uint();
    vars.var("typing").player().uint().client_owned().debounce(1.0);
}

/// One message of every kind that a server sends.
fn recording() -> Vec<Bytes> {
    let mut city = harness(declare);
    let door = city.server.spawn().unwrap();
    set(&mut city, door, "name", "the front door");
    set(&mut city, door, "price", 150);
    let player = city.join().unwrap();
    city.client_mut(player).set("typing", Value::from(1)).unwrap();
    city.settle().unwrap();
    set(&mut city, door, "name", "the back door");
    city.server.emit(door, "bell", Value::from("ring")).unwrap();
    city.settle().unwrap();
    city.server.close(player, Goodbye::new(GoodbyeReason::Shutdown, "bye")).unwrap();
    city.settle().unwrap();
    let messages = city.take_received(player);
    assert_eq!(messages.iter().map(|message| Kind::of(message)).collect::<std::collections::BTreeSet<_>>().len(), 6);
    messages
}

/// Gives a client `earlier` and then `bad`, checks that nothing changed, and returns the fault, its offset and its var.
fn refusal(earlier: &[Bytes], bad: &[u8]) -> (Fault, usize, Option<String>) {
    let mut client = Client::with_config(Schema::default(), ClientConfig::default().report_all_changes(true));
    earlier.iter().for_each(|message| client.receive(message).unwrap());
    while client.poll_event().is_some() || client.poll_message().is_some() {}
    let state = |client: &Client| {
        format!("{:?}", client.entities().map(|e| (e, client.values(e).collect::<Vec<_>>())).collect::<Vec<_>>())
    };
    let before = state(&client);
    let Err(PeerError::Malformed { error, var, .. }) = client.receive(bad) else { panic!("{bad:?} was taken") };
    assert_eq!(state(&client), before);
    assert!(matches!(client.poll_event(), Some(ClientEvent::Closed(_))) && client.poll_event().is_none());
    assert_eq!(
        (Kind::of(&client.poll_message().unwrap()), client.receive(bad)),
        (Some(Kind::Goodbye), Err(PeerError::Closed))
    );
    (error.fault(), error.bit_offset(), var)
}

#[test]
fn a_message_cut_at_any_length_ends_early_with_its_offset_and_var() {
    let (messages, mut vars) = (recording(), std::collections::BTreeSet::new());
    for (position, message) in messages.iter().enumerate() {
        for length in 0..message.len() {
            let (fault, offset, var) = refusal(&messages[..position], &message[..length]);
            assert!(fault == Fault::EndedEarly && offset <= 8 * length, "{fault} at {offset} of {length} bytes");
            vars.extend(var.filter(|_| Kind::of(message) == Some(Kind::Resync)));
        }
    }
    assert!(vars.contains("name") && vars.contains("price"), "{vars:?}");
}

#[test]
fn a_byte_too_many_is_trailing_data_in_both_directions() {
    let messages = recording();
    for (position, message) in messages.iter().enumerate() {
        assert_eq!(refusal(&messages[..position], &[message, &[0][..]].concat()).0, Fault::TrailingData);
    }
    for spoiled in 0..5 {
        let mut city = harness(declare);
        let player = city.server.join().unwrap();
        let mut client = Client::new(Schema::default());
        client.receive(&messages[0]).unwrap();
        client.set("typing", Value::from(1)).unwrap();
        client.request_resync(client.me().unwrap()).unwrap();
        client.flush(TICK);
        client.close(Goodbye::new(GoodbyeReason::Other, "bye"));
        (0..spoiled).for_each(|_| city.server.receive(player, &client.poll_message().unwrap()).unwrap());
        let result = city.server.receive(player, &[&client.poll_message().unwrap(), &[0][..]].concat());
        assert!(matches!(result, Err(PeerError::Malformed { error, .. }) if error.fault() == Fault::TrailingData));
        city.tick(TICK).unwrap();
        assert_eq!(city.server.get(player, "typing"), Ok(None));
    }
}

#[test]
fn a_message_or_manifest_past_its_limit_is_too_long() {
    let messages = recording();
    let mut oversized = messages[1].to_vec();
    oversized.resize(limits::MESSAGE_BYTES + 1, 0);
    assert_eq!(refusal(&messages[..1], &oversized).0, Fault::TooLong);

    let mut parts = Vec::new();
    wire::frame::manifest_parts(&vec![0; limits::MANIFEST_BYTES + 1], usize::MAX, |part| parts.push(part));
    let last = parts.pop().unwrap();
    assert_eq!(refusal(&parts, &last).0, Fault::TooLong);
}

#[test]
fn a_client_limits_the_state_that_a_server_can_make_it_hold() {
    let mut city = harness(declare);
    let player =
        city.join_with(Client::with_config(Schema::default(), ClientConfig::default().state_bytes(1000))).unwrap();
    set(&mut city, player, "name", "x".repeat(900));
    city.settle().unwrap();
    set(&mut city, player, "name", "x".repeat(1000));
    assert_eq!(city.tick(TICK).unwrap_err().to_string(), PeerError::StateTooLarge.to_string());
}

#[test]
fn a_peers_text_is_escaped_for_display() {
    assert_eq!(Goodbye::new(GoodbyeReason::Other, "\u{1b}[2J").to_string(), r#"Other: "\u{1b}[2J""#);
}
