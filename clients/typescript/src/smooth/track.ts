import type { Var } from "../wire/manifest.js";
import { same, type Value } from "../wire/value.js";
import { blend } from "./blend.js";
import { type Clock, MAX_AHEAD, STEADY_GAP } from "./clock.js";

/** After so many milliseconds with no news, a var shows its last value. */
const SILENCE = 2000;
/** The sample time is never this many milliseconds behind the newest flush. */
const HISTORY = 2000;
const MAX_KEYS = 256;
const KEY_BYTES = 96;

interface Key {
  readonly time: number;
  readonly value: Value;
  readonly cost: number;
  /** When the var leaves the value before. */
  departs: number;
  /** It has this value from then on, with no blend. */
  jumps: boolean;
}

/** What a flush says of a var. */
export interface News {
  readonly time: number;
  /** The last flush at which it is known to have had its old value. */
  readonly rested: number | undefined;
  readonly teleported: number | undefined;
  /** If it changed, more is to come. */
  readonly isMoving: boolean;
  /** It came in a complete group. */
  readonly isComplete: boolean;
}

/** The recent values of one smooth var of one entity. Times are in milliseconds. */
export class Track {
  readonly #var: Var;
  readonly #clock: Clock;
  readonly #keys: Key[] = [];
  #bytes = 0;
  #rested = -Infinity;
  /** While the next value is awaited, the client's time at the last news. */
  #awaitedSince: number | undefined;
  /** A wrong value that was drawn, and the client's time then. After a teleport it stays until that. */
  #wrong: { readonly value: Value; readonly at: number; readonly until: number | undefined } | undefined;

  /** `before` is the value that it has long had, unless its entity is new. */
  constructor(v: Var, clock: Clock, before: Value | undefined) {
    this.#var = v;
    this.#clock = clock;
    if (before !== undefined) this.#push({ time: -Infinity, value: before, cost: 0, departs: -Infinity, jumps: true });
  }

  get bytes(): number {
    return this.#bytes;
  }

  get isAwaited(): boolean {
    return this.#awaitedSince !== undefined;
  }

  take(news: News, value: Value, cost: number, now: number): void {
    const { time: shown = -Infinity, now: at } = this.#clock;
    const wasBeyond = shown > (this.#keys.at(-1)?.time ?? Infinity);
    const drawn = wasBeyond ? this.sample() : undefined;
    const right = wasBeyond ? this.#curve(shown) : undefined;
    const changed = this.#add(news, value, cost);
    if (news.teleported !== undefined) this.#teleport(news.teleported);
    this.#awaitedSince = changed && news.isMoving ? now : undefined;
    if (drawn === undefined || same(right, this.#curve(shown))) return;
    const last = this.#keys.at(-1);
    this.#wrong = { value: drawn, at, until: changed && last?.jumps ? last.departs : undefined };
  }

  /** Whether the value is another. */
  #add({ time: given, rested = -Infinity, isComplete }: News, value: Value, cost: number): boolean {
    const last = this.#keys.at(-1);
    const time = Math.max(given, last?.time ?? given);
    if (last && same(last.value, value)) {
      this.#rested = time;
      return false;
    }
    const lead = 2 * this.#clock.interval;
    const gap = time - (last?.time ?? -Infinity);
    const jumps = !last || (isComplete && gap >= lead + MAX_AHEAD);
    const restedUntil = Math.max(this.#rested, rested);
    const wasMoving = gap <= STEADY_GAP || (gap < Infinity && this.isAwaited && restedUntil <= time - gap);
    const departs = jumps
      ? time
      : wasMoving
        ? time - gap
        : Math.min(time, Math.max(restedUntil, time - lead, time - gap));
    this.#push({ time, value, cost, departs, jumps });
    while (this.#keys.length > MAX_KEYS || (this.#keys[1]?.time ?? time) < time - HISTORY) {
      this.#bytes -= KEY_BYTES + (this.#keys.shift()?.cost ?? 0);
    }
    return true;
  }

  #push(key: Key): void {
    this.#keys.push(key);
    this.#bytes += KEY_BYTES + key.cost;
  }

  /** The first value from that time on was reached in a jump. */
  #teleport(time: number): void {
    const key = this.#keys.find((key) => key.time >= time);
    if (key) Object.assign(key, { departs: time, jumps: true });
  }

  /** Undefined until it has a value. */
  sample(): Value | undefined {
    const { time, now, interval } = this.#clock;
    const right = this.#curve(time ?? Infinity);
    const wrong = this.#wrong;
    if (!wrong || right === undefined || time === undefined) return right;
    if (wrong.until !== undefined) return time < wrong.until ? wrong.value : right;
    const share = (now - wrong.at) / (2 * interval);
    // A jump that has come since is not smoothed over.
    const hasJumped = this.#keys.some(
      (key) => key.jumps && key.departs <= time && key.departs > time - (now - wrong.at),
    );
    if (share < 1 && !hasJumped) return blend(this.#var, wrong.value, right, share);
    this.#wrong = undefined;
    return right;
  }

  #curve(time: number): Value | undefined {
    const keys = this.#keys;
    let at = keys.length - 1;
    while (at > 0 && (keys[at]?.time ?? 0) > time) at--;
    const [from, to] = [keys[at], keys[at + 1]];
    if (!from || time < from.time) return from?.value;
    if (!to) return this.#beyond(from, time);
    if (time < to.departs) return from.value;
    return to.jumps ? to.value : blend(this.#var, from.value, to.value, (time - to.departs) / (to.time - to.departs));
  }

  #beyond(last: Key, time: number): Value {
    const before = this.#keys.at(-2);
    const isLate = this.#awaitedSince !== undefined && this.#clock.now - this.#awaitedSince < SILENCE;
    const wasSteady = before && !before.jumps && !last.jumps && last.departs === before.time && last.time > before.time;
    if (!isLate || !wasSteady || time === Infinity) return last.value;
    return blend(
      this.#var,
      before.value,
      last.value,
      1 + Math.min(time - last.time, MAX_AHEAD) / (last.time - before.time),
    );
  }
}
