//! What a patch can reach into, and passing over values that have been checked.

use core::cmp::Ordering;

use crate::value::{TABLE, TAG_BITS};
use crate::width::{WORD_BITS, index_bits, mask};
use crate::{BitReader, DecodeError, Descriptor, Fault, unsigned_bits};

type Result<T = ()> = core::result::Result<T, DecodeError>;

static AUTO: Descriptor = Descriptor::Auto;

/// Whether some values of a codec can be patched.
pub fn is_patchable(codec: &Descriptor) -> bool {
    match codec {
        Descriptor::Optional(of) => is_patchable(of),
        Descriptor::Struct(_) | Descriptor::Variant(_) => true,
        _ => Sequence::of(codec).is_some(),
    }
}

/// A codec whose values are a run of *elements*: the items of a list or array, or the pairs of a map or table.
#[derive(Clone, Copy, Debug)]
pub struct Sequence<'c> {
    /// The codec of an element's key, if it is a pair.
    pub key: Option<&'c Descriptor>,
    /// The codec of the rest of an element.
    pub of: &'c Descriptor,
    pub(super) bound: Bound,
}

/// How a reader knows where the elements end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bound {
    Counted { max: u32 },
    Fixed { len: u32 },
    Table { is_tagged: bool },
}

impl<'c> Sequence<'c> {
    /// `auto` is one, though only those of its values that are tables have elements.
    pub fn of(codec: &'c Descriptor) -> Option<Self> {
        let (key, of, bound) = match codec {
            Descriptor::List { of, max } => (None, &**of, Bound::Counted { max: *max }),
            Descriptor::Array { of, len } => (None, &**of, Bound::Fixed { len: *len }),
            Descriptor::Map { key, of, max } => (Some(&**key), &**of, Bound::Counted { max: *max }),
            Descriptor::Table => (Some(&AUTO), &AUTO, Bound::Table { is_tagged: false }),
            Descriptor::Auto => (Some(&AUTO), &AUTO, Bound::Table { is_tagged: true }),
            _ => return None,
        };
        Some(Self { key, of, bound })
    }

    /// Whether it is an array.
    pub fn is_fixed(self) -> bool {
        matches!(self.bound, Bound::Fixed { .. })
    }

    /// Whether it is a table.
    pub fn is_table(self) -> bool {
        matches!(self.bound, Bound::Table { .. })
    }

    /// Whether a value can have so many elements.
    pub fn allows(self, count: usize) -> bool {
        match self.bound {
            Bound::Counted { max } => count <= max as usize,
            Bound::Fixed { len } => count == len as usize,
            Bound::Table { .. } => true,
        }
    }

    /// What stands before `count` elements, and its width.
    pub(super) fn head(self, count: usize) -> (u64, u32) {
        match self.bound {
            Bound::Counted { max } => (count as u64, unsigned_bits(max.into())),
            Bound::Table { is_tagged: true } => (TABLE as u64, TAG_BITS),
            _ => (0, 0),
        }
    }

    /// The zeros that stand after the elements.
    pub(super) fn tail_bits(self) -> u32 {
        if self.is_table() { TAG_BITS } else { 0 }
    }

    /// Writes a value of just the elements in `bits`, if the codec has one.
    pub fn write_around(self, count: usize, bits: BitReader<'_>, out: &mut super::Writer) -> Option<()> {
        let (head, head_bits) = self.allows(count).then(|| self.head(count))?;
        out.put(head, head_bits).and_then(|()| out.write_rest_of(bits)).and_then(|()| out.put(0, self.tail_bits())).ok()
    }

    /// All the elements of a value.
    pub fn inside(self, value: BitReader<'_>) -> BitReader<'_> {
        let (start, end) = (value.position + self.head(0).1 as usize, value.end - self.tail_bits() as usize);
        BitReader::over(value.bytes, start, end, value.layout())
    }

    /// Reads up to the first element.
    pub(super) fn open(self, reader: &mut BitReader<'_>) -> Result<Cursor<'c>> {
        let left = match self.bound {
            Bound::Counted { max } => Some(reader.read_len(max)?),
            Bound::Fixed { len } => Some(len as usize),
            Bound::Table { is_tagged } if is_tagged && reader.take(TAG_BITS)? != TABLE as u64 => {
                return Err(reader.error(Fault::NoBase));
            }
            Bound::Table { .. } => None,
        };
        let plain = |codec: &Descriptor| codec.plain_bits(reader.layout());
        let stride = plain(self.of).and_then(|item| Some(item + self.key.map_or(Some(0), plain)?));
        Ok(Cursor { sequence: self, left, stride })
    }

    /// The key of an element, which has no bits in a list, and the rest of it.
    pub fn split(self, mut element: BitReader<'_>) -> Option<(BitReader<'_>, BitReader<'_>)> {
        let key = take(self.key.unwrap_or(&Descriptor::Nil), &mut element).ok()?;
        Some((key, element))
    }

    /// The order in which a writer puts two keys.
    pub(super) fn compare_keys(self, a: BitReader<'_>, b: BitReader<'_>) -> Ordering {
        let by_bits = compare_bits(a, b);
        let decode = |mut key| AUTO.decode(&mut key).ok();
        if self.is_table() && by_bits.is_ne() { decode(a).cmp(&decode(b)).then(by_bits) } else { by_bits }
    }
}

/// How far a reader is through a sequence.
#[derive(Debug)]
pub(super) struct Cursor<'c> {
    pub(super) sequence: Sequence<'c>,
    /// A table does not say.
    pub(super) left: Option<usize>,
    /// The size of every element, if they all have one.
    pub(super) stride: Option<usize>,
}

impl Cursor<'_> {
    pub(super) fn has_next(&self, reader: &BitReader<'_>) -> bool {
        self.left.map_or_else(|| next_tag(reader) != 0, |left| left != 0)
    }

    /// Passes over the next element's key, and leaves the rest of it to the caller.
    pub(super) fn enter(&mut self, reader: &mut BitReader<'_>) -> Result {
        if !self.has_next(reader) {
            return Err(reader.error(Fault::BadIndex));
        }
        self.left = self.left.map(|left| left - 1);
        self.sequence.key.map_or(Ok(()), |key| pass(key, reader))
    }

    pub(super) fn pass(&mut self, count: usize, reader: &mut BitReader<'_>) -> Result {
        match (self.left, self.stride) {
            (Some(left), _) if count > left => Err(reader.error(Fault::BadIndex)),
            (Some(left), Some(stride)) => {
                self.left = Some(left - count);
                reader.skip(count.saturating_mul(stride))
            }
            _ => (0..count).try_for_each(|_| self.enter(reader).and_then(|()| pass(self.sequence.of, reader))),
        }
    }

    /// Passes over all that is left of the value.
    pub(super) fn close(mut self, reader: &mut BitReader<'_>) -> Result {
        while self.has_next(reader) {
            self.pass(self.left.unwrap_or(1), reader)?;
        }
        reader.skip(self.sequence.tail_bits() as usize)
    }
}

fn next_tag(reader: &BitReader<'_>) -> u64 {
    reader.peek_at(reader.position) & mask(TAG_BITS)
}

/// As [`Descriptor::skip`], for a value that has been checked. It allocates nothing, and jumps where it can.
pub(super) fn pass(codec: &Descriptor, reader: &mut BitReader<'_>) -> Result {
    match codec {
        Descriptor::Bool => reader.skip(1),
        Descriptor::Integer(bits) | Descriptor::UInteger(bits) | Descriptor::Quantized { bits, .. } => {
            reader.skip(*bits as usize)
        }
        Descriptor::Optional(of) if reader.read_bool()? => pass(of, reader),
        Descriptor::Optional(_) => Ok(()),
        Descriptor::Struct(fields) => fields.iter().try_for_each(|field| pass(field.codec(), reader)),
        Descriptor::Variant(cases) => {
            let out_of_range = reader.error(Fault::OutOfRange);
            pass(cases.get(reader.take(index_bits(cases.len()))? as usize).ok_or(out_of_range)?.codec(), reader)
        }
        Descriptor::Auto if next_tag(reader) != TABLE as u64 => codec.skip(reader),
        _ => match Sequence::of(codec) {
            Some(sequence) => sequence.open(reader)?.close(reader),
            None => codec.skip(reader),
        },
    }
}

/// Passes over a value that has been checked, and gives a reader of just that.
pub(super) fn take<'a>(codec: &Descriptor, reader: &mut BitReader<'a>) -> Result<BitReader<'a>> {
    let mut start = *reader;
    pass(codec, reader)?;
    start.split(reader.position - start.position)
}

/// Compares all that two readers have left: shorter first, and then as unsigned numbers.
pub(super) fn compare_bits(a: BitReader<'_>, b: BitReader<'_>) -> Ordering {
    let (mut order, mut left) = (a.remaining().cmp(&b.remaining()), a.remaining());
    while order.is_eq() && left != 0 {
        let bits = left.min(WORD_BITS as usize);
        left -= bits;
        let word = |reader: &BitReader<'_>| reader.peek_at(reader.position + left) & mask(bits as u32);
        order = word(&a).cmp(&word(&b));
    }
    order
}
