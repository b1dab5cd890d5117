import { type Bits, type Reader, Writer } from "./bits.js";
import type { Codec } from "./codec.js";
import { refuse } from "./fault.js";
import { NORMAL_STEPS, readComponent, readNormalStep } from "./read.js";
import { writeComponent, writeNormalStep } from "./write.js";

const MAX_SCALARS = 16;

/** One number of a value that can travel as differences. */
export interface Scalar {
  readonly form: "field" | "float" | "component" | "normal";
  readonly bits: number;
}

/** The numbers of a value's scalars, each modulo 2^bits. */
export type Row = readonly bigint[];

const times = (count: number, form: Scalar["form"], bits: number) => Array<Scalar>(count).fill({ form, bits });

function joined(codecs: readonly Codec[]): Scalar[] | undefined {
  const all: Scalar[] = [];
  for (const codec of codecs) {
    const scalars = partScalars(codec);
    if (!scalars || all.push(...scalars) > MAX_SCALARS) return undefined;
  }
  return all;
}

function partScalars(codec: Codec): Scalar[] | undefined {
  if ("bits" in codec) return times(1, "field", codec.bits);
  switch (codec.kind) {
    case "bool":
      return times(1, "field", 1);
    case "float":
      return times(1, "float", 32);
    case "double":
      return times(1, "float", 64);
    case "color":
      return times(4, "field", 8);
    case "vector":
    case "angle":
      return times(3, "component", 32);
    case "normal":
      return times(3, "normal", 12);
    case "array": {
      const inner = partScalars(codec.inner);
      return inner && inner.length * codec.max <= MAX_SCALARS
        ? Array<Scalar[]>(codec.max).fill(inner).flat()
        : undefined;
    }
    case "struct":
      return joined(codec.fields.map((field) => field.codec));
    default:
      return undefined;
  }
}

/** The scalars of a var of state with this codec, if it has any. */
export function scalarsOf(codec: Codec): readonly Scalar[] | undefined {
  if (codec.kind === "entity" || codec.kind === "player") return undefined;
  return partScalars(codec.kind === "optional" ? codec.inner : codec);
}

/** Turns a float's bits into a number that rises with the float, and back. */
function ordered(n: bigint, bits: number): bigint {
  const sign = 1n << BigInt(bits - 1);
  return n & sign ? n ^ (sign - 1n) : n;
}

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

/** Reads a value that is not nil. Undefined if it has a normal's component in the float form. */
export function readRow(reader: Reader, codec: Codec, scalars: readonly Scalar[]): Row | undefined {
  if (codec.kind === "optional") reader.flag();
  const row: bigint[] = [];
  for (const { form, bits } of scalars) {
    if (form === "field") row.push(reader.big(bits));
    else if (form === "normal") {
      if (reader.flag()) return undefined;
      row.push(BigInt(readNormalStep(reader)));
    } else if (form === "float" || reader.takeOne()) row.push(ordered(reader.big(bits), bits));
    else {
      single[0] = readComponent(reader);
      row.push(ordered(BigInt(singleBits[0] ?? 0), bits));
    }
  }
  return row;
}

export function writeRow(codec: Codec, scalars: readonly Scalar[], row: Row): Bits {
  const writer = new Writer();
  if (codec.kind === "optional") writer.flag(true);
  scalars.forEach(({ form, bits }, at) => {
    const n = BigInt.asUintN(bits, row[at] ?? 0n);
    if (form === "field") writer.big(n, bits);
    else if (form === "float") writer.big(ordered(n, bits), bits);
    else if (form === "component") {
      singleBits[0] = Number(ordered(n, bits));
      writeComponent(writer, single[0] ?? 0);
    } else {
      const step = Number(BigInt.asIntN(bits, n));
      writeNormalStep(writer, step < -NORMAL_STEPS ? refuse("out_of_range", "a normal's component") : step);
    }
  });
  return writer.toBits();
}
