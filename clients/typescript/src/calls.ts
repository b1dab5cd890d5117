import type { Answer, Outcome } from "./api.js";
import type { Reporter } from "./reporter.js";
import type { RoundTrip } from "./round-trip.js";
import type { Value } from "./wire/value.js";
import type { Cells } from "./world/cells.js";

export type End = Answer | Outcome;

/** A command or a request, from when the game makes it. */
export interface Call {
  readonly role: "command" | "request";
  readonly name: string;
  readonly promise: Promise<End>;
  readonly resolve: (end: End) => void;
  end?: End;
  deadline?: number;
}

const byPromise = new WeakMap<object, Call>();

export function newCall(role: Call["role"], name: string): Call {
  let resolve!: Call["resolve"];
  const promise = new Promise<End>((settle) => (resolve = settle));
  const call = { role, name, promise, resolve };
  byPromise.set(promise, call);
  return call;
}

export function callOf(promise: object): Call {
  const call = byPromise.get(promise);
  if (!call) throw new RangeError("expected the promise that a command or a request returned");
  return call;
}

/** The calls that the server has been sent and has not answered. Each ends once. */
export class Calls {
  readonly #open = new Map<number, { readonly call: Call; readonly sentAt: number }>();
  readonly #cells: Cells;
  readonly #reporter: Reporter;
  readonly #roundTrip: RoundTrip;

  constructor(cells: Cells, reporter: Reporter, roundTrip: RoundTrip) {
    this.#cells = cells;
    this.#reporter = reporter;
    this.#roundTrip = roundTrip;
  }

  add(number: number, call: Call, now: number): void {
    this.#open.set(number, { call, sentAt: now });
  }

  end(call: Call, end: End): void {
    call.end = end;
    call.resolve(end);
    for (const cover of this.#cells.covers) if (cover.call === call) this.#cells.uncover(cover);
    if (call.role === "request") this.#reporter.report("answered", { name: call.name, answer: end as Answer });
    else if (end.status === "refused") this.#reporter.report("refused", { name: call.name, reason: end.reason });
  }

  #close(number: number, end: End): void {
    const open = this.#open.get(number);
    if (!open) return;
    this.#open.delete(number);
    if (end.status === "handled") this.#roundTrip.since(open.sentAt);
    this.end(open.call, end);
  }

  handled(upTo: number): void {
    for (const [number, { call }] of this.#open) {
      if (number <= upTo && call.role === "command") this.#close(number, { status: "handled" });
    }
  }

  refused(number: number, reason: string): void {
    this.#close(number, { status: "refused", reason });
  }

  replied(number: number, replyName: string, reply: Value): void {
    const call = this.#open.get(number)?.call;
    if (call?.role === "request" && replyName === `${call.name}.reply`)
      this.#close(number, { status: "replied", reply });
  }

  expire(now: number, timeout: number): void {
    for (const [number, { call }] of this.#open) {
      if ((call.deadline ??= now + timeout) <= now) this.#close(number, { status: "timed_out" });
    }
  }

  loseAll(): void {
    for (const number of this.#open.keys()) this.#close(number, { status: "lost" });
  }
}
