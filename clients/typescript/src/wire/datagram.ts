import type { Reader } from "./bits.js";
import type { Manifest } from "./manifest.js";
import { type Group, inScope, readEntry, readGroupUserId, readIds, readPlaces, varWithRole } from "./parts.js";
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

export interface Datagram {
  readonly sequence: bigint;
  readonly anchor: bigint;
  readonly stamp: Stamp;
  readonly messages: bigint;
  /** Milliseconds. */
  readonly roundTrip: bigint | undefined;
  readonly applied: { readonly input: bigint; readonly groups: readonly MovingGroup[] } | undefined;
  readonly groups: readonly MovingGroup[];
}

function readMotion(reader: Reader): Motion {
  const age = () => (reader.flag() ? reader.counter() : undefined);
  const moving = reader.flag();
  return reader.flag() ? { moving, rested: age(), teleported: age() } : { moving };
}

function readGroups(reader: Reader, manifest: Manifest): MovingGroup[] {
  return readPlaces(reader, manifest, (index) => {
    const userId = readGroupUserId(reader, manifest, index);
    const motion = manifest.hasMotion ? readMotion(reader) : undefined;
    const entries = readIds(reader, reader.golomb(0), (id) => {
      const v = varWithRole(manifest, id, ({ unreliable }) => unreliable);
      return readEntry(reader, manifest, inScope(manifest, v, index));
    });
    return { op: "set", index, userId, motion, entries };
  });
}

/** Reads all that follows the tag. */
export function readDatagram(reader: Reader, manifest: Manifest): Datagram {
  const datagram = {
    sequence: reader.counter(),
    anchor: reader.number(),
    stamp: readStamp(reader),
    messages: reader.number(),
    roundTrip: reader.flag() ? reader.number() : undefined,
    applied:
      manifest.input && reader.flag() ? { input: reader.counter(), groups: readGroups(reader, manifest) } : undefined,
    groups: readGroups(reader, manifest),
  };
  reader.finish();
  return datagram;
}
