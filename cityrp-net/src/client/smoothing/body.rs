//! The tracks of one entity, or of the globals, and which news counts for which.

use alloc::vec::Vec;
use core::hint::black_box;

use super::LONGEST_EXTRAPOLATION;
use super::track::{Moment, News, Track};
use crate::World;
use crate::world::Row;

/// How an entity's news came.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lane {
    Reliable,
    /// Reliably, with its whole state.
    Resync,
    Datagram,
}

/// The circumstances of one piece of news. Times are in seconds.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    pub(super) lane: Lane,
    /// Whether the vars that can ride datagrams do.
    pub(super) has_datagrams: bool,
    pub(super) flush: u64,
    pub(super) flush_period: f64,
    pub(super) moment: Moment,
    /// How far timely news is ahead of the playhead.
    pub(super) lead: f64,
}

#[derive(Debug, Default)]
pub(super) struct Body {
    /// By slot. A smooth var that has none has been unset all along.
    tracks: Vec<(u16, Track)>,
    /// The flush of the last news, and its time.
    last_news: Option<(u64, f64)>,
    /// The values of a teleport can come later than the word of it, in a resync.
    teleported_at: Option<f64>,
}

impl Body {
    fn position(&self, slot: u16) -> Result<usize, usize> {
        self.tracks.binary_search_by_key(&slot, |(slot, _)| *slot)
    }

    pub(super) fn track(&self, slot: u16) -> Option<&Track> {
        self.position(slot).ok().map(|at| &self.tracks[at].1)
    }

    #[inline(always)]
    pub(super) fn preload(&self) {
        self.tracks.iter().for_each(|(slot, track)| _ = black_box((*slot, track.last_times())));
    }

    /// Brings the tracks up to the values in `row`. Returns whether any changed by its usual lane.
    pub(super) fn update(&mut self, (world, row): (&World, &Row), news: News, delivery: Delivery) -> bool {
        let Delivery { lane, lead, .. } = delivery;
        for (slot, value) in row.values().filter(|&(slot, _)| world.var(slot).smooth().is_some()) {
            if let Err(at) = self.position(slot) {
                let unset_at =
                    self.last_news.map(|(_, time)| time).filter(|&time| time < news.time && lane != Lane::Resync);
                let track = unset_at.map_or_else(|| Track::new(news.time, Some(value)), Track::unset_until);
                self.tracks.reserve_exact(1 + self.tracks.len() / 4);
                self.tracks.insert(at, (slot, track));
            }
        }
        let (last_flush, last_time) = self.last_news.replace((delivery.flush, news.time)).unwrap_or((0, news.time));
        // A server has withheld nothing in the time that it did not flush.
        let flushed_until = last_time + delivery.flush.saturating_sub(last_flush) as f64 * delivery.flush_period;
        self.teleported_at = news.teleported_at.or(self.teleported_at);

        let mut has_moved = false;
        for (slot, track) in &mut self.tracks {
            let (var, value) = (world.var(*slot), row.get(*slot));
            let is_usual_lane = (delivery.has_datagrams && var.rides_datagrams()) == (lane == Lane::Datagram);
            let has_changed = !track.ends_at(value);
            let mut news = match lane {
                _ if is_usual_lane => news,
                // A stamp says nothing of what datagrams carry, and no word of a stop will follow.
                Lane::Reliable | Lane::Resync if has_changed => News { is_moving: false, rested_until: None, ..news },
                _ => continue,
            };
            // What has been out of range or held back went by a way that is unknown.
            let is_long = |seconds: f64| seconds > lead + LONGEST_EXTRAPOLATION;
            let has_jumped = match lane {
                Lane::Reliable => false,
                Lane::Resync => {
                    is_long(news.time - track.changed_at()) || self.teleported_at > Some(track.changed_at())
                }
                Lane::Datagram => track.rested_until(news).is_some_and(|it| is_long(news.time.min(flushed_until) - it)),
            };
            if has_jumped {
                news.teleported_at = Some(news.time);
            }
            track.update(var, value, news, (delivery.moment, lead));
            has_moved |= has_changed && is_usual_lane;
        }
        has_moved
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let values: usize = self.tracks.iter().map(|(_, track)| track.heap_bytes()).sum();
        self.tracks.capacity() * size_of::<(u16, Track)>() + values
    }
}
