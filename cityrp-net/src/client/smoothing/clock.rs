//! What a client makes of the server's clock, and the time a little behind it that smooth vars are sampled at.
//!
//! Times are in seconds. A tick's *transit* is the client's time when it came, less its own time on the server's clock.

use alloc::collections::VecDeque;

use super::LONGEST_EXTRAPOLATION;
use crate::Tick;
use crate::sample::LONGEST_STRIDE;

/// How much faster or slower than the client's own time the playhead may run.
const MOST_SLEW: f64 = 0.05;
/// The playhead would make up a small error in this time.
const SLEW_TIME: f64 = 0.25;
/// Further behind than any change of jitter or interval explains, the playhead skips ahead.
const MOST_LAG: f64 = 0.75;
const MOST_JITTER: f64 = 0.5;
const LONGEST_INTERVAL: f64 = 0.25;
/// Transits count for so many seconds.
const WINDOW: f64 = 8.0;

#[derive(Debug, Default)]
pub(super) struct Clock {
    first_time: Option<f64>,
    newest: Option<Tick>,
    /// The time of the newest tick in which a smooth var changed.
    newest_motion: Option<f64>,
    flush_periods: Recent,
    strides: Recent,
    /// What has come since the last `advance`.
    news: News,
    seconds: VecDeque<Second>,
    /// The least transit, and how much more most ticks stay within.
    transit: Option<(f64, f64)>,
    playhead: Option<Playhead>,
    /// The client's time at the last `advance`.
    now: f64,
}

#[derive(Debug, Default)]
struct News {
    /// The newest tick of those that came with no time of arrival.
    undated: Option<f64>,
    least_transit: Option<f64>,
    oldest_motion: Option<f64>,
}

/// The transits of one second on the client's clock.
#[derive(Debug)]
struct Second {
    start: f64,
    least: f64,
    /// Only ticks with motion count, so that a reliable resend does not delay what comes by datagram.
    most: Option<f64>,
}

/// The sample time as a function of the client's time, from one `advance` to the next.
#[derive(Clone, Copy, Debug)]
struct Playhead {
    start: f64,
    /// How far it is behind where it should be.
    error: f64,
    /// Nothing moves after this, so it waits here for news. However long that takes, it cannot then be far ahead.
    end: f64,
}

impl Playhead {
    fn after(self, elapsed: f64) -> f64 {
        let correction = (self.error.abs() * (elapsed / SLEW_TIME).min(1.0)).min(MOST_SLEW * elapsed);
        (self.start + (elapsed + correction.copysign(self.error))).min(self.end)
    }
}

impl Clock {
    /// Notes a flush that has come. Without a time of `arrival`, the next `advance` gives it one.
    pub(super) fn hear(&mut self, tick: Tick, arrival: Option<f64>) {
        let time = tick.time().as_secs_f64();
        if let Some(newest) = self.newest {
            if tick.time() <= newest.time() {
                return;
            }
            let flushes = tick.number().saturating_sub(newest.number()).max(1);
            self.flush_periods.push((time - newest.time().as_secs_f64()) / flushes as f64);
        }
        (self.newest, self.first_time) = (Some(tick), self.first_time.or(Some(time)));
        match arrival {
            Some(arrival) => self.news.least_transit = least([self.news.least_transit, Some(arrival - time)]),
            None => self.news.undated = Some(time),
        }
    }

    /// Notes that a smooth var changed in a flush that has just been heard of, and came by its usual lane.
    pub(super) fn hear_motion(&mut self, time: f64) {
        let stride = self.newest_motion.map(|newest| time - newest);
        if stride.is_none_or(|stride| stride > 0.0) {
            stride.filter(|&stride| stride <= LONGEST_STRIDE).into_iter().for_each(|stride| self.strides.push(stride));
            self.newest_motion = Some(time);
            self.news.oldest_motion.get_or_insert(time);
        }
    }

    /// Takes in the news, and plans the playhead from `now` on.
    pub(super) fn advance(&mut self, now: f64) {
        let (news, shown) = (core::mem::take(&mut self.news), self.playhead_at(now));
        let transit = least([news.least_transit, news.undated.map(|time| now - time)]);
        if let Some(transit) = transit {
            // A tick may have waited for the game to read it. All that is sure is that it was not here the last time.
            let most = news.oldest_motion.map(|time| (self.now - time).max(transit));
            self.measure(now, transit, most);
        }
        self.now = now;
        let (Some(newest), Some((least, _)), Some(delay)) = (self.newest, self.transit, self.delay()) else { return };
        let (target, end) = (now - least - delay, newest.time().as_secs_f64() + LONGEST_EXTRAPOLATION);
        let has_waited = self.playhead.is_some_and(|playhead| Some(playhead.end) == shown);
        let start = match shown {
            Some(shown) if has_waited || target - shown > MOST_LAG => target.max(shown),
            shown => shown.unwrap_or(target),
        };
        self.playhead = Some(Playhead { start, error: target - start, end });
    }

    fn measure(&mut self, now: f64, transit: f64, most: Option<f64>) {
        self.seconds.retain(|second| now - second.start < WINDOW);
        match self.seconds.back_mut().filter(|second| now - second.start < 1.0) {
            Some(second) => (second.least, second.most) = (second.least.min(transit), greatest([second.most, most])),
            None => self.seconds.push_back(Second { start: now, least: transit, most }),
        }
        // Whatever is further off was measured before one of the clocks was stopped or set.
        let floor =
            self.seconds.iter().fold(transit, |least, second| least.min(second.least)).max(transit - MOST_JITTER);
        let peaks = || self.seconds.iter().filter_map(|second| second.most);
        // One bad second is a mishap, and not yet the way of this link.
        let worst = greatest(peaks().map(Some));
        let is_mishap = peaks().count() > 2 && peaks().filter(|&peak| Some(peak) == worst).count() == 1;
        let usual = if is_mishap { greatest(peaks().map(Some).filter(|&peak| peak != worst)) } else { worst };
        self.transit = Some((floor, usual.map_or(0.0, |most| (most - floor).clamp(0.0, MOST_JITTER))));
    }

    /// Twice the time between updates of what moves, so that one can be lost. It takes two ticks to tell.
    pub(super) fn lead(&self) -> Option<f64> {
        // Loss only ever lengthens a stride, so the short ones tell.
        let stride = self.strides.ranked(2).unwrap_or(0.0);
        Some(2.0 * self.flush_period()?.max(stride).min(LONGEST_INTERVAL))
    }

    pub(super) fn flush_period(&self) -> Option<f64> {
        self.flush_periods.ranked(self.flush_periods.count.saturating_sub(1) / 2)
    }

    /// How far the playhead should be behind the freshest that a tick can be.
    pub(super) fn delay(&self) -> Option<f64> {
        Some(self.lead()? + self.transit?.1)
    }

    /// The time of a tick that would arrive at `now`, if it came as fast as any.
    pub(super) fn freshest(&self, now: f64) -> Option<f64> {
        self.transit.map(|(least, _)| now - least)
    }

    /// It stays at the first flush until the playhead has started and passed that.
    pub(super) fn sample_time(&self, now: f64) -> Option<f64> {
        greatest([self.first_time, self.playhead_at(now)])
    }

    fn playhead_at(&self, now: f64) -> Option<f64> {
        self.playhead.map(|playhead| playhead.after((now - self.now).max(0.0)))
    }

    pub(super) fn now(&self) -> f64 {
        self.now
    }
}

fn least(numbers: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    numbers.into_iter().flatten().reduce(f64::min)
}

fn greatest(numbers: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    numbers.into_iter().flatten().reduce(f64::max)
}

/// The last few of a measure, so that a lost tick or a slow frame can be outvoted.
#[derive(Debug, Default)]
struct Recent {
    last: [f64; 9],
    sorted: [f64; 9],
    count: usize,
}

impl Recent {
    fn push(&mut self, number: f64) {
        self.last.rotate_right(1);
        (self.last[0], self.count) = (number, self.last.len().min(self.count + 1));
        self.sorted = self.last;
        self.sorted[..self.count].sort_unstable_by(f64::total_cmp);
    }

    /// The one that so many are below.
    fn ranked(&self, rank: usize) -> Option<f64> {
        self.sorted[..self.count].get(rank).copied()
    }
}

#[cfg(test)]
mod tests {
    use core::time::Duration;

    use super::*;

    #[test]
    fn a_day_of_drift_leaves_the_delay_as_it_was() {
        let (mut clock, mut shown) = (Clock::default(), 0.0);
        for number in 1..=24 * 3600 * 5 {
            let tick = Tick::new(number, Duration::from_millis(200 * number));
            let (time, now) = (tick.time().as_secs_f64(), 1.001 * tick.time().as_secs_f64());
            clock.hear(tick, Some(now));
            clock.hear_motion(time);
            clock.advance(now);
            let last = core::mem::replace(&mut shown, clock.sample_time(now).unwrap_or(0.0));
            assert!(
                number < 4 || ((shown - last - 0.2).abs() < 0.002 && (time - shown - 0.4).abs() < 0.003),
                "{number}"
            );
        }
    }
}
