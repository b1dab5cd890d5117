import { type Reader, unzigzag } from "./bits.js";

export interface Stamp {
  readonly skipped: bigint;
  readonly lateness: bigint;
}

/** A flush of the server. `time` and `periods` are in microseconds, and the latest period is first. */
export interface Flush {
  readonly tick: bigint;
  readonly time: bigint;
  readonly periods: readonly [bigint, bigint, bigint, bigint];
}

export function readStamp(reader: Reader): Stamp {
  return { skipped: reader.number(), lateness: unzigzag(reader.number()) };
}

export function firstFlush(time: bigint): Flush {
  return { tick: 0n, time, periods: [0n, 0n, 0n, 0n] };
}

export function nextFlush({ tick, time, periods: [a, b, c, d] }: Flush, { skipped, lateness }: Stamp): Flush {
  const wrap = (n: bigint) => BigInt.asUintN(64, n);
  const flushes = wrap(skipped + 1n);
  const elapsed = wrap(flushes * (a === c && b === d ? b : a) + lateness);
  return { tick: wrap(tick + flushes), time: wrap(time + elapsed), periods: [flushes && elapsed / flushes, a, b, c] };
}
