//! Reading smooth vars at a time a little in the past, so that there is a value on either side to blend.

mod bodies;
mod body;
mod clock;
mod track;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::datagram::Motion;
use cityrp_wire::frame::{Item, Place};

use self::bodies::Bodies;
use self::body::{Delivery, Lane};
use self::clock::Clock;
use self::track::{Moment, News};
use super::Client;
use crate::marker::IsStored;
use crate::world::refuse_clash;
use crate::{Features, Schema, Target, Tick, Var, VarError, VarKey, World};

/// In seconds.
const LONGEST_EXTRAPOLATION: f64 = 0.25;

/// Only a client whose server has real-time vars has one.
#[derive(Debug, Default)]
pub(super) struct Smoothing {
    clock: Clock,
    bodies: Bodies,
    /// The slots, names and codecs of the smooth vars. The tracks hold for as long as these do.
    smooth_vars: Vec<(u16, u64, u64)>,
    /// What the next stamp has news of: what reliable messages have touched, and what moved at the last one.
    unstamped: BTreeMap<Place, Touch>,
    last_stamp: Option<Tick>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Touch {
    is_whole: bool,
    teleport_age: Option<Duration>,
}

impl Smoothing {
    /// What a client goes on with after a manifest. `last` is what it had, if this is a reload.
    pub(super) fn for_manifest(last: Option<Box<Self>>, schema: &Schema, state_bytes: usize) -> Option<Box<Self>> {
        let is_real_time = |var: &Var| var.smooth().is_some() || var.rides_datagrams() || var.is_input();
        let sent = || schema.vars().iter().filter(|var| var.id().is_some());
        let mut this = sent().any(is_real_time).then(|| last.unwrap_or_default())?;
        let smooth = sent().filter(|var| var.smooth().is_some());
        let smooth_vars: Vec<_> = smooth.map(|var| (var.slot(), var.name_hash(), var.fingerprint())).collect();
        if smooth_vars != this.smooth_vars {
            (this.smooth_vars, this.bodies) = (smooth_vars, Bodies::new(state_bytes / 4));
        }
        Some(this)
    }

    /// Notes what a reliable message that has been applied spoke of.
    pub(super) fn take_steps(&mut self, world: &World, items: &[Item]) {
        for item in items.iter().take_while(|_| !self.smooth_vars.is_empty()) {
            let (place, is_whole) = match *item {
                Item::Create(creation) => (creation.place, true),
                Item::Group { place, complete, .. } => (place, complete),
                Item::Remove(place) | Item::Hide(place) => {
                    self.bodies.forget(place);
                    continue;
                }
                _ => continue,
            };
            if world.store().row(place).is_some() {
                self.unstamped.entry(place).or_default().is_whole |= is_whole;
            }
        }
    }

    /// What is at `place` has jumped, so long before the flush that is arriving reliably.
    pub(super) fn take_teleport(&mut self, world: &World, place: Place, age: Duration) {
        if world.store().row(place).is_some() {
            self.unstamped.entry(place).or_default().teleport_age = Some(age);
        }
    }

    /// All that a flush sent reliably has been applied.
    pub(super) fn take_stamp(&mut self, world: &World, tick: Tick) {
        self.clock.hear(tick, None);
        let time = tick.time().as_secs_f64();
        // Flushes that sent nothing have no stamp, and are taken to have been evenly spaced.
        let flush_before = self.last_stamp.replace(tick).map(|last| {
            let (flushes, since) = (tick.number().saturating_sub(last.number()), last.time().as_secs_f64());
            if flushes > 1 { time - (time - since) / flushes as f64 } else { since }
        });
        let delivery = self.delivery(world, Lane::Reliable, (tick, self.clock.now()));
        for (place, touch) in core::mem::take(&mut self.unstamped) {
            let teleported_at = touch.teleport_age.map(|age| tick.time().saturating_sub(age).as_secs_f64());
            let news = News { time, changed_by: time, is_moving: true, rested_until: flush_before, teleported_at };
            let lane = if touch.is_whole { Lane::Resync } else { Lane::Reliable };
            if self.update(world, place, news, Delivery { lane, ..delivery }) {
                self.unstamped.insert(place, Touch::default());
            }
        }
    }

    /// A datagram that arrived `now` has brought the unreliable vars of these places up to `tick`.
    pub(super) fn take_datagram(&mut self, world: &World, (tick, now): (Tick, Duration), moved: &[(Place, Motion)]) {
        let now = now.as_secs_f64();
        self.clock.hear(tick, Some(now));
        let (time, delivery) = (tick.time().as_secs_f64(), self.delivery(world, Lane::Datagram, (tick, now)));
        let seconds = |micros_ago| tick.time().saturating_sub(Duration::from_micros(micros_ago)).as_secs_f64();
        self.bodies.preload(moved.iter().map(|&(place, _)| place));
        for &(place, Motion { is_moving, rested_ago, teleported_ago }) in moved {
            let (rested_until, teleported_at) = (rested_ago.map(seconds), teleported_ago.map(seconds));
            let changed_by = if is_moving { time } else { time - delivery.flush_period };
            self.update(world, place, News { time, changed_by, is_moving, rested_until, teleported_at }, delivery);
        }
    }

    fn delivery(&self, world: &World, lane: Lane, (tick, now): (Tick, f64)) -> Delivery {
        Delivery {
            lane,
            has_datagrams: world.schema().format().features.contains(Features::DATAGRAMS),
            flush: tick.number(),
            flush_period: self.clock.flush_period().unwrap_or(0.0),
            moment: self.moment(now),
            lead: self.clock.lead().unwrap_or(0.0),
        }
    }

    fn moment(&self, now: f64) -> Moment {
        Moment { time: self.clock.sample_time(now).unwrap_or(f64::NEG_INFINITY), now }
    }

    /// Returns whether anything at `place` has moved.
    fn update(&mut self, world: &World, place: Place, news: News, delivery: Delivery) -> bool {
        let has_moved = self.bodies.update(world, place, news, delivery);
        if has_moved {
            self.clock.hear_motion(news.changed_by);
        }
        has_moved
    }

    pub(super) fn advance(&mut self, now: Duration) {
        self.clock.advance(now.as_secs_f64());
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

impl Client {
    /// A `smooth` var as it was at the [sample time](Self::sample_time), blended from the updates on either side.
    ///
    /// `now` is on the clock of [`flush`](Self::flush), which must be called each frame. If updates are late, a mover
    /// goes on for at most a quarter of a second. A var that is not smooth, or that this client can claim or predict,
    /// reads as with [`get`](World::get). So does any var without [`Features::TICKS`].
    pub fn sample<K: VarKey<Role: IsStored>>(
        &self,
        target: impl Target<K::On>,
        key: K,
        now: Duration,
    ) -> Result<Option<K::Value>, VarError> {
        let (locator, now) = (target.locator(), now.as_secs_f64());
        let latest = || self.world.read(locator, key);
        let (Some(smoothing), Ok((place, var))) = (&self.smoothing, self.world.locate(locator, key)) else {
            return latest();
        };
        // What it writes shows at once, and must not fall back into the past when the server agrees.
        let is_writable = (var.is_client_owned() || var.is_predictable())
            && self.store().entity(place).is_some_and(|entity| self.owns(entity));
        match smoothing.bodies.track(&self.world, place, var.slot()) {
            Some(track) if self.is_ready() && !is_writable => {
                refuse_clash::<K>(var)?;
                track.sample(var, smoothing.moment(now)).read((&self.world, key, var), latest)
            }
            _ => latest(),
        }
    }

    /// The time on the server's clock that [`sample`](Self::sample) reads at `now`, once a flush has come.
    ///
    /// It runs within 5% of the client's own time, and never back within one world. It waits while the server is silent,
    /// and then skips ahead.
    pub fn sample_time(&self, now: Duration) -> Option<Duration> {
        self.smoothing.as_ref()?.clock.sample_time(now.as_secs_f64()).map(duration)
    }

    /// How far the sample time aims to stay behind the freshest updates: two of their intervals, and the jitter.
    pub fn sample_delay(&self) -> Option<Duration> {
        self.smoothing.as_ref()?.clock.delay().map(duration)
    }

    /// An estimate of what the server's clock shows at `now`, if its schema has a smooth or unreliable var or an input.
    ///
    /// It is late by the time that a message takes, until the round trip is known.
    pub fn server_time(&self, now: Duration) -> Option<Duration> {
        self.smoothing.as_ref()?.clock.freshest(now.as_secs_f64()).map(duration)
    }
}
