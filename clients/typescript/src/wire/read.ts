import { indexWidth, type Reader, width } from "./bits.js";
import { type Codec, type CodecOf, type Field, MAX_TABLE_DEPTH, TAG_BITS } from "./codec.js";
import { refuse } from "./fault.js";
import { bytesToString } from "./text.js";
import { keyRank, type Pair, plainNumber, sortPairs, type Value } from "./value.js";

/** What a part of a value is taken to cost in memory, at most, and what a `Map` costs when empty. */
const PART_BYTES = 64;
const MAP_BYTES = 192;
export const NORMAL_STEPS = 2047;

export function readLength(reader: Reader, max: number): number {
  const length = reader.uint(width(max));
  return length <= max ? length : refuse("too_long", `a length of ${length} where ${max} is the most`);
}

export function readCase(reader: Reader, cases: readonly Field[]): Field {
  return cases[reader.uint(indexWidth(cases.length))] ?? refuse("out_of_range", "a variant's case");
}

export function readComponent(reader: Reader): number {
  if (reader.flag()) return reader.f32();
  const bits = reader.uint(5) + 1;
  return bits <= 25 ? Math.fround(reader.int(bits)) : refuse("out_of_range", "a component's width");
}

/** The signed step of a normal's component that is not in the float form. */
export function readNormalStep(reader: Reader): number {
  return reader.flag() ? 0 - reader.uint(11) : reader.uint(11);
}

function readNormalComponent(reader: Reader): number {
  return reader.flag() ? reader.f32() : Math.fround(readNormalStep(reader) / NORMAL_STEPS);
}

function readCString(reader: Reader): string {
  const bytes: number[] = [];
  for (let byte = reader.uint(8); byte !== 0; byte = reader.uint(8)) bytes.push(byte);
  reader.spend(bytes.length * 2);
  return bytesToString(Uint8Array.from(bytes));
}

function toMap(reader: Reader, pairs: readonly Pair[]): Value {
  reader.spend(MAP_BYTES);
  return new Map(sortPairs(pairs) ?? refuse("bad_key", "two equal keys"));
}

export function readAuto(reader: Reader, tags: readonly Codec[], depth: number): Value {
  const codec = tags[reader.uint(TAG_BITS)] ?? refuse("unknown_codec", "a spare tag");
  const value = readValue(reader, codec, depth);
  switch (codec.kind) {
    case "normal":
      return { tag: "vector", value };
    case "vector":
    case "angle":
    case "color":
    case "entity":
    case "player":
      return { tag: codec.kind, value };
    default:
      return typeof value === "number" || typeof value === "bigint" ? plainNumber(value) : value;
  }
}

/** A table's key, or the nil that ends it. */
export function readKey(reader: Reader, tags: readonly Codec[], depth: number): Value {
  const key = readAuto(reader, tags, depth);
  return key === null || keyRank(key) ? key : refuse("bad_key", "a value that cannot be a key");
}

function readTable(reader: Reader, { tags }: CodecOf<"table">, depth: number): Value {
  if (depth > MAX_TABLE_DEPTH) refuse("too_deep", "a table");
  const pairs: Pair[] = [];
  for (let key; (key = readKey(reader, tags, depth)) !== null;) {
    const value = readAuto(reader, tags, depth);
    if (value !== null) pairs.push([key, value]);
  }
  return toMap(reader, pairs);
}

function repeat<T>(count: number, read: () => T): T[] {
  const items = [];
  for (let at = 0; at < count; at++) items.push(read());
  return items;
}

/** `depth` counts the tables around the value. */
export function readValue(reader: Reader, codec: Codec, depth = 0): Value {
  reader.spend(PART_BYTES);
  switch (codec.kind) {
    case "nil":
      return null;
    case "bool":
      return reader.flag();
    case "integer":
      if (codec.bits === 64) return codec.signed ? BigInt.asIntN(64, reader.big(64)) : reader.big(64);
      return codec.signed ? reader.int(codec.bits) : reader.uint(codec.bits);
    case "float":
      return reader.f32();
    case "double":
      return reader.f64();
    case "quantized": {
      const [step, steps] = [reader.uint(codec.bits), 2 ** codec.bits - 1];
      return step === steps ? codec.max : codec.min + (step / steps) * (codec.max - codec.min);
    }
    case "cstring":
      return readCString(reader);
    case "string":
      return bytesToString(reader.bytes(readLength(reader, codec.max)));
    case "data":
      return reader.bytes(codec.length);
    case "custom":
      return reader.bits(readLength(reader, codec.max));
    case "vector":
    case "angle":
      return [readComponent(reader), readComponent(reader), readComponent(reader)];
    case "normal":
      return [readNormalComponent(reader), readNormalComponent(reader), readNormalComponent(reader)];
    case "color":
      return [reader.uint(8), reader.uint(8), reader.uint(8), reader.uint(8)];
    case "entity":
    case "player": {
      const index = reader.uint(codec.bits);
      return index >= codec.min && index <= codec.max ? index : refuse("out_of_range", `the player ${index}`);
    }
    case "enum":
      return codec.members.get(reader.uint(codec.bits)) ?? refuse("out_of_range", "an enum's member");
    case "optional":
      return reader.flag() ? readValue(reader, codec.inner) : null;
    case "array":
      return repeat(codec.max, () => readValue(reader, codec.inner));
    case "list":
      return repeat(readLength(reader, codec.max), () => readValue(reader, codec.inner));
    case "map": {
      const pair = (): Pair => [readValue(reader, codec.key), readValue(reader, codec.inner)];
      return toMap(reader, repeat(readLength(reader, codec.max), pair));
    }
    // Unlike an assignment, `fromEntries` makes a field of `__proto__`.
    case "struct":
      return Object.fromEntries(codec.fields.map((field) => [field.name, readValue(reader, field.codec)]));
    case "variant": {
      const chosen = readCase(reader, codec.fields);
      return { case: chosen.name, value: readValue(reader, chosen.codec) };
    }
    case "auto":
      return readAuto(reader, codec.tags, depth);
    case "table":
      return readTable(reader, codec, depth + 1);
  }
}
