// `cityrp serve --web`, as someone who opens its page sees it.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import { launchBrowser, serve } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const SCHEMA = `var = [
  { name = "bell", codec = "string", no_sync = true },
  { name = "code", codec = "ushort", send = "filter" },
  { name = "label", codec = "string" },
  { name = "next", codec = "entity" },
  { name = "x", codec = "uint", unreliable = true, smooth = true },
  { name = "${MARKUP}", scope = "global", codec = "string" },
]`;

/** 5,000 crates, a hidden stash, and a van that drives and rings for five minutes. */
function* trace() {
  for (let entity = 1000; entity < 6000; entity++) {
    yield { op: "spawn", entity, class: "crate" };
    yield { op: "set", entity, vars: { label: `crate ${entity} of oats`, code: 47110 } };
  }
  yield { op: "spawn", entity: 300, class: "stash", hidden: true };
  yield { op: "spawn", entity: 200, class: MARKUP };
  yield { op: "set", entity: 200, vars: { label: MARKUP, next: 5999 } };
  yield { op: "set", vars: { [MARKUP]: MARKUP } };
  for (let tick = 1; tick < 3000; tick++) {
    yield { op: "set", entity: 200, vars: { x: tick, bell: MARKUP } };
    yield { op: "tick", time: tick / 10 };
  }
}

async function open(t: TestContext, ...options: string[]) {
  const served = await serve("serve", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0", ...options);
  t.after(() => served.stop());
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(served.url) || faults.push(request.url()));
  await page.goto(served.url);
  const see = (selector: string, hasText: string | RegExp) => page.locator(selector, { hasText }).first().waitFor();
  return { served, page, see, faults };
}

test("the inspector shows, searches and plots a large world", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "inspector"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "schema"), SCHEMA);
  writeFileSync(join(folder, "trace"), Array.from(trace(), (op) => JSON.stringify(op)).join("\n"));
  const { served, page, see, faults } = await open(
    t,
    "--schema",
    join(folder, "schema"),
    "--trace",
    join(folder, "trace"),
  );

  await see("#count", "5,002");
  assert.ok((await page.getByRole("option").count()) < 30);
  await see("#vars dt", MARKUP);
  await see("#events li", MARKUP);
  await see("#legend li", /^x[1-9]/);

  await page.getByRole("option").filter({ hasText: "#200" }).click();
  await see("#title", MARKUP);
  const x = page.locator("#vars > div", { hasText: "smooth" }).locator("dd");
  await x.filter({ hasNotText: new RegExp(`^${await x.innerText()}$`) }).waitFor();
  assert.equal(await page.locator("img").count(), 0);
  await page.getByRole("button", { name: "crate #5999" }).click();
  await see("#vars dd", "crate 5999 of oats");

  for (const [query, count] of Object.entries({ "OATS #234": 10, "47110": 0, "label=": 5001, stash: 0 })) {
    await page.getByRole("searchbox").fill(query);
    await see("#count", new RegExp(`^${count.toLocaleString("en")} of 5,002$`));
  }

  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360);
  assert.equal(await served.stop(), 0);
  await see("#status", "Reconnecting");
  assert.deepEqual(faults, []);
});

test("the inspector shows nothing until it is given the token", async (t) => {
  process.env.CITYRP_TOKEN = "open sesame";
  t.after(() => delete process.env.CITYRP_TOKEN);
  const { page, see, faults } = await open(t);
  const present = async (token: string) => {
    await page.getByLabel("Token").fill(token);
    await page.getByRole("button", { name: "Connect" }).click();
  };

  await present("open barley");
  await see("#refusal", "wrong");
  assert.equal(await page.locator(".row").count(), 0);
  await present("open sesame");
  await see(".row", "Baker");
  await page.reload();
  await see(".row", "Baker");
  assert.deepEqual(faults, []);
});
