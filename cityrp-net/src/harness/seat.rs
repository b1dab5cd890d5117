//! One simulated client, with the network and the engine between it and the server.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use super::OpError;
use crate::{Bytes, Client, Entity, Lifecycle, Player, Server};

/// Things in flight, in order, each with the time that it arrives.
#[derive(Debug)]
struct Pipe<T>(VecDeque<(Duration, T)>);

impl<T> Pipe<T> {
    fn send(&mut self, arrival: Duration, item: T) {
        self.0.push_back((arrival, item));
    }

    fn arrived(&mut self, now: Duration) -> Option<T> {
        self.next_arrival().filter(|&arrival| arrival <= now).and_then(|_| self.0.pop_front()).map(|(_, item)| item)
    }

    fn next_arrival(&self) -> Option<Duration> {
        self.0.front().map(|&(arrival, _)| arrival)
    }
}

/// What an engine tells a client under the external lifecycle.
#[derive(Debug)]
enum Snapshot {
    Created { index: u32, user_id: Option<u32> },
    Removed { index: u32 },
}

#[derive(Debug)]
pub(super) struct Seat {
    pub(super) player: Player,
    pub(super) client: Client,
    pub(super) latency: Duration,
    pub(super) snapshot_latency: Duration,
    pub(super) is_stalled: bool,
    /// What the client has received, if that is being recorded.
    pub(super) received: Option<Vec<Bytes>>,
    to_client: Pipe<Bytes>,
    to_server: Pipe<Bytes>,
    snapshots: Pipe<Snapshot>,
    /// The server's entities as of the last snapshot that was sent.
    snapshotted: BTreeSet<Entity>,
}

impl Seat {
    pub(super) fn new(
        player: Player,
        client: Client,
        (latency, snapshot_latency): (Duration, Duration),
        record: bool,
    ) -> Self {
        Self {
            player,
            client,
            latency,
            snapshot_latency,
            is_stalled: false,
            received: record.then(Vec::new),
            to_client: Pipe(VecDeque::new()),
            to_server: Pipe(VecDeque::new()),
            snapshots: Pipe(VecDeque::new()),
            snapshotted: BTreeSet::new(),
        }
    }

    pub(super) fn send_snapshot(&mut self, server: &Server, now: Duration) {
        if server.schema().lifecycle() != Lifecycle::External {
            return;
        }
        let (entities, arrival): (BTreeSet<Entity>, _) =
            (server.entities().collect(), now.saturating_add(self.snapshot_latency));
        for entity in self.snapshotted.difference(&entities) {
            self.snapshots.send(arrival, Snapshot::Removed { index: entity.index() });
        }
        for index in entities.difference(&self.snapshotted).map(|entity| entity.index()) {
            let user_id = server.player(index).and_then(|player| server.user_id(player));
            self.snapshots.send(arrival, Snapshot::Created { index, user_id });
        }
        self.snapshotted = entities;
    }

    /// Moves all that is due, both ways, until neither side has more to say.
    pub(super) fn exchange(&mut self, server: &mut Server, now: Duration) -> Result<(), OpError> {
        while let Some(snapshot) = self.snapshots.arrived(now) {
            match snapshot {
                Snapshot::Created { index, user_id: Some(user_id) } => drop(self.client.join_at(index, user_id)?),
                Snapshot::Created { index, user_id: None } => drop(self.client.spawn_at(index)?),
                Snapshot::Removed { index } => {
                    self.client.despawn(self.client.entity(index).ok_or(OpError::NoEntity(index))?)?
                }
            }
        }
        loop {
            let mut moved = false;
            while let Some(message) = self.client.poll_message() {
                self.to_server.send(now.saturating_add(self.latency), message);
            }
            while let Some(message) = self.to_server.arrived(now) {
                server.receive(self.player, &message)?;
            }
            while let Some(message) = (!self.is_stalled).then(|| server.poll_message(self.player)).flatten() {
                self.to_client.send(now.saturating_add(self.latency), message);
            }
            while let Some(message) = (!self.is_stalled).then(|| self.to_client.arrived(now)).flatten() {
                self.received.iter_mut().for_each(|received| received.push(message.clone()));
                self.client.receive(&message)?;
                moved = true;
            }
            if !moved {
                return Ok(());
            }
        }
    }

    pub(super) fn next_wakeup(&self) -> Option<Duration> {
        let to_client = self.to_client.next_arrival().filter(|_| !self.is_stalled);
        [to_client, self.to_server.next_arrival(), self.snapshots.next_arrival(), self.client.next_wakeup()]
            .into_iter()
            .flatten()
            .min()
    }
}
