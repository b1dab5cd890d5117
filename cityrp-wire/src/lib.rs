//! Bit-packed codecs and the message frames of the cityrp netvar format.
//!
//! Bits go least significant first and are never aligned, as in the Source engine's `bf_write`.
//!
//! - [`BitWriter`] and [`BitReader`] handle single fields.
//! - [`Codec`] packs Rust values, with no allocator if the type needs none.
//! - A [`Descriptor`] names a codec at run time, and reads and writes a dynamic `Value`.
//!
//! ```
//! use cityrp_wire::{BitReader, BitWriter};
//!
//! let mut buffer = [0; 8];
//! let mut writer = BitWriter::new(&mut buffer);
//! writer.write_uint(17, 5)?;
//! writer.write_int(-3, 4)?;
//! assert_eq!(writer.as_bytes(), [0xb1, 0x01]);
//!
//! let mut reader = BitReader::new(writer.as_bytes());
//! assert_eq!((reader.read_uint(5)?, reader.read_int(4)?), (17, -3));
//! reader.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod bit_str;
#[cfg(feature = "alloc")]
mod bits;
mod descriptor;
mod engine;
mod error;
#[cfg(feature = "alloc")]
#[doc(hidden)]
pub mod frame;
mod layout;
#[cfg(feature = "alloc")]
#[doc(hidden)]
pub mod patch;
mod reader;
mod scalar;
mod steps;
mod text;
mod typed;
mod types;
mod user_id;
#[cfg(feature = "alloc")]
mod utf8;
#[cfg(feature = "alloc")]
mod value;
mod width;
mod writer;

pub use bit_str::BitStr;
#[cfg(feature = "alloc")]
pub use bits::Bits;
#[cfg(feature = "alloc")]
pub use bytes::Bytes;
#[cfg(feature = "derive")]
pub use cityrp_codec_derive::Codec;
pub use descriptor::{Descriptor, DescriptorError, Field, Items, Member, Members, Name, Nested};
pub use error::{DecodeError, EncodeError, Fault};
#[cfg(feature = "glam")]
pub use glam;
pub use heapless;
pub use layout::{Layout, LayoutError};
pub use reader::BitReader;
#[cfg(feature = "alloc")]
pub use typed::to_bytes;
pub use typed::{Codec, CustomCodec, from_slice, from_slice_into, to_slice};
pub use types::{Angle, Color, EntityRef, Normal, PlayerRef, Vector};
pub use user_id::{is_later_user_id, wrap_user_id};
#[cfg(feature = "alloc")]
pub use value::{Table, Value};
pub use width::{signed_bits, unsigned_bits};
pub use writer::{BitWriter, Sink};

/// The limits of wire format version 1.
pub mod limits {
    /// The longest message.
    pub const MESSAGE_BYTES: usize = 65_533;
    /// The largest encoded value of a var. What is left of a message holds the headers.
    pub const VALUE_BYTES: usize = 65_000;
    /// The most that the values which one message patches may take together.
    pub const PATCHED_BYTES: usize = 1 << 18;
    /// The longest manifest, over all of its messages.
    pub const MANIFEST_BYTES: usize = 4 << 20;
    /// The most codecs and enum members in a manifest, nested ones included.
    pub const MANIFEST_CODECS: usize = 1 << 18;
    /// The most vars in a manifest, and the most entity classes.
    pub const VARS: usize = 16_384;
    /// The longest name of a var, class, field, case or enum member.
    pub const NAME_BYTES: usize = 255;
    /// The most members of an enum, fields of a struct or cases of a variant.
    pub const MEMBERS: usize = 4096;
    /// The most codecs inside one another.
    pub const CODEC_DEPTH: usize = 16;
    /// The most parts that a value of one codec can have, with every list full.
    pub const CODEC_PARTS: usize = 1 << 18;
    /// The most tables inside one another.
    pub const TABLE_DEPTH: usize = 32;
    /// The widest entity index.
    pub const ENTITY_BITS: u32 = 18;
}

/// What derived code and the sibling crates call. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::descriptor::hash_name;
    #[cfg(feature = "alloc")]
    pub use crate::typed::cases::{UnknownCase, case_of, case_value};
    pub use crate::typed::encoding::{Bounded, Each, Encoding, Own, Truncated, Width, With};
    pub use crate::typed::fractions::{ByBits, ByStep, Quantized, Wrapping};
    pub use crate::typed::fuse::{Packer, Unpacker};
    pub use crate::typed::shape::Shape;
    pub use crate::width::index_bits;
    pub use crate::{__if_alloc as if_alloc, DecodeError, Descriptor, EncodeError, Fault, Layout, Sink};
    pub use crate::{Field, Items, Member, Members, Name, Nested};
    // The trait without the derive of the same name, for a crate that has a derive of its own.
    #[cfg(feature = "alloc")]
    pub use crate::Value;
    pub use crate::typed::Codec;
}

/// Derived code cannot see this crate's features, so it asks through a macro.
#[cfg(feature = "alloc")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_alloc {
    ($($code:tt)*) => { $($code)* };
}

#[cfg(not(feature = "alloc"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_alloc {
    ($($code:tt)*) => {};
}
