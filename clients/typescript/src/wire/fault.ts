/** Why input was refused. `too_large` is this client's bound on memory; the others are those of the specification. */
export type FaultName =
  | "ended_early"
  | "trailing_data"
  | "too_long"
  | "too_deep"
  | "out_of_range"
  | "out_of_order"
  | "unknown_kind"
  | "unknown_var"
  | "unknown_codec"
  | "wrong_scope"
  | "wrong_role"
  | "bad_key"
  | "bad_codec"
  | "bad_manifest"
  | "unsupported_version"
  | "not_utf8"
  | "no_base"
  | "bad_index"
  | "bad_codebook"
  | "too_large";

/** Input that a reader must refuse. */
export class Fault extends Error {
  constructor(
    readonly fault: FaultName,
    what: string,
  ) {
    super(`${fault}: ${what}`);
  }
}

export function refuse(fault: FaultName, what: string): never {
  throw new Fault(fault, what);
}
