//! The recent values of one smooth var on one entity, and the curve through them.

use alloc::boxed::Box;
use alloc::collections::VecDeque;

use cityrp_wire::{BitStr, Bits};

use super::LONGEST_EXTRAPOLATION;
use crate::sample::{Sample, departure};
use crate::world::heap_bytes;
use crate::{Value, Var};

/// Enough for the longest delay at 240 flushes a second.
const MOST_KEYS: usize = 256;
const SPARE_KEYS: usize = 8;
/// After so many seconds with no word of a mover, as when it has left the range of its var, it shows its last value.
const PATIENCE: f64 = 2.0;

/// What the server has said of an entity's motion up to some flush. Times are on its clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct News {
    pub(super) time: f64,
    /// The latest flush that can have changed anything.
    pub(super) changed_by: f64,
    /// Whether silence from here on means that something is late, and not that nothing has changed.
    pub(super) is_moving: bool,
    pub(super) rested_until: Option<f64>,
    pub(super) teleported_at: Option<f64>,
}

/// Where the game is in its sampling.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    /// On the server's clock.
    pub(super) time: f64,
    /// On the client's.
    pub(super) now: f64,
}

/// The var keeps the value of the key before until `departure`, and has this one at `time`.
#[derive(Debug)]
struct Key {
    departure: f64,
    time: f64,
    value: Option<Bits>,
}

impl Key {
    fn value(&self) -> Option<BitStr<'_>> {
        self.value.as_ref().map(Bits::as_bit_str)
    }

    fn heap_bytes(&self) -> usize {
        self.value().map_or(0, heap_bytes)
    }

    fn is_blended(&self) -> bool {
        self.departure < self.time
    }
}

/// News came too late, and what was shown is off the curve. This leads from there back to it.
#[derive(Debug)]
struct Detour {
    shown: Value,
    start: f64,
    end: f64,
    /// It stays where it is, since there is a teleport at its end.
    waits: bool,
}

#[derive(Debug)]
pub(super) struct Track {
    /// By time. News reads only the last, which is kept apart so that it is near in memory.
    earlier: VecDeque<Key>,
    last: Key,
    /// What the values of all those keys take on the heap.
    value_bytes: usize,
    /// The last key's value is known to have lasted until this time.
    known_until: f64,
    is_moving: bool,
    /// When the last news came, on the client's clock.
    heard_at: f64,
    detour: Option<Box<Detour>>,
}

impl Track {
    /// A var that has had `value` since `time`, and as far as a sample is concerned always.
    pub(super) fn new(time: f64, value: Option<BitStr<'_>>) -> Self {
        let last = Key { departure: time, time, value: value.map(Bits::from) };
        let (earlier, value_bytes) = (VecDeque::new(), last.heap_bytes());
        Self { earlier, last, value_bytes, known_until: time, is_moving: false, heard_at: 0.0, detour: None }
    }

    /// A var that had never been set by this time.
    pub(super) fn unset_until(known_until: f64) -> Self {
        Self { known_until, ..Self::new(f64::NEG_INFINITY, None) }
    }

    fn key(&self, at: usize) -> Option<&Key> {
        self.earlier.get(at).or((at == self.earlier.len()).then_some(&self.last))
    }

    pub(super) fn ends_at(&self, value: Option<BitStr<'_>>) -> bool {
        self.last.value() == value
    }

    /// Those of its last two keys.
    #[inline(always)]
    pub(super) fn last_times(&self) -> (f64, Option<f64>) {
        (self.last.time, self.earlier.back().map(|key| key.time))
    }

    pub(super) fn changed_at(&self) -> f64 {
        self.last.time
    }

    /// If it was at rest, the latest time at which it is known to have been so.
    pub(super) fn rested_until(&self, news: News) -> Option<f64> {
        (!self.is_moving).then(|| news.rested_until.map_or(self.known_until, |until| until.max(self.known_until)))
    }

    /// Takes the var's value as of `news`. `lead` is how far timely news is ahead of the playhead, in seconds.
    pub(super) fn update(&mut self, var: &Var, value: Option<BitStr<'_>>, news: News, (moment, lead): (Moment, f64)) {
        let (time, has_changed) = (news.time.max(self.known_until), !self.ends_at(value));
        if !has_changed && (!self.is_moving || time == self.known_until) {
            self.known_until = time;
            return;
        }
        let relied_on = self.detour.as_ref().map_or(moment.time, |detour| detour.end.max(moment.time));
        let shown = (relied_on > self.last.time).then(|| self.sample(var, moment).into_value(var));
        let jump = news.teleported_at.filter(|&at| has_changed && at > self.known_until).map(|at| at.min(time));
        if has_changed {
            // It is only an estimate, and must leave time to get there.
            let arrival = jump.unwrap_or(news.changed_by.max(self.known_until.midpoint(time)));
            let departure = jump.unwrap_or_else(|| self.departure(arrival, news.rested_until, lead));
            self.push(Key { departure, time: arrival, value: value.map(Bits::from) }, moment.time);
        }
        (self.known_until, self.is_moving, self.heard_at) = (time, has_changed && news.is_moving, moment.now);

        let Some(shown) = shown else {
            return self.detour = self.detour.take().filter(|detour| detour.end > moment.time);
        };
        let usual_end = if relied_on > moment.time { relied_on } else { moment.time + lead };
        let end = jump.unwrap_or(usual_end.min(time + LONGEST_EXTRAPOLATION));
        let is_off = end > moment.time && shown != self.on_curve(var, moment).into_value(var);
        self.detour = is_off.then(|| Box::new(Detour { shown, start: moment.time, end, waits: jump.is_some() }));
    }

    fn departure(&self, arrival: f64, rested_until: Option<f64>, lead: f64) -> f64 {
        let changed = self.last.time;
        let rested =
            rested_until.filter(|&until| until < arrival).map_or(self.known_until, |it| it.max(self.known_until));
        // A server that does not flush while all is at rest cannot say how long the rest went on.
        let has_rested = rested > changed || !self.is_moving;
        departure(changed, if has_rested { rested.max(arrival - lead) } else { rested }, arrival)
    }

    fn push(&mut self, key: Key, playhead: f64) {
        if self.earlier.len() == self.earlier.capacity() {
            self.make_room(playhead);
        }
        self.value_bytes += key.heap_bytes();
        self.earlier.push_back(core::mem::replace(&mut self.last, key));
    }

    /// Drops what has been played, and leaves room for several more, so that most news does not read the old keys.
    fn make_room(&mut self, playhead: f64) {
        // Two keys behind the playhead give the speed to go on at.
        while self.earlier.len() >= MOST_KEYS || self.key(2).is_some_and(|third| third.time <= playhead) {
            self.value_bytes -= self.earlier.pop_front().map_or(0, |key| key.heap_bytes());
        }
        self.earlier.reserve_exact(self.earlier.len().clamp(1, SPARE_KEYS).min(MOST_KEYS - self.earlier.len()));
    }

    pub(super) fn sample(&self, var: &Var, moment: Moment) -> Sample<'_> {
        let Some(detour) = self.detour.as_ref().filter(|detour| moment.time < detour.end) else {
            return self.on_curve(var, moment);
        };
        if detour.waits {
            return Sample::Blended(detour.shown.clone());
        }
        let goal = self.on_curve(var, Moment { time: detour.end, ..moment }).into_value(var);
        let way_left = ((detour.end - moment.time) / (detour.end - detour.start)).min(1.0);
        Sample::Blended(var.blend(&goal, &detour.shown, way_left))
    }

    fn on_curve(&self, var: &Var, Moment { time, now }: Moment) -> Sample<'_> {
        let played = self.earlier.partition_point(|key| key.time <= time) + usize::from(self.last.time <= time);
        let at = played.saturating_sub(1);
        let key = self.key(at).unwrap_or(&self.last);
        if played == 0 {
            return Sample::Held(key.value());
        }
        if let Some(next) = self.key(at + 1) {
            return Sample::between(var, (next.departure, key.value()), (next.time, next.value()), time);
        }
        // One change alone, or a jump, says nothing of the next.
        let is_steady = |before: &&Key| before.is_blended() && key.is_blended() && key.departure == before.time;
        match at.checked_sub(1).and_then(|before| self.key(before)).filter(is_steady) {
            Some(before) if self.is_moving && time > key.time && now - self.heard_at < PATIENCE => {
                let beyond = (time - key.time).min(LONGEST_EXTRAPOLATION);
                Sample::mix(var, key.value(), before.value(), -beyond / (key.time - key.departure))
            }
            _ => Sample::Held(key.value()),
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let detour = self.detour.as_ref().map_or(0, |detour| size_of::<Detour>() + value_bytes(&detour.shown));
        self.earlier.capacity() * size_of::<Key>() + self.value_bytes + detour
    }
}

fn value_bytes(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(bytes) => bytes.len(),
            Value::Bits(bits) => heap_bytes(bits.as_bit_str()),
            Value::List(items) => items.iter().map(value_bytes).sum(),
            Value::Table(table) => table.iter().map(|(key, item)| value_bytes(key) + value_bytes(item)).sum(),
            _ => 0,
        }
}
