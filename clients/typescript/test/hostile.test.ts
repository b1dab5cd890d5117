import assert from "node:assert/strict";
import { test } from "node:test";
import { Bits, Writer } from "../src/wire/bits.js";
import { Kind } from "../src/wire/kinds.js";
import { fromHex } from "./support/json.js";
import { Peer, stateOf, vectors } from "./support/peer.js";
import { randomSource } from "./support/random.js";
import { batch, double, manifest, RealTime, Stamper } from "./support/server.js";

const MUTANTS = Number(process.env.CITYRP_MUTANTS ?? 6000);

interface Connection {
  manifest?: string;
  steps: { receive?: string; datagram?: string }[];
}
interface Packet {
  bytes: Uint8Array;
  isDatagram: boolean;
}

/** What the server sends in each connection of the vectors. */
function streams(): Packet[][] {
  return ["connections", "features", "patches", "compact", "datagrams", "smoothing"].flatMap((name) => {
    const file = vectors(name) as Partial<Record<"connections" | "datagrams" | "samples", Connection[]>> & {
      manifests?: Record<string, string>;
    };
    return [file.connections ?? [], file.datagrams ?? [], file.samples ?? []]
      .flat()
      .map(({ manifest = "", steps }) =>
        [{ receive: file.manifests?.[manifest] }, ...steps].flatMap(
          ({ receive, datagram }: Connection["steps"][number]) =>
            (receive ?? datagram) ? [{ bytes: fromHex(receive ?? datagram ?? ""), isDatagram: !receive }] : [],
        ),
      );
  });
}

function mutated(bytes: Uint8Array, random: (below: number) => number): Uint8Array {
  const [copy, at] = [[...bytes], random(bytes.length)];
  switch (random(6)) {
    case 0:
      copy.length = at;
      break;
    case 1:
      copy.splice(at, 0, random(256));
      break;
    case 2:
      copy.fill(random(2) * 255, at, at + 1 + random(8));
      break;
    default:
      copy[at] = (copy[at] ?? 0) ^ (1 << random(8));
  }
  return Uint8Array.from(copy);
}

test("a mutated message throws nothing, and one that is refused changes nothing", () => {
  const [all, random, faults] = [streams(), randomSource(1), new Set<string>()];
  for (let run = 0; run < MUTANTS; run++) {
    const stream = all[random(all.length)] ?? [];
    const [peer, victim] = [new Peer({ engine: random(2) === 0 }), random(stream.length)];
    const { client } = peer;
    client.on("change", () => undefined);
    for (const [at, packet] of stream.slice(0, victim + 6).entries()) {
      const [bytes, before] = [
        at === victim ? mutated(packet.bytes, random) : packet.bytes,
        at >= victim && stateOf(client),
      ];
      const isDropped = packet.isDatagram
        ? typeof client.receiveDatagram(bytes) === "string"
        : peer.receive(bytes).client.closed;
      if (isDropped && before) assert.deepEqual(stateOf(client), before, `run ${run}`);
      peer.flush(peer.now + 40);
      for (const entity of client.entities()) for (const name of entity.values().keys()) entity.sample(name);
    }
    faults.add(client.closed?.fault ?? "none");
  }
  assert.ok(faults.size > 15, [...faults].join());
});

const listOf = (max: number, inner: (writer: Writer) => unknown) => (writer: Writer) =>
  inner(writer.uint(24, 6).uint(max, 16));
const structOf = (name: string, inner: (writer: Writer) => unknown) => (writer: Writer) =>
  inner(writer.uint(26, 6).uint(1, 16).text(name));
const bool = (writer: Writer) => writer.uint(1, 6);
const falses = (count: number) =>
  new Writer()
    .uint(count, 16)
    .bits(new Bits(new Uint8Array(0), count))
    .toBits();

test("a message whose every bit makes many objects is refused before it is all read", () => {
  const nested = Array.from({ length: 12 }).reduce<(writer: Writer) => unknown>((inner) => structOf("a", inner), bool);
  const peer = new Peer({ maxMemory: 2 ** 20 }).receive(
    manifest([{ name: "bomb", codec: (writer) => nested(writer.uint(23, 6).uint(20_000, 16)) }]),
  );
  peer.receive(batch({ sets: [[1, [[0, new Bits(new Uint8Array(0), 20_000)]]]] }));
  assert.deepEqual(
    [peer.client.closed?.fault, peer.client.me?.get("bomb"), peer.sent.at(-1)?.slice(0, 2)],
    ["too_large", null, "69"],
  );
});

test("state that grows past the bound closes the client, and state that only turns over does not", () => {
  for (const grows of [false, true]) {
    const peer = new Peer({ maxMemory: 2 ** 24 }).receive(manifest([{ name: "list", codec: listOf(65_535, bool) }]));
    for (let at = 10; at < 100; at++)
      peer.receive(batch({ removals: grows ? [] : [at - 1], creations: [at], sets: [[at, [[0, falses(10_000)]]]] }));
    assert.equal(peer.client.closed?.fault, grows ? "too_large" : undefined);
  }
});

test("the history of a smooth var is bounded even if the server's time stands still", () => {
  const peer = new Peer({ maxMemory: 200_000 }).receive(
    manifest([{ name: "x", realTime: RealTime.smooth }], ["ticks"]),
  );
  const stamper = new Stamper();
  for (let tick = 1; tick < 5000; tick++) peer.receive(stamper.batch(tick, 5, { sets: [[1, [[0, double(tick)]]]] }));
  assert.equal(peer.client.closed, undefined);
});

test("a manifest that never ends is refused at its limit", () => {
  const part = new Writer().uint(Kind.manifest, 8).blob(new Uint8Array(65_000)).toBytes();
  const peer = new Peer().receive(...Array<Uint8Array>(64).fill(part));
  assert.equal(peer.client.closed?.fault, undefined);
  assert.equal(peer.receive(part).client.closed?.fault, "too_long");
});

test("names that JavaScript's objects know stay data", () => {
  const declarations = [
    { name: "__proto__", codec: structOf("__proto__", structOf("polluted", bool)), clientOwned: true },
  ];
  const peer = new Peer().receive(
    manifest(declarations),
    batch({ sets: [[1, [[0, new Writer().flag(true).toBits()]]]] }),
  );
  const { me, traffic } = peer.client;
  assert.equal(JSON.stringify(me?.get("__proto__")), '{"__proto__":{"polluted":true}}');
  assert.equal(Object.getPrototypeOf(me?.get("__proto__")), Object.prototype);
  assert.deepEqual(
    [me?.get("constructor"), "polluted" in {}, [...traffic.bitsByVar]],
    [null, false, [["__proto__", 1]]],
  );
  // The field is missing here, and must not be found on the prototype.
  assert.throws(() => {
    peer.client.set("__proto__", {});
  }, /__proto__: expected an object/);
});
