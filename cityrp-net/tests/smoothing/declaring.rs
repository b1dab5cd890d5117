use cityrp_net::marker::{Input, OnPlayer};
use cityrp_net::{Blend, Key, NetVars, Registry, Vector};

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
