// The packed form of a datagram.
import type { Reader } from "../wire/bits.js";
import { type Head, type MovingGroup, readMotion, readPlainEntry, rides } from "../wire/datagram.js";
import { refuse } from "../wire/fault.js";
import type { Manifest } from "../wire/manifest.js";
import { inScope, readGroupUserId, readSet, varWithRole } from "../wire/parts.js";
import { type Codebook, FIRST_LISTED_SET, readSpelledSet, readSymbol, Site } from "./codebook.js";
import { readHeads } from "./heads.js";
import { type Rows, type Trail, trendOf } from "./points.js";
import { readSteps, stepped } from "./steps.js";

/** The bit of the tag that is inverted in a packed State. */
export const PACKED_BIT = 0x8000;
export const MAX_BASIS_BACK = 128n;

export interface Packing {
  /** The server knows which of the datagrams below this were applied. */
  readonly basis: bigint;
  readonly hasCodebook: boolean;
  readonly hasCodedHeads: boolean;
}

export function readPacking(reader: Reader, { sequence, anchor }: Head): Packing {
  const back = (anchor > 0n ? anchor - 1n : 0n) + reader.number();
  if (back > sequence || back > MAX_BASIS_BACK) refuse("out_of_range", "a datagram's basis");
  const hasCodebook = reader.flag();
  return { basis: sequence - back, hasCodebook, hasCodedHeads: hasCodebook && reader.flag() };
}

/** What the entries of one packed State are read against. */
export interface Footing extends Packing {
  readonly tick: bigint;
  readonly codebook: Codebook;
  trailOf(index: number): Trail | undefined;
  rowsOf(index: number): Rows;
  isPassedOver(index: number): boolean;
}

/** Reads one list of entries. Those that will be passed over come with no values. */
export function readPackedEntries(reader: Reader, manifest: Manifest, footing: Footing): MovingGroup[] {
  const book = footing.hasCodebook ? footing.codebook : undefined;
  return readHeads(reader, manifest, footing.hasCodedHeads ? book?.get(Site.stateHeads) : undefined, (index, mode) => {
    if (mode === "plain") return readPlainEntry(reader, manifest, index);
    const trail = footing.trailOf(index);
    const points = trail?.points.filter(({ sequence }) => sequence < footing.basis) ?? [];
    const trend = mode === "cold" ? undefined : (trendOf(points, footing.tick) ?? refuse("no_base", "a warm entry"));
    const userId = readGroupUserId(reader, manifest, index);
    const motion = readMotion(reader, manifest);
    const bases = points[0]?.rows ?? trail?.origin ?? footing.rowsOf(index);
    const code = book?.get(trend ? Site.warmStateSets : Site.coldStateSets);
    const set = code?.sets[readSymbol(reader, code) - FIRST_LISTED_SET] ?? readSpelledSet(reader, manifest);
    const entries = set.map(({ var: v, isDifference }) => {
      inScope(manifest, varWithRole(manifest, v.id, rides), index);
      if (!isDifference || !v.scalars) return readSet(reader, manifest, v);
      const start = reader.position;
      const base = footing.isPassedOver(index) ? undefined : (bases.get(v.name) ?? refuse("no_base", v.name));
      const steps = readSteps(reader, v, v.scalars, trend?.(v, v.scalars), book);
      const cell = base && stepped(manifest, v, v.scalars, base, steps);
      reader.spend(cell?.cost ?? 0);
      return { var: v, cell, bits: reader.position - start };
    });
    return { op: "set", index, userId, motion, entries };
  });
}
