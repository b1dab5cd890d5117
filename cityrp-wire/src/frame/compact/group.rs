//! A coded group: which vars have changed on one place, and by how much.

use alloc::vec::Vec;

use super::book::{Code, Codebook};
use super::prefix::ESCAPE;
use super::scalars::Shapes;
use super::sites::{Carrier, Site};
use super::steps::{Steps, take_steps};
use crate::frame::batch::GAP_ORDER;
use crate::frame::fields::of_var;
use crate::frame::out::golomb_field;
use crate::frame::{Creation, Fields, Format, Fragment, Fragments, FrameError, Out};
use crate::{BitStr, DecodeError, Descriptor, Fault};

/// Symbols of a code for sets.
pub(super) const SAME_VARS: u16 = 1;
pub(super) const FIRST_LISTED: u16 = 2;

/// What a group expects its reader to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The values that it changes, and the place's track.
    Warm,
    /// The values that it changes.
    Cold,
    /// Nothing: it is written as in a Batch.
    Plain,
}

impl Mode {
    /// Warm or cold.
    #[inline(always)]
    pub fn of_coded(is_warm: bool) -> Self {
        if is_warm { Self::Warm } else { Self::Cold }
    }
}

/// A var of a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Member {
    pub(super) id: u16,
    pub(super) is_difference: bool,
}

/// What one group sets.
#[derive(Clone, Copy, Debug)]
pub struct Changes<'a> {
    /// By id.
    pub entries: &'a [(u16, BitStr<'a>)],
    /// The entries that have steps in here go as differences.
    pub track: &'a [Steps],
    /// That is of the same vars as the place's last track, and all of them are among the entries.
    pub repeats: bool,
}

impl Changes<'_> {
    /// Lists the set. Returns whether it is that of the last track.
    #[inline(always)]
    pub(super) fn list(&self, members: &mut Vec<Member>) -> bool {
        let (mut track, mut repeats) = (self.track, self.repeats);
        members.clear();
        for &(id, _) in self.entries {
            let is_difference = !take_steps(&mut track, id).is_empty();
            repeats &= is_difference;
            members.push(Member { id, is_difference });
        }
        repeats
    }
}

#[inline(always)]
fn member_fields(members: &[Member], shapes: &Shapes, mut emit: impl FnMut((u64, u32))) {
    emit(golomb_field(members.len() as u32 - 1, 0));
    let mut next = 0;
    for &Member { id, is_difference } in members {
        let (gap, bits) = golomb_field(u32::from(id - core::mem::replace(&mut next, id + 1)), GAP_ORDER);
        emit((gap | u64::from(is_difference) << bits, bits + u32::from(shapes.has_scalars(id))));
    }
}

pub(super) fn write_members(members: &[Member], shapes: &Shapes, out: &mut Out) {
    member_fields(members, shapes, |(field, bits)| out.long(field, bits));
}

pub(super) fn member_bits(members: &[Member], shapes: &Shapes) -> u32 {
    let mut total = 0;
    member_fields(members, shapes, |(_, bits)| total += bits);
    total
}

/// Adds what [`write_members`] wrote to `members`. Their scopes are checked where they are used.
#[inline(always)]
pub(super) fn read_members(
    (format, shapes): (&Format, &Shapes),
    most: usize,
    fields: &mut Fields<'_, '_>,
    members: &mut Vec<Member>,
) -> Result<(), FrameError> {
    let (too_long, mut next) = (fields.reader.error(Fault::TooLong), 0);
    for _ in 0..Some(fields.count(1)?).filter(|&count| count as usize <= most).ok_or(too_long)? {
        let start = fields.reader.position();
        let id = next + fields.golomb(GAP_ORDER)?;
        fields.note("var", start, id.into());
        let var = format.vars.get(id as usize).ok_or(DecodeError::new(Fault::UnknownVar, start))?;
        // A value of no bits would let one symbol stand for any number of entries.
        if var.no_sync || matches!(var.codec, Descriptor::Nil) {
            return Err(of_var(id)(DecodeError::new(Fault::WrongRole, start)));
        }
        let is_difference = shapes.has_scalars(id as u16) && fields.flag("is difference")?;
        members.push(Member { id: id as u16, is_difference });
        next = id + 1;
    }
    Ok(())
}

/// `track` is the place's, in a warm group of a Packed. `members` is room for a set that is not in the codebook.
#[inline(always)]
pub(super) fn read_set<'m>(
    (format, shapes): (&Format, &Shapes),
    (code, track): (Option<&'m Code>, Option<&[Steps]>),
    members: &'m mut Vec<Member>,
    fields: &mut Fields<'_, '_>,
) -> Result<&'m [Member], FrameError> {
    let mut symbol = ESCAPE;
    if let Some(code) = code {
        let start = fields.reader.position();
        symbol = code.prefix.read(&mut fields.reader)?;
        fields.note("set", start, symbol.into());
        if let Some(listed) = symbol.checked_sub(FIRST_LISTED) {
            return Ok(&code.sets[usize::from(listed)]);
        }
    }
    members.clear();
    match track {
        Some(track) if symbol == SAME_VARS || fields.flag("same vars")? => {
            let vars = track.chunk_by(|a, b| a.id() == b.id());
            members.extend(vars.map(|steps| Member { id: steps[0].id(), is_difference: true }));
        }
        _ => read_members((format, shapes), usize::MAX, fields, members)?,
    }
    Ok(members)
}

/// Writes coded groups.
#[derive(Debug, Default)]
pub struct GroupWriter {
    members: Vec<Member>,
}

impl GroupWriter {
    /// Adds a warm or a cold group to `fragments`. It has at least one entry.
    #[inline]
    pub fn encode(
        &mut self,
        (format, shapes, book): (&Format, &Shapes, &Codebook),
        Creation { place, user_id, .. }: Creation,
        (changes, is_warm): (Changes<'_>, bool),
        fragments: &mut Fragments,
    ) -> Fragment {
        fragments.add(place, |out| {
            if format.external && place.is_player(format.layout) {
                out.user_id(format, user_id);
            }
            self.write((shapes, book, Carrier::Messages), (changes, is_warm), out);
        })
    }

    /// Writes a group's vars and their values.
    #[inline(always)]
    pub(super) fn write(
        &mut self,
        (shapes, book, carrier): (&Shapes, &Codebook, Carrier),
        (changes, is_warm): (Changes<'_>, bool),
        out: &mut Out,
    ) {
        let site = Site::of_sets(carrier, is_warm);
        let repeats = changes.list(&mut self.members) && site.has_same_vars();
        let is_told = book.get(site).is_some_and(|code| {
            let listed = || code.sets.binary_search(&self.members).map_or(ESCAPE, |at| FIRST_LISTED + at as u16);
            code.prefix.write_or_escape(if repeats { SAME_VARS } else { listed() }, out)
        });
        if !is_told && site.has_same_vars() {
            out.flag(repeats);
        }
        if !is_told && !repeats {
            write_members(&self.members, shapes, out);
        }
        let mut track = changes.track;
        for &(id, value) in changes.entries {
            let own = take_steps(&mut track, id);
            if own.is_empty() {
                out.bits(value);
            }
            for (scalar, steps) in own.iter().enumerate() {
                let outlook = steps.outlook(is_warm);
                outlook.write(steps.step(), book.scalar_code(Site::of_scalar(id, scalar, outlook.context())), out);
            }
        }
    }
}
