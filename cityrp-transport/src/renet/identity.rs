//! Telling when an id has come to stand for a newer connection. renet says so only in its events, which are the game's.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use cityrp_net::Announcement;
use renet::NetworkInfo;

/// In seconds. renet's average of a round trip that was longer than this does not fall to zero in a tick.
const LEAST_MEASURED_RTT: f64 = 1e-6;

/// How far the known connection has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Silent,
    Applying,
    AwaitingManifest,
    Playing,
    Ended,
}

/// The marks by which one connection is known.
#[derive(Debug, Default)]
pub(super) struct Identity {
    last_look: Duration,
    had_rtt: bool,
    had_traffic: bool,
    /// Of the credentials that it first presented, if any, so that they need not be kept.
    fingerprint: Option<u64>,
    hasher: RandomState,
}

impl Identity {
    /// Whether renet's figures, and the announcement that is next to be read, are those of another connection.
    ///
    /// In doubt it is another, which costs the client a new admission and gives nothing away.
    pub(super) fn has_changed(
        &mut self,
        figures: &NetworkInfo,
        next: Option<&Announcement>,
        progress: Progress,
        now: Option<Duration>,
    ) -> bool {
        let since_last_look = now.map(|now| now.saturating_sub(std::mem::replace(&mut self.last_look, now)));
        let (has_rtt, has_traffic) = (figures.rtt > LEAST_MEASURED_RTT, figures.bytes_received_per_second > 0.0);
        let has_forgotten = match self.had_rtt {
            true => figures.rtt == 0.0,
            false => progress == Progress::Applying && self.had_traffic && !has_traffic,
        };
        (self.had_rtt, self.had_traffic) = (has_rtt, has_traffic);
        let Some(next) = next.filter(|_| !has_forgotten) else { return has_forgotten };

        // A connection is at least as old as any round trip that it has measured.
        let was_there_at_last_look =
            has_rtt && since_last_look.is_some_and(|time| time.as_secs_f64() <= figures.rtt + LEAST_MEASURED_RTT);
        let fingerprint = (!next.credentials().is_empty()).then(|| self.hasher.hash_one(next.credentials()));
        let presents_the_same = fingerprint == self.fingerprint;
        let is_same = match progress {
            Progress::Silent => {
                self.fingerprint = fingerprint;
                true
            }
            Progress::Applying => was_there_at_last_look,
            Progress::AwaitingManifest => was_there_at_last_look || presents_the_same,
            Progress::Playing => was_there_at_last_look || (presents_the_same && fingerprint.is_some()),
            Progress::Ended => false,
        };
        !is_same
    }
}
