import { Bits, indexWidth, width, Writer } from "./bits.js";
import {
  type Codec,
  type CodecOf,
  integerRange,
  MAX_TABLE_DEPTH,
  MAX_VALUE_BITS,
  TABLE_TAG,
  TAG_BITS,
} from "./codec.js";
import { NORMAL_STEPS } from "./read.js";
import { isContinuation, stringToBytes } from "./text.js";
import { isList, isMap, isStruct, plainNumber, sortDistinct, sortPairs } from "./value.js";

function unwritable(why: string): never {
  throw new RangeError(why);
}

function isNumeric(value: unknown): value is number | bigint {
  return typeof value === "number" || typeof value === "bigint";
}

function isWhole(value: unknown, min: number, beyond: number): value is number | bigint {
  return isNumeric(value) && (typeof value === "bigint" || Number.isInteger(value)) && value >= min && value < beyond;
}

function whole(value: unknown, min: number, beyond: number): bigint {
  return isWhole(value, min, beyond)
    ? BigInt(value)
    : unwritable(`expected a whole number from ${min} and below ${beyond}`);
}

function number(value: unknown): number {
  return typeof value === "number" ? value : unwritable("expected a number");
}

function single(value: unknown): number {
  const rounded = Math.fround(number(value));
  return Number.isFinite(rounded) || !Number.isFinite(value) ? rounded : unwritable("too large for a float");
}

function items(value: unknown, min: number, max = min): readonly unknown[] {
  if (isList(value) && value.length >= min && value.length <= max) return value;
  return unwritable(`expected an array of ${min === max ? "" : "up to "}${max}`);
}

function bytesOf(value: unknown, max: number, truncate = false): Uint8Array {
  const bytes = typeof value === "string" ? stringToBytes(value) : value;
  if (!(bytes instanceof Uint8Array)) unwritable("expected a string or bytes");
  if (bytes.length <= max) return bytes;
  if (!truncate) unwritable(`longer than ${max} bytes`);
  for (let end = max; end >= Math.max(0, max - 3); end--)
    if (!isContinuation(bytes[end])) return bytes.subarray(0, end);
  return bytes.subarray(0, max);
}

export function writeComponent(writer: Writer, n: number): void {
  if (isWhole(n, -(2 ** 24), 2 ** 24) && !Object.is(n, -0)) {
    const bits = 33 - Math.clz32(n < 0 ? ~n : n);
    writer
      .flag(false)
      .uint(bits - 1, 5)
      .uint(n, bits);
  } else writer.flag(true).f32(n);
}

function normalStep(n: number): number {
  return Math.sign(n) * Math.floor(Math.abs(n) * NORMAL_STEPS + 0.5);
}

export function writeNormalStep(writer: Writer, step: number): void {
  writer
    .flag(false)
    .flag(step < 0)
    .uint(Math.abs(step), 11);
}

function writeNormalComponent(writer: Writer, n: number): void {
  if (Math.abs(n) <= 1) writeNormalStep(writer, normalStep(n));
  else writer.flag(true).f32(n);
}

function quantize({ min, max, bits, turn }: CodecOf<"quantized">, x: number): number {
  const steps = 2 ** bits - 1;
  const t = ((x - min) / (max - min)) * steps + 0.5;
  if (t >= 0 && t <= steps + 1) return Math.min(Math.floor(t), steps);
  if (turn === 0 || !Number.isFinite(t)) unwritable(`expected a number from ${min} to ${max}`);
  return ((Math.floor(t) % 2 ** bits) + 2 ** bits) % 2 ** bits;
}

function holdsExactly(codec: Codec, n: number | bigint): boolean {
  if (codec.kind === "integer") return isWhole(n, ...integerRange(codec)) && !Object.is(n, -0);
  if (codec.kind !== "float" && codec.kind !== "double") return false;
  const rounded = codec.kind === "float" ? Math.fround(Number(n)) : Number(n);
  return Number.isNaN(rounded) || (rounded <= n && rounded >= n);
}

function isBetterAsNormal(value: unknown): boolean {
  const components = items(value, 3).map(single);
  const isExact = (n: number) => !(Math.abs(n) <= 1) || Object.is(n, Math.fround(normalStep(n) / NORMAL_STEPS) + 0);
  const length = (kind: "normal" | "vector") => encodePart({ kind }, components).length;
  return components.every(isExact) && length("normal") < length("vector");
}

function autoKind(value: unknown): unknown {
  if (value === null) return "nil";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "string") return "cstring";
  if (isMap(value)) return "table";
  if (!isStruct(value)) return undefined;
  return value.tag === "vector" && isBetterAsNormal(value.value) ? "normal" : value.tag;
}

function writeAuto(writer: Writer, tags: readonly Codec[], value: unknown, depth: number): void {
  const kind = autoKind(value);
  const tag = tags.findIndex((codec) => (isNumeric(value) ? holdsExactly(codec, value) : codec.kind === kind));
  const codec = tags[tag] ?? unwritable("expected null, a boolean, a number, a string, a Map or a tagged value");
  const isFloat = codec.kind === "float" || codec.kind === "double";
  const content = isStruct(value) ? value.value : isFloat ? Number(value) : value;
  writeValue(writer.uint(tag, TAG_BITS), codec, content, tag === TABLE_TAG ? depth : 0);
}

function writeTable(writer: Writer, tags: readonly Codec[], value: unknown, depth: number): void {
  if (!isMap(value)) unwritable("expected a Map");
  if (depth > MAX_TABLE_DEPTH) unwritable("tables nest too deeply");
  const pairs = sortPairs([...value].filter(([, item]) => item !== null));
  for (const part of (pairs ?? unwritable("a key is repeated, or cannot be one")).flat())
    writeAuto(writer, tags, part, depth);
  writer.uint(0, TAG_BITS);
}

function compareBits(a: Bits, b: Bits): number {
  if (a.length !== b.length) return a.length - b.length;
  let at = a.bytes.length - 1;
  while (at > 0 && a.bytes[at] === b.bytes[at]) at--;
  return (a.bytes[at] ?? 0) - (b.bytes[at] ?? 0);
}

function writeMap(writer: Writer, codec: CodecOf<"map">, value: unknown): void {
  if (!isMap(value) || value.size > codec.max) unwritable(`expected a Map of up to ${codec.max}`);
  const pairs = [...value].map(([key, item]) => ({ key: encodePart(codec.key, key), item }));
  writer.uint(pairs.length, width(codec.max));
  for (const { key, item } of sortDistinct(pairs, (a, b) => compareBits(a.key, b.key)) ??
    unwritable("two equal keys")) {
    writeValue(writer.bits(key), codec.inner, item);
  }
}

function writeValue(writer: Writer, codec: Codec, value: unknown, depth = 0): void {
  switch (codec.kind) {
    case "nil":
      if (value !== null) unwritable("expected null");
      break;
    case "bool":
      writer.flag(typeof value === "boolean" ? value : unwritable("expected a boolean"));
      break;
    case "integer":
      writer.big(whole(value, ...integerRange(codec)), codec.bits);
      break;
    case "entity":
    case "player":
      writer.big(whole(value, codec.min, codec.max + 1), codec.bits);
      break;
    case "float":
      writer.f32(single(value));
      break;
    case "double":
      writer.f64(number(value));
      break;
    case "quantized":
      writer.uint(quantize(codec, number(value)), codec.bits);
      break;
    case "cstring": {
      const bytes = bytesOf(value, MAX_VALUE_BITS / 8);
      if (bytes.includes(0)) unwritable("a zero byte in a string");
      writer.bytes(bytes).uint(0, 8);
      break;
    }
    case "string": {
      const bytes = bytesOf(value, codec.max, codec.truncate);
      writer.uint(bytes.length, width(codec.max)).bytes(bytes);
      break;
    }
    case "data":
      writer.bits(new Bits(bytesOf(value, codec.length), codec.length * 8));
      break;
    case "custom":
      if (!(value instanceof Bits) || value.length > codec.max) unwritable(`expected up to ${codec.max} Bits`);
      writer.uint(value.length, width(codec.max)).bits(value);
      break;
    case "vector":
    case "angle":
      for (const n of items(value, 3)) writeComponent(writer, single(n));
      break;
    case "normal":
      for (const n of items(value, 3)) writeNormalComponent(writer, single(n));
      break;
    case "color":
      for (const n of items(value, 4)) writer.big(whole(n, 0, 256), 8);
      break;
    case "enum":
      writer.uint(
        codec.codes.get(isNumeric(value) ? plainNumber(value) : value) ?? unwritable("no member of the enum"),
        codec.bits,
      );
      break;
    case "optional":
      writer.flag(value !== null);
      if (value !== null) writeValue(writer, codec.inner, value);
      break;
    case "array":
      for (const item of items(value, codec.max)) writeValue(writer, codec.inner, item);
      break;
    case "list": {
      const list = items(value, 0, codec.max);
      writer.uint(list.length, width(codec.max));
      for (const item of list) writeValue(writer, codec.inner, item);
      break;
    }
    case "map":
      writeMap(writer, codec, value);
      break;
    case "struct":
      if (!isStruct(value)) unwritable("expected an object");
      for (const field of codec.fields) {
        writeValue(writer, field.codec, (Object.hasOwn(value, field.name) ? value[field.name] : null) ?? null);
      }
      break;
    case "variant": {
      if (!isStruct(value)) unwritable("expected an object with a case and a value");
      const position = codec.fields.findIndex(({ name }) => name === value.case);
      const chosen = codec.fields[position] ?? unwritable("no case of the variant");
      writeValue(writer.uint(position, indexWidth(codec.fields.length)), chosen.codec, value.value ?? null);
      break;
    }
    case "auto":
      writeAuto(writer, codec.tags, value, depth);
      break;
    case "table":
      writeTable(writer, codec.tags, value, depth + 1);
      break;
  }
}

function encodePart(codec: Codec, value: unknown): Bits {
  const writer = new Writer();
  writeValue(writer, codec, value);
  return writer.toBits();
}

/** The canonical bits of a value. Throws a `RangeError` if the codec does not hold it. */
export function encode(codec: Codec, value: unknown): Bits {
  const bits = encodePart(codec, value);
  return bits.length <= MAX_VALUE_BITS ? bits : unwritable(`longer than ${MAX_VALUE_BITS / 8} bytes`);
}

/** Undefined if the codec does not hold the value. */
export function tryEncode(codec: Codec, value: unknown): Bits | undefined {
  try {
    return encode(codec, value);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
