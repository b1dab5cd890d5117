//! The messages of wire format version 1.
//!
//! The format is stable, and `spec/` defines it. This module is how the sibling crates speak it, and may change.

mod batch;
mod calls;
mod codec;
pub mod compact;
mod control;
pub mod credentials;
pub mod datagram;
mod features;
mod fields;
mod out;
mod patches;
mod real_time;
mod resync;
mod stamp;

use alloc::vec::Vec;

pub use batch::{Batch, Creation, Fragment, Fragments, Removal};
pub use calls::{Answer, Call};
pub use codec::{read_descriptor, write_descriptor};
pub use control::*;
pub use features::{Features, UnknownFeature};
pub use fields::{Fields, Note};
pub(crate) use out::golomb_field;
pub use out::{Message, Out};
pub use patches::{VarPatch, write_patches};
pub use real_time::{INPUT_HEAD_BITS, InputFrame, Live, MOST_INPUTS, inputs_message};
pub use resync::{GroupMode, ResyncBody, ResyncWriter, update};
pub use stamp::{MOST_STAMP_BYTES, Stamp, StampClock, Tick};

use crate::width::{WORD_BITS, index_bits, mask, peek};
use crate::{BitReader, Bits, DecodeError, Descriptor, Fault, Layout, limits};

/// The version that this crate speaks.
pub const VERSION: u8 = 1;

/// The first field of every message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Kind {
    Sync = 1,
    Manifest,
    Update,
    Resync,
    ResyncRequest,
    ClientSet,
    Batch,
    Settled,
    Goodbye,
    Call,
    Answer,
    Live,
    Patch,
    Packed,
}

impl Kind {
    const BITS: u32 = 4;
    const ALL: [Self; 14] = {
        use Kind::*;
        [
            Sync,
            Manifest,
            Update,
            Resync,
            ResyncRequest,
            ClientSet,
            Batch,
            Settled,
            Goodbye,
            Call,
            Answer,
            Live,
            Patch,
            Packed,
        ]
    };

    /// The kind of a message, whichever way it goes, without reading the rest.
    pub fn of(message: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| message.first().is_some_and(|first| first & 15 == kind as u8))
    }
}

/// Where a var's value lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// One value, on no entity.
    Global,
    /// On any entity, players included.
    #[default]
    Entity,
    /// On a player.
    Player,
    /// On a player, and sent to that player alone.
    LocalPlayer,
    /// As `Entity`; it tells readers that the var is meant for vehicles.
    Vehicle,
    /// As `Entity`; it tells readers that the var is meant for weapons.
    Weapon,
}

impl Scope {
    /// Every scope, in the order of its number on the wire.
    #[doc(hidden)]
    pub const ALL: [Self; 6] =
        [Self::Global, Self::Entity, Self::Player, Self::LocalPlayer, Self::Vehicle, Self::Weapon];

    /// The name that schema files use.
    pub const fn name(self) -> &'static str {
        ["global", "entity", "player", "local_player", "vehicle", "weapon"][self as usize]
    }

    /// Whether a var of this scope can be on `place`.
    #[doc(hidden)]
    #[inline]
    pub fn admits(self, place: Place, layout: Layout) -> bool {
        match self {
            Self::Global => place == Place::GLOBALS,
            Self::Player | Self::LocalPlayer => place.is_player(layout),
            Self::Entity | Self::Vehicle | Self::Weapon => place != Place::GLOBALS,
        }
    }
}

/// The globals, or the entity at some index. As a number it is 0, or the index plus one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub u32);

impl Place {
    /// The globals.
    pub const GLOBALS: Self = Self(0);

    /// The entity at `index`.
    #[inline]
    pub const fn entity(index: u32) -> Self {
        Self(index.saturating_add(1))
    }

    /// The entity's index, or `None` for the globals.
    #[inline]
    pub const fn index(self) -> Option<u32> {
        self.0.checked_sub(1)
    }

    /// Whether this is a player's slot.
    #[inline]
    pub const fn is_player(self, layout: Layout) -> bool {
        layout.is_player(self.0.wrapping_sub(1))
    }
}

/// What the frames need to know of a var.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct VarFormat {
    pub scope: Scope,
    pub codec: Descriptor,
    /// See [`Descriptor::plain_bits`].
    pub plain_bits: Option<usize>,
    pub no_sync: bool,
    pub client_owned: bool,
    pub rides_datagrams: bool,
    pub smooth: bool,
}

/// What the frames need to know of a manifest. The default has no vars, and serves before one has arrived.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Format {
    pub layout: Layout,
    pub external: bool,
    /// Those that a received manifest has in use. A server's own has none, as they differ by client.
    pub features: Features,
    pub id_bits: u32,
    pub class_count: usize,
    pub vars: Vec<VarFormat>,
    /// The id of the var that is the input.
    pub input: Option<u16>,
    /// Whether any var is smooth and goes by datagram.
    pub has_motion: bool,
}

impl Format {
    /// The narrowest id that tells `count` vars apart.
    pub fn id_bits_for(count: usize) -> u32 {
        index_bits(count)
    }

    /// Class 0 is none, so a manifest without classes spends no bits on them.
    #[inline]
    fn class_bits(&self) -> u32 {
        usize::BITS - self.class_count.leading_zeros()
    }
}

/// Where a value lies in its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// A reader of the value, given the message that the span came from.
    #[inline]
    pub fn reader(self, message: &[u8], layout: Layout) -> BitReader<'_> {
        BitReader::over(message, self.start as usize, self.end as usize, layout)
    }

    /// A copy of the value, if it is short enough for one load.
    #[inline(always)]
    pub fn short_bits(self, message: &[u8]) -> Option<Bits> {
        let len = self.end - self.start;
        (len <= WORD_BITS).then(|| Bits::from_word(peek(message, self.start as usize) & mask(len), len as u8))
    }
}

/// One step of an Update, Resync or Batch. A client applies all three by taking their steps in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Item {
    Remove(Place),
    /// A removal of an entity that still exists, though no longer for this client.
    Hide(Place),
    Create(Creation),
    /// The entries that follow are on this place. If it is complete, vars that they leave out are cleared.
    Group {
        place: Place,
        user_id: Option<u32>,
        complete: bool,
    },
    /// A set, or with no value a clear. In a Patch message, the span is that of the patch.
    Entry {
        id: u16,
        value: Option<Span>,
    },
    Event {
        id: u16,
        value: Option<Span>,
    },
    /// The message is the last of its flush. It is the last step, and a Settled can have it too.
    Stamp(Span),
}

/// A message from the server. The steps of an Update, Resync or Batch are listed apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ToClient<'a> {
    Manifest { last: bool, part: &'a [u8] },
    Update,
    Resync { bootstrap_end: bool },
    Batch { last: bool },
    Patch { last: bool },
    Packed,
    Codebook,
    Settled(Settled),
    Answer(Answer<Span>),
    Live(Live),
    Goodbye(Goodbye),
}

/// A message from a client.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ToServer {
    Sync(Sync),
    ResyncRequest(Vec<u32>),
    ClientSet { sequence: u16, id: u16, value: Option<Span> },
    Call(Call<Span>),
    Inputs(Vec<InputFrame<Span>>),
    Goodbye(Goodbye),
}

/// A fault in a message, with the var that was being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct FrameError {
    pub error: DecodeError,
    pub var: Option<u16>,
}

impl From<DecodeError> for FrameError {
    fn from(error: DecodeError) -> Self {
        Self { error, var: None }
    }
}

fn read_message<'a, T>(
    format: &Format,
    message: &'a [u8],
    notes: Option<&mut Vec<Note>>,
    read_body: impl FnOnce(Kind, &mut Fields<'a, '_>) -> Option<Result<T, FrameError>>,
) -> Result<T, FrameError> {
    if message.len() > limits::MESSAGE_BYTES {
        return Err(DecodeError::new(Fault::TooLong, limits::MESSAGE_BYTES * 8).into());
    }
    let mut fields = Fields::new(message, format.layout, notes);
    fields.uint("kind", Kind::BITS)?;
    let body = Kind::of(message).and_then(|kind| read_body(kind, &mut fields));
    let body = body.ok_or(DecodeError::new(Fault::UnknownKind, 0))??;
    fields.finish()?;
    Ok(body)
}

impl<'a> ToClient<'a> {
    /// Reads and checks a whole message. `items` is emptied first; `notes` gets each field that was read.
    pub fn read(
        format: &Format,
        message: &'a [u8],
        items: &mut Vec<Item>,
        notes: Option<&mut Vec<Note>>,
    ) -> Result<Self, FrameError> {
        items.clear();
        read_message(format, message, notes, |kind, fields| {
            let body = match kind {
                Kind::Manifest => return Some(control::read_manifest_part(message, fields)),
                Kind::Goodbye => return Some(Goodbye::read(fields).map(Self::Goodbye)),
                Kind::Sync | Kind::ResyncRequest | Kind::ClientSet | Kind::Call => return None,
                // Only an `Unpacker` has what it takes to read one.
                Kind::Packed => return None,
                Kind::Answer if !format.features.contains(Features::CALLS) => return None,
                Kind::Answer => Answer::read(format, fields).map(Self::Answer),
                Kind::Live if !format.features.contains(Features::TICKS) => return None,
                Kind::Live => Live::read(format, fields).map(Self::Live),
                Kind::Update => resync::read_update(format, fields, items),
                Kind::Resync => resync::read_resync(format, fields, items),
                Kind::Batch => batch::read(format, fields, items),
                Kind::Patch if !format.features.contains(Features::PATCHES) => return None,
                Kind::Patch => patches::read(format, fields, items),
                Kind::Settled => Settled::read(format, fields).map(Self::Settled),
            };
            Some(body.and_then(|body| Ok(stamp::read(format, fields, items).map(|()| body)?)))
        })
    }
}

impl ToServer {
    /// Reads and checks a whole message. `notes` gets each field that was read.
    pub fn read(format: &Format, message: &[u8], notes: Option<&mut Vec<Note>>) -> Result<Self, FrameError> {
        Self::read_with(format.features, format, message, notes)
    }

    /// As [`read`](Self::read), for a server, whose clients differ in their features.
    pub fn read_with(
        features: Features,
        format: &Format,
        message: &[u8],
        notes: Option<&mut Vec<Note>>,
    ) -> Result<Self, FrameError> {
        read_message(format, message, notes, |kind, fields| match kind {
            Kind::Sync => Some(Sync::read(fields).map(Self::Sync)),
            Kind::ResyncRequest => Some(control::read_resync_request(format, fields)),
            Kind::ClientSet => Some(control::read_client_set(format, fields)),
            Kind::Goodbye => Some(Goodbye::read(fields).map(Self::Goodbye)),
            Kind::Call => features.contains(Features::CALLS).then(|| Call::read(format, fields).map(Self::Call)),
            Kind::Live => {
                features.contains(Features::TICKS).then(|| real_time::read_inputs(format, fields).map(Self::Inputs))
            }
            Kind::Manifest | Kind::Update | Kind::Resync | Kind::Batch | Kind::Settled | Kind::Answer => None,
            Kind::Patch | Kind::Packed => None,
        })
    }
}
