import type { Reader } from "./bits.js";
import type { Manifest } from "./manifest.js";
import {
  type Group,
  inScope,
  readEntry,
  readGroupUserId,
  readIds,
  readPlaces,
  type Role,
  varWithRole,
} from "./parts.js";
import { readStamp, type Stamp } from "./stamps.js";

/** The ages are in microseconds before the datagram's flush. */
export interface Motion {
  readonly moving: boolean;
  readonly rested?: bigint | undefined;
  readonly teleported?: bigint | undefined;
}

export interface MovingGroup extends Group {
  readonly motion: Motion | undefined;
}

/** The fields that follow a datagram's tag. */
export interface Head {
  readonly sequence: bigint;
  readonly anchor: bigint;
  readonly stamp: Stamp;
  readonly messages: bigint;
  /** Milliseconds. */
  readonly roundTrip: bigint | undefined;
}

export interface Content {
  /** The last input that was applied. */
  readonly applied: bigint | undefined;
  /** The entries of both lists. */
  readonly groups: readonly MovingGroup[];
}

export const rides: Role = (v) => v.unreliable;

export function readHead(reader: Reader): Head {
  return {
    sequence: reader.counter(),
    anchor: reader.number(),
    stamp: readStamp(reader),
    messages: reader.number(),
    roundTrip: reader.flag() ? reader.number() : undefined,
  };
}

export function readMotion(reader: Reader, { hasMotion }: Manifest): Motion | undefined {
  if (!hasMotion) return undefined;
  const age = () => (reader.flag() ? reader.counter() : undefined);
  const moving = reader.flag();
  return reader.flag() ? { moving, rested: age(), teleported: age() } : { moving };
}

export function readPlainEntry(reader: Reader, manifest: Manifest, index: number): MovingGroup {
  const userId = readGroupUserId(reader, manifest, index);
  const motion = readMotion(reader, manifest);
  const entry = (id: number) => readEntry(reader, manifest, inScope(manifest, varWithRole(manifest, id, rides), index));
  return { op: "set", index, userId, motion, entries: readIds(reader, reader.golomb(0), entry) };
}

/** Reads the rest of a datagram. */
export function readContent(
  reader: Reader,
  manifest: Manifest,
  readList = () => readPlaces(reader, manifest, (index) => readPlainEntry(reader, manifest, index)),
): Content {
  const applied = manifest.input && reader.flag() ? reader.counter() : undefined;
  const groups = [...(applied === undefined ? [] : readList()), ...readList()];
  reader.finish();
  return { applied, groups };
}
