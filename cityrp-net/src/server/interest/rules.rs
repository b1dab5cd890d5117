//! Each var's audience, in the form that a flush asks for.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use super::groups::Groups;
use crate::{Audience, Schema, Scope, Var};

/// Sight, hearing, both or neither, as bits.
pub(in crate::server) type Senses = u8;
pub(in crate::server) const SIGHT: Senses = 1;
pub(in crate::server) const HEARING: Senses = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::server) enum Rule {
    /// Everyone may know it. Those who lack these senses for its entity are spared it.
    Public(Senses),
    /// Everyone may know it. The host says who is spared it.
    Omit,
    Filter,
    Group(usize),
    Owner,
    Nobody,
}

impl Rule {
    /// Whether some players may not know it.
    #[inline(always)]
    pub(in crate::server) fn is_secret(self) -> bool {
        !matches!(self, Self::Public(_) | Self::Omit)
    }
}

#[derive(Debug, Default)]
pub(super) struct Rules {
    by_slot: Vec<Rule>,
    /// By slot, whether it is neither a secret nor a reference, which can name one.
    same_for_all: Vec<bool>,
    /// For each var that filters read, those filters.
    readers: BTreeMap<u16, Vec<u16>>,
    /// The groups that the schema declares, or sends a var to.
    groups: Vec<usize>,
}

impl Rules {
    pub(super) fn new(schema: &Schema, groups: &mut Groups) -> Self {
        let rule = |var: &Var| match var.audience() {
            Audience::ServerOnly => Rule::Nobody,
            _ if var.scope() == Scope::LocalPlayer => Rule::Owner,
            Audience::Broadcast => Rule::Public(0),
            Audience::Pvs => Rule::Public(SIGHT),
            Audience::Pas => Rule::Public(HEARING),
            Audience::Omit => Rule::Omit,
            Audience::Owner => Rule::Owner,
            Audience::Filter => Rule::Filter,
            Audience::Group(name) => Rule::Group(groups.declare(name)),
            _ => Rule::Nobody,
        };
        let by_slot: Vec<Rule> = schema.vars().iter().map(rule).collect();
        let same_for_all =
            by_slot.iter().zip(schema.vars()).map(|(rule, var)| !rule.is_secret() && !var.is_reference());
        let mut rules = Self { same_for_all: same_for_all.collect(), by_slot, ..Self::default() };
        let of_vars =
            rules.by_slot.iter().filter_map(|rule| if let Rule::Group(group) = rule { Some(*group) } else { None });
        rules.groups = of_vars.chain(schema.groups().iter().map(|name| groups.declare(name))).collect();
        for filter in schema.vars().iter().filter(|var| !var.is_no_sync()) {
            for read in filter.reads().iter().filter_map(|name| schema.var(name)) {
                rules.readers.entry(read.slot()).or_default().push(filter.slot());
            }
        }
        rules
    }

    #[inline(always)]
    pub(super) fn of(&self, slot: u16) -> Rule {
        self.by_slot[usize::from(slot)]
    }

    #[inline(always)]
    pub(super) fn is_same_for_all(&self, slot: u16) -> bool {
        self.same_for_all[usize::from(slot)]
    }

    pub(super) fn slots_with(&self, rule: Rule) -> impl Iterator<Item = u16> {
        (0..).zip(&self.by_slot).filter(move |(_, other)| **other == rule).map(|(slot, _)| slot)
    }

    pub(super) fn has_group(&self, group: usize) -> bool {
        self.groups.contains(&group)
    }

    pub(super) fn has_readers(&self) -> bool {
        !self.readers.is_empty()
    }

    pub(super) fn readers(&self, slot: u16) -> &[u16] {
        self.readers.get(&slot).map_or(&[], Vec::as_slice)
    }
}
