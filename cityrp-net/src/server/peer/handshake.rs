//! Which manifests a client has been sent, and which of them its messages are under.

use alloc::collections::VecDeque;
use alloc::sync::Arc;

use cityrp_wire::frame::Sync;

use super::form::Form;
use crate::{Features, Schema, Session};

/// A client that is further behind than this with its echoes loses the commands that it sent meanwhile.
const MOST_UNECHOED: usize = 8;

/// A schema in a world: what one manifest tells every client.
#[derive(Debug)]
pub(in crate::server) struct Edition {
    pub(in crate::server) schema: Schema,
    pub(in crate::server) session: Session,
}

#[derive(Debug)]
struct Sent {
    number: u16,
    edition: Arc<Edition>,
    /// How many removals the connection had had by then.
    removals: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::server) enum Phase {
    /// No Sync has come. A bot stays here, and costs nothing.
    #[default]
    Silent,
    /// It is due a manifest, which waits while it is backed up so that reloads cannot pile up.
    Outdated,
    Open,
    Closed,
}

/// What a Sync means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::server) enum Heard {
    Nothing,
    /// The first of the connection.
    Announcement,
    /// The client has started over, and is due a manifest and a bootstrap.
    Restart,
    /// It had started over when it announced itself twice, and has its manifest now.
    LateRestart,
    /// It had only announced itself twice, and has taken the second manifest as a reload.
    Repetition,
}

#[derive(Debug, Default)]
pub(in crate::server) struct Handshake {
    phase: Phase,
    features: Features,
    /// Of the latest manifest that was sent.
    number: u16,
    unechoed: VecDeque<Sent>,
    echoed: Option<Sent>,
    has_echoed: bool,
    /// The number of the manifest that answered its announcement, or 0 while that is due.
    opening_number: u16,
    /// It has announced itself again before any echo. Its first echo will tell whether it missed the opening manifest.
    is_in_doubt: bool,
}

impl Handshake {
    #[inline(always)]
    pub(in crate::server) fn phase(&self) -> Phase {
        self.phase
    }

    #[inline(always)]
    pub(in crate::server) fn features(&self) -> Features {
        self.features
    }

    #[inline(always)]
    pub(in crate::server) fn form(&self) -> Form {
        Form::of(self.features)
    }

    #[inline(always)]
    pub(super) fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    pub(in crate::server) fn is_confirmed(&self) -> bool {
        self.phase != Phase::Outdated && self.echoed.as_ref().is_some_and(|sent| sent.number == self.number)
    }

    /// Whether the client surely has all that it was sent before the latest manifest, or needs none of it.
    ///
    /// One that has just started over would take a reload for its first manifest.
    pub(in crate::server) fn can_build_on_past(&self) -> bool {
        self.number == self.opening_number || self.is_confirmed()
    }

    /// What the client's messages are under, if that is known.
    pub(in crate::server) fn dialect(&self) -> Option<&Arc<Edition>> {
        self.echoed.as_ref().map(|sent| &sent.edition)
    }

    /// How many removals came before that manifest.
    pub(super) fn removals_before_dialect(&self) -> u64 {
        self.echoed.as_ref().map_or(0, |sent| sent.removals)
    }

    /// `is_opening_queued` says that the opening manifest has yet to be polled, so whoever is there will get it.
    pub(super) fn hear(&mut self, sync: Sync, allowed: Features, is_opening_queued: bool) -> Heard {
        let features = Features::known(sync.features) & allowed;
        let features =
            if features.contains(Features::TICKS) { features } else { features.without(Features::DATAGRAMS) };
        if self.phase == Phase::Silent {
            (self.phase, self.features) = (Phase::Outdated, features);
            return Heard::Announcement;
        }
        if sync.manifest != 0 {
            return self.hear_echo(sync.manifest);
        }
        if self.has_echoed || features != self.features {
            *self = Self { phase: Phase::Outdated, features, number: self.number, ..Self::default() };
            return Heard::Restart;
        }
        if self.opening_number != 0 && !is_opening_queued {
            (self.phase, self.is_in_doubt) = (Phase::Outdated, true);
        }
        Heard::Nothing
    }

    fn hear_echo(&mut self, number: u16) -> Heard {
        match self.unechoed.iter().position(|sent| sent.number == number) {
            Some(at) => self.echoed = self.unechoed.drain(..=at).next_back(),
            None if self.echoed.as_ref().is_some_and(|sent| sent.number == number) => {}
            None => self.echoed = None,
        }
        self.has_echoed = true;
        match core::mem::take(&mut self.is_in_doubt) {
            false => Heard::Nothing,
            true if number == self.opening_number => Heard::Repetition,
            true => Heard::LateRestart,
        }
    }

    pub(super) fn outdate(&mut self) {
        if self.phase == Phase::Open {
            self.phase = Phase::Outdated;
        }
    }

    /// Notes that a manifest is being sent. Returns its number, and whether it is the opening one.
    pub(super) fn send(&mut self, edition: &Arc<Edition>, removals: u64) -> (u16, bool) {
        (self.phase, self.number) = (Phase::Open, self.number.checked_add(1).unwrap_or(1));
        if self.unechoed.len() == MOST_UNECHOED {
            self.unechoed.pop_front();
        }
        self.unechoed.push_back(Sent { number: self.number, edition: edition.clone(), removals });
        let is_opening = self.opening_number == 0;
        if is_opening {
            self.opening_number = self.number;
        }
        (self.number, is_opening)
    }

    pub(super) fn close(&mut self) {
        self.phase = Phase::Closed;
        self.unechoed.clear();
    }
}
