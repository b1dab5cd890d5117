// Messages of a made-up server, written by the specification.
import { type Bits, width, Writer, zigzag } from "../../src/wire/bits.js";
import { Kind } from "../../src/wire/kinds.js";
import { type Feature, maskOf } from "../../src/wire/manifest.js";
import { firstFlush, type Flush, nextFlush } from "../../src/wire/stamps.js";

export const ENTITY_BITS = 10;
export const LANE_TAG = 7;
const ID_BITS = 4;
const MAX_PLAYERS = 4;

/** The flags of the manifest's record of real-time vars. */
export const RealTime = { unreliable: 1, input: 2, smooth: 4, degrees: 12 } as const;

export interface Declaration {
  name: string;
  /** Writes the descriptor. It is `double` by default. */
  codec?: (writer: Writer) => unknown;
  noSync?: boolean;
  clientOwned?: boolean;
  realTime?: number;
}

function golomb(writer: Writer, value: number, order: number): Writer {
  const n = width(value + 2 ** order) - 1;
  return writer
    .uint(0, n - order)
    .flag(true)
    .uint(value + 2 ** order, n);
}

export const double = (n: number) => new Writer().f64(n).toBits();

/** Values by entity, and then by var id. Both ascend. */
export type Sets = readonly (readonly [index: number, vars: readonly (readonly [id: number, value: Bits])[]])[];

function places<T>(writer: Writer, list: readonly (readonly [number, T])[], body: (content: T) => unknown): void {
  let last = -2;
  for (const [index, content] of list) {
    golomb(writer, index - last, 2);
    body(content);
    last = index;
  }
  golomb(writer, 0, 2);
}

function vars(writer: Writer, list: Sets[number][1], hasNilFlag: boolean): void {
  let next = 0;
  for (const [id, value] of list) {
    golomb(writer, id - next, 2)
      .uint(0, Number(hasNilFlag))
      .bits(value);
    next = id + 1;
  }
}

/** A manifest of entities' vars, for player 1. */
export function manifest(
  declarations: readonly Declaration[],
  features: Feature[] = [],
  { number = 1, process = 1, world = 1 } = {},
): Uint8Array {
  const realTime = new Writer();
  declarations.forEach(({ realTime: flags }, id) => flags && realTime.uint(id, 16).uint(flags, 8));
  const whole = new Writer().uint(1, 8).uint(maskOf(features), 16).uint(number, 16).flag(false).uint(ID_BITS, 5);
  whole
    .uint(ENTITY_BITS, 5)
    .uint(MAX_PLAYERS, 16)
    .uint(16, 6)
    .big(BigInt(process), 64)
    .big(BigInt(world), 64)
    .big(0n, 64);
  whole.uint(1, width(MAX_PLAYERS)).uint(1, 16).blob(new Writer().uint(2, 8).blob(realTime.toBytes()).toBytes());
  whole.uint(0, 16).uint(declarations.length, 16);
  for (const {
    name,
    codec = (writer: Writer) => writer.uint(7, 6),
    noSync = false,
    clientOwned = false,
  } of declarations) {
    codec(whole.text(name).uint(1, 3).flag(noSync).flag(false).flag(clientOwned).uint(0, 5));
  }
  return new Writer().uint(Kind.manifest, 4).uint(1, 4).blob(whole.toBytes()).toBytes();
}

export const BOOTSTRAP_END = "24";
export const LANE = new Writer().uint(Kind.live, 4).uint(0, 2).uint(LANE_TAG, 16).uint(1200, 16).toBytes();

export function event(index: number, id: number, value: Bits): Uint8Array {
  return new Writer()
    .uint(Kind.update, 4)
    .uint(1, 2)
    .uint(index, ENTITY_BITS)
    .uint(id, ID_BITS)
    .flag(false)
    .bits(value)
    .toBytes();
}

export function teleport(index: number): Uint8Array {
  return new Writer().uint(Kind.live, 4).uint(1, 2).uint(index, ENTITY_BITS).number(0n).toBytes();
}

export interface Changes {
  removals?: number[];
  creations?: number[];
  sets?: Sets;
}

/** A Batch under a manifest with no classes and without `calls`. */
function batchWriter({ removals = [], creations = [], sets = [] }: Changes): Writer {
  const writer = new Writer().uint(Kind.batch, 4).flag(true).flag(true);
  for (const list of [removals, creations, []])
    places(
      writer,
      list.map((index) => [index, null]),
      () => null,
    );
  places(writer, sets, (list) => {
    vars(golomb(writer, list.length - 1, 0), list, false);
  });
  return writer;
}

export const batch = (changes: Changes) => batchWriter(changes).toBytes();

function stamp(writer: Writer, from: Flush, tick: number, milliseconds: number): Flush {
  const skipped = BigInt(tick) - from.tick - 1n;
  const lateness = BigInt(Math.round(milliseconds * 1000)) - nextFlush(from, { skipped, lateness: 0n }).time;
  writer.number(skipped).number(zigzag(lateness));
  return nextFlush(from, { skipped, lateness });
}

/** Stamps the Batches of one connection. */
export class Stamper {
  #last = firstFlush(0n);

  batch(tick: number, milliseconds: number, changes: Changes): Uint8Array {
    const writer = batchWriter(changes).flag(true);
    this.#last = stamp(writer, this.#last, tick, milliseconds);
    return writer.toBytes();
  }
}

/** A datagram whose sequence is its tick, under a manifest with a motion and no input. */
export function state(tick: number, milliseconds: number, messages: number, sets: Sets, moving = true): Uint8Array {
  const writer = new Writer().uint(LANE_TAG, 16).counter(BigInt(tick)).number(0n);
  stamp(writer, firstFlush(0n), tick, milliseconds);
  writer.number(BigInt(messages)).flag(false);
  places(writer, sets, (list) => {
    vars(golomb(writer.flag(moving).flag(false), list.length, 0), list, true);
  });
  return writer.toBytes();
}
