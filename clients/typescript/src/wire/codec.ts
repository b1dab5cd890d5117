import { indexWidth, type Reader, width } from "./bits.js";
import { refuse } from "./fault.js";
import { type Member, plainNumber } from "./value.js";

export interface Layout {
  readonly entityBits: number;
  readonly maxPlayers: number;
  readonly userIdBits: number;
}

export interface Field {
  readonly name: string;
  readonly codec: Codec;
}

/** How a value is written. The layout is worked in, so a codec is all that a reader needs. */
export type Codec =
  | { readonly kind: "nil" | "bool" | "float" | "double" | "cstring" | "vector" | "normal" | "angle" | "color" }
  | { readonly kind: "integer"; readonly bits: number; readonly signed: boolean }
  | { readonly kind: "string"; readonly max: number; readonly truncate: boolean }
  | { readonly kind: "data"; readonly length: number }
  | { readonly kind: "entity" | "player"; readonly bits: number; readonly min: number; readonly max: number }
  | {
      readonly kind: "table" | "auto";
      /** @internal The codec of each `auto` tag. */
      readonly tags: readonly Codec[];
    }
  | {
      readonly kind: "enum";
      readonly bits: number;
      /** By the bits that name each. */
      readonly members: ReadonlyMap<number, Member>;
      /** @internal The other way. */
      readonly codes: ReadonlyMap<unknown, number>;
    }
  | { readonly kind: "custom"; readonly max: number }
  /** `turn` is 0 unless it is an angle. */
  | {
      readonly kind: "quantized";
      readonly min: number;
      readonly max: number;
      readonly bits: number;
      readonly turn: number;
    }
  | { readonly kind: "optional"; readonly inner: Codec }
  | { readonly kind: "array" | "list"; readonly max: number; readonly inner: Codec }
  | { readonly kind: "map"; readonly max: number; readonly key: Codec; readonly inner: Codec }
  | { readonly kind: "struct" | "variant"; readonly fields: readonly Field[] };

type Having<C, K> = C extends { kind: infer Kinds } ? (K extends Kinds ? C : never) : never;
export type CodecOf<K extends Codec["kind"]> = Having<Codec, K>;

export const MAX_VALUE_BITS = 520_000;
export const MAX_TABLE_DEPTH = 32;
export const TABLE_TAG = 21;
export const TAG_BITS = 5;
const MAX_PARTS = 262_144;
const MAX_DESCRIBED = 262_144;
const MAX_DEPTH = 16;
const MAX_ENTRIES = 4096;
const KEY_KINDS = ["bool", "integer", "cstring", "string", "data", "enum", "entity", "player"];

const integer = (bits: number, signed: boolean): Codec => ({ kind: "integer", bits, signed });

/** The codecs that have no arguments, by id. */
function plainCodecs({ entityBits, maxPlayers }: Layout): ReadonlyMap<number, Codec> {
  const tags: Codec[] = [];
  const plain = new Map<number, Codec>([
    [0, { kind: "nil" }],
    [1, { kind: "bool" }],
    [4, integer(64, true)],
    [5, integer(64, false)],
    [6, { kind: "float" }],
    [7, { kind: "double" }],
    [8, { kind: "cstring" }],
    [11, { kind: "vector" }],
    [12, { kind: "normal" }],
    [13, { kind: "angle" }],
    [14, { kind: "color" }],
    [15, { kind: "entity", bits: entityBits, min: 0, max: 2 ** entityBits - 1 }],
    [16, { kind: "player", bits: width(maxPlayers), min: 1, max: maxPlayers }],
    [17, { kind: "table", tags }],
    [18, { kind: "auto", tags }],
  ]);
  const byId = (...ids: number[]) => ids.flatMap((id) => plain.get(id) ?? []);
  const integers = [4, 8, 16, 32].flatMap((bits) => [integer(bits, false), integer(bits, true)]);
  tags.push(...byId(0, 1), ...integers, ...byId(6, 7, 5, 4, 8, 11, 12, 13, 14, 15, 16, 17));
  return plain;
}

export function integerRange({ bits, signed }: CodecOf<"integer">): readonly [min: number, beyond: number] {
  return signed ? [-(2 ** (bits - 1)), 2 ** (bits - 1)] : [0, 2 ** bits];
}

function enumCodec(members: readonly Member[]): Codec {
  const bits = indexWidth(members.length);
  const within = (min: number) =>
    members.every((m) => typeof m === "number" && Number.isInteger(m) && m >= min && m < min + 2 ** bits);
  const isItself = within(0) || within(-(2 ** (bits - 1)));
  const code = (member: Member, position: number) => (isItself ? Number(member) & (2 ** bits - 1) : position);
  const codes = new Map(members.map((member, at) => [member, code(member, at)]));
  return { kind: "enum", bits, codes, members: new Map([...codes].map(([member, code]) => [code, member])) };
}

function turnOf(min: number, max: number, bits: number): number {
  const fits = (turn: number) =>
    (min === 0 || min === -turn / 2) && Math.abs(max - min + turn / 2 ** bits - turn) < 1e-12;
  return bits < 2 ? 0 : ([360, 2 * Math.PI].find(fits) ?? 0);
}

export function children(codec: Codec): Codec[] {
  if ("fields" in codec) return codec.fields.map((field) => field.codec);
  if ("key" in codec) return [codec.key, codec.inner];
  return "inner" in codec ? [codec.inner] : [];
}

/** Whether the codec, or one at any depth inside it, passes `test`. */
export function holds(codec: Codec, test: (codec: Codec) => boolean): boolean {
  return test(codec) || children(codec).some((child) => holds(child, test));
}

/** Adds up `own` over the largest value that the codec has. */
function measure(codec: Codec, own: (codec: Codec) => number): number {
  const inside = children(codec).map((child) => measure(child, own));
  const total = inside.reduce((a, b) => (codec.kind === "variant" ? Math.max(a, b) : a + b), 0);
  return own(codec) + ("max" in codec && "inner" in codec ? codec.max * total : total);
}

export function maxBits(codec: Codec): number {
  return measure(codec, (part) => {
    if ("bits" in part) return part.bits;
    switch (part.kind) {
      case "nil":
      case "array":
      case "struct":
        return 0;
      case "bool":
      case "optional":
        return 1;
      case "float":
      case "color":
        return 32;
      case "double":
        return 64;
      case "vector":
      case "normal":
      case "angle":
        return 99;
      case "string":
        return width(part.max) + part.max * 8;
      case "data":
        return part.length * 8;
      case "custom":
        return width(part.max) + part.max;
      case "list":
      case "map":
        return width(part.max);
      case "variant":
        return indexWidth(part.fields.length);
      case "cstring":
      case "table":
      case "auto":
        return Infinity;
    }
  });
}

export function isReference(codec: Codec): boolean {
  return codec.kind === "entity" || codec.kind === "player";
}

export function isFraction(codec: Codec): boolean {
  return codec.kind === "float" || codec.kind === "double" || codec.kind === "quantized";
}

export function isPatchable(codec: Codec): boolean {
  return codec.kind === "optional"
    ? isPatchable(codec.inner)
    : "inner" in codec || "fields" in codec || "tags" in codec;
}

/** Whether it is a quaternion with its largest component left out. */
export function isSmallestThree(codec: Codec): boolean {
  if (codec.kind !== "struct" || codec.fields.length !== 2) return false;
  const named = (name: string) => codec.fields.find((field) => field.name === name)?.codec;
  const [largest, smallest] = [named("largest"), named("smallest")];
  if (largest?.kind !== "enum" || smallest?.kind !== "array") return false;
  return largest.members.size === 4 && smallest.max === 3 && isFraction(smallest.inner);
}

export function isFourFractions(codec: Codec): boolean {
  const count = codec.kind === "array" ? codec.max : codec.kind === "struct" ? codec.fields.length : 0;
  return count === 4 && children(codec).every(isFraction);
}

/** Reads the descriptors of one manifest, which share a limit. */
export class Descriptors {
  readonly #reader: Reader;
  readonly #plain: ReadonlyMap<number, Codec>;
  #described = 0;
  /** The first rule that was broken. It is a fault only once the whole descriptor is read. */
  #broken: string | undefined;

  constructor(reader: Reader, layout: Layout) {
    this.#reader = reader;
    this.#plain = plainCodecs(layout);
  }

  read(): Codec {
    const codec = this.#codec(1);
    this.#rule(measure(codec, () => 1) <= MAX_PARTS, "too many parts");
    return this.#broken ? refuse("bad_codec", this.#broken) : codec;
  }

  #rule(holds: boolean, broken: string): void {
    if (!holds) this.#broken ??= broken;
  }

  #count(): void {
    if (++this.#described > MAX_DESCRIBED) refuse("too_long", "the codecs of a manifest");
  }

  #size(bits: number, max = Infinity): number {
    const size = this.#reader.uint(bits);
    this.#rule(size >= 1 && size <= max, `a size of ${size}`);
    return size;
  }

  #entries<T>(read: () => T, identity: (entry: T) => unknown): T[] {
    const entries = Array.from({ length: this.#size(16, MAX_ENTRIES) }, read);
    this.#rule(new Set(entries.map(identity)).size === entries.length, "two equal entries");
    return entries;
  }

  #member(): Member {
    this.#count();
    const reader = this.#reader;
    const kind = reader.uint(2);
    if (kind === 0) return reader.flag();
    if (kind === 1) return plainNumber(BigInt.asIntN(64, reader.big(64)));
    if (kind === 3) return reader.text();
    const n = reader.f64();
    this.#rule(Number.isFinite(n) && !(Number.isInteger(n) && n >= -(2 ** 63) && n < 2 ** 63), `the member ${n}`);
    return plainNumber(n);
  }

  #inner(depth: number): Codec {
    const codec = this.#codec(depth + 1);
    this.#rule(codec.kind !== "nil", "nil inside a codec");
    return codec;
  }

  #codec(depth: number): Codec {
    if (depth > MAX_DEPTH) refuse("too_deep", "a codec");
    this.#count();
    const reader = this.#reader;
    const id = reader.uint(6);
    switch (id) {
      case 2:
      case 3:
        return integer(this.#size(6, 32), id === 2);
      case 9:
        return { kind: "string", max: this.#size(16), truncate: reader.flag() };
      case 10:
        return { kind: "data", length: this.#size(16) };
      case 19:
        return enumCodec(
          this.#entries(
            () => this.#member(),
            (member) => member,
          ),
        );
      case 20:
        return { kind: "custom", max: this.#size(20, MAX_VALUE_BITS) };
      case 21: {
        const [min, max, bits] = [reader.f64(), reader.f64(), this.#size(6, 32)];
        this.#rule(min < max && Number.isFinite(max - min), `the range from ${min} to ${max}`);
        return { kind: "quantized", min, max, bits, turn: turnOf(min, max, bits) };
      }
      case 22: {
        const inner = this.#inner(depth);
        this.#rule(inner.kind !== "optional" && inner.kind !== "auto", `an optional ${inner.kind}`);
        return { kind: "optional", inner };
      }
      case 23:
      case 24:
        return { kind: id === 23 ? "array" : "list", max: this.#size(16), inner: this.#inner(depth) };
      case 25: {
        const [max, key, inner] = [this.#size(16), this.#inner(depth), this.#inner(depth)];
        this.#rule(KEY_KINDS.includes(key.kind), `a key of ${key.kind}`);
        return { kind: "map", max, key, inner };
      }
      case 26:
      case 27: {
        const field = () => ({ name: reader.text(), codec: id === 26 ? this.#inner(depth) : this.#codec(depth + 1) });
        return { kind: id === 26 ? "struct" : "variant", fields: this.#entries(field, ({ name }) => name) };
      }
      default:
        return this.#plain.get(id) ?? refuse("unknown_codec", `the codec id ${id}`);
    }
  }
}
