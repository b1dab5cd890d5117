//! What a flush asks of the game.

use std::ops::Deref;

use bevy_ecs::prelude::*;
use cityrp_net::{Host, Verdict};

use crate::EntityMap;
use crate::kind::Place;
use crate::protocol::{Protocol, Ruling};

/// A question about one player and one value. It derefs to cityrp's `Query`, whose `value` is the one in question.
#[non_exhaustive]
pub struct Question<'a> {
    /// The game, without its [`NetServer`](crate::NetServer).
    pub world: &'a World,
    /// The player who would get the value, or who claims it.
    pub player: Entity,
    /// What the var is on. It is `None` for a global, and for an entity that has just been despawned.
    pub entity: Option<Entity>,
    query: &'a cityrp_net::Query<'a>,
}

impl<'a> Deref for Question<'a> {
    type Target = cityrp_net::Query<'a>;

    fn deref(&self) -> &Self::Target {
        self.query
    }
}

pub(super) struct GameHost<'a> {
    world: &'a World,
    protocol: &'a Protocol,
    map: &'a EntityMap,
    /// The kind, the position and the place of each field that a claim may have changed.
    claims: Vec<(usize, usize, Place)>,
}

impl<'a> GameHost<'a> {
    pub(super) fn new(world: &'a World, protocol: &'a Protocol, map: &'a EntityMap) -> Self {
        Self { world, protocol, map, claims: Vec::new() }
    }

    pub(super) fn into_claims(self) -> Vec<(usize, usize, Place)> {
        self.claims
    }

    fn ask<T>(&self, query: &cityrp_net::Query<'_>, ask: impl Fn(&Ruling, &Question<'_>) -> Option<T>) -> Option<T> {
        let rulings = &self.protocol.use_of(query.var().name_hash())?.rulings;
        let (player, entity) = (self.map.entity(query.viewer())?, query.subject().and_then(|it| self.map.entity(it)));
        let question = Question { world: self.world, player, entity, query };
        rulings.iter().rev().find_map(|ruling| ask(ruling, &question))
    }
}

/// The answer of the var's last ruling of this variant, if it has one.
macro_rules! ask {
    ($host:expr, $query:expr, $variant:ident) => {
        $host
            .ask($query, |ruling, question| if let Ruling::$variant(ask) = ruling { Some(ask(question)) } else { None })
    };
}

impl Host for GameHost<'_> {
    fn may_see(&mut self, query: &cityrp_net::Query<'_>) -> bool {
        ask!(self, query, MaySee).unwrap_or(false)
    }

    fn omits(&mut self, query: &cityrp_net::Query<'_>) -> bool {
        ask!(self, query, Omits).unwrap_or(false)
    }

    fn judge(&mut self, claim: &cityrp_net::Query<'_>) -> Verdict {
        let place = claim.subject().and_then(|handle| Some((self.map.entity(handle)?, handle)));
        let field = self.protocol.use_of(claim.var().name_hash()).and_then(|it| it.field);
        // A client must not be able to add a component, nor to pass by a judge.
        let lacks = |(kind, _): (usize, usize)| !(self.protocol.kinds[kind].is_on)(self.world, place.map(|it| it.0));
        if field.is_some_and(lacks) || self.map.entity(claim.viewer()).is_none() {
            return Verdict::Refuse("the entity has no such component".into());
        }
        let verdict = ask!(self, claim, Judge).unwrap_or(Verdict::Accept);
        if let Some((kind, position)) = field.filter(|_| !matches!(verdict, Verdict::Refuse(_))) {
            self.claims.push((kind, position, place));
        }
        verdict
    }

    fn priority(&mut self, query: &cityrp_net::Query<'_>) -> f32 {
        ask!(self, query, Priority).unwrap_or(1.0)
    }
}
