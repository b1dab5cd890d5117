// Values, codecs and entities in words.

import { Bits, type Codec, type Entity, type Value, type Var } from "cityrp-client";

/** One value can have a quarter of a million parts, so they are only spelled out as far as they are read. */
function* pieces(value: Value): Generator<string> {
  if (typeof value === "string") yield JSON.stringify(value);
  else if (typeof value === "number") yield numberText(value);
  else if (typeof value !== "object" || value === null) yield String(value);
  else if (value instanceof Bits) yield `${value.length} bits`;
  else if (value instanceof Uint8Array) for (const byte of value) yield byte.toString(16).padStart(2, "0");
  else if (Array.isArray(value)) yield* listed("[]", value as readonly Value[], pieces);
  else if (value instanceof Map)
    yield* listed("{}", value as ReadonlyMap<Value, Value>, (it) => pair(pieces(it[0]), it[1]));
  else yield* listed("{}", Object.entries(value as Record<string, Value>), ([field, item]) => pair([field], item));
}

function* listed<T>([open = "", close = ""]: string, items: Iterable<T>, spell: (item: T) => Iterable<string>) {
  let separator = "";
  yield open;
  for (const item of items) {
    yield separator;
    yield* spell(item);
    separator = ", ";
  }
  yield close;
}

function* pair(key: Iterable<string>, value: Value): Generator<string> {
  yield* key;
  yield ": ";
  yield* pieces(value);
}

/** Seven digits are what a `float` holds. */
function numberText(number: number): string {
  return String(Number.isInteger(number) ? number : Number(number.toPrecision(Math.abs(number) < 1e6 ? 7 : 15)));
}

function upTo(most: number, parts: Iterable<string>): string {
  let text = "";
  for (const part of parts) {
    text += part;
    if (text.length > most) return `${text.slice(0, most)}…`;
  }
  return text;
}

/** It is cut after `most` characters. */
export function valueText(value: Value, most: number): string {
  return upTo(most, pieces(value));
}

/** The vars that are set, as `name=value`, cut after `most` characters. */
export function varsText(entity: Entity, most: number): string {
  function* assignments() {
    for (const [name, value] of entity.values()) {
      yield `${name}=`;
      yield* pieces(value);
      yield "  ";
    }
  }
  return upTo(most, assignments());
}

export function isGlobals(entity: Entity): boolean {
  return entity.index < 0;
}

export function kindText(entity: Entity): string {
  return isGlobals(entity) ? "globals" : (entity.className ?? (entity.userId === undefined ? "entity" : "player"));
}

export function entityText(entity: Entity): string {
  return isGlobals(entity) ? "globals" : `${kindText(entity)} #${entity.index}`;
}

function codecText(codec: Codec): string {
  if (codec.kind === "integer") return `${codec.signed ? "int" : "uint"}${codec.bits}`;
  if (codec.kind === "quantized") return `quantized, ${codec.bits} bits`;
  if (codec.kind === "cstring") return "string";
  if (codec.kind === "optional") return `optional ${codecText(codec.inner)}`;
  return "inner" in codec ? `${codec.kind} of ${codecText(codec.inner)}` : codec.kind;
}

export function declarationText({ codec, unreliable, smooth, clientOwned, predictable }: Var): string {
  const traits = { unreliable, smooth, "client owned": clientOwned, predictable };
  return [codecText(codec), ...Object.entries(traits).flatMap(([name, holds]) => (holds ? name : []))].join(" · ");
}

export function rateText(bytesPerSecond: number): string {
  const [unit, size] = bytesPerSecond >= 1e6 ? ["MB/s", 1e6] : bytesPerSecond >= 1e3 ? ["kB/s", 1e3] : ["B/s", 1];
  const amount = bytesPerSecond / size;
  return `${Number(amount.toFixed(amount < (size > 1 ? 100 : 10) ? 1 : 0))} ${unit}`;
}

export function countText(count: number): string {
  return count.toLocaleString("en");
}
