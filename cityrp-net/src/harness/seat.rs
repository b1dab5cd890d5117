//! One simulated client, with the network and the engine between it and the server.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::time::Duration;

use super::OpError;
use super::link::{Link, Path, Pipe};
use super::record::{Delivery, Packet};
use crate::{Bytes, Client, DatagramError, Entity, Goodbye, GoodbyeReason, Lifecycle, PeerError, Player, Server};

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
    link: Link,
    pub(super) snapshot_latency: Duration,
    pub(super) is_stalled: bool,
    /// What the server has sent and is no longer in flight, if that is being recorded.
    packets: Option<Vec<Packet>>,
    to_client: Path<Bytes>,
    to_server: Path<Bytes>,
    snapshots: Pipe<Snapshot>,
    /// The server's entities as of the last snapshot that was sent.
    snapshotted: BTreeSet<Entity>,
}

/// The network makes datagrams late and repeats them, but it spoils none.
fn excuse(result: Result<(), DatagramError>) -> Result<(), PeerError> {
    match result {
        Err(DatagramError::Malformed(error)) => Err(PeerError::Malformed { error, var: None }),
        _ => Ok(()),
    }
}

impl Seat {
    pub(super) fn new(
        player: Player,
        mut client: Client,
        (link, snapshot_latency): (Link, Duration),
        record: bool,
    ) -> Self {
        client.set_has_datagrams(true);
        Self {
            player,
            client,
            link,
            snapshot_latency,
            is_stalled: false,
            packets: record.then(Vec::new),
            to_client: Path::new(link, 2 * u64::from(player.index())),
            to_server: Path::new(link, 2 * u64::from(player.index()) + 1),
            snapshots: Pipe::default(),
            snapshotted: BTreeSet::new(),
        }
    }

    pub(super) fn link(&self) -> Link {
        self.link
    }

    pub(super) fn set_link(&mut self, link: Link) {
        self.link = link;
        [&mut self.to_client, &mut self.to_server].into_iter().for_each(|path| path.set_link(link));
    }

    pub(super) fn restart(&mut self) {
        self.client.reconnect();
        (self.snapshots, self.snapshotted) = Default::default();
    }

    pub(super) fn take_packets(&mut self) -> Vec<Packet> {
        self.packets.as_mut().map(core::mem::take).unwrap_or_default()
    }

    fn record(&mut self, delivery: Delivery, time: Duration, bytes: &Bytes) {
        self.packets.iter_mut().for_each(|packets| packets.push(Packet { delivery, time, bytes: bytes.clone() }));
    }

    /// Records what is on its way to a client that will not be there to take it.
    pub(super) fn record_in_flight(&mut self) {
        while let Some(time) = self.to_client.next_arrival() {
            while let Some(message) = self.to_client.take_reliable(time) {
                self.record(Delivery::Reliable, time, &message);
            }
            while let Some(datagram) = self.to_client.take_datagram(time) {
                self.record(Delivery::Datagram, time, &datagram);
            }
        }
    }

    /// Takes each thing that is due before `end` at its own time, and has the client answer at once.
    pub(super) fn run(&mut self, server: &mut Server, start: Duration, end: Duration) -> Result<(), OpError> {
        let mut next = Some(start);
        while let Some(now) = next {
            self.exchange(server, now)?;
            self.client.flush(now);
            self.exchange(server, now)?;
            next = self.wakeups().filter(|&time| now < time && time < end).min();
        }
        Ok(())
    }

    pub(super) fn send_snapshot(&mut self, server: &Server, now: Duration) {
        if server.schema().lifecycle() != Lifecycle::External {
            return;
        }
        let (entities, arrival): (BTreeSet<Entity>, _) = (
            server.entities().filter(|&entity| server.exists_for(self.player, entity)).collect(),
            now.saturating_add(self.snapshot_latency),
        );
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
                self.to_server.send_reliable(now, message);
            }
            while let Some(datagram) = self.client.poll_datagram() {
                self.to_server.send_datagram(now, datagram);
            }
            while let Some(message) = self.to_server.take_reliable(now) {
                match server.receive(self.player, &message) {
                    // It crossed the Goodbye.
                    Ok(()) | Err(PeerError::Closed) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            while let Some(datagram) = self.to_server.take_datagram(now) {
                excuse(server.receive_datagram(self.player, &datagram, now))?;
            }
            while let Some(datagram) = server.poll_datagram(self.player) {
                if !self.is_stalled {
                    let in_flight = self.to_client.datagrams_in_flight();
                    self.to_client.send_datagram(now, datagram.clone());
                    if self.to_client.datagrams_in_flight() == in_flight {
                        self.record(Delivery::Lost, now, &datagram);
                    }
                }
            }
            while let Some(message) = (!self.is_stalled).then(|| server.poll_message(self.player)).flatten() {
                self.to_client.send_reliable(now, message);
            }
            while let Some(message) = (!self.is_stalled).then(|| self.to_client.take_reliable(now)).flatten() {
                self.record(Delivery::Reliable, now, &message);
                self.client.receive(&message)?;
                // A flush finds a flood, so the server's `receive` had no error to give.
                if self.client.is_closed()
                    && Goodbye::from_message(&message).is_some_and(|it| it.reason() == GoodbyeReason::Flood)
                {
                    return Err(PeerError::Flood.into());
                }
                moved = true;
            }
            while let Some(datagram) = (!self.is_stalled).then(|| self.to_client.take_datagram(now)).flatten() {
                self.record(Delivery::Datagram, now, &datagram);
                excuse(self.client.receive_datagram(&datagram, now))?;
            }
            if !moved {
                return Ok(());
            }
        }
    }

    /// The next time at which each part of it has something to do.
    pub(super) fn wakeups(&self) -> impl Iterator<Item = Duration> + use<> {
        let to_client = self.to_client.next_arrival().filter(|_| !self.is_stalled);
        [to_client, self.to_server.next_arrival(), self.snapshots.next_arrival(), self.client.next_work()]
            .into_iter()
            .flatten()
    }
}
