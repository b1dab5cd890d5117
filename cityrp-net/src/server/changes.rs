//! Live changes: one Batch for each client, encoded once for all that are owed the same.

mod splice;

use alloc::vec::Vec;

use cityrp_wire::Bytes;
use cityrp_wire::frame::{Batch, Creation, Entry, Place};

use self::splice::Splicer;
use super::connection::{Connection, Connections};
use super::emit::Emissions;
use super::flush::{Flush, is_owner};
use super::view::{KNOWN, UNHEARD, UNSEEN};
use crate::{Audience, Entity, Scope};

/// A changed cell. An empty value is a clear, since every value takes a bit.
#[derive(Clone, Copy)]
struct Changed<'a> {
    entry: Entry<'a>,
    /// The flag that puts a client out of its range.
    sense: u8,
}

/// A flush's changes, by how their recipients are found. Each list ascends.
#[derive(Default)]
struct Sorted<'a> {
    /// For everyone in range.
    common: Vec<Changed<'a>>,
    has_ranged: bool,
    /// For their own player.
    local: Vec<Entry<'a>>,
    /// For whomever the host or a group says.
    asked: Vec<Entry<'a>>,
}

/// One client's Batch.
#[derive(Default)]
struct Lists<'a> {
    removals: Vec<Place>,
    creations: Vec<Creation>,
    clears: Vec<Entry<'a>>,
    sets: Vec<Entry<'a>>,
}

impl<'a> Lists<'a> {
    #[inline(always)]
    fn push(&mut self, entry: Entry<'a>) {
        if entry.value.is_empty() { &mut self.clears } else { &mut self.sets }.push(entry);
    }
}

/// The Batch of a client that knows every entity, has all in range, and is owed nothing personal.
struct Shared {
    removals: Vec<Place>,
    creations: Vec<Creation>,
    messages: Vec<Bytes>,
    reuses: u64,
}

/// What the first client that needs it has encoded, for those that follow.
#[derive(Default)]
struct Encoded<'a> {
    shared: Option<Shared>,
    splicer: Option<Splicer<'a>>,
    /// Splicing pays only from the second client on.
    has_listed: bool,
}

impl<'a> Flush<'a> {
    pub(super) fn send_changes(
        &mut self,
        connections: &mut Connections,
        spawned: &[Entity],
        changed: &[(Place, u16)],
        emissions: &mut Emissions,
    ) {
        let (sorted, mut lists, mut encoded) = (self.sort(changed), Lists::default(), Encoded::default());
        let is_quiet = spawned.is_empty() && changed.is_empty();
        for link in connections.iter_mut().filter(|link| link.is_ready()) {
            if is_quiet && emissions.is_empty() && link.view.gone.is_empty() {
                continue;
            }
            let late_events = self.send_early_events(link, emissions);
            self.send_batch(link, spawned, &sorted, &mut lists, &mut encoded);
            self.send_late_events(link, emissions, &late_events);
        }
        if let Some(Shared { reuses, .. }) = encoded.shared {
            self.count_bits(sorted.common.iter().map(|change| &change.entry), reuses);
        }
        for (entries, recipients) in encoded.splicer.iter().flat_map(Splicer::sent) {
            self.count_bits(entries.iter(), recipients);
        }
        emissions.clear();
    }

    fn sort(&self, changed: &[(Place, u16)]) -> Sorted<'a> {
        let mut sorted = Sorted { common: Vec::with_capacity(changed.len()), ..Sorted::default() };
        for &(place, id) in changed {
            let (Some(row), var) = (self.world.store.row(place), self.world.var(id)) else { continue };
            let entry = Entry { place, user_id: row.user_id, id, value: row.get(id).unwrap_or_default() };
            match var.audience() {
                _ if var.scope() == Scope::LocalPlayer => sorted.local.push(entry),
                Audience::Broadcast => sorted.common.push(Changed { entry, sense: 0 }),
                Audience::Pvs | Audience::Pas => {
                    sorted.has_ranged = true;
                    sorted.common.push(Changed {
                        entry,
                        sense: if *var.audience() == Audience::Pvs { UNSEEN } else { UNHEARD },
                    });
                }
                _ => sorted.asked.push(entry),
            }
        }
        sorted
    }

    fn send_batch(
        &mut self,
        link: &mut Connection,
        spawned: &[Entity],
        sorted: &Sorted<'a>,
        lists: &mut Lists<'a>,
        Encoded { shared, splicer, has_listed }: &mut Encoded<'a>,
    ) {
        self.list_entities(link, spawned, lists);
        self.list_personal(link, sorted, lists);
        let has_personal = !(lists.sets.is_empty() && lists.clears.is_empty());
        let is_plain = link.is_current()
            && !has_personal
            && link.view.stale_count == 0
            && !(sorted.has_ranged && link.view.out_of_range != 0);
        if let Some(shared) = shared
            && is_plain
            && (shared.removals == lists.removals && shared.creations == lists.creations)
        {
            shared.messages.iter().for_each(|message| link.outbox.push(message.clone()));
            shared.reuses += 1;
            return;
        }
        // An owner gets its claims even when out of its own range.
        let is_in_own_range = || link.view.flags(link.player.place()) & (UNSEEN | UNHEARD) == 0;
        if link.is_current() && !is_plain && !has_personal && is_in_own_range() && core::mem::replace(has_listed, true)
        {
            let splicer = splicer.get_or_insert_with(|| Splicer::new(self.format, &sorted.common, self.batch_buffer));
            if self.send_spliced(link, splicer, lists) {
                return;
            }
            lists.clears.clear();
        }
        self.list_common(link, &sorted.common, lists);
        if !link.is_current() {
            return lists.clears.iter().chain(&lists.sets).for_each(|entry| link.view.mark_stale(entry.place));
        }
        if has_personal {
            lists.clears.sort_by_key(|entry| (entry.place, entry.id));
            lists.sets.sort_by_key(|entry| (entry.place, entry.id));
        }
        self.count_bits(lists.sets.iter(), 1);
        let Lists { removals, creations, clears, sets } = &*lists;
        let mut keep = (is_plain && shared.is_none()).then(|| {
            shared.insert(Shared {
                removals: removals.clone(),
                creations: creations.clone(),
                messages: Vec::new(),
                reuses: 0,
            })
        });
        Batch { removals, creations, clears, sets }.write(
            self.format,
            self.config.split_bytes,
            self.batch_buffer,
            |message| {
                keep.iter_mut().for_each(|shared| shared.messages.push(message.clone()));
                link.outbox.push(message);
            },
        );
    }

    /// False, with nothing sent, if the Batch needs more than one message.
    fn send_spliced(&mut self, link: &mut Connection, splicer: &mut Splicer<'a>, lists: &mut Lists<'a>) -> bool {
        self.list_common(link, &splicer.clears, lists);
        let Lists { removals, creations, clears, .. } = &*lists;
        let (rare, groups) = (Batch { removals, creations, clears, sets: &[] }, splicer.choose(&mut link.view));
        let emit = |message| link.outbox.push(message);
        let fits = rare.write_spliced(groups, self.format, self.config.split_bytes, self.batch_buffer, emit);
        if fits {
            splicer.count_chosen();
        }
        fits
    }

    fn list_entities(&self, link: &mut Connection, spawned: &[Entity], lists: &mut Lists<'a>) {
        lists.removals.clear();
        lists.creations.clear();
        let is_current = link.is_current();
        let view = &mut link.view;
        if is_current && !view.gone.is_empty() {
            lists.removals.extend(core::mem::take(&mut view.gone).into_keys());
        }
        for place in spawned.iter().map(|entity| entity.place()) {
            // One that is stale already is part of a bootstrap, and keeps to its pace.
            if view.knows(place) || view.is_stale(place) {
                continue;
            }
            if is_current {
                view.set_flags(place, KNOWN, true);
                lists.creations.extend(self.world.store.row(place).map(|row| row.creation(place)));
            } else {
                view.mark_stale(place);
            }
        }
    }

    /// Decides before anything is counted or queued, so that a stranger to a secret gets the same bytes without it.
    fn list_personal(&mut self, link: &mut Connection, sorted: &Sorted<'a>, lists: &mut Lists<'a>) {
        lists.clears.clear();
        lists.sets.clear();
        let (world, player, own) = (self.world, link.player, link.player.place());
        let from_own = &sorted.local[sorted.local.partition_point(|entry| entry.place < own)..];
        from_own.iter().take_while(|entry| entry.place == own).for_each(|&entry| lists.push(entry));

        for &entry in &sorted.asked {
            let Entry { place, id, value, .. } = entry;
            let (Some(row), true) = (world.store.row(place), link.view.knows(place)) else { continue };
            let (entity, var, value) = (row.entity(place), world.var(id), (!value.is_empty()).then_some(value));
            if !var.audience().is_secret() {
                if self.omits(player, entity, var, value) {
                    link.view.miss(place)
                } else {
                    lists.push(entry)
                }
                continue;
            }
            // A client that is behind keeps what it holds until it catches up.
            let is_current = link.is_current();
            if value.is_some() && self.may_see(player, entity, var, value) {
                link.view.holds.extend(is_current.then_some((place, id)));
                lists.push(entry);
            } else if if is_current {
                link.view.holds.remove(&(place, id))
            } else {
                link.view.holds.contains(&(place, id))
            } {
                lists.push(Entry { value: Default::default(), ..entry });
            }
        }
    }

    fn list_common(&self, link: &mut Connection, changes: &[Changed<'a>], lists: &mut Lists<'a>) {
        let own = link.player.place();
        for &Changed { entry, sense } in changes {
            let flags = link.view.flags(entry.place);
            if flags & KNOWN == 0 {
                continue;
            }
            if flags & sense == 0 || (entry.place == own && is_owner(link.player, own, self.world.var(entry.id))) {
                lists.push(entry);
            } else {
                link.view.miss(entry.place);
            }
        }
    }

    fn count_bits<'e>(&mut self, entries: impl Iterator<Item = &'e Entry<'e>>, recipients: u64) {
        entries.for_each(|entry| self.value_bits_sent[usize::from(entry.id)] += entry.value.len() as u64 * recipients);
    }
}
