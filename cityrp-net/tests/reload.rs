//! Replacing the schema under connected clients.

use std::time::Duration;

use cityrp_net::harness::Harness;
use cityrp_net::{
    Client, ClientEvent, Entity, Globals, Key, Layout, Lifecycle, Me, Player, Query, Registry, ReloadError, Schema,
    ServerEvent, Value, VarErrorKind,
};

const LATENCY: Duration = Duration::from_millis(100);

struct City {
    harness: Harness,
    registry: Registry,
    player: Player,
    door: Entity,
    price: Key<u32>,
    typing: Key<u8>,
}

impl City {
    fn new() -> Self {
        Self::with_lifecycle(Lifecycle::Managed)
    }

    /// One player, and a door with a price of 300. Nothing is pending.
    fn with_lifecycle(lifecycle: Lifecycle) -> Self {
        let mut registry = Registry::new();
        registry.lifecycle(lifecycle).class("door");
        let price = registry.var("door.price").uinteger(12).key();
        let typing = registry.var("player.typing").player().uinteger(8).client_owned().debounce(0.05).key();
        registry.var("player.wave").player().uinteger(8).client_owned().no_sync();
        let mut harness = Harness::new(registry.clone()).unwrap();
        harness.record(true);
        let (player, door) = (harness.join().unwrap(), harness.server.spawn_as("door").unwrap());
        harness.server.set(door, price, 300).unwrap();
        harness.settle().unwrap();
        let mut city = Self { harness, registry, player, door, price, typing };
        city.events();
        city.harness.take_received(player);
        city
    }

    fn reload(&mut self, amend: impl FnOnce(&mut Registry)) -> Vec<cityrp_net::DroppedValue> {
        amend(&mut self.registry);
        self.harness.reload(self.registry.clone()).unwrap()
    }

    /// Adds a var that sorts first, so that every id moves.
    fn shift_ids(&mut self) {
        let dropped = self.reload(|registry| _ = registry.var("a.first").uinteger(12));
        assert!(dropped.is_empty());
    }

    fn settle(&mut self) {
        self.harness.settle().unwrap();
    }

    fn client(&self) -> &Client {
        self.harness.client(self.player)
    }

    fn events(&mut self) -> Vec<ClientEvent> {
        std::iter::from_fn(|| self.harness.client_mut(self.player).poll_event()).collect()
    }

    /// A var of the door, as one client reads it.
    fn seen_by(&self, player: Player, name: &str) -> Option<Value> {
        let client = self.harness.client(player);
        client.get(client.entity(self.door.index()).unwrap(), name).unwrap()
    }

    fn seen(&self, name: &str) -> Option<Value> {
        self.seen_by(self.player, name)
    }
}

#[test]
fn values_entities_keys_and_the_session_stay_when_ids_move() {
    for lifecycle in [Lifecycle::Managed, Lifecycle::External] {
        let mut city = City::with_lifecycle(lifecycle);
        let (session, old_id) = (city.client().session(), city.client().schema().var(city.price).unwrap().id());
        let clients_door = city.client().entity(city.door.index()).unwrap();
        city.shift_ids();
        city.settle();

        assert!(matches!(city.events()[..], [ClientEvent::SchemaChanged]));
        assert_ne!(city.client().schema().var(city.price).unwrap().id(), old_id);
        assert_eq!(city.client().session(), session);
        assert_eq!(city.harness.server.get(city.door, city.price), Ok(Some(300)));
        assert_eq!(city.client().get(clients_door, city.price), Ok(Some(300)));

        city.harness.server.set(city.door, city.price, 301).unwrap();
        city.harness.server.set(city.door, "a.first", Value::from(7)).unwrap();
        city.settle();
        assert_eq!((city.seen("door.price"), city.seen("a.first")), (Some(301.into()), Some(7.into())));
    }
}

#[test]
fn classes_stay_when_their_numbers_move() {
    let mut city = City::new();
    city.reload(|registry| _ = registry.class("car"));
    city.settle();
    assert_eq!(city.harness.server.class(city.door), Some("door"));
    assert_eq!(city.client().class(city.client().entity(city.door.index()).unwrap()), Some("door"));
}

#[test]
fn a_late_joiner_gets_the_new_manifest() {
    let mut city = City::new();
    city.shift_ids();
    let late = city.harness.join_with(Client::new(Schema::default())).unwrap();
    city.settle();
    assert!(city.harness.client(late).schema().var("a.first").is_some());
    assert_eq!(city.seen_by(late, "door.price"), Some(300.into()));
}

#[test]
fn a_change_that_concerns_only_the_server_sends_nothing() {
    let mut city = City::new();
    city.reload(|registry| {
        registry.var("a.ledger").server_only();
        registry.var("door.price").persist().validate(|value| *value != Value::from(13));
    });
    city.settle();
    assert_eq!(city.harness.take_received(city.player).len(), 0);
    assert_eq!(city.harness.server.set(city.door, city.price, 13).unwrap_err().kind(), VarErrorKind::Invalid);
}

#[test]
fn a_new_codec_converts_by_value_and_reports_what_does_not_fit() {
    let mut city = City::new();
    let shed = city.harness.server.spawn().unwrap();
    city.harness.server.set(shed, city.price, 100).unwrap();
    city.settle();
    let dropped = city.reload(|registry| _ = registry.var("door.price").uinteger(8));
    city.settle();

    let [lost] = &dropped[..] else { panic!("{dropped:?}") };
    assert_eq!((lost.entity, &lost.value, lost.error.var()), (Some(city.door), &300.into(), "door.price"));
    assert!(matches!(lost.error.kind(), VarErrorKind::DoesNotFit(_)));
    assert_eq!((city.harness.server.get(city.door, city.price), city.seen("door.price")), (Ok(None), None));
    assert_eq!(city.harness.server.get(shed, city.price), Ok(Some(100)));
    assert_eq!(city.client().get(city.client().entity(shed.index()).unwrap(), city.price), Ok(Some(100)));
}

#[test]
fn a_removed_var_is_reported_and_its_key_is_an_error() {
    let mut city = City::new();
    let mut smaller = Registry::new();
    smaller.var("door.rent").uinteger(12);
    let dropped = city.harness.reload(smaller).unwrap();
    city.settle();

    assert_eq!(dropped.iter().map(|lost| lost.error.kind()).collect::<Vec<_>>(), [VarErrorKind::UnknownVar]);
    assert_eq!(city.harness.server.set(city.door, city.price, 1).unwrap_err().kind(), VarErrorKind::UnknownVar);
    assert_eq!((city.seen("door.price"), city.seen("door.rent")), (None, None));
}

#[test]
fn a_value_outside_its_new_scope_is_reported() {
    let mut city = City::new();
    let dropped = city.reload(|registry| _ = registry.var("door.price").global());
    city.settle();
    assert_eq!(dropped.iter().map(|lost| lost.error.kind()).collect::<Vec<_>>(), [VarErrorKind::WrongScope]);
    assert_eq!(city.client().values(city.client().entity(city.door.index()).unwrap()).count(), 0);
    assert_eq!(city.client().get(Globals, "door.price"), Ok(None));
}

#[test]
fn sets_and_events_that_wait_for_a_flush_survive() {
    let mut city = City::new();
    city.reload(|registry| _ = registry.var("door.knock").uinteger(4).no_sync());
    city.settle();
    city.harness.server.set(city.door, city.price, 5).unwrap();
    city.harness.server.emit(city.door, "door.knock", Value::from(3)).unwrap();
    // The second of these waits in its debounce window.
    city.harness.server.set(city.player, city.typing, 1).unwrap();
    city.harness.server.set(city.player, city.typing, 2).unwrap();
    city.shift_ids();
    city.settle();

    assert_eq!((city.seen("door.price"), city.seen("a.first")), (Some(5.into()), None));
    assert_eq!(city.client().get(Me, city.typing), Ok(Some(2)));
    let is_knock = |event: &ClientEvent| matches!(event, ClientEvent::Event(knock) if knock.is("door.knock") && knock.value() == 3.into());
    assert_eq!(city.events().iter().filter(|event| is_knock(event)).count(), 1);
}

#[test]
fn a_set_in_flight_under_the_old_ids_never_lands_in_another_var() {
    let mut city = City::new();
    city.harness.set_latency(Some(city.player), LATENCY, LATENCY);
    let old_id = city.client().schema().var(city.typing).unwrap().id();
    city.harness.client_mut(city.player).set(city.typing, 42).unwrap();
    city.harness.client_mut(city.player).command("player.wave", Value::from(9)).unwrap();
    city.harness.tick(LATENCY / 10).unwrap();

    city.reload(|registry| _ = registry.var("player.mood").player().uinteger(8).client_owned().debounce(0.05));
    assert_eq!(city.harness.server.schema().var("player.mood").unwrap().id(), old_id);
    for _ in 0..100 {
        city.harness.tick(LATENCY / 10).unwrap();
        assert_eq!(city.harness.server.get(city.player, "player.mood"), Ok(None));
        // The command went under the id that `typing` has now.
        assert_ne!(city.harness.server.get(city.player, city.typing), Ok(Some(9)));
        assert_eq!(city.client().get(Me, city.typing), Ok(Some(42)));
    }
    assert_eq!(city.harness.server.get(city.player, city.typing), Ok(Some(42)));
    assert!(!city.client().is_unsettled(city.typing));
    assert!(
        std::iter::from_fn(|| city.harness.server.poll_event()).all(|event| !matches!(event, ServerEvent::Closed(..)))
    );
}

#[test]
fn a_claim_on_a_var_that_clients_no_longer_own_is_refused() {
    let mut city = City::new();
    city.harness.set_latency(Some(city.player), LATENCY, LATENCY);
    city.harness.client_mut(city.player).set(city.typing, 42).unwrap();
    city.harness.tick(LATENCY / 10).unwrap();
    let mut stricter = Registry::new();
    stricter.var("player.typing").player().uinteger(8);
    city.harness.reload(stricter).unwrap();
    city.settle();

    assert_eq!(city.harness.server.get(city.player, city.typing), Ok(None));
    assert_eq!(city.client().get(Me, city.typing), Ok(None));
    assert!(
        city.events().iter().any(|event| matches!(event, ClientEvent::Refused { var, .. } if var == "player.typing"))
    );
}

#[test]
fn a_var_that_becomes_secret_is_revoked_and_comes_back_when_it_is_public() {
    let secrets: [fn(&mut Registry); 3] = [
        |registry| _ = registry.var("door.price").filter(),
        |registry| _ = registry.var("door.price").group("agents"),
        |registry| _ = registry.var("door.price").server_only(),
    ];
    for make_secret in secrets {
        let mut city = City::new();
        city.reload(make_secret);
        city.settle();
        assert_eq!(city.seen("door.price"), None);
        assert_eq!(city.harness.server.get(city.door, city.price), Ok(Some(300)));

        city.reload(|registry| _ = registry.var("door.price").broadcast());
        city.settle();
        assert_eq!(city.seen("door.price"), Some(300.into()));
    }
}

#[test]
fn whoever_passes_a_new_filter_keeps_the_value_until_they_no_longer_do() {
    let mut city = City::new();
    let owner = city.harness.join().unwrap();
    city.settle();
    city.reload(|registry| _ = registry.var("door.price").filter());
    city.harness.settle_with(&mut |query: &Query<'_>| query.viewer() == owner).unwrap();
    assert_eq!((city.seen("door.price"), city.seen_by(owner, "door.price")), (None, Some(300.into())));

    city.shift_ids();
    city.harness.server.invalidate(None, None, city.price).unwrap();
    city.harness.settle_with(&mut ()).unwrap();
    assert_eq!(city.seen_by(owner, "door.price"), None);
}

#[test]
fn a_var_that_becomes_private_is_revoked_from_the_other_players() {
    let mut city = City::new();
    let other = city.harness.join().unwrap();
    city.harness.server.set(other, city.typing, 5).unwrap();
    city.settle();
    let others_value = |city: &City| city.client().get(city.client().player(other.index()).unwrap(), "player.typing");
    assert_eq!(others_value(&city), Ok(Some(5.into())));

    city.reload(|registry| _ = registry.var("player.typing").local_player());
    city.settle();
    assert_eq!(others_value(&city), Ok(None));
    assert_eq!(city.harness.client(other).get(Me, city.typing), Ok(Some(5)));
}

#[test]
fn a_var_that_is_removed_and_added_again_between_flushes_is_cleared_on_clients() {
    let mut city = City::new();
    city.harness.reload(Registry::new()).unwrap();
    city.reload(|_| {});
    city.settle();
    assert_eq!((city.harness.server.get(city.door, city.price), city.seen("door.price")), (Ok(None), None));
}

#[test]
fn a_stalled_client_gets_one_manifest_for_many_reloads() {
    let mut city = City::new();
    city.harness.server.set_backed_up(city.player, true).unwrap();
    for round in 0..50 {
        city.reload(|registry| _ = registry.var(&format!("a.var{round}")).bool());
        city.harness.server.set(city.door, city.price, round).unwrap();
        city.harness.tick(LATENCY).unwrap();
    }
    city.harness.server.set_backed_up(city.player, false).unwrap();
    city.settle();
    assert!(matches!(city.events()[..], [ClientEvent::SchemaChanged]));
    assert_eq!(city.seen("door.price"), Some(49.into()));
}

#[test]
fn a_reload_in_the_middle_of_a_bootstrap_loses_nothing() {
    let mut city = City::new();
    for price in 0..8000 {
        let entity = city.harness.server.spawn().unwrap();
        city.harness.server.set(entity, city.price, price % 4096).unwrap();
    }
    let late = city.harness.join().unwrap();
    city.harness.tick(LATENCY).unwrap();
    assert!(city.harness.client(late).entities().count() > 2 && !city.harness.client(late).is_bootstrapped());
    city.shift_ids();
    city.settle();

    let prices = |world: &cityrp_net::World| -> Vec<_> {
        world.entities().map(|entity| (entity.index(), world.get(entity, city.price))).collect()
    };
    assert!(city.harness.client(late).is_bootstrapped());
    assert_eq!(prices(city.harness.client(late)), prices(&city.harness.server));
}

#[test]
fn another_layout_or_lifecycle_is_refused_and_the_old_schema_stays() {
    let mut city = City::new();
    let layout = Registry::new().layout(Layout::new(4, 10).unwrap()).seal().unwrap();
    let lifecycle = Registry::new().lifecycle(Lifecycle::External).seal().unwrap();
    assert_eq!(city.harness.server.reload(layout).unwrap_err(), ReloadError::Layout);
    assert_eq!(city.harness.server.reload(lifecycle).unwrap_err(), ReloadError::Lifecycle);
    city.harness.server.set(city.door, city.price, 1).unwrap();
    city.settle();
    assert!(city.events().is_empty());
    assert_eq!(city.seen("door.price"), Some(1.into()));
}

#[test]
fn a_changed_value_that_a_reload_drops_can_be_set_again_before_the_flush() {
    let mut city = City::new();
    city.harness.server.set(city.door, city.price, 400).unwrap();
    assert_eq!(city.reload(|vars| _ = vars.var("door.price").uinteger(4)).len(), 1);
    city.harness.server.set(city.door, city.price, 7).unwrap();
    city.harness.settle().unwrap();
    assert!(city.harness.is_mirror(city.player));
    assert_eq!(city.harness.server.get(city.door, city.price), Ok(Some(7)));
}
