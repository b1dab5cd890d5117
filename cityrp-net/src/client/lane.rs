//! Which of the server's datagrams a client takes, and what it has to acknowledge.

use alloc::collections::{BTreeMap, VecDeque};
use core::time::Duration;

use cityrp_wire::frame::compact::{PackedState, Points, Standing};
use cityrp_wire::frame::datagram::{Header, Receipt, WINDOW};
use cityrp_wire::frame::{Format, Item, Place, StampClock};

use crate::{DatagramError, Tick};

/// What a later header can be relative to.
#[derive(Clone, Copy, Debug, Default)]
struct Anchor {
    sequence: u64,
    clock: StampClock,
    messages: u64,
}

/// A datagram that may be applied.
#[derive(Clone, Copy, Debug)]
pub(super) struct Admitted {
    anchor: Anchor,
    tick: Tick,
}

impl Admitted {
    pub(super) fn tick(self) -> Tick {
        self.tick
    }
}

#[derive(Debug, Default)]
pub(super) struct Lane {
    tag: u16,
    datagram_bytes: usize,
    /// The reliable messages since the lane was opened.
    messages: u64,
    /// For some places, the last of those messages that wrote their unreliable vars.
    rewrites: BTreeMap<Place, u64>,
    /// The latest datagrams that were applied.
    anchors: VecDeque<Anchor>,
    /// The latest flush that one was of.
    flush: Option<Tick>,
    /// With the time at which its newest arrived.
    receipt: Option<(Receipt, Duration)>,
    is_ack_due: bool,
    /// Both are only for `compact`. The second is the last message that had codes.
    points: Points,
    codebook_message: u64,
}

impl Lane {
    pub(super) fn new(tag: u16, datagram_bytes: usize) -> Self {
        Self { tag, datagram_bytes, ..Self::default() }
    }

    pub(super) fn tag(&self) -> u16 {
        self.tag
    }

    pub(super) fn datagram_bytes(&self) -> usize {
        self.datagram_bytes
    }

    pub(super) fn flush(&self) -> Option<Tick> {
        self.flush
    }

    pub(super) fn is_ack_due(&self) -> bool {
        self.is_ack_due
    }

    /// Notes a reliable message that has these steps.
    pub(super) fn record_message(&mut self, format: &Format, items: &[Item]) {
        (self.messages, self.is_ack_due) = (self.messages + 1, true);
        let mut group = None;
        for item in items {
            let rewritten = match *item {
                Item::Remove(place) | Item::Hide(place) | Item::Group { place, complete: true, .. } => Some(place),
                Item::Create(creation) => Some(creation.place),
                Item::Entry { id, .. } if format.vars[usize::from(id)].rides_datagrams => group.take(),
                _ => None,
            };
            if let Item::Group { place, complete, .. } = *item {
                group = (!complete).then_some(place);
            }
            self.rewrites.extend(rewritten.map(|place| (place, self.messages)));
        }
    }

    pub(super) fn admit(&self, header: Header) -> Result<Admitted, DatagramError> {
        if let Some((Receipt { newest, window, .. }, _)) = self.receipt {
            match newest.checked_sub(header.sequence) {
                Some(WINDOW..) => return Err(DatagramError::Stale),
                Some(back) if window >> back & 1 == 1 => return Err(DatagramError::Duplicate),
                _ => {}
            }
        }
        let is_anchor = |anchor: &&Anchor| Some(anchor.sequence) == header.sequence.checked_sub(header.anchor);
        let Anchor { mut clock, messages, .. } = match header.anchor {
            0 => Anchor::default(),
            _ => *self.anchors.iter().rev().find(is_anchor).ok_or(DatagramError::NeverSent)?,
        };
        let messages = messages.checked_add(header.messages).filter(|&messages| messages <= self.messages);
        let (messages, tick) = (messages.ok_or(DatagramError::NeverSent)?, clock.advance(header.stamp));
        if self.flush.is_some_and(|flush| tick.number() < flush.number()) {
            return Err(DatagramError::Stale);
        }
        Ok(Admitted { anchor: Anchor { sequence: header.sequence, clock, messages }, tick })
    }

    /// The message that was recorded last had codes.
    pub(super) fn record_codebook(&mut self) {
        self.codebook_message = self.messages;
    }

    /// As [`admit`](Self::admit). It is also stale if what it builds on has been replaced.
    pub(super) fn admit_packed(&self, packed: &PackedState<'_, '_>) -> Result<Admitted, DatagramError> {
        let admitted = self.admit(packed.header)?;
        let has_old_codes = packed.has_codebook && admitted.anchor.messages < self.codebook_message;
        if has_old_codes || packed.basis < self.points.least_basis() { Err(DatagramError::Stale) } else { Ok(admitted) }
    }

    pub(super) fn points(&self) -> &Points {
        &self.points
    }

    pub(super) fn points_mut(&mut self) -> &mut Points {
        &mut self.points
    }

    #[inline]
    pub(super) fn standing(&self, admitted: Admitted, place: Place) -> Standing {
        match self.rewrites.get(&place) {
            None => Standing::Unbroken,
            Some(&message) if message <= admitted.anchor.messages => Standing::Rewritten,
            Some(_) => Standing::Overtaken,
        }
    }

    /// Whether a datagram is newer than all that reliable messages have said of a place.
    #[inline]
    pub(super) fn speaks_for(&self, admitted: Admitted, place: Place) -> bool {
        self.standing(admitted, place) != Standing::Overtaken
    }

    pub(super) fn record_applied(&mut self, Admitted { anchor, tick }: Admitted, now: Duration) {
        // No datagram of this flush or a later one knows of fewer messages.
        self.rewrites.retain(|&place, &mut message| {
            if message <= anchor.messages {
                self.points.forget(place);
            }
            message > anchor.messages
        });
        if self.anchors.len() == 2 * WINDOW as usize {
            self.anchors.pop_front();
        }
        self.anchors.push_back(anchor);
        let (sequence, only) = (anchor.sequence, Receipt { newest: anchor.sequence, window: 1, held_micros: 0 });
        self.receipt = Some(match self.receipt {
            Some((last, arrival)) if sequence < last.newest => {
                (Receipt { window: last.window | 1 << (last.newest - sequence), ..last }, arrival)
            }
            Some((last, _)) if sequence - last.newest < WINDOW => {
                (Receipt { window: last.window << (sequence - last.newest) | 1, ..only }, now)
            }
            _ => (only, now),
        });
        (self.flush, self.is_ack_due) = (Some(tick), true);
    }

    /// The messages and the datagrams that have been applied.
    pub(super) fn acknowledge(&mut self, now: Duration) -> (u64, Option<Receipt>) {
        self.is_ack_due = false;
        let held = |arrival| now.saturating_sub(arrival).as_micros() as u64;
        (self.messages, self.receipt.map(|(receipt, arrival)| Receipt { held_micros: held(arrival), ..receipt }))
    }
}
