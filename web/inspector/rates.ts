import type { Traffic } from "cityrp-client";

export const SECONDS = 60;

/** The bytes a second between two readings. */
export interface Second {
  readonly total: number;
  readonly byVar: ReadonlyMap<string, number>;
}

/** Turns a client's totals into the rates of the last minute. */
export class Rates {
  #seconds: readonly Second[] = [];
  #last: { time: number; bytes: number; bits: ReadonlyMap<string, number> } | undefined;

  /** The oldest first. It is another array after each change. */
  get seconds(): readonly Second[] {
    return this.#seconds;
  }

  /** Has the next reading start afresh, so that what comes until then is not plotted. */
  skip(): void {
    this.#last = undefined;
  }

  read({ bytesIn, bitsByVar }: Traffic, time: number): void {
    const last = this.#last;
    this.#last = { time, bytes: bytesIn, bits: new Map(bitsByVar) };
    if (!last || time <= last.time) return;
    // A hidden tab's timers can be a minute late.
    const elapsed = (time - last.time) / 1000;
    const byVar = new Map<string, number>();
    for (const [name, bits] of bitsByVar) {
      const gained = bits - (last.bits.get(name) ?? 0);
      if (gained > 0) byVar.set(name, gained / 8 / elapsed);
    }
    const second = { total: (bytesIn - last.bytes) / elapsed, byVar };
    const filled = Array<Second>(Math.min(SECONDS, Math.max(1, Math.round(elapsed)))).fill(second);
    this.#seconds = [...this.#seconds, ...filled].slice(-SECONDS);
  }
}
