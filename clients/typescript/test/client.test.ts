import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, stringToBytes } from "../src/index.js";
import { Writer } from "../src/wire/bits.js";
import { Kind } from "../src/wire/kinds.js";
import { bytesToString } from "../src/wire/text.js";
import { Peer, vectors } from "./support/peer.js";
import { randomSource } from "./support/random.js";
import { batch, BOOTSTRAP_END, double, ENTITY_BITS, manifest, RealTime, Stamper } from "./support/server.js";

const CALLS = (vectors("features") as { manifests: { calls: string } }).manifests.calls;
const CLAIMABLE = [{ name: "x", clientOwned: true }];

test("a reference reads as nil while its entity is away, with a change each time", () => {
  const peer = new Peer().receive(manifest([{ name: "target", codec: (writer) => writer.uint(15, 6) }]));
  const seen: unknown[] = [];
  peer.client.on("change", ({ value, previous }) => seen.push([previous, value]));
  const aim = batch({ sets: [[1, [[0, new Writer().uint(9, ENTITY_BITS).toBits()]]]] });
  peer.receive(aim, batch({ creations: [9] }), aim, batch({ removals: [9] }), batch({ creations: [9] }));
  assert.deepEqual(seen, [
    [null, 9],
    [9, null],
  ]);
});

test("a listener sees all of its message, may write, and can read an entity that has gone", () => {
  const peer = new Peer().receive(manifest(CLAIMABLE), batch({ creations: [8], sets: [[8, [[0, double(3)]]]] }));
  const { client } = peer;
  const seen: unknown[] = [];
  client.on("despawn", ({ entity }) => {
    seen.push([entity.exists, entity.get("x"), client.entity(9)?.get("x")]);
    client.set("x", 5);
  });
  const stop = client.on("change", ({ entity, value }) => seen.push([entity.index, value]));
  peer.receive(batch({ removals: [8], creations: [9], sets: [[9, [[0, double(4)]]]] }));
  stop();
  client.set("x", 6);
  assert.deepEqual(seen, [
    [false, 3, 4],
    [9, 4],
    [1, 5],
  ]);
});

test("a listener that throws stops no other, and its error is not swallowed", (t) => {
  const later = t.mock.method(globalThis, "queueMicrotask", () => undefined);
  const peer = new Peer();
  let heard = 0;
  peer.client.on("ready", () => assert.fail("a bug in the game"));
  peer.client.on("ready", () => heard++);
  peer.receive(manifest(CLAIMABLE));
  assert.deepEqual([heard, peer.client.closed], [1, undefined]);
  assert.throws(later.mock.calls[0]?.arguments[0] ?? (() => undefined), /a bug in the game/);
});

test("a mistake throws, and a write that comes too late is refused or lost", async () => {
  const peer = new Peer().receive(CALLS, "77203809");
  const { client } = peer;
  const car = client.entity(90);
  assert.throws(() => {
    client.set("nothing", 1);
  }, /no var nothing/);
  assert.throws(() => client.command("buy", 1), /buy is not a command/);
  assert.throws(() => client.request("buy", 1e9), /buy: expected a whole number/);
  assert.throws(() => client.request("buy", 1, car), /buy cannot be written there/);
  const refusals: string[] = [];
  client.on("refused", ({ reason }) => refusals.push(reason));
  client.set("horn", true, car);
  peer.receive("37042709");
  assert.deepEqual(await client.command("use", 1, car), { status: "refused", reason: "its entity has gone" });
  assert.deepEqual(refusals, ["this client does not own its entity", "its entity has gone"]);
  const open = client.request("buy", 1);
  client.lose("cut");
  assert.deepEqual(await Promise.all([open, client.request("buy", 1)]), [{ status: "lost" }, { status: "lost" }]);
});

test("a request from before the connection is sent after the manifest, and its promise gets the reply", async () => {
  const client = new Client();
  const answer = client.request("buy", 7);
  client.open();
  for (const hex of [CALLS, "3b23"]) client.receive(Buffer.from(hex, "hex"));
  assert.deepEqual(await answer, { status: "replied", reply: true });
});

test("a new connection starts afresh, says how its world relates to the last, and undoes claims", () => {
  let token = 0;
  const peer = new Peer({ credentials: () => `token ${++token}` });
  const { client } = peer;
  const seen: unknown[] = [];
  client.on("ready", ({ cause }) => seen.push(cause));
  client.on("refused", ({ name }) => seen.push(name));
  peer.receive(manifest(CLAIMABLE), batch({ creations: [9] }), BOOTSTRAP_END);
  client.set("x", 1);
  for (const session of [{}, { world: 2 }, { process: 2 }]) {
    client.lose("cut");
    peer.open();
    peer.receive(manifest(CLAIMABLE, [], session));
  }
  assert.deepEqual(seen, ["first", "x", "same_world", "new_world", "restart"]);
  assert.deepEqual([token, client.entity(9), client.me?.get("x"), client.bootstrapped], [4, undefined, null, false]);
});

test("credentials that are too long end the connection with the cause", () => {
  assert.match(new Peer({ credentials: new Uint8Array(4097) }).client.closed?.text ?? "", /more than 4096 bytes/);
});

test("reconcile comes when the state and the applied input agree", () => {
  const stride = { name: "stride", noSync: true, clientOwned: true, realTime: RealTime.input };
  const peer = new Peer().receive(manifest([{ name: "x" }, stride], ["ticks"]));
  const { client } = peer;
  const stamper = new Stamper();
  const predicted: number[] = [];
  client.on("reconcile", ({ pending }) =>
    predicted.push(pending.reduce((x, { value }) => x + Number(value), Number(client.me?.get("x")))),
  );
  for (const value of [1, 10, 100]) client.input(value);
  peer.flush(0);
  peer.now = 80;
  peer.receive(new Writer().uint(Kind.live, 4).uint(2, 2).counter(2n).toBytes());
  peer.receive(stamper.batch(1, 50, { sets: [[1, [[0, double(11)]]]] }));
  peer.receive(stamper.batch(2, 100, { creations: [9] }));
  peer.receive(stamper.batch(3, 150, { sets: [[1, [[0, double(-5)]]]] }));
  assert.deepEqual([predicted, client.roundTrip], [[111, 95], 80]);
});

test("traffic counts each var's own bits", () => {
  const messages = [
    manifest([{ name: "x" }, { name: "on", codec: (writer) => writer.uint(1, 6) }]),
    ...[1, 2].map((n) =>
      batch({
        sets: [
          [
            1,
            [
              [0, double(n)],
              [1, new Writer().flag(true).toBits()],
            ],
          ],
        ],
      }),
    ),
  ];
  const peer = new Peer().receive(...messages);
  const { bitsByVar, bytesIn, bytesOut } = peer.client.traffic;
  assert.deepEqual(
    [[...bitsByVar], bytesIn, bytesOut],
    [
      [
        ["x", 128],
        ["on", 2],
      ],
      Buffer.concat(messages).length,
      peer.sent.join("").length / 2,
    ],
  );
});

test("a string that is not UTF-8 loses no byte", () => {
  const random = randomSource(3);
  const telling = [0x41, 0x80, 0x9f, 0xa0, 0xbb, 0xbf, 0xc0, 0xc3, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xff];
  for (let run = 0; run < 5000; run++) {
    const bytes = Uint8Array.from({ length: random(9) }, () => telling[random(telling.length)] ?? 0);
    assert.deepEqual(stringToBytes(bytesToString(bytes)), bytes);
  }
});
