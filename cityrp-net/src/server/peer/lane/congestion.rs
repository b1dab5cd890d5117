//! How fast a link may be fed: less when loss or delay rises, and more again when they fall.

use core::time::Duration;

/// Radio loses this much with no queue anywhere, and sending less would not help.
const BEARABLE_LOSS: f64 = 0.2;
/// Loss is averaged over about so many datagrams.
const LOSS_SAMPLES: f64 = 64.0;
/// A round trip that is always this much longer than the link's best shows a queue.
const BEARABLE_QUEUE: Duration = Duration::from_millis(50);
/// The link's best is forgotten after one or two of these, since a route can change.
const FLOOR_MEMORY: Duration = Duration::from_secs(15);
const LEAST_PERIOD: Duration = Duration::from_millis(250);
const BACK_OFF: f64 = 0.7;
const RECOVERY: f64 = 1.15;
/// Of the budget. So much is sent whatever happens, so that every change arrives.
const LEAST_SHARE: f64 = 1.0 / 32.0;
/// In bytes a second. Less would relieve no link, and a large entry would wait for minutes.
const LEAST_RATE: f64 = 1024.0;

#[derive(Debug, Default)]
pub(super) struct Congestion {
    /// In bytes a second, while it holds the sender below its budget.
    limit: Option<f64>,
    loss: f64,
    /// The shortest round trip since a time, and in the span before that.
    floors: [Option<Duration>; 2],
    floor_start: Duration,
    period: Period,
}

/// What has happened since the last decision.
#[derive(Debug, Default)]
struct Period {
    start: Duration,
    bytes: usize,
    has_loss: bool,
    least_round_trip: Option<Duration>,
}

fn least(a: Option<Duration>, b: Option<Duration>) -> Option<Duration> {
    a.into_iter().chain(b).min()
}

impl Congestion {
    pub(super) fn record_sent(&mut self, bytes: usize) {
        self.period.bytes += bytes;
    }

    pub(super) fn record_fate(&mut self, is_lost: bool) {
        self.loss += (f64::from(u8::from(is_lost)) - self.loss) / LOSS_SAMPLES;
        self.period.has_loss |= is_lost;
    }

    pub(super) fn record_round_trip(&mut self, sample: Duration, now: Duration) {
        if now.saturating_sub(self.floor_start) >= FLOOR_MEMORY {
            (self.floors, self.floor_start) = ([None, self.floors[0]], now);
        }
        self.floors[0] = least(self.floors[0], Some(sample));
        self.period.least_round_trip = least(self.period.least_round_trip, Some(sample));
    }

    /// In bytes a second.
    pub(super) fn rate(&self, budget: f64) -> f64 {
        self.limit.map_or(budget, |limit| limit.max(budget * LEAST_SHARE).max(LEAST_RATE).min(budget))
    }

    /// Decides once in a round trip, since the last decision shows no sooner.
    pub(super) fn adjust(&mut self, now: Duration, round_trip: Option<Duration>, budget: f64) {
        let elapsed = now.saturating_sub(self.period.start);
        if elapsed < round_trip.unwrap_or_default().max(LEAST_PERIOD) {
            return;
        }
        let period = core::mem::replace(&mut self.period, Period { start: now, ..Period::default() });
        let delays = period.least_round_trip.zip(least(self.floors[0], self.floors[1]));
        let is_queuing = delays.is_some_and(|(lately, floor)| lately > floor + BEARABLE_QUEUE);
        if is_queuing || (period.has_loss && self.loss > BEARABLE_LOSS) {
            // From what was really sent: a cut in a budget that goes unused would change nothing.
            self.limit = Some(BACK_OFF * self.rate(budget).min(period.bytes as f64 / elapsed.as_secs_f64()));
            self.loss = self.loss.min(BEARABLE_LOSS);
        } else {
            let periods = (elapsed.as_secs_f64() / LEAST_PERIOD.as_secs_f64()).max(1.0);
            // A lane that has rested for long starts afresh.
            let growth = if period.bytes == 0 { 1.0 + (RECOVERY - 1.0) * periods } else { RECOVERY };
            self.limit = Some(growth * self.rate(budget)).filter(|&limit| limit < budget);
        }
    }
}
