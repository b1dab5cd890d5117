//! Each memory limit holds within half as much again, at the peak, whatever fills it.

use std::time::Duration;

use cityrp_net::*;

const LIMIT: usize = 1 << 20;
const WIDE: Layout = match Layout::new(8, 18) {
    Ok(layout) => layout,
    Err(_) => panic!(),
};

/// A server with one connection, and all that it has sent there.
struct Recording {
    server: Server,
    player: Player,
    messages: Vec<Bytes>,
}

impl Recording {
    fn new(config: ServerConfig, declare: impl FnOnce(&mut Registry)) -> Self {
        let mut registry = Registry::new();
        declare(registry.layout(WIDE));
        let mut server = Server::with_config(registry.seal().unwrap(), config);
        let player = server.join().unwrap();
        server.receive(player, &Client::new(Schema::default()).poll_message().unwrap()).unwrap();
        let mut recording = Self { server, player, messages: Vec::new() };
        recording.flush();
        recording
    }

    /// With so many vars that are all alike.
    fn with_vars(count: usize, declare: impl Fn(VarBuilder) -> VarBuilder, lifecycle: Lifecycle) -> Self {
        Self::new(ServerConfig::default(), |vars| {
            vars.lifecycle(lifecycle);
            (0..count).for_each(|var| _ = declare(vars.var(&format!("var{var}"))));
        })
    }

    fn flush(&mut self) {
        while self.server.next_wakeup().is_some() {
            self.server.flush(Duration::ZERO, &mut ());
            self.messages.extend(self.server.drain_messages().map(|(_, message)| message));
        }
    }

    /// Spawns an entity, and sets or emits all its vars.
    fn spawn(&mut self, index: u32, value: &Value) -> Entity {
        let entity = self.server.spawn_at(index, None).unwrap();
        for var in self.server.schema().clone().vars() {
            if var.is_no_sync() { self.server.emit(entity, var, value) } else { self.server.set(entity, var, value) }
                .unwrap();
        }
        entity
    }

    /// A client that has been sent all so far.
    fn client(&mut self, config: ClientConfig) -> Client {
        let mut client = Client::with_config(self.server.schema().clone(), config);
        self.messages.drain(..).for_each(|message| client.receive(&message).unwrap());
        client
    }

    /// Checks the peak while a client takes the rest, until it refuses.
    #[track_caller]
    fn replay(mut self, client: &mut Client, polls: bool) -> Result<(), PeerError> {
        self.flush();
        let mut result = Ok(());
        assert_peak_within_limit(|| {
            result = self.messages.iter().try_for_each(|message| {
                client.receive(message)?;
                while polls && client.poll_event().is_some() {}
                Ok(())
            });
        });
        result
    }
}

#[track_caller]
fn assert_peak_within_limit(work: impl FnOnce()) {
    let share = allocation_counter::measure(work).bytes_max as f64 / LIMIT as f64;
    println!("the peak is {share:.2} times the limit");
    assert!(share <= 1.5, "the peak is {share:.2} times the limit");
}

/// The events have a limit of their own, which is kept out of the way.
fn small_state() -> ClientConfig {
    ClientConfig::default().state_bytes(LIMIT).event_queue_bytes(LIMIT / 64)
}

#[track_caller]
fn assert_state_is_refused(
    (vars, declare): (usize, fn(VarBuilder) -> VarBuilder),
    indexes: impl Iterator<Item = u32>,
    value: Value,
) {
    let mut recording = Recording::with_vars(vars, declare, Lifecycle::default());
    let mut client = recording.client(small_state());
    indexes.for_each(|index| _ = recording.spawn(index, &value));
    assert_eq!(recording.replay(&mut client, true), Err(PeerError::StateTooLarge));
}

#[test]
fn state_of_rows_of_tiny_values() {
    assert_state_is_refused((65, |var| var.bool()), 100..1600, true.into());
}

#[test]
fn state_of_short_strings() {
    assert_state_is_refused((9, |var| var.string()), 100..4000, "twenty-five letters long.".into());
}

#[test]
fn state_of_references() {
    assert_state_is_refused((9, |var| var.entity_ref()), 100..6000, Value::Entity(1));
}

#[test]
fn state_of_cleared_rows() {
    let mut recording = Recording::with_vars(500, |var| var.bool(), Lifecycle::default());
    let mut client = recording.client(small_state());
    for index in 100..400 {
        let entity = recording.spawn(index, &true.into());
        recording.flush();
        for var in &recording.server.schema().clone().vars()[1..] {
            recording.server.clear(entity, var).unwrap();
        }
        recording.flush();
    }
    assert_eq!(recording.replay(&mut client, true), Ok(()));
}

#[track_caller]
fn assert_pending_is_dropped(declare: fn(VarBuilder) -> VarBuilder, value: Value) {
    let mut recording = Recording::with_vars(4, declare, Lifecycle::External);
    let mut client = recording.client(ClientConfig::default().pending_bytes(LIMIT));
    for index in 100..5000 {
        recording.spawn(index, &value);
        recording.flush();
    }
    assert_eq!(recording.replay(&mut client, true), Ok(()));
    assert!(client.groups_ignored() > 0 && client.pending_bytes() > LIMIT / 2);
}

#[test]
fn pending_values() {
    assert_pending_is_dropped(|var| var.bool(), true.into());
}

#[test]
fn pending_references() {
    assert_pending_is_dropped(|var| var.entity_ref(), Value::Entity(1));
}

#[test]
fn pending_events() {
    assert_pending_is_dropped(|var| var.bool().no_sync(), true.into());
}

/// Has one entity after another come and go, at a client that never polls.
#[track_caller]
fn assert_client_drops_events((vars, declare): (usize, fn(VarBuilder) -> VarBuilder), value: Value, entities: usize) {
    let mut recording = Recording::with_vars(vars, declare, Lifecycle::default());
    let mut client = recording.client(ClientConfig::default().event_queue_bytes(LIMIT));
    for _ in 0..entities {
        let entity = recording.spawn(100, &value);
        recording.flush();
        recording.server.despawn(entity).unwrap();
    }
    assert_eq!(recording.replay(&mut client, false), Ok(()));
    assert!(client.unpolled_events_dropped() > 0);
}

#[test]
fn unpolled_changes_on_a_client() {
    assert_client_drops_events((40, |var| var.bool().on_change()), true.into(), 500);
    assert_client_drops_events((40, |var| var.string().on_change()), "twenty-five letters long.".into(), 500);
}

#[test]
fn unpolled_despawns_on_a_client() {
    assert_client_drops_events((1, |var| var.bool()), true.into(), 8000);
    assert_client_drops_events((65, |var| var.entity_ref()), Value::Entity(1), 1000);
}

#[test]
fn unpolled_commands_on_a_server() {
    let config = ServerConfig::default().event_queue_bytes(LIMIT).inbound_messages_per_second(u32::MAX);
    let mut recording = Recording::new(config, |vars| _ = vars.var("use").player().bool().no_sync().client_owned());
    let mut client = recording.client(ClientConfig::default());
    let Recording { mut server, player, .. } = recording;
    assert_peak_within_limit(|| {
        for _ in 0..30_000 {
            client.command("use", Value::Bool(true)).unwrap();
            std::iter::from_fn(|| client.poll_message()).for_each(|message| server.receive(player, &message).unwrap());
        }
    });
    assert!(server.unpolled_events_dropped() > 0);
}

#[test]
fn unpolled_changes_on_a_server() {
    let config = ServerConfig::default().event_queue_bytes(LIMIT);
    let mut server = Recording::new(config, |vars| _ = vars.var("news").global().string().on_change()).server;
    assert_peak_within_limit(|| {
        for issue in 0..20_000 {
            server.set(Globals, "news", Value::from(format!("{issue:25}").as_str())).unwrap();
            server.flush(Duration::ZERO, &mut ());
            server.drain_messages().for_each(drop);
        }
    });
    assert!(server.unpolled_events_dropped() > 0);
}

#[test]
fn a_backlog_of_tiny_messages() {
    let config = ServerConfig::default().backlog_bytes(LIMIT);
    let Recording { mut server, player, .. } = Recording::new(config, |vars| _ = vars.var("hour").global().ubyte());
    assert_peak_within_limit(|| {
        for hour in 0..30_000 {
            server.set(Globals, "hour", Value::from(hour % 24)).unwrap();
            server.flush(Duration::ZERO, &mut ());
        }
    });
    assert!(server.connection(player).unwrap().is_backed_up);
}

#[test]
fn a_backlog_of_tiny_events() {
    let config = ServerConfig::default().backlog_event_bytes(LIMIT);
    let Recording { mut server, player, .. } =
        Recording::new(config, |vars| _ = vars.var("bell").global().bool().no_sync());
    server.set_backed_up(player, true).unwrap();
    assert_peak_within_limit(|| {
        for _ in 0..600 {
            (0..50).for_each(|_| _ = server.emit(Globals, "bell", Value::Bool(true)).unwrap());
            server.flush(Duration::ZERO, &mut ());
        }
    });
    assert!(server.connection(player).unwrap().events_dropped > 0);
}

#[test]
fn state_at_high_indexes() {
    assert_state_is_refused((1, |var| var.bool()), (100..1 << 18).step_by(13), true.into());
    let mut recording = Recording::with_vars(1, |var| var.bool(), Lifecycle::default());
    let mut client = recording.client(small_state());
    recording.spawn((1 << 18) - 1, &true.into());
    assert!(matches!(recording.replay(&mut client, true), Ok(()) | Err(PeerError::StateTooLarge)));
}

#[test]
fn state_of_many_entities() {
    assert_state_is_refused((1, |var| var.bool()), 100..30_000, true.into());
}
