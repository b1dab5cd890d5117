//! A live server under a hostile client. An honest one must stay in step, and untouched.
#![no_main]

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::{Client, ClientConfig, Features, Schema, Value};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut city = Harness::new(cityrp_fuzz::registry()).unwrap();
    let (honest, hostile, safe) = (city.join().unwrap(), city.server.join().unwrap(), city.server.spawn().unwrap());
    city.server.set(safe, "code", Value::from(711)).unwrap();
    city.server.set(honest, "money", Value::from(5)).unwrap();
    // It reads all that the hostile client is sent, whichever features that offers.
    let mut eavesdropper = Client::with_config(Schema::default(), ClientConfig::default().features(Features::ALL));
    eavesdropper.set_has_datagrams(true);
    for (call, payload) in cityrp_fuzz::steps(input) {
        match call % 4 {
            1 => city.tick(Duration::from_millis(10) * u32::from(call)).unwrap(),
            _ => drop(city.server.receive(hostile, payload)),
        }
        while let Some(message) = city.server.poll_message(hostile) {
            eavesdropper.receive(&message).unwrap();
        }
        assert!(
            eavesdropper.entities().all(|entity| eavesdropper.values(entity).all(|(var, _)| var.is_client_owned()))
        );
    }
    city.server.clear(safe, "code").unwrap();
    city.server.set_backed_up(hostile, true).unwrap();
    city.settle().unwrap();
    assert!(city.is_mirror(honest));
    assert_eq!(city.server.values(honest).count(), 1);
    assert!(city.server.values(hostile).all(|(var, _)| var.is_client_owned()));
});
