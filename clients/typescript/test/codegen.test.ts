// What `cityrp codegen` writes. `tsc` holds each value here to its generated type, and a real server holds the client to it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { test } from "node:test";

import { WebSocket } from "ws";

import { Bits, Client, connect, type Reports } from "../src/index.js";
import type { ClassName, Schema, Vars } from "./codegen/schema.js";

const TARGET = process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../../target");
/** `cargo build --package cityrp-cli` makes it. */
const PROGRAM = process.env.CITYRP ?? join(TARGET, "debug/cityrp");
const SCHEMA = join(import.meta.dirname, "codegen/schema.toml");

/** Each var as a trace sets it, and as the client reads it. */
const CASES: { [Name in keyof Vars]: [set: unknown, read: Vars[Name]] } = {
  class: [true, true],
  ["__proto__"]: [
    { ["__proto__"]: 7, "new\nline": true },
    { ["__proto__"]: 7, "new\nline": true },
  ],
  constructor: [null, "none"],
  "a.b": ["-5", -5n],
  a_b: [2, 2],
  aB: ["hi", Uint8Array.of(104, 105)],
  "1": [
    [1, 2, 3],
    [1, 2, 3],
  ],
  Schema: [
    [1, 2, 3],
    [1, 2, 3, 255],
  ],
  "*/ @ts-ignore /*": [{ $int: "9007199254740993" }, 9007199254740993n],
  "\"'`${x}\\": [
    [1, null],
    [1, null],
  ],
  "a\u2028b\u202e": [{ y: [1, 2] }, new Map([["y", [1, 2]]])],
  "价格🚪": [{ case: null }, { case: "case", value: null }],
  any: [{ $entity: 200 }, { tag: "entity", value: 200 }],
  table: [{ a: 1 }, new Map([["a", 1]])],
  custom: [{ $bits: "101" }, new Bits(Uint8Array.of(5), 3)],
  self: [200, 200],
  unset: [null, null],
};

/** Gives the first line that has these words in it. */
async function lineWith(words: string, input: Readable): Promise<string> {
  for await (const line of createInterface(input)) if (line.includes(words)) return line;
  throw new Error(`no line has ${words}`);
}

test("the committed types are what the program writes", () => {
  const written = execFileSync(PROGRAM, ["codegen", SCHEMA, "--lang", "typescript"], { encoding: "utf8" });
  assert.equal(written, readFileSync(SCHEMA.replace(/toml$/, "ts"), "utf8"));
});

test("a client reads and writes what the types say", { timeout: 60_000 }, async (t) => {
  const server = spawn(PROGRAM, ["serve", "--schema", SCHEMA, "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]);
  t.after(() => server.kill());
  const webSocket = (await lineWith("http://", server.stdout)).replace(/.*http/, "ws") + "ws";
  const client = new Client<Schema>();
  const next = <T extends keyof Reports>(type: T) =>
    new Promise<Reports<Schema>[T]>((resolve) => client.on(type, resolve));
  const connection = connect(client, { webSocket, WebSocket });
  t.after(() => {
    connection.close();
  });
  await next("bootstrapped");

  const className: ClassName = '*/ "class"';
  const vars = Object.fromEntries(Object.entries(CASES).map(([name, [set]]) => [name, set]));
  const send = (op: object) => server.stdin.write(`${JSON.stringify(op)}\n`);
  send({ op: "spawn", entity: 200, class: className });
  send({ op: "set", entity: 200, vars });
  send({ op: "set", vars: { yield: "done" } });
  const event = await next("event");
  assert.equal(event.value satisfies string | null, "done");
  // An event can come before the state of its flush, but a reply cannot.
  assert.equal((await client.request("await", "pie")).status, "refused");

  const entity = client.entity(200);
  assert.equal(entity?.className, className);
  for (const [name, [, read]] of Object.entries(CASES)) assert.deepEqual(entity.get(name as keyof Vars), read, name);
  assert.equal(entity.get("constructor").length + (entity.get("1")?.[2] ?? 0), 7);

  assert.equal((await client.command("delete", [1n, 2n ** 63n])).status, "handled");
  assert.match(await lineWith("command", server.stderr), /delete = \["1","9223372036854775808"\]/);
  assert.deepEqual(client.input({ turn: -3 })?.value, { turn: -3 });

  assert.throws(() => {
    // @ts-expect-error: no client is sent it
    client.set("server only", "x");
  }, RangeError);
  // @ts-expect-error: it is no member
  assert.throws(() => client.request("await", "soup"), RangeError);
  // @ts-expect-error: it is an event
  assert.throws(() => client.command("yield", "x"), RangeError);
  // @ts-expect-error: it has no such field
  assert.throws(() => client.input({ run: 1 }), RangeError);
});
