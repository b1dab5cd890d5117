import type { Var } from "../wire/manifest.js";
import type { Row, Scalar } from "../wire/scalars.js";
import { Memory } from "../world/memory.js";
import { type Past, stepsBetween } from "./steps.js";

/** So many points below a basis can be of use. */
const KEPT_BELOW = 3;
const MAX_TICKS_BACK = 64n;
const bytesOf = (rows: Rows) => 256 + 256 * rows.size;

/** The bases of a place's unreliable vars, by name. */
export type Rows = ReadonlyMap<string, Row>;

export interface Point {
  readonly sequence: bigint;
  readonly tick: bigint;
  readonly rows: Rows;
}

/** What the datagrams that were applied have made of one place. */
export interface Trail {
  /** The bases before its first point. */
  readonly origin: Rows;
  /** By descending sequence. */
  readonly points: Point[];
}

/** The trails of one lane, from which a packed State takes its differences. */
export class Trails {
  readonly #trails = new Map<number, Trail>();
  readonly #memory: Memory;

  constructor(maxMemory: number) {
    this.#memory = new Memory(maxMemory);
  }

  of(index: number): Trail | undefined {
    return this.#trails.get(index);
  }

  /** Call it before an entry is applied. */
  begin(index: number, origin: () => Rows): void {
    if (this.#trails.has(index)) return;
    const trail = { origin: origin(), points: [] };
    this.#trails.set(index, trail);
    this.#memory.add(bytesOf(trail.origin));
  }

  /** No datagram will have a basis below `lowestBasis`. */
  add(index: number, point: Point, lowestBasis: bigint): void {
    const points = this.#trails.get(index)?.points ?? [];
    const after = (sequence: bigint) => points.filter((other) => other.sequence > sequence).length;
    const at = after(point.sequence);
    const dropped = points.splice(at, Number(points[at]?.sequence === point.sequence), point);
    dropped.push(...points.splice(after(lowestBasis - 1n) + KEPT_BELOW));
    this.#memory.add(dropped.reduce((bytes, { rows }) => bytes - bytesOf(rows), bytesOf(point.rows)));
    this.#memory.check();
  }

  drop(index: number): void {
    const trail = this.#trails.get(index);
    if (trail)
      this.#memory.add(-trail.points.reduce((bytes, { rows }) => bytes + bytesOf(rows), bytesOf(trail.origin)));
    this.#trails.delete(index);
  }
}

function floorDivide(n: bigint, d: bigint): bigint {
  return n / d - (n % d < 0n ? 1n : 0n);
}

function scale(x: bigint, n: bigint, d: bigint): bigint {
  return floorDivide(x * ((256n * n) / d) + 128n, 256n);
}

/** What three points, latest first, lead one to expect at `tick`. Undefined if they are not fit for a warm entry. */
export function trendOf(
  [p1, p2, p3]: readonly Point[],
  tick: bigint,
): ((v: Var, scalars: readonly Scalar[]) => Past) | undefined {
  if (!p1 || !p2 || !p3) return undefined;
  const [a, b, c] = [tick - p1.tick, p1.tick - p2.tick, p2.tick - p3.tick];
  if (a <= 0n || b <= 0n || c <= 0n || a + b + c > MAX_TICKS_BACK) return undefined;
  return ({ name }, scalars) => {
    const [r1, r2, r3] = [p1.rows.get(name), p2.rows.get(name), p3.rows.get(name)];
    if (!r1 || !r2 || !r3) return { last: [], before: undefined };
    const [d1, d2] = [stepsBetween(scalars, r2, r1), stepsBetween(scalars, r3, r2)];
    const last = scalars.map(({ bits }, at) => BigInt.asIntN(bits, scale(d1[at] ?? 0n, a, b)));
    const bend = (at: number) => scale((d1[at] ?? 0n) * c - (d2[at] ?? 0n) * b, a * (a + b), b * c * (b + c));
    return { last, before: last.map((step, at) => step - bend(at)) };
  };
}
