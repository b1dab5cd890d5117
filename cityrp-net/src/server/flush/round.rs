//! What the steps of a flush share.

use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use cityrp_wire::frame::datagram::Entry;

use super::packing::{Candidate, Load};
use crate::Player;
use crate::places::Word;
use crate::server::config::ServerConfig;
use crate::server::encode::{DatagramEntries, Encoding, Entities, Made};
use crate::server::interest::Access;
use crate::server::peer::Shift;
use crate::server::plan::{Group, Move, Moves, Patched, Personal, Public, Sorted};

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

/// What it takes to make datagrams. It is kept only for its room.
#[derive(Debug, Default)]
pub(super) struct Freight {
    pub(super) moves: Moves,
    pub(super) entries: DatagramEntries,
    /// The rest is for the client at hand.
    pub(super) share: Vec<Move>,
    /// What it lacks, if it is closing.
    pub(super) last_words: Vec<Word>,
    pub(super) places: Vec<Word>,
    pub(super) candidates: Vec<Candidate>,
    /// The entries that go with its last input, by place.
    pub(super) own: Vec<Made>,
    pub(super) loads: Vec<Load>,
    pub(super) lists: [Vec<Entry>; 2],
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
    /// The schema has a var that is smooth, unreliable or the input.
    pub(super) has_movement: bool,
    pub(super) freight: &'a mut Freight,
}
