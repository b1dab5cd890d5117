//! What a var declares for real time, the rules for that, and its record in the manifest.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use cityrp_wire::{BitReader, DecodeError, Descriptor, Fault, Layout};

use crate::var::Declaration;
use crate::{Audience, Scope, Var};

/// The most bytes of an input, once encoded.
pub const INPUT_BYTES: usize = 64;

/// How a `smooth` var passes from one value to the next.
///
/// It applies at any depth of the value. What is no number, such as an enum or a flag, changes at the later value's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blend {
    /// Numbers and vectors go in a line. `angle`, `wrapping` and quaternions turn the short way.
    ByCodec,
    /// As `ByCodec`, but plain numbers are angles in degrees.
    Degrees,
    /// As `ByCodec`, but plain numbers are angles in radians.
    Radians,
    /// As `ByCodec`, but an array or struct of four fractions is a unit quaternion.
    Rotation,
}

impl Blend {
    /// In the order of their numbers in the manifest.
    const ALL: [Self; 4] = [Self::ByCodec, Self::Degrees, Self::Radians, Self::Rotation];

    /// Those that a schema file calls by a name. `ByCodec` is `true`.
    #[cfg(feature = "std")]
    pub(crate) const NAMED: [(&str, Self); 3] =
        [("degrees", Self::Degrees), ("radians", Self::Radians), ("rotation", Self::Rotation)];
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RealTime {
    pub(crate) unreliable: bool,
    pub(crate) priority: Option<f64>,
    pub(crate) smooth: Option<Blend>,
    pub(crate) input: bool,
}

pub(crate) fn has_reference(codec: &Descriptor) -> bool {
    codec.contains(&|codec| matches!(codec, Descriptor::Entity | Descriptor::Player))
}

pub(crate) fn rides_datagrams(var: &Declaration) -> bool {
    let audience_allows = match var.audience {
        Audience::Broadcast | Audience::Pvs | Audience::Pas | Audience::Omit | Audience::Owner => true,
        Audience::Filter | Audience::Group(_) => var.scope == Scope::LocalPlayer,
        Audience::ServerOnly => false,
    };
    let is_servers_state = !(var.no_sync || var.client_owned || var.predictable);
    var.real_time.unreliable && is_servers_state && audience_allows && !has_reference(&var.codec)
}

fn has_number(codec: &Descriptor) -> bool {
    use Descriptor::*;
    codec.contains(&|codec| {
        is_fraction(codec) || matches!(codec, Integer(_) | UInteger(_) | Int64 | UInt64 | Vector | Angle | Auto | Table)
    })
}

fn is_fraction(codec: &Descriptor) -> bool {
    matches!(codec, Descriptor::Float | Descriptor::Double | Descriptor::Quantized { .. })
}

/// Whether `Blend::Rotation` takes it for a quaternion.
pub(crate) fn is_four_fractions(codec: &Descriptor) -> bool {
    match codec {
        Descriptor::Array { of, len: 4 } => is_fraction(of),
        Descriptor::Struct(fields) => fields.len() == 4 && fields.iter().all(|field| is_fraction(field.codec())),
        _ => false,
    }
}

/// Whether it is a quaternion as its smallest three components.
pub(crate) fn is_smallest_three(codec: &Descriptor) -> bool {
    let Descriptor::Struct(fields) = codec else { return false };
    let [largest, smallest] = &fields[..] else { return false };
    (largest.name(), smallest.name()) == ("largest", "smallest")
        && matches!(largest.codec(), Descriptor::Enum(members) if members.len() == 4)
        && matches!(smallest.codec(), Descriptor::Array { of, len: 3 } if is_fraction(of))
}

pub(crate) fn mistakes(var: &Declaration, layout: Layout) -> [(bool, &'static str); 8] {
    let RealTime { unreliable, priority, smooth, input } = var.real_time;
    let is_quaternion = |codec: &Descriptor| is_four_fractions(codec) || is_smallest_three(codec);
    [
        (
            var.no_sync && (unreliable || smooth.is_some() || priority.is_some()),
            "a no_sync var is never stored, so it cannot be unreliable or smooth, or have a priority",
        ),
        (
            priority.is_some_and(|priority| !(priority > 0.0 && (priority as f32).is_normal())),
            "a priority must be a positive number that fits a float",
        ),
        (smooth.is_some() && has_reference(&var.codec), "an entity or player cannot be smooth"),
        (
            matches!(smooth, Some(Blend::Degrees | Blend::Radians)) && !has_number(&var.codec),
            "smooth in degrees or radians needs a codec with a number in it",
        ),
        (
            smooth == Some(Blend::Rotation) && !var.codec.contains(&is_quaternion),
            "smooth as a rotation needs a quaternion: an array or struct of four floats",
        ),
        (
            input && !(var.no_sync && var.client_owned && var.reply.is_none()),
            "an input is a command with no reply: it must stay no_sync and client_owned",
        ),
        (
            input && var.codec.max_bits(layout).is_none_or(|bits| bits > 8 * INPUT_BYTES),
            "an input must take at most 64 bytes: use fewer bits, or a smaller max",
        ),
        (input && has_reference(&var.codec), "an input cannot hold an entity or player: send that in a command"),
    ]
}

pub(crate) fn warnings(var: &Declaration) -> [(bool, &'static str); 2] {
    let RealTime { unreliable, priority, .. } = var.real_time;
    [
        (
            unreliable && !var.no_sync && !rides_datagrams(var),
            "it stays reliable: datagrams carry no references, nothing that a client writes, \
             and nothing behind a filter or group",
        ),
        (priority.is_some() && !unreliable && !var.no_sync, "only an unreliable var has use for a priority"),
    ]
}

const RIDES_DATAGRAMS: u8 = 1;
const INPUT: u8 = 2;
const SMOOTH: u8 = 4;
const BLEND_SHIFT: u8 = 3;

/// An id and a byte of flags for each var that has any.
pub(crate) fn write_record(vars: &[Var]) -> Vec<u8> {
    let entry = |var: &Var| {
        let flags = (u8::from(var.rides_datagrams()) * RIDES_DATAGRAMS)
            | (u8::from(var.is_input()) * INPUT)
            | var.smooth().map_or(0, |blend| SMOOTH | (blend as u8) << BLEND_SHIFT);
        let [low, high] = var.id()?.to_le_bytes();
        (flags != 0).then_some([low, high, flags])
    };
    vars.iter().filter_map(entry).flatten().collect()
}

pub(crate) fn read_record(mut record: BitReader<'_>, vars: &mut BTreeMap<u16, RealTime>) -> Result<(), DecodeError> {
    while record.remaining() != 0 {
        let repeated = record.error(Fault::BadManifest);
        let (id, flags) = (record.read_uint(16)? as u16, record.read_uint(8)? as u8);
        let smooth = (flags & SMOOTH != 0).then(|| Blend::ALL[usize::from(flags >> BLEND_SHIFT & 3)]);
        let (unreliable, input) = (flags & RIDES_DATAGRAMS != 0, flags & INPUT != 0);
        if vars.insert(id, RealTime { unreliable, priority: None, smooth, input }).is_some() {
            return Err(repeated);
        }
    }
    Ok(())
}

/// Whether a sealed schema could have said this of the var.
pub(crate) fn is_consistent(var: &Var) -> bool {
    var.is_unreliable() == var.rides_datagrams()
        && !mistakes(var.declaration(), var.layout()).iter().any(|(applies, _)| *applies)
}
