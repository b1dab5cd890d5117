import type { Cell, Step } from "../wire/parts.js";
import { Memory } from "../world/memory.js";
import type { World } from "../world/world.js";
import type { Code, Codebook } from "./codebook.js";
import type { Learned, Lesson, Track } from "./packed.js";

/** A generous guess at what one var takes in a track. */
const PAST_BYTES = 512;

/** The codebook and the tracks under one manifest. */
export class Compact implements Learned {
  readonly #world: World;
  readonly #memory: Memory;
  readonly #codebook = new Map<number, Code>();
  readonly #tracks = new Map<number, Track>();

  /** `world` follows the managed rules. */
  constructor(world: World, maxMemory: number) {
    this.#world = world;
    this.#memory = new Memory(maxMemory);
  }

  get codebook(): Codebook {
    return this.#codebook;
  }

  trackOf(index: number): Track | undefined {
    return this.#tracks.get(index);
  }

  basesOf(index: number): ReadonlyMap<string, Cell> | undefined {
    return this.#world.find({ index, userId: undefined })?.cells;
  }

  /** Follows any message that had these steps. Only a Packed has a lesson. */
  learn(steps: readonly Step[], lesson: Lesson | undefined): void {
    for (const { op, index } of steps) if (op === "remove") this.#replace(index, undefined);
    lesson?.codes?.forEach((code, site) => this.#codebook.set(site, code));
    lesson?.tracks?.forEach((track, index) => {
      this.#replace(index, track);
    });
    this.#memory.check();
  }

  #replace(index: number, track: Track | undefined): void {
    this.#memory.add(((track?.size ?? 0) - (this.#tracks.get(index)?.size ?? 0)) * PAST_BYTES);
    if (track) this.#tracks.set(index, track);
    else this.#tracks.delete(index);
  }
}
