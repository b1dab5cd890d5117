// What several messages share, and the steps that they come down to.
import { type Bits, Reader, width } from "./bits.js";
import { isPatchable } from "./codec.js";
import { refuse } from "./fault.js";
import { admits, GLOBALS, isPlayer, type Manifest, readWhole, uses, type Var } from "./manifest.js";
import { readRow, type Row } from "./scalars.js";
import type { Value } from "./value.js";

/** A value that is not nil, as it came. */
export interface Cell {
  readonly value: Value;
  /** An estimate of its bytes in memory. */
  readonly cost: number;
  /** Its bits, if a patch may edit them. */
  readonly bits: Bits | undefined;
  /** Its scalars, if differences may build on them. */
  readonly row: Row | undefined;
}

export interface Entry {
  readonly var: Var;
  /** Undefined for a clear, or an event with no value. */
  readonly cell: Cell | undefined;
  /** How many bits its value took on the wire. */
  readonly bits: number;
}

export interface Address {
  /** An entity's index, or `GLOBALS`. */
  readonly index: number;
  readonly userId: number | undefined;
}

export interface Group extends Address {
  readonly op: "set" | "replace" | "emit";
  readonly entries: readonly Entry[];
}

export interface Creation extends Address {
  readonly op: "create";
  readonly className: string | undefined;
}

export interface Removal {
  readonly op: "remove";
  readonly index: number;
  readonly outOfView: boolean;
}

export type Step = Group | Creation | Removal;

export type Role = (v: Var) => boolean;
export const isState: Role = (v) => !v.noSync;

const CELL_BYTES = 96;

export function readCell(reader: Reader, manifest: Manifest, { codec, noSync, scalars }: Var): Cell | undefined {
  const { position, spent } = reader;
  const value = readWhole(reader, codec);
  if (value === null) return undefined;
  const bits = !noSync && uses(manifest, "patches") && isPatchable(codec) ? reader.since(position) : undefined;
  const row = scalars && readRow(new Reader(reader.data, Infinity, reader.position).from(position), codec, scalars);
  return { value, cost: CELL_BYTES + reader.spent - spent, bits, row };
}

export function varWithRole(manifest: Manifest, id: number, role: Role): Var {
  const v = manifest.vars[id] ?? refuse("unknown_var", `the id ${id}`);
  return role(v) ? v : refuse("wrong_role", v.name);
}

export function inScope(manifest: Manifest, v: Var, index: number): Var {
  return admits(manifest, v, index) ? v : refuse("wrong_scope", v.name);
}

export function readVar(reader: Reader, manifest: Manifest, index: number, role: Role): Var {
  return inScope(manifest, varWithRole(manifest, reader.uint(manifest.idBits), role), index);
}

/** A value with no flag before it. */
export function readSet(reader: Reader, manifest: Manifest, v: Var): Entry {
  const start = reader.position;
  return { var: v, cell: readCell(reader, manifest, v), bits: reader.position - start };
}

function cleared(v: Var): Entry {
  return { var: v, cell: undefined, bits: 0 };
}

/** The flag *is nil*, and unless it is set a value. */
export function readEntry(reader: Reader, manifest: Manifest, v: Var): Entry {
  return reader.flag() ? cleared(v) : readSet(reader, manifest, v);
}

export function readClass(reader: Reader, { classes }: Manifest): string | undefined {
  const number = classes.length && reader.uint(width(classes.length));
  return number === 0 ? undefined : (classes[number - 1] ?? refuse("out_of_range", `the class ${number}`));
}

/** The index that a gap leads to from `last`, which is `GLOBALS - 1` at the start of a list. */
export function nextIndex(manifest: Manifest, last: number, gap: number): number {
  return last + gap < 2 ** manifest.entityBits ? last + gap : refuse("out_of_range", "a place beyond the last entity");
}

export function readPlaces<T>(reader: Reader, manifest: Manifest, body: (index: number) => T): T[] {
  const bodies = [];
  for (let index = GLOBALS - 1, gap; (gap = reader.golomb(2)) !== 0;) {
    index = nextIndex(manifest, index, gap);
    bodies.push(body(index));
  }
  return bodies;
}

/** The user id that a group has on a player under the external lifecycle. */
export function readGroupUserId(reader: Reader, manifest: Manifest, index: number): number | undefined {
  return manifest.external && isPlayer(manifest, index) ? reader.uint(manifest.userIdBits) : undefined;
}

/** Reads `count` var ids as gaps, each followed by its body. */
export function readIds<T>(reader: Reader, count: number, body: (id: number) => T): T[] {
  const bodies = [];
  for (let id = -1; bodies.length < count;) {
    id += 1 + reader.golomb(2);
    bodies.push(body(id));
  }
  return bodies;
}

/** A group as a Batch has it, with `body` after each var. */
export function readGroup<T>(reader: Reader, manifest: Manifest, index: number, role: Role, body: (v: Var) => T) {
  const userId = readGroupUserId(reader, manifest, index);
  const entry = (id: number) => body(inScope(manifest, varWithRole(manifest, id, role), index));
  return { op: "set" as const, index, userId, entries: readIds(reader, reader.golomb(0) + 1, entry) };
}

export function readSets(reader: Reader, manifest: Manifest): Group[] {
  const entry = (v: Var) => readSet(reader, manifest, v);
  return readPlaces(reader, manifest, (index) => readGroup(reader, manifest, index, isState, entry));
}

/** The flag *has rare*, and the removals, creations and clears that it announces. */
export function readRare(reader: Reader, manifest: Manifest): Step[] {
  if (!reader.flag()) return [];
  const entities = (body: (index: number) => Step) =>
    readPlaces(reader, manifest, (index) =>
      index === GLOBALS ? refuse("out_of_range", "the globals come or go") : body(index),
    );
  return [
    ...entities((index) => ({ op: "remove", index, outOfView: uses(manifest, "calls") && reader.flag() })),
    ...entities((index) =>
      isPlayer(manifest, index)
        ? { op: "create", index, userId: reader.uint(manifest.userIdBits), className: undefined }
        : { op: "create", index, userId: undefined, className: readClass(reader, manifest) },
    ),
    ...readPlaces(reader, manifest, (index) => readGroup(reader, manifest, index, isState, cleared)),
  ];
}
