/** Below this angle between two quaternions, a straight line is as good as the arc, and has no division by zero. */
const TINY_ANGLE = 1e-6;

function unit(q: readonly number[]): number[] {
  const length = Math.hypot(...q);
  return q.map((n) => n / length);
}

/** Turns at an even rate along the shorter arc. Gives `a` unless both are rotations. */
export function slerp(a: readonly number[], b: readonly number[], share: number): readonly number[] {
  const [from, to] = [unit(a), unit(b)];
  const cosine = from.reduce((sum, n, at) => sum + n * (to[at] ?? 0), 0);
  const angle = Math.acos(Math.min(1, Math.abs(cosine)));
  const weight = (s: number) => (angle < TINY_ANGLE ? s : Math.sin(s * angle));
  const sign = cosine < 0 ? -1 : 1;
  const q = unit(from.map((n, at) => n * weight(1 - share) + sign * (to[at] ?? 0) * weight(share)));
  return q.every(Number.isFinite) ? q : a;
}
