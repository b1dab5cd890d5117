//! Call and Answer, the messages of the feature `calls`.

use alloc::string::String;

use bytes::Bytes;

use super::control::OWN_PLAYER;
use super::{Fields, Format, FrameError, Kind, Message, Out, Place, Span};
use crate::{BitStr, DecodeError, Fault};

const TYPE_BITS: u32 = 3;

/// A claim, a command or a request. `V` is its value: bits to write, or where they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<V> {
    /// Each call of a client has a higher one than the last.
    pub number: u64,
    /// How many removals the client has read since the last manifest, which tells whom it means by an index.
    pub removals: u64,
    /// `None` is its own player.
    pub target: Option<Place>,
    /// The var.
    pub id: u16,
    /// `None` is nil.
    pub value: Option<V>,
}

impl Call<BitStr<'_>> {
    /// The message.
    pub fn write(self, format: &Format) -> Bytes {
        let mut out = Out::message(Kind::Call);
        out.number(self.number);
        out.number(self.removals);
        write_target(&mut out, format, self.target);
        out.var_entry(format, self.id, self.value);
        out.to_bytes()
    }
}

impl Call<Span> {
    pub(super) fn read(format: &Format, fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        let (number, removals) = (fields.number("call")?, fields.number("removals")?);
        let target = read_target(format, fields)?;
        let start = fields.reader.position();
        let id = fields.var_id(format)?;
        let var = format.var(id, start, target.unwrap_or(OWN_PLAYER), |var| var.client_owned)?;
        Ok(Self { number, removals, target, id: id as u16, value: fields.nil_or_value(id, var)? })
    }
}

/// What the server says of a client's calls, and of what that client may write. `V` is as in [`Call`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Answer<V> {
    /// So is every earlier command.
    Handled {
        call: u64,
    },
    /// It was a claim.
    Accepted {
        call: u64,
    },
    Refused {
        call: u64,
        reason: String,
    },
    /// `id` is the var that describes the reply.
    Replied {
        call: u64,
        id: u16,
        value: Option<V>,
    },
    /// A prediction is decided. `None` is the client's own player.
    Settled {
        target: Option<Place>,
        id: u16,
    },
    Ownership {
        place: Place,
        is_owned: bool,
    },
    /// So many more of the client's events were not sent.
    Dropped {
        events: u64,
    },
}

impl Answer<BitStr<'_>> {
    /// The message.
    pub fn write(&self, format: &Format) -> Message {
        let mut out = Out::message(Kind::Answer);
        let mut numbered = |answer_type, number| {
            out.uint(answer_type, TYPE_BITS);
            out.number(number);
        };
        match *self {
            Self::Handled { call } => numbered(0, call),
            Self::Accepted { call } => numbered(1, call),
            Self::Refused { call, ref reason } => {
                numbered(2, call);
                out.text(reason);
            }
            Self::Replied { call, id, value } => {
                numbered(3, call);
                out.var_entry(format, id, value);
            }
            Self::Settled { target, id } => {
                out.uint(4, TYPE_BITS);
                write_target(&mut out, format, target);
                out.uint(id.into(), format.id_bits);
            }
            Self::Ownership { place, is_owned } => {
                out.uint(5, TYPE_BITS);
                out.uint(place.index().unwrap_or_default(), format.layout.entity_bits());
                out.flag(is_owned);
            }
            Self::Dropped { events } => numbered(6, events),
        }
        out.to_message()
    }
}

impl Answer<Span> {
    pub(super) fn read(format: &Format, fields: &mut Fields<'_, '_>) -> Result<Self, FrameError> {
        let spare = fields.reader.error(Fault::OutOfRange);
        Ok(match fields.uint("type", TYPE_BITS)? {
            0 => Self::Handled { call: fields.number("call")? },
            1 => Self::Accepted { call: fields.number("call")? },
            2 => Self::Refused { call: fields.number("call")?, reason: fields.text("reason")? },
            3 => {
                let (call, start) = (fields.number("call")?, fields.reader.position());
                let id = fields.var_id(format)?;
                let var = format.var(id, start, OWN_PLAYER, |var| var.no_sync && !var.client_owned)?;
                Self::Replied { call, id: id as u16, value: fields.nil_or_value(id, var)? }
            }
            4 => {
                let (target, start) = (read_target(format, fields)?, fields.reader.position());
                let id = fields.var_id(format)?;
                format.var(id, start, target.unwrap_or(OWN_PLAYER), |var| !var.no_sync)?;
                Self::Settled { target, id: id as u16 }
            }
            5 => {
                let is_no_player = |index| (!format.layout.is_player(index)).then_some(Place::entity(index));
                let place = fields.checked("index", format.layout.entity_bits(), Fault::OutOfRange, is_no_player)?;
                Self::Ownership { place, is_owned: fields.flag("is owned")? }
            }
            6 => Self::Dropped { events: fields.number("events")? },
            _ => return Err(spare.into()),
        })
    }
}

fn write_target(out: &mut Out, format: &Format, target: Option<Place>) {
    let index = target.and_then(Place::index);
    out.flag(index.is_some());
    index.into_iter().for_each(|index| out.uint(index, format.layout.entity_bits()));
}

fn read_target(format: &Format, fields: &mut Fields<'_, '_>) -> Result<Option<Place>, DecodeError> {
    fields.flag("has index")?.then(|| fields.uint("index", format.layout.entity_bits()).map(Place::entity)).transpose()
}
