//! The entries of one flush's datagrams. Each is encoded for the first client that is owed it.

use alloc::vec::Vec;
use core::hint::black_box;
use core::ops::Range;

use cityrp_wire::frame::compact::{Codebook, Grounds, GroupWriter, Shapes};
use cityrp_wire::frame::datagram::{self, Entry, Header, Motion};
use cityrp_wire::frame::{Format, Out, Place};
use cityrp_wire::{BitStr, Bytes};
use smallvec::SmallVec;

use super::compact::EntrySteps;
use crate::Tick;
use crate::places::{Word, places_of};
use crate::server::peer::Footing;
use crate::server::state::State;

const NONE: u32 = u32::MAX;
/// An entry with no more than these allocates nothing.
const FEW_VARS: usize = 8;

/// All that an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::server) struct Wanted {
    pub(in crate::server) place: Place,
    /// The client has the entity as of this flush.
    pub(in crate::server) base: u64,
    pub(in crate::server) is_owner: bool,
    /// The client is owed a change of this flush. If not, it is out of range, and must not guess how the entity goes on.
    pub(in crate::server) is_fresh: bool,
}

/// An entry that has been encoded.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) struct Made {
    pub(in crate::server) entry: Entry,
    pub(in crate::server) is_moving: bool,
    /// Its var of the highest priority, unless it has none at all.
    pub(in crate::server) leading: Option<u16>,
    number: u32,
}

#[derive(Debug)]
struct Cached {
    wanted: Wanted,
    /// `None` if it is too large for any datagram.
    made: Option<Made>,
    /// In `DatagramEntries::values`.
    values: Range<usize>,
    recipients: u64,
    /// The one for the same place that was made before it.
    earlier: u32,
    /// The last of its coded forms.
    last_coded: u32,
}

/// One form of a cached entry, under `compact`.
#[derive(Debug)]
struct Coded {
    footing: Footing,
    has_book: bool,
    entry: Entry,
    earlier: u32,
}

/// What one client's entries are coded by. The book is the empty one unless the client has acknowledged the latest.
#[derive(Clone, Copy)]
pub(in crate::server) struct Coder<'a> {
    pub(in crate::server) shapes: &'a Shapes,
    pub(in crate::server) book: &'a Codebook,
}

#[derive(Debug, Default)]
pub(in crate::server) struct DatagramEntries {
    bits: datagram::Entries,
    cache: Vec<Cached>,
    /// By place, the latest in the cache.
    latest: Vec<u32>,
    /// Slots, each with the bits of its value.
    values: Vec<(u16, u32)>,
    coded: Vec<Coded>,
    steps: EntrySteps,
    writer: GroupWriter,
    out: Out,
}

fn motion(state: &State, Wanted { place, base, is_owner, is_fresh }: Wanted) -> Motion {
    let (run, tick) = (state.history().run(place, is_owner), state.tick());
    let age = |then: Tick| (tick.time() - then.time()).as_micros() as u64;
    Motion {
        is_moving: is_fresh && run.last_flush == tick.number(),
        rested_ago: run.rested.filter(|rested| rested.number() >= base).map(age),
        teleported_ago: state.history().last_teleport(place).filter(|jump| jump.number() > base).map(age),
    }
}

impl DatagramEntries {
    /// Brings the latest of some places into the processor's cache. In so short a loop, the waits for memory overlap.
    #[inline]
    pub(in crate::server) fn preload(&self, places: &[Word]) {
        let latest = places_of(places).filter_map(|place| self.cache.get(*self.latest.get(place.0 as usize)? as usize));
        for cached in latest {
            black_box((cached.wanted.base, self.coded.get(cached.last_coded as usize).map(|coded| coded.footing[0])));
        }
    }

    /// `None` if its values alone take more than `most_bytes`, which is the same in each call.
    #[inline(always)]
    pub(in crate::server) fn get(&mut self, state: &State, wanted: Wanted, most_bytes: usize) -> Option<Made> {
        let mut number = self.latest.get(wanted.place.0 as usize).copied().unwrap_or(NONE);
        while let Some(cached) = self.cache.get(number as usize) {
            if cached.wanted == wanted {
                return cached.made;
            }
            number = cached.earlier;
        }
        self.encode(state, wanted, most_bytes)
    }

    #[inline(never)]
    fn encode(&mut self, state: &State, wanted: Wanted, most_bytes: usize) -> Option<Made> {
        let (world, Wanted { place, base, is_owner, .. }) = (state.world(), wanted);
        let row = world.store().row(place)?;
        let values: SmallVec<[_; FEW_VARS]> =
            state.history().carried_since(world, (place, is_owner), base).map(|slot| (slot, row.get(slot))).collect();
        let (number, first_value) = (self.cache.len() as u32, self.values.len());
        self.values.extend(values.iter().map(|&(slot, value)| (slot, value.map_or(0, BitStr::len) as u32)));
        let value_bits: usize = self.values[first_value..].iter().map(|&(_, bits)| bits as usize).sum();
        let made = (value_bits <= most_bytes.saturating_mul(8)).then(|| {
            let (motion, priority) = (motion(state, wanted), |slot: &u16| world.var(*slot).priority());
            Made {
                entry: self.bits.encode(world.schema().format(), (row.creation(place), motion), &values),
                is_moving: motion.is_moving,
                leading: values.iter().map(|&(slot, _)| slot).max_by(|a, b| priority(a).total_cmp(&priority(b))),
                number,
            }
        });
        self.latest.resize(self.latest.len().max(place.0 as usize + 1), NONE);
        let earlier = core::mem::replace(&mut self.latest[place.0 as usize], number);
        self.cache.push(Cached {
            wanted,
            made,
            values: first_value..self.values.len(),
            recipients: 0,
            earlier,
            last_coded: NONE,
        });
        made
    }

    /// The same entry for a client with `compact`, which has this footing on its place if it has any.
    #[inline(always)]
    pub(in crate::server) fn coded(
        &mut self,
        state: &State,
        made: Made,
        footing: Option<Footing>,
        coder: Coder<'_>,
    ) -> Made {
        let Some(footing) = footing else { return Made { entry: made.entry.uncoded(), ..made } };
        let (mut number, has_book) = (self.cache[made.number as usize].last_coded, coder.book.version() != 0);
        while let Some(coded) = self.coded.get(number as usize) {
            if (coded.footing, coded.has_book) == (footing, has_book) {
                return Made { entry: coded.entry, ..made };
            }
            number = coded.earlier;
        }
        let entry = self.code(state, made, footing, coder).unwrap_or(made.entry.uncoded());
        let earlier = core::mem::replace(&mut self.cache[made.number as usize].last_coded, self.coded.len() as u32);
        self.coded.push(Coded { footing, has_book, entry, earlier });
        Made { entry, ..made }
    }

    /// `None` if it has a clear, or nothing at all.
    #[inline(never)]
    fn code(
        &mut self,
        state: &State,
        made: Made,
        footing: Footing,
        Coder { shapes, book }: Coder<'_>,
    ) -> Option<Entry> {
        let (world, Cached { wanted, values, .. }) = (state.world(), &self.cache[made.number as usize]);
        let row = world.store().row(wanted.place).filter(|_| !values.is_empty())?;
        let sets = self.values[values.clone()].iter().map(|&(slot, _)| Some((slot, row.get(slot)?)));
        let sets = sets.collect::<Option<SmallVec<[_; FEW_VARS]>>>()?;
        let changes = self.steps.follow((state, shapes), (wanted.place, footing), &sets);
        let subject = (made.entry, row.creation(wanted.place), motion(state, *wanted));
        Some(self.bits.code((world.schema().format(), shapes, book), subject, changes, &mut self.writer))
    }

    /// What a datagram takes besides its entries. It has `grounds` if it may be packed.
    pub(in crate::server) fn frame_bits(
        &mut self,
        format: &Format,
        (header, grounds): (Header, Option<Grounds<'_>>),
        applied: Option<u64>,
    ) -> usize {
        let applied = applied.map(|input| (input, &[][..]));
        datagram::State { header, applied, entries: &[] }.write(format, &self.bits, &mut self.out);
        self.out.bit_len() + grounds.map_or(0, |grounds| grounds.bits(header, &mut self.out))
    }

    /// The datagram, and the bytes that packing has saved.
    pub(in crate::server) fn write(
        &mut self,
        format: &Format,
        datagram: datagram::State<'_>,
        grounds: Option<Grounds<'_>>,
    ) -> (Bytes, u64) {
        let mut saved_bits = 0;
        match grounds {
            Some(grounds) => saved_bits = datagram.write_shorter(format, (&self.bits, grounds), &mut self.out),
            None => datagram.write(format, &self.bits, &mut self.out),
        }
        (self.out.to_bytes(), saved_bits as u64 / 8)
    }

    /// Notes that an entry has gone to one more client, and gives its slots.
    #[inline(always)]
    pub(in crate::server) fn record_sent(&mut self, made: Made) -> impl Iterator<Item = u16> {
        let cached = &mut self.cache[made.number as usize];
        cached.recipients += 1;
        self.values[cached.values.clone()].iter().map(|&(slot, _)| slot)
    }

    /// Forgets this flush, and tells how many bits of each var's values were sent.
    pub(in crate::server) fn end_flush(&mut self, mut count: impl FnMut(u16, u64)) {
        for Cached { wanted, values, recipients, .. } in self.cache.drain(..) {
            self.latest[wanted.place.0 as usize] = NONE;
            self.values[values].iter().for_each(|&(slot, bits)| count(slot, u64::from(bits) * recipients));
        }
        self.values.clear();
        self.coded.clear();
        self.bits.clear();
    }
}
