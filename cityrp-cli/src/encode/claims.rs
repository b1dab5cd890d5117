//! Claims of a trace that wait for their client, which a link keeps behind the server.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Context, Result};
use cityrp_net::harness::{Harness, Op, OpError};
use cityrp_net::{Entity, Player};

use crate::process::log;

struct Claim {
    op: Op,
    /// Its file and line.
    position: String,
    /// What it writes to, with its owner when the trace made the claim.
    target: Entity,
    owner: Option<Player>,
}

#[derive(Default)]
pub(super) struct WaitingClaims(BTreeMap<Player, VecDeque<Claim>>);

impl WaitingClaims {
    /// Keeps the claim of the player in `slot` on the entity at `index`.
    pub(super) fn add(&mut self, harness: &Harness, (slot, index): (u32, u32), op: Op, position: String) -> Result<()> {
        let server = &harness.server;
        let player = server.player(slot).ok_or(OpError::NoPlayer(slot))?;
        let target = server.entity(index).filter(|&entity| server.exists_for(player, entity));
        let target = target.ok_or(OpError::NoEntity(index))?;
        self.0.entry(player).or_default().push_back(Claim { op, position, target, owner: server.owner(target) });
        Ok(())
    }

    /// Has each client make its claims in order, as far as it knows what they are about.
    pub(super) fn make(&mut self, harness: &mut Harness) -> Result<()> {
        self.0.retain(|&player, _| harness.server.contains(player));
        for (&player, claims) in &mut self.0 {
            while let Some(claim) = claims.pop_front() {
                if claim.is_known_to(harness, player) {
                    harness.apply(&claim.op).context(claim.position)?;
                } else if claim.still_holds(harness, player) {
                    claims.push_front(claim);
                    break;
                } else {
                    let why = "its entity was gone or had another owner before the client could make it";
                    log(format_args!("warning: {}: the claim is left out, since {why}", claim.position));
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.values().all(VecDeque::is_empty)
    }
}

impl Claim {
    fn is_known_to(&self, harness: &Harness, player: Player) -> bool {
        let client = harness.client(player);
        let needs_word = self.owner == Some(player) && self.target != player.entity();
        let entity = client.entity(self.target.index()).filter(|_| client.is_ready());
        entity.is_some_and(|entity| !needs_word || client.owns(entity))
    }

    /// Whether the server has it as it was, so that the client will learn of it.
    fn still_holds(&self, harness: &Harness, player: Player) -> bool {
        harness.server.exists_for(player, self.target) && harness.server.owner(self.target) == self.owner
    }
}
