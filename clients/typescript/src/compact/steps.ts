import { Reader, size, unzigzag, zigzag } from "../wire/bits.js";
import { refuse } from "../wire/fault.js";
import type { Manifest, Var } from "../wire/manifest.js";
import { type Cell, readCell } from "../wire/parts.js";
import { type Row, type Scalar, writeRow } from "../wire/scalars.js";
import { type Codebook, readSymbol, stepSite } from "./codebook.js";

const MAX_CONTEXT = 9;
const LAST_SMALL_SYMBOL = 16;
const SIZE_SYMBOL_OFFSET = 12;
const MAX_FIXED_BITS = 4;

/** A var's last two steps, for each scalar. */
export interface Past {
  readonly last: Row;
  readonly before: Row | undefined;
}

/** `expectedSize` is undefined for a scalar with no past. */
function readStartingCode(reader: Reader, bits: number, expectedSize: number | undefined): bigint {
  if (bits <= MAX_FIXED_BITS) return reader.big(bits);
  const z = reader.golomb(expectedSize === undefined ? 1 : 0);
  const width = expectedSize === undefined ? z : expectedSize + (z & 1 ? ~(z >> 1) : z >> 1);
  return width >= 0 && width <= bits ? reader.sized(width) : refuse("out_of_range", "the size of a difference");
}

/** The step of each scalar of a var. */
export function readSteps(
  reader: Reader,
  v: Var,
  scalars: readonly Scalar[],
  past: Past | undefined,
  book: Codebook | undefined,
): Row {
  return scalars.map(({ bits }, at) => {
    const last = past?.last[at] ?? 0n;
    const before = past?.before?.[at] ?? 0n;
    const lastSize = last ? size(zigzag(last)) : 0;
    const changeSize = last === before ? 0 : size(zigzag(BigInt.asIntN(bits, last - before)));
    const least = Math.min(lastSize, changeSize);
    const code = book?.get(stepSite(v, at, past ? Math.min(1 + Math.ceil(least / 4), MAX_CONTEXT) : 0));
    const symbol = readSymbol(reader, code);
    const guess = code && symbol ? code.guess : Number(changeSize < lastSize);
    const miss =
      symbol === 0
        ? readStartingCode(reader, bits, past && least)
        : symbol <= LAST_SMALL_SYMBOL
          ? BigInt(symbol - 1)
          : reader.sized(symbol - SIZE_SYMBOL_OFFSET);
    const expected = guess === 0 ? 0n : guess === 1 ? last : 2n * last - before;
    return BigInt.asIntN(bits, expected + unzigzag(miss));
  });
}

export function stepped(
  manifest: Manifest,
  v: Var,
  scalars: readonly Scalar[],
  base: Row,
  steps: Row,
): Cell | undefined {
  const row = base.map((n, at) => n + (steps[at] ?? 0n));
  return readCell(Reader.of(writeRow(v.codec, scalars, row)), manifest, v);
}

export function stepsBetween(scalars: readonly Scalar[], old: Row, next: Row): Row {
  return scalars.map(({ bits }, at) => BigInt.asIntN(bits, (next[at] ?? 0n) - (old[at] ?? 0n)));
}
