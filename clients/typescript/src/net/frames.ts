import { refuse } from "../wire/fault.js";
import { MAX_MESSAGE_BYTES } from "../wire/kinds.js";
import { concat } from "../wire/text.js";

/** A message as it travels on a byte stream. */
export function frame(message: Uint8Array): Uint8Array {
  return concat([Uint8Array.of(message.length & 0xff, message.length >> 8), message]);
}

/** Finds the messages in a byte stream, however that is split. */
export class Frames {
  /** The two bytes of a length, or the message that they announced. */
  #wanted = new Uint8Array(2);
  #filled = 0;
  #isLength = true;

  /** Gives the messages that `chunk` completes. Throws a `Fault` on coming to a length that no message has. */
  *read(chunk: Uint8Array): Generator<Uint8Array> {
    for (let at = 0; at < chunk.length;) {
      const wanted = this.#wanted;
      const part = chunk.subarray(at, at + wanted.length - this.#filled);
      wanted.set(part, this.#filled);
      at += part.length;
      this.#filled += part.length;
      if (this.#filled < wanted.length) return;
      const length = this.#isLength ? new DataView(wanted.buffer).getUint16(0, true) : 2;
      if (length === 0) refuse("ended_early", "an empty frame");
      if (length > MAX_MESSAGE_BYTES) refuse("too_long", "a frame");
      this.#wanted = new Uint8Array(length);
      this.#filled = 0;
      this.#isLength = !this.#isLength;
      if (this.#isLength) yield wanted;
    }
  }
}
