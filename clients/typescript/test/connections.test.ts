import assert from "node:assert/strict";
import { test } from "node:test";
import type { Answer, Client, Outcome } from "../src/index.js";
import { fromJson, type Json, toJson } from "./support/json.js";
import { codecOf, featuresOf, Peer, stateOf, vectors } from "./support/peer.js";

interface Step {
  receive?: string;
  flush?: number;
  set?: string;
  command?: string;
  request?: string;
  predict?: string;
  value?: Json;
  entity?: number;
  spawn?: number;
  join?: number;
  userid?: number;
  despawn?: number;
  datagram?: string;
  at?: number;
  input?: Json;
  sent?: string[];
  reported?: Json[];
  state?: Json;
  fault?: string;
  ack?: string;
  dropped?: string;
  tick?: number;
  time?: number;
  round_trip?: number;
  applied?: number;
}
interface File {
  offers?: number;
  manifests?: Record<string, string>;
  datagrams?: File["connections"];
  connections: { name: string; offers?: number; manifest?: string | null; steps: Step[] }[];
}

function record(client: Client): Json[] {
  const reported: Json[] = [];
  client.on("ready", ({ cause }) => reported.push({ ready: cause }));
  client.on("bootstrapped", () => reported.push({ bootstrapped: true }));
  client.on("event", ({ name, entity: { index }, value }) =>
    reported.push({ event: name, ...(index >= 0 && { entity: index }), value: toJson(codecOf(client, name), value) }),
  );
  client.on("refused", ({ name }) => reported.push({ refused: name }));
  client.on("closed", ({ text }) => reported.push({ closed: text }));
  client.on("tick", ({ tick, time }) => reported.push({ tick: Number(tick), time: Number(time) }));
  client.on("ownership", ({ entity, owned }) => reported.push({ ownership: entity.index, owned }));
  client.on("dropped", ({ count }) => reported.push({ dropped: count }));
  client.on(
    "despawn",
    ({ entity, outOfView }) => outOfView && reported.push({ despawned: entity.index, out_of_view: true }),
  );
  client.on("answered", ({ name, answer }) => {
    if (answer.status === "replied")
      reported.push({ answered: name, reply: toJson(codecOf(client, `${name}.reply`), answer.reply) });
    else
      reported.push({
        answered: name,
        ...(answer.status === "refused" ? { refusal: answer.reason } : { failure: answer.status }),
      });
  });
  return reported;
}

/** Makes the call of each step, and gives what came of it. */
function* play(peer: Peer, steps: Step[]) {
  const { client } = peer;
  const reported = record(client);
  let call: Promise<Answer | Outcome> | undefined;
  for (const [at, step] of steps.entries()) {
    const value = (name: string) => fromJson(codecOf(client, name), step.value ?? null);
    const [entity, before] = [client.entity(step.entity), stateOf(client)];
    let taken;
    if (step.receive !== undefined) peer.receive(step.receive);
    else if (step.datagram !== undefined) taken = peer.receiveDatagram(step.datagram, (step.at ?? 0) * 1000);
    else if (step.flush !== undefined) peer.flush(step.flush * 1000);
    else if (step.input !== undefined) client.input(step.input);
    else if (step.set) client.set(step.set, value(step.set), entity);
    else if (step.command) call = client.command(step.command, value(step.command), entity);
    else if (step.request) call = client.request(step.request, value(step.request), entity);
    else if (step.predict && call) client.predict(call, step.predict, value(step.predict), entity);
    else if (step.spawn !== undefined) client.engine.spawn(step.spawn);
    else if (step.join !== undefined) client.engine.join(step.join, step.userid ?? 0);
    else client.engine.despawn(step.despawn ?? assert.fail(`step ${at} is of no known kind`));
    yield {
      at,
      step,
      before,
      taken,
      seen: {
        at,
        sent: peer.sent.splice(0),
        reported: reported.splice(0),
        state: stateOf(client),
        fault: client.closed?.fault,
      },
    };
  }
}

for (const fileName of ["connections", "features", "patches", "compact", "datagrams"]) {
  const file = vectors(fileName) as File;
  for (const { name, offers = file.offers ?? 0, manifest, steps } of [...file.connections, ...(file.datagrams ?? [])]) {
    test(`${fileName}.json: ${name}`, () => {
      const peer = new Peer({ features: featuresOf(offers), engine: true });
      const { client } = peer;
      if (manifest) peer.receive(file.manifests?.[manifest] ?? "").sent.length = 0;
      for (const { at, step, before, taken, seen } of play(peer, steps)) {
        const {
          sent = seen.sent,
          reported = seen.reported,
          fault,
          dropped,
          state = (fault ?? dropped) ? before : seen.state,
        } = step;
        assert.deepEqual(seen, { at, sent, reported, state, fault });
        assert.deepEqual([at, typeof taken === "string" ? taken : undefined], [at, dropped]);
        if (fileName !== "datagrams") continue;
        const flush = step.tick === undefined ? undefined : { tick: BigInt(step.tick), time: BigInt(step.time ?? 0) };
        assert.deepEqual(
          [at, seen.sent, peer.datagrams.splice(0), taken, client.appliedInput, client.roundTrip],
          [
            at,
            step.sent ?? [],
            step.ack ? [step.ack] : [],
            dropped ?? flush,
            step.applied ?? 0,
            step.round_trip ?? client.roundTrip,
          ],
        );
      }
    });
  }
}
