// Values as the vectors and `cityrp decode --json` write them.
import { Bits, Writer } from "../../src/wire/bits.js";
import type { Codec } from "../../src/wire/codec.js";
import { decodeUtf8, bytesToString, stringToBytes } from "../../src/wire/text.js";
import { isMap, isStruct, plainNumber, type Value } from "../../src/wire/value.js";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
type Pair = readonly [Value, Value];

export const fromHex = (hex: string) => Uint8Array.from(Buffer.from(hex, "hex"));
export const toHex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");

export function fromBitString(text: string): Bits {
  const writer = new Writer();
  for (const bit of text) writer.flag(bit === "1");
  return writer.toBits();
}

export function toBitString({ bytes, length }: Bits): string {
  return Array.from({ length }, (_, at) => ((bytes[at >> 3] ?? 0) >> (at & 7)) & 1).join("");
}

const isObject = (json: Json): json is Record<string, Json> =>
  typeof json === "object" && json !== null && !Array.isArray(json);
const FLOATS: Record<string, number> = { nan: NaN, inf: Infinity, "-inf": -Infinity };

function plainJson(value: Value): Json {
  if (typeof value === "bigint") return { $int: String(value) };
  if (typeof value === "number")
    return Number.isFinite(value) ? value : { $float: Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf" };
  if (value instanceof Bits) return { $bits: toBitString(value) };
  if (typeof value === "string" || value instanceof Uint8Array) {
    const bytes = typeof value === "string" ? stringToBytes(value) : value;
    return decodeUtf8(bytes) ?? { $bytes: toHex(bytes) };
  }
  if (Array.isArray(value)) return value.map(plainJson);
  if (isStruct(value)) return { [`$${value.tag as string}`]: plainJson(value.value ?? null) };
  if (!isMap(value)) return value as Json;
  const pairs = [...value].map(([key, item]) => [plainJson(key), plainJson(item)]);
  return pairs.length > 0 && pairs.every(([key], at) => key === at + 1)
    ? pairs.map((pair) => pair[1] ?? null)
    : objectOf(pairs);
}

function objectOf(pairs: Json[][]): Json {
  const isObject = pairs.every(([key]) => typeof key === "string" && !key.startsWith("$"));
  return isObject ? (Object.fromEntries(pairs) as Json) : { $table: pairs };
}

export function toJson(codec: Codec, value: Value): Json {
  if (value === null) return null;
  switch (codec.kind) {
    case "integer":
      return codec.bits === 64 ? (value as bigint).toString() : (value as number);
    case "optional":
      return toJson(codec.inner, value);
    case "array":
    case "list":
      return (value as Value[]).map((item) => toJson(codec.inner, item));
    case "map": {
      const isDigits = ["integer", "entity", "player"].includes(codec.key.kind);
      const key = (key: Value) => (isDigits ? (key as number).toString() : plainJson(key));
      return objectOf([...(value as Map<Value, Value>)].map(([k, item]) => [key(k), toJson(codec.inner, item)]));
    }
    case "struct":
      return objectOf(
        codec.fields.map(({ name, codec }) => [name, toJson(codec, (value as Record<string, Value>)[name] ?? null)]),
      );
    case "variant": {
      const chosen = value as { case: string; value: Value };
      return objectOf(
        codec.fields
          .filter(({ name }) => name === chosen.case)
          .map(({ name, codec }) => [name, toJson(codec, chosen.value)]),
      );
    }
    default:
      return plainJson(value);
  }
}

function pairsOf(json: Record<string, Json>): (readonly [Json, Json])[] {
  return (json.$table as [Json, Json][] | undefined) ?? Object.entries(json);
}

export function plainValue(json: Json, isAuto: boolean): Value {
  if (Array.isArray(json)) {
    const items = json.map((item) => plainValue(item, isAuto));
    return isAuto ? new Map(items.map((item, at) => [at + 1, item])) : items;
  }
  if (!isObject(json)) return json;
  const [tag, content] = Object.entries(json)[0] ?? ["", null];
  if (tag === "$float") return FLOATS[content as string] ?? null;
  if (tag === "$int") return plainNumber(BigInt(content as string));
  if (tag === "$bytes") return bytesToString(fromHex(content as string));
  if (tag === "$bits") return fromBitString(content as string);
  if (tag.startsWith("$") && tag !== "$table") return { tag: tag.slice(1), value: plainValue(content, false) };
  return new Map(pairsOf(json).map(([key, item]): Pair => [plainValue(key, true), plainValue(item, true)]));
}

/** What does not fit the codec is passed on as it is, for the writer to refuse. */
export function fromJson(codec: Codec, json: Json): Value {
  if (codec.kind === "integer" && typeof json === "string") return codec.bits === 64 ? BigInt(json) : json;
  if (codec.kind === "optional" && json !== null) return fromJson(codec.inner, json);
  if ((codec.kind === "array" || codec.kind === "list") && Array.isArray(json))
    return json.map((item) => fromJson(codec.inner, item));
  if (codec.kind === "map" && isObject(json)) {
    const isNumber = "bits" in codec.key && codec.key.kind !== "enum" && codec.key.bits < 64;
    return new Map(
      pairsOf(json).map(([key, item]): Pair => [
        isNumber ? Number(key) : fromJson(codec.key, key),
        fromJson(codec.inner, item),
      ]),
    );
  }
  if ((codec.kind === "struct" || codec.kind === "variant") && isObject(json)) {
    const fields = pairsOf(json).map(([name, item]) => {
      const field = codec.fields.find((field) => field.name === name);
      return [name as string, field ? fromJson(field.codec, item) : plainValue(item, false)] as const;
    });
    return codec.kind === "struct" || fields.length !== 1
      ? Object.fromEntries(fields)
      : { case: fields[0]?.[0] ?? null, value: fields[0]?.[1] ?? null };
  }
  return plainValue(json, codec.kind === "auto" || codec.kind === "table");
}
