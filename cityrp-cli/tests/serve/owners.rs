//! Hidden entities, owners and requests.

use cityrp_net::{CallError, Client, ClientConfig, ClientEvent, Features, Schema, Value};
use cityrp_transport::TcpClient;

use super::*;

const CARS: &str = r#"var = [
    { name = "buy", codec = "bool", reply = "bool" },
    { name = "lights", codec = "bool", client_owned = true, debounce = 0.1 },
]"#;

fn car_lot() -> Served {
    let folder = folder();
    fs::write(folder.path().join("parts/doors.toml"), CARS).unwrap();
    Served::start_in(folder, &["--schema", "city.toml"])
}

#[test]
fn a_bot_claims_on_what_it_owns_and_a_watcher_is_told_of_hiding_and_owning() {
    let mut served = car_lot();
    let mut watcher = served.watch(&["--features", "calls"]);
    watcher.out.op("bootstrapped");
    let claim = br#"{"op":"claim","slot":1,"entity":90,"vars":{"lights":true}}"#;
    served.send(br#"{"op":"join","slot":1,"userid":7}"#);
    served.send(br#"{"op":"spawn","entity":90,"hidden":true}"#);
    served.send(claim);
    served.server.log.expect("stdin:3: there is no entity 90 for slot 1");
    served.send(br#"{"op":"show","slot":1,"entity":90,"shown":true}"#);
    served.send(claim);
    served.server.log.expect("slot 1 does not own entity 90");
    served.send(br#"{"op":"own","entity":90,"slot":1}"#);
    served.send(claim);
    served.send(br#"{"op":"own","entity":90,"slot":3}"#);
    assert_eq!(watcher.out.op("set"), json!({ "op": "set", "entity": 90, "vars": { "lights": true } }));
    assert_eq!(watcher.out.op("own"), json!({ "op": "own", "entity": 90, "owned": true }));
    served.send(br#"{"op":"own","entity":90}"#);
    assert_eq!(watcher.out.op("hide"), json!({ "op": "hide", "entity": 90 }));

    served.send(br#"{"op":"join","slot":3,"userid":8,"hidden":true}"#);
    assert_eq!(watcher.out.op("goodbye")["text"], "the server needs the slot for a bot");
    assert!(!watcher.process.exit().success());
}

#[test]
fn a_request_is_logged_and_refused() {
    let mut served = car_lot();
    served.send(br#"{"op":"spawn","entity":90}"#);
    let config = ClientConfig::default().features(Features::CALLS).call_timeout(PATIENCE);
    let mut client = Client::with_config(Schema::default(), config);
    let (mut tcp, started) = (TcpClient::connect(&served.address).unwrap(), Instant::now());
    let end = 'answered: loop {
        assert!(started.elapsed() < PATIENCE, "no answer came");
        tcp.receive(&mut client);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Spawned(car) if car.index() == 90 => {
                    _ = client.request(car, "buy", Value::from(true)).unwrap()
                }
                ClientEvent::Answered(answer) => break 'answered answer.get("buy"),
                _ => {}
            }
        }
        client.flush(started.elapsed());
        tcp.send(&mut client);
        std::thread::sleep(Duration::from_millis(5));
    };
    assert_eq!(end, Some(Err(CallError::Refused("this server answers no requests".into()))));
    served.server.log.expect("slot 3 sent the request buy = true to entity 90, which is refused");
}
