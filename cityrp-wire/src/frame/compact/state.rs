//! Writing a packed State: a datagram whose entries may be coded.

use super::book::Codebook;
use super::group::{Changes, GroupWriter, Mode};
use super::packed::{head_field, is_worth_coding};
use super::prefix::PrefixCode;
use super::scalars::Shapes;
use super::sites::{Carrier, Site};
use crate::frame::batch::GAP_ORDER;
use crate::frame::datagram::{Entries, Entry, Header, Motion, State, with_gaps};
use crate::frame::out::golomb_field;
use crate::frame::{Creation, Format, Out};

/// A datagram's basis is at most so far below its sequence.
pub const MOST_UNSETTLED: u64 = 128;
/// With no code for heads, the most that one takes besides its gap.
const MODE_BITS: u32 = 2;

/// What a packed State starts with, on a lane that has this tag. So a plain one is no longer for being able to be packed.
pub fn packed_tag(tag: u16) -> u16 {
    tag ^ 1 << 15
}

/// The highest basis that a datagram can have: it counts on no more than its anchor.
pub(super) fn highest_basis(header: Header) -> Option<u64> {
    header.sequence.checked_sub(header.anchor.saturating_sub(1))
}

/// What the coded entries of a datagram build on.
#[derive(Clone, Copy, Debug)]
pub struct Grounds<'a> {
    /// The server knows which of the datagrams below this sequence the client has applied.
    pub basis: u64,
    /// The client's, which may be the empty one.
    pub book: &'a Codebook,
}

impl Grounds<'_> {
    fn write(self, header: Header, has_coded_heads: bool, out: &mut Out) {
        out.number(highest_basis(header).unwrap_or(0).saturating_sub(self.basis));
        out.flag(self.book.version() != 0);
        if self.book.version() != 0 {
            out.flag(has_coded_heads);
        }
    }

    /// What they add to a datagram with this header.
    pub fn bits(self, header: Header, scratch: &mut Out) -> usize {
        scratch.clear();
        self.write(header, false, scratch);
        scratch.bit_len()
    }
}

impl Entry {
    /// The same entry, for a datagram that may be packed.
    #[inline(always)]
    #[must_use]
    pub fn uncoded(self) -> Self {
        Self { most_bits: self.plain.len + MODE_BITS, ..self }
    }
}

impl Entries {
    /// Gives an entry a warm or a cold form, unless that is longer. It has sets alone, and at least one.
    pub fn code(
        &mut self,
        (format, shapes, book): (&Format, &Shapes, &Codebook),
        (entry, subject, motion): (Entry, Creation, Motion),
        (changes, is_warm): (Changes<'_>, bool),
        writer: &mut GroupWriter,
    ) -> Entry {
        let coded = self.add(format, (subject, motion), |out| {
            writer.write((shapes, book, Carrier::Datagrams), (changes, is_warm), out);
        });
        match is_worth_coding((coded.len, entry.plain.len), book, Carrier::Datagrams) {
            true => Entry { coded, mode: Mode::of_coded(is_warm), most_bits: coded.len + MODE_BITS, ..entry },
            false => entry.uncoded(),
        }
    }

    fn write_coded(&self, list: &[Entry], code: Option<&PrefixCode>, out: &mut Out) {
        for (gap, entry) in with_gaps(list) {
            self.copy(head_field(Some((gap, entry.mode)), code), entry.coded, out);
        }
        let (end, end_bits) = head_field(None, code);
        out.long(end, end_bits);
    }
}

impl State<'_> {
    /// As [`write`](Self::write), packed if that is shorter. Returns how many bits it saves.
    pub fn write_shorter(self, format: &Format, (source, grounds): (&Entries, Grounds<'_>), out: &mut Out) -> usize {
        let code = grounds.book.get(Site::of_heads(Carrier::Datagrams)).map(|code| &code.prefix);
        let (mut plain, mut bodies, mut heads) = (0, grounds.bits(self.header, out) as u32, [0; 2]);
        let mut add_head = |head| heads = [heads[0] + head_field(head, None).1, heads[1] + head_field(head, code).1];
        for list in self.applied.map(|(_, own)| own).into_iter().chain([self.entries]) {
            for (gap, entry) in with_gaps(list) {
                (plain, bodies) = (plain + golomb_field(gap, GAP_ORDER).1 + entry.plain.len, bodies + entry.coded.len);
                add_head(Some((gap, entry.mode)));
            }
            plain += golomb_field(0, GAP_ORDER).1;
            add_head(None);
        }
        let (saved, code) =
            (plain.saturating_sub(bodies + heads[0].min(heads[1])), code.filter(|_| heads[1] < heads[0]));
        if saved == 0 {
            self.write(format, source, out);
        } else {
            Header { tag: packed_tag(self.header.tag), ..self.header }.write(out);
            grounds.write(self.header, code.is_some(), out);
            self.write_lists(format, out, |list, out| source.write_coded(list, code, out));
        }
        saved as usize
    }
}
