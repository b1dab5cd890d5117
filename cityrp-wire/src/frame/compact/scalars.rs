//! The numbers that a value is made of.

use alloc::vec::Vec;

use super::spans::Spans;
use super::steps::{Steps, take_steps};
use crate::frame::{Format, Out};
use crate::scalar::{component_field, read_component, sign_extend};
use crate::width::WORD_BITS;
use crate::{BitReader, Descriptor, Layout};

/// A value of more scalars than this always travels whole.
pub(super) const MOST_SCALARS: usize = 16;
const DIRECTION_BITS: u8 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Spelling {
    Bits,
    Float,
    /// Of a `vector` or an `angle`.
    Component,
    /// Of a `normal`.
    Direction,
}

/// One number in a value. It wraps at its width, so only so many of its low bits count.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scalar {
    spelling: Spelling,
    pub(super) bits: u8,
}

/// Turns a float's bits into a number that rises with the float, and back.
#[inline(always)]
fn sorted(word: u64, bits: u8) -> u64 {
    word ^ ((sign_extend(word, bits.into()) >> 63) as u64 >> (65 - bits))
}

impl Scalar {
    /// `None` for the one spelling that has no number: a component of a normal that is a float.
    #[inline(always)]
    pub(super) fn read(self, reader: &mut BitReader<'_>) -> Option<u64> {
        match self.spelling {
            Spelling::Bits => self.read_word(reader),
            Spelling::Float => Some(sorted(self.read_word(reader)?, self.bits)),
            Spelling::Component => Some(sorted(read_component(reader).ok()?.to_bits().into(), self.bits)),
            Spelling::Direction => {
                reader.read_bool().ok().filter(|is_float| !is_float)?;
                let field = self.read_word(reader)?;
                Some(if field & 1 == 1 { (field >> 1).wrapping_neg() } else { field >> 1 })
            }
        }
    }

    /// A value ends within a word, where a reader's usual shortcut does not serve.
    #[inline(always)]
    fn read_word(self, reader: &mut BitReader<'_>) -> Option<u64> {
        let bits = self.bits.into();
        if bits <= WORD_BITS { reader.take(bits).ok() } else { reader.read_uint(bits).ok() }
    }

    /// `None` if no value has this number.
    #[inline(always)]
    pub(super) fn write(self, number: u64, out: &mut Out) -> Option<()> {
        let (bits, word) = (u32::from(self.bits), number & u64::MAX >> (64 - self.bits));
        let (field, width) = match self.spelling {
            Spelling::Bits => (word, bits),
            Spelling::Float => (sorted(word, self.bits), bits),
            Spelling::Component => component_field(f32::from_bits(sorted(word, self.bits) as u32)),
            Spelling::Direction => {
                let signed = Some(sign_extend(word, bits)).filter(|signed| signed.unsigned_abs() >> (bits - 1) == 0)?;
                (signed.unsigned_abs() << 2 | u64::from(signed < 0) << 1, bits + 1)
            }
        };
        out.long(field, width);
        Some(())
    }
}

/// How every value of a codec divides into scalars.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    pub(super) scalars: heapless::Vec<Scalar, MOST_SCALARS>,
    /// A set flag comes before them.
    pub(super) is_optional: bool,
    /// Some numbers that they can hold make no value.
    pub(super) needs_check: bool,
}

impl Shape {
    fn of(codec: &Descriptor, layout: Layout) -> Option<Self> {
        let (inner, is_optional) = match codec {
            // What a reference reads as differs from client to client.
            Descriptor::Entity | Descriptor::Player => return None,
            Descriptor::Optional(of) => (&**of, true),
            _ => (codec, false),
        };
        let mut shape = Self { is_optional, ..Self::default() };
        shape.add(inner, layout).map(|()| shape)
    }

    fn add(&mut self, codec: &Descriptor, layout: Layout) -> Option<()> {
        use Descriptor::*;
        let own_bits = || codec.max_bits(layout).map(|bits| bits as u8);
        self.needs_check |= matches!(codec, Enum(_) | Player);
        let (spelling, bits, count) = match codec {
            Bool | Integer(_) | UInteger(_) | Int64 | UInt64 | Quantized { .. } | Enum(_) | Entity | Player => {
                (Spelling::Bits, own_bits()?, 1)
            }
            Float | Double => (Spelling::Float, own_bits()?, 1),
            Color => (Spelling::Bits, 8, 4),
            Vector | Angle => (Spelling::Component, 32, 3),
            Normal => (Spelling::Direction, DIRECTION_BITS, 3),
            Array { of, len } => return (0..*len).try_for_each(|_| self.add(of, layout)),
            Struct(fields) => return fields.iter().try_for_each(|field| self.add(field.codec(), layout)),
            _ => return None,
        };
        (0..count).try_for_each(|_| self.scalars.push(Scalar { spelling, bits }).ok())
    }

    /// Passes over what comes before a value's first scalar.
    #[inline(always)]
    pub(super) fn open<'a>(&self, mut value: BitReader<'a>) -> BitReader<'a> {
        value.position += usize::from(self.is_optional).min(value.remaining());
        value
    }

    /// Puts a value's numbers at the start of `numbers`. Returns whether it has them all.
    #[inline(always)]
    pub(super) fn read(&self, value: BitReader<'_>, numbers: &mut [u64]) -> bool {
        let mut value = self.open(value);
        self.scalars
            .iter()
            .zip(numbers)
            .all(|(scalar, number)| scalar.read(&mut value).map(|it| *number = it).is_some())
    }
}

/// Whether a change to a value of this codec can travel as differences.
pub fn has_scalars(codec: &Descriptor, layout: Layout) -> bool {
    Shape::of(codec, layout).is_some()
}

/// The scalars of each var of a manifest.
#[derive(Debug, Default)]
pub struct Shapes(Vec<Option<Shape>>);

impl Shapes {
    /// Those of the vars that hold state.
    pub fn new(format: &Format) -> Self {
        Self(format.vars.iter().map(|var| Shape::of(&var.codec, format.layout).filter(|_| !var.no_sync)).collect())
    }

    #[inline(always)]
    pub(super) fn get(&self, id: u16) -> Option<&Shape> {
        self.0.get(usize::from(id))?.as_ref()
    }

    /// Whether a change to this var can travel as differences.
    #[inline(always)]
    pub fn has_scalars(&self, id: u16) -> bool {
        self.get(id).is_some()
    }

    /// Adds the steps from one value of a var to the next to a track, and returns whether there are any.
    ///
    /// `earlier` is the rest of the track before it, which moves on. Ids ascend from call to call.
    #[inline(always)]
    pub fn follow(
        &self,
        id: u16,
        (old, new): (BitReader<'_>, BitReader<'_>),
        earlier: &mut &[Steps],
        track: &mut Vec<Steps>,
    ) -> bool {
        let Some(shape) = self.get(id) else { return false };
        let (mut old, mut new, start) = (shape.open(old), shape.open(new), track.len());
        let earlier = take_steps(earlier, id);
        for (at, scalar) in shape.scalars.iter().enumerate() {
            let (Some(old), Some(new)) = (scalar.read(&mut old), scalar.read(&mut new)) else {
                track.truncate(start);
                return false;
            };
            track.push(Steps::after(earlier.get(at), id, scalar.bits).with_step(new.wrapping_sub(old) as i64));
        }
        true
    }

    /// The same for a datagram's entry, from the var's value at a point. A warm one has those at the two points before.
    #[inline(always)]
    pub fn follow_points(
        &self,
        id: u16,
        (base, new): (BitReader<'_>, BitReader<'_>),
        earlier: Option<(Spans, [Option<BitReader<'_>>; 2])>,
        track: &mut Vec<Steps>,
    ) {
        let Some(shape) = self.get(id) else { return };
        let [now, first, second, third] = &mut [[0; MOST_SCALARS]; 4];
        if !(shape.read(new, now) && shape.read(base, first)) {
            return;
        }
        let has_past =
            matches!(earlier, Some((_, [Some(near), Some(far)])) if shape.read(near, second) && shape.read(far, third));
        for (at, &Scalar { bits, .. }) in shape.scalars.iter().enumerate() {
            let steps = match earlier {
                None => Steps::after(None, id, bits),
                Some((spans, _)) if has_past => spans.project(id, bits, [first[at], second[at], third[at]]),
                Some(_) => Steps::with_past(id, bits, (0, 0)),
            };
            track.push(steps.with_step(now[at].wrapping_sub(first[at]) as i64));
        }
    }
}
