//! A tick's changes, sorted once by how their recipients are found.

use alloc::boxed::Box;
use alloc::vec::Vec;

use cityrp_wire::frame::Place;
use cityrp_wire::frame::compact::has_scalars;

use super::moves::is_move;
use crate::places::Word;
use crate::server::interest::{HEARING, Interest, Rule, SIGHT, Senses};
use crate::server::peer::{Form, View};
use crate::server::state::{ChangeSet, Changed, State};
use crate::world::referent;
use crate::{Features, Player, Var};

/// A set or a clear in a Batch. Its value is the world's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::server) struct Edit {
    pub(in crate::server) place: Place,
    pub(in crate::server) slot: u16,
    /// Of its value, or 0 for a clear.
    pub(in crate::server) bits: u32,
    /// Whoever lacks these for the entity is spared it.
    pub(in crate::server) senses: Senses,
}

impl Edit {
    #[inline(always)]
    pub(in crate::server) fn is_clear(&self) -> bool {
        self.bits == 0
    }

    /// The edit as it is for one client. A reference to what does not exist for that is unset, so it may be no edit.
    #[inline]
    pub(super) fn as_seen(self, changes: ChangeSet<'_>, view: &View) -> Option<Self> {
        if !changes.world.var(self.slot).is_reference() {
            return Some(self);
        }
        match referents(changes.cell(self.place, self.slot)?, changes)
            .map(|place| place.is_some_and(|place| view.is_shown(place)))
        {
            [_, true] => Some(self),
            [was_shown, false] => was_shown.then_some(Self { bits: 0, ..self }),
        }
    }
}

/// What a changed reference named, unless that has gone and so has cleared it, and what it names.
fn referents(cell: &Changed, changes: ChangeSet<'_>) -> [Option<Place>; 2] {
    let new = changes
        .world
        .store()
        .value(cell.place, cell.slot)
        .and_then(|bits| referent(changes.world.var(cell.slot), bits));
    [changes.old_referent(cell).filter(|&place| !changes.vacated.contains(place)), new]
}

/// Of 64 places, those that have public edits of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Summary {
    pub(super) at: u32,
    pub(super) for_all: u64,
    pub(super) by_sight: u64,
    pub(super) by_hearing: u64,
    /// One of them is a reference that names a hidden entity, or did, so they are worked out for each client.
    pub(super) veiled: u64,
}

impl Summary {
    #[inline(always)]
    pub(super) fn edited(&self) -> Word {
        Word { at: self.at, bits: self.for_all | self.by_sight | self.by_hearing }
    }
}

#[derive(Debug, Default)]
pub(in crate::server) struct Sorted {
    form: Form,
    /// For everyone who has their entity in range, by place and then slot.
    public: Vec<Edit>,
    summaries: Vec<Summary>,
    /// By place, where its public edits start. It holds leftovers for places that have none.
    starts: Vec<u32>,
    is_ranged: bool,
    /// Some are on a hidden entity, or veiled.
    touches_hidden: bool,
    /// For their entity's owner, by owner.
    owned: Vec<(Player, Edit)>,
    /// For whomever the host or a group says.
    asked: Vec<Edit>,
    /// The changes that have a patch, for a form that takes them. They are in none of the lists above.
    patched: Option<Box<Self>>,
    has_patched: bool,
}

impl Sorted {
    pub(in crate::server) fn sort(&mut self, state: &State, interest: &Interest, form: Form) {
        self.has_patched = form.has(Features::PATCHES) && !state.patches().is_empty();
        self.sort_cells(state, interest, form, self.has_patched.then_some(true));
        if self.has_patched {
            self.patched.get_or_insert_default().sort_cells(state, interest, form, Some(false));
        }
    }

    /// It passes over the cells whose `has_patch` is `skipped`.
    fn sort_cells(&mut self, state: &State, interest: &Interest, form: Form, skipped: Option<bool>) {
        let changes = state.changes();
        self.form = form;
        let has_lane = form.has(Features::DATAGRAMS);
        self.public.clear();
        self.summaries.clear();
        self.owned.clear();
        self.asked.clear();
        // Differences do more than a patch for a value that has scalars.
        let is_compact = |var: &Var| form.has(Features::COMPACT) && has_scalars(var.codec(), var.layout());
        let has_patch = |cell: &Changed| cell.has_patch && !is_compact(changes.world.var(cell.slot));
        for cell in changes.cells.iter().filter(|cell| Some(has_patch(cell)) != skipped) {
            // A removal has cleared it, for whoever had it.
            if cell.is_clear() && changes.world.var(cell.slot).is_reference() && referents(cell, changes)[0].is_none() {
                continue;
            }
            let edit = Edit { place: cell.place, slot: cell.slot, bits: cell.bits, senses: 0 };
            let mut rule = interest.rule(cell.slot);
            if has_lane && changes.world.var(cell.slot).rides_datagrams() {
                if is_move(cell, changes) {
                    continue;
                }
                // Datagrams build on a creation, so nobody is spared a part of it.
                rule = if rule.is_secret() { rule } else { Rule::Public(0) };
            }
            match rule {
                Rule::Public(senses) => {
                    let edit = Edit { senses, ..edit };
                    self.add_public(edit);
                    if !interest.is_same_for_all(cell.slot) {
                        self.veil_if_hidden(cell, changes, interest);
                    }
                    // The owner of a claim is never spared its outcome.
                    if senses != 0 && changes.world.var(cell.slot).is_client_owned() {
                        self.owned.extend(state.owner(cell.place).map(|owner| (owner, edit)));
                    }
                }
                Rule::Owner => self.owned.extend(state.owner(cell.place).map(|owner| (owner, edit))),
                Rule::Omit | Rule::Filter | Rule::Group(_) => self.asked.push(edit),
                Rule::Nobody => {}
            }
        }
        self.owned.sort_by_key(|&(owner, _)| owner);
        self.is_ranged = self.summaries.iter().any(|summary| summary.by_sight | summary.by_hearing != 0);
        let hidden = |summary: &Summary| summary.veiled | summary.edited().bits & !interest.public(summary.at);
        self.touches_hidden = self.summaries.iter().any(|summary| hidden(summary) != 0);
    }

    fn veil_if_hidden(&mut self, cell: &Changed, changes: ChangeSet<'_>, interest: &Interest) {
        if let Some(summary) = self.summaries.last_mut()
            && referents(cell, changes).into_iter().flatten().any(|place| !interest.is_public(place))
        {
            summary.veiled |= Word::of(cell.place).bits;
        }
    }

    #[inline(always)]
    fn add_public(&mut self, edit: Edit) {
        let Word { at, bits } = Word::of(edit.place);
        if self.summaries.last().is_none_or(|summary| summary.at != at) {
            self.summaries.push(Summary { at, ..Summary::default() });
            self.starts.resize(self.starts.len().max(64 * (at as usize + 1)), 0);
        }
        if self.public.last().is_none_or(|last| last.place != edit.place) {
            self.starts[edit.place.0 as usize] = self.public.len() as u32;
        }
        self.public.push(edit);
        let Some(summary) = self.summaries.last_mut() else { return };
        match edit.senses {
            SIGHT => summary.by_sight |= bits,
            HEARING => summary.by_hearing |= bits,
            _ => summary.for_all |= bits,
        }
    }

    /// That of the clients for whom it is sorted.
    #[inline(always)]
    pub(in crate::server) fn form(&self) -> Form {
        self.form
    }

    #[inline(always)]
    pub(in crate::server) fn patched(&self) -> Option<&Self> {
        self.patched.as_deref().filter(|_| self.has_patched)
    }

    #[inline(always)]
    pub(in crate::server) fn public(&self) -> &[Edit] {
        &self.public
    }

    /// Those of a place that has any.
    pub(in crate::server) fn public_on(&self, place: Place) -> &[Edit] {
        self.run_from(self.start_of(place))
    }

    /// The public edits from `start` on that are on one place.
    pub(super) fn run_from(&self, start: u32) -> &[Edit] {
        self.public[start as usize..].chunk_by(|a, b| a.place == b.place).next().unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn start_of(&self, place: Place) -> u32 {
        self.starts[place.0 as usize]
    }

    #[inline(always)]
    pub(super) fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    #[inline(always)]
    pub(super) fn touches_hidden(&self) -> bool {
        self.touches_hidden
    }

    #[inline(always)]
    pub(super) fn is_ranged(&self) -> bool {
        self.is_ranged
    }

    #[inline(always)]
    pub(super) fn owned_by(&self, player: Player) -> impl Iterator<Item = Edit> {
        let from = &self.owned[self.owned.partition_point(|&(owner, _)| owner < player)..];
        from.iter().take_while(move |&&(owner, _)| owner == player).map(|&(_, edit)| edit)
    }

    #[inline(always)]
    pub(super) fn asked(&self) -> &[Edit] {
        &self.asked
    }

    #[inline(always)]
    pub(in crate::server) fn has_personal(&self) -> bool {
        !(self.owned.is_empty() && self.asked.is_empty())
    }

    #[inline(always)]
    pub(in crate::server) fn is_empty(&self) -> bool {
        self.public.is_empty() && !self.has_personal() && !self.has_patched
    }
}
