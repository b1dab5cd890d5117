import assert from "node:assert/strict";
import { test } from "node:test";
import { Reader, Writer } from "../src/wire/bits.js";
import { Descriptors } from "../src/wire/codec.js";
import { readWhole } from "../src/wire/manifest.js";
import { patched, readPatch } from "../src/wire/patch.js";
import { encode } from "../src/wire/write.js";
import { fromBitString, fromHex, fromJson, type Json, toBitString, toJson } from "./support/json.js";
import { vectors } from "./support/peer.js";

interface Case {
  name?: string;
  codec: string;
  codec_hex: string;
  bits?: string;
  write?: Json;
  read?: Json;
  unwritable?: true;
  fault?: string;
}

type Numbers = { number: string; bits: string; fault?: string }[];

const LAYOUT = { maxPlayers: 128, entityBits: 13, userIdBits: 16 };
const codecOf = (hex: string) => new Descriptors(new Reader(fromHex(hex)), LAYOUT).read();

function whole<T>(bits: string, read: (reader: Reader) => T): T {
  const reader = Reader.of(fromBitString(bits));
  const result = read(reader);
  assert.equal(reader.left, 0);
  return result;
}

for (const file of ["values", "angles"]) {
  test(`the vectors of ${file}.json`, () => {
    const values = (vectors(file) as Record<string, Case[]>)[file] ?? [];
    assert.ok(values.length > 10);
    for (const vector of values) {
      const { bits = "", write, read, fault } = vector;
      const [codec, about] = [codecOf(vector.codec_hex), JSON.stringify(vector).slice(0, 300)];
      const written = () => toBitString(encode(codec, fromJson(codec, write ?? null)));
      const value = () => whole(bits, (reader) => readWhole(reader, codec));
      if (vector.unwritable) assert.throws(written, RangeError, about);
      else if (write !== undefined) assert.equal(written(), bits, about);
      if (fault) assert.throws(value, { fault }, about);
      else if (read !== undefined) assert.deepEqual(toJson(codec, value()), read, about);
    }
  });
}

test("the vectors of numbers", () => {
  for (const { number, bits, fault } of (vectors("features") as { numbers: Numbers }).numbers) {
    const read = () => whole(bits, (reader) => reader.number());
    if (fault) assert.throws(read, { fault }, bits);
    else assert.deepEqual([read(), toBitString(new Writer().number(BigInt(number)).toBits())], [BigInt(number), bits]);
  }
});

test("the vectors of counters", () => {
  for (const { number, bits, fault } of (vectors("datagrams") as { counters: Numbers }).counters) {
    const read = () => whole(bits, (reader) => reader.counter());
    if (fault) assert.throws(read, { fault }, bits);
    else assert.deepEqual([read(), toBitString(new Writer().counter(BigInt(number)).toBits())], [BigInt(number), bits]);
  }
});

test("the vectors of patches", () => {
  for (const vector of (vectors("patches") as { patches: (Case & { old: string; patch: string; new: string })[] })
    .patches) {
    const codec = codecOf(vector.codec_hex);
    const apply = () => {
      const bits = toBitString(
        patched(
          fromBitString(vector.old),
          whole(vector.patch, (reader) => readPatch(reader, codec)),
        ),
      );
      whole(bits, (reader) => readWhole(reader, codec));
      return bits;
    };
    if (vector.fault) assert.throws(apply, { fault: vector.fault }, vector.name);
    else assert.equal(apply(), vector.new, vector.name);
  }
});
