//! What can go wrong.

use bevy_ecs::prelude::*;
use cityrp_net::{LifecycleError, SealError, VarError};

/// Why something could not be done.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NetError {
    /// A var refused a value or a call.
    #[error(transparent)]
    Var(#[from] VarError),
    /// There is no room for an entity, or its class, group or position is wrong.
    #[error(transparent)]
    Lifecycle(#[from] LifecycleError),
    /// The declarations are wrong.
    #[error(transparent)]
    Seal(#[from] SealError),
    /// The app is not set up for this, or is not in the state for it.
    #[error("{0}")]
    Misuse(String),
    /// The entity has gone, or is not replicated.
    #[error("entity {0} is not replicated")]
    NotReplicated(Entity),
    /// The entity has gone, or is no player.
    #[error("entity {0} is not a player")]
    NotAPlayer(Entity),
}

/// Something was not sent, such as a field that its var refuses. It is logged too, and all else goes on.
#[derive(Event, Message, Clone, Debug)]
#[non_exhaustive]
pub struct Failed {
    /// What it was about, if that is an entity.
    pub entity: Option<Entity>,
    /// Why.
    pub error: NetError,
}

impl Failed {
    pub(crate) fn new(entity: Option<Entity>, error: impl Into<NetError>) -> Self {
        Self { entity, error: error.into() }
    }

    pub(crate) fn report(self, world: &mut World) {
        match self.entity {
            Some(entity) => log::warn!("entity {entity}: {}", self.error),
            None => log::warn!("{}", self.error),
        }
        crate::messages::deliver(self).apply(world);
    }
}
