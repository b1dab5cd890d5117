//! Handles to entities and players, and the things that a var can be on.

use cityrp_manifest::__private::KeyCodec;
use cityrp_manifest::VarValue;
use cityrp_manifest::marker::{OnEntity, OnGlobals, OnPlayer, Unchecked};
use cityrp_wire::frame::Place;
use cityrp_wire::{Descriptor, EntityRef, Layout, PlayerRef, Value};

/// An entity, on the server or the client that gave out the handle. Once the entity is gone the handle is stale,
/// whoever takes its index next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity {
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

/// An [`Entity`] that is a player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Player(pub(crate) Entity);

/// The target of global vars.
#[derive(Clone, Copy, Debug)]
pub struct Globals;

/// A client's own player, even before the manifest has said which that is.
#[derive(Clone, Copy, Debug)]
pub struct Me;

impl Entity {
    /// Its index, which is the same on the server and on every client.
    pub const fn index(self) -> u32 {
        self.index
    }

    /// The handle as one number, never 0, for a binding to another language.
    ///
    /// It means something only to the server or client that gave the handle. Its layout may change in any release.
    pub const fn to_bits(self) -> u64 {
        (self.generation as u64) << 32 | self.index as u64
    }

    /// The handle that [`to_bits`](Self::to_bits) was given. Any other number gives `None`, or a handle that may be
    /// stale or another entity's.
    pub const fn from_bits(bits: u64) -> Option<Self> {
        if bits >> 32 == 0 { None } else { Some(Self { index: bits as u32, generation: (bits >> 32) as u32 }) }
    }

    /// The entity as a player, if its index is a player's slot.
    pub fn as_player(self, layout: Layout) -> Option<Player> {
        layout.is_player(self.index).then_some(Player(self))
    }

    pub(crate) const fn place(self) -> Place {
        Place::entity(self.index)
    }

    /// Whether it came before `generation` was given out. Generations wrap.
    pub(crate) fn is_older_than(self, generation: u32) -> bool {
        (self.generation.wrapping_sub(generation) as i32) < 0
    }
}

impl Player {
    /// Its index, from 1, which is the same on the server and on every client.
    pub const fn index(self) -> u32 {
        self.0.index
    }

    /// The player as an entity.
    pub const fn entity(self) -> Entity {
        self.0
    }

    pub(crate) const fn place(self) -> Place {
        self.0.place()
    }
}

macro_rules! conversions {
    ($($from:ty => $to:ty: |$value:ident| $convert:expr;)*) => {$(
        impl From<$from> for $to {
            fn from($value: $from) -> Self {
                $convert
            }
        }
    )*};
}

conversions! {
    Player => Entity: |player| player.0;
    Entity => EntityRef: |entity| Self(entity.index);
    Player => PlayerRef: |player| Self(player.index());
    Entity => Value: |entity| Self::Entity(entity.index);
    Player => Value: |player| Self::Player(player.index());
}

impl VarValue for Entity {
    const KEY_CODEC: KeyCodec<Self> = KeyCodec::handle(
        &Descriptor::Entity,
        |entity| (entity.index, entity.generation),
        |index, generation| Self { index, generation },
    );
}

impl VarValue for Player {
    const KEY_CODEC: KeyCodec<Self> = KeyCodec::handle(
        &Descriptor::Player,
        |player| (player.0.index, player.0.generation),
        |index, generation| Self(Entity { index, generation }),
    );
}

#[derive(Clone, Copy)]
pub enum Locator {
    Globals,
    Me,
    Handle(Entity),
}

pub trait Locate: Copy {
    fn locator(self) -> Locator;
}

/// What a var that is `On` something can be read from and set on: [`Globals`], an [`Entity`], a [`Player`] or [`Me`].
///
/// With an unchecked key it can also be an `Option<Entity>`, where `None` is the globals.
#[diagnostic::on_unimplemented(
    message = "this var cannot be on a `{Self}`",
    note = "a global is on `Globals`, a player's var on a `Player` or `Me`, and an entity's var on those or an `Entity`"
)]
pub trait Target<On>: Locate {}

macro_rules! targets {
    ($($type:ty: $($on:ident)*, |$value:pat_param| $locator:expr;)*) => {$(
        impl Locate for $type {
            #[inline(always)]
            fn locator(self) -> Locator {
                let $value = self;
                $locator
            }
        }

        impl Target<Unchecked> for $type {}
        $(impl Target<$on> for $type {})*
    )*};
}

targets! {
    Globals: OnGlobals, |_| Locator::Globals;
    Me: OnEntity OnPlayer, |_| Locator::Me;
    Entity: OnEntity, |entity| Locator::Handle(entity);
    Player: OnEntity OnPlayer, |player| Locator::Handle(player.0);
    Option<Entity>: , |entity| entity.map_or(Locator::Globals, Locator::Handle);
}
