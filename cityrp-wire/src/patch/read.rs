//! Reading a patch, which takes no look at the value that it is for.

use super::shape::{Sequence, is_patchable};
use super::{KEPT_ORDER, Op};
use crate::frame::Fields;
use crate::width::index_bits;
use crate::{BitReader, DecodeError, Descriptor, Fault, Field, limits};

type Result<T = ()> = core::result::Result<T, DecodeError>;

/// What a patch says, in the order in which that is met in the value.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Step<'c, 'm> {
    /// The optional here has a value, which is patched.
    Present,
    /// The variant here has this case, whose value is patched.
    Case {
        cases: &'c [Field],
        position: usize,
    },
    OpenStruct,
    /// The next change is to this field.
    Field {
        passed: &'c [Field],
        field: &'c Field,
    },
    CloseStruct {
        passed: &'c [Field],
    },
    OpenSequence(Sequence<'c>),
    Keep(usize),
    Remove(usize),
    /// In a list or an array the key has no bits.
    Insert {
        sequence: Sequence<'c>,
        key: BitReader<'m>,
        item: BitReader<'m>,
    },
    /// The next change is to the next element, less its key.
    Element,
    CloseSequence,
    /// A change that is a whole value.
    Replace(&'c Descriptor, BitReader<'m>),
}

/// Reads and checks the patch of a [patchable](is_patchable) codec. `follow` gets each step with its offset.
pub fn read<'c, 'm>(
    codec: &'c Descriptor,
    fields: &mut Fields<'m, '_>,
    follow: &mut dyn FnMut(Step<'c, 'm>, usize) -> core::result::Result<(), Fault>,
) -> Result {
    Reading { fields, follow, tables: 0 }.patch(codec)
}

struct Reading<'r, 'c, 'm, 'n> {
    fields: &'r mut Fields<'m, 'n>,
    follow: &'r mut dyn FnMut(Step<'c, 'm>, usize) -> core::result::Result<(), Fault>,
    /// Those that are open.
    tables: usize,
}

impl<'c, 'm> Reading<'_, 'c, 'm, '_> {
    fn position(&self) -> usize {
        self.fields.reader.position()
    }

    fn step(&mut self, step: Step<'c, 'm>, start: usize) -> Result {
        (self.follow)(step, start).map_err(|fault| DecodeError::new(fault, start))
    }

    fn value(&mut self, name: &'static str, codec: &Descriptor) -> Result<BitReader<'m>> {
        let mut start = self.fields.reader;
        codec.skip(&mut self.fields.reader)?;
        self.fields.note(name, start.position(), 0);
        start.split(self.position() - start.position())
    }

    fn patch(&mut self, codec: &'c Descriptor) -> Result {
        let start = self.position();
        match (codec, Sequence::of(codec)) {
            (Descriptor::Optional(of), _) => self.step(Step::Present, start).and_then(|()| self.patch(of)),
            (Descriptor::Variant(cases), _) => {
                let known = |at| cases.get(at as usize).is_some_and(|case| is_patchable(case.codec())).then_some(at);
                let position = self.fields.checked("case", index_bits(cases.len()), Fault::OutOfRange, known)? as usize;
                self.step(Step::Case { cases, position }, start)?;
                self.patch(cases[position].codec())
            }
            (Descriptor::Struct(fields), _) => self.structure(fields),
            (_, Some(sequence)) => self.sequence(sequence),
            (_, None) => Err(DecodeError::new(Fault::WrongRole, start)),
        }
    }

    fn change(&mut self, codec: &'c Descriptor) -> Result {
        if is_patchable(codec) && self.fields.flag("is patch")? {
            return self.patch(codec);
        }
        let start = self.position();
        let value = self.value("new value", codec)?;
        self.step(Step::Replace(codec, value), start)
    }

    fn structure(&mut self, mut fields: &'c [Field]) -> Result {
        self.step(Step::OpenStruct, self.position())?;
        loop {
            let start = self.position();
            let Some(gap) = self.fields.golomb(0)?.checked_sub(1) else {
                self.fields.note("end of list", start, 0);
                return self.step(Step::CloseStruct { passed: fields }, start);
            };
            self.fields.note("field", start, gap.into());
            let Some((passed, [field, rest @ ..])) = fields.split_at_checked(gap as usize) else {
                return Err(DecodeError::new(Fault::OutOfRange, start));
            };
            self.step(Step::Field { passed, field }, start)?;
            self.change(field.codec())?;
            fields = rest;
        }
    }

    fn sequence(&mut self, sequence: Sequence<'c>) -> Result {
        self.tables += usize::from(sequence.is_table());
        if self.tables > limits::TABLE_DEPTH {
            return Err(self.fields.reader.error(Fault::TooDeep));
        }
        self.step(Step::OpenSequence(sequence), self.position())?;
        loop {
            let start = self.position();
            let op = Op::ALL[self.fields.uint("op", Op::BITS)? as usize];
            if op == Op::End {
                self.tables -= usize::from(sequence.is_table());
                return self.step(Step::CloseSequence, start);
            }
            let (kept_start, kept) = (self.position(), self.fields.golomb(KEPT_ORDER)?);
            self.fields.note("kept", kept_start, kept.into());
            self.step(Step::Keep(kept as usize), kept_start)?;
            let (count_start, count) = (self.position(), self.fields.count(1)?);
            match op {
                Op::Remove => self.step(Step::Remove(count as usize), count_start)?,
                Op::Insert => (0..count).try_for_each(|_| self.insertion(sequence))?,
                _ => (0..count)
                    .try_for_each(|_| self.step(Step::Element, count_start).and_then(|()| self.change(sequence.of)))?,
            }
        }
    }

    fn insertion(&mut self, sequence: Sequence<'c>) -> Result {
        let mut start = self.fields.reader;
        let key = match sequence.key {
            Some(codec) => self.value("key", codec)?,
            None => start.split(0)?,
        };
        // It would end the table.
        if sequence.key.is_some_and(|codec| codec.is_nil_at(key)) {
            return Err(start.error(Fault::BadKey));
        }
        let item = self.value("new value", sequence.of)?;
        self.step(Step::Insert { sequence, key, item }, start.position())
    }
}
