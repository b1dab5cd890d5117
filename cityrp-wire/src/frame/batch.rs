//! Batch: what changed since the last flush.

use alloc::vec::Vec;

use super::out::golomb_field;
use super::{Features, Fields, Format, FrameError, Item, Kind, Message, Out, Place, ToClient};
use crate::{BitStr, DecodeError, Fault, limits};

/// Places and var ids ascend, and travel as gaps in exp-Golomb code of this order.
pub(super) const GAP_ORDER: u32 = 2;
/// Upper bounds, for deciding where to split: a gap, and all that a group or a creation takes besides its entries.
pub(super) const GAP_BITS: usize = 37;
pub(super) const HEAD_BITS: usize = 2 * GAP_BITS + 32;
/// Room for the kind, the flags and the ends of the lists.
const FRAME_BITS: usize = 24;

/// An entity that appears. A player has a UserID; any other has a class, or 0 for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Creation {
    pub place: Place,
    pub user_id: u32,
    pub class: u16,
}

/// An entity that goes. Under `calls`, the client is told whether it has only gone out of view.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Removal {
    pub place: Place,
    pub is_out_of_view: Option<bool>,
}

/// A group of a Batch, encoded once for all who are owed it. Its bits are in the [`Fragments`] that made it.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub(super) place: Place,
    pub(super) len: u32,
    pub(super) start: usize,
}

impl Fragment {
    /// What it is on.
    #[inline(always)]
    pub fn place(self) -> Place {
        self.place
    }
}

/// The bits of many fragments, end to end.
#[derive(Debug, Default)]
pub struct Fragments(Out);

pub(super) fn room_bits(split_bytes: usize) -> usize {
    (8 * split_bytes.min(limits::MESSAGE_BYTES)).saturating_sub(FRAME_BITS)
}

impl Fragments {
    /// Forgets every fragment.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &[u8] {
        self.0.as_bit_str().bytes
    }

    #[inline(always)]
    pub(super) fn add(&mut self, place: Place, write: impl FnOnce(&mut Out)) -> Fragment {
        let start = self.0.bit_len();
        write(&mut self.0);
        Fragment { place, start, len: (self.0.bit_len() - start) as u32 }
    }

    /// Encodes the sets on one place, or with empty values its clears. Ids ascend.
    ///
    /// They make one fragment, unless that would not fit a message of `split_bytes`.
    #[inline(always)]
    pub fn encode(
        &mut self,
        format: &Format,
        split_bytes: usize,
        Creation { place, user_id, .. }: Creation,
        mut entries: &[(u16, BitStr<'_>)],
        mut emit: impl FnMut(Fragment),
    ) {
        let (out, room) = (&mut self.0, room_bits(split_bytes));
        while let [(_, first), rest @ ..] = entries {
            let mut bits = HEAD_BITS + GAP_BITS + first.len();
            let fits = |(_, value): &&(u16, BitStr<'_>)| {
                bits += GAP_BITS + value.len();
                bits <= room
            };
            let (group, start);
            ((group, entries), start) = (entries.split_at(1 + rest.iter().take_while(fits).count()), out.bit_len());
            if format.external && place.is_player(format.layout) {
                out.user_id(format, user_id);
            }
            out.golomb(group.len() as u32 - 1, 0);
            let mut next = 0;
            for &(id, value) in group {
                out.headed(golomb_field(u32::from(id) - next, GAP_ORDER), value);
                next = u32::from(id) + 1;
            }
            emit(Fragment { place, start, len: (out.bit_len() - start) as u32 });
        }
    }
}

/// Changes for one client. Each list ascends by place.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Batch<'a> {
    pub removals: &'a [Removal],
    pub creations: &'a [Creation],
    pub clears: &'a [Fragment],
    pub sets: &'a [Fragment],
    /// Another Batch of this flush follows.
    pub is_continued: bool,
}

/// One message being filled. The first thing always fits, however large it is.
pub(super) struct Filling<'o> {
    pub(super) out: &'o mut Out,
    most_bits: usize,
    is_used: bool,
    is_full: bool,
}

impl Filling<'_> {
    /// Whether there is room for `bits` on a place, in a list whose next place is `next`.
    #[inline(always)]
    pub(super) fn admits(&mut self, place: Place, next: u32, bits: usize) -> bool {
        // A place can be in a list only once.
        self.is_full |= place.0 < next || (self.out.bit_len() + bits > self.most_bits && self.is_used);
        self.is_used = true;
        !self.is_full
    }

    /// Writes as many of `items` as fit, and takes them off. `measure` gives a place and a bound on its bits.
    #[inline(always)]
    fn list<T>(
        &mut self,
        items: &mut &[T],
        measure: impl Fn(&T) -> (Place, usize),
        write: impl Fn(&mut Out, (u64, u32), &T),
    ) {
        let mut next = 0;
        while let [item, rest @ ..] = *items
            && let (place, bits) = measure(item)
            && self.admits(place, next, bits)
        {
            write(self.out, golomb_field(place.0 + 1 - next, GAP_ORDER), item);
            (*items, next) = (rest, place.0 + 1);
        }
        self.out.golomb(0, GAP_ORDER);
    }

    fn fragments(&mut self, fragments: &mut &[Fragment], source: &Fragments) {
        let bytes = source.bytes();
        self.list(
            fragments,
            |fragment| (fragment.place, GAP_BITS + fragment.len as usize),
            |out, gap, fragment| out.headed_copy(gap, bytes, fragment.start, fragment.len),
        );
    }
}

impl Batch<'_> {
    pub(super) fn has_rare(&self) -> bool {
        !(self.removals.is_empty() && self.creations.is_empty() && self.clears.is_empty())
    }

    fn is_empty(&self) -> bool {
        !self.has_rare() && self.sets.is_empty()
    }

    /// Emits one message, and more if the changes take more than `split_bytes`. A single value can exceed that.
    pub fn write(
        mut self,
        format: &Format,
        source: &Fragments,
        split_bytes: usize,
        out: &mut Out,
        mut emit: impl FnMut(Message),
    ) {
        loop {
            out.begin(Kind::Batch);
            out.flag(false);
            self.write_rare(format, source, split_bytes, out).fragments(&mut self.sets, source);
            if self.is_empty() && !self.is_continued {
                out.raise_flag(Kind::BITS as usize);
            }
            emit(out.to_message());
            if self.is_empty() {
                return;
            }
        }
    }

    /// Writes as many of the removals, creations and clears as fit, and takes them off.
    #[inline(always)]
    pub(super) fn write_rare<'o>(
        &mut self,
        format: &Format,
        source: &Fragments,
        split_bytes: usize,
        out: &'o mut Out,
    ) -> Filling<'o> {
        out.flag(self.has_rare());
        let mut message = Filling { out, most_bits: room_bits(split_bytes), is_used: false, is_full: false };
        if self.has_rare() {
            self.write_entities(format, &mut message);
            message.fragments(&mut self.clears, source);
        }
        message
    }

    fn write_entities(&mut self, format: &Format, message: &mut Filling<'_>) {
        message.list(
            &mut self.removals,
            |removal| (removal.place, GAP_BITS + 1),
            |out, (gap, bits), removal| {
                out.long(gap, bits);
                removal.is_out_of_view.into_iter().for_each(|flag| out.flag(flag));
            },
        );
        message.list(
            &mut self.creations,
            |creation| (creation.place, HEAD_BITS),
            |out, (gap, bits), creation| {
                out.long(gap, bits);
                match creation.place.is_player(format.layout) {
                    true => out.user_id(format, creation.user_id),
                    false => out.uint(creation.class.into(), format.class_bits()),
                }
            },
        );
    }
}

pub(super) fn read<'a>(
    format: &Format,
    fields: &mut Fields<'a, '_>,
    items: &mut Vec<Item>,
) -> Result<ToClient<'a>, FrameError> {
    let last = fields.flag("last")?;
    read_rare(format, fields, items)?;
    read_groups::<true>(format, fields, items)?;
    Ok(ToClient::Batch { last })
}

/// The removals, creations and clears, if there are any.
pub(super) fn read_rare(format: &Format, fields: &mut Fields<'_, '_>, items: &mut Vec<Item>) -> Result<(), FrameError> {
    if fields.flag("has rare")? {
        read_places(format, fields, "removal", Place::entity(0), |fields, place| {
            let is_out_of_view = format.features.contains(Features::CALLS) && fields.flag("out of view")?;
            items.push(if is_out_of_view { Item::Hide(place) } else { Item::Remove(place) });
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
    Ok(())
}

#[inline(always)]
pub(super) fn read_places<'a, 'n>(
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

pub(super) fn read_groups<const SETS: bool>(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    items: &mut Vec<Item>,
) -> Result<(), FrameError> {
    read_places(format, fields, if SETS { "sets on" } else { "clears on" }, Place::GLOBALS, |fields, place| {
        read_group::<SETS>(format, fields, items, place)
    })
}

#[inline(always)]
pub(super) fn read_group<const SETS: bool>(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    items: &mut Vec<Item>,
    place: Place,
) -> Result<(), FrameError> {
    read_entries(format, fields, items, place, |fields, (id, start)| {
        let var = format.var(id, start, place, |var| !var.no_sync)?;
        Ok(Item::Entry { id: id as u16, value: if SETS { fields.value(id, var)? } else { None } })
    })
}

/// `read_entry` reads what follows a var's id. It gets the id with its offset, and the place.
#[inline(always)]
pub(super) fn read_group_list(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    items: &mut Vec<Item>,
    name: &'static str,
    read_entry: impl Fn(&mut Fields<'_, '_>, (u32, usize), Place) -> Result<Item, FrameError>,
) -> Result<(), FrameError> {
    read_places(format, fields, name, Place::GLOBALS, |fields, place| {
        read_entries(format, fields, items, place, |fields, id| read_entry(fields, id, place))
    })
}

/// Reads what comes before a group's vars.
#[inline(always)]
pub(super) fn open_group(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    items: &mut Vec<Item>,
    place: Place,
) -> Result<(), DecodeError> {
    let user_id = (format.external && place.is_player(format.layout)).then(|| fields.user_id(format)).transpose()?;
    items.push(Item::Group { place, user_id, complete: false });
    Ok(())
}

#[inline(always)]
fn read_entries(
    format: &Format,
    fields: &mut Fields<'_, '_>,
    items: &mut Vec<Item>,
    place: Place,
    read_entry: impl Fn(&mut Fields<'_, '_>, (u32, usize)) -> Result<Item, FrameError>,
) -> Result<(), FrameError> {
    open_group(format, fields, items, place)?;
    let mut next = 0;
    for _ in 0..fields.count(1)? {
        let start = fields.reader.position();
        let id = next + fields.golomb(GAP_ORDER)?;
        fields.note("var", start, id.into());
        items.push(read_entry(fields, (id, start))?);
        next = id + 1;
    }
    Ok(())
}
