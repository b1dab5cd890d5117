import type { Motion } from "../wire/datagram.js";
import type { Manifest, Var } from "../wire/manifest.js";
import type { Flush } from "../wire/stamps.js";
import { same, type Value } from "../wire/value.js";
import type { Memory } from "../world/memory.js";
import type { Place } from "../world/place.js";
import { Clock } from "./clock.js";
import { type News, Track } from "./track.js";

const TRACK_BYTES = 384;
const ms = (microseconds: bigint) => Number(microseconds) / 1000;

interface Tracked {
  var: Var;
  readonly place: Place;
  readonly track: Track;
}

/** What has come for a place, and waits for the time of its flush. */
interface Staged {
  /** For each var, whether it was in a complete group. */
  readonly vars: Map<Tracked, boolean>;
  teleportAge?: bigint;
}

/** Keeps the history of every smooth var, and the time at which to sample it. */
export class Smoother {
  readonly #memory: Memory;
  readonly #tracks = new Map<Place, Map<string, Tracked>>();
  /** The places of which a flush has told. */
  readonly #known = new WeakSet<Place>();
  /** The vars of the reliable lane that changed at the last stamp. */
  readonly #moving = new Set<Tracked>();
  #staged = new Map<Place, Staged>();
  #clock = new Clock();
  #isUsed = false;

  constructor(memory: Memory) {
    this.#memory = memory;
  }

  get time(): number | undefined {
    return this.#clock.time;
  }

  advance(now: number): void {
    this.#clock.advance(now);
  }

  sample(place: Place, name: string): Value | undefined {
    return this.#tracks.get(place)?.get(name)?.track.sample();
  }

  /** Follows a manifest that starts a world, once the old world's entities are forgotten. */
  restart(manifest: Manifest): void {
    for (const place of this.#tracks.keys()) this.forget(place);
    this.#clock = new Clock();
    this.reload(manifest);
  }

  /** Keeps the history of the vars that are as they were. */
  reload({ vars }: Manifest): void {
    const smooth = new Map(vars.filter((v) => v.smooth).map((v) => [v.name, v]));
    const compared = new Map<Var, Var | undefined>();
    const successor = (old: Var) => {
      const v = smooth.get(old.name);
      const isSame =
        v &&
        v.smooth === old.smooth &&
        v.scope === old.scope &&
        same(v.descriptor, old.descriptor) &&
        same(v.default, old.default);
      return compared.set(old, isSame ? v : undefined).get(old);
    };
    this.#isUsed = smooth.size > 0;
    for (const tracks of this.#tracks.values()) {
      for (const tracked of tracks.values()) {
        const v = compared.has(tracked.var) ? compared.get(tracked.var) : successor(tracked.var);
        if (v) tracked.var = v;
        else this.#drop(tracked);
      }
    }
  }

  forget(place: Place): void {
    for (const tracked of this.#tracks.get(place)?.values() ?? []) this.#drop(tracked);
    this.#tracks.delete(place);
    this.#staged.delete(place);
    this.#known.delete(place);
  }

  #drop(tracked: Tracked): void {
    this.#memory.add(-TRACK_BYTES - tracked.track.bytes);
    this.#tracks.get(tracked.place)?.delete(tracked.var.name);
    this.#staged.get(tracked.place)?.vars.delete(tracked);
    this.#moving.delete(tracked);
  }

  #stagedOf(place: Place): Staged {
    let staged = this.#staged.get(place);
    if (!staged) this.#staged.set(place, (staged = { vars: new Map() }));
    return staged;
  }

  /** A group has come for this place. From the next flush on, its unset vars are known to have their defaults. */
  touch(place: Place): void {
    if (this.#isUsed && !this.#known.has(place)) this.#stagedOf(place);
  }

  /** Call it before a smooth var is set or cleared. */
  stage(place: Place, v: Var, isComplete: boolean): void {
    const tracks = this.#tracks.get(place) ?? new Map<string, Tracked>();
    let tracked = tracks.get(v.name);
    if (!tracked) {
      const before = this.#known.has(place) ? (place.cells.get(v.name)?.value ?? v.default) : undefined;
      tracked = { var: v, place, track: new Track(v, this.#clock, before) };
      this.#tracks.set(place, tracks.set(v.name, tracked));
      this.#memory.add(TRACK_BYTES + tracked.track.bytes);
    }
    this.#stagedOf(place).vars.set(tracked, isComplete);
  }

  stageTeleport(place: Place | undefined, age: bigint): void {
    if (place && this.#isUsed) this.#stagedOf(place).teleportAge = age;
  }

  /** `hasLane` says whether the unreliable vars come by datagram. */
  takeStamp({ tick, time: micros, periods: [period] }: Flush, now: number, hasLane: boolean): void {
    const time = ms(micros);
    const common = { time, rested: time - ms(period), teleported: undefined, isMoving: true, isComplete: false };
    const told = new Set<Tracked>();
    for (const [place, { vars, teleportAge }] of this.#staged) {
      const teleported = teleportAge === undefined ? undefined : time - ms(teleportAge);
      this.#known.add(place);
      for (const [tracked, isComplete] of vars) {
        const isUsualLane = !(hasLane && tracked.var.unreliable);
        this.#tell(
          tracked,
          { ...common, teleported, isComplete, isMoving: isUsualLane, rested: isUsualLane ? common.rested : undefined },
          now,
        );
        if (isUsualLane && tracked.track.isAwaited) told.add(tracked);
      }
    }
    for (const tracked of this.#moving) if (!told.has(tracked)) this.#tell(tracked, common, now);
    this.#moving.clear();
    for (const tracked of told) this.#moving.add(tracked);
    if (this.#staged.size > 0) this.#staged.clear();
    this.#clock.observe(tick, time, now, told.size > 0);
  }

  /** `apply` stores the datagram's values. What a reliable flush has staged goes on waiting for its stamp. */
  takeDatagram(
    { tick, time: micros }: Flush,
    now: number,
    entries: readonly { place: Place | undefined; motion: Motion | undefined }[],
    apply: () => void,
  ): void {
    const reliable = this.#staged;
    this.#staged = new Map();
    try {
      apply();
    } finally {
      this.#staged = reliable;
    }
    const time = ms(micros);
    const ago = (age: bigint | undefined) => (age === undefined ? undefined : time - ms(age));
    let hasChange = false;
    for (const { place, motion } of entries) {
      if (!place || !motion) continue;
      this.#known.add(place);
      const news = {
        time,
        rested: ago(motion.rested),
        teleported: ago(motion.teleported),
        isMoving: motion.moving,
        isComplete: false,
      };
      for (const tracked of this.#tracks.get(place)?.values() ?? []) {
        if (!tracked.var.unreliable) continue;
        this.#tell(tracked, news, now);
        hasChange ||= tracked.track.isAwaited;
      }
    }
    this.#clock.observe(tick, time, now, hasChange);
  }

  #tell({ var: v, place, track }: Tracked, news: News, now: number): void {
    const [cell, before] = [place.cells.get(v.name), track.bytes];
    track.take(news, cell?.value ?? v.default, cell?.cost ?? 0, now);
    this.#memory.add(track.bytes - before);
  }
}
