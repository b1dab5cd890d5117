//! Draining marks into Resync messages, within the budgets.

use alloc::vec::Vec;

use cityrp_wire::BitStr;
use cityrp_wire::frame::{GroupMode, Place, ResyncWriter};

use super::connection::{Connection, Connections};
use super::flush::Flush;
use super::view::{KNOWN, vars_of};
use crate::world::Row;
use crate::{Audience, Player, Scope, Var};

pub(super) type Entries<'a> = Vec<(u16, Option<BitStr<'a>>)>;

/// Whether everyone may see the var, so that there is no need to ask.
#[inline(always)]
fn is_public(var: &Var) -> bool {
    matches!(var.audience(), Audience::Broadcast | Audience::Pvs | Audience::Pas) && var.scope() != Scope::LocalPlayer
}

impl<'a> Flush<'a> {
    /// Serves the clients in turn from `cursor`, and leaves it at the first that the shared budget did not reach.
    pub(super) fn drain_resyncs(
        &mut self,
        connections: &mut Connections,
        cursor: &mut usize,
        mut on_bootstrap: impl FnMut(Player),
    ) {
        let (count, mut shared_budget) = (connections.0.len(), self.config.resync_bytes_per_flush.max(1));
        let start = (*cursor).min(count);
        for index in (start..count).chain(0..start) {
            let Some(link) = connections.0[index].as_mut().filter(|link| link.is_current()) else { continue };
            if link.view.stale_count == 0 && link.view.marks.is_empty() && !link.is_bootstrapping {
                continue;
            }
            if shared_budget == 0 {
                *cursor = index;
                return;
            }
            let before = link.outbox.queued_bytes;
            if self.drain(link, shared_budget.min(self.config.resync_bytes_per_player.max(1))) {
                on_bootstrap(link.player);
            }
            shared_budget = shared_budget.saturating_sub(link.outbox.queued_bytes - before);
        }
    }

    /// Returns whether that ended the bootstrap. The budget counts only bytes that are sent, so it betrays no secret.
    fn drain(&mut self, link: &mut Connection, budget: usize) -> bool {
        let limit = link.outbox.queued_bytes.saturating_add(budget);
        let (mut entries, mut ends_bootstrap) = (Entries::new(), false);
        while !ends_bootstrap && link.outbox.queued_bytes + self.resync_writer.pending_bytes() < limit {
            // Single vars go first: they include revocations.
            if let Some(&(place, _)) = link.view.marks.first() {
                self.write_marked(link, place, &mut entries);
            } else if let Some(place) = link.view.next_stale() {
                if self.write_public(link, place).is_none() {
                    self.write_whole(link, place, &mut entries, |_, _| false);
                }
            } else if link.view.stale_count == 0 || link.is_bootstrapping {
                ends_bootstrap = core::mem::take(&mut link.is_bootstrapping);
                break;
            }
        }
        self.finish_resync(link, ends_bootstrap);
        ends_bootstrap
    }

    pub(super) fn finish_resync(&mut self, link: &mut Connection, ends_bootstrap: bool) {
        self.resync_writer.finish(ends_bootstrap, &mut |message| link.outbox.push(message));
    }

    pub(super) fn write_marked(&mut self, link: &mut Connection, place: Place, entries: &mut Entries<'a>) {
        let (world, view) = (self.world, &mut link.view);
        let Some(row) = world.store.row(place) else { return view.clear_marks(place) };
        entries.clear();
        while let Some(&(_, id)) = view.marks.range(vars_of(place)).next() {
            view.marks.remove(&(place, id));
            let (var, value) = (world.var(id), row.get(id));
            let is_secret = var.audience().is_secret();
            let may_see = (value.is_some() || !is_secret) && self.may_see(link.player, row.entity(place), var, value);
            let is_news = match (is_secret, may_see) {
                (false, _) => may_see,
                (true, true) => view.holds.insert((place, id)),
                (true, false) => view.holds.remove(&(place, id)),
            };
            entries.extend(is_news.then_some((id, value.filter(|_| may_see))));
        }
        if !entries.is_empty() {
            self.write_group(link, place, row, GroupMode::Partial, entries);
        }
    }

    /// [`write_whole`](Self::write_whole) straight from the row, if all of it is public and fits one message.
    #[inline(never)]
    fn write_public(&mut self, link: &mut Connection, place: Place) -> Option<()> {
        let (row, vars) = (self.world.store.row(place)?, self.world.schema.vars());
        let (mut count, mut value_bits) = (0, 0);
        for (id, value) in row.values() {
            is_public(&vars[usize::from(id)]).then_some(())?;
            (count, value_bits) = (count + 1, value_bits + value.len());
        }
        let size = ResyncWriter::size_of(self.format, count, value_bits)?;
        let mode = if link.view.knows(place) { GroupMode::Complete } else { GroupMode::Creation };
        link.view.clear_marks(place);
        link.view.set_flags(place, KNOWN, true);
        let bits_sent = &mut *self.value_bits_sent;
        let entries = row.values().map(|(id, value)| {
            bits_sent[usize::from(id)] += value.len() as u64;
            (id, Some(value))
        });
        let (subject, mut emit) = ((row.creation(place), mode), |message| link.outbox.push(message));
        self.resync_writer.sized_group(self.format, self.config.split_bytes, subject, size, entries, &mut emit);
        Some(())
    }

    /// Writes all that the client may see of the entity at `place`, but for the values that `withhold` picks.
    pub(super) fn write_whole(
        &mut self,
        link: &mut Connection,
        place: Place,
        entries: &mut Entries<'a>,
        withhold: impl FnMut(u16, BitStr<'_>) -> bool,
    ) {
        link.view.clear_marks(place);
        let Some(row) = self.world.store.row(place) else { return };
        self.write_row(link, (place, row), link.view.knows(place), entries, withhold);
        link.view.set_flags(place, KNOWN, true);
        let secrets =
            entries.iter().filter(|(id, value)| value.is_some() && self.world.var(*id).audience().is_secret());
        link.view.holds.extend(secrets.map(|&(id, _)| (place, id)));
    }

    /// The part of [`write_whole`](Self::write_whole) that also serves an entity that is gone.
    pub(super) fn write_row<'r>(
        &mut self,
        link: &mut Connection,
        (place, row): (Place, &'r Row),
        is_known: bool,
        entries: &mut Entries<'r>,
        mut withhold: impl FnMut(u16, BitStr<'_>) -> bool,
    ) {
        let world = self.world;
        entries.clear();
        for (id, value) in row.values() {
            if self.may_see(link.player, row.entity(place), world.var(id), Some(value)) && !withhold(id, value) {
                entries.push((id, Some(value)));
            }
        }
        let mut mode = if is_known { GroupMode::Complete } else { GroupMode::Creation };
        if is_known && !ResyncWriter::fits_one_message(self.format, entries) {
            // A first part marked complete would blank the rest for a moment, so every other var is cleared by name.
            let mut values = core::mem::take(entries).into_iter().peekable();
            let here =
                world.schema.vars().iter().filter(|var| !var.is_no_sync() && var.scope().admits(place, var.layout()));
            entries.extend(
                here.filter_map(|var| var.id()).map(|id| values.next_if(|entry| entry.0 == id).unwrap_or((id, None))),
            );
            mode = GroupMode::Partial;
        }
        self.write_group(link, place, row, mode, entries);
    }

    fn write_group(&mut self, link: &mut Connection, place: Place, row: &Row, mode: GroupMode, entries: &Entries<'_>) {
        entries
            .iter()
            .for_each(|&(id, value)| self.value_bits_sent[usize::from(id)] += value.map_or(0, BitStr::len) as u64);
        let mut emit = |message| link.outbox.push(message);
        self.resync_writer.group(self.format, self.config.split_bytes, (row.creation(place), mode), entries, &mut emit);
    }
}
