// All times here are in milliseconds.
const MAX_INTERVAL = 250;
const MAX_JITTER = 500;
const WINDOW = 8000;
const SECOND = 1000;
const SLEW = 0.05;
const MAX_BEHIND = 750;
const GAPS_KEPT = 15;
/** Values at most this far apart are one movement. */
export const STEADY_GAP = 125;
/** How far the sample time, and a var, go beyond the newest flush. */
export const MAX_AHEAD = 250;

/** The median of the latest few numbers. */
class Median {
  readonly #recent: number[] = [];
  #value: number | undefined;

  get value(): number {
    return (this.#value ??= [...this.#recent].sort((a, b) => a - b)[this.#recent.length >> 1] ?? 0);
  }

  add(n: number): void {
    if (this.#recent.push(n) > GAPS_KEPT) this.#recent.shift();
    this.#value = undefined;
  }
}

/** The transits of one second. `worst` is of the flushes in which a smooth var changed. */
interface Transits {
  readonly start: number;
  least: number;
  worst: number;
}

/** Chooses the time on the server's clock to show. */
export class Clock {
  readonly #flushGaps = new Median();
  readonly #changeGaps = new Median();
  #seconds: Transits[] = [];
  #newest: { readonly tick: bigint; readonly time: number } | undefined;
  #first: number | undefined;
  #lastChange = -Infinity;
  #time: number | undefined;
  #now = 0;
  #isWaiting = false;

  get time(): number | undefined {
    return this.#time;
  }

  /** The client's own time at the last `advance`. */
  get now(): number {
    return this.#now;
  }

  get interval(): number {
    const changes = this.#changeGaps.value;
    return Math.min(MAX_INTERVAL, Math.max(this.#flushGaps.value, changes <= STEADY_GAP ? changes : 0));
  }

  observe(tick: bigint, time: number, now: number, hasChange: boolean): void {
    const newest = this.#newest;
    this.#first ??= time;
    if (newest && tick > newest.tick) this.#flushGaps.add(Math.max(0, time - newest.time) / Number(tick - newest.tick));
    if (!newest || time >= newest.time) this.#newest = { tick, time };
    if (hasChange && time > this.#lastChange) {
      this.#changeGaps.add(time - this.#lastChange);
      this.#lastChange = time;
    }

    let second = this.#seconds.at(-1);
    if (!second || now - second.start >= SECOND) {
      second = { start: now, least: Infinity, worst: -Infinity };
      this.#seconds = [...this.#seconds.filter(({ start }) => now - start < WINDOW), second];
    }
    second.least = Math.min(second.least, now - time);
    if (hasChange) second.worst = Math.max(second.worst, now - time);
  }

  advance(now: number): void {
    const elapsed = Math.max(0, now - this.#now);
    this.#now = now;
    const first = this.#first;
    if (!this.#newest || first === undefined) return;
    const least = Math.min(...this.#seconds.map((second) => second.least));
    const worst =
      this.#seconds
        .map((second) => second.worst)
        .filter(Number.isFinite)
        .sort((a, b) => b - a)[1] ?? least;
    const target = now - least - 2 * this.interval - Math.min(worst - least, MAX_JITTER);
    const limit = this.#newest.time + (this.#newest.time > first ? MAX_AHEAD : 0);
    const last = this.#time ?? first;
    const slewed = last + Math.min(Math.max(target - last, elapsed * (1 - SLEW)), elapsed * (1 + SLEW));
    const skips = last === first || this.#isWaiting || target - slewed > MAX_BEHIND;
    const wanted = skips ? target : slewed;
    this.#isWaiting = wanted > limit;
    this.#time = Math.max(last, Math.min(wanted, limit));
  }
}
