import assert from "node:assert/strict";
import { test } from "node:test";
import type { Manifest } from "../src/index.js";
import { Reader, zigzag } from "../src/wire/bits.js";
import { readContent, readHead } from "../src/wire/datagram.js";
import { type Body, readMessage } from "../src/wire/incoming.js";
import * as outgoing from "../src/wire/outgoing.js";
import type { Entry, Step } from "../src/wire/parts.js";
import { written } from "../src/writes.js";
import { fromHex, fromJson, type Json, toHex, toJson } from "./support/json.js";
import { featuresOf, Peer, stateOf, vectors } from "./support/peer.js";

interface Means {
  features: number;
  manifest: number;
  indexes: number[];
  sequence: number;
  var: string;
  value: Json;
  code: number;
  text: string;
  call: string;
  removals: string;
  entity: number | null;
  tag: number;
  messages: number;
  receipt: { newest: number; window: string; held: number } | null;
  inputs: { number: number; seen: number; value: Json }[];
}
interface Case {
  name: string;
  manifest: string | null;
  to?: string;
  kind: string;
  hex: string;
  means: Means;
  fault: string;
}
interface File {
  manifests: Record<string, string>;
  messages: Case[];
  refusals: Case[];
}

const LANE = "0c8d042c01";

function under(file: File, name: string | null, offers: number): Peer {
  const peer = new Peer({ features: featuresOf(offers) });
  return name ? peer.receive(file.manifests[name] ?? "") : peer;
}

const valueOf = (entry: Entry) => toJson(entry.var.codec, entry.cell?.value ?? null);
const numberOf = (n: bigint) => (n > 2n ** 53n ? String(n) : Number(n));

function opOf(step: Step): Json {
  const entity = step.index;
  if (step.op === "remove") return { op: step.outOfView ? "hide" : "despawn", entity };
  if (step.op === "create") {
    if (step.userId !== undefined) return { op: "join", slot: entity, userid: step.userId };
    return { op: "spawn", entity, ...(step.className && { class: step.className }) };
  }
  return {
    op: step.op,
    ...(entity >= 0 && { entity }),
    vars: Object.fromEntries(step.entries.map((entry) => [entry.var.name, valueOf(entry)])),
  };
}

function meaningOf(body: Body, { ownIndex }: Manifest): unknown {
  const { type } = body;
  switch (type) {
    case "steps":
      return {
        ...(body.last !== undefined && { last: body.last }),
        ...(body.bootstrapEnd !== undefined && { bootstrap_end: body.bootstrapEnd }),
        ops: body.steps.map(opOf),
      };
    case "settled":
      return { var: body.var.name, sequence: body.sequence, refusal: body.refusal ?? null };
    case "goodbye":
      return { code: body.code, text: body.text };
    case "handled":
    case "accepted":
    case "refused":
      return { ...body, call: numberOf(body.call) };
    case "replied":
      return { type, call: numberOf(body.call), var: body.entry.var.name, value: valueOf(body.entry) };
    case "decided":
      return { type: "settled", entity: body.index === ownIndex ? null : body.index, var: body.var.name };
    case "ownership":
      return { type, entity: body.index, owned: body.owned };
    case "dropped":
      return { type, events: numberOf(body.count) };
    case "lane":
      return { type, tag: body.tag, datagram_bytes: body.datagramBytes };
    case "teleport":
      return { type, entity: body.index, micros_ago: Number(body.age) };
    case "applied":
      return { type, input: Number(body.input) };
    default:
      return body;
  }
}

function meaningOfState(bytes: Uint8Array, manifest: Manifest): unknown {
  const reader = new Reader(bytes);
  const tag = reader.uint(16);
  const { sequence, anchor, stamp, messages, roundTrip } = readHead(reader);
  const { applied, groups } = readContent(reader, manifest);
  const orNull = (n: bigint | undefined) => (n === undefined ? null : Number(n));
  const entries = groups.map(({ index, userId, motion, entries }) => ({
    entity: index < 0 ? null : index,
    ...(userId !== undefined && { userid: userId }),
    ...(motion && { moving: motion.moving, rested: orNull(motion.rested), teleported: orNull(motion.teleported) }),
    vars: Object.fromEntries(entries.map((entry) => [entry.var.name, valueOf(entry)])),
  }));
  const numbers = {
    sequence,
    anchor,
    flushes_skipped: stamp.skipped,
    lateness: zigzag(stamp.lateness),
    messages,
    round_trip: roundTrip,
    applied,
  };
  return { tag, ...Object.fromEntries(Object.entries(numbers).map(([key, n]) => [key, orNull(n)])), entries };
}

function read(kind: string, hex: string, manifest: Manifest): unknown {
  if (kind === "State") return meaningOfState(fromHex(hex), manifest);
  const nothing = { codebook: new Map(), trackOf: () => undefined, basesOf: () => undefined };
  return meaningOf(readMessage(new Reader(fromHex(hex)), manifest, nothing)?.body ?? assert.fail(hex), manifest);
}

function writeInputs(kind: string, { tag, messages, receipt, inputs }: Means, { input }: Manifest): Uint8Array {
  const encoded = inputs.map(({ number, seen, value }) => ({
    number,
    seen: BigInt(seen),
    bits: input && written(input, value).bits,
  }));
  if (kind === "Live") return outgoing.live(encoded);
  const given = receipt
    ? { newest: BigInt(receipt.newest), window: BigInt(receipt.window), held: BigInt(receipt.held) }
    : undefined;
  return outgoing.ack(tag, BigInt(messages), given, encoded);
}

function write(kind: string, means: Means, manifest: Manifest): Uint8Array {
  if (kind === "Live" || kind === "Ack") return writeInputs(kind, means, manifest);
  if (kind === "Sync") return outgoing.sync(means.features, means.manifest);
  if (kind === "Goodbye") return outgoing.goodbye(means.code, means.text);
  if (kind === "ResyncRequest") return outgoing.resyncRequest(manifest, means.indexes);
  const v = manifest.byName.get(means.var) ?? assert.fail(means.var);
  const { bits } = written(v, fromJson(v.codec, means.value));
  if (kind === "ClientSet") return outgoing.clientSet(manifest, means.sequence, v, bits);
  return outgoing.call(
    manifest,
    BigInt(means.call),
    BigInt(means.removals),
    means.entity ?? manifest.ownIndex,
    v,
    bits,
  );
}

for (const [name, offers] of [
  ["messages", 0],
  ["features", 3],
  ["datagrams", 17],
] as const) {
  test(`the messages of ${name}.json`, () => {
    const file = vectors(name) as File;
    for (const { name, manifest: manifestName, to, kind, hex, means } of file.messages) {
      const manifest = under(file, manifestName, offers).client.manifest ?? assert.fail(name);
      if (to === "server") assert.equal(toHex(write(kind, means, manifest)), hex, name);
      else assert.deepEqual(read(kind, hex, manifest), means, name);
    }
  });
}

for (const [name, offers] of [
  ["refusals", 0],
  ["features", 3],
  ["datagrams", 17],
] as const) {
  test(`the refusals of ${name}.json`, () => {
    const file = vectors(name) as File;
    for (const { name, manifest, kind, hex, fault } of file.refusals.filter(({ to }) => to !== "server")) {
      const peer = under(file, manifest, offers);
      const before = stateOf(peer.client);
      if (kind === "State") {
        assert.equal(peer.receive(LANE).receiveDatagram(hex, 0), fault, name);
        assert.deepEqual([stateOf(peer.client), peer.client.closed], [before, undefined], name);
        continue;
      }
      peer.receive(hex);
      assert.equal(peer.client.closed?.fault, fault, name);
      assert.deepEqual(stateOf(peer.client), before, name);
      assert.equal(peer.sent.at(-1)?.slice(0, 2), fault === "unsupported_version" ? "29" : "19", name);
    }
  });
}

const features = vectors("features") as File & {
  credentials: { hex: string; credentials: string; canonical?: true }[];
  extensions: { name: string; hex: string; requests: string[] }[];
  stamps: { steps: { hex: string; tick: string; time: string }[] }[];
};

test("the vectors of credentials", () => {
  for (const { hex, credentials } of features.credentials.filter(({ canonical }) => canonical)) {
    assert.deepEqual(new Peer({ features: [], credentials: fromHex(credentials) }).sent, [hex]);
  }
});

test("the vectors of extensions", () => {
  for (const { name, hex, requests } of features.extensions) {
    const vars = new Peer().receive(hex).client.manifest?.vars;
    assert.deepEqual(
      vars?.filter(({ role }) => role === "request").map((v) => v.name),
      requests,
      name,
    );
  }
});

test("the vectors of stamps", () => {
  for (const { steps } of features.stamps) {
    const peer = under(features, "ticks", 3);
    for (const { hex, tick, time } of steps)
      assert.deepEqual(peer.receive(hex).client.tick, { tick: BigInt(tick), time: BigInt(time) });
  }
});
