//! Reading a packed State. Its header must be judged first, since its entries are read by what the client keeps.

use alloc::vec::Vec;

use super::book::Codebook;
use super::group::{Member, Mode, read_set};
use super::packed::read_head;
use super::past::{Past, resting};
use super::points::Points;
use super::scalars::{MOST_SCALARS, Shape};
use super::sites::{Carrier, Site};
use super::spans::Spans;
use super::state::{MOST_UNSETTLED, highest_basis};
use super::steps::Steps;
use super::unpacker::{Unpacked, Unpacker};
use super::values::{read_step, read_value};
use crate::frame::datagram::{self, Header, ReadState};
use crate::frame::fields::of_var;
use crate::frame::{Fields, Format, FrameError, Item, Note, Out, Place};
use crate::{BitStr, DecodeError, Fault};

/// What reliable messages have done to a place, as seen from one datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// None has rewritten it since its points.
    Unbroken,
    /// One that the datagram knows of has, so its points are void.
    Rewritten,
    /// A later one has, so its entry is read only to be passed over.
    Overtaken,
}

/// A packed State that has been read up to its entries.
#[derive(Debug)]
pub struct PackedState<'a, 'n> {
    /// What it says of itself.
    pub header: Header,
    /// Its differences are from the datagrams below this sequence.
    pub basis: u64,
    /// Whether it uses the codebook.
    pub has_codebook: bool,
    has_coded_heads: bool,
    datagram: &'a [u8],
    fields: Fields<'a, 'n>,
}

impl<'a, 'n> PackedState<'a, 'n> {
    /// `notes` gets each field that is read.
    pub fn open(format: &Format, datagram: &'a [u8], notes: Option<&'n mut Vec<Note>>) -> Result<Self, DecodeError> {
        let mut fields = datagram::open(format, datagram, notes)?;
        let header = Header::read(&mut fields)?;
        let (out_of_range, unsettled) = (fields.reader.error(Fault::OutOfRange), fields.number("unsettled")?);
        let basis = highest_basis(header).and_then(|highest| highest.checked_sub(unsettled));
        let basis = basis.filter(|basis| header.sequence - basis <= MOST_UNSETTLED).ok_or(out_of_range)?;
        let has_codebook = fields.flag("has codebook")?;
        let has_coded_heads = has_codebook && fields.flag("has coded heads")?;
        Ok(Self { header, basis, has_codebook, has_coded_heads, datagram, fields })
    }

    /// Reads and checks the rest, and changes nothing but `items` and `unpacked`. `held` gives the client's values.
    ///
    /// `points` are [at its basis](Points::try_basis).
    pub fn read<'h>(
        mut self,
        (format, unpacker, points): (&Format, &Unpacker, &Points),
        (flush, standing): (u64, impl Fn(Place) -> Standing),
        held: impl Fn(Place, u16) -> Option<BitStr<'h>>,
        (items, unpacked): (&mut Vec<Item>, &mut Unpacked),
    ) -> Result<ReadState, FrameError> {
        items.clear();
        let (values, members) = unpacked.start(self.datagram);
        let book = if self.has_codebook { unpacker.book() } else { Codebook::empty() };
        let heads = book.get(Site::of_heads(Carrier::Datagrams)).filter(|_| self.has_coded_heads);
        // Most entries have the points of the one before.
        let mut last_spans = ([0; 3], None);
        let mut spans_of = |flushes| {
            if last_spans.0 != flushes {
                last_spans = (flushes, Spans::new(flush, flushes));
            }
            last_spans.1
        };
        ReadState::read_lists(format, self.header, &mut self.fields, |state, fields| {
            let mut next = 0;
            while let Some((place, mode)) =
                read_head((format, heads.map(|code| &code.prefix)), Carrier::Datagrams, next, fields)?
            {
                next = place.0 + 1;
                if mode == Mode::Plain {
                    state.read_entry(format, place, fields, items)?;
                    continue;
                }
                let standing = standing(place);
                let past = points.of(place).filter(|_| standing != Standing::Rewritten);
                let spans = || past.and_then(Past::flushes).and_then(&mut spans_of);
                let spans = (mode == Mode::Warm).then(spans).map(|it| it.ok_or(fields.reader.error(Fault::NoBase)));
                let (spans, is_overtaken) = (spans.transpose()?, standing == Standing::Overtaken);
                let mut entry = CodedEntry { format, book, past, next_trail: 0, spans, is_overtaken };
                state.open_entry(format, place, fields, items)?;
                let sets = book.get(Site::of_sets(Carrier::Datagrams, spans.is_some()));
                for &Member { id, is_difference } in
                    read_set((format, unpacker.shapes()), (sets, None), members, fields)?
                {
                    let var = format.var(id.into(), fields.reader.position(), place, |var| var.rides_datagrams)?;
                    match unpacker.shapes().get(id).filter(|_| is_difference) {
                        Some(shape) => {
                            let item = entry.read_difference((id, shape), || held(place, id), values, fields);
                            items.extend(item.map_err(of_var(id.into()))?);
                        }
                        None => items.push(Item::Entry { id, value: fields.value(id.into(), var)? }),
                    }
                }
            }
            Ok(())
        })
        .and_then(|state| Ok(self.fields.finish().map(|()| state)?))
    }
}

/// What the values of one warm or cold entry are read by.
struct CodedEntry<'a> {
    format: &'a Format,
    book: &'a Codebook,
    past: Option<&'a Past>,
    next_trail: usize,
    /// If it is warm.
    spans: Option<Spans>,
    is_overtaken: bool,
}

impl CodedEntry<'_> {
    /// An entry that is overtaken needs no base, and gives no value.
    #[inline(always)]
    fn read_difference<'h>(
        &mut self,
        (id, shape): (u16, &Shape),
        held: impl FnOnce() -> Option<BitStr<'h>>,
        values: &mut Out,
        fields: &mut Fields<'_, '_>,
    ) -> Result<Option<Item>, DecodeError> {
        let unchanged: heapless::Vec<_, MOST_SCALARS>;
        let trails = match self.past.and_then(|past| past.trails((id, shape), &mut self.next_trail)) {
            Some(trails) => trails,
            None => {
                unchanged = resting((id, shape), held().map(|old| old.reader(self.format.layout))).collect();
                &unchanged
            }
        };
        let point = self.past.map_or(0, |past| past.latest().point);
        let has_base = trails.first().map_or([false; 3], |trail| trail.at(point).1);
        let outlook = |at: usize, bits: u8| match self.spans {
            None => Steps::after(None, id, bits),
            Some(spans) if has_base == [true; 3] => spans.project(id, bits, trails[at].at(point).0),
            Some(_) => Steps::with_past(id, bits, (0, 0)),
        };
        if self.is_overtaken {
            for (at, scalar) in shape.scalars.iter().enumerate() {
                read_step((self.book, at), (outlook(at, scalar.bits), true), fields)?;
            }
            fields.note("passed over", fields.reader.position(), id.into());
            return Ok(None);
        }
        if !has_base[0] {
            return Err(fields.reader.error(Fault::NoBase));
        }
        let span = read_value((self.format, id, shape), values, fields, |at, scalar, fields| {
            let steps = read_step((self.book, at), (outlook(at, scalar.bits), true), fields)?;
            Ok(trails[at].at(point).0[0].wrapping_add(steps.step() as u64))
        })?;
        Ok(Some(Item::Entry { id, value: Some(span) }))
    }
}
