import type { Drop } from "./api.js";
import type { Datagram } from "./wire/datagram.js";
import { ack, type EncodedInput } from "./wire/outgoing.js";
import type { Step } from "./wire/parts.js";
import { firstFlush, type Flush, nextFlush } from "./wire/stamps.js";

const WINDOW = 64n;
const KEPT = 128;

/** What is kept of a datagram that was applied. */
export interface Anchor {
  readonly messages: bigint;
  readonly flush: Flush;
}

const NO_ANCHOR: Anchor = { messages: 0n, flush: firstFlush(0n) };

function rewrites(step: Step): boolean {
  return step.op === "set" ? step.entries.some((entry) => entry.var.unreliable) : step.op !== "emit";
}

/** The lane of datagrams under one manifest: which to take, and what to acknowledge. */
export class Lane {
  readonly #datagramBytes: number;
  readonly #anchors = new Map<bigint, Anchor>();
  /** The number of the last message that rewrote each place. */
  readonly #rewritten = new Map<number, number>();
  #messages = 0;
  #tick = 0n;
  #receipt: { newest: bigint; window: bigint; arrivedAt: number } | undefined;
  #isAckOwed = false;

  constructor(
    readonly tag: number,
    datagramBytes: number,
  ) {
    this.#datagramBytes = datagramBytes;
  }

  get isAckOwed(): boolean {
    return this.#isAckOwed;
  }

  /** Counts a reliable message, which had these steps. */
  count(steps: readonly Step[]): void {
    this.#messages++;
    this.#isAckOwed = true;
    for (const step of steps) if (rewrites(step)) this.#rewritten.set(step.index, this.#messages);
  }

  /** Whether a reliable message has brought this place something newer than the datagram has. */
  isOvertaken(index: number, { messages }: Anchor): boolean {
    return (this.#rewritten.get(index) ?? 0) > messages;
  }

  /** Notes a datagram as applied, or says why it must not be. */
  admit({ sequence, anchor: back, stamp, messages }: Datagram, now: number): Anchor | Drop {
    if (this.#receipt && this.#receipt.newest - sequence >= WINDOW) return "stale";
    if (this.#anchors.has(sequence)) return "duplicate";
    const anchor = back === 0n ? NO_ANCHOR : this.#anchors.get(sequence - back);
    if (!anchor || anchor.messages + messages > this.#messages) return "never_sent";
    const applied = { messages: anchor.messages + messages, flush: nextFlush(anchor.flush, stamp) };
    if (applied.flush.tick < this.#tick) return "stale";

    this.#tick = applied.flush.tick;
    this.#anchors.set(sequence, applied);
    const [oldest = sequence] = this.#anchors.keys();
    if (this.#anchors.size > KEPT) this.#anchors.delete(oldest);
    this.#acknowledge(sequence, now);
    return applied;
  }

  #acknowledge(sequence: bigint, now: number): void {
    const last = this.#receipt;
    this.#isAckOwed = true;
    if (last && sequence < last.newest) last.window |= 1n << (last.newest - sequence);
    else {
      const older =
        last && sequence - last.newest < WINDOW ? BigInt.asUintN(64, last.window << (sequence - last.newest)) : 0n;
      this.#receipt = { newest: sequence, window: older | 1n, arrivedAt: now };
    }
  }

  /** An Ack with as many of the newest inputs as fit. */
  ack(inputs: readonly EncodedInput[], now: number): Uint8Array {
    this.#isAckOwed = false;
    const last = this.#receipt;
    const receipt = last && { ...last, held: BigInt(Math.max(0, Math.round((now - last.arrivedAt) * 1000))) };
    for (let skipped = 0; ; skipped++) {
      const datagram = ack(this.tag, BigInt(this.#messages), receipt, inputs.slice(skipped));
      if (datagram.length <= this.#datagramBytes || skipped === inputs.length) return datagram;
    }
  }
}
