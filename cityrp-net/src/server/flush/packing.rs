//! Which entries go into which datagram, within a client's room.

use alloc::vec::Vec;
use core::ops::Range;

use crate::server::encode::Made;
use crate::server::peer::Room;

/// An entry that a client is owed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) made: Made,
    pub(super) urgency: f32,
    /// It is the client's player, and stands for all that goes with the last input.
    pub(super) leads_own: bool,
}

/// One datagram: some of the candidates, and perhaps the client's own entities.
#[derive(Clone, Debug)]
pub(super) struct Load {
    pub(super) candidates: Range<usize>,
    bits: usize,
}

/// Fills datagrams with candidates in their order, and stops at the first that has no room: a large entry would starve
/// if smaller ones could pass it. Returns whether all of them fit.
///
/// `own_bits` is what the client's own entities take, and `frame_bits` what the datagram of some number takes when empty.
pub(super) fn pack(
    (candidates, own_bits): (&[Candidate], usize),
    room: Room,
    mut frame_bits: impl FnMut(usize) -> usize,
    loads: &mut Vec<Load>,
) -> bool {
    loads.clear();
    let (mut bytes_left, mut last_place) = (room.bytes, None);
    for (at, Candidate { made, leads_own, .. }) in candidates.iter().enumerate() {
        let bits = |last_place| if *leads_own { own_bits } else { made.entry.bits_beside(last_place) };
        let fits = |bits: usize, bytes_left: usize| bits.div_ceil(8) <= bytes_left.min(room.datagram_bytes);
        match loads.last_mut() {
            Some(load) if fits(load.bits + bits(last_place), bytes_left) => {
                (load.candidates.end, load.bits) = (at + 1, load.bits + bits(last_place));
            }
            last => {
                (bytes_left, last_place) = (bytes_left - last.map_or(0, |load| load.bits.div_ceil(8)), None);
                let bits = frame_bits(loads.len()) + bits(None);
                if loads.len() == room.datagrams || !fits(bits, bytes_left) {
                    return false;
                }
                loads.push(Load { candidates: at..at + 1, bits });
            }
        }
        last_place = if *leads_own { last_place } else { Some(made.entry.place()) };
    }
    true
}
