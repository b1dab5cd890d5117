//! Telling what the getters give before and after something happens, so that events never disagree with them.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use cityrp_wire::frame::Place;

use super::{Payload, World};
use crate::{Change, Entity, Schema, Var};

/// What the reported vars read as at some moment. Vars go by name, so that it can be compared across a reload.
pub(crate) struct Snapshot {
    schema: Schema,
    reports_all: bool,
    readings: BTreeMap<(Option<Entity>, u64), Payload>,
}

impl World {
    /// What a var reads as, its default aside. A reference that does not resolve reads as nothing.
    pub(crate) fn reading(&self, place: Place, var: &Var) -> Option<Payload> {
        let payload = self.capture(var, self.store.value(place, var.slot()));
        payload.filter(|payload| !var.is_reference() || payload.referent.is_some())
    }

    /// The change since a var read as `old`, if there is one.
    pub(crate) fn change_since(&self, place: Place, var: &Var, old: Option<Payload>) -> Option<Change> {
        Change::between(self.store.entity(place), (var, old), (var, self.reading(place, var)))
    }

    /// For what can change any value at once: a reload or a new world. `None` if no var is reported.
    pub(crate) fn snapshot(&self, reports_all: bool) -> Option<Snapshot> {
        (reports_all || self.schema.vars().iter().any(Var::reports_changes)).then_some(())?;
        let cells = self.reported_cells(reports_all);
        let readings = cells
            .filter_map(|(place, var)| Some(((self.store.entity(place), var.name_hash()), self.reading(place, var)?)));
        Some(Snapshot { schema: self.schema.clone(), reports_all, readings: readings.collect() })
    }

    /// The changes on all that exists now. An entity that has gone took its values along, with no change of its own.
    pub(crate) fn changes_since(&self, snapshot: Snapshot) -> impl Iterator<Item = Change> {
        let Snapshot { schema, reports_all, mut readings } = snapshot;
        let is_reported = move |var: &&Var| reports_all || var.reports_changes();
        let set_now = self.reported_cells(reports_all).map(|(place, var)| (self.store.entity(place), var.name_hash()));
        let set: BTreeSet<_> = readings.keys().copied().chain(set_now).collect();
        let other_default =
            |new: &&Var| schema.var(*new).and_then(|old| Change::between(None, (old, None), (new, None))).is_some();
        let new_defaults: Vec<&Var> = self.schema.vars().iter().filter(is_reported).filter(other_default).collect();
        let by_name = |schema: &Schema| -> BTreeMap<u64, Var> {
            schema.vars().iter().map(|var| (var.name_hash(), var.clone())).collect()
        };
        let (old_vars, new_vars) = (by_name(&schema), by_name(&self.schema));

        self.store.rows().flat_map(move |(place, row)| {
            let entity = row.entity(place);
            let mut names: Vec<u64> = set.range((entity, 0)..=(entity, u64::MAX)).map(|&(_, name)| name).collect();
            let here = new_defaults.iter().filter(|var| var.scope().admits(place, var.layout()));
            names.extend(here.map(|var| var.name_hash()).filter(|&name| !set.contains(&(entity, name))));
            let change = |name: u64| {
                let (old_var, new_var) = (old_vars.get(&name), new_vars.get(&name));
                [old_var, new_var].into_iter().flatten().all(|var| is_reported(&var)).then_some(())?;
                let new = new_var.and_then(|var| self.reading(place, var));
                let old = readings.remove(&(entity, name));
                Change::between(entity, (old_var.or(new_var)?, old), (new_var.or(old_var)?, new))
            };
            let mut changes: Vec<Change> = names.into_iter().filter_map(change).collect();
            changes.sort_by_key(|change| change.var().slot());
            changes
        })
    }

    fn reported_cells(&self, reports_all: bool) -> impl Iterator<Item = (Place, &Var)> {
        let cells =
            self.store.rows().flat_map(move |(place, row)| row.values().map(move |(slot, _)| (place, self.var(slot))));
        cells.filter(move |(place, var)| {
            (reports_all || var.reports_changes()) && var.scope().admits(*place, var.layout())
        })
    }
}
