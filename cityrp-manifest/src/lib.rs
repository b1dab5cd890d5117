//! Declaring netvars, and the manifest that tells clients of them.
//!
//! Declare vars in a [`Registry`] and [`seal`](Registry::seal) it into a [`Schema`].
//!
//! ```
//! use cityrp_manifest::Registry;
//!
//! let mut registry = Registry::new();
//! registry.var("player.money").local_player().uinteger(24).default(500);
//! registry.var("door.locked").bool().pvs();
//! let schema = registry.seal()?;
//! assert_eq!(schema.var("door.locked").unwrap().id(), Some(0));
//! # Ok::<(), cityrp_manifest::SealError>(())
//! ```
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod bind;
mod blend;
mod builder;
mod compare;
#[cfg(feature = "std")]
mod file;
mod key;
pub mod marker;
mod members;
mod message;
mod real_time;
mod registry;
mod reshape;
mod restore;
mod rewrite;
mod rounding;
mod rules;
mod schema;
mod session;
mod var;

pub use bind::Clash;
pub use builder::VarBuilder;
#[doc(inline)]
pub use cityrp_wire::frame::Scope;
pub use compare::CodecChange;
#[cfg(feature = "std")]
pub use file::SchemaFileError;
pub use key::{Key, VarKey, VarValue};
pub use real_time::Blend;
pub use registry::{Lifecycle, Registry};
pub use restore::{RestoreError, Restored};
pub use rules::{Finding, SealError};
pub use schema::Schema;
pub use session::Session;
pub use var::{Audience, Var};

/// What the sibling crates call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::key::{KeyCodec, Unreadable};
    pub use crate::message::Header;
    pub use crate::real_time::INPUT_BYTES;
    pub use crate::rewrite::{Rewrite, rewrite};
}
