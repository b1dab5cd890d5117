//! Batch: what changed since the last flush.

use alloc::vec::Vec;

use bytes::Bytes;

use super::out::golomb_field;
use super::{Fields, Format, FrameError, Item, Kind, Out, Place, ToClient};
use crate::{BitStr, Bits, DecodeError, Fault, limits};

/// Places and var ids ascend, and travel as gaps in exp-Golomb code of this order.
const GAP_ORDER: u32 = 2;
/// Upper bounds, for deciding where to split: a gap, and all that a group or a creation takes besides its entries.
const GAP_BITS: usize = 37;
const HEAD_BITS: usize = 2 * GAP_BITS + 32;
/// Room for the list terminators.
const TAIL_BITS: usize = 16;

/// An entity that appears. A player has a UserID; any other has a class, or 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Creation {
    pub place: Place,
    pub user_id: u32,
    pub class: u16,
}

/// A set or a clear. `user_id` matters on a player, and `value` in a set.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Entry<'a> {
    pub place: Place,
    pub user_id: u32,
    pub id: u16,
    pub value: BitStr<'a>,
}

/// The changes of one flush. Each list ascends by place, then by var id.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Batch<'a> {
    pub removals: &'a [Place],
    pub creations: &'a [Creation],
    pub clears: &'a [Entry<'a>],
    pub sets: &'a [Entry<'a>],
}

/// The sets on one place, encoded once for the Batches of many clients.
#[derive(Clone, Debug)]
pub struct SetGroup {
    place: Place,
    /// The room that its entries would claim.
    cost: usize,
    body: Bits,
}

impl SetGroup {
    /// `None` if there are no entries. They are on one place, and their ids ascend.
    pub fn new(format: &Format, entries: &[Entry<'_>], scratch: &mut Out) -> Option<Self> {
        let place = entries.first()?.place;
        scratch.clear();
        write_group(scratch, format, entries);
        let cost = HEAD_BITS + entries.iter().map(Entry::cost).sum::<usize>();
        Some(Self { place, cost, body: scratch.as_bit_str().into() })
    }
}

impl Entry<'_> {
    fn cost(&self) -> usize {
        self.value.len() + GAP_BITS
    }
}

/// The room left in a message. The first thing always fits, however large it is.
struct Room {
    bits: usize,
    used: bool,
    full: bool,
}

impl Room {
    fn new(split_bytes: usize) -> Self {
        let bits = (8 * split_bytes.min(limits::MESSAGE_BYTES)).saturating_sub(TAIL_BITS + 8);
        Self { bits, used: false, full: false }
    }

    /// Splits off as many of `items` as fit.
    fn fill<'i, T>(&mut self, items: &mut &'i [T], mut cost: impl FnMut(&T) -> usize) -> &'i [T] {
        let mut count = 0;
        while !self.full && count < items.len() {
            let bits = cost(&items[count]);
            self.full = bits > self.bits && self.used;
            if !self.full {
                (self.bits, self.used, count) = (self.bits.saturating_sub(bits), true, count + 1);
            }
        }
        let (taken, rest) = items.split_at(count);
        *items = rest;
        taken
    }

    fn fill_entries<'i, 'v>(&mut self, entries: &mut &'i [Entry<'v>]) -> &'i [Entry<'v>] {
        let mut place = None;
        self.fill(entries, |entry| {
            let starts_group = place.replace(entry.place) != Some(entry.place);
            entry.cost() + if starts_group { HEAD_BITS } else { 0 }
        })
    }
}

impl Batch<'_> {
    fn has_rare(&self) -> bool {
        !(self.removals.is_empty() && self.creations.is_empty() && self.clears.is_empty())
    }

    fn is_empty(&self) -> bool {
        !self.has_rare() && self.sets.is_empty()
    }

    /// Emits the changes as messages of at most `split_bytes`, but for a value that is larger by itself.
    pub fn write(mut self, format: &Format, split_bytes: usize, out: &mut Out, mut emit: impl FnMut(Bytes)) {
        while !self.is_empty() {
            let part = self.split_off(&mut Room::new(split_bytes));
            part.write_head(format, self.is_empty(), out);
            write_groups(out, format, part.sets);
            emit(out.to_bytes());
        }
    }

    /// As [`write`](Self::write), for a Batch whose sets are all in `groups`, which ascend.
    ///
    /// False, with nothing emitted, unless it all fits one message.
    pub fn write_spliced<'g>(
        mut self,
        groups: impl Iterator<Item = &'g SetGroup> + Clone,
        format: &Format,
        split_bytes: usize,
        out: &mut Out,
        emit: impl FnOnce(Bytes),
    ) -> bool {
        debug_assert!(self.sets.is_empty());
        let (mut room, cost) = (Room::new(split_bytes), groups.clone().map(|group| group.cost).sum::<usize>());
        let part = self.split_off(&mut room);
        let fits = !room.full && cost <= room.bits;
        if fits && (part.has_rare() || cost != 0) {
            part.write_head(format, true, out);
            let mut next = 0;
            for SetGroup { place, body, .. } in groups {
                out.headed(golomb_field(place.0 + 1 - next, GAP_ORDER), body.as_bit_str());
                next = place.0 + 1;
            }
            out.golomb(0, GAP_ORDER);
            emit(out.to_bytes());
        }
        fits
    }

    /// Takes out as much as fits.
    fn split_off(&mut self, room: &mut Room) -> Self {
        Batch {
            removals: room.fill(&mut self.removals, |_| GAP_BITS),
            creations: room.fill(&mut self.creations, |_| HEAD_BITS),
            clears: room.fill_entries(&mut self.clears),
            sets: room.fill_entries(&mut self.sets),
        }
    }

    /// All that comes before the sets.
    fn write_head(&self, format: &Format, last: bool, out: &mut Out) {
        out.begin(Kind::Batch);
        out.flag(last);
        out.flag(self.has_rare());
        if self.has_rare() {
            write_places(out, self.removals.iter(), |place| **place, |_, _| {});
            write_places(
                out,
                self.creations.iter(),
                |creation| creation.place,
                |out, creation| match creation.place.is_player(format.layout) {
                    true => out.user_id(format, creation.user_id),
                    false => out.uint(creation.class.into(), format.class_bits()),
                },
            );
            write_groups(out, format, self.clears);
        }
    }
}

#[inline(always)]
fn write_places<T>(
    out: &mut Out,
    items: impl Iterator<Item = T>,
    place_of: impl Fn(&T) -> Place,
    mut write_body: impl FnMut(&mut Out, T),
) {
    let mut next = 0;
    for item in items {
        let Place(place) = place_of(&item);
        out.golomb(place + 1 - next, GAP_ORDER);
        next = place + 1;
        write_body(out, item);
    }
    out.golomb(0, GAP_ORDER);
}

fn write_groups(out: &mut Out, format: &Format, entries: &[Entry<'_>]) {
    let groups = entries.chunk_by(|a, b| a.place == b.place);
    write_places(out, groups, |group| group[0].place, |out, group| write_group(out, format, group));
}

#[inline(always)]
fn write_group(out: &mut Out, format: &Format, group: &[Entry<'_>]) {
    if format.external && group[0].place.is_player(format.layout) {
        out.user_id(format, group[0].user_id);
    }
    out.golomb(group.len() as u32 - 1, 0);
    let mut next = 0;
    for entry in group {
        out.headed(golomb_field(u32::from(entry.id) - next, GAP_ORDER), entry.value);
        next = u32::from(entry.id) + 1;
    }
}

pub(super) fn read<'a>(
    format: &Format,
    fields: &mut Fields<'a, '_>,
    items: &mut Vec<Item>,
) -> Result<ToClient<'a>, FrameError> {
    let last = fields.flag("last")?;
    if fields.flag("has rare")? {
        read_places(format, fields, "removal", Place::entity(0), |_, place| {
            items.push(Item::Remove(place));
            Ok(())
        })?;
        read_places(format, fields, "creation", Place::entity(0), |fields, place| {
            let is_player = place.is_player(format.layout);
            let (user_id, class) = if is_player { (fields.user_id(format)?, 0) } else { (0, fields.class(format)?) };
            items.push(Item::Create(Creation { place, user_id, class }));
            Ok(())
        })?;
        read_groups::<false>(format, fields, items)?;
    }
    read_groups::<true>(format, fields, items)?;
    Ok(ToClient::Batch { last })
}

#[inline(always)]
fn read_places<'a, 'n>(
    format: &Format,
    fields: &mut Fields<'a, 'n>,
    name: &'static str,
    lowest: Place,
    mut read_body: impl FnMut(&mut Fields<'a, 'n>, Place) -> Result<(), FrameError>,
) -> Result<(), FrameError> {
    let mut next = 0;
    loop {
        let start = fields.reader.position();
        let Some(gap) = fields.golomb(GAP_ORDER)?.checked_sub(1) else {
            fields.note("end of list", start, 0);
            return Ok(());
        };
        let place = Place(next + gap);
        fields.note(name, start, place.0.into());
        if place < lowest || place.0 > 1 << format.layout.entity_bits() {
            return Err(DecodeError::new(Fault::OutOfRange, start).into());
        }
        next = place.0 + 1;
        read_body(fields, place)?;
    }
}

fn read_groups<const SETS: bool>(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    items: &mut Vec<Item>,
) -> Result<(), FrameError> {
    read_places(format, fields, if SETS { "sets on" } else { "clears on" }, Place::GLOBALS, |fields, place| {
        let user_id =
            (format.external && place.is_player(format.layout)).then(|| fields.user_id(format)).transpose()?;
        items.push(Item::Group { place, user_id, complete: false });
        let mut next = 0;
        for _ in 0..fields.count(1)? {
            let start = fields.reader.position();
            let id = next + fields.golomb(GAP_ORDER)?;
            fields.note("var", start, id.into());
            let var = format.var(id, start, place, |var| !var.no_sync)?;
            items.push(Item::Entry { id: id as u16, value: if SETS { fields.value(id, var)? } else { None } });
            next = id + 1;
        }
        Ok(())
    })
}
