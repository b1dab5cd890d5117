import { refuse } from "../wire/fault.js";

/** An estimate of the bytes that the state takes. */
export class Memory {
  readonly #limit: number;
  #used = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** `bytes` is negative for what is given back. */
  add(bytes: number): void {
    this.#used += bytes;
  }

  /** Whether less than `share` of the limit is used. */
  isBelow(share: number): boolean {
    return this.#used < this.#limit * share;
  }

  check(): void {
    if (!this.isBelow(1)) refuse("too_large", "the state needs more memory than this client allows");
  }
}
