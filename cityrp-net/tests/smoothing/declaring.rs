use cityrp_net::harness::Harness;
use cityrp_net::marker::{Input, OnPlayer};
use cityrp_net::{Blend, Client, Key, NetVars, Registry, Schema, ServerEvent, Value, VarErrorKind, Vector};

#[derive(NetVars)]
#[netvars(scope = player)]
struct Walker {
    #[netvar(unreliable, smooth, priority = 2)]
    at: Vector,
    #[netvar(smooth = degrees)]
    yaw: f32,
    #[netvar(input)]
    keys: u8,
}

#[test]
fn the_derive_declares_what_the_builder_does() {
    let mut registry = Registry::new();
    Walker::register(&mut registry);
    let schema = registry.seal().unwrap();
    let (at, yaw) = (schema.var(Walker::AT).unwrap(), schema.var(Walker::YAW).unwrap());
    assert_eq!((at.is_unreliable(), at.priority(), at.smooth()), (true, 2.0, Some(Blend::ByCodec)));
    assert_eq!((yaw.is_unreliable(), yaw.priority(), yaw.smooth()), (false, 1.0, Some(Blend::Degrees)));
    let keys: Key<u8, OnPlayer, Input> = Walker::KEYS;
    assert!(schema.var(keys).unwrap().is_input());
}

#[test]
fn the_input_is_no_command() {
    let mut registry = Registry::new();
    Walker::register(&mut registry);
    let mut city = Harness::new(registry).unwrap();
    let (told, untold) = (city.join().unwrap(), city.join_with(Client::new(Schema::default())).unwrap());
    let refusal = city.client_mut(told).command("walker.keys", Value::from(1)).unwrap_err();
    assert_eq!(refusal.kind(), VarErrorKind::WrongRole);

    city.client_mut(untold).command("walker.keys", Value::from(1)).unwrap();
    city.settle().unwrap();
    assert_eq!(city.server.connection(untold).unwrap().commands_refused, 1);
    assert!(!std::iter::from_fn(|| city.server.poll_event()).any(|event| matches!(event, ServerEvent::Command(_))));
}
