import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Peer } from "./support/peer.js";
import { randomSource } from "./support/random.js";
import {
  batch,
  double,
  event,
  LANE,
  manifest,
  RealTime,
  type Sets,
  Stamper,
  state,
  teleport,
} from "./support/server.js";

const PERIOD = 50;
const FRAME = 10;

interface Plan {
  seconds: number;
  /** The var at a time of the server. */
  path: (time: number) => number;
  realTime?: number;
  teleportAt?: number;
  /** How long the flush at this time takes to arrive. */
  transit?: (time: number) => number;
  /** The client's clock against the server's. */
  rate?: number;
  isStalled?: (time: number) => boolean;
}

/** Runs a server that sends one var reliably, and gives the client's frames. */
function frames({
  seconds,
  path,
  realTime = RealTime.smooth,
  teleportAt,
  transit = () => 30,
  rate = 1,
  isStalled,
}: Plan) {
  const peer = new Peer().receive(manifest([{ name: "x", realTime }], ["ticks"]));
  const stamper = new Stamper();
  const inFlight: { due: number; message: Uint8Array }[] = [];
  const drawn = [];
  for (let time = PERIOD, wasMoving = false; time <= seconds * 1000; time += FRAME) {
    if (time % PERIOD === 0) {
      const [due, isMoving] = [time + transit(time), time === PERIOD || path(time) !== path(time - PERIOD)];
      const sets: Sets = isMoving ? [[1, [[0, double(path(time))]]]] : [];
      if (time === teleportAt) inFlight.push({ due, message: teleport(1) });
      if (isMoving || wasMoving) inFlight.push({ due, message: stamper.batch(time / PERIOD, time, { sets }) });
      wasMoving = isMoving;
    }
    if (isStalled?.(time)) continue;
    peer.now = time * rate;
    while ((inFlight[0]?.due ?? Infinity) <= time) peer.receive(inFlight.shift()?.message ?? "");
    peer.client.flush();
    const { sampleTime, me } = peer.client;
    if (sampleTime !== undefined) drawn.push({ time, shown: sampleTime, x: me?.sample("x") as number });
  }
  return drawn;
}

function steps<T>(items: readonly T[], of: (item: T) => number): number[] {
  return items.slice(1).map((item, at) => of(item) - of(items[at] as T));
}

test("a steady mover is drawn where it was at the sample time", () => {
  const random = randomSource(2);
  const drawn = frames({ seconds: 20, path: (time) => time, transit: () => 30 + random(40) }).slice(100);
  assert.ok(drawn.every(({ x, shown }) => Math.abs(x - shown) < 1e-6));
  assert.ok(steps(drawn, ({ shown }) => shown).every((step) => Math.abs(step - FRAME) <= FRAME * 0.05 + 1e-9));
});

test("no sample lies between the two ends of a teleport, at rest or on the move", () => {
  for (const speed of [0, 0.001]) {
    const drawn = frames({
      seconds: 32,
      teleportAt: 30_000,
      path: (time) => time * speed + (time >= 30_000 ? 1000 : 0),
    });
    assert.ok(drawn.every(({ x }) => x <= 30 || x >= 1000));
    assert.ok(steps(drawn, ({ x }) => x).every((step) => step >= 0));
    assert.ok((drawn.at(-1)?.x ?? 0) >= 1000);
  }
});

test("a walk after a long rest starts smoothly, and a stop settles on exactly the last value", () => {
  const drawn = frames({ seconds: 34, path: (time) => Math.min(Math.max(time - 30_000, 0), 2000) / 3 });
  assert.ok(steps(drawn, ({ x }) => x).every((step) => step >= 0 && step <= (FRAME * 1.051) / 3));
  assert.equal(drawn.at(-1)?.x, 2000 / 3);
});

test("an angle takes the short arc", () => {
  for (const [from, to] of [
    [179, -179],
    [359, 1],
  ] as const) {
    const drawn = frames({ seconds: 2, realTime: RealTime.degrees, path: (time) => (time < 1000 ? from : to) });
    const turned = drawn.map(({ x }) => (x - from + 360) % 360);
    assert.ok(turned.every((by) => by >= 0 && by <= 2) && turned.some((by) => by > 0 && by < 2));
  }
});

test("a value that was carried on wrongly is left without a jump", () => {
  // The mover stops at 5 s, and word of that is held up for 300 ms.
  const drawn = frames({
    seconds: 7,
    path: (time) => Math.min(time, 5000),
    transit: (time) => (time > 5000 ? 330 : 30),
  });
  assert.ok(drawn.some(({ x }) => x > 5100));
  assert.ok(steps(drawn, ({ x }) => x).every((step) => Math.abs(step) <= 3 * FRAME));
  assert.equal(drawn.at(-1)?.x, 5000);
});

test("the delay returns to its target after a stall, and holds under a clock that drifts", () => {
  const stalled = { seconds: 30, isStalled: (time: number) => time > 5000 && time < 6000 };
  for (const plan of [stalled, { seconds: 600, rate: 1.001 }, { seconds: 600, rate: 0.999 }]) {
    const drawn = frames({ path: (time) => time, ...plan }).slice(100);
    const { time = NaN, shown = NaN } = drawn.at(-1) ?? {};
    assert.ok(Math.abs(time - shown - (30 + 2 * PERIOD)) < 10, `${time - shown} ms behind`);
    assert.ok(steps(drawn, ({ x }) => x).every((step) => step > 0));
  }
});

test("a tab that runs no frame for five minutes keeps its memory bounded, and resumes in the present", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc") as () => void;
  const heap = () => {
    collect();
    return process.memoryUsage().heapUsed;
  };
  const declarations = [
    { name: "x", realTime: RealTime.smooth | RealTime.unreliable },
    { name: "y", realTime: RealTime.smooth },
    { name: "chat", noSync: true },
  ];
  const movers = Array.from({ length: 20 }, (_, at) => 10 + at);
  const peer = new Peer().receive(manifest(declarations, ["ticks", "datagrams"]), LANE, batch({ creations: movers }));
  const { client } = peer;
  const stamper = new Stamper();
  let [events, changes, tick] = [0, 0, 0];
  client.on("event", () => events++);
  client.on("change", () => changes++);
  const serve = (seconds: number, hasFrames: boolean) => {
    for (const end = tick + (seconds * 1000) / PERIOD; tick < end;) {
      const time = ++tick * PERIOD;
      const sets = (id: number): Sets => movers.map((index) => [index, [[id, double(time)]]]);
      const passerBy = 100 + (tick % 500);
      peer.now = time + 30;
      peer.receive(event(10, 2, double(tick)));
      peer.receive(
        stamper.batch(tick, time, {
          removals: [100 + ((tick + 490) % 500)],
          creations: [passerBy],
          sets: [...sets(1), [passerBy, [[1, double(tick)]]]],
        }),
      );
      assert.equal(typeof client.receiveDatagram(state(tick, time, 2 * tick, sets(0))), "object");
      if (hasFrames) client.flush();
    }
  };

  serve(10, true);
  serve(30, false);
  const [early, sent] = [heap(), peer.sent.length + peer.datagrams.length];
  serve(270, false);
  // To keep just the 220,000 values that came would take ten times this.
  assert.ok(heap() - early < 1e6);
  assert.equal(peer.sent.length + peer.datagrams.length, sent);

  client.flush();
  const present = tick * PERIOD - 2 * PERIOD;
  assert.deepEqual(
    [client.closed, client.sampleTime, client.entity(10)?.sample("x"), client.entity(29)?.sample("y")],
    [undefined, present, present, present],
  );
  assert.deepEqual([events, changes], [tick, tick * (2 * movers.length + 1)]);
});
