//! What a server asks of the game during a flush.

use alloc::string::String;
use core::ops::Deref;

use cityrp_wire::frame::Place;

use crate::handle::Locator;
use crate::world::{Payload, decode};
use crate::{Entity, Player, Value, Var, VarKey, World};

/// The game's answers, lent to [`Server::flush`](crate::Server::flush). Keep them cheap and free of side effects.
///
/// `()` gives the default answers, and a closure `|query: &Query| bool` answers [`may_see`](Self::may_see).
pub trait Host {
    /// Whether the player may have this value of a `filter` var. By default nobody may.
    ///
    /// This is the one authority, for live changes, joins and resyncs alike. It is asked again when the value
    /// changes, or a var that the filter is declared to read. When anything else changes the answer, call
    /// [`Server::invalidate`](crate::Server::invalidate).
    fn may_see(&mut self, _query: &Query<'_>) -> bool {
        false
    }

    /// Whether to spare the player this change of an `omit` var. By default nobody is spared.
    fn omits(&mut self, _query: &Query<'_>) -> bool {
        false
    }

    /// Decides a claim that has passed its var's codec and validator. By default it is accepted.
    fn judge(&mut self, _claim: &Query<'_>) -> Verdict {
        Verdict::Accept
    }

    /// Scales how fast an entity's unreliable changes become urgent for the player. By default it is 1.
    ///
    /// It is asked only while the player's budget is short, about the changed var that has the highest priority.
    fn priority(&mut self, _query: &Query<'_>) -> f32 {
        1.0
    }
}

impl Host for () {}

impl<F: FnMut(&Query<'_>) -> bool> Host for F {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        self(query)
    }
}

/// What becomes of a claim.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is set.
    Accept,
    /// This is set instead.
    Rewrite(Value),
    /// Nothing is set, and the client is told this reason.
    Refuse(String),
}

/// Any host as one that can be `dyn`, whether or not it is already.
pub(super) struct Lent<'h, H: ?Sized>(pub(super) &'h mut H);

impl<H: Host + ?Sized> Host for Lent<'_, H> {
    fn may_see(&mut self, query: &Query<'_>) -> bool {
        self.0.may_see(query)
    }

    fn omits(&mut self, query: &Query<'_>) -> bool {
        self.0.omits(query)
    }

    fn judge(&mut self, claim: &Query<'_>) -> Verdict {
        self.0.judge(claim)
    }

    fn priority(&mut self, query: &Query<'_>) -> f32 {
        self.0.priority(query)
    }
}

/// Where the value in question is. Nothing is looked up until the host asks for it.
#[derive(Clone, Copy, Debug)]
pub(super) enum About<'a> {
    /// On the globals, or on the entity that is there.
    Live(Place),
    /// On an entity that has gone since the last flush.
    Departed(Entity),
    /// It is an event or a claim on this entity, or on the globals.
    Passing(Option<Entity>, Option<&'a Payload>),
}

impl About<'_> {
    #[inline]
    pub(super) fn subject(self, world: &World) -> Option<Entity> {
        match self {
            Self::Live(place) => world.store().entity(place),
            Self::Departed(entity) => Some(entity),
            Self::Passing(entity, _) => entity,
        }
    }
}

/// A question to the [`Host`] about one player and one value. It derefs to the [`World`], for reading other vars.
#[derive(Debug)]
pub struct Query<'a> {
    world: &'a World,
    player: Player,
    var: &'a Var,
    about: About<'a>,
}

impl<'a> Query<'a> {
    #[inline(always)]
    pub(super) fn new(world: &'a World, player: Player, var: &'a Var, about: About<'a>) -> Self {
        Self { world, player, var, about }
    }

    #[inline(always)]
    pub(super) fn move_to(&mut self, place: Place) {
        self.about = About::Live(place);
    }

    /// The player who would get the value, or who claims it.
    #[inline]
    pub fn viewer(&self) -> Player {
        self.player
    }

    /// The entity that the var is on, or `None` for a global. One that has just gone can still be read.
    #[inline]
    pub fn subject(&self) -> Option<Entity> {
        self.about.subject(self.world)
    }

    /// The entity that the var is on, if that is a player.
    pub fn subject_player(&self) -> Option<Player> {
        self.subject()?.as_player(self.var.layout())
    }

    /// The var.
    pub fn var(&self) -> &Var {
        self.var
    }

    /// Whether this is about the var of `key`.
    pub fn is(&self, key: impl VarKey) -> bool {
        key.name_hash() == self.var.name_hash()
    }

    /// The value, if this is about the var of `key` and it is not nil. For a dynamic one, pass [`var`](Self::var).
    pub fn value<K: VarKey>(&self, key: K) -> Option<K::Value> {
        let (world, var) = self.is(key).then_some((self.world, self.var))?;
        let value = match self.about {
            About::Live(place) => world.decode(key, var, world.store().value(place, var.slot())),
            About::Departed(entity) => world.read(Locator::Handle(entity), key),
            About::Passing(_, value) => decode(key, var, Some(value?.bits.as_bit_str()), |_| value?.referent),
        };
        value.ok()?
    }
}

impl Deref for Query<'_> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world
    }
}
