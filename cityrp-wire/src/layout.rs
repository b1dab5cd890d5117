//! The widths that depend on the game.

use crate::{limits, unsigned_bits};

/// How many players and entities a game has, which decides the width of their indexes.
///
/// The default has 128 players, 13-bit entity indexes and 16-bit UserIDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    max_players: u16,
    entity_bits: u8,
    user_id_bits: u8,
}

/// Why a [`Layout`] is impossible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LayoutError {
    /// The width of entity indexes is out of range.
    #[error("entity_bits must be 1 to {}", limits::ENTITY_BITS)]
    EntityBits,
    /// There are no players, or more than there are entity indexes.
    #[error("max_players must be 1 to 65535, and fit in entity_bits")]
    MaxPlayers,
    /// The width of UserIDs is out of range.
    #[error("user_id_bits must be 1 to 32")]
    UserIdBits,
}

impl Layout {
    /// The default layout, as a constant.
    pub const DEFAULT: Self = Self { max_players: 128, entity_bits: 13, user_id_bits: 16 };
    pub(crate) const WIDEST: Self =
        Self { max_players: u16::MAX, entity_bits: limits::ENTITY_BITS as u8, user_id_bits: 32 };

    /// Players take the indexes `1..=max_players` of the `2^entity_bits` that there are.
    pub const fn new(max_players: u32, entity_bits: u32) -> Result<Self, LayoutError> {
        if entity_bits == 0 || entity_bits > limits::ENTITY_BITS {
            return Err(LayoutError::EntityBits);
        }
        if max_players == 0 || max_players > u16::MAX as u32 || max_players >> entity_bits != 0 {
            return Err(LayoutError::MaxPlayers);
        }
        Ok(Self { max_players: max_players as u16, entity_bits: entity_bits as u8, ..Self::DEFAULT })
    }

    /// The same layout with UserIDs sent modulo `2^bits`.
    pub const fn with_user_id_bits(self, bits: u32) -> Result<Self, LayoutError> {
        if bits == 0 || bits > 32 {
            return Err(LayoutError::UserIdBits);
        }
        Ok(Self { user_id_bits: bits as u8, ..self })
    }

    /// The highest player index.
    #[inline]
    pub const fn max_players(self) -> u32 {
        self.max_players as u32
    }

    /// The width of an entity index.
    #[inline]
    pub const fn entity_bits(self) -> u32 {
        self.entity_bits as u32
    }

    /// The width of a player index.
    #[inline]
    pub const fn player_bits(self) -> u32 {
        unsigned_bits(self.max_players as u64)
    }

    /// The width of a UserID.
    #[inline]
    pub const fn user_id_bits(self) -> u32 {
        self.user_id_bits as u32
    }

    /// Whether `index` is a player's.
    #[inline]
    pub const fn is_player(self, index: u32) -> bool {
        index >= 1 && index <= self.max_players()
    }

    /// Whether `index` is an entity's, players included.
    #[inline]
    pub const fn is_entity(self, index: u32) -> bool {
        index >> self.entity_bits == 0
    }
}

impl Default for Layout {
    fn default() -> Self {
        Self::DEFAULT
    }
}
