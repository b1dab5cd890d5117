#![doc = include_str!("../README.md")]

mod app;
mod client;
mod entities;
mod error;
mod fields;
mod kind;
mod lending;
mod messages;
mod protocol;
mod server;
mod transport;

use bevy_app::{App, Plugin, PostUpdate, PreUpdate};
use bevy_ecs::prelude::*;
pub use {cityrp_net as net, cityrp_transport as transports};

pub use self::app::{NetAppExt, StaticKey};
pub use self::client::{Connect, NetClient, Smoothed};
pub use self::entities::{Bot, Class, EntityMap, LocalPlayer, NetId, NetPlayer, OutOfView, Owned, Replicated};
pub use self::error::{Failed, NetError};
pub use self::kind::NetComponent;
pub use self::messages::{
    Answered, Applied, Asked, Bootstrapped, Connected, Disconnected, FromClient, FromServer, Joined, Left, Payload,
    PlayerInput, Refused, Request,
};
pub use self::server::{
    Admit, ChangeWorld, Emit, GridPosition, Groups, Hidden, NetServer, OwnedBy, Owns, Question, Serve, ShownTo,
    ShownToGroups, StopServing, TurnAway, Viewer,
};
#[cfg(feature = "renet")]
pub use self::transport::Renet;
pub use self::transport::{ClientTransport, MemoryClient, MemoryServer, ServerTransport};

/// What most games need.
pub mod prelude {
    pub use cityrp_net::{Codec, NetVars};

    pub use crate::{
        Answered, Asked, Connect, Connected, Disconnected, Emit, FromClient, FromServer, Hidden, Joined, Left,
        LocalPlayer, NetAppExt, NetClient, NetPlayer, NetPlugin, NetServer, Owned, OwnedBy, PlayerInput, Replicated,
        Request, Serve, ShownTo, Smoothed,
    };
}

/// Lets an app be a server, a client or both, once it is told to [`Serve`] or [`Connect`]. It needs Bevy's `TimePlugin`.
#[derive(Debug, Default)]
pub struct NetPlugin;

/// Where the plugin's systems run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// In `PreUpdate`: takes what has arrived, updates components, and delivers events.
    Receive,
    /// In `PostUpdate`: sends what has changed. A server does so in the frames that have had a fixed tick.
    Send,
}

/// The order within those sets.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    ClientReceive,
    Smooth,
    ServerReceive,
    Claim,
    ClientSend,
    ServerTick,
    Write,
}

impl Plugin for NetPlugin {
    fn build(&self, app: &mut App) {
        // A host's own client goes first, while its server's entities are as they were at the flush.
        let receiving = (Step::ClientReceive, Step::Smooth, Step::ServerReceive);
        app.configure_sets(PreUpdate, receiving.chain().in_set(NetSystems::Receive))
            .configure_sets(
                PostUpdate,
                (Step::Claim, Step::ClientSend, Step::ServerTick).chain().in_set(NetSystems::Send),
            )
            .init_resource::<protocol::Declarations>()
            .add_message::<Failed>()
            .add_plugins((server::plugin, client::plugin));
    }
}
