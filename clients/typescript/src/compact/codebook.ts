import type { Reader } from "../wire/bits.js";
import { refuse } from "../wire/fault.js";
import type { Manifest, Var } from "../wire/manifest.js";
import { readIds, varWithRole } from "../wire/parts.js";

export const Site = { heads: 0, warmSets: 1, coldSets: 2, stateHeads: 3, warmStateSets: 4, coldStateSets: 5 } as const;
/** The symbol of a set that stands for the vars of the track. */
export const SAME_VARS = 1;
export const FIRST_LISTED_SET = 2;

const SITES_PER_VAR = 160;
const CONTEXTS = 10;
const MAX_SITES = 4096;
const MAX_SYMBOLS = 256;
const MAX_WORD_BITS = 10;
const MAX_LISTED_VARS = 64;
const SYMBOL_LIMITS = { heads: 4096, sets: 256, steps: 77 };

export function stepSite({ id }: Var, scalar: number, context: number): number {
  return SITES_PER_VAR * (id + 1) + CONTEXTS * scalar + context;
}

export type VarSet = readonly { readonly var: Var; readonly isDifference: boolean }[];

/** A canonical prefix code. */
export interface Code {
  /** By the length of their words, and then by number. */
  readonly symbols: readonly number[];
  /** How many words there are of each length. */
  readonly counts: readonly number[];
  readonly guess: number;
  readonly sets: readonly VarSet[];
}

export type Codebook = ReadonlyMap<number, Code>;

/** With no code it reads nothing, and gives the escape. */
export function readSymbol(reader: Reader, code: Code | undefined): number {
  if (!code) return 0;
  // `rank` is the word's position among all of this length or longer. The code is complete, so the loop ends.
  for (let length = 1, rank = 0, shorter = 0; ; length++) {
    const count = code.counts[length] ?? 0;
    rank = rank * 2 + Number(reader.flag());
    if (rank < count) return code.symbols[shorter + rank] ?? 0;
    rank -= count;
    shorter += count;
  }
}

export function readSpelledSet(reader: Reader, manifest: Manifest, max = Infinity): VarSet {
  const count = reader.golomb(0) + 1;
  if (count > max) refuse("too_long", "a set of the codebook");
  return readIds(reader, count, (id) => {
    const v = varWithRole(manifest, id, ({ noSync, codec }) => !noSync && codec.kind !== "nil");
    return { var: v, isDifference: !!v.scalars && reader.flag() };
  });
}

function kindOf(site: number, { vars }: Manifest): keyof typeof SYMBOL_LIMITS {
  if (site <= Site.coldStateSets) return site === Site.heads || site === Site.stateHeads ? "heads" : "sets";
  const scalars = vars[Math.floor(site / SITES_PER_VAR) - 1]?.scalars ?? [];
  return site % SITES_PER_VAR < scalars.length * CONTEXTS ? "steps" : refuse("out_of_range", `the site ${site}`);
}

function readCode(reader: Reader, manifest: Manifest, site: number, kind: keyof typeof SYMBOL_LIMITS): Code {
  const guess = kind === "steps" ? reader.uint(2) : 0;
  if (guess === 3) refuse("out_of_range", "a code's guess");
  const count = reader.golomb(0) + 1;
  if (count > MAX_SYMBOLS) refuse("too_long", "the symbols of a code");
  const words: { symbol: number; length: number }[] = [];
  let highest = -1;
  while (words.length < count) {
    highest += 1 + reader.golomb(0);
    if (highest >= SYMBOL_LIMITS[kind]) refuse("out_of_range", `the symbol ${highest}`);
    words.push({ symbol: highest, length: reader.uint(4) });
  }

  const isComplete = words.reduce((sum, { length }) => sum + 2 ** -length, 0) === 1;
  const isWrong = ({ symbol, length }: (typeof words)[number]) =>
    length < 1 || length > MAX_WORD_BITS || (kind === "sets" && site !== Site.warmSets && symbol === SAME_VARS);
  if (!isComplete || words.some(isWrong)) refuse("bad_codebook", `the code of site ${site}`);
  const listed = kind === "sets" ? highest - FIRST_LISTED_SET + 1 : 0;
  return {
    symbols: words.sort((a, b) => a.length - b.length).map(({ symbol }) => symbol),
    counts: Array.from(
      { length: MAX_WORD_BITS + 1 },
      (_, length) => words.filter((word) => word.length === length).length,
    ),
    guess,
    sets: Array.from({ length: listed }, () => readSpelledSet(reader, manifest, MAX_LISTED_VARS)),
  };
}

/** Reads the codes that are to go into `book`. */
export function readCodes(reader: Reader, manifest: Manifest, book: Codebook): Codebook {
  const codes = new Map<number, Code>();
  for (let site = -1, sites = book.size, gap; (gap = reader.golomb(2)) !== 0;) {
    const kind = kindOf((site += gap), manifest);
    if (!book.has(site) && ++sites > MAX_SITES) refuse("too_long", "the sites of the codebook");
    codes.set(site, readCode(reader, manifest, site, kind));
  }
  return codes;
}
