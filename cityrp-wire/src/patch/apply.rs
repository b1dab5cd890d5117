//! Making the new value from the old one and a patch.

use alloc::vec::Vec;

use super::Writer;
use super::read::{Step, read};
use super::shape::{Bound, Cursor, pass};
use crate::frame::{Fields, Span};
use crate::width::index_bits;
use crate::{BitReader, BitStr, DecodeError, Descriptor, Fault, Field, limits};

/// Leaves in `out` what the patch at `span` of a message makes of `old`, which is a value that has been checked.
///
/// After an error, `out` holds nothing of use. The offset is in the message.
pub fn apply(
    codec: &Descriptor,
    old: BitStr<'_>,
    (message, span): (&[u8], Span),
    out: &mut Writer,
) -> Result<(), DecodeError> {
    let mut fields = Fields::new(message, out.layout(), None);
    fields.reader = span.reader(message, out.layout());
    out.clear();
    let mut rewrite = Rewrite { old: old.reader(out.layout()), copied: 0, out, open: Vec::new(), needs_check: false };
    read(codec, &mut fields, &mut |step, _| rewrite.follow(step).map_err(|error| error.fault()))?;
    rewrite.copy_passed();

    let at_start = |fault| DecodeError::new(fault, span.start as usize);
    if rewrite.needs_check {
        codec.skip(&mut out.as_bit_str().reader(out.layout())).map_err(|error| at_start(error.fault()))?;
    }
    if out.bit_len() > 8 * limits::VALUE_BYTES { Err(at_start(Fault::TooLong)) } else { Ok(()) }
}

struct Rewrite<'a, 'c> {
    old: BitReader<'a>,
    /// What `old` has passed since this position is kept, and has yet to be copied.
    copied: usize,
    out: &'a mut Writer,
    open: Vec<Open<'c>>,
    /// A key may be repeated by now, or tables may nest too deeply.
    needs_check: bool,
}

struct Open<'c> {
    cursor: Cursor<'c>,
    /// Where its count goes in the new value, and what that is so far.
    count_at: usize,
    count: usize,
}

impl<'c> Rewrite<'_, 'c> {
    fn follow(&mut self, step: Step<'c, '_>) -> Result<(), DecodeError> {
        match step {
            Step::Present => self.expect(1, 1),
            Step::Case { cases, position } => self.expect(position as u64, index_bits(cases.len())),
            Step::OpenStruct => Ok(()),
            Step::Field { passed, .. } | Step::CloseStruct { passed } => self.pass_fields(passed),
            Step::OpenSequence(sequence) => {
                self.copy_passed();
                let (cursor, count_at) = (sequence.open(&mut self.old)?, self.out.bit_len());
                let (head, head_bits) = sequence.head(0);
                self.out.put(head, head_bits).ok();
                self.copied = self.old.position;
                self.needs_check |= sequence.is_table();
                self.open.push(Open { count: cursor.left.unwrap_or(0), cursor, count_at });
                Ok(())
            }
            Step::Keep(count) => self.open.last_mut().map_or(Ok(()), |open| open.cursor.pass(count, &mut self.old)),
            Step::Element => self.open.last_mut().map_or(Ok(()), |open| open.cursor.enter(&mut self.old)),
            Step::Remove(count) => self.replace(&[], |this| {
                let Some(open) = this.open.last_mut() else { return Ok(()) };
                open.count = open.count.saturating_sub(count);
                open.cursor.pass(count, &mut this.old)
            }),
            Step::Insert { key, item, .. } => {
                self.needs_check |= key.remaining() != 0;
                self.open.last_mut().into_iter().for_each(|open| open.count += 1);
                self.replace(&[key, item], |_| Ok(()))
            }
            Step::Replace(codec, value) => self.replace(&[value], |this| pass(codec, &mut this.old)),
            Step::CloseSequence => self.close(),
        }
    }

    fn expect(&mut self, head: u64, bits: u32) -> Result<(), DecodeError> {
        if self.old.take(bits)? == head { Ok(()) } else { Err(self.old.error(Fault::NoBase)) }
    }

    fn pass_fields(&mut self, fields: &[Field]) -> Result<(), DecodeError> {
        fields.iter().try_for_each(|field| pass(field.codec(), &mut self.old))
    }

    /// Whole bytes go fastest, and most of a value is kept.
    fn copy_passed(&mut self) {
        let (start, end) = (core::mem::replace(&mut self.copied, self.old.position), self.old.position);
        let first = start.next_multiple_of(8).min(end);
        let last = (end / 8 * 8).max(first);
        let bits = |from, to| BitReader::over(self.old.bytes, from, to, self.old.layout());
        self.out.write_rest_of(bits(start, first)).ok();
        self.out.write_bytes(&self.old.bytes[first / 8..last / 8]).ok();
        self.out.write_rest_of(bits(last, end)).ok();
    }

    /// Writes `new` in place of what `pass_old` passes over.
    fn replace(
        &mut self,
        new: &[BitReader<'_>],
        pass_old: impl FnOnce(&mut Self) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        self.copy_passed();
        pass_old(self)?;
        self.copied = self.old.position;
        new.iter().for_each(|&bits| _ = self.out.write_rest_of(bits));
        Ok(())
    }

    fn close(&mut self) -> Result<(), DecodeError> {
        let Some(Open { cursor, count_at, count }) = self.open.pop() else { return Ok(()) };
        match cursor.sequence.bound {
            Bound::Fixed { .. } if !cursor.sequence.allows(count) => return Err(self.old.error(Fault::OutOfRange)),
            Bound::Counted { .. } if !cursor.sequence.allows(count) => return Err(self.old.error(Fault::TooLong)),
            Bound::Counted { .. } => self.out.patch(count_at, count as u64),
            _ => {}
        }
        cursor.close(&mut self.old)
    }
}
