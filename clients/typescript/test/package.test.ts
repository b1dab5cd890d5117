import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

const CITY = `
export interface Schema {
  vars: { "player.x": number; "player.money": number; "player.typing": boolean; "door.holder": number | null };
  events: { "player.said": string };
  commands: { "player.say": string };
  requests: { "door.buy": { request: number; reply: boolean } };
  input: number;
}`;

const TYPED = `
import { Client } from "cityrp-client";
import type { Schema } from "./city.js";
const client = new Client<Schema>();
export const money: number | undefined = client.me?.get("player.money");
export const bought: Promise<boolean> = client.request("door.buy", 5).then((answer) => answer.status === "replied" && answer.reply);
client.on("change", (change) => change.name === "player.money" && change.value.toFixed());
// @ts-expect-error
client.me?.get("player.mony");
// @ts-expect-error
client.command("player.say", 5);
// @ts-expect-error
client.input("left");`;

test("the packed file installs with no dependency, runs, and types a game and the README", (t) => {
  const folder = mkdtempSync(join(tmpdir(), "cityrp-package-"));
  t.after(() => {
    rmSync(folder, { recursive: true });
  });
  const run = (program: string, args: string[], cwd = folder) => execFileSync(program, args, { cwd, encoding: "utf8" });
  const packed = run("npm", ["pack", "--silent", "--pack-destination", folder], ROOT).trim();
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  run("npm", ["install", "--silent", "--offline", "--no-audit", `./${packed}`]);
  assert.deepEqual(
    readdirSync(join(folder, "node_modules")).filter((name) => !name.startsWith(".")),
    ["cityrp-client"],
  );

  const program =
    'import { Client } from "cityrp-client"; const c = new Client(); c.open(); c.receive(new Uint8Array(1)); console.log(c.closed.fault)';
  assert.equal(run(process.execPath, ["--input-type=module", "--eval", program]), "unknown_kind\n");

  const examples = [...readFileSync(join(ROOT, "README.md"), "utf8").matchAll(/```ts\n(.*?)```/gs)].map(
    ([, code]) => code,
  );
  assert.ok(examples.length > 2);
  const given = "declare function draw(...what: unknown[]): void;\n";
  const sources = { "city.ts": CITY, "typed.ts": TYPED, "readme.ts": given + examples.join("") };
  for (const [name, source] of Object.entries(sources)) writeFileSync(join(folder, name), source);
  const options = ["--noEmit", "--strict", "--target", "es2022", "--module", "nodenext", "--skipDefaultLibCheck"];
  run(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc"), ...options, ...Object.keys(sources)]);
});
