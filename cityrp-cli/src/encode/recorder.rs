//! Playing ops on a server and its clients, and writing down what one of them is sent.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cityrp_net::harness::{Harness, Op, OpError, Packet};
use cityrp_net::{ClientConfig, Features, Player, Registry, ServerEvent};

use super::Recorded;
use super::claims::WaitingClaims;
use crate::capture::{CaptureWriter, Traffic};
use crate::trace;

/// After the trace, the server ticks this often while it has work.
const TICK: Duration = Duration::from_millis(15);
const MOST_TICKS_TO_SETTLE: usize = 200_000;

pub(super) struct Recorder<W> {
    harness: Harness,
    capture: CaptureWriter<W>,
    wanted: Recorded,
    /// Whether clients run between ticks, so that things arrive and are acknowledged at their true times.
    is_timed: bool,
    /// `None` with no link, when a client is never behind.
    claims: Option<WaitingClaims>,
    player: Option<Player>,
    traffic: Traffic,
}

impl<W: Write> Recorder<W> {
    pub(super) fn new(registry: Registry, &wanted: &Recorded, out: W) -> Result<Self> {
        let (mut harness, link) = (Harness::new(registry)?, wanted.link.link());
        harness.set_client_config(ClientConfig::default().features(wanted.features));
        harness.set_link(None, link.unwrap_or_default());
        let is_timed = link.is_some() || wanted.features != Features::NONE;
        let (capture, claims) =
            (CaptureWriter::offering(wanted.features, out)?, link.map(|_| WaitingClaims::default()));
        Ok(Self { harness, capture, wanted, is_timed, claims, player: None, traffic: Traffic::default() })
    }

    pub(super) fn harness(&self) -> &Harness {
        &self.harness
    }

    /// `position` gives the op's file and line.
    pub(super) fn apply(&mut self, op: Op, position: impl Fn() -> String) -> Result<()> {
        match *op.unhidden() {
            Op::Claim { slot, .. } => self.claim((slot, slot), op, &position).with_context(position),
            Op::ClaimOn { slot, entity, .. } => self.claim((slot, entity), op, &position).with_context(position),
            Op::Join { slot, .. } => self.join(slot, &op).with_context(position),
            Op::Leave { slot } => self.leave(slot, &op).with_context(position),
            Op::Tick { time } => self.tick(time).with_context(position),
            _ => self.harness.apply(&op).with_context(position),
        }
    }

    /// Runs until nothing is pending.
    pub(super) fn finish(mut self) -> Result<Traffic> {
        self.player.with_context(|| match self.wanted.slot {
            Some(slot) => format!("nobody joins slot {slot} in the trace, so there is nothing to record"),
            None => "nobody joins in the trace, so there is nothing to record".into(),
        })?;
        if self.is_timed {
            self.settle_in_time()?;
        } else {
            self.harness.settle()?;
            // The last requests have only now arrived.
            self.drain()?;
            self.harness.settle()?;
            self.drain()?;
        }
        ensure!(
            self.traffic.messages.count > 0,
            "the player leaves before the server hears from its client, so there is nothing to record"
        );
        self.capture.flush()?;
        Ok(self.traffic)
    }

    fn claim(&mut self, (slot, index): (u32, u32), op: Op, position: impl Fn() -> String) -> Result<()> {
        let has_calls = self.wanted.features.contains(Features::CALLS);
        ensure!(slot == index || has_calls, "a claim on an entity needs --features calls");
        match &mut self.claims {
            Some(claims) => claims.add(&self.harness, (slot, index), op, position()),
            None => Ok(self.harness.apply(&op)?),
        }
    }

    fn join(&mut self, slot: u32, op: &Op) -> Result<()> {
        let is_recorded = self.player.is_none() && self.wanted.slot.is_none_or(|wanted| wanted == slot);
        self.harness.record(is_recorded);
        self.harness.apply(op)?;
        if is_recorded {
            self.player = self.harness.server.player(slot);
        }
        self.drain()
    }

    fn leave(&mut self, slot: u32, op: &Op) -> Result<()> {
        let recorded = self.harness.server.player(slot).filter(|&player| Some(player) == self.player);
        self.harness.apply(op)?;
        let packets = recorded.map(|player| self.harness.take_last_packets(player));
        self.write(packets.unwrap_or_default())
    }

    fn tick(&mut self, time: Duration) -> Result<()> {
        let now = self.harness.now();
        let elapsed = time.checked_sub(now).ok_or(OpError::TimeGoesBack(now))?;
        match &mut self.claims {
            Some(claims) => {
                self.harness.run_clients(elapsed)?;
                claims.make(&mut self.harness)?;
                self.harness.tick(Duration::ZERO)?;
            }
            // Everything arrives as it is sent, so only the answers to this tick are left.
            None if self.is_timed => {
                self.harness.tick(elapsed)?;
                self.harness.run_clients(Duration::ZERO)?;
            }
            None => self.harness.tick(elapsed)?,
        }
        self.drain()
    }

    fn settle_in_time(&mut self) -> Result<()> {
        let mut wakeup = Duration::ZERO;
        for _ in 0..MOST_TICKS_TO_SETTLE {
            self.tick(wakeup.max(self.harness.now().saturating_add(TICK)))?;
            let has_claims = self.claims.as_ref().is_some_and(|claims| !claims.is_empty());
            let Some(next) = self.harness.next_wakeup().or(has_claims.then_some(wakeup)) else { return Ok(()) };
            wakeup = next;
        }
        bail!("the link has not settled {MOST_TICKS_TO_SETTLE} ticks after the trace: it loses too much")
    }

    /// Empties every queue, so that memory does not grow with the trace.
    fn drain(&mut self) -> Result<()> {
        let server = &mut self.harness.server;
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Request(request) = event {
                trace::refuse_request(server, &request);
            }
        }
        for player in server.players().collect::<Vec<_>>() {
            while self.harness.client_mut(player).poll_event().is_some() {}
            let packets = self.harness.take_packets(player);
            self.write(packets)?;
        }
        Ok(())
    }

    fn write(&mut self, packets: Vec<Packet>) -> Result<()> {
        for Packet { delivery, time, bytes, .. } in packets {
            self.traffic.add(delivery, &bytes);
            self.capture.write_record(delivery, time, &bytes)?;
        }
        Ok(())
    }
}
