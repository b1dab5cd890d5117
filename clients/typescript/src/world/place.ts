import type { Entity } from "../api.js";
import type { Bits } from "../wire/bits.js";
import { isReference } from "../wire/codec.js";
import type { Manifest, Var } from "../wire/manifest.js";
import type { Cell } from "../wire/parts.js";
import type { Value } from "../wire/value.js";

/** A value that the game wrote, rounded by its codec. */
export interface Written {
  readonly value: Value;
  /** Undefined for nil. */
  readonly bits: Bits | undefined;
}

/** A claim or a prediction. */
export interface Cover extends Written {
  readonly place: Place;
  readonly var: Var;
  /** The entity that it means, if it is a reference: null if it read as none when it was made. */
  readonly target: Place | null | undefined;
  /** The call that a prediction is tied to. */
  readonly call: object | undefined;
  /** The number that a claim was sent with. */
  sent?: number | undefined;
  /** When a prediction times out, once a flush has seen it. */
  deadline?: number | undefined;
}

/** What a place needs of its world in order to be read. */
export interface Surroundings {
  readonly manifest: Manifest | undefined;
  /** The entity that a reference to `index` reads as. */
  resolve(index: Value): Place | undefined;
  sample(place: Place, name: string): Value | undefined;
}

/** The globals, an entity, or an entry of the pending buffer. Only its `World` changes it. */
export class Place implements Entity {
  readonly userId: number | undefined;
  className: string | undefined;
  readonly cells = new Map<string, Cell>();
  covers: Map<string, Cover> | undefined;
  exists = false;
  owned = false;
  readonly #world: Surroundings;

  constructor(
    world: Surroundings,
    readonly index: number,
    userId?: number,
    className?: string,
  ) {
    this.#world = world;
    this.userId = userId;
    this.className = className;
  }

  /** The value that is set, with no default. */
  held(name: string): Value {
    const cover = this.covers?.get(name);
    if (!cover) return this.cells.get(name)?.value ?? null;
    return cover.target !== undefined && cover.target !== this.#world.resolve(cover.value) ? null : cover.value;
  }

  get(name: string): Value {
    const v = this.#world.manifest?.byName.get(name);
    if (!v) return null;
    const value = this.held(name) ?? v.default;
    return isReference(v.codec) && !this.#world.resolve(value) ? null : value;
  }

  sample(name: string): Value {
    const sample = this.covers?.has(name) ? undefined : this.#world.sample(this, name);
    return sample === undefined ? this.get(name) : sample;
  }

  values(): Map<string, Value> {
    const names = [...this.cells.keys(), ...(this.covers?.keys() ?? [])];
    return new Map(names.map((name) => [name, this.held(name)] as const).filter(([, value]) => value !== null));
  }
}
