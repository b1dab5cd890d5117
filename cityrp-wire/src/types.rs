//! The game types that have a codec of their own.

use crate::{BitReader, BitWriter, DecodeError, EncodeError, Fault, Sink};

macro_rules! triple {
    ($(#[$doc:meta])* $name:ident { $a:ident, $b:ident, $c:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name {
            #[doc = concat!("The ", stringify!($a), " component.")]
            pub $a: f32,
            #[doc = concat!("The ", stringify!($b), " component.")]
            pub $b: f32,
            #[doc = concat!("The ", stringify!($c), " component.")]
            pub $c: f32,
        }

        impl $name {
            /// From its components.
            pub const fn new($a: f32, $b: f32, $c: f32) -> Self {
                Self { $a, $b, $c }
            }
        }

        impl From<[f32; 3]> for $name {
            fn from([$a, $b, $c]: [f32; 3]) -> Self {
                Self { $a, $b, $c }
            }
        }

        impl From<$name> for [f32; 3] {
            fn from(value: $name) -> Self {
                [value.$a, value.$b, value.$c]
            }
        }
    };
}

triple! {
    /// A position or velocity, sent exactly. Small whole components take few bits.
    Vector { x, y, z }
}
triple! {
    /// An orientation in degrees, sent exactly. Small whole components take few bits.
    Angle { pitch, yaw, roll }
}
triple! {
    /// A direction. Components within ±1 are rounded to the nearest 1/2047, and others are sent exactly.
    Normal { x, y, z }
}

#[cfg(feature = "mint")]
macro_rules! mint_conversions {
    ($($ours:ident $theirs:ident,)*) => {$(
        impl From<mint::$theirs<f32>> for $ours {
            fn from(value: mint::$theirs<f32>) -> Self {
                Self::new(value.x, value.y, value.z)
            }
        }

        impl From<$ours> for mint::$theirs<f32> {
            fn from(value: $ours) -> Self {
                Self { x: value.x, y: value.y, z: value.z }
            }
        }
    )*};
}

#[cfg(feature = "mint")]
mint_conversions!(Vector Vector3, Vector Point3, Normal Vector3,);

/// A colour, in 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Color {
    /// Red.
    pub r: u8,
    /// Green.
    pub g: u8,
    /// Blue.
    pub b: u8,
    /// Opacity.
    pub a: u8,
}

impl From<[u8; 4]> for Color {
    fn from([r, g, b, a]: [u8; 4]) -> Self {
        Self { r, g, b, a }
    }
}

impl From<Color> for [u8; 4] {
    fn from(color: Color) -> Self {
        [color.r, color.g, color.b, color.a]
    }
}

/// The bare index of an entity. Inside a list or struct it outlives the entity, and then names the next one there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityRef(pub u32);

/// The bare index of a player, from 1. Inside a list or struct it outlives the player, so prefer a UserID there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlayerRef(pub u32);

impl EntityRef {
    pub(crate) fn write<S: Sink>(self, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        writer.write_uint(self.0.into(), writer.layout().entity_bits())
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        Ok(Self(reader.take(reader.layout().entity_bits())? as u32))
    }
}

impl PlayerRef {
    pub(crate) fn write<S: Sink>(self, writer: &mut BitWriter<S>) -> Result<(), EncodeError> {
        if !writer.layout().is_player(self.0) {
            return Err(EncodeError::OutOfRange);
        }
        writer.put(self.0.into(), writer.layout().player_bits())
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Result<Self, DecodeError> {
        let out_of_range = reader.error(Fault::OutOfRange);
        let index = reader.take(reader.layout().player_bits())? as u32;
        if reader.layout().is_player(index) { Ok(Self(index)) } else { Err(out_of_range) }
    }
}
