//! What the steps of a flush share.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use crate::Player;
use crate::places::Word;
use crate::server::config::ServerConfig;
use crate::server::encode::{Encoding, Entities};
use crate::server::interest::Access;
use crate::server::peer::Shift;
use crate::server::plan::{Group, Patched, Personal, Public, Sorted};

/// The plan for the client at hand. It is kept only for its room.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) shift: Shift,
    pub(super) event_positions: Vec<u32>,
    pub(super) revoked: Vec<(u16, Word)>,
    pub(super) entities: Entities,
    pub(super) public: Public,
    pub(super) personal: Personal,
    pub(super) patched: Patched,
    /// The places whose state has gone ahead of its changes, in order.
    pub(super) ahead: Vec<Place>,
    /// The clients so far whose bootstrap this flush has ended.
    pub(super) bootstrapped: Vec<Player>,
}

/// What is left of the budgets that all clients share.
#[derive(Debug)]
pub(super) struct Pace {
    pub(super) resync_bytes: usize,
    /// How many places each client's grants may be looked for on.
    pub(super) grant_places: usize,
    pub(super) first_unserved: Option<Player>,
}

/// One pass over the clients of one form.
pub(super) struct Round<'a> {
    pub(super) config: &'a ServerConfig,
    pub(super) access: Access<'a>,
    pub(super) sorted: &'a Sorted,
    pub(super) encoding: Encoding<'a>,
    pub(super) plan: &'a mut Plan,
    pub(super) group: Group<'a>,
    pub(super) pace: Pace,
}
