//! What is true: the world, and what has happened to it since the last flush. It knows nothing of clients.

mod debounce;
mod emissions;
mod history;
mod journal;
mod outlines;
mod patches;
mod roster;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::{Creation, Place};
use cityrp_wire::patch::Outline;
use cityrp_wire::{BitStr, Bits};

pub use self::debounce::DebounceWindow;
use self::debounce::{Debouncer, Released};
pub(super) use self::emissions::{Emission, Emissions, Grave};
pub(super) use self::history::{History, is_for_owner};
use self::journal::Journal;
pub(super) use self::journal::{Changed, Earlier};
use self::outlines::Outlines;
pub(super) use self::patches::Patches;
use self::roster::Roster;
use super::events::ServerEvent;
use crate::event::Origin;
use crate::places::PlaceSet;
use crate::queue::EventQueue;
use crate::world::{Remap, Snapshot};
use crate::{Change, Entity, LifecycleError, Outcome, Player, Schema, Session, Tick, Var, VarError, World};

/// What has happened since the last flush, and the world that it has led to.
#[derive(Clone, Copy)]
pub(super) struct ChangeSet<'a> {
    pub(super) world: &'a World,
    /// By place and then slot.
    pub(super) cells: &'a [Changed],
    /// The places whose occupant is new.
    pub(super) spawned: &'a PlaceSet,
    /// The places that have lost an occupant, whether or not they have another by now.
    pub(super) vacated: &'a PlaceSet,
    pub(super) events: &'a Emissions,
    journal: &'a Journal,
}

impl<'a> ChangeSet<'a> {
    #[inline]
    pub(super) fn cell(&self, place: Place, slot: u16) -> Option<&'a Changed> {
        self.cells.binary_search_by_key(&(place, slot), |cell| (cell.place, cell.slot)).ok().map(|at| &self.cells[at])
    }

    #[inline(always)]
    pub(super) fn earlier(&self, cell: &Changed) -> Earlier<'a> {
        self.journal.earlier(cell)
    }

    /// What a reference named at the last flush.
    pub(super) fn old_referent(&self, cell: &Changed) -> Option<Place> {
        let Earlier::Value(mut old) = self.earlier(cell) else { return None };
        old.read_uint(old.remaining() as u32).ok().map(|index| Place::entity(index as u32))
    }
}

#[derive(Debug)]
pub(super) struct State {
    world: World,
    journal: Journal,
    changed: Vec<Changed>,
    outlines: Outlines,
    patches: Patches,
    history: History,
    debouncer: Debouncer,
    roster: Roster,
    /// Of the entities that are no players.
    owners: BTreeMap<Place, Player>,
    emissions: Emissions,
    reports: EventQueue<ServerEvent>,
    /// Calls that were pushed out of the reports, whose clients have yet to be told.
    lost_calls: Vec<Origin>,
    flushes: u64,
    now: Duration,
}

impl State {
    pub(super) fn new(schema: Schema, session: Session, report_bytes: usize, flushes: u64) -> Self {
        Self {
            history: History::new(&schema),
            world: World::new(schema, session, 1),
            journal: Journal::default(),
            changed: Vec::new(),
            outlines: Outlines::default(),
            patches: Patches::default(),
            debouncer: Debouncer::default(),
            roster: Roster::default(),
            owners: BTreeMap::new(),
            emissions: Emissions::default(),
            reports: EventQueue::new(report_bytes),
            lost_calls: Vec::new(),
            flushes,
            now: Duration::ZERO,
        }
    }

    #[inline(always)]
    pub(super) fn world(&self) -> &World {
        &self.world
    }

    /// The time of the last flush.
    pub(super) fn now(&self) -> Duration {
        self.now
    }

    pub(super) fn tick(&self) -> Tick {
        Tick::new(self.flushes, self.now)
    }

    pub(super) fn report(&mut self, event: ServerEvent) {
        let heap_bytes = event.heap_bytes();
        self.reports
            .push(event, heap_bytes, |lost| self.lost_calls.extend(lost.origin().filter(|it| it.call.is_some())));
    }

    pub(super) fn take_lost_calls(&mut self) -> Vec<Origin> {
        core::mem::take(&mut self.lost_calls)
    }

    pub(super) fn poll_report(&mut self) -> Option<ServerEvent> {
        self.reports.pop()
    }

    pub(super) fn reports_dropped(&self) -> u64 {
        self.reports.dropped()
    }

    /// The player who owns the entity at `place`. A player owns itself.
    #[inline]
    pub(super) fn owner(&self, place: Place) -> Option<Player> {
        self.world.player(place.index()?).or_else(|| self.owners.get(&place).copied())
    }

    /// Returns the last owner.
    pub(super) fn set_owner(
        &mut self,
        entity: Entity,
        owner: Option<Player>,
    ) -> Result<Option<Player>, LifecycleError> {
        match owner {
            _ if self.world.schema().layout().is_player(entity.index()) => {
                Err(LifecycleError::NotAnEntityIndex(entity.index()))
            }
            Some(owner) => Ok(self.owners.insert(entity.place(), owner)),
            None => Ok(self.owners.remove(&entity.place())),
        }
    }

    /// Whether the place has lost an occupant since the last flush.
    pub(super) fn is_vacated(&self, place: Place) -> bool {
        self.roster.vacated().contains(place)
    }
}

/// Values.
impl State {
    /// Sets a value that has passed every check: now if its var is quiet, and otherwise when its window closes.
    #[inline(always)]
    pub(super) fn set(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) -> Outcome {
        match self.world.var(slot).debounce() {
            None => Outcome { changed: self.apply(place, slot, value), ..Outcome::default() },
            Some((interval, _)) => self.debounce(place, slot, value, interval),
        }
    }

    /// Sets a value at once, and drops any that was waiting.
    pub(super) fn overwrite(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) {
        self.debouncer.cancel(place, slot);
        self.apply(place, slot, value);
    }

    /// Whether a value is waiting for its window to close.
    pub(super) fn is_waiting(&self, place: Place, slot: u16) -> bool {
        self.debouncer.pending(place, slot).is_some()
    }

    /// The value that waits, or else the one that is set.
    pub(super) fn latest(&self, place: Place, var: &Var) -> Option<BitStr<'_>> {
        match self.debouncer.pending(place, var.slot()) {
            Some(pending) => self.world.current(var, pending),
            None => self.world.store().value(place, var.slot()),
        }
    }

    pub(super) fn debounce_windows(&self) -> impl Iterator<Item = DebounceWindow> {
        self.debouncer.windows(&self.world)
    }

    /// With no recipients it is for its var's whole audience.
    pub(super) fn emit(&mut self, event: Emission, recipients: Option<impl Iterator<Item = Player>>) {
        let var = self.world.var(event.slot);
        self.emissions.push(event, var, recipients);
    }

    #[inline(always)]
    fn apply(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        if self.world.var(slot).reports_changes() {
            return self.apply_and_report(place, slot, value);
        }
        self.journal.put(&mut self.world, place, slot, value)
    }

    #[inline(never)]
    fn apply_and_report(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>) -> bool {
        self.reporting(place, slot, |state| state.journal.put(&mut state.world, place, slot, value))
    }

    fn reporting<T>(&mut self, place: Place, slot: u16, change: impl FnOnce(&mut Self) -> T) -> T {
        let old = self.world.reading(place, self.world.var(slot));
        let changed = change(self);
        if let Some(change) = self.world.change_since(place, self.world.var(slot), old) {
            self.report(ServerEvent::Changed(change));
        }
        changed
    }

    #[inline(never)]
    fn debounce(&mut self, place: Place, slot: u16, value: Option<BitStr<'_>>, interval: Duration) -> Outcome {
        if self.debouncer.is_open(place, slot) {
            // Setting it back to what it is leaves nothing to wait for.
            let differs = self.world.store().value(place, slot) != value;
            match differs {
                true => self.debouncer.defer(place, slot, self.world.capture(self.world.var(slot), value)),
                false => self.debouncer.cancel(place, slot),
            }
            return Outcome { deferred: differs, ..Outcome::default() };
        }
        let changed = self.apply(place, slot, value);
        if changed {
            self.debouncer.dispatch(place, slot, interval);
        }
        Outcome { changed, ..Outcome::default() }
    }

    fn apply_released(&mut self, released: Vec<Released>) {
        for (place, slot, value) in released {
            self.apply(place, slot, self.world.current(self.world.var(slot), value.as_ref()));
        }
    }
}

/// Collections.
impl State {
    /// Makes a stored collection ready to be edited in place. Returns whether there is one.
    pub(super) fn outline(&mut self, place: Place, slot: u16) -> bool {
        self.outlines.make(&mut self.world, place, slot)
    }

    /// A collection that is ready for that.
    pub(super) fn outlined(&self, place: Place, slot: u16) -> Option<(BitStr<'_>, &Outline)> {
        self.world.store().value(place, slot).zip(self.outlines.outline(&self.world, place, slot))
    }

    /// Makes an edit that has passed every check, as [`Outline::splice`] does. Its var has no debounce.
    pub(super) fn splice(&mut self, place: Place, slot: u16, at: (usize, bool), element: BitStr<'_>) {
        let splice = |state: &mut Self| {
            state.outlines.splice((&mut state.world, &mut state.journal), (place, slot), at, element)
        };
        if self.world.var(slot).reports_changes() { self.reporting(place, slot, splice) } else { splice(self) }
    }

    /// Works out [`patches`](Self::patches), once after the flush's [`gather`](Self::gather).
    pub(super) fn find_patches(&mut self) {
        self.patches.find((&self.world, &self.journal, &self.outlines), &mut self.changed);
    }

    #[inline(always)]
    pub(super) fn patches(&self) -> &Patches {
        &self.patches
    }
}

/// Entities.
impl State {
    pub(super) fn free_index(&self) -> Result<u32, LifecycleError> {
        self.roster.free_index(&self.world)
    }

    /// The lowest free slot, and a UserID for it.
    pub(super) fn free_slot(&self) -> Result<(u32, u32), LifecycleError> {
        let layout = self.world.schema().layout();
        let index = (1..=layout.max_players()).find(|&index| self.world.entity(index).is_none());
        index.map(|index| (index, self.roster.free_user_id(index, &self.world))).ok_or(LifecycleError::Full)
    }

    pub(super) fn join(&mut self, index: u32, user_id: u32) -> Result<Player, LifecycleError> {
        if !self.world.schema().layout().is_player(index) {
            return Err(LifecycleError::NotAPlayerIndex(index));
        }
        self.occupy(index, user_id, 0).map(Player)
    }

    pub(super) fn spawn(&mut self, index: u32, class: Option<&str>) -> Result<Entity, LifecycleError> {
        let schema = self.world.schema();
        if schema.layout().is_player(index) || !schema.layout().is_entity(index) {
            return Err(LifecycleError::NotAnEntityIndex(index));
        }
        let number = |name: &str| match schema.classes().binary_search_by(|known| known.as_str().cmp(name)) {
            Ok(position) => Ok(position as u16 + 1),
            Err(_) => Err(LifecycleError::UnknownClass(name.into())),
        };
        self.occupy(index, 0, class.map_or(Ok(0), number)?)
    }

    fn occupy(&mut self, index: u32, user_id: u32, class: u16) -> Result<Entity, LifecycleError> {
        if self.world.entity(index).is_some() {
            return Err(LifecycleError::Taken(index));
        }
        self.roster.occupy(index, user_id, self.world.schema().layout());
        Ok(self.world.occupy(Creation { place: Place::entity(index), user_id, class }))
    }

    /// Removes a live entity. If an event has named it, `viewers` is asked for whom it exists.
    pub(super) fn despawn(&mut self, entity: Entity, viewers: impl FnOnce(&Self) -> PlaceSet) {
        let place = entity.place();
        let grave = self.emissions.names(place).then(|| Grave {
            viewers: viewers(self),
            later_generation: self.world.store().next_generation(),
            owner: self.owner(place),
            is_new: self.roster.spawned().contains(place),
        });
        let others = self.world.store().references_to(place).filter(|&(holder, _)| holder != place);
        for (holder, slot) in others.collect::<Vec<_>>() {
            self.apply(holder, slot, None);
        }
        self.debouncer.forget(place);
        self.outlines.forget(place);
        match entity.as_player(self.world.schema().layout()) {
            Some(player) => self.owners.retain(|_, owner| *owner != player),
            None => drop(self.owners.remove(&place)),
        }
        self.roster.vacate(entity.index());
        self.history.vacate(place);
        let remains = self.world.vacate(place);
        if let Some(grave) = grave {
            self.emissions.bury(entity, grave);
            self.world.departed().keep(entity, remains);
        }
    }
}

/// Ticks.
impl State {
    /// Moves the clock on for a flush, and returns by how much.
    pub(super) fn start_tick(&mut self, now: Duration) -> Duration {
        let elapsed = now.saturating_sub(self.now);
        (self.flushes, self.now) = (self.flushes + 1, self.now.max(now));
        elapsed
    }

    /// Applies the values whose debounce windows have closed.
    pub(super) fn release_debounced(&mut self) {
        let released = self.debouncer.advance(self.now, &self.world);
        self.apply_released(released);
    }

    /// Works out [`changes`](Self::changes), and lets the host read the entities that events have outlived.
    pub(super) fn gather(&mut self) {
        self.journal.list(&self.world, &mut self.changed);
        self.emissions.sort();
        self.world.departed().open();
    }

    /// As of the last [`gather`](Self::gather).
    #[inline]
    pub(super) fn changes(&self) -> ChangeSet<'_> {
        let Self { world, changed: cells, roster, emissions: events, journal, .. } = self;
        ChangeSet { world, cells, spawned: roster.spawned(), vacated: roster.vacated(), events, journal }
    }

    /// Adds the changes of a flush to the history.
    #[inline(always)]
    pub(super) fn commit_history(&mut self) {
        self.history.commit(self.tick(), &self.world, (&self.changed, self.roster.spawned(), &self.journal));
    }

    #[inline(always)]
    pub(super) fn history(&self) -> &History {
        &self.history
    }

    pub(super) fn teleport(&mut self, place: Place) {
        self.history.teleport(place);
    }

    /// Goes on with the tick after a look at its changes.
    pub(super) fn resume_tick(&mut self) {
        self.world.departed().close();
    }

    pub(super) fn end_tick(&mut self) {
        self.journal.reset(&mut self.world);
        self.patches.clear();
        self.roster.end_tick();
        self.history.end_tick();
        self.drop_emissions();
    }

    /// The time by which a flush has something to do here.
    pub(super) fn next_due(&self) -> Option<Duration> {
        let is_quiet = self.journal.is_empty()
            && self.emissions.is_empty()
            && self.history.teleported().is_empty()
            && self.roster.spawned().is_empty()
            && self.roster.vacated().is_empty();
        if is_quiet { self.debouncer.next_due(self.now) } else { Some(self.now) }
    }

    fn drop_emissions(&mut self) {
        self.emissions.clear().for_each(|entity| self.world.departed().forget(entity));
        self.world.departed().close();
    }
}

/// Starting over.
impl State {
    /// Switches to `schema`. `on_drop` hears of each value that does not carry over.
    pub(super) fn reload(&mut self, schema: Schema, mut on_drop: impl FnMut(Place, &Var, &Bits, &VarError)) -> Remap {
        let before = self.world.snapshot(false);
        let remap = self.world.remap(schema, &mut on_drop);
        self.report_changes_since(before);
        self.journal.remap(&remap, &self.world);
        self.outlines = Outlines::default();
        self.emissions.remap(&remap);
        self.history.reload(&self.world);
        let released = self.debouncer.remap(&remap, on_drop);
        self.apply_released(released);
        remap
    }

    /// Drops all but the players, and all that waits to be applied, sent or handled.
    pub(super) fn change_world(&mut self, session: Session) {
        let (before, layout) = (self.world.snapshot(false), self.world.schema().layout());
        let others: Vec<Entity> = self.world.entities().filter(|entity| !layout.is_player(entity.index())).collect();
        others.into_iter().for_each(|entity| drop(self.world.vacate(entity.place())));
        self.world.clear_values();
        self.world.set_session(session);
        (self.journal, self.outlines, self.debouncer, self.owners) = Default::default();
        self.roster.change_world();
        self.history = History::new(self.world.schema());
        self.drop_emissions();
        self.reports.retain(|event| event.origin().is_none());
        self.report_changes_since(before);
    }

    fn report_changes_since(&mut self, before: Option<Snapshot>) {
        let changes: Vec<Change> = before.into_iter().flat_map(|before| self.world.changes_since(before)).collect();
        changes.into_iter().for_each(|change| self.report(ServerEvent::Changed(change)));
    }
}
