import { type Bits, indexWidth, Reader, width } from "./bits.js";
import {
  type Codec,
  Descriptors,
  holds,
  isFourFractions,
  isFraction,
  isReference,
  isSmallestThree,
  type Layout,
  MAX_VALUE_BITS,
  maxBits,
} from "./codec.js";
import { refuse } from "./fault.js";
import { readValue } from "./read.js";
import { type Scalar, scalarsOf } from "./scalars.js";
import type { Value } from "./value.js";

const MASKS = { ticks: 1, calls: 2, patches: 4, compact: 8, datagrams: 16 } as const;
/** An optional part of the format. */
export type Feature = keyof typeof MASKS;
export const FEATURES = Object.keys(MASKS) as Feature[];

export function maskOf(features: readonly Feature[]): number {
  return features.reduce((mask, feature) => mask | MASKS[feature], 0);
}

/** The index that stands for the globals. */
export const GLOBALS = -1;

const SCOPES = ["global", "entity", "player", "local_player", "vehicle", "weapon"] as const;
const BLENDS = ["codec", "degrees", "radians", "rotation"] as const;
export type Blend = (typeof BLENDS)[number];

const MAX_NAMES = 16_384;
const MAX_INPUT_BITS = 512;
const REQUESTS_TAG = 1;
const REAL_TIME_TAG = 2;

export interface Var {
  readonly id: number;
  readonly name: string;
  readonly scope: (typeof SCOPES)[number];
  readonly role: "state" | "event" | "command" | "request" | "input";
  readonly noSync: boolean;
  readonly clientOwned: boolean;
  readonly predictable: boolean;
  readonly unreliable: boolean;
  /** How it is blended, if it is smooth. */
  readonly smooth: Blend | undefined;
  readonly codec: Codec;
  /** @internal Under `compact`, the numbers that can travel as differences. */
  readonly scalars: readonly Scalar[] | undefined;
  /** @internal */
  readonly descriptor: Bits;
  readonly default: Value;
}

export interface Manifest extends Layout {
  readonly features: number;
  readonly number: number;
  readonly external: boolean;
  /** @internal */
  readonly idBits: number;
  readonly processId: bigint;
  readonly worldId: bigint;
  readonly clock: bigint;
  readonly ownIndex: number;
  readonly ownUserId: number;
  readonly classes: readonly string[];
  readonly vars: readonly Var[];
  readonly byName: ReadonlyMap<string, Var>;
  readonly input: Var | undefined;
  /** @internal Whether the entries of a datagram have a motion. */
  readonly hasMotion: boolean;
}

export function uses(manifest: Pick<Manifest, "features">, feature: Feature): boolean {
  return (manifest.features & MASKS[feature]) !== 0;
}

export function isPlayer({ maxPlayers }: Layout, index: number): boolean {
  return index >= 1 && index <= maxPlayers;
}

/** Whether the var's scope admits the entity at `index`, or the globals. */
export function admits(layout: Layout, { scope }: Var, index: number): boolean {
  if (scope === "player" || scope === "local_player") return isPlayer(layout, index);
  return (scope === "global") === (index === GLOBALS);
}

interface RealTime {
  readonly id: number;
  readonly unreliable: boolean;
  readonly input: boolean;
  readonly smooth: Blend | undefined;
}

function readExtension(bytes: Uint8Array, features: number) {
  const requests = new Set<number>();
  const realTime: RealTime[] = [];
  const [calls, ticks] = [uses({ features }, "calls"), uses({ features }, "ticks")];
  for (const records = new Reader(bytes); (calls || ticks) && records.left > 0;) {
    const tag = records.uint(8);
    const record = new Reader(records.blob());
    while (calls && tag === REQUESTS_TAG && record.left > 0) requests.add(record.uint(16));
    while (ticks && tag === REAL_TIME_TAG && record.left > 0) {
      const [id, unreliable, input, smooth] = [record.uint(16), record.flag(), record.flag(), record.flag()];
      const blend = BLENDS[record.uint(5) & 3];
      realTime.push({ id, unreliable, input, smooth: smooth ? blend : undefined });
    }
  }
  return { requests, realTime };
}

/** A value that is the whole of a var's. */
export function readWhole(reader: Reader, codec: Codec): Value {
  const start = reader.position;
  const value = readValue(reader, codec);
  return reader.position - start <= MAX_VALUE_BITS ? value : refuse("too_long", "a var's value");
}

function readVar(reader: Reader, descriptors: Descriptors, id: number, isCompact: boolean): Var {
  const name = reader.text();
  const scope = SCOPES[reader.uint(3)] ?? refuse("out_of_range", `the scope of ${name}`);
  const [noSync, predictable, clientOwned, hasDefault] = [reader.flag(), reader.flag(), reader.flag(), reader.flag()];
  if (reader.uint(4) !== 0) refuse("unsupported_version", `a spare flag of ${name}`);
  const start = reader.position;
  const codec = descriptors.read();
  const descriptor = reader.since(start);
  const role = !noSync ? "state" : clientOwned ? "command" : "event";
  const flags = { noSync, clientOwned, predictable, unreliable: false, smooth: undefined };
  const scalars = isCompact && !noSync ? scalarsOf(codec) : undefined;
  return {
    id,
    name,
    scope,
    role,
    ...flags,
    codec,
    scalars,
    descriptor,
    default: hasDefault ? readWhole(reader, codec) : null,
  };
}

function canBlend(codec: Codec, blend: Blend): boolean {
  if (blend === "codec") return true;
  if (blend === "rotation") return holds(codec, (part) => isSmallestThree(part) || isFourFractions(part));
  return holds(
    codec,
    (part) => isFraction(part) || ["integer", "vector", "angle", "auto", "table"].includes(part.kind),
  );
}

function withRealTime(v: Var, { unreliable, input, smooth }: RealTime): Var {
  const isWrong =
    ((unreliable || input || smooth) && holds(v.codec, isReference)) ||
    (unreliable && (v.noSync || v.clientOwned || v.predictable)) ||
    (input && (v.role !== "command" || maxBits(v.codec) > MAX_INPUT_BITS)) ||
    (smooth && (v.noSync || !canBlend(v.codec, smooth)));
  if (isWrong) refuse("bad_manifest", `the real-time flags of ${v.name}`);
  return { ...v, unreliable, smooth, role: input ? "input" : v.role };
}

function byName(vars: readonly Var[]): Map<string, Var> {
  return new Map(vars.map((v) => [v.name, v]));
}

function extend(vars: Var[], { requests, realTime }: ReturnType<typeof readExtension>): void {
  const named = byName(vars);
  if (named.size < vars.length) refuse("bad_manifest", "two vars of one name");
  for (const id of requests) {
    const v = vars[id];
    if (v?.role !== "command" || named.get(`${v.name}.reply`)?.role !== "event")
      refuse("bad_manifest", `the request ${id}`);
    vars[id] = { ...v, role: "request" };
  }
  if (new Set(realTime.map(({ id }) => id)).size < realTime.length) refuse("bad_manifest", "a var is listed twice");
  if (realTime.filter(({ input }) => input).length > 1) refuse("bad_manifest", "two inputs");
  for (const flags of realTime) {
    vars[flags.id] = withRealTime(vars[flags.id] ?? refuse("bad_manifest", `no var ${flags.id}`), flags);
  }
}

export function readManifest(reader: Reader, offered: number): Manifest {
  const check = (value: number, max: number, what: string) =>
    value >= 1 && value <= max ? value : refuse("out_of_range", `${value} as ${what}`);
  const count = (what: string) => {
    const length = reader.uint(16);
    return length <= MAX_NAMES ? length : refuse("too_long", `${length} ${what}`);
  };

  if (reader.uint(8) !== 1) refuse("unsupported_version", "the manifest's version");
  const features = reader.uint(16);
  if (features & ~offered) refuse("unsupported_version", "a feature that was not offered");
  const number = check(reader.uint(16), Infinity, "the manifest's number");
  const external = reader.flag();
  const idBits = check(reader.uint(5), 16, "id bits");
  const layout = { entityBits: reader.uint(5), maxPlayers: reader.uint(16), userIdBits: reader.uint(6) };
  check(layout.entityBits, 18, "entity bits");
  check(layout.maxPlayers, 2 ** layout.entityBits - 1, "max players");
  check(layout.userIdBits, 32, "user id bits");
  const session = { processId: reader.big(64), worldId: reader.big(64), clock: reader.big(64) };
  const ownIndex = check(reader.uint(width(layout.maxPlayers)), layout.maxPlayers, "the own index");
  const ownUserId = reader.uint(layout.userIdBits);
  const extension = readExtension(reader.blob(), features);
  const classes = Array.from({ length: count("classes") }, () => reader.text());
  const length = count("vars");
  if (indexWidth(length) > idBits) refuse("bad_manifest", "more vars than ids");
  const descriptors = new Descriptors(reader, layout);
  const vars = Array.from({ length }, (_, id) => readVar(reader, descriptors, id, uses({ features }, "compact")));
  reader.finish();
  extend(vars, extension);
  return {
    ...layout,
    ...session,
    features,
    number,
    external,
    idBits,
    ownIndex,
    ownUserId,
    classes,
    vars,
    byName: byName(vars),
    input: vars.find(({ role }) => role === "input"),
    hasMotion: vars.some((v) => v.unreliable && v.smooth),
  };
}

/** Whether `next` is a reload of `last`, rather than the start of a world. */
export function isReload(last: Manifest, next: Manifest): boolean {
  if (last.processId !== next.processId || last.worldId !== next.worldId) return false;
  const fixed = ["entityBits", "maxPlayers", "userIdBits", "external", "ownIndex"] as const;
  const changed = fixed.find((field) => last[field] !== next[field]);
  return changed ? refuse("bad_manifest", `a reload changes ${changed}`) : true;
}
