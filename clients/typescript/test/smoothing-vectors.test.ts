import assert from "node:assert/strict";
import { test } from "node:test";
import { blend } from "../src/smooth/blend.js";
import { written } from "../src/writes.js";
import { fromJson, type Json, toJson } from "./support/json.js";
import { featuresOf, Peer, vectors } from "./support/peer.js";

interface Step {
  receive?: string;
  datagram?: string;
  at?: number;
  flush?: number;
  sample?: number;
  time?: number;
  value?: number;
}

const file = vectors("smoothing") as {
  offers: number;
  tolerance: number;
  manifests: Record<string, string>;
  extensions: { name: string; hex: string; fault?: string }[];
  blends: { var: string; a: Json; b: Json; s: number; blend: Json }[];
  samples: { name: string; manifest: string; steps: Step[] }[];
};

const given = (hex = "") => new Peer({ features: featuresOf(file.offers) }).receive(hex);

/** `actual`, with each number that is close enough to the expected one replaced by that. */
function snapped(actual: unknown, expected: unknown): unknown {
  if (typeof actual === "number") return Math.abs(actual - Number(expected)) <= file.tolerance ? expected : actual;
  if (typeof actual !== "object" || actual === null) return actual;
  const parts = Object.entries(actual).map(
    ([key, part]) => [key, snapped(part, (expected as Record<string, unknown> | undefined)?.[key])] as const,
  );
  return Array.isArray(actual) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}

test("the vectors of real-time vars", () => {
  for (const { name, hex, ...expected } of file.extensions) {
    const { manifest, closed } = given(hex).client;
    const meaning = manifest && {
      rides_datagrams: manifest.vars.filter((v) => v.unreliable).map((v) => v.name),
      input: manifest.input?.name ?? null,
      smooth: Object.fromEntries(manifest.vars.filter((v) => v.smooth).map((v) => [v.name, v.smooth])),
    };
    assert.deepEqual(meaning ?? { fault: closed?.fault }, expected, name);
  }
});

test("the vectors of blends", () => {
  const { manifest } = given(file.manifests.blends).client;
  for (const { var: name, a, b, s, blend: expected } of file.blends) {
    const v = manifest?.byName.get(name) ?? assert.fail(name);
    // Through bigint where the codec has one, as a value that was read would be.
    const value = (json: Json) => written(v, fromJson(v.codec, json)).value;
    const exact = name === "duration" ? value : (json: Json) => fromJson(v.codec, json);
    const actual = JSON.parse(
      JSON.stringify(toJson(v.codec, blend(v, exact(a), exact(b), s))).replace(/"(\d+)"/g, "$1"),
    ) as Json;
    assert.deepEqual(snapped(actual, expected), expected, name);
  }
});

for (const { name, manifest, steps } of file.samples) {
  test(`smoothing.json: ${name}`, () => {
    const peer = given(file.manifests[manifest]);
    for (const [at, step] of steps.entries()) {
      if (step.receive) {
        // A message arrives in the frame of the flush that follows it.
        peer.now = (steps[at + 1]?.flush ?? 0) * 1000;
        peer.receive(step.receive);
      } else if (step.datagram) peer.receiveDatagram(step.datagram, (step.at ?? 0) * 1000);
      else peer.flush((step.flush ?? step.sample ?? NaN) * 1000);
      if (step.sample === undefined) continue;
      const expected = [at, (step.time ?? 0) / 1000, step.value];
      assert.deepEqual(snapped([at, peer.client.sampleTime, peer.client.me?.sample("x")], expected), expected);
    }
  });
}
