import type { Drop } from "./api.js";
import type { Head } from "./wire/datagram.js";
import type { Receipt } from "./wire/outgoing.js";
import { firstFlush, type Flush, nextFlush } from "./wire/stamps.js";

export const WINDOW = 64n;
const KEPT = 128;

/** What is kept of a datagram that was applied. */
export interface Anchor {
  readonly messages: bigint;
  readonly flush: Flush;
}

const NO_ANCHOR: Anchor = { messages: 0n, flush: firstFlush(0n) };

/** Which datagrams of a lane were applied. */
export class Receipts {
  readonly #anchors = new Map<bigint, Anchor>();
  #tick = 0n;
  #last: { newest: bigint; window: bigint; arrivedAt: number } | undefined;

  get newest(): bigint {
    return this.#last?.newest ?? 0n;
  }

  /** Where a datagram stands, or why it must be dropped. `counted` is how many reliable messages have come. */
  place({ sequence, anchor: back, stamp, messages }: Head, counted: number): Anchor | Drop {
    if (this.newest - sequence >= WINDOW) return "stale";
    if (this.#anchors.has(sequence)) return "duplicate";
    const anchor = back === 0n ? NO_ANCHOR : this.#anchors.get(sequence - back);
    if (!anchor || anchor.messages + messages > counted) return "never_sent";
    const flush = nextFlush(anchor.flush, stamp);
    return flush.tick < this.#tick ? "stale" : { messages: anchor.messages + messages, flush };
  }

  add(sequence: bigint, anchor: Anchor, now: number): void {
    this.#tick = anchor.flush.tick;
    this.#anchors.set(sequence, anchor);
    const [oldest = sequence] = this.#anchors.keys();
    if (this.#anchors.size > KEPT) this.#anchors.delete(oldest);

    const last = this.#last;
    const ahead = sequence - this.newest;
    if (last && ahead < 0n) last.window |= 1n << -ahead;
    else {
      const older = last && ahead < WINDOW ? BigInt.asUintN(64, last.window << ahead) : 0n;
      this.#last = { newest: sequence, window: older | 1n, arrivedAt: now };
    }
  }

  receipt(now: number): Receipt | undefined {
    const last = this.#last;
    return (
      last && {
        newest: last.newest,
        window: last.window,
        held: BigInt(Math.max(0, Math.round((now - last.arrivedAt) * 1000))),
      }
    );
  }
}
