import assert from "node:assert/strict";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { WebSocket, WebSocketServer } from "ws";
import {
  Client,
  connect,
  type ConnectionState,
  type Dial,
  frame,
  Frames,
  impair,
  prefer,
  type Receiver,
  type Reports,
  type Transport,
} from "../src/index.js";
import { goodbye } from "../src/wire/outgoing.js";
import { fromHex, toHex } from "./support/json.js";
import { randomSource } from "./support/random.js";
import { BOOTSTRAP_END, double, LANE, manifest, RealTime, state } from "./support/server.js";

const TIMEOUT = { timeout: 30_000 };
const SYNC_WITHOUT_DATAGRAMS = "11f0000000000000";

function next<T extends keyof Reports>(client: Client, type: T): Promise<Reports[T]> {
  return new Promise((resolve) => client.on(type, resolve));
}

/** A WebSocket server on loopback, which gives each client a world. */
async function listen(t: TestContext) {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  const [sockets, heard]: [WebSocket[], string[]] = [[], []];
  server.on("connection", (socket) => {
    sockets.push(socket);
    socket.on("message", (message: Buffer) => heard.push(toHex(message)));
    socket.once("message", () => {
      socket.send(manifest([]));
      socket.send(fromHex(BOOTSTRAP_END));
    });
  });
  t.after(() => {
    for (const socket of sockets) socket.terminate();
    server.close();
  });
  await once(server, "listening");
  const address = { webSocket: `ws://127.0.0.1:${(server.address() as AddressInfo).port}/ws`, WebSocket };
  return { address, heard, latest: () => sockets.at(-1) ?? assert.fail("no client came") };
}

function connected(t: TestContext, to: Parameters<typeof connect>[1]) {
  const [client, states]: [Client, ConnectionState[]] = [new Client(), []];
  const connection = connect(client, to, { onState: (state) => states.push(state) });
  t.after(() => {
    connection.close();
  });
  return { client, connection, states };
}

test(
  "it falls back to WebSocket, comes back after a lost connection and a shutdown, and says Goodbye",
  TIMEOUT,
  async (t) => {
    const { address, heard, latest } = await listen(t);
    // Node has no WebTransport, so nothing is dialled there.
    const { client, connection, states } = connected(t, {
      ...address,
      webTransport: address.webSocket.replace("ws:", "https:"),
    });
    await next(client, "bootstrapped");
    assert.deepEqual([connection.transport, heard[0]], ["WebSocket", SYNC_WITHOUT_DATAGRAMS]);
    latest().terminate();
    await next(client, "bootstrapped");
    latest().send(goodbye(4, "back soon"));
    await next(client, "bootstrapped");
    connection.close("bye");
    await once(latest(), "close");
    assert.equal(heard.at(-1), toHex(goodbye(0, "bye")));
    assert.deepEqual(states, ["open", "waiting", "connecting", "open", "waiting", "connecting", "open", "closed"]);
  },
);

for (const [name, data, reason] of [
  ["being turned away", goodbye(0, "banned"), "other"],
  ["a text message", "hello", "malformed"],
  ["an empty message", new Uint8Array(0), "malformed"],
] as const) {
  test(`it does not come back after ${name}`, TIMEOUT, async (t) => {
    const { address, latest } = await listen(t);
    const { client, connection } = connected(t, address);
    await next(client, "bootstrapped");
    latest().send(data);
    await once(latest(), "close");
    assert.deepEqual([client.closed?.reason, connection.state], [reason, "closed"]);
  });
}

/** A transport that only keeps what it is given. */
function fake(name: string) {
  const log: string[] = [];
  const ends: { receiver?: Receiver } = {};
  const transport: Transport = {
    name,
    listen: (receiver) => (ends.receiver = receiver),
    send: (message) => log.push(toHex(message)),
    sendDatagram: (datagram) => log.push(`datagram ${toHex(datagram)}`),
    close: () => log.push("closed"),
  };
  return { transport, log, ends };
}

test("it waits longer after each failure, up to a bound", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout", "setInterval"] });
  t.mock.method(Math, "random", () => 1);
  const attempts: number[] = [];
  let now = 0;
  const { client } = connected(t, () => Promise.reject(new Error(`down ${attempts.push(now)}`)));
  while (now < 24_000) {
    await setImmediate();
    now += 250;
    t.mock.timers.tick(250);
  }
  assert.deepEqual(attempts, [0, 250, 750, 1750, 3750, 7750, 15_750, 23_750]);
  assert.equal(client.closed?.text, "down 8");
});

test("a transport that opens too late, or after the game has left, is closed", TIMEOUT, async (t) => {
  const [slow, quick, unwanted] = [fake("slow"), fake("quick"), fake("unwanted")];
  const after =
    (ms: number, transport: Transport): Dial =>
    () =>
      sleep(ms, transport);
  const { connection } = connected(t, prefer(after(50, slow.transport), after(0, quick.transport), 10));
  connected(t, after(20, unwanted.transport)).connection.close();
  await sleep(50);
  await sleep(20);
  assert.deepEqual([connection.transport, slow.log, unwanted.log], ["quick", ["closed"], ["closed"]]);
});

test("what an old transport still delivers does not reach a new connection", () => {
  const [client, old, fresh] = [new Client(), fake("old"), fake("fresh")];
  client.open(old.transport);
  old.ends.receiver?.closed();
  client.open(fresh.transport);
  old.ends.receiver?.message(manifest([]));
  old.ends.receiver?.closed();
  assert.deepEqual([client.manifest, client.closed], [undefined, undefined]);
});

test("an impaired transport delays all, loses datagrams, and keeps messages in order", TIMEOUT, async () => {
  const { transport: inner, log } = fake("inner");
  const conditions = { latency: 40, jitter: 10, loss: 0.5 };
  const transport = await impair(() => Promise.resolve(inner), conditions)(new AbortController().signal);
  const sent = Array.from({ length: 200 }, (_, at) => Uint8Array.of(at));
  const started = performance.now();
  const closed = new Promise((resolve) => (inner.close = resolve));
  const arrivals: number[] = [];
  const send = inner.send.bind(inner);
  inner.send = (message) => {
    arrivals.push(performance.now());
    send(message);
  };
  for (const bytes of sent) transport.sendDatagram?.(bytes);
  for (const bytes of sent) transport.send(bytes);
  transport.close(true);
  await closed;
  const messages = log.filter((line) => !line.startsWith("datagram"));
  assert.deepEqual(messages, sent.map(toHex));
  assert.ok(log.length - messages.length > 40 && log.length - messages.length < 160);
  assert.ok(Math.min(...arrivals) - started >= 20);
});

test("frames are found however the stream is split", () => {
  const random = randomSource(4);
  const messages = [1, 2, 300, 65_533, 2, 1].map((length) => new Uint8Array(length).fill(length));
  const stream = Buffer.concat(messages.map(frame));
  for (const most of [1, 3, 1000, 100_000]) {
    const [frames, found]: [Frames, Uint8Array[]] = [new Frames(), []];
    for (let at = 0; at < stream.length;) found.push(...frames.read(stream.subarray(at, (at += 1 + random(most)))));
    assert.deepEqual(found, messages);
  }
  assert.throws(() => [...new Frames().read(fromHex("0000"))], { fault: "ended_early" });
  assert.throws(() => [...new Frames().read(fromHex("feff"))], { fault: "too_long" });
});

/** A stream each way, as a WebTransport session has for its datagrams and for each bidirectional stream. */
function duplex() {
  const [up, down] = [new TransformStream<Uint8Array, Uint8Array>(), new TransformStream<Uint8Array, Uint8Array>()];
  return {
    near: { writable: up.writable, readable: down.readable },
    reader: up.readable.getReader(),
    writer: down.writable.getWriter(),
  };
}

// Chromium's own is tried against the real server by the tests of the pages.
test(
  "over WebTransport it frames messages on one stream, uses datagrams, and lingers after its Goodbye",
  TIMEOUT,
  async (t) => {
    const [stream, datagrams] = [duplex(), duplex()];
    const seen: unknown[] = [];
    class Session {
      ready = Promise.resolve();
      closed = new Promise(() => undefined);
      datagrams = datagrams.near;
      constructor(...given: unknown[]) {
        seen.push(given);
      }
      createBidirectionalStream = () => Promise.resolve(stream.near);
      close = () => seen.push("closed");
    }
    Object.assign(globalThis, { WebTransport: Session });
    t.after(() => Reflect.deleteProperty(globalThis, "WebTransport"));
    const read = async () => toHex((await stream.reader.read()).value ?? new Uint8Array(0));

    const url = "https://127.0.0.1/wt";
    const { client } = connected(t, { webTransport: url, certificateHash: "aB".repeat(32) });
    assert.equal(await read(), "080011f0010000000000");
    assert.deepEqual(seen.splice(0), [
      [url, { serverCertificateHashes: [{ algorithm: "sha-256", value: new Uint8Array(32).fill(0xab) }] }],
    ]);
    const hello = [
      manifest([{ name: "x", realTime: RealTime.smooth | RealTime.unreliable }], ["ticks", "datagrams"]),
      LANE,
    ];
    await stream.writer.write(Buffer.concat(hello.map(frame)));
    await read();
    void datagrams.writer.write(state(1, 50, 0, [[1, [[0, double(4)]]]]));
    assert.equal((await next(client, "change")).value, 4);
    assert.equal((await datagrams.reader.read()).value?.[0], 7);

    void stream.writer.write(fromHex("0000"));
    assert.equal((await next(client, "closed")).fault, "ended_early");
    assert.match(await read(), /^....19/);
    assert.deepEqual([(await stream.reader.read()).done, seen], [true, []]);
    assert.throws(() => connect(client, { webTransport: url, certificateHash: "abc" }), /64 hexadecimal digits/);
  },
);
