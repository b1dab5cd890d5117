import { Bits } from "./bits.js";
import { stringToBytes } from "./text.js";

export type Vector = readonly [number, number, number];
export type Color = readonly [number, number, number, number];
export type Member = boolean | number | bigint | string;

/** What an `auto` holds where JavaScript's own types do not tell. */
export type Tagged =
  | { readonly tag: "vector" | "angle"; readonly value: Vector }
  | { readonly tag: "color"; readonly value: Color }
  | { readonly tag: "entity" | "player"; readonly value: number };
export type Auto = null | Member | Tagged | Table;
export type Table = ReadonlyMap<Auto, Auto>;

export interface Struct {
  readonly [field: string]: Value;
}

export type Variant = { readonly case: string; readonly value: Value };

/** A value of any codec. Nil is `null`. */
export type Value = null | Member | Uint8Array | Bits | readonly Value[] | ReadonlyMap<Value, Value> | Struct;
export type Pair = readonly [Value, Value];

export function isList(value: unknown): value is readonly Value[] {
  return Array.isArray(value);
}

export function isMap(value: unknown): value is ReadonlyMap<Value, Value> {
  return value instanceof Map;
}

export function isStruct(value: unknown): value is Struct {
  if (typeof value !== "object" || value === null) return false;
  return !(isList(value) || isMap(value) || value instanceof Uint8Array || value instanceof Bits);
}

/** The one form of a number that has no codec: a `bigint` just if it is whole, beyond ±2^53 and fits 64 bits. */
export function plainNumber(n: number | bigint): number | bigint {
  if (typeof n === "bigint") return n >= -(2 ** 53) && n <= 2 ** 53 ? Number(n) : n;
  return Math.abs(n) > 2 ** 53 && n >= -(2 ** 63) && n < 2 ** 64 ? BigInt(n) : n;
}

/** Whether two values that were read by one codec are the same. NaN is NaN, and zero is not negative zero. */
export function same(a: Value | undefined, b: Value | undefined): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, at) => same(item, b[at]));
  if (isMap(a)) return isMap(b) && same([...a], [...b]);
  if (a instanceof Uint8Array) return b instanceof Uint8Array && compareBytes(a, b) === 0;
  if (a instanceof Bits) return b instanceof Bits && a.length === b.length && same(a.bytes, b.bytes);
  return isStruct(b) && Object.keys(a).every((field) => same(a[field], b[field]));
}

function compareBytes(a: Uint8Array, b: Uint8Array): number {
  for (let at = 0; at < a.length && at < b.length; at++) if (a[at] !== b[at]) return (a[at] ?? 0) - (b[at] ?? 0);
  return a.length - b.length;
}

/** Where a key sorts: by its kind, and then by a number or bytes. */
type Rank = readonly [number, number | bigint | Uint8Array];

/** Undefined for what cannot be a key. */
export function keyRank(key: Value): Rank | undefined {
  if (typeof key === "boolean") return [0, Number(key)];
  if (typeof key === "number" || typeof key === "bigint") return Number.isNaN(key) ? undefined : [1, key];
  if (typeof key === "string") return [2, stringToBytes(key)];
  if (key instanceof Uint8Array) return [2, key];
  if (isStruct(key) && typeof key.value === "number") return [key.tag === "entity" ? 3 : 4, key.value];
  return undefined;
}

function compareRanks([kindA, a]: Rank, [kindB, b]: Rank): number {
  if (kindA !== kindB) return kindA - kindB;
  if (a instanceof Uint8Array || b instanceof Uint8Array) return compareBytes(a as Uint8Array, b as Uint8Array);
  return a < b ? -1 : a > b ? 1 : 0;
}

/** The pairs by ascending key, or undefined if a key is repeated or cannot be one. */
export function sortPairs(pairs: Iterable<Pair>): Pair[] | undefined {
  const ranked: { rank: Rank; pair: Pair }[] = [];
  for (const pair of pairs) {
    const rank = keyRank(pair[0]);
    if (!rank) return undefined;
    ranked.push({ rank, pair });
  }
  return sortDistinct(ranked, (a, b) => compareRanks(a.rank, b.rank))?.map(({ pair }) => pair);
}

/** Sorts in place. Undefined if two items are equal. */
export function sortDistinct<T>(items: T[], compare: (a: T, b: T) => number): T[] | undefined {
  items.sort(compare);
  return items.some((item, at) => at > 0 && compare(items[at - 1] as T, item) === 0) ? undefined : items;
}
