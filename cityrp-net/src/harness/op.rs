//! Operations as data, for traces, simulations and fuzzing.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use crate::{
    Audience, Client, Entity, Host, LifecycleError, PeerError, Player, Query, Registry, ReloadError, SealError, Server,
    Value, VarError,
};

/// One step of a game. Entities and players go by index, vars by name, and no entity means the globals.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Op {
    /// A player connects.
    Join { slot: u32, user_id: u32 },
    /// A player disconnects.
    Leave { slot: u32 },
    /// An entity appears. A class that is not declared yet is added by a reload.
    Spawn { entity: u32, class: Option<String> },
    /// An entity goes.
    Despawn { entity: u32 },
    /// The server sets vars, clears those that are nil, and emits those that are events.
    Set { entity: Option<u32>, vars: Vec<(String, Value)> },
    /// From now on these players pass the var's filter, or are omitted from it, or are its group.
    Audience { entity: Option<u32>, var: String, slots: Vec<u32> },
    /// Whether a player can see and hear an entity.
    Sight { slot: u32, entity: u32, visible: bool },
    /// A client claims, predicts or commands, as each var allows.
    Claim { slot: u32, vars: Vec<(String, Value)> },
    /// How long a client's messages take each way, and the engine's snapshots to it.
    Latency { slot: u32, messages: Duration, snapshots: Duration },
    /// Whether a client has stopped reading.
    Stall { slot: u32, stalled: bool },
    /// Everyone flushes, at this time.
    Tick { time: Duration },
    /// A `Join` or a `Spawn`, whose player or entity is hidden from the start.
    Hidden(Box<Op>),
    /// Whether a hidden entity or player is shown to a player.
    Show { slot: u32, entity: u32, shown: bool },
    /// Who owns an entity, if anyone.
    Own { entity: u32, slot: Option<u32> },
    /// As `Claim`, on an entity. It needs a client with `calls`.
    ClaimOn { slot: u32, entity: u32, vars: Vec<(String, Value)> },
}

impl Op {
    /// The op itself, or the one that a `Hidden` holds.
    pub fn unhidden(&self) -> &Self {
        if let Self::Hidden(op) = self { op.unhidden() } else { self }
    }

    /// Hides what it has just added, if it is a `Hidden`.
    pub(super) fn hide(&self, server: &mut Server) -> Result<(), OpError> {
        if let (Self::Hidden(_), Self::Join { slot: index, .. } | Self::Spawn { entity: index, .. }) =
            (self, self.unhidden())
        {
            server.set_hidden(entity(server, *index)?, true)?;
        }
        Ok(())
    }
}

/// Why an [`Op`] failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpError {
    /// No entity has this index.
    #[error("there is no entity {0}")]
    NoEntity(u32),
    /// No player has this slot.
    #[error("there is no player in slot {0}")]
    NoPlayer(u32),
    /// A tick is earlier than the last.
    #[error("the time goes back from {0:?}")]
    TimeGoesBack(Duration),
    /// The op is about clients or the clock, which a [`Script`] has not.
    #[error("this op needs simulated clients")]
    NeedsHarness,
    /// Something was still pending after very many ticks.
    #[error("the server and its clients never went quiet")]
    NeverQuiet,
    /// A var was refused.
    #[error(transparent)]
    Var(#[from] VarError),
    /// An entity or player was refused.
    #[error(transparent)]
    Lifecycle(#[from] LifecycleError),
    /// A message was refused.
    #[error(transparent)]
    Peer(#[from] PeerError),
    /// The declarations have mistakes.
    #[error(transparent)]
    Seal(#[from] SealError),
    /// The declarations cannot replace the running ones.
    #[error(transparent)]
    Reload(#[from] ReloadError),
}

/// Plays the server's part of [`Op`]s, and as a [`Host`] answers as they have said.
#[derive(Debug)]
pub struct Script {
    registry: Registry,
    audiences: BTreeMap<Option<Entity>, BTreeMap<String, BTreeSet<Player>>>,
    gone: Vec<Entity>,
}

fn entity(server: &Server, index: u32) -> Result<Entity, OpError> {
    server.entity(index).ok_or(OpError::NoEntity(index))
}

pub(super) fn player(server: &Server, slot: u32) -> Result<Player, OpError> {
    server.player(slot).ok_or(OpError::NoPlayer(slot))
}

/// Has a client claim, predict, command or request, on an entity or on its own player.
pub(super) fn write(client: &mut Client, index: Option<u32>, vars: &[(String, Value)]) -> Result<(), OpError> {
    let entity = index.map(|index| client.entity(index).ok_or(OpError::NoEntity(index))).transpose()?;
    for (name, value) in vars {
        let role = client.schema().var(name).map_or((false, false), |var| (var.is_no_sync(), var.is_request()));
        match (role, entity) {
            ((_, true), _) => drop(client.request(entity.or(client.me().map(Player::entity)), name, value)?),
            ((true, _), None) => drop(client.command(name, value)?),
            ((true, _), Some(entity)) => drop(client.call(entity, name, value)?),
            (_, None) => drop(client.set(name, value)?),
            (_, Some(entity)) => drop(client.set_on(entity, name, value)?),
        }
    }
    Ok(())
}

impl Script {
    /// For a server whose schema is `registry`, sealed.
    pub fn new(registry: Registry) -> Self {
        Self { registry, audiences: BTreeMap::new(), gone: Vec::new() }
    }

    /// Reloads the server with other declarations, and keeps the classes that ops have added.
    pub fn reload(&mut self, server: &mut Server, mut registry: Registry) -> Result<Vec<crate::DroppedValue>, OpError> {
        let in_use: BTreeSet<&str> = server.entities().filter_map(|entity| server.class(entity)).collect();
        in_use.into_iter().for_each(|class| _ = registry.class(class));
        let dropped = server.reload(registry.seal()?)?;
        self.registry = registry;
        Ok(dropped)
    }

    /// Applies an op that needs only the server. Of a `Set`, the vars before a refused one stay set.
    pub fn apply(&mut self, server: &mut Server, op: &Op) -> Result<(), OpError> {
        match op {
            Op::Join { slot, user_id } => drop(server.join_at(*slot, *user_id)?),
            Op::Leave { slot } => self.despawn(server, player(server, *slot)?.entity())?,
            Op::Spawn { entity, class } => {
                if let Some(class) =
                    class.as_ref().filter(|class| server.schema().classes().binary_search(class).is_err())
                {
                    let mut registry = self.registry.clone();
                    registry.class(class);
                    self.reload(server, registry)?;
                }
                server.spawn_at(*entity, class.as_deref())?;
            }
            Op::Despawn { entity: index } if server.schema().layout().is_player(*index) => {
                return Err(LifecycleError::NotAnEntityIndex(*index).into());
            }
            Op::Despawn { entity: index } => self.despawn(server, entity(server, *index)?)?,
            Op::Set { entity: index, vars } => {
                let target = index.map(|index| entity(server, index)).transpose()?;
                for (name, value) in vars {
                    match server.schema().var(name).is_some_and(|var| var.is_no_sync()) {
                        true => server.emit(target, name, value)?,
                        false => server.set(target, name, value)?,
                    };
                }
            }
            Op::Audience { entity: index, var, slots } => {
                let target = index.map(|index| entity(server, index)).transpose()?;
                let players = slots.iter().map(|&slot| player(server, slot)).collect::<Result<_, _>>()?;
                self.set_audience(server, target, var, players)?;
            }
            Op::Sight { slot, entity: index, visible } => {
                let (player, entity) = (player(server, *slot)?, entity(server, *index)?);
                server.set_visible(player, entity, *visible)?;
                server.set_audible(player, entity, *visible)?;
            }
            Op::Hidden(_) => self.apply(server, op.unhidden()).and_then(|()| op.hide(server))?,
            Op::Show { slot, entity: index, shown } => {
                server.set_shown(player(server, *slot)?, entity(server, *index)?, *shown)?
            }
            Op::Own { entity: index, slot } => {
                server.set_owner(entity(server, *index)?, slot.map(|slot| player(server, slot)).transpose()?)?
            }
            Op::Claim { .. } | Op::ClaimOn { .. } | Op::Latency { .. } | Op::Stall { .. } | Op::Tick { .. } => {
                return Err(OpError::NeedsHarness);
            }
        }
        Ok(())
    }

    /// Flushes the server, with this as its host.
    pub fn flush(&mut self, server: &mut Server, now: Duration) {
        server.flush(now, self);
        // Not before, since the flush asks about the last events of entities that are gone.
        self.gone.drain(..).for_each(|entity| drop(self.audiences.remove(&Some(entity))));
    }

    fn despawn(&mut self, server: &mut Server, entity: Entity) -> Result<(), LifecycleError> {
        self.gone.push(entity);
        server.despawn(entity)
    }

    fn set_audience(
        &mut self,
        server: &mut Server,
        target: Option<Entity>,
        name: &str,
        players: BTreeSet<Player>,
    ) -> Result<(), OpError> {
        let (_, var) = server.locate(crate::handle::Locate::locator(target), name)?;
        match var.audience().clone() {
            Audience::Group(group) => {
                let everyone: Vec<Player> = server.players().collect();
                return Ok(everyone
                    .into_iter()
                    .try_for_each(|player| server.set_member(&group, player, players.contains(&player)))?);
            }
            Audience::Filter => server.invalidate(None, target, name)?,
            // Nothing asks about other vars, unless a reload makes them filtered.
            _ => {}
        }
        self.audiences.entry(target).or_default().insert(name.into(), players);
        Ok(())
    }

    fn names(&self, query: &Query<'_>) -> bool {
        let players = self.audiences.get(&query.subject()).and_then(|vars| vars.get(query.var().name()));
        players.is_some_and(|players| players.contains(&query.viewer()))
    }
}

impl Host for Script {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        self.names(query)
    }

    fn omits(&mut self, query: &Query<'_>) -> bool {
        self.names(query)
    }
}
