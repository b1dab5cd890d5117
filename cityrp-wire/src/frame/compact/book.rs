//! The codes that a server has learned, and the messages that carry them.

use alloc::vec::Vec;

use super::group::{FIRST_LISTED, Member, SAME_VARS, read_members, write_members};
use super::packed::{CODEBOOK, begin};
use super::prefix::{MOST_SYMBOLS, PrefixCode, SYMBOL_LIMIT};
use super::scalars::Shapes;
use super::sites::{Carrier, MOST_SITES, Site, Sites};
use super::steps::{Guess, SCALAR_SYMBOLS};
use crate::frame::batch::{GAP_BITS, GAP_ORDER, room_bits};
use crate::frame::{Fields, Format, FrameError, Message, Out};
use crate::{DecodeError, Fault};

/// The most vars in one of a code's sets.
pub(super) const MOST_MEMBERS: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Code {
    pub(super) prefix: PrefixCode,
    /// If it is for a scalar.
    pub(super) guess: Guess,
    /// If it is for sets, those of the symbols from [`FIRST_LISTED`]. A server has them in order.
    pub(super) sets: Vec<Vec<Member>>,
    /// The first of the book that had it.
    pub(super) version: u32,
}

impl Code {
    fn heap_bytes(&self) -> usize {
        let sets = self.sets.iter().map(|set| size_of_val(set) + set.capacity() * size_of::<Member>());
        size_of::<Self>() + self.prefix.heap_bytes() + sets.sum::<usize>()
    }

    pub(super) fn write(&self, site: Site, shapes: &Shapes, out: &mut Out) {
        if site.var().is_some() {
            out.uint(self.guess as u32, 2);
        }
        self.prefix.describe(out);
        self.sets.iter().for_each(|set| write_members(set, shapes, out));
    }

    fn read(site: Site, (format, shapes): (&Format, &Shapes), fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        let (mut guess, mut sets) = (Guess::Rest, Vec::new());
        if site.var().is_some() {
            guess = fields.checked("guess", 2, Fault::OutOfRange, |at| Guess::ALL.get(at as usize).copied())?;
        }
        let is_for_sets = site.var().is_none() && !site.is_for_heads();
        let limit = match site {
            _ if site.is_for_heads() => SYMBOL_LIMIT,
            _ if is_for_sets => MOST_SYMBOLS,
            _ => SCALAR_SYMBOLS,
        };
        let bad_codebook = fields.reader.error(Fault::BadCodebook);
        let prefix = PrefixCode::read_description(limit, fields)?;
        if is_for_sets && !site.has_same_vars() && prefix.word(SAME_VARS.into()).1 != 0 {
            return Err(bad_codebook.into());
        }
        for _ in (usize::from(FIRST_LISTED)..=prefix.last()).filter(|_| is_for_sets) {
            let mut set = Vec::new();
            read_members((format, shapes), MOST_MEMBERS, fields, &mut set)?;
            sets.push(set);
        }
        Ok(Self { prefix, guess, sets, version: 0 })
    }
}

/// The codes in use. Wherever it has none, the starting code serves.
#[derive(Clone, Debug, Default)]
pub struct Codebook {
    codes: Sites<Code>,
    version: u32,
    heap_bytes: usize,
}

static EMPTY: Codebook = Codebook { codes: Sites::new(), version: 0, heap_bytes: 0 };

impl Codebook {
    /// The one that every connection starts with.
    pub fn empty() -> &'static Self {
        &EMPTY
    }

    /// How often it has been revised.
    #[inline]
    pub fn version(&self) -> u32 {
        self.version
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.heap_bytes
    }

    #[inline(always)]
    pub(super) fn get(&self, site: Site) -> Option<&Code> {
        self.codes.get(site)
    }

    #[inline(always)]
    pub(super) fn scalar_code(&self, site: Site) -> Option<(&PrefixCode, Guess)> {
        self.get(site).map(|code| (&code.prefix, code.guess))
    }

    /// Takes codes in place of those for the same sites, as one revision.
    pub(super) fn revise(&mut self, codes: impl Iterator<Item = (Site, Code)>) {
        let version = self.version.wrapping_add(1);
        for (site, code) in codes {
            let replaced_bytes = self.get(site).map_or(0, Code::heap_bytes);
            if let Some(entry) = self.codes.get_or_add(site, || code.clone()) {
                *entry = Code { version, ..code };
                (self.version, self.heap_bytes) = (version, self.heap_bytes - replaced_bytes + entry.heap_bytes());
            }
        }
    }

    /// Emits the messages that bring a client from an earlier version to this one.
    pub fn write_since(&self, version: u32, shapes: &Shapes, split_bytes: usize, mut emit: impl FnMut(Message)) {
        let mut due: Vec<_> = self.codes.iter().filter(|(_, code)| code.version > version).collect();
        due.sort_unstable_by_key(|&(site, _)| site);
        let (mut out, mut body, mut next) = (Out::default(), Out::default(), 0);
        let mut finish = |out: &mut Out| {
            out.golomb(0, GAP_ORDER);
            emit(out.to_message());
        };
        for (site, code) in due {
            body.clear();
            code.write(site, shapes, &mut body);
            if next != 0 && out.bit_len() + GAP_BITS + body.bit_len() > room_bits(split_bytes) {
                finish(&mut out);
                next = 0;
            }
            if next == 0 {
                begin(Some(CODEBOOK), &mut out);
            }
            out.golomb(site.number() + 1 - core::mem::replace(&mut next, site.number() + 1), GAP_ORDER);
            out.bits(body.as_bit_str());
        }
        if next != 0 {
            finish(&mut out);
        }
    }

    /// Reads the codes of a message, and leaves it to the caller to take them.
    pub(super) fn read(
        &self,
        (format, shapes): (&Format, &Shapes),
        fields: &mut Fields<'_, '_>,
        codes: &mut Vec<(Site, Code)>,
    ) -> Result<(), FrameError> {
        let (mut next, mut count) = (0, self.codes.len());
        loop {
            let start = fields.reader.position();
            let Some(gap) = fields.golomb(GAP_ORDER)?.checked_sub(1) else {
                fields.note("end of list", start, 0);
                return Ok(());
            };
            let site = Site::numbered(next + gap);
            fields.note("code for", start, site.number().into());
            let exists = match site.var().map(u16::try_from) {
                Some(id) => id.ok().and_then(|id| shapes.get(id)).is_some_and(|it| site.scalar() < it.scalars.len()),
                None => site <= Site::of_sets(Carrier::Datagrams, false),
            };
            count += usize::from(self.get(site).is_none());
            if !exists || count > MOST_SITES {
                return Err(DecodeError::new(if exists { Fault::TooLong } else { Fault::OutOfRange }, start).into());
            }
            codes.push((site, Code::read(site, (format, shapes), fields)?));
            next = site.number() + 1;
        }
    }
}
