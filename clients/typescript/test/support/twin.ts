// Makes the calls that the program in twin/ made on a Rust client, and expects the same of each.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import {
  type Answer,
  type Client,
  type Codec,
  type Entity,
  type Feature,
  type Outcome,
  stringToBytes,
  type Value,
} from "../../src/index.js";
import { Reader } from "../../src/wire/bits.js";
import { Kind } from "../../src/wire/kinds.js";
import { readValue } from "../../src/wire/read.js";
import { isMap, isStruct } from "../../src/wire/value.js";
import { fromHex, type Json, plainValue } from "./json.js";
import { codecOf, Peer } from "./peer.js";

interface Place {
  class: string | null;
  owned: boolean;
  values: [string, Json][];
}
type Report = [type: string, ...details: Json[]];

export interface Line {
  call: string;
  at: number;
  seed: number;
  features: string;
  engine: boolean;
  hex: string;
  entity: number;
  userId: number | null;
  name: string;
  value: Json;
  fault?: string | null;
  dropped?: string | null;
  settled?: boolean;
  sent: string[];
  acks: string[];
  applied: number;
  reports: Report[];
  state?: [number, Place | null][];
}

/** The folder of a build with `cityrp` and `examples/twin`. Without it, what needs Rust is skipped. */
export const BUILD = process.env.CITYRP_BUILD;
export const NEEDS_RUST = { skip: !BUILD && "CITYRP_BUILD is not set" };

export async function* twinLines(...args: (string | number)[]): AsyncGenerator<Line> {
  const twin = spawn(`${BUILD ?? ""}/examples/twin`, args.map(String), { stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(twin, "exit");
  try {
    for await (const line of createInterface(twin.stdout)) yield JSON.parse(line) as Line;
    assert.deepEqual(await exit, [0, null]);
  } finally {
    twin.kill();
  }
}

/** Rust prints a value as if its codec were `auto`. */
function typed(codec: Codec, auto: Value): Value {
  if (auto === null) return null;
  const pairs = isMap(auto) ? auto : new Map<Value, Value>();
  switch (codec.kind) {
    case "auto":
    case "table":
      return auto;
    case "integer":
      return codec.bits === 64 ? BigInt(auto as number | bigint) : auto;
    case "float":
    case "double":
    case "quantized":
      return Number(auto);
    case "data":
      return stringToBytes(auto as string);
    case "optional":
      return typed(codec.inner, auto);
    case "array":
    case "list":
      return [...pairs.values()].map((item) => typed(codec.inner, item));
    case "map":
      return new Map([...pairs].map(([key, item]) => [typed(codec.key, key), typed(codec.inner, item)]));
    case "struct":
      return Object.fromEntries(codec.fields.map(({ name, codec }) => [name, typed(codec, pairs.get(name) ?? null)]));
    case "variant": {
      const { name, codec: inner } = codec.fields.find(({ name }) => pairs.has(name)) ?? assert.fail("no case");
      return { case: name, value: typed(inner, pairs.get(name) ?? null) };
    }
    default:
      return isStruct(auto) ? (auto.value ?? null) : auto;
  }
}

/** One recorded connection. */
export class Twin {
  readonly peer: Peer;
  readonly #client: Client;
  readonly #reports: unknown[][] = [];
  readonly #changes = new Map<string, Value>();
  /** Rust's state as it last printed each place, and those of this client's values that were found equal to that. */
  readonly #expected = new Map<number, { place: Place; values: Map<string, Json>; verified: Map<string, Value> }>();
  /** Vars whose codec a reload has changed. A client may convert, keep or drop their values until they come again. */
  readonly #recoded = new Set<string>();
  readonly #isDamaged: boolean;
  readonly #hearsOfOwners: boolean;
  #lastCall: Promise<Answer | Outcome> | undefined;

  constructor({ features, engine }: Line, isDamaged = false) {
    this.#isDamaged = isDamaged;
    this.peer = new Peer({ features: features.split(/,\s*/) as Feature[], engine });
    // This client tells of ownership only once the entity is there. The state shows it in either case.
    this.#hearsOfOwners = !engine && !isDamaged;
    const client = (this.#client = this.peer.client);
    const report = (...parts: unknown[]) => this.#reports.push(parts);
    for (const type of ["ready", "bootstrapped", "reloaded", "closed"] as const) client.on(type, () => report(type));
    for (const type of ["spawn", "despawn"] as const) client.on(type, ({ entity }) => report(type, entity.index));
    client.on("change", ({ entity, name, value }) => this.#changes.set(`${entity.index} ${name}`, value));
    client.on("event", ({ entity, name, value }) => report("event", entity.index, name, value));
    client.on("refused", ({ name }) => report("refused", name));
    client.on("tick", ({ tick, time }) => report("tick", String(tick), String(time)));
    client.on("ownership", ({ entity, owned }) => this.#hearsOfOwners && report("ownership", entity.index, owned));
    client.on("dropped", ({ count }) => report("dropped", count));
    client.on("answered", ({ name, answer }) => {
      if (answer.status === "replied") report("replied", 0, `${name}.reply`, answer.reply);
      else report("answered", name, ...Object.values(answer));
    });
  }

  #value(name: string, json: Json): Value {
    return typed(codecOf(this.#client, name), plainValue(json, true));
  }

  #place(index: number): Entity | undefined {
    return index < 0 ? this.#client.globals : this.#client.entity(index);
  }

  /** Makes the call, and throws unless all comes of it that did in Rust. */
  take(line: Line): void {
    const { manifest: before, closed: wasClosed } = this.#client;
    this.peer.now = line.at / 1000;
    const dropped = this.#call(line);
    const { manifest, closed, appliedInput } = this.#client;
    if (manifest !== before) {
      const isRecoded = ({ name, descriptor }: { name: string; descriptor: unknown }) =>
        !isDeepStrictEqual(manifest?.byName.get(name)?.descriptor ?? descriptor, descriptor);
      for (const { name } of before?.vars.filter(isRecoded) ?? []) this.#recoded.add(name);
    }
    assert.deepEqual(
      [wasClosed ? undefined : closed?.fault, dropped, appliedInput],
      [line.fault ?? undefined, line.dropped ?? undefined, line.applied],
    );
    this.#compareSent(line);
    this.#compareReports(line, manifest !== before);
    this.#noteChanges(line);
    if (line.settled) this.#recoded.clear();
    if (line.state) this.#compareState(line.state);
  }

  #call({ call, hex, entity, userId, name, value: json }: Line): string | undefined {
    const client = this.#client;
    const [target, value] = [client.entity(entity), name ? this.#value(name, json) : null];
    if (call === "datagram") {
      const taken = this.peer.receiveDatagram(hex, this.peer.now);
      return typeof taken === "string" ? taken : undefined;
    }
    if (call === "receive") this.peer.receive(hex);
    else if (call === "flush") client.flush();
    else if (call === "set") client.set(name, value, target);
    else if (call === "input") client.input(value);
    else if (call === "command" || call === "request") this.#lastCall = client[call](name, value, target);
    else if (call === "predict" && this.#lastCall) client.predict(this.#lastCall, name, value, target);
    else if (call === "despawn") client.engine.despawn(entity);
    else if (call === "spawn" && userId !== null) client.engine.join(entity, userId);
    else if (call === "spawn") client.engine.spawn(entity);
    else assert.ok(call === "open" || call === "end", call);
    return undefined;
  }

  #compareSent({ sent, acks }: Line): void {
    // How many inputs fit an Ack is the client's choice, and matters only if a damaged lane allows a few bytes.
    if (this.#isDamaged) this.peer.datagrams.splice(0, Infinity, ...acks);
    const { manifest } = this.#client;
    const outline = (messages: string[], isAck: boolean) =>
      messages.map((hex) => outlineOf(hex, isAck, manifest?.input?.codec));
    assert.deepEqual(
      [outline(this.peer.sent.splice(0), false), outline(this.peer.datagrams.splice(0), true)],
      [outline(sent, false), outline(acks, true)],
    );
  }

  #compareReports({ reports }: Line, hasNewManifest: boolean): void {
    const read = reports.map(([type, index, name, value, ...rest]) =>
      ["change", "event", "replied"].includes(type)
        ? [type, index, name, this.#value(name as string, value ?? null)]
        : [type, index, name, value, ...rest].filter((part) => part !== undefined),
    );
    // The order holds within each type of report, but not among refusals, nor the entities that a new world drops.
    const rank = ([type, index]: unknown[]) =>
      `${String(type)} ${hasNewManifest || type === "refused" ? String(index) : ""}`;
    const byType = (all: unknown[][]) => [...all].sort((a, b) => rank(a).localeCompare(rank(b)));
    const others = read.filter(([type]) => type !== "change" && (type !== "ownership" || this.#hearsOfOwners));
    assert.deepEqual(byType(this.#reports.splice(0)), byType(others));

    // Rust reports each step, and this client what a message comes to.
    const changed = new Set<string>();
    const last = new Map(
      read
        .filter(([type]) => type === "change")
        .map((change) => [`${change[1] as number} ${change[2] as string}`, change]),
    );
    for (const [key, [, index, name, value]] of hasNewManifest ? [] : last) {
      const place = this.#place(index as number);
      changed.add(key);
      if (place && !this.#recoded.has(name as string)) assert.deepEqual([key, place.get(name as string)], [key, value]);
    }
    for (const key of hasNewManifest ? [] : this.#changes.keys()) {
      assert.ok(
        changed.has(key) || this.#recoded.has(key.slice(key.indexOf(" ") + 1)),
        `Rust reports no change of ${key}`,
      );
    }
    this.#changes.clear();
  }

  #compareState(changes: [number, Place | null][]): void {
    for (const [index, place] of changes) {
      if (place) this.#expected.set(index, { place, values: new Map(place.values), verified: new Map() });
      else this.#expected.delete(index);
    }
    const indexes = [-1, ...[...this.#client.entities()].map(({ index }) => index)];
    assert.deepEqual(new Set(indexes), new Set(this.#expected.keys()));
    for (const [index, { place, values, verified }] of this.#expected) {
      const entity = this.#place(index);
      const actual = entity?.values() ?? new Map<string, Value>();
      assert.deepEqual([index, entity?.className ?? null, entity?.owned ?? false], [index, place.class, place.owned]);
      for (const name of new Set([...actual.keys(), ...values.keys()])) {
        const value = actual.get(name) ?? null;
        if (this.#recoded.has(name) || Object.is(value, verified.get(name))) continue;
        assert.deepEqual([index, name, value], [index, name, this.#value(name, values.get(name) ?? null)]);
        verified.set(name, value);
      }
    }
  }

  /** Rust's values are equal if only the sign of a zero differs, so such a change is among its reports alone. */
  #noteChanges({ reports }: Line): void {
    for (const [type, index, name, value = null] of reports) {
      const expected = type === "change" && value !== null ? this.#expected.get(index as number) : undefined;
      if (!expected?.values.has(name as string)) continue;
      expected.values.set(name as string, value);
      expected.verified.delete(name as string);
    }
  }
}

/** All of a message but what each client may choose: the text of a Goodbye, and the time that an input was seen at. */
function outlineOf(hex: string, isAck: boolean, input: Codec | undefined): unknown {
  const reader = new Reader(fromHex(hex));
  const kind = isAck ? undefined : reader.uint(4);
  if (kind === Kind.goodbye) return ["goodbye", reader.uint(8)];
  if (!input || (!isAck && kind !== Kind.live)) return hex;
  const head = isAck && [
    reader.uint(16),
    reader.counter(),
    reader.flag() && [reader.counter(), reader.big(64), reader.number()],
  ];
  const length = Number(reader.number());
  const first = length && reader.counter();
  const values = Array.from({ length }, () => {
    reader.number();
    return reader.flag() ? null : readValue(reader, input);
  });
  return [head, first, values];
}
