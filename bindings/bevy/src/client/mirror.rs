//! Making Bevy's world show what the client has been sent.

use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;
use cityrp_net::{ClientEvent, Var};

use super::NetClient;
use crate::entities::{Handle, edit};
use crate::fields::{Fields, Source};
use crate::messages::deliver;
use crate::protocol::Reader;
use crate::{Bootstrapped, Class, Connected, Disconnected, LocalPlayer, NetId, NetPlayer, NetServer, OutOfView, Owned};
use crate::{Refused, Replicated};

/// What a frame's events come to. The game sees them in this order, so an event finds the state that came with it.
#[derive(Default)]
struct Frame {
    /// The place, the kind and the position of each field that has changed.
    fields: Vec<(Option<Handle>, usize, usize)>,
    /// Any field may have.
    is_all_stale: bool,
    messages: CommandQueue,
    gone: Vec<Handle>,
}

impl NetClient {
    pub(super) fn mirror(&mut self, world: &mut World, queue: &mut CommandQueue) {
        let mut frame = Frame::default();
        while let Some(event) = self.core.poll_event() {
            self.take(world, event, &mut frame, queue);
        }
        if std::mem::replace(&mut self.lost_events, self.core.unpolled_events_dropped()) != self.lost_events {
            log::warn!("more has arrived in one frame than `event_queue_bytes` holds, and events are lost");
            self.reconcile(world, &mut frame, queue);
        }
        if !self.is_local {
            self.update_fields(world, &mut frame, queue);
        }
        queue.append(&mut frame.messages);
        if self.core.is_closed() {
            frame.gone.extend(self.map.sorted().into_iter().map(|(handle, _)| handle));
        }
        frame.gone.into_iter().for_each(|handle| self.drop_entity(handle, queue));
    }

    fn take(&mut self, world: &mut World, event: ClientEvent, frame: &mut Frame, queue: &mut CommandQueue) {
        let entity = |handle: Option<Handle>| self.map.entity(handle?);
        match event {
            ClientEvent::Spawned(handle) => self.add_entity(world, handle, queue),
            ClientEvent::Despawned(handle) => frame.gone.push(handle),
            ClientEvent::Changed(change) => {
                let field = self.protocol.use_of(Var::name_hash(change.var())).and_then(|it| it.field);
                frame.fields.extend(field.map(|(kind, position)| (change.entity(), kind, position)));
            }
            ClientEvent::Ownership { index, .. } => {
                self.core.entity(index).into_iter().for_each(|it| self.mark_owned(it, queue))
            }
            ClientEvent::Ready(continuity) => {
                frame.is_all_stale = true;
                self.core.schema().clashes().for_each(|clash| log::warn!("{clash}"));
                frame.messages.push(deliver(Connected { continuity }));
            }
            ClientEvent::SchemaChanged => frame.is_all_stale = true,
            ClientEvent::Bootstrapped => frame.messages.push(deliver(Bootstrapped)),
            ClientEvent::Closed(goodbye) => frame.messages.push(deliver(Disconnected { goodbye })),
            ClientEvent::Refused { var, reason, .. } => frame.messages.push(deliver(Refused { var, reason })),
            ClientEvent::Event(notice) => {
                if let Some(Reader::Event(read)) = self.protocol.reader(notice.var()) {
                    read(&notice, entity(notice.entity()), &mut frame.messages);
                }
            }
            ClientEvent::Answered(answer) => {
                if let Some(Reader::Request(_, read)) = self.protocol.reader(answer.var()) {
                    read(&answer, entity(answer.entity()), &mut frame.messages);
                }
            }
            ClientEvent::EventsDropped(count) => log::warn!("{count} events were not sent, as this client was behind"),
            _ => {}
        }
    }

    fn add_entity(&mut self, world: &mut World, handle: Handle, queue: &mut CommandQueue) {
        let entity = if self.is_local {
            let server = world.get_resource::<NetServer>();
            let Some(entity) = server.and_then(|it| it.entities().entity(it.core().entity(handle.index())?)) else {
                return;
            };
            entity
        } else {
            let (entity, player) = (world.spawn_empty().id(), handle.as_player(self.core.schema().layout()));
            let (class, marks) =
                (self.core.class(handle).map(|class| Class(class.into())), (Replicated, NetId(handle)));
            queue.push(edit(entity, move |mut entity| match (player, class) {
                (Some(player), _) => _ = entity.insert((marks, NetPlayer(player))),
                (_, Some(class)) => _ = entity.insert((marks, class)),
                _ => _ = entity.insert(marks),
            }));
            entity
        };
        self.map.insert(entity, handle);
        if self.core.me().is_some_and(|me| me.entity() == handle) {
            queue.push(edit(entity, |mut entity| _ = entity.insert((LocalPlayer, Owned))));
        } else if self.core.owns(handle) {
            self.mark_owned(handle, queue);
        }
    }

    fn mark_owned(&self, handle: Handle, queue: &mut CommandQueue) {
        let (Some(entity), is_owned) = (self.map.entity(handle), self.core.owns(handle)) else { return };
        queue.push(edit(entity, move |mut entity| {
            _ = if is_owned { entity.insert_if_new(Owned) } else { entity.remove::<Owned>() }
        }));
    }

    fn drop_entity(&mut self, handle: Handle, queue: &mut CommandQueue) {
        let Some(entity) = self.map.remove(handle) else { return };
        if !self.is_local {
            if self.core.is_out_of_view(handle) {
                queue.push(edit(entity, |mut entity| _ = entity.insert(OutOfView)));
            }
            queue.push(edit(entity, |entity| entity.despawn()));
        } else if self.map.handle(entity).is_none() {
            queue.push(edit(entity, |mut entity| _ = entity.remove::<(LocalPlayer, Owned)>()));
        }
    }

    /// Makes up for lost events by comparing the two worlds.
    fn reconcile(&mut self, world: &mut World, frame: &mut Frame, queue: &mut CommandQueue) {
        frame
            .gone
            .extend(self.map.sorted().into_iter().map(|(handle, _)| handle).filter(|&it| !self.core.contains(it)));
        for handle in self.core.entities().collect::<Vec<_>>() {
            match self.map.entity(handle) {
                Some(_) => self.mark_owned(handle, queue),
                None => self.add_entity(world, handle, queue),
            }
        }
        frame.is_all_stale = true;
    }

    fn update_fields(&self, world: &mut World, frame: &mut Frame, queue: &mut CommandQueue) {
        if frame.is_all_stale {
            let entities = self.map.sorted();
            for (number, kind) in self.protocol.kinds.iter().enumerate() {
                match kind.is_resource {
                    true => self.update(world, (None, number), Fields::All, queue),
                    false => {
                        entities.iter().for_each(|it| self.update(world, (Some(it.0), number), Fields::All, queue))
                    }
                }
            }
            return;
        }
        frame.fields.sort_unstable();
        let mut positions = Vec::new();
        for fields in frame.fields.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            positions.clear();
            positions.extend(fields.iter().map(|(.., position)| position));
            self.update(world, (fields[0].0, fields[0].1), Fields::These(&positions), queue);
        }
    }

    fn update(
        &self,
        world: &mut World,
        (target, kind): (Option<Handle>, usize),
        fields: Fields<'_>,
        queue: &mut CommandQueue,
    ) {
        let (kind, source) = (&self.protocol.kinds[kind], Source::Client(&self.core, &self.map));
        let Some(handle) = target else { return (kind.update)(world, source, None, fields, queue) };
        match self.map.entity(handle) {
            Some(entity) if kind.is_set(&self.core, handle) => {
                (kind.update)(world, source, Some((entity, handle)), fields, queue)
            }
            Some(entity) => (kind.remove)(world, entity, queue),
            None => {}
        }
    }
}
