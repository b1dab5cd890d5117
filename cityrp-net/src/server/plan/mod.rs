//! What a client is owed. Nothing here changes a peer or the world, so a plan can be trimmed or dropped.

mod events;
mod moves;
mod patched;
mod personal;
mod public;
mod resync;
mod sorted;

pub(super) use self::events::{DueEvent, due_events};
pub(super) use self::moves::{Move, Moves};
pub(super) use self::patched::{Holdings, Patched};
pub(super) use self::personal::{Personal, revocations};
pub(super) use self::public::{Owed, Pick, Public};
pub(super) use self::resync::{Group, public_size};
pub(super) use self::sorted::{Edit, Sorted};
