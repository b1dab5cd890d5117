import type { Entity, Reports } from "./api.js";
import { same, type Value } from "./wire/value.js";

type Listener = (report: unknown) => unknown;

interface Change {
  readonly entity: Entity;
  readonly name: string;
  readonly previous: Value;
  value: Value;
}

/**
 * Holds back all that calls the game or a transport until the client's state is whole, so those may call the client in
 * turn. Nothing waits beyond the call that caused it, so a game that runs no frames builds up no queue.
 */
export class Reporter {
  readonly #listeners = new Map<string, readonly Listener[]>();
  readonly #changes = new Map<Entity, Map<string, Change>>();
  readonly #seen = new Set<number>();
  #queue: (() => unknown)[] = [];
  #isDraining = false;

  on(type: string, listener: Listener): () => void {
    const own: Listener = (report) => listener(report);
    const listeners = () => this.#listeners.get(type) ?? [];
    this.#listeners.set(type, [...listeners(), own]);
    return () =>
      this.#listeners.set(
        type,
        listeners().filter((other) => other !== own),
      );
  }

  wants(type: keyof Reports): boolean {
    return !!this.#listeners.get(type)?.length;
  }

  later(call: () => unknown): void {
    this.#queue.push(call);
  }

  report<T extends keyof Reports>(type: T, report: Reports[T]): void {
    if (this.wants(type))
      this.later(() => {
        this.#tell(type, report);
      });
  }

  /** Call it before a var may change. It is reported if it reads otherwise at the end of the turn. */
  watch(entity: Entity, name: string): void {
    if (!entity.exists || !this.wants("change")) return;
    let changes = this.#changes.get(entity);
    if (!changes) this.#changes.set(entity, (changes = new Map<string, Change>()));
    if (changes.has(name)) return;
    const previous = entity.get(name);
    const change = { entity, name, previous, value: previous };
    changes.set(name, change);
    this.later(() => {
      if (!same(change.value, previous)) this.#tell("change", change);
    });
  }

  /** Whether this turn has not yet asked about `key`. */
  isFirst(key: number): boolean {
    return !this.#seen.has(key) && !!this.#seen.add(key);
  }

  turn<T>(work: () => T): T {
    try {
      return work();
    } finally {
      this.#settleChanges();
      this.#drain();
    }
  }

  #settleChanges(): void {
    for (const [entity, changes] of this.#changes) {
      if (entity.exists) for (const change of changes.values()) change.value = entity.get(change.name);
    }
    if (this.#changes.size > 0) this.#changes.clear();
    if (this.#seen.size > 0) this.#seen.clear();
  }

  #drain(): void {
    if (this.#isDraining) return;
    this.#isDraining = true;
    while (this.#queue.length > 0) {
      const calls = this.#queue;
      this.#queue = [];
      calls.forEach(guard);
    }
    this.#isDraining = false;
  }

  #tell(type: string, report: unknown): void {
    for (const listener of this.#listeners.get(type) ?? []) guard(() => listener(report));
  }
}

/** As with the DOM's events, what a listener throws is an uncaught error, and stops no other listener. */
function guard(call: () => unknown): void {
  try {
    call();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
