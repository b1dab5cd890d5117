use cityrp_net::harness::Harness;
use cityrp_net::{ClientConfig, Features, Globals, Registry};

#[test]
fn one_more_stamp_follows_a_change_only_for_a_client_that_smooths() {
    for (is_smooth, features, messages) in
        [(true, Features::TICKS, 2), (false, Features::TICKS, 1), (true, Features::NONE, 1)]
    {
        let mut registry = Registry::new();
        let tide = registry.var("tide").global().float().key::<f32>();
        if is_smooth {
            registry.var("tide").smooth();
        }
        let mut city = Harness::new(registry).unwrap();
        city.set_client_config(ClientConfig::default().features(features));
        city.record(true);
        let player = city.join().unwrap();
        city.settle().unwrap();
        city.take_received(player);

        city.server.set(Globals, tide, 1.0).unwrap();
        city.settle().unwrap();
        assert_eq!(city.take_received(player).len(), messages);
        assert_eq!(city.client(player).tick(), (features == Features::TICKS).then(|| city.server.tick()));
    }
}
