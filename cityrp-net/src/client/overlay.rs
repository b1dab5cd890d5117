//! What a client writes: claims and predictions, which cover its confirmed values for a while, and commands.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::borrow::Borrow;
use core::time::Duration;

use cityrp_wire::frame::{self, Place, Settled};

use super::{Client, ClientEvent};
use crate::handle::Locator;
use crate::marker::{IsClientWritable, IsCommand};
use crate::world::{Remap, refuse_clash};
use crate::{Outcome, Player, Value, VarError, VarErrorKind, VarKey};

/// The most sets and commands that wait for the manifest.
const MOST_HELD: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Write {
    Unsent,
    Claimed {
        sequence: u16,
    },
    /// The timeout starts at the next flush.
    Predicted {
        until: Option<Duration>,
    },
}

#[derive(Debug)]
struct Held {
    name: String,
    value: Value,
    is_command: bool,
}

#[derive(Debug, Default)]
pub(super) struct Writes {
    /// One for each entry of the world's overlay.
    by_slot: BTreeMap<u16, Write>,
    /// Commands, and sets of vars that this client did not declare, from before the manifest.
    held: Vec<Held>,
    last_sequence: u16,
}

impl Writes {
    /// Zero stands for a prediction.
    fn next_sequence(last: &mut u16) -> u16 {
        *last = last.checked_add(1).unwrap_or(1);
        *last
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.by_slot.values().any(|write| *write == Write::Unsent)
    }

    pub(super) fn next_due(&self, now: Duration) -> Option<Duration> {
        let due =
            |write: &Write| if let Write::Predicted { until } = write { Some(until.unwrap_or(now)) } else { None };
        self.by_slot.values().filter_map(due).min()
    }

    /// Returns whether there was one.
    pub(super) fn end_prediction(&mut self, slot: u16) -> bool {
        matches!(self.by_slot.get(&slot), Some(Write::Predicted { .. })) && self.by_slot.remove(&slot).is_some()
    }

    fn hold(&mut self, name: String, value: Value, is_command: bool) -> Result<Outcome, VarError> {
        self.held.retain(|held| is_command || held.is_command || held.name != name);
        if self.held.len() == MOST_HELD {
            return Err(VarError::new(&name, VarErrorKind::TooManyHeld, "too much is waiting for the manifest"));
        }
        self.held.push(Held { name, value, is_command });
        Ok(Outcome { deferred: true, ..Outcome::default() })
    }
}

impl Client {
    /// Sets a var of this client's own player. It reads as the new value at once, until the server decides.
    ///
    /// A `client_owned` var is claimed at the next flush, or once the manifest has arrived. A `predictable` var sends
    /// nothing: the guess ends when the var changes on the server, when the server settles it, or when it times out.
    pub fn set<K: VarKey<Role: IsClientWritable>>(
        &mut self,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        self.write(Locator::Me, key, Some(value.borrow()))
    }

    /// As [`set`](Self::set), to no value.
    pub fn clear<K: VarKey<Role: IsClientWritable>>(&mut self, key: K) -> Result<Outcome, VarError> {
        self.write(Locator::Me, key, None)
    }

    /// Queues a command for the server. Each is sent, in order; before the manifest they wait.
    pub fn command<K: VarKey<Role: IsCommand>>(
        &mut self,
        key: K,
        value: impl Borrow<K::Value>,
    ) -> Result<Outcome, VarError> {
        let (value, is_ready) = (value.borrow(), self.is_ready());
        if let Some(value) = K::as_dynamic(value).filter(|_| !is_ready) {
            return self.writes.hold(key.label(), value.clone(), true);
        }
        let var = self.world.find(key)?;
        refuse_clash::<K>(var)?;
        let id = var.id().filter(|_| var.is_no_sync() && var.is_client_owned());
        let id = id.ok_or_else(|| VarError::wrong_role(var, "the server does not take it as a command"))?;
        let (bits, truncated) = self.world.encode(key, var, Some(value), &mut self.scratch)?;
        if !is_ready {
            return self.writes.hold(
                var.name().into(),
                bits.and_then(|bits| var.decode(bits)).unwrap_or_default(),
                true,
            );
        }
        let sequence = Writes::next_sequence(&mut self.writes.last_sequence);
        self.outbox.push_back(frame::client_set(self.world.schema.format(), sequence, id, bits));
        Ok(Outcome { truncated, ..Outcome::default() })
    }

    /// Whether a var shows a claim or a prediction that the server has yet to decide.
    pub fn is_unsettled(&self, key: impl VarKey) -> bool {
        self.find(key).is_ok_and(|var| self.world.overlay.contains_key(&var.slot()))
    }

    pub(crate) fn write<K: VarKey>(
        &mut self,
        locator: Locator,
        key: K,
        value: Option<&K::Value>,
    ) -> Result<Outcome, VarError> {
        let (own, is_ready) = (self.me().map(Player::place), self.is_ready());
        let var = match self.world.find(key) {
            Err(_) if K::IS_DYNAMIC && !is_ready => {
                return self.writes.hold(
                    key.label(),
                    value.and_then(K::as_dynamic).cloned().unwrap_or_default(),
                    false,
                );
            }
            found => found?,
        };
        refuse_clash::<K>(var)?;
        if !matches!(locator, Locator::Me) && self.world.place(locator).is_none_or(|place| Some(place) != own) {
            return Err(VarError::new(var.name(), VarErrorKind::WrongScope, "a client can only set its own player's"));
        }
        if !is_writable(var) {
            return Err(VarError::wrong_role(var, "the server does not let clients set it"));
        }
        let (bits, truncated) = self.world.encode(key, var, value, &mut self.scratch)?;
        let changed = self.world.shown(own, var) != bits;
        let (slot, payload, is_claim) = (var.slot(), self.world.capture(var, bits), var.is_client_owned());
        // Before the bootstrap has ended, an unset var may only seem to have the value already.
        if changed || (!self.is_bootstrapped() && !self.world.overlay.contains_key(&slot)) {
            self.writes.by_slot.insert(slot, if is_claim { Write::Unsent } else { Write::Predicted { until: None } });
            self.change(own, slot, true, |world| drop(world.overlay.insert(slot, payload)));
        }
        Ok(Outcome { changed, deferred: !is_ready, truncated })
    }

    pub(super) fn send_claims(&mut self) {
        for (&slot, write) in self.writes.by_slot.iter_mut().filter(|(_, write)| **write == Write::Unsent) {
            let sequence = Writes::next_sequence(&mut self.writes.last_sequence);
            let value =
                self.world.current(self.world.var(slot), self.world.overlay.get(&slot).and_then(Option::as_ref));
            self.outbox.push_back(frame::client_set(self.world.schema.format(), sequence, slot, value));
            *write = Write::Claimed { sequence };
        }
    }

    /// The verdict on an older claim changes nothing, so the owner never flickers back.
    pub(super) fn settle(&mut self, Settled { id, sequence, refusal }: Settled) {
        let is_decided = match self.writes.by_slot.get(&id) {
            Some(Write::Predicted { .. }) => sequence == 0,
            write => write == Some(&Write::Claimed { sequence }),
        };
        if is_decided {
            self.uncover(id);
            if let Some(reason) = refusal {
                self.refuse(self.var(id).name().into(), reason);
            }
        }
    }

    pub(super) fn expire_predictions(&mut self) {
        let (now, mut expired) = (self.now, Vec::new());
        for (&slot, write) in &mut self.writes.by_slot {
            if let Write::Predicted { until } = write
                && now >= *until.get_or_insert(now.saturating_add(self.config.prediction_timeout))
            {
                expired.push(slot);
            }
        }
        expired.into_iter().for_each(|slot| self.uncover(slot));
    }

    fn uncover(&mut self, slot: u16) {
        self.writes.by_slot.remove(&slot);
        self.change(self.me().map(Player::place), slot, false, |world| drop(world.overlay.remove(&slot)));
    }

    fn refuse(&mut self, var: String, reason: String) {
        let weight = var.len() + reason.len();
        self.events.push_weighing(ClientEvent::Refused { var, reason }, weight);
    }

    /// After a manifest: claims go again under their new ids, unless they were made in another world.
    pub(super) fn carry_writes_over(&mut self, remap: &Remap, is_same_world: bool) {
        let own = self.me().map_or(Place::GLOBALS, Player::place);
        let (overlay, writes) = (core::mem::take(&mut self.world.overlay), core::mem::take(&mut self.writes.by_slot));
        for ((slot, payload), write) in overlay.into_iter().zip(writes.into_values()).filter(|_| is_same_world) {
            let was_claim = !matches!(write, Write::Predicted { .. });
            match remap.payload(own, slot, payload.as_ref()) {
                Ok((var, payload)) if is_writable(var) && var.is_client_owned() == was_claim => {
                    self.world.overlay.insert(var.slot(), payload);
                    self.writes.by_slot.insert(var.slot(), if was_claim { Write::Unsent } else { write });
                }
                Ok((var, _)) if was_claim => {
                    self.refuse(var.name().into(), "the server does not let clients set it".into())
                }
                Err(error) if was_claim => self.refuse(error.var().into(), error.cause().into()),
                _ => {}
            }
        }
        for Held { name, value, is_command } in core::mem::take(&mut self.writes.held) {
            if let Err(error) = if is_command { self.command(&name, value) } else { self.set(&name, value) } {
                self.refuse(name, error.cause().to_string());
            }
        }
    }
}

fn is_writable(var: &crate::Var) -> bool {
    var.id().is_some() && !var.is_no_sync() && (var.is_client_owned() || var.is_predictable())
}
