//! What clients write: claims, which are judged and settled, and commands.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use cityrp_wire::frame::Settled;

use super::connection::Connection;
use super::debounce::Debouncer;
use super::flush::Flush;
use super::view::vars_of;
use crate::handle::Locator;
use crate::marker::IsClientWritable;
use crate::world::Payload;
use crate::{Host, Notice, Player, Query, Server, ServerEvent, Value, Var, VarError, VarKey, Verdict};

/// Only the latest claim and the latest verdict for each var are kept, so a client cannot pile them up.
#[derive(Debug, Default)]
pub(super) struct Claims {
    /// Each with its sequence number, and its value or why that cannot be taken.
    unjudged: BTreeMap<u16, (u16, Result<Option<Payload>, String>)>,
    verdicts: BTreeMap<u16, Settled>,
}

impl Claims {
    #[inline]
    pub(super) fn has_unjudged(&self) -> bool {
        !self.unjudged.is_empty()
    }

    pub(super) fn has_verdict_ready(&self, player: Player, debouncer: &Debouncer) -> bool {
        self.verdicts.keys().any(|&id| debouncer.pending(player.place(), id).is_none())
    }
}

impl Server {
    /// Tells a client that its prediction of a var is decided, so that a wrong one ends before its timeout.
    ///
    /// Call it once the action is handled. A var that changes needs no call.
    pub fn settle<K: VarKey<Role: IsClientWritable>>(&mut self, player: Player, key: K) -> Result<(), VarError> {
        let (_, var) = self.ledger.world.locate(Locator::Handle(player.0), key)?;
        let id = var
            .id()
            .filter(|_| var.is_predictable())
            .ok_or_else(|| VarError::wrong_role(var, "it is not predictable"))?;
        if let Some(link) = self.connections.get_mut(player).ok().filter(|link| link.has_world()) {
            link.claims.verdicts.insert(id, Settled { id, sequence: 0, refusal: None });
        }
        Ok(())
    }

    /// The value is encoded afresh, so that other clients only ever get canonical bits.
    pub(super) fn take_client_set(&mut self, player: Player, id: u16, sequence: u16, value: Value) {
        let world = &self.ledger.world;
        let var = world.var(id);
        let checked = match world.encode(var, var, Some(&value), &mut self.scratch) {
            Ok((Some(bits), _)) if !var.keys_can_read(bits) => Err("the value is not of the var's type".into()),
            Ok((bits, _)) => Ok(world.capture(var, bits)),
            Err(error) => Err(error.cause().into()),
        };
        let Ok(link) = self.connections.get_mut(player) else { return };
        match (var.is_no_sync(), checked) {
            (false, checked) => drop(link.claims.unjudged.insert(id, (sequence, checked))),
            (true, Err(_)) => link.commands_refused += 1,
            (true, Ok(value)) => {
                let (weight, var) = (Payload::weight(value.as_ref()), var.clone());
                self.ledger
                    .events
                    .push_weighing(ServerEvent::Command(Notice { var, entity: Some(player.0), value }), weight);
            }
        }
    }

    pub(super) fn judge_claims(&mut self, host: &mut dyn Host) {
        let claimants = self.connections.iter_mut().filter(|link| link.claims.has_unjudged());
        let claims: Vec<_> = claimants.map(|link| (link.player, core::mem::take(&mut link.claims.unjudged))).collect();
        for (player, claims) in claims {
            for (id, (sequence, checked)) in claims {
                let var = self.var(id).clone();
                let refusal = checked.and_then(|value| self.judge(host, player, &var, value.as_ref())).err();
                if let Ok(link) = self.connections.get_mut(player) {
                    link.claims.verdicts.insert(id, Settled { id, sequence, refusal });
                }
            }
        }
    }

    fn judge(
        &mut self,
        host: &mut dyn Host,
        player: Player,
        var: &Var,
        claimed: Option<&Payload>,
    ) -> Result<(), String> {
        let bits = self.current(var, claimed);
        let value = match host.judge(&Query { world: self, player, entity: Some(player.0), var, value: bits }) {
            Verdict::Accept => bits.and_then(|bits| var.decode(bits)),
            Verdict::Rewrite(value) => Some(value),
            Verdict::Refuse(reason) => return Err(reason),
        };
        self.write(Locator::Handle(player.0), var, value.as_ref()).map(drop).map_err(|error| error.cause().into())
    }
}

impl Flush<'_> {
    /// A verdict takes the client's overlay away, so it waits for its debounce and follows the state under it.
    #[inline]
    pub(super) fn send_verdicts(&mut self, link: &mut Connection, debouncer: &Debouncer) {
        if link.claims.verdicts.is_empty() || !link.claims.has_verdict_ready(link.player, debouncer) {
            return;
        }
        let own = link.player.place();
        if link.view.is_stale(own) {
            self.introduce(link, own);
        } else if link.view.marks.range(vars_of(own)).next().is_some() {
            self.write_marked(link, own, &mut Vec::new());
            self.finish_resync(link, false);
        }
        link.claims.verdicts.retain(|&id, verdict| {
            let waits = debouncer.pending(own, id).is_some();
            if !waits {
                link.outbox.push(verdict.write(self.format));
            }
            waits
        });
    }
}
