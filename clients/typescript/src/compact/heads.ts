import type { Reader } from "../wire/bits.js";
import { GLOBALS, type Manifest } from "../wire/manifest.js";
import { nextIndex } from "../wire/parts.js";
import { type Code, readSymbol } from "./codebook.js";

const MODES = ["warm", "cold", "plain"] as const;
export type Mode = (typeof MODES)[number];

/** Reads a list of heads, each followed by its body. */
export function readHeads<T>(
  reader: Reader,
  manifest: Manifest,
  code: Code | undefined,
  body: (index: number, mode: Mode) => T,
): T[] {
  const bodies = [];
  for (let index = GLOBALS - 1; ;) {
    const symbol = readSymbol(reader, code);
    const gap = symbol === 0 ? reader.golomb(2) : Math.floor((symbol + 1) / MODES.length);
    if (gap === 0) return bodies;
    index = nextIndex(manifest, index, gap);
    const coded = symbol === 0 ? undefined : MODES[(symbol - 2) % MODES.length];
    bodies.push(body(index, coded ?? (reader.flag() ? "warm" : reader.flag() ? "cold" : "plain")));
  }
}
