import { readFileSync } from "node:fs";
import { Client, type Drop, type Entity, type Tick, type Options, type Value } from "../../src/index.js";
import type { Codec } from "../../src/wire/codec.js";
import { FEATURES, maskOf } from "../../src/wire/manifest.js";
import { fromHex, type Json, toHex, toJson } from "./json.js";

/** Reads a file of vectors. Whole numbers that a double does not hold become strings of digits. */
export function vectors(name: string): unknown {
  const text = readFileSync(new URL(`../../../../spec/vectors/${name}.json`, import.meta.url), "utf8");
  return JSON.parse(text.replace(/"(call|removals|tick|time)":(\d{16,})/g, '"$1":"$2"'));
}

export const featuresOf = (mask: number) => FEATURES.filter((feature) => maskOf([feature]) & mask);

export function codecOf(client: Client, name: string): Codec {
  return client.manifest?.byName.get(name)?.codec ?? { kind: "bool" };
}

export function varsOf(client: Client, values: Iterable<readonly [string, Value]>): Record<string, Json> {
  return Object.fromEntries([...values].map(([name, value]) => [name, toJson(codecOf(client, name), value)]));
}

/** The state as the vectors give it. */
export function stateOf(client: Client): Json {
  const vars = (entity: Entity | undefined) => varsOf(client, entity?.values() ?? []);
  return {
    globals: vars(client.globals),
    entities: Object.fromEntries([...client.entities()].map((entity) => [entity.index, vars(entity)])),
  };
}

/** A client with a clock that the test sets, on a transport that keeps what is sent. */
export class Peer {
  readonly client: Client;
  readonly sent: string[] = [];
  readonly datagrams: string[] = [];
  /** Milliseconds. */
  now = 0;

  constructor(options: Options = {}) {
    this.client = new Client({ now: () => this.now, ...options });
    this.open();
  }

  open(): void {
    this.client.open({
      name: "test",
      listen: () => undefined,
      send: (message) => this.sent.push(toHex(message)),
      sendDatagram: (datagram) => this.datagrams.push(toHex(datagram)),
      close: () => undefined,
    });
  }

  receive(...messages: (string | Uint8Array)[]): this {
    for (const message of messages) this.client.receive(typeof message === "string" ? fromHex(message) : message);
    return this;
  }

  receiveDatagram(hex: string, now: number): Tick | Drop {
    this.now = now;
    return this.client.receiveDatagram(fromHex(hex));
  }

  flush(now: number): void {
    this.now = now;
    this.client.flush();
  }
}
