//! The state of one entity for one client, whole or in part.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::{GroupMode, Place, ResyncWriter};

use crate::server::host::About;
use crate::server::interest::{Access, Interest};
use crate::server::peer::{Queue, View};
use crate::world::{Remains, Row, referent};
use crate::{Entity, Player, World};

/// The size of a group of all that a row holds, if everyone gets just that and it fits one message.
#[inline(always)]
pub(in crate::server) fn public_size(interest: &Interest, world: &World, row: &Row) -> Option<(usize, usize)> {
    let (mut count, mut value_bits) = (0, 0);
    for (slot, value) in row.values() {
        interest.is_same_for_all(slot).then_some(())?;
        (count, value_bits) = (count + 1, value_bits + value.len());
    }
    ResyncWriter::size_of(world.schema().format(), count, value_bits)
}

/// The entries of a Resync group.
#[derive(Debug, Default)]
pub(in crate::server) struct Group<'a> {
    entries: Vec<(u16, Option<BitStr<'a>>)>,
    /// The slots of those that are secret values.
    secrets: Vec<u16>,
    /// A reference is left out because a removal that is still due would clear it, so the entity is due again.
    is_lacking: bool,
}

impl<'a> Group<'a> {
    #[inline(always)]
    pub(in crate::server) fn entries(&self) -> &[(u16, Option<BitStr<'a>>)] {
        &self.entries
    }

    #[inline(always)]
    pub(in crate::server) fn secrets(&self) -> &[u16] {
        &self.secrets
    }

    #[inline(always)]
    pub(in crate::server) fn is_lacking(&self) -> bool {
        self.is_lacking
    }

    /// All that a player may know of what is at a place.
    #[inline(always)]
    pub(in crate::server) fn plan_whole(
        &mut self,
        access: &mut Access<'a>,
        (player, view): (Player, &View),
        (place, row): (Place, &'a Row),
    ) -> GroupMode {
        let mut is_lacking = false;
        self.list(access, player, (About::Live(place), row), |to| {
            let waits = view.gone().contains(to);
            is_lacking |= waits && view.is_shown(to);
            view.is_shown(to) && !waits
        });
        self.is_lacking = is_lacking;
        self.mode(access.state().world(), place, view.knows(place))
    }

    /// The same of an entity that has gone. `has` says whether the client has, or will get, what a reference meant.
    pub(in crate::server) fn plan_departed(
        &mut self,
        access: &mut Access<'a>,
        player: Player,
        (entity, remains): (Entity, &'a Remains),
        has: impl Fn(Entity) -> bool,
    ) -> GroupMode {
        let resolves = |to: Place| remains.referent(to).is_some_and(|meant| meant == entity || has(meant));
        self.list(access, player, (About::Departed(entity), remains.row()), resolves);
        self.mode(access.state().world(), entity.place(), has(entity))
    }

    /// The single vars that are due on a place.
    pub(in crate::server) fn plan_marked(
        &mut self,
        access: &mut Access<'a>,
        (player, view): (Player, &View),
        queue: Queue,
        (place, row): (Place, &'a Row),
    ) {
        let world = access.state().world();
        self.entries.clear();
        for slot in view.marked(queue).slots_on(place) {
            let is_shown = |&value: &BitStr<'_>| referent(world.var(slot), value).is_none_or(|to| view.is_shown(to));
            let value = row.get(slot).filter(is_shown);
            let is_news = queue == Queue::Marks
                || (value.is_some() && !view.holds(place, slot) && access.may_know(player, slot, About::Live(place)));
            self.entries.extend(is_news.then_some((slot, value)));
        }
    }

    #[inline(always)]
    fn list(
        &mut self,
        access: &mut Access<'a>,
        player: Player,
        (about, row): (About<'_>, &'a Row),
        mut resolves: impl FnMut(Place) -> bool,
    ) {
        let (world, interest) = (access.state().world(), access.interest());
        self.entries.clear();
        self.secrets.clear();
        for (slot, value) in row.values() {
            let is_secret = interest.rule(slot).is_secret();
            if (!is_secret || access.may_know(player, slot, about))
                && referent(world.var(slot), value).is_none_or(&mut resolves)
            {
                self.entries.push((slot, Some(value)));
                self.secrets.extend(is_secret.then_some(slot));
            }
        }
    }

    #[inline(always)]
    fn mode(&mut self, world: &World, place: Place, is_known: bool) -> GroupMode {
        if !is_known {
            return GroupMode::Creation;
        }
        if ResyncWriter::fits_one_message(world.schema().format(), &self.entries) {
            return GroupMode::Complete;
        }
        // A first part marked complete would blank the rest for a moment, so every other var is cleared by name.
        let mut values = core::mem::take(&mut self.entries).into_iter().peekable();
        let here =
            world.schema().vars().iter().filter(|var| !var.is_no_sync() && var.scope().admits(place, var.layout()));
        let entry = |id| values.next_if(|entry| entry.0 == id).unwrap_or((id, None));
        self.entries.extend(here.filter_map(|var| var.id()).map(entry));
        GroupMode::Partial
    }
}
