//! What a display would show that is fed by events alone. It must always be what the getters give.

use std::collections::BTreeMap;

use cityrp_net::*;

use super::model::{On, Spec};
use super::setup::spec_of;

#[derive(Debug, PartialEq)]
enum Reading {
    Plain(Value),
    /// The handle, as an index alone would not show a change of occupant.
    Link(Entity),
}

#[derive(Default)]
pub struct Display(BTreeMap<(Option<Entity>, &'static str), Reading>);

impl Display {
    pub fn take(&mut self, change: &Change) {
        // A player's var with no entity is of a client that has no player yet. It is reported again once that is there.
        let is_placed = |var: &&Spec| (var.on == On::Globals) == change.entity().is_none();
        let Some(var) = spec_of(change.var()).filter(is_placed) else { return };
        let plain = |value: Value| (!value.is_nil()).then_some(Reading::Plain(value));
        let (new, old) = match change.get(Key::<Entity>::new(var.name)).filter(|_| var.is_link()) {
            Some((new, old)) => (new.map(Reading::Link), old.map(Reading::Link)),
            None => (plain(change.new_value()), plain(change.old_value())),
        };
        assert_ne!(new, old, "{change:?} changes nothing");
        assert_eq!(self.0.remove(&(change.entity(), var.name)), old, "{change:?} does not follow what was shown");
        self.0.extend(new.map(|new| ((change.entity(), var.name), new)));
    }

    pub fn forget(&mut self, is_gone: impl Fn(Entity) -> bool) {
        self.0.retain(|(entity, _), _| !entity.is_some_and(&is_gone));
    }

    pub fn check(&self, world: &World, is_reported: impl Fn(&Spec) -> bool) {
        let mut read = BTreeMap::new();
        for entity in [None].into_iter().chain(world.entities().map(Some)) {
            for (var, value) in world
                .values(entity)
                .filter_map(|(var, value)| Some((spec_of(var).filter(|it| is_reported(it))?, value)))
            {
                let link = || world.get(entity, Key::<Entity>::new(var.name)).unwrap().map(Reading::Link);
                let reading = if var.is_link() { link() } else { Some(Reading::Plain(value)) };
                read.extend(reading.map(|reading| ((entity, var.name), reading)));
            }
        }
        assert_eq!(self.0, read, "the events and the getters disagree");
    }
}
