//! Reading a value that comes as differences, on either lane.

use super::book::Codebook;
use super::scalars::{Scalar, Shape};
use super::sites::Site;
use super::steps::Steps;
use crate::frame::{Fields, Format, Out, Span};
use crate::{DecodeError, Fault};

/// Gives `steps` their step, which is that of their var's scalar `at`.
#[inline(always)]
pub(super) fn read_step(
    (book, at): (&Codebook, usize),
    (steps, is_warm): (Steps, bool),
    fields: &mut Fields<'_, '_>,
) -> Result<Steps, DecodeError> {
    let (outlook, start) = (steps.outlook(is_warm), fields.reader.position());
    let code = book.scalar_code(Site::of_scalar(steps.id(), at, outlook.context()));
    let steps = steps.with_step(outlook.read(code, fields)?);
    fields.note("difference", start, steps.step() as u64);
    Ok(steps)
}

/// Adds a var's value to `values`, from the number that `read_number` gives for each scalar, and checks it.
#[inline(always)]
pub(super) fn read_value<'a, 'n>(
    (format, id, shape): (&Format, u16, &Shape),
    values: &mut Out,
    fields: &mut Fields<'a, 'n>,
    mut read_number: impl FnMut(usize, Scalar, &mut Fields<'a, 'n>) -> Result<u64, DecodeError>,
) -> Result<Span, DecodeError> {
    let (first, start) = (fields.reader.position(), values.bit_len() as u32);
    if shape.is_optional {
        values.flag(true);
    }
    for (at, &scalar) in shape.scalars.iter().enumerate() {
        scalar.write(read_number(at, scalar, fields)?, values).ok_or(DecodeError::new(Fault::OutOfRange, first))?;
    }
    let span = Span { start, end: values.bit_len() as u32 };
    if shape.needs_check {
        let mut value = span.reader(values.as_bit_str().bytes, format.layout);
        format.vars[usize::from(id)].codec.skip(&mut value).map_err(|error| DecodeError::new(error.fault(), first))?;
    }
    fields.note_elsewhere("becomes", span, id.into());
    Ok(span)
}
