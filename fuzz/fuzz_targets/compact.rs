//! Packed messages, codebooks and packed datagrams from a hostile server.
//!
//! A twin is given only the datagrams that the client takes. So the two differ if one that is dropped leaves any trace.
#![no_main]

use std::time::Duration;

use cityrp_cli::{capture, json};
use cityrp_net::{ClientConfig, PeerError};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [mut client, mut twin] = [(); 2].map(|()| capture::client(ClientConfig::default().state_bytes(16 << 20)));
    for (call, payload) in cityrp_fuzz::steps(input) {
        if call % 2 == 1 {
            let seen = client.inspect_datagram(payload, Some(&mut Vec::new()));
            if client.receive_datagram(payload, Duration::ZERO).is_ok() {
                let expected = twin.inspect_datagram(payload, None);
                assert_eq!((seen.body, seen.values), (expected.body, expected.values));
                twin.receive_datagram(payload, Duration::ZERO).unwrap();
            }
        } else if let Err(PeerError::Malformed { .. }) = client.receive(payload) {
            break;
        } else {
            twin.receive(payload).ok();
        }
    }
    assert_eq!(json::state(&client), json::state(&twin));
});
