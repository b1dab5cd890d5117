//! The order of a flush, and the one test of who may see a value.

use core::time::Duration;

use cityrp_wire::BitStr;
use cityrp_wire::frame::{Format, Out, Place, ResyncWriter};

use super::audience::Groups;
use super::connection::Phase;
use crate::{Audience, Entity, Host, Player, Query, Scope, Server, ServerConfig, ServerEvent, Var, World};

/// What the steps of a flush share.
pub(super) struct Flush<'a> {
    pub(super) world: &'a World,
    pub(super) format: &'a Format,
    pub(super) config: &'a ServerConfig,
    pub(super) value_bits_sent: &'a mut [u64],
    pub(super) batch_buffer: &'a mut Out,
    pub(super) resync_writer: &'a mut ResyncWriter,
    groups: &'a Groups,
    host: &'a mut dyn Host,
}

impl Flush<'_> {
    /// Whether `player` may know a value. Range and omission are no part of this: they only save bandwidth.
    #[inline]
    pub(super) fn may_see(
        &mut self,
        player: Player,
        entity: Option<Entity>,
        var: &Var,
        value: Option<BitStr<'_>>,
    ) -> bool {
        match var.audience() {
            Audience::Filter => self.host.may_see(&Query { world: self.world, player, entity, var, value }),
            Audience::Group(group) => self.groups.contains(group, player),
            Audience::ServerOnly => false,
            _ => var.scope() != Scope::LocalPlayer || entity == Some(player.0),
        }
    }

    pub(super) fn omits(
        &mut self,
        player: Player,
        entity: Option<Entity>,
        var: &Var,
        value: Option<BitStr<'_>>,
    ) -> bool {
        *var.audience() == Audience::Omit
            && !is_owner(player, entity.map_or(Place::GLOBALS, Entity::place), var)
            && self.host.omits(&Query { world: self.world, player, entity, var, value })
    }
}

/// The owner of a claim is never spared its outcome, or it would fall back to an old value when the claim is settled.
#[inline]
pub(super) fn is_owner(player: Player, place: Place, var: &Var) -> bool {
    place == player.place() && var.is_client_owned()
}

impl Server {
    /// Turns all that has happened since the last flush into messages.
    ///
    /// `now` is the time since any fixed moment; it is taken not to go back. `host` answers filters and judges claims.
    pub fn flush(&mut self, now: Duration, host: &mut impl Host) {
        self.flush_with(now, host);
    }

    fn flush_with(&mut self, now: Duration, host: &mut dyn Host) {
        let elapsed = now.saturating_sub(self.now);
        self.now = self.now.max(now);
        self.start_flush(elapsed);
        self.judge_claims(host);
        self.ledger.advance_windows(self.now);
        self.ledger.close_journal();

        let world = &self.ledger.world;
        let mut flush = Flush {
            world,
            format: world.schema.format(),
            config: &self.config,
            value_bits_sent: &mut self.value_bits_sent,
            batch_buffer: &mut self.batch_buffer,
            resync_writer: &mut self.resync_writer,
            groups: &self.groups,
            host,
        };
        self.spawned.retain(|&entity| world.contains(entity));
        self.spawned.sort_unstable();
        flush.send_changes(&mut self.connections, &self.spawned, &self.ledger.changed, &mut self.emissions);
        self.spawned.clear();
        let bootstrapped = |player| self.ledger.events.push(ServerEvent::Bootstrapped(player));
        flush.drain_resyncs(&mut self.connections, &mut self.resync_cursor, bootstrapped);
        for link in self.connections.iter_mut().filter(|link| link.is_current()) {
            flush.send_verdicts(link, &self.ledger.debouncer);
        }
    }

    fn start_flush(&mut self, elapsed: Duration) {
        for link in self.connections.iter_mut() {
            link.budget.refill(elapsed, &self.config);
            link.is_behind = link.is_backed_up(self.config.backlog_bytes);
            if !link.is_behind {
                link.event_bytes_behind = 0;
                if link.phase == Phase::Outdated {
                    link.send_manifest(&self.ledger.world, &self.manifest_body, self.now, &self.config);
                }
            }
        }
    }

    /// The time by which a flush has something to do, or `None` if it waits for the game or a client.
    ///
    /// A host that flushes every tick has no need of it.
    pub fn next_wakeup(&self) -> Option<Duration> {
        let has_work = self.connections.iter().any(|link| {
            let view = &link.view;
            let is_owed = link.phase == Phase::Outdated
                || link.is_bootstrapping
                || view.stale_count + view.marks.len() + view.gone.len() != 0
                || link.claims.has_verdict_ready(link.player, &self.ledger.debouncer);
            let can_send = link.is_ready() && !link.is_backed_up(self.config.backlog_bytes);
            link.claims.has_unjudged() || (is_owed && can_send)
        });
        if has_work || self.ledger.has_changes() || !self.spawned.is_empty() || !self.emissions.is_empty() {
            return Some(self.now);
        }
        self.ledger.debouncer.next_due(self.now)
    }
}
