//! Networked variables for games. A [`Server`] sets them, and each [`Client`] gets those that it may see.
//!
//! Neither does any I/O: bytes and time go in, and messages and events come out. Carry the messages over one
//! reliable, ordered channel each way.
//!
//! ```
//! use std::time::Duration;
//! use cityrp_net::{Client, Me, NetVars, Server};
//!
//! #[derive(NetVars)]
//! #[netvars(scope = player)]
//! struct Citizen {
//!     #[netvar(bits = 7, default = 100)]
//!     health: u8,
//! }
//!
//! let mut server = Server::new(Citizen::schema()?);
//! let mut client = Client::new(Citizen::schema()?);
//! let player = server.join()?;
//! Citizen::set_health(&mut server, player, 42)?;
//!
//! while let Some(message) = client.poll_message() {
//!     server.receive(player, &message)?;
//! }
//! server.flush(Duration::ZERO, &mut ());
//! while let Some(message) = server.poll_message(player) {
//!     client.receive(&message)?;
//! }
//! assert_eq!(Citizen::get_health(&client, Me)?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod announcement;
mod client;
mod collection;
mod elements;
mod error;
mod event;
mod goodbye;
mod handle;
#[cfg(feature = "harness")]
pub mod harness;
mod netvars;
mod place_map;
mod places;
mod queue;
mod sample;
mod server;
mod world;

pub use announcement::Announcement;
pub use cityrp_codec_derive::{NetCodec as Codec, NetVars};
#[cfg(feature = "std")]
pub use cityrp_manifest::SchemaFileError;
pub use cityrp_manifest::{
    Audience, Blend, Clash, CodecChange, Finding, Key, Lifecycle, Registry, RestoreError, Restored, Schema, Scope,
    SealError, Session, Var, VarBuilder, VarKey, VarValue, marker,
};
pub use cityrp_wire as wire;
#[doc(inline)]
pub use cityrp_wire::__private::Codec;
#[doc(inline)]
pub use cityrp_wire::frame::{Features, Tick, UnknownFeature};
pub use cityrp_wire::{
    Angle, Bytes, Color, CustomCodec, Descriptor, EntityRef, Layout, Normal, PlayerRef, Table, Value, Vector,
};
pub use client::{Answer, Call, CallError, Client, ClientConfig, ClientEvent, Continuity};
pub use collection::{Collection, List};
pub use elements::ElementChange;
pub use error::{DatagramError, LifecycleError, PeerError, SpawnError, VarError, VarErrorKind};
pub use event::{Change, Notice};
pub use goodbye::{Goodbye, GoodbyeReason};
pub use handle::{Entity, Globals, Me, Player, Target};
pub use netvars::field::{Field, FieldVisitor, MappedField};
pub use netvars::{NetVars, Outcome, Setter};
pub use server::{
    ConnectionInfo, DebounceWindow, DroppedValue, Editor, Host, Input, Query, RealTimeInfo, ReloadError, Saving,
    Server, ServerConfig, ServerEvent, Verdict, Viewpoint,
};
pub use world::World;

/// Chained setters for the private fields of a configuration.
macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(self, $field: $type) -> Self {
            Self { $field, ..self }
        }
    )*};
}
use setters;

/// What derived code calls. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use cityrp_wire::__private::*;

    pub use crate::netvars::field::{mapped_field, plain_field};
    pub use crate::netvars::field_type::{FieldType, PlainKind, Probe, WithoutDefault};
    pub use crate::netvars::whole::{plan_field, read_field, write_field, zero};
}
