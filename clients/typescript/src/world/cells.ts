import type { Reporter } from "../reporter.js";
import { isReference } from "../wire/codec.js";
import type { Var } from "../wire/manifest.js";
import type { Cell } from "../wire/parts.js";
import { same, type Value } from "../wire/value.js";
import type { Memory } from "./memory.js";
import type { Cover, Place } from "./place.js";

const REFERRER_BYTES = 256;

/** Makes every change to the values of places, so that each is accounted for, indexed and reported. */
export class Cells {
  readonly #reporter: Reporter;
  readonly #memory: Memory;
  /** The references that hold each index. */
  readonly #referrers = new Map<Value, Map<Cell, readonly [Place, Var]>>();
  readonly #covers = new Set<Cover>();

  constructor(reporter: Reporter, memory: Memory) {
    this.#reporter = reporter;
    this.#memory = memory;
  }

  get covers(): ReadonlySet<Cover> {
    return this.#covers;
  }

  /** Sets or clears a confirmed value. */
  put(place: Place, v: Var, cell: Cell | undefined): void {
    const old = place.cells.get(v.name);
    if (!old && !cell) return;
    this.#reporter.watch(place, v.name);
    const cover = place.covers?.get(v.name);
    if (cover && !v.clientOwned && !cover.call && !same(old?.value, cell?.value)) this.uncover(cover);
    if (old) this.#release(old);
    if (cell) this.keep(place, v, cell);
    else place.cells.delete(v.name);
  }

  /** Stores a value where there is none, or over one that was released, as no change. */
  keep(place: Place, v: Var, cell: Cell): void {
    place.cells.set(v.name, cell);
    this.#memory.add(cell.cost);
    if (!isReference(v.codec)) return;
    const referrers = this.#referrers.get(cell.value) ?? new Map<Cell, readonly [Place, Var]>();
    this.#referrers.set(cell.value, referrers.set(cell, [place, v]));
    this.#memory.add(REFERRER_BYTES);
  }

  /** Stops accounting for a place's values. They stay readable. */
  release(place: Place): void {
    for (const cell of place.cells.values()) this.#release(cell);
  }

  #release(cell: Cell): void {
    this.#memory.add(-cell.cost);
    const referrers = this.#referrers.get(cell.value);
    if (!referrers?.delete(cell)) return;
    this.#memory.add(-REFERRER_BYTES);
    if (referrers.size === 0) this.#referrers.delete(cell.value);
  }

  clearReferences(index: number): void {
    for (const [place, v] of this.#referrers.get(index)?.values() ?? []) this.put(place, v, undefined);
  }

  /** Call it before what `index` reads as may change. */
  watchReferences(index: number): void {
    if (!this.#reporter.wants("change") || !this.#reporter.isFirst(index)) return;
    for (const [place, v] of this.#referrers.get(index)?.values() ?? []) this.#reporter.watch(place, v.name);
    for (const cover of this.#covers)
      if (cover.target?.index === index) this.#reporter.watch(cover.place, cover.var.name);
  }

  cover(cover: Cover): void {
    const {
      place,
      var: { name },
    } = cover;
    this.#reporter.watch(place, name);
    const old = place.covers?.get(name);
    if (old) this.#covers.delete(old);
    (place.covers ??= new Map()).set(name, cover);
    this.#covers.add(cover);
  }

  /** With a `refusal`, the game is told of it if the cover is a claim. */
  uncover(cover: Cover, refusal?: string): void {
    const { name, clientOwned } = cover.var;
    this.#reporter.watch(cover.place, name);
    cover.place.covers?.delete(name);
    this.#covers.delete(cover);
    if (clientOwned && refusal !== undefined) this.#reporter.report("refused", { name, reason: refusal });
  }
}
