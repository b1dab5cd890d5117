import type { Input } from "./api.js";
import type { RoundTrip } from "./round-trip.js";
import { type EncodedInput, live, MAX_INPUTS } from "./wire/outgoing.js";
import type { Written } from "./world/place.js";

const REPEAT_MS = 50;
const PATIENCE_MS = 1000;
/** A server that applies no input must not make the list grow for ever. */
const MAX_PENDING = 1024;

interface Unapplied extends Input, EncodedInput {
  sentAt?: number;
  wentReliably?: boolean;
}

/** The inputs of one connection. */
export class Inputs {
  readonly #roundTrip: RoundTrip;
  #pending: Unapplied[] = [];
  #made = 0;
  #applied = 0;
  #lastAckAt = -Infinity;

  constructor(roundTrip: RoundTrip) {
    this.#roundTrip = roundTrip;
  }

  get applied(): number {
    return this.#applied;
  }

  get pending(): Input[] {
    return this.#pending.map(({ number, value }) => ({ number, value }));
  }

  make({ value, bits }: Written, seen: bigint): Input {
    const number = ++this.#made;
    if (this.#pending.push({ number, value, bits, seen }) > MAX_PENDING) this.#pending.shift();
    return { number, value };
  }

  apply(input: bigint): void {
    this.#applied = Math.max(this.#applied, Math.min(Number(input), this.#made));
    const sentAt = this.#pending.find(({ number }) => number === this.#applied)?.sentAt;
    if (sentAt !== undefined) this.#roundTrip.since(sentAt);
    this.#pending = this.#pending.filter(({ number }) => number > this.#applied);
  }

  clear(): void {
    this.#pending = [];
  }

  /** The messages that must go reliably now. */
  reliable(now: number, hasLane: boolean): Uint8Array[] {
    if (hasLane && now - (this.#pending[0]?.sentAt ?? now) < PATIENCE_MS) return [];
    const due = this.#pending.filter((input) => !input.wentReliably);
    for (const input of due) Object.assign(input, { wentReliably: true, sentAt: input.sentAt ?? now });
    const messages = [];
    while (due.length > 0) messages.push(live(due.splice(0, MAX_INPUTS)));
    return messages;
  }

  /** The inputs for an Ack, or undefined if neither they nor `isOwed` call for one. */
  forAck(now: number, isOwed: boolean): EncodedInput[] | undefined {
    const inputs = this.#pending.filter((input) => !input.wentReliably);
    const newest = inputs.at(-1);
    if (!isOwed && (!newest || (newest.sentAt !== undefined && now - this.#lastAckAt < REPEAT_MS))) return undefined;
    this.#lastAckAt = now;
    for (const input of inputs) input.sentAt ??= now;
    return inputs.slice(-MAX_INPUTS);
  }
}
