//! A capture as ops. A server that plays them can serve any client, whatever it offers and whenever it joins.

use std::io::BufRead;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use cityrp_net::harness::Op;
use cityrp_net::wire::frame::Kind;
use cityrp_net::{Client, ClientConfig, ClientEvent, Entity, Registry, Schema, Scope, Value, Var};

use super::TICK;
use crate::capture::{self, CaptureReader};
use crate::{input, trace};

/// What one record of the capture does.
pub(super) struct Scene {
    pub(super) position: String,
    /// After the first record.
    pub(super) time: Duration,
    /// The declarations from here on, if they change.
    pub(super) registry: Option<Registry>,
    pub(super) ops: Vec<Op>,
}

pub(super) struct Replay {
    name: String,
    capture: CaptureReader<Box<dyn BufRead + Send>>,
    client: Client,
    records: u64,
    first_time: Option<Duration>,
    /// They stand in for the times of a capture that has none.
    batches: u32,
}

impl Replay {
    /// Reads up to the first manifest, and gives its declarations and its scene too.
    pub(super) fn open(path: &Path) -> Result<(Self, Registry, Scene)> {
        let name = path.display().to_string();
        let capture = CaptureReader::new(input::open(path, false)?).context(name.clone())?;
        // The queue is emptied after each record.
        let client = capture::client(ClientConfig::default().report_all_changes(true).event_queue_bytes(usize::MAX));
        let mut replay = Self { name, capture, client, records: 0, first_time: None, batches: 0 };
        loop {
            let mut scene =
                replay.next_scene()?.with_context(|| format!("{}: the capture has no manifest", replay.name))?;
            if let Some(registry) = scene.registry.take() {
                return Ok((replay, registry, scene));
            }
        }
    }

    /// `None` at the end.
    pub(super) fn next_scene(&mut self) -> Result<Option<Scene>> {
        self.records += 1;
        let position = format!("{}: message {}", self.name, self.records);
        let Some(record) = self.capture.read_record().with_context(|| position.clone())? else { return Ok(None) };
        record.deliver(&mut self.client).with_context(|| position.clone())?;
        self.batches = self.batches.saturating_add((Kind::of(record.bytes) == Some(Kind::Batch)).into());
        let time = record.time.map_or(TICK * self.batches, |time| time - *self.first_time.get_or_insert(time));
        let mut scene = Scene { position, time, registry: None, ops: Vec::new() };
        while let Some(event) = self.client.poll_event() {
            if matches!(event, ClientEvent::Ready(_) | ClientEvent::SchemaChanged) {
                scene.registry = Some(declarations(self.client.schema()));
            }
            scene.ops.extend(op_for(&self.client, &event));
        }
        while self.client.poll_message().is_some() {}
        Ok(Some(scene))
    }
}

fn op_for(client: &Client, event: &ClientEvent) -> Option<Op> {
    let is_player = |entity: &Entity| client.schema().layout().is_player(entity.index());
    let set = |entity: Option<Entity>, var: &Var, value| Op::Set {
        entity: entity.map(Entity::index),
        vars: vec![(var.name().into(), value)],
    };
    Some(match event {
        // The entities of an earlier world have been reported as gone, but not its globals.
        ClientEvent::Ready(_) => {
            let globals = client.schema().vars().iter().filter(|var| var.scope() == Scope::Global && !var.is_no_sync());
            Op::Set { entity: None, vars: globals.map(|var| (var.name().into(), Value::Nil)).collect() }
        }
        ClientEvent::Spawned(entity) if is_player(entity) => {
            Op::Join { slot: entity.index(), user_id: client.user_id(client.player(entity.index())?)? }
        }
        ClientEvent::Spawned(entity) => {
            Op::Spawn { entity: entity.index(), class: client.class(*entity).map(Into::into) }
        }
        ClientEvent::Despawned(entity) if is_player(entity) => Op::Leave { slot: entity.index() },
        ClientEvent::Despawned(entity) => Op::Despawn { entity: entity.index() },
        ClientEvent::Changed(change) => set(change.entity(), change.var(), trace::value_after(client, change)),
        ClientEvent::Event(notice) => set(notice.entity(), notice.var(), notice.value()),
        _ => return None,
    })
}

/// Everyone is sent all that the recorded client saw, and nobody can write to it.
fn declarations(schema: &Schema) -> Registry {
    let mut registry = Registry::new();
    registry.layout(schema.layout());
    schema.classes().iter().for_each(|class| _ = registry.class(class));
    for var in schema.vars().iter().filter(|var| !(var.is_no_sync() && var.is_client_owned())) {
        let scope = if var.scope() == Scope::LocalPlayer { Scope::Player } else { var.scope() };
        registry.var(var.name()).scope(scope).codec(var.codec().clone());
        var.default().into_iter().for_each(|default| _ = registry.var(var.name()).default(default));
        var.smooth().into_iter().for_each(|blend| _ = registry.var(var.name()).smooth_as(blend));
        if var.is_no_sync() {
            registry.var(var.name()).no_sync();
        }
        if var.rides_datagrams() {
            registry.var(var.name()).unreliable();
        }
    }
    registry
}
