import type { Entry } from "../wire/parts.js";
import type { Cells } from "./cells.js";
import type { Memory } from "./memory.js";
import type { Place } from "./place.js";

export interface Waiting {
  readonly place: Place;
  readonly events: Entry[];
  deadline?: number;
}

const ENTRY_BYTES = 512;
const eventBytes = ({ cell }: Entry) => 64 + (cell?.cost ?? 0);
/** Waiting entries are dropped once this share of the memory is used, since their entities will be asked for. */
const MEMORY_SHARE = 0.75;

/** What has come for entities that the engine has not added yet. */
export class Pending {
  readonly #entries = new Map<number, Waiting>();
  readonly #cells: Cells;
  readonly #memory: Memory;

  constructor(cells: Cells, memory: Memory) {
    this.#cells = cells;
    this.#memory = memory;
  }

  at(index: number): Place | undefined {
    return this.#entries.get(index)?.place;
  }

  /** Makes `place` the entry for its index. */
  add(place: Place): Place {
    this.take(place.index);
    this.#entries.set(place.index, { place, events: [] });
    this.#memory.add(ENTRY_BYTES);
    return place;
  }

  addEvent(index: number, event: Entry): void {
    this.#entries.get(index)?.events.push(event);
    this.#memory.add(eventBytes(event));
  }

  take(index: number): Waiting | undefined {
    const entry = this.#entries.get(index);
    if (!entry) return undefined;
    this.#entries.delete(index);
    this.#cells.release(entry.place);
    this.#memory.add(-entry.events.reduce((bytes, event) => bytes + eventBytes(event), ENTRY_BYTES));
    return entry;
  }

  expire(now: number, timeout: number): void {
    for (const [index, entry] of this.#entries) if ((entry.deadline ??= now + timeout) <= now) this.take(index);
  }

  /** Drops the oldest entries while memory is short. */
  shed(): void {
    for (const index of this.#entries.keys()) {
      if (this.#memory.isBelow(MEMORY_SHARE)) break;
      this.take(index);
    }
  }

  clear(): void {
    for (const index of this.#entries.keys()) this.take(index);
  }
}
