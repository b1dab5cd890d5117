import assert from "node:assert/strict";
import { after, test, type TestContext } from "node:test";

import type { BrowserContextOptions } from "playwright-core";

import { eventually, Player } from "./player.js";
import { launchBrowser, serve } from "./support.js";

const browser = await launchBrowser();
after(() => browser.close());

async function city(t: TestContext, options: BrowserContextOptions = { viewport: { width: 800, height: 640 } }) {
  const [server, context] = [await serve("demo", "--web", "127.0.0.1:0"), await browser.newContext(options)];
  t.after(async () => {
    await context.close();
    assert.equal(await server.stop(), 0);
  });
  return { server, context };
}

for (const transport of ["WebTransport", "WebSocket"]) {
  test(`two tabs play over ${transport}`, async (t) => {
    const { server, context } = await city(t);
    // The page must fall back by itself.
    if (transport === "WebSocket") await context.addInitScript("delete globalThis.WebTransport");
    const [ada, bo] = [await Player.join(context, server.url), await Player.join(context, server.url)];
    assert.deepEqual([await ada.text("#name"), await bo.text("#name")], ["Ada", "Bo"]);
    assert.deepEqual([await ada.text("#transport"), await bo.text("#transport")], [transport, transport]);

    await t.test("a purchase is answered", async () => {
      const price = Number(/\d+/.exec(await ada.text("#action")));
      await ada.act("Buy this door");
      await ada.sees("#answer", "The door is yours");
      await ada.sees("#money", `$${300 - price}`);
      await ada.act("Lock your door");
      await ada.sees("#action", "Unlock your door");
    });

    await t.test("one sees the other move", async () => {
      const gap = async () => Number(/Bo(\d+) m/.exec(await ada.text("#players"))?.[1]);
      const before = await gap();
      await bo.hold("d", async () => (await gap()) >= before + 5);
    });

    await t.test("a secret shows for only one", async () => {
      await bo.page.click("#job");
      await bo.sees("#secrets", "Nearest contraband");
      await bo.say("on duty");
      await ada.sees("#lines", "on duty");
      assert.equal(await ada.text("#secrets"), "");
      await bo.page.click("#job");
      await bo.sees("#secrets", /^$/);
    });

    await t.test("markup in chat shows as text", async () => {
      const markup = `<img src="x" onerror="document.title='hacked'"><b>&amp;</b>`;
      await ada.say(markup);
      await bo.sees("#lines", markup);
      assert.equal(await bo.page.locator("#lines img, #lines bdi *").count(), 0);
    });

    await t.test("datagrams are taken, where the transport has them", async () => {
      if (transport === "WebSocket") return ada.sees("#datagrams", "none sent");
      // A client that dropped them would still play, since the server then falls back on the stream.
      // One that is acknowledged late counts as lost too, so a busy machine gets several tries.
      const counts = async () => (await ada.text("#datagrams")).split(" of ").map(Number);
      await eventually("a hundred datagrams, of which few are lost", async () => {
        const [lostBefore = 0, sentBefore = 0] = await counts();
        await eventually("a hundred datagrams", async () => ((await counts())[1] ?? 0) >= sentBefore + 100);
        return ((await counts())[0] ?? Infinity) - lostBefore < 20;
      });
    });

    await t.test("a reload rejoins as the same player", async () => {
      const money = await ada.text("#money");
      await ada.page.reload();
      await ada.sees("#action", "Unlock your door");
      await ada.sees("#money", money);
      assert.deepEqual([await ada.text("#name"), await ada.text("#transport")], ["Ada", transport]);
      await bo.sees("#players", /^Ada\d+ m$/);
    });

    await t.test("at 150 ms and 5% loss, walking and driving are predicted", async () => {
      await bo.page.close();
      await ada.spoilLink(150, 5);
      await eventually("the round trip", async () => parseInt(await ada.text("#round-trip")) >= 150);
      await ada.walkTo("s", "Drive this car");
      assert.equal(await ada.text("#corrections"), "0");
      await ada.act("Drive this car");
      await ada.sees("#action", "Get out");
      const [[start = 0], corrections] = [await ada.place(), await ada.text("#corrections")];
      await ada.hold("w", async () => ((await ada.place())[0] ?? start) < start - 20);
      assert.equal(await ada.text("#corrections"), corrections);
    });

    assert.deepEqual([...ada.faults, ...bo.faults], []);
  });
}

test("a phone plays by pointing, and is told when the server stops", async (t) => {
  const { server, context } = await city(t, { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true });
  const ada = await Player.join(context, server.url);
  await ada.page.tap("#action");
  await ada.sees("#answer", "The door is yours");

  const [[start = 0], screen] = [await ada.place(), await context.newCDPSession(ada.page)];
  await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: 300, y: 320 }] });
  await eventually("a walk to the east", async () => ((await ada.place())[0] ?? start) > start + 3);
  await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });

  await ada.page.tap("#toggle");
  assert.ok(await ada.page.isVisible("#latency"));
  assert.equal(await ada.page.evaluate(() => document.documentElement.scrollWidth), 360);
  await server.stop();
  await ada.sees("#status", "Disconnected");
  assert.deepEqual(ada.faults, []);
});
