//! Writing the patch from one value to another.

use super::align::{Difference, align};
use super::outline::{Elements, Outline};
use super::shape::{Sequence, compare_bits, is_patchable, take};
use super::{KEPT_ORDER, Op, Writer};
use crate::frame::{Span, golomb_field};
use crate::width::index_bits;
use crate::{BitReader, Descriptor, Field};

/// An old value and a new one, which have been checked. Each reader ends where its value does.
type Values<'a> = (BitReader<'a>, BitReader<'a>);

/// Appends a patch of at most `most_bits`, or nothing if it finds none. Returns whether it did.
pub fn diff(codec: &Descriptor, values: Values<'_>, most_bits: usize, out: &mut Writer) -> bool {
    attempt(out, most_bits, |pen| pen.patch(codec, values))
}

/// As [`diff`], where the differences are known.
pub fn write_differences(
    sequence: Sequence<'_>,
    (values, differences): (Values<'_>, &[Difference]),
    most_bits: usize,
    out: &mut Writer,
) -> bool {
    attempt(out, most_bits, |pen| pen.ops(sequence, values, differences))
}

fn attempt(out: &mut Writer, most_bits: usize, write: impl FnOnce(&mut Pen<'_>) -> Option<()>) -> bool {
    let end = out.bit_len().saturating_add(most_bits);
    out.atomic(|out| write(&mut Pen { out, end }).ok_or(())).is_ok()
}

/// Each of its methods gives `None` if there is no patch, or as soon as that would run past `end`.
struct Pen<'o> {
    out: &'o mut Writer,
    end: usize,
}

fn op_of(difference: &Difference) -> Op {
    match (difference.old, difference.new) {
        (None, _) => Op::Insert,
        (_, None) => Op::Remove,
        _ => Op::Change,
    }
}

/// The index after it, from which the next op counts what it keeps.
fn index_after(difference: &Difference) -> usize {
    difference.index + usize::from(difference.new.is_some())
}

fn part(value: BitReader<'_>, span: Span) -> BitReader<'_> {
    span.reader(value.bytes, value.layout())
}

impl Pen<'_> {
    fn room(&self) -> usize {
        self.end - self.out.bit_len()
    }

    fn put(&mut self, (word, bits): (u64, u32)) -> Option<()> {
        (bits as usize <= self.room()).then(|| self.out.put(word, bits).ok())?
    }

    fn copy(&mut self, bits: BitReader<'_>) -> Option<()> {
        (bits.remaining() <= self.room()).then(|| self.out.write_rest_of(bits).ok())?
    }

    fn patch(&mut self, codec: &Descriptor, (mut old, mut new): Values<'_>) -> Option<()> {
        match codec {
            Descriptor::Optional(of) => {
                (old.read_bool().ok()? && new.read_bool().ok()?).then(|| self.patch(of, (old, new)))?
            }
            Descriptor::Variant(cases) => {
                let bits = index_bits(cases.len());
                let case = new.take(bits).ok().filter(|&case| old.take(bits) == Ok(case))?;
                self.put((case, bits))?;
                self.patch(cases.get(case as usize)?.codec(), (old, new))
            }
            Descriptor::Struct(fields) => self.fields(fields, (old, new)),
            _ => {
                let sequence = Sequence::of(codec)?;
                let outlines = (Outline::of(sequence, old)?, Outline::of(sequence, new)?);
                let elements = |value, outline| Elements { sequence, value, outline };
                self.ops(sequence, (old, new), &align(elements(old, &outlines.0), elements(new, &outlines.1)))
            }
        }
    }

    /// A patch or the whole value, whichever is smaller.
    fn change(&mut self, codec: &Descriptor, values @ (_, new): Values<'_>) -> Option<()> {
        if is_patchable(codec) {
            let most_bits = self.room().min(new.remaining());
            if attempt(self.out, most_bits, |pen| pen.put((1, 1)).and_then(|()| pen.patch(codec, values))) {
                return Some(());
            }
            self.put((0, 1))?;
        }
        self.copy(new)
    }

    fn fields(&mut self, fields: &[Field], (mut old, mut new): Values<'_>) -> Option<()> {
        let mut next = 0;
        for (position, field) in (0..).zip(fields) {
            let values = (take(field.codec(), &mut old).ok()?, take(field.codec(), &mut new).ok()?);
            if compare_bits(values.0, values.1).is_ne() {
                self.put(golomb_field(position + 1 - next, 0))?;
                self.change(field.codec(), values)?;
                next = position + 1;
            }
        }
        self.put(golomb_field(0, 0))
    }

    fn ops(&mut self, sequence: Sequence<'_>, (old, new): Values<'_>, differences: &[Difference]) -> Option<()> {
        let mut next = 0;
        for run in differences.chunk_by(|a, b| op_of(a) == op_of(b) && index_after(a) == b.index) {
            self.put((op_of(&run[0]) as u64, Op::BITS))?;
            self.put(golomb_field((run[0].index - next) as u32, KEPT_ORDER))?;
            self.put(golomb_field(run.len() as u32 - 1, 0))?;
            for difference in run {
                let item = |value, span| sequence.split(part(value, span)).map(|(_, item)| item);
                match (difference.old, difference.new) {
                    (Some(from), Some(to)) => self.change(sequence.of, (item(old, from)?, item(new, to)?))?,
                    (None, Some(to)) => self.copy(part(new, to))?,
                    (_, None) => {}
                }
                next = index_after(difference);
            }
        }
        self.put((Op::End as u64, Op::BITS))
    }
}
