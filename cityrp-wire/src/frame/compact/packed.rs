//! Packed: a Batch whose groups may be coded.

use super::book::Codebook;
use super::group::Mode;
use super::prefix::{ESCAPE, PrefixCode};
use super::sites::{Carrier, Site};
use crate::frame::batch::{Filling, GAP_BITS, GAP_ORDER};
use crate::frame::out::golomb_field;
use crate::frame::{Batch, Fields, Format, Fragment, Fragments, Kind, Message, Out, Place};
use crate::{DecodeError, Fault};

/// The types of a message that is coded.
pub(super) const WITHOUT_CODEBOOK: u32 = 0;
pub(super) const WITH_CODEBOOK: u32 = 1;
pub(super) const ASIDE: u32 = 2;
pub(super) const CODEBOOK: u32 = 3;
pub(super) const TYPE_BITS: u32 = 2;

/// The symbol that ends a list. Those after it are gaps with their modes.
pub(super) const END: usize = 1;
const MODES: [Mode; 3] = [Mode::Warm, Mode::Cold, Mode::Plain];
/// A word of a code, and the flags of a mode.
const MOST_HEAD_BITS: usize = GAP_BITS + 12;

/// With no type, the message is not coded.
pub(super) fn begin(of_type: Option<u32>, out: &mut Out) {
    out.begin(Kind::Packed);
    out.flag(of_type.is_some());
    of_type.into_iter().for_each(|of_type| out.uint(of_type, TYPE_BITS));
}

/// A gap from 1 with the mode of its group, or `None` for the end of the list.
pub(super) type Head = Option<(u32, Mode)>;

#[inline(always)]
pub(super) fn head_symbol(head: Head) -> usize {
    head.map_or(END, |(gap, mode)| END + 1 + MODES.len() * (gap as usize - 1) + mode as usize)
}

/// A head with its width.
#[inline(always)]
pub(super) fn head_field(head: Head, code: Option<&PrefixCode>) -> (u64, u32) {
    let (escape, escape_bits) = match code.map(|code| (code.word(head_symbol(head)), code)) {
        Some(((_, 0), code)) => code.word(ESCAPE.into()),
        Some((word, _)) => return word,
        None => (0, 0),
    };
    let (gap, gap_bits) = golomb_field(head.map_or(0, |(gap, _)| gap), GAP_ORDER);
    let (mode, mode_bits) = head.map_or((0, 0), |(_, mode)| [(1, 1), (2, 2), (0, 2)][mode as usize]);
    (escape | (gap | mode << gap_bits) << escape_bits, escape_bits + gap_bits + mode_bits)
}

/// Reads the head of a group in a list whose next place is `next`.
#[inline(always)]
pub(super) fn read_head(
    (format, code): (&Format, Option<&PrefixCode>),
    carrier: Carrier,
    next: u32,
    fields: &mut Fields<'_, '_>,
) -> Result<Option<(Place, Mode)>, DecodeError> {
    let start = fields.reader.position();
    let head = match code.map_or(Ok(ESCAPE), |code| code.read(&mut fields.reader))?.into() {
        0 => match fields.golomb(GAP_ORDER)? {
            0 => None,
            gap if fields.reader.read_bool()? => Some((gap, Mode::Warm)),
            gap => Some((gap, if fields.reader.read_bool()? { Mode::Cold } else { Mode::Plain })),
        },
        END => None,
        symbol => Some((((symbol - END - 1) / MODES.len()) as u32 + 1, MODES[(symbol - END - 1) % MODES.len()])),
    };
    let Some((gap, mode)) = head else {
        fields.note("end of list", start, 0);
        return Ok(None);
    };
    let place = Place(next + gap - 1);
    let names = [["warm group on", "cold group on", "sets on"], ["warm state of", "cold state of", "state of"]];
    fields.note(names[carrier as usize][mode as usize], start, place.0.into());
    if place.0 > 1 << format.layout.entity_bits() {
        return Err(DecodeError::new(Fault::OutOfRange, start));
    }
    Ok(Some((place, mode)))
}

/// Whether a group is best sent coded, by its lengths. A code for heads is apt to need its escape for a plain one.
#[inline(always)]
pub(super) fn is_worth_coding((coded, plain): (u32, u32), book: &Codebook, carrier: Carrier) -> bool {
    let escape_bits = || book.get(Site::of_heads(carrier)).map_or(0, |code| code.prefix.word(ESCAPE.into()).1);
    coded <= plain || coded <= plain + escape_bits()
}

/// A group in the two forms that it may go in.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    plain: Fragment,
    coded: Fragment,
    mode: Mode,
}

impl Group {
    /// One that has no other form.
    #[inline(always)]
    pub fn plain(plain: Fragment) -> Self {
        Self { plain, coded: plain, mode: Mode::Plain }
    }

    /// One that is coded unless that is longer.
    #[inline(always)]
    pub fn either(plain: Fragment, (coded, is_warm): (Fragment, bool), book: &Codebook) -> Self {
        match is_worth_coding((coded.len, plain.len), book, Carrier::Messages) {
            true => Self { plain, coded, mode: Mode::of_coded(is_warm) },
            false => Self::plain(plain),
        }
    }
}

/// How a Packed is written.
#[derive(Clone, Copy, Debug)]
pub enum Coding<'a> {
    /// With plain groups, in just as many bits as a Batch.
    Plain,
    /// With the codes of a book that the client has, which may be the empty one.
    Coded(&'a Codebook),
    /// With the starting codes, and leaving the tracks alone.
    Aside,
}

/// Changes for one client.
#[derive(Clone, Copy, Debug)]
pub struct Packed<'a> {
    /// The removals, creations and clears.
    pub rare: Batch<'a>,
    /// By place.
    pub groups: &'a [Group],
}

impl Packed<'_> {
    /// As [`Batch::write`]. Returns how many bits fewer that takes than a Batch would.
    pub fn write(
        mut self,
        (format, coding): (&Format, Coding<'_>),
        source: &Fragments,
        split_bytes: usize,
        out: &mut Out,
        mut emit: impl FnMut(Message),
    ) -> i64 {
        let mut saved = 0;
        loop {
            let (of_type, code) = match coding {
                Coding::Plain => (None, None),
                Coding::Aside => (Some(ASIDE), None),
                Coding::Coded(book) if book.version() == 0 => (Some(WITHOUT_CODEBOOK), None),
                Coding::Coded(book) => {
                    (Some(WITH_CODEBOOK), book.get(Site::of_heads(Carrier::Messages)).map(|code| &code.prefix))
                }
            };
            begin(of_type, out);
            let mut message = self.rare.write_rare(format, source, split_bytes, out);
            match of_type {
                Some(_) => saved += self.write_groups::<true>(code, source, &mut message) - i64::from(TYPE_BITS),
                None => _ = self.write_groups::<false>(None, source, &mut message),
            }
            emit(out.to_message());
            if self.groups.is_empty() && !self.rare.has_rare() {
                return saved;
            }
        }
    }

    /// Writes as many as fit, and takes them off. Returns the bits saved.
    #[inline(always)]
    fn write_groups<const CODED: bool>(
        &mut self,
        code: Option<&PrefixCode>,
        source: &Fragments,
        message: &mut Filling<'_>,
    ) -> i64 {
        let (mut next, mut plain_bits, start, bytes) = (0, 0, message.out.bit_len(), source.bytes());
        let head_bits = if CODED { MOST_HEAD_BITS } else { GAP_BITS };
        while let [group, rest @ ..] = self.groups {
            let Fragment { place, start, len } = if CODED { group.coded } else { group.plain };
            if !message.admits(place, next, head_bits + len as usize) {
                break;
            }
            let gap = place.0 + 1 - next;
            let plain_head = golomb_field(gap, GAP_ORDER);
            let head = if CODED { head_field(Some((gap, group.mode)), code) } else { plain_head };
            message.out.headed_copy(head, bytes, start, len);
            plain_bits += i64::from(plain_head.1 + group.plain.len);
            (self.groups, next) = (rest, place.0 + 1);
        }
        let (end, end_bits) = head_field(None, code);
        message.out.long(end, end_bits);
        plain_bits + i64::from(head_field(None, None).1) - (message.out.bit_len() - start) as i64
    }
}
