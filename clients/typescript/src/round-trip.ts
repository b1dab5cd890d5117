const WEIGHT = 1 / 8;

/** The round trip in milliseconds. */
export class RoundTrip {
  /** The server's estimate, which leaves out the wait for its next flush and so is the better one. */
  told: number | undefined;
  #measured: number | undefined;
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  get value(): number | undefined {
    return this.told ?? this.#measured;
  }

  /** The server has just answered what was sent at this time. */
  since(sentAt: number): void {
    const taken = this.#now() - sentAt;
    this.#measured = this.#measured === undefined ? taken : this.#measured + (taken - this.#measured) * WEIGHT;
  }
}
