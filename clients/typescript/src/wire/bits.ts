import { refuse } from "./fault.js";
import { decodeUtf8, fitUtf8 } from "./text.js";

/** A string of bits. Bit `i` is bit `i % 8` of byte `i >> 3`, and the bits after `length` are zero. */
export class Bits {
  constructor(
    readonly bytes: Uint8Array,
    readonly length: number,
  ) {}
}

const scratch = new DataView(new ArrayBuffer(8));

export function width(n: number): number {
  return Math.max(1, 32 - Math.clz32(n));
}

export function indexWidth(count: number): number {
  return count < 2 ? 1 : width(count - 1);
}

/** The width of a number, or 0 for 0. */
export function size(n: bigint): number {
  return n > 0xffffffffn ? 32 + size(n >> 32n) : 32 - Math.clz32(Number(n));
}

export function zigzag(n: bigint): bigint {
  return n < 0n ? ~n * 2n + 1n : n * 2n;
}

export function unzigzag(z: bigint): bigint {
  return z & 1n ? ~(z >> 1n) : z >> 1n;
}

export class Reader {
  position = 0;
  /** An estimate of the bytes that all that was read takes in memory. */
  spent = 0;

  constructor(
    readonly data: Uint8Array,
    readonly budget = Infinity,
    readonly end = data.length * 8,
  ) {}

  static of(bits: Bits, budget = Infinity): Reader {
    return new Reader(bits.bytes, budget, bits.length);
  }

  from(position: number): this {
    this.position = position;
    return this;
  }

  get left(): number {
    return this.end - this.position;
  }

  spend(bytes: number): void {
    this.spent += bytes;
    if (this.spent > this.budget) refuse("too_large", "the message needs more memory than this client allows");
  }

  #need(bits: number): void {
    if (bits > this.left) refuse("ended_early", `a field at bit ${this.position}`);
  }

  flag(): boolean {
    this.#need(1);
    const at = this.position++;
    return (((this.data[at >> 3] ?? 0) >> (at & 7)) & 1) === 1;
  }

  /** Up to 32 bits. */
  uint(bits: number): number {
    this.#need(bits);
    let value = 0;
    for (let done = 0; done < bits;) {
      const offset = this.position & 7;
      const take = Math.min(8 - offset, bits - done);
      value |= (((this.data[this.position >> 3] ?? 0) >> offset) & ((1 << take) - 1)) << done;
      done += take;
      this.position += take;
    }
    return value >>> 0;
  }

  peek(bits: number): number {
    const value = this.uint(bits);
    this.position -= bits;
    return value;
  }

  int(bits: number): number {
    return (this.uint(bits) << (32 - bits)) >> (32 - bits);
  }

  /** Up to 64 bits. */
  big(bits: number): bigint {
    return bits <= 32 ? BigInt(this.uint(bits)) : BigInt(this.uint(32)) | (BigInt(this.uint(bits - 32)) << 32n);
  }

  /** A number of `width` bits whose highest is set, and so left out. */
  sized(width: number): bigint {
    return width < 2 ? BigInt(width) : (1n << BigInt(width - 1)) | this.big(width - 1);
  }

  f32(): number {
    scratch.setUint32(0, this.uint(32));
    return scratch.getFloat32(0);
  }

  f64(): number {
    scratch.setUint32(4, this.uint(32));
    scratch.setUint32(0, this.uint(32));
    return scratch.getFloat64(0);
  }

  bits(length: number): Bits {
    this.#need(length);
    this.spend(96 + length / 4);
    const bytes = new Uint8Array(Math.ceil(length / 8));
    for (let at = 0; at < bytes.length; at++) bytes[at] = this.uint(Math.min(8, length - at * 8));
    return new Bits(bytes, length);
  }

  /** A copy of what was read from `start` on. */
  since(start: number): Bits {
    const length = this.position - start;
    this.position = start;
    return this.bits(length);
  }

  bytes(count: number): Uint8Array {
    return this.bits(count * 8).bytes;
  }

  blob(): Uint8Array {
    return this.bytes(this.uint(16));
  }

  text(): string {
    return decodeUtf8(this.bytes(this.uint(8))) ?? refuse("not_utf8", "a name or a text");
  }

  #zeros(max: number): number {
    let zeros = 0;
    while (!this.flag()) if (++zeros > max) refuse("out_of_range", `a code of more than ${max} zeros`);
    return zeros;
  }

  golomb(order: number): number {
    const bits = this.#zeros(20) + order;
    return (1 << bits) + this.uint(bits) - (1 << order);
  }

  number(): bigint {
    return this.sized(this.#zeros(64));
  }

  counter(): bigint {
    return this.sized(this.uint(6));
  }

  /** Takes the next bit only if there is one and it is set. */
  takeOne(): boolean {
    return this.left > 0 && this.peek(1) === 1 && this.flag();
  }

  finish(): void {
    if (this.left >= 8 || this.uint(this.left) !== 0) refuse("trailing_data", "more than padding is left");
  }
}

export class Writer {
  #data = new Uint8Array(32);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  /** The low `bits` bits of `value`, up to 32. */
  uint(value: number, bits: number): this {
    if ((this.#length >> 3) + 5 > this.#data.length) {
      const grown = new Uint8Array(this.#data.length * 2);
      grown.set(this.#data);
      this.#data = grown;
    }
    for (let done = 0; done < bits;) {
      const at = this.#length >> 3;
      const offset = this.#length & 7;
      const take = Math.min(8 - offset, bits - done);
      this.#data[at] = (this.#data[at] ?? 0) | (((value >>> done) & ((1 << take) - 1)) << offset);
      done += take;
      this.#length += take;
    }
    return this;
  }

  flag(value: boolean): this {
    return this.uint(Number(value), 1);
  }

  big(value: bigint, bits: number): this {
    this.uint(Number(BigInt.asUintN(32, value)), Math.min(bits, 32));
    return bits > 32 ? this.uint(Number(BigInt.asUintN(32, value >> 32n)), bits - 32) : this;
  }

  f32(value: number): this {
    scratch.setFloat32(0, value);
    return this.uint(Number.isNaN(value) ? 0x7fc00000 : scratch.getUint32(0), 32);
  }

  f64(value: number): this {
    scratch.setFloat64(0, value);
    return this.big(Number.isNaN(value) ? 0x7ff8000000000000n : scratch.getBigUint64(0), 64);
  }

  bytes(bytes: Uint8Array): this {
    for (const byte of bytes) this.uint(byte, 8);
    return this;
  }

  bits({ bytes, length }: Bits): this {
    for (let at = 0; at * 8 < length; at++) this.uint(bytes[at] ?? 0, Math.min(8, length - at * 8));
    return this;
  }

  blob(bytes: Uint8Array): this {
    return this.uint(bytes.length, 16).bytes(bytes);
  }

  text(text: string): this {
    const bytes = fitUtf8(text, 255);
    return this.uint(bytes.length, 8).bytes(bytes);
  }

  number(value: bigint): this {
    const bits = size(value);
    return this.big(0n, bits)
      .flag(true)
      .big(value, bits - 1);
  }

  counter(value: bigint): this {
    const bits = size(value);
    return this.uint(bits, 6).big(value, bits - 1);
  }

  toBits(): Bits {
    return new Bits(this.toBytes(), this.#length);
  }

  toBytes(): Uint8Array {
    return this.#data.slice(0, Math.ceil(this.#length / 8));
  }
}
