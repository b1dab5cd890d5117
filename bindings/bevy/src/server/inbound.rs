//! What comes from clients: players, commands, requests and inputs.

use bevy_ecs::prelude::*;
use bevy_ecs::world::CommandQueue;
use bevy_platform::collections::HashSet;
use bevy_time::{Real, Time};
use cityrp_net::{Notice, Player, ServerEvent};
use cityrp_transport::Ticket;

use super::{NetServer, with_server};
use crate::entities::edit;
use crate::messages::deliver;
use crate::protocol::Reader;
use crate::{Joined, Left, NetId, NetPlayer, Replicated};

#[derive(Default)]
pub(super) struct Roster {
    bots: HashSet<Player>,
    /// Those that were given an entity, until they are closed. A client can announce itself again.
    clients: HashSet<Player>,
    /// Their connections have ended, and whether a frame has started since, in which every system could hear of it.
    leavers: Vec<(Player, bool)>,
}

impl Roster {
    pub(super) fn add_bot(&mut self, player: Player) {
        self.bots.insert(player);
    }

    /// Returns whether it was one.
    pub(super) fn remove_bot(&mut self, player: Player) -> bool {
        self.bots.remove(&player)
    }
}

pub(super) fn receive(world: &mut World) {
    with_server(world, |world, server, queue| {
        let (now, asks_first) = (world.resource::<Time<Real>>().elapsed(), server.asks_first);
        let (mut applicants, (core, transports)) = (Vec::new(), server.transports());
        transports.iter_mut().for_each(|it| it.receive(world, core, now, asks_first.then_some(&mut applicants)));
        while let Some(event) = server.core.poll_event() {
            server.take(world, event, queue);
        }
        server.roster.leavers.iter_mut().for_each(|(_, is_heard_of)| *is_heard_of = true);
        applicants.into_iter().for_each(|applied| queue.push(deliver(applied)));
    });
}

/// Reports what has happened since the frame began, such as a kick.
pub(super) fn poll(world: &mut World) {
    let Some(first) = world.get_resource_mut::<NetServer>().and_then(|mut server| server.core.poll_event()) else {
        return;
    };
    with_server(world, |world, server, queue| {
        server.take(world, first, queue);
        while let Some(event) = server.core.poll_event() {
            server.take(world, event, queue);
        }
    });
}

pub(super) fn poll_inputs(server: If<ResMut<NetServer>>, players: Query<(Entity, &NetPlayer)>, mut commands: Commands) {
    let NetServer { core, protocol, .. } = server.0.into_inner();
    let Some(Reader::Input(read)) = protocol.schema.input().and_then(|var| protocol.reader(var)) else { return };
    let mut queue = CommandQueue::default();
    for (entity, player) in &players {
        std::iter::from_fn(|| core.poll_input(player.0)).for_each(|input| read(input, entity, &mut queue));
    }
    commands.append(&mut queue);
}

impl NetServer {
    fn take(&mut self, world: &mut World, event: ServerEvent, queue: &mut CommandQueue) {
        match event {
            ServerEvent::Ready(player) if !self.roster.clients.contains(&player) => {
                self.welcome(world, player, None, queue)
            }
            ServerEvent::Closed(handle, goodbye) => {
                self.roster.clients.remove(&handle);
                if let Some(player) = self.map.entity(handle) {
                    self.roster.leavers.push((handle, false));
                    queue.push(deliver(Left { player, goodbye }));
                }
            }
            ServerEvent::Command(notice) | ServerEvent::Request(notice) => {
                let is_taken = self.take_call(&notice, queue).is_some();
                if !is_taken {
                    // It fails only if the call is over.
                    self.core.refuse(&notice, "its entity has gone, or the game does not take it").ok();
                }
            }
            _ => {}
        }
    }

    fn take_call(&self, notice: &Notice, queue: &mut CommandQueue) -> Option<()> {
        let (Reader::Command(read) | Reader::Request(read, _)) = self.protocol.reader(notice.var())? else {
            return None;
        };
        read(notice, (self.map.entity(notice.sender()?)?, self.map.entity(notice.entity()?)?), queue)
    }

    pub(super) fn welcome(
        &mut self,
        world: &mut World,
        handle: Player,
        ticket: Option<Ticket>,
        queue: &mut CommandQueue,
    ) {
        let player = world.spawn_empty().id();
        self.roster.clients.insert(handle);
        self.map.insert(player, handle.into());
        queue.push(edit(player, move |mut it| _ = it.insert((Replicated, NetId(handle.into()), NetPlayer(handle)))));
        queue.push(deliver(Joined { player, ticket }));
    }

    pub(super) fn despawn_leavers(&mut self, queue: &mut CommandQueue) {
        let is_due = |&mut (player, is_heard_of): &mut (Player, bool)| {
            is_heard_of && (!self.core.contains(player) || self.roster.bots.contains(&player))
        };
        let due = self.roster.leavers.extract_if(.., is_due).filter_map(|(player, _)| self.map.entity(player));
        due.for_each(|entity| queue.push(edit(entity, |entity| entity.despawn())));
    }
}
