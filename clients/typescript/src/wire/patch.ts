import { type Bits, indexWidth, Reader, width, Writer } from "./bits.js";
import { type Codec, type CodecOf, type Field, isPatchable, MAX_TABLE_DEPTH, TABLE_TAG, TAG_BITS } from "./codec.js";
import { refuse } from "./fault.js";
import type { Manifest, Var } from "./manifest.js";
import { type Address, type Entry, type Group, readCell, readGroup, readPlaces } from "./parts.js";
import { readCase, readKey, readLength, readValue } from "./read.js";

const MAX_BASE_BYTES = 262_144;
const EDIT_BYTES = 128;
const [END, CHANGE, REMOVE] = [0, 1, 2];

/** Goes through one value of a base, and writes what takes its place. */
export type Edit = (base: Reader, out: Writer) => void;

export interface PatchGroup extends Address {
  readonly entries: readonly { readonly var: Var; readonly edit: Edit; readonly bits: number }[];
}

/** The bits that `read` goes through. */
function passed(reader: Reader, read: () => unknown): Bits {
  const start = reader.position;
  read();
  return reader.since(start);
}

function valueBits(reader: Reader, codec: Codec, depth = 0): Bits {
  return passed(reader, () => readValue(reader, codec, depth));
}

/** `depth` counts the tables whose ops are around it. */
function readChange(reader: Reader, codec: Codec, depth: number): Edit {
  if (isPatchable(codec) && reader.flag()) return readPatch(reader, codec, depth);
  const bits = valueBits(reader, codec, depth);
  return (base, out) => {
    readValue(base, codec);
    out.bits(bits);
  };
}

/** The codecs of a collection's elements. */
interface Elements {
  readonly key: Codec | undefined;
  readonly inner: Codec;
}

interface Op {
  readonly kept: number;
  readonly count: number;
  readonly changes?: readonly Edit[];
  readonly inserts?: readonly Bits[];
}

function readOps(reader: Reader, { key, inner }: Elements, depth: number): Op[] {
  const readInsert = () => {
    if (key?.kind === "auto") {
      if (readKey(reader, key.tags, depth) === null) refuse("bad_key", "a key that is nil");
    } else if (key) readValue(reader, key);
    readValue(reader, inner, depth);
  };
  const ops: Op[] = [];
  for (let op; (op = reader.uint(2)) !== END;) {
    reader.spend(EDIT_BYTES);
    const [kept, count] = [reader.golomb(2), reader.golomb(0) + 1];
    const bodies = <T>(read: () => T) => {
      const all: T[] = [];
      while (all.length < count) all.push(read());
      return all;
    };
    if (op === CHANGE) ops.push({ kept, count, changes: bodies(() => readChange(reader, inner, depth)) });
    else if (op === REMOVE) ops.push({ kept, count });
    else ops.push({ kept, count, inserts: bodies(() => passed(reader, readInsert)) });
  }
  return ops;
}

/** Writes the new elements, and gives their number. `takeOne` says whether the base has another, and counts it. */
function applyOps(
  ops: readonly Op[],
  { key, inner }: Elements,
  base: Reader,
  takeOne: () => boolean,
  out: Writer,
): number {
  let length = 0;
  const repeat = (count: number, each: (at: number) => unknown) => {
    for (let at = 0; at < count; at++) {
      if (!takeOne()) refuse("bad_index", "a patch goes beyond its base");
      each(at);
    }
  };
  const element = () => passed(base, () => [key && readValue(base, key), readValue(base, inner)]);
  const add = (bits: Bits | undefined) => {
    if (bits) out.bits(bits);
    length++;
  };
  for (const { kept, count, changes, inserts } of ops) {
    repeat(kept, () => {
      add(element());
    });
    if (inserts) inserts.forEach(add);
    else {
      repeat(count, (at) => {
        const change = changes?.[at];
        if (change) {
          add(key && valueBits(base, key));
          change(base, out);
        } else element();
      });
    }
  }
  while (takeOne()) add(element());
  return length;
}

function readCollectionPatch(reader: Reader, codec: CodecOf<"array" | "list" | "map">): Edit {
  const elements = { key: "key" in codec ? codec.key : undefined, inner: codec.inner };
  const ops = readOps(reader, elements, 0);
  const isArray = codec.kind === "array";
  return (base, out) => {
    let left = isArray ? codec.max : readLength(base, codec.max);
    const body = new Writer();
    const length = applyOps(ops, elements, base, () => left-- > 0, body);
    if (isArray && length !== codec.max) refuse("out_of_range", "a patch changes an array's length");
    if (length > codec.max) refuse("too_long", "a patched collection");
    if (!isArray) out.uint(length, width(codec.max));
    out.bits(body.toBits());
  };
}

function readTablePatch(reader: Reader, { kind, tags }: CodecOf<"table" | "auto">, depth: number): Edit {
  if (depth > MAX_TABLE_DEPTH) refuse("too_deep", "a patch of a table");
  const auto: Codec = { kind: "auto", tags };
  const elements = { key: auto, inner: auto };
  const ops = readOps(reader, elements, depth);
  return (base, out) => {
    if (kind === "auto")
      out.uint(base.uint(TAG_BITS) === TABLE_TAG ? TABLE_TAG : refuse("no_base", "no table to patch"), TAG_BITS);
    applyOps(ops, elements, base, () => base.peek(TAG_BITS) !== 0, out);
    out.uint(base.uint(TAG_BITS), TAG_BITS);
  };
}

function readStructPatch(reader: Reader, fields: readonly Field[]): Edit {
  const changes = new Map<Field, Edit>();
  for (let position = -1, gap; (gap = reader.golomb(0)) !== 0;) {
    const field = fields[(position += gap)] ?? refuse("out_of_range", "a patch of a field beyond the last");
    changes.set(field, readChange(reader, field.codec, 0));
  }
  return (base, out) => {
    for (const field of fields) {
      const change = changes.get(field);
      if (change) change(base, out);
      else out.bits(valueBits(base, field.codec));
    }
  };
}

function readVariantPatch(reader: Reader, cases: readonly Field[]): Edit {
  const chosen = readCase(reader, cases);
  const edit = readPatch(reader, chosen.codec);
  return (base, out) => {
    const bits = indexWidth(cases.length);
    const position = base.uint(bits);
    if (cases[position] !== chosen) refuse("no_base", "a patch of another case");
    edit(base, out.uint(position, bits));
  };
}

export function readPatch(reader: Reader, codec: Codec, depth = 0): Edit {
  reader.spend(EDIT_BYTES);
  switch (codec.kind) {
    case "array":
    case "list":
    case "map":
      return readCollectionPatch(reader, codec);
    case "table":
    case "auto":
      return readTablePatch(reader, codec, depth + 1);
    case "struct":
      return readStructPatch(reader, codec.fields);
    case "variant":
      return readVariantPatch(reader, codec.fields);
    case "optional": {
      const edit = readPatch(reader, codec.inner);
      return (base, out) => {
        edit(base, out.flag(base.flag() || refuse("no_base", "a patch of nil")));
      };
    }
    default:
      return refuse("out_of_range", "a patch of a case that is not patchable");
  }
}

export function readPatches(reader: Reader, manifest: Manifest): PatchGroup[] {
  const entry = (v: Var) => {
    const start = reader.position;
    return { var: v, edit: readPatch(reader, v.codec), bits: reader.position - start };
  };
  return readPlaces(reader, manifest, (index) =>
    readGroup(reader, manifest, index, (v) => !v.noSync && isPatchable(v.codec), entry),
  );
}

export function patched(base: Bits, edit: Edit): Bits {
  const out = new Writer();
  edit(Reader.of(base), out);
  return out.toBits();
}

/** The sets that patches come to. `mayLack` says where a patch with no base is passed over. */
export function applyPatches(
  groups: readonly PatchGroup[],
  manifest: Manifest,
  baseOf: (address: Address, name: string) => Bits | undefined,
  mayLack: (address: Address) => boolean,
  budget: number,
): Group[] {
  let baseBytes = 0;
  return groups.flatMap((group): Group[] => {
    const entries = group.entries.flatMap(({ var: v, edit, bits }): Entry[] => {
      const base = baseOf(group, v.name);
      if (!base) return mayLack(group) ? [] : refuse("no_base", v.name);
      if ((baseBytes += base.bytes.length) > MAX_BASE_BYTES) refuse("too_long", "the bases of a Patch");
      const reader = Reader.of(patched(base, edit), budget);
      const cell = readCell(reader, manifest, v);
      budget -= reader.spent;
      return [{ var: v, cell, bits }];
    });
    return entries.length > 0 ? [{ op: "set", index: group.index, userId: group.userId, entries }] : [];
  });
}
