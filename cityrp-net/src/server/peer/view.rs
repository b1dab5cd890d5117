//! What the server knows of one client's copy of the world.
//!
//! Joining, resyncing, coming into view, invalidation and catching up all end here, as marks. So they merge, cost
//! bounded memory, and never send anything stale.

use alloc::boxed::Box;
use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::Place;

use super::marks::{Cells, Marks, Sweep};
use super::packing::Packing;
use crate::places::{ListedSet, PlaceSet, Word};
use crate::server::interest::{Interest, Rule};
use crate::server::state::ChangeSet;
use crate::world::Remap;
use crate::{Player, Scope, Var, World};

/// The kinds of paced work. They take turns at going first, so none can starve another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::server) enum Queue {
    /// Secret vars that the client may have gained.
    Grants,
    /// Entities that it has yet to get.
    Absent,
    /// Entities whose whole state it is due again.
    Stale,
    /// Other single vars.
    Marks,
}

/// What one flush has changed of the entities that exist for a client.
#[derive(Debug, Default)]
pub(in crate::server) struct Shift {
    /// They are new to the world, so the flush's changes are all of their state.
    pub(in crate::server) spawned: Vec<Word>,
    /// The client had them, and they no longer exist for it.
    pub(in crate::server) lost: Vec<Word>,
}

#[derive(Debug, Default)]
pub(in crate::server) struct View {
    /// The places that existed for the client at the last flush. It may hold references to any of them.
    shown: PlaceSet,
    /// Those whose entity it has been told of.
    known: ListedSet,
    /// Removals that are due.
    gone: PlaceSet,
    /// Those of them whose entity goes on existing.
    out_of_view: PlaceSet,
    /// What the client has been told that it owns besides its player, and whether that may be out of date.
    owned: PlaceSet,
    is_ownership_due: bool,
    /// A change was held back to save bandwidth, so a resync is due when the entity comes into range.
    missed: PlaceSet,
    /// Collections on those places that have been sent whole since the last such change, so a patch will do again.
    caught_up: Cells,
    absent: Sweep,
    stale: Sweep,
    grants: Marks,
    marks: Marks,
    /// The secret values that the client has. Only these are ever revoked.
    holds: Cells,
    /// Those that it may have lost the right to. They are never paced.
    suspects: Cells,
    /// Only under `compact`.
    packing: Option<Box<Packing>>,
    turn: u8,
    /// Until the first flush of a bootstrap, the generation that was next when that began.
    first_generation: Option<u32>,
    is_bootstrapping: bool,
}

/// Of the places in one word, those that a var can be on.
fn in_scope(var: &Var, at: u32) -> u64 {
    let below = |end: u32| match end.saturating_sub(64 * at) {
        64.. => u64::MAX,
        count => (1 << count) - 1,
    };
    match var.scope() {
        Scope::Global => below(1),
        Scope::Player | Scope::LocalPlayer => below(var.layout().max_players() + 2) & !below(2),
        _ => !below(1),
    }
}

/// The places in one word, but for the player's own.
fn others(player: Player, at: u32) -> Word {
    let own = Word::of(player.place());
    Word { at, bits: if at == own.at { !own.bits } else { u64::MAX } }
}

/// What it holds, and what it is due.
impl View {
    /// Whether the client was ever sent a manifest of this world.
    #[inline(always)]
    pub(in crate::server) fn is_started(&self) -> bool {
        !self.shown.is_empty()
    }

    #[inline(always)]
    pub(in crate::server) fn is_shown(&self, place: Place) -> bool {
        self.shown.contains(place)
    }

    #[inline(always)]
    pub(in crate::server) fn known(&self) -> &ListedSet {
        &self.known
    }

    #[inline(always)]
    pub(in crate::server) fn knows(&self, place: Place) -> bool {
        self.known.contains(place)
    }

    #[inline(always)]
    pub(in crate::server) fn knows_all(&self) -> bool {
        self.absent.is_empty()
    }

    /// Whether the whole state of `place` is due.
    #[inline]
    pub(in crate::server) fn lacks_state(&self, place: Place) -> bool {
        self.absent.places().contains(place) || self.stale.places().contains(place)
    }

    /// Whether it may have been spared the last change of a var that is not sent to all.
    pub(in crate::server) fn may_have_missed(&self, place: Place, slot: u16) -> bool {
        self.missed.contains(place) && !self.caught_up.contains(place, slot)
    }

    /// Of the places in one word, those whose whole state is due, and if asked those where it has been spared a change.
    pub(in crate::server) fn lagging(&self, at: u32, or_missed: bool) -> u64 {
        // These are mostly empty, and reading their words would miss the processor's cache.
        let bits = |set: &PlaceSet| if set.is_empty() { 0 } else { set.bits(at) };
        bits(self.absent.places()) | bits(self.stale.places()) | if or_missed { bits(&self.missed) } else { 0 }
    }

    #[inline(always)]
    pub(in crate::server) fn gone(&self) -> &PlaceSet {
        &self.gone
    }

    #[inline(always)]
    pub(in crate::server) fn out_of_view(&self) -> &PlaceSet {
        &self.out_of_view
    }

    /// The places whose whole state is due.
    pub(super) fn lacking_state(&self) -> [&PlaceSet; 2] {
        [self.absent.places(), self.stale.places()]
    }

    pub(in crate::server) fn owned(&self) -> &PlaceSet {
        &self.owned
    }

    #[inline(always)]
    pub(in crate::server) fn is_ownership_due(&self) -> bool {
        self.is_ownership_due
    }

    #[inline]
    pub(in crate::server) fn holds(&self, place: Place, slot: u16) -> bool {
        self.holds.contains(place, slot)
    }

    #[inline(always)]
    pub(in crate::server) fn suspects(&self) -> &Cells {
        &self.suspects
    }

    /// The single vars that are due in a queue of them.
    pub(in crate::server) fn marked(&self, queue: Queue) -> &Cells {
        if queue == Queue::Grants { self.grants.cells() } else { self.marks.cells() }
    }

    #[inline(always)]
    pub(in crate::server) fn has_grants(&self) -> bool {
        !self.grants.is_empty()
    }

    #[inline(always)]
    pub(in crate::server) fn has_paced_work(&self) -> bool {
        self.is_bootstrapping
            || self.has_grants()
            || !(self.absent.is_empty() && self.stale.is_empty() && self.marks.is_empty())
    }

    pub(in crate::server) fn has_work(&self) -> bool {
        self.has_paced_work() || !self.gone.is_empty() || !self.suspects.is_empty()
    }

    pub(in crate::server) fn is_bootstrapping(&self) -> bool {
        self.is_bootstrapping
    }

    pub(in crate::server) fn queued_entities(&self) -> usize {
        self.absent.places().len() + self.stale.places().len()
    }

    pub(in crate::server) fn queued_vars(&self) -> usize {
        self.grants.cells().len() + self.marks.cells().len() + self.suspects.len()
    }
}

/// Following the world.
impl View {
    /// Has every entity sent afresh. Removals stay due, in case the client has kept something.
    pub(super) fn start_bootstrap(&mut self, player: Player, world: &World) {
        let Self { shown, gone, .. } = core::mem::take(self);
        let first_generation = Some(world.store().next_generation());
        *self =
            Self { shown, gone, first_generation, is_bootstrapping: true, is_ownership_due: true, ..Self::default() };
        // The manifest itself tells of these two.
        for place in [Place::GLOBALS, player.place()] {
            self.shown.insert(place);
            self.known.add(Word::of(place));
        }
        self.shown.words().for_each(|word| self.absent.add(word));
    }

    /// Takes in what interest says has changed, once for each tick.
    #[inline(always)]
    pub(in crate::server) fn follow(
        &mut self,
        player: Player,
        interest: &Interest,
        changes: ChangeSet<'_>,
        shift: &mut Shift,
    ) {
        shift.spawned.clear();
        shift.lost.clear();
        if interest.has_news() || self.first_generation.is_some() {
            self.follow_news(player, interest, changes, shift);
        }
    }

    #[inline(never)]
    fn follow_news(&mut self, player: Player, interest: &Interest, changes: ChangeSet<'_>, shift: &mut Shift) {
        self.known.list_if_sparse();
        match self.first_generation {
            None => interest.shifted(player).for_each(|word| self.follow_word(word, player, interest, changes, shift)),
            Some(first_generation) => self.follow_all(first_generation, player, interest, changes, shift),
        }
        for word in interest.viewer(player).returned().words() {
            let due = word.and(self.missed.bits(word.at));
            self.missed.subtract(due);
            self.mark_stale(due);
        }
        for (slot, places) in interest.doubts(player).into_iter().flatten() {
            self.doubt(changes.world.var(slot), places, interest);
        }
    }

    #[inline(never)]
    fn follow_all(
        &mut self,
        first_generation: u32,
        player: Player,
        interest: &Interest,
        changes: ChangeSet<'_>,
        shift: &mut Shift,
    ) {
        for at in 0..=changes.world.store().highest_place().0 / 64 {
            let word = others(player, at).and(self.shown.bits(at) | interest.existing(player, at));
            if word.bits != 0 {
                self.follow_word(word, player, interest, changes, shift);
            }
        }
        self.first_generation = None;
        // Those that were there before the manifest are part of the bootstrap, and keep to its pace.
        let is_older =
            |&place: &Place| changes.world.store().entity(place).is_some_and(|it| it.is_older_than(first_generation));
        for word in &mut shift.spawned {
            word.places().filter(is_older).for_each(|place| word.bits &= !Word::of(place).bits);
        }
    }

    #[inline]
    fn follow_word(
        &mut self,
        word: Word,
        player: Player,
        interest: &Interest,
        changes: ChangeSet<'_>,
        shift: &mut Shift,
    ) {
        let (shown, existing) = (self.shown.bits(word.at), interest.existing(player, word.at));
        let left = word.and(shown & (!existing | changes.vacated.bits(word.at)));
        let entered = word.and(existing & (!shown | left.bits));
        if left.bits != 0 {
            left.and(self.known.bits(word.at)).add_to(&mut shift.lost);
            self.out_of_view.add(left.and(!changes.vacated.bits(word.at) & !self.gone.bits(word.at)));
            self.forget(left);
        }
        self.shown.add(entered);
        self.absent.add(entered);
        entered.and(changes.spawned.bits(word.at)).add_to(&mut shift.spawned);
        if self.first_generation.is_none() && changes.world.store().has_references() {
            entered
                .and(!changes.spawned.bits(word.at))
                .places()
                .for_each(|place| self.mark_references(place, interest, changes.world));
        }
        let owned = word.and(interest.viewer(player).owned().bits(word.at) & others(player, word.at).bits);
        self.is_ownership_due |= owned != word.and(self.owned.bits(word.at));
        // A claim must not fall back to a value that its new owner was spared the change of.
        self.mark_stale(owned.and(self.missed.bits(word.at) & !self.owned.bits(word.at)));
    }

    /// The references to an entity that has come into view were unset for the client until now.
    fn mark_references(&mut self, place: Place, interest: &Interest, world: &World) {
        for (holder, slot) in world.store().references_to(place).filter(|&(holder, _)| self.known.contains(holder)) {
            if interest.rule(slot).is_secret() {
                self.holds.subtract(slot, Word::of(holder));
                self.grants.add(slot, Word::of(holder));
            } else {
                self.marks.add(slot, Word::of(holder));
            }
        }
    }

    /// A client that never got such an entity is told of its removal too, since it may hold a reference.
    fn forget(&mut self, word: Word) {
        self.gone.add(word);
        self.shown.subtract(word);
        self.known.subtract(word);
        self.owned.subtract(word);
        self.packing.iter_mut().for_each(|packing| packing.warmth_mut().forget(word));
        self.unmark(word);
    }

    #[inline(always)]
    fn unmark(&mut self, word: Word) {
        self.absent.subtract(word);
        self.stale.subtract(word);
        self.missed.subtract(word);
        self.grants.subtract(word);
        self.marks.subtract(word);
        self.holds.subtract_everywhere(word);
        self.suspects.subtract_everywhere(word);
    }

    /// Has a var decided again on some places, or on all.
    fn doubt(&mut self, var: &Var, places: Option<&PlaceSet>, interest: &Interest) {
        let (slot, is_secret) = (var.slot(), interest.rule(var.slot()).is_secret());
        for word in places.unwrap_or(&self.known).words().take_while(|_| !var.is_no_sync()) {
            let known = word.and(self.known.bits(word.at) & in_scope(var, word.at));
            let bits_of = |places: Option<&PlaceSet>| places.map_or(0, |places| places.bits(word.at));
            if is_secret {
                let held = bits_of(self.holds.of(slot));
                // It has yet to be told of an earlier change of owner, and whatever was set since went to another.
                if interest.rule(slot) == Rule::Owner {
                    let behind = known.and(bits_of(self.suspects.of(slot)) & !self.absent.places().bits(word.at));
                    self.stale.add(behind);
                }
                self.suspects.add(slot, known.and(held));
                self.grants.add(slot, known.and(!held & bits_of(interest.secret_places(slot))));
            } else {
                // Even where it is unset: it may have been cleared while this client was spared the change.
                self.marks.add(slot, known);
            }
        }
    }

    /// Has the whole state of these places sent again, if the client has their entities.
    #[inline]
    pub(in crate::server) fn mark_stale(&mut self, word: Word) {
        self.stale.add(word.and(self.known.bits(word.at) & !self.absent.places().bits(word.at)));
    }

    pub(in crate::server) fn mark_all_stale(&mut self) {
        PlaceSet::clone(&self.known).words().for_each(|word| self.mark_stale(word));
    }

    /// Has the right to a held secret checked as soon as the client can be told.
    pub(in crate::server) fn suspect(&mut self, place: Place, slot: u16) {
        if self.holds(place, slot) {
            self.suspects.add(slot, Word::of(place));
        }
    }

    /// `interest` and `world` have reloaded already.
    pub(in crate::server) fn remap(&mut self, remap: &Remap, interest: &Interest) {
        self.caught_up.clear();
        let (grants, marks) = (core::mem::take(&mut self.grants), core::mem::take(&mut self.marks));
        let (holds, suspects) = (core::mem::take(&mut self.holds), core::mem::take(&mut self.suspects));
        for (old, new) in remap.pairs().filter(|(old, _)| old.id().is_some()) {
            let Some(var) = new.filter(|var| var.id().is_some() && interest.rule(var.slot()).is_secret()) else {
                continue;
            };
            let was_secret = old.audience().is_secret() || old.scope() == Scope::LocalPlayer;
            let has_other_audience = (old.audience(), old.scope()) != (var.audience(), var.scope());
            let held = if was_secret { holds.of(old.slot()) } else { Some(&*self.known) };
            for word in held.iter().flat_map(|places| places.words()) {
                // Of a var that was public, the client may have a value that the server has cleared since.
                let set = interest.secret_places(var.slot()).map_or(0, |places| places.bits(word.at));
                let behind = self.missed.bits(word.at) | self.stale.places().bits(word.at);
                let word = word.and(in_scope(var, word.at) & if was_secret { u64::MAX } else { set | behind });
                self.holds.add(var.slot(), word);
                self.suspects.add(var.slot(), word.and(if has_other_audience { u64::MAX } else { 0 }));
            }
        }
        for (slot, places) in [grants.cells(), marks.cells(), &suspects].into_iter().flat_map(Cells::iter) {
            if let Some(var) = remap.new_var(slot).filter(|var| var.id().is_some()) {
                self.doubt(var, Some(places), interest);
            }
        }
    }
}

/// What it has under `compact`.
impl View {
    /// A flush holds it while it queues the client's messages, and then [puts it back](Self::put_packing).
    #[inline]
    pub(in crate::server) fn take_packing(&mut self) -> Box<Packing> {
        self.packing.take().unwrap_or_default()
    }

    #[inline]
    pub(in crate::server) fn put_packing(&mut self, packing: Box<Packing>) {
        self.packing = Some(packing);
    }

    pub(in crate::server) fn book_version(&self) -> u32 {
        self.packing.as_ref().map_or(0, |packing| packing.book_version())
    }

    pub(in crate::server) fn record_saving(&mut self, bytes: u64) {
        self.packing.iter_mut().for_each(|packing| packing.record_saving(bytes));
    }

    pub(in crate::server) fn restart_packing(&mut self) {
        self.packing.iter_mut().for_each(|packing| packing.start_over());
    }
}

/// Taking turns.
impl View {
    /// The queues, in the order in which they are served this time.
    pub(in crate::server) fn queues(&self) -> [Queue; 4] {
        let mut queues = [Queue::Grants, Queue::Absent, Queue::Stale, Queue::Marks];
        queues.rotate_left(usize::from(self.turn % 4));
        queues
    }

    /// Only bytes that were sent may cause this, or the order would betray a secret.
    pub(in crate::server) fn pass_turn(&mut self) {
        self.turn = self.turn.wrapping_add(1);
    }

    #[inline(always)]
    pub(in crate::server) fn next_in(&mut self, queue: Queue) -> Option<Place> {
        match queue {
            Queue::Grants => self.grants.advance(),
            Queue::Absent => self.absent.advance(),
            Queue::Stale => self.stale.advance(),
            Queue::Marks => self.marks.advance(),
        }
    }
}

/// Recording what was really sent.
impl View {
    /// Has a place removed, although the client may not have been shown what was there.
    pub(in crate::server) fn owe_removal(&mut self, place: Place) {
        self.gone.insert(place);
    }

    #[inline]
    pub(in crate::server) fn record_removals(&mut self, word: Word) {
        self.gone.subtract(word);
        self.out_of_view.subtract(word);
    }

    pub(in crate::server) fn record_ownership(&mut self, told: impl Iterator<Item = (Place, bool)>, is_all: bool) {
        told.for_each(|(place, is_owned)| _ = self.owned.set(place, is_owned));
        self.is_ownership_due = !is_all;
    }

    #[inline]
    pub(in crate::server) fn record_creations(&mut self, word: Word) {
        self.known.add(word);
        self.absent.subtract(word);
    }

    #[inline]
    pub(in crate::server) fn record_misses(&mut self, word: Word) {
        self.missed.add(word);
        self.caught_up.subtract_everywhere(word);
    }

    pub(in crate::server) fn record_catching_up(&mut self, place: Place, slot: u16) {
        if self.missed.contains(place) {
            self.caught_up.add(slot, Word::of(place));
        }
    }

    #[inline]
    pub(in crate::server) fn record_secret(&mut self, place: Place, slot: u16, is_held: bool) {
        if is_held { self.holds.add(slot, Word::of(place)) } else { self.holds.subtract(slot, Word::of(place)) }
    }

    /// Every suspect has been checked, and these were revoked.
    pub(in crate::server) fn record_revocations(&mut self, revoked: &[(u16, Word)]) {
        revoked.iter().for_each(|&(slot, word)| self.holds.subtract(slot, word));
        self.suspects.clear();
    }

    #[inline(always)]
    pub(in crate::server) fn record_whole(&mut self, place: Place, secrets: &[u16]) {
        self.unmark(Word::of(place));
        self.known.add(Word::of(place));
        secrets.iter().for_each(|&slot| self.record_secret(place, slot, true));
    }

    /// The marks of one queue on a place have been decided, and these were sent.
    pub(in crate::server) fn record_marked(&mut self, queue: Queue, place: Place, sent: &[(u16, Option<BitStr<'_>>)]) {
        if queue == Queue::Grants {
            self.grants.subtract(Word::of(place));
            sent.iter().for_each(|&(slot, _)| self.record_secret(place, slot, true));
        } else {
            self.marks.subtract(Word::of(place));
        }
    }

    /// Returns whether a bootstrap has ended just now: the client has been sent every entity that exists for it.
    pub(in crate::server) fn end_bootstrap(&mut self) -> bool {
        self.absent.is_empty() && core::mem::take(&mut self.is_bootstrapping)
    }
}
