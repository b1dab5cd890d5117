//! Bytes a second, at the mean and the peak.

use std::collections::VecDeque;
use std::time::Duration;

const MILLIS_A_SECOND: u128 = 1000;

#[derive(Default)]
pub(super) struct Rate {
    /// The times of the first and the last arrival.
    span: Option<(Duration, Duration)>,
    bytes: u64,
    /// The bytes of each millisecond that had any, within the last second, and their sum.
    recent: VecDeque<(u128, u64)>,
    recent_bytes: u64,
    peak: u64,
}

impl Rate {
    /// Times must not go back.
    pub(super) fn add(&mut self, time: Duration, bytes: u64) {
        self.span = Some((self.span.map_or(time, |(first, _)| first), time));
        let now = time.as_millis();
        while let Some(&(_, old)) = self.recent.front().filter(|&&(then, _)| now - then >= MILLIS_A_SECOND) {
            self.recent_bytes -= old;
            self.recent.pop_front();
        }
        match self.recent.back_mut() {
            Some((then, sum)) if *then == now => *sum += bytes,
            _ => self.recent.push_back((now, bytes)),
        }
        (self.bytes, self.recent_bytes) = (self.bytes + bytes, self.recent_bytes + bytes);
        self.peak = self.peak.max(self.recent_bytes);
    }

    /// From the first arrival to the last, if anything has come with a time.
    pub(super) fn seconds(&self) -> Option<f64> {
        self.span.map(|(first, last)| (last - first).as_secs_f64())
    }

    /// A shorter capture counts as a second, or one burst would seem a flood.
    pub(super) fn mean(&self) -> u64 {
        (self.bytes as f64 / self.seconds().unwrap_or(0.0).max(1.0)).round() as u64
    }

    /// The most within any one second.
    pub(super) fn peak(&self) -> u64 {
        self.peak
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_peak_is_of_any_second_and_not_only_of_whole_ones() {
        let mut rate = Rate::default();
        for (millis, bytes) in [(10_000, 5), (11_600, 30), (11_600, 10), (12_599, 20), (12_600, 7), (14_000, 8)] {
            rate.add(Duration::from_millis(millis), bytes);
        }
        assert_eq!((rate.seconds(), rate.mean(), rate.peak()), (Some(4.0), 20, 60));
    }
}
