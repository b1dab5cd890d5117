//! Reading smooth vars at a time a little in the past, so that there is a value on either side to blend.

mod bodies;
mod clock;
mod track;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use cityrp_wire::frame::{Item, Place};

use self::bodies::Bodies;
use self::clock::Clock;
use self::track::{Moment, News, Track};
use super::Client;
use crate::marker::IsStored;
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
    /// Whether the vars that can ride datagrams do.
    has_lane: bool,
    most_bytes: usize,
    /// What the next stamp has news of: what reliable messages have touched, and what moved at the last one.
    unstamped: BTreeMap<Place, Touch>,
    last_stamp: Option<Tick>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Touch {
    is_whole: bool,
    is_teleported: bool,
}

/// How an entity's news came.
#[derive(Clone, Copy)]
enum Lane {
    Reliable(Touch),
    Datagram,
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
            (this.smooth_vars, this.bodies) = (smooth_vars, Bodies::default());
        }
        (this.has_lane, this.most_bytes) = (schema.format().features.contains(Features::DATAGRAMS), state_bytes / 4);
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

    /// The flush that is arriving reliably has a teleport of what is at `place`.
    #[allow(dead_code)]
    pub(super) fn take_teleport(&mut self, world: &World, place: Place) {
        if world.store().row(place).is_some() {
            self.unstamped.entry(place).or_default().is_teleported = true;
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
        for (place, touch) in core::mem::take(&mut self.unstamped) {
            let teleported_at = touch.is_teleported.then_some(time);
            let news = News { time, is_moving: true, rested_until: flush_before, teleported_at };
            if self.update(world, place, (Lane::Reliable(touch), news), self.clock.now()) {
                self.unstamped.insert(place, Touch::default());
            }
        }
    }

    /// A datagram of this flush is about to be applied.
    #[allow(dead_code)]
    pub(super) fn take_datagram(&mut self, tick: Tick, now: Duration) {
        self.clock.hear(tick, Some(now.as_secs_f64()));
    }

    /// One entity's entry in it has been applied. The times are those of its motion.
    #[allow(dead_code)]
    pub(super) fn take_entry(
        &mut self,
        world: &World,
        (place, tick, now): (Place, Tick, Duration),
        (is_moving, rested_until, teleported_at): (bool, Option<Duration>, Option<Duration>),
    ) {
        let [rested_until, teleported_at] = [rested_until, teleported_at].map(|time| Some(time?.as_secs_f64()));
        let news = News { time: tick.time().as_secs_f64(), is_moving, rested_until, teleported_at };
        self.update(world, place, (Lane::Datagram, news), now.as_secs_f64());
    }

    /// Brings the tracks of a place up to its values in the world. Returns whether any moves by this lane.
    fn update(&mut self, world: &World, place: Place, (lane, news): (Lane, News), now: f64) -> bool {
        let moment = Moment { time: self.clock.sample_time(now).unwrap_or(f64::NEG_INFINITY), now };
        let (lead, has_lane) = (self.clock.lead().unwrap_or(0.0), self.has_lane);
        let mut is_moving = false;
        self.bodies.edit(world, place, self.most_bytes, |body, is_new| {
            let Some(row) = world.store().row(place) else { return };
            let is_whole = matches!(lane, Lane::Reliable(Touch { is_whole: true, .. }));
            for (slot, value) in row.values().filter(|&(slot, _)| world.var(slot).smooth().is_some()) {
                if let Err(at) = body.position(slot) {
                    let track = if is_new || is_whole { Track::new(news.time, Some(value)) } else { Track::unset() };
                    body.tracks.insert(at, (slot, track));
                }
            }
            for (slot, track) in &mut body.tracks {
                let (var, value) = (world.var(*slot), row.get(*slot));
                let is_usual_lane = (has_lane && var.rides_datagrams()) == matches!(lane, Lane::Datagram);
                let mut news = match lane {
                    _ if is_usual_lane => news,
                    // A stamp says nothing of what datagrams carry, and no word of a stop will follow.
                    Lane::Reliable(_) if !track.ends_at(value) => News { is_moving: false, rested_until: None, ..news },
                    Lane::Reliable(_) | Lane::Datagram => continue,
                };
                // It has been out of range or held back, and which way it went is unknown.
                if is_whole && news.time - track.changed_at() > lead + LONGEST_EXTRAPOLATION {
                    news.teleported_at = Some(news.time);
                }
                let has_changed = !track.ends_at(value);
                track.update(var, value, news, (moment, lead));
                is_moving |= has_changed && is_usual_lane;
            }
        });
        if is_moving {
            self.clock.hear_motion(news.time);
        }
        is_moving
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
                crate::world::refuse_clash::<K>(var)?;
                let time = smoothing.clock.sample_time(now).unwrap_or(f64::NEG_INFINITY);
                track.sample(var, Moment { time, now }).read((&self.world, key, var), latest)
            }
            _ => latest(),
        }
    }

    /// The time on the server's clock that [`sample`](Self::sample) reads at `now`, once two flushes have come.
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
