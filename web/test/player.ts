// A tab of the city, driven as a player would drive it.

import assert from "node:assert/strict";

import type { BrowserContext, Page } from "playwright-core";

export class Player {
  readonly page: Page;
  /** Script errors, and requests to any other server. */
  readonly faults: string[] = [];

  private constructor(page: Page, url: string) {
    this.page = page;
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.on("request", (request) => {
      if (new URL(request.url()).host !== new URL(url).host) this.faults.push(request.url());
    });
  }

  static async join(context: BrowserContext, url: string): Promise<Player> {
    const player = new Player(await context.newPage(), url);
    await player.page.goto(url);
    await player.sees("#money", "$");
    return player;
  }

  async text(selector: string): Promise<string> {
    return (await this.page.locator(selector).textContent()) ?? "";
  }

  /** Waits for some text. */
  async sees(selector: string, hasText: string | RegExp): Promise<void> {
    await this.page.locator(selector, { hasText }).waitFor({ state: "attached" });
  }

  /** In metres east and south. */
  async place(): Promise<number[]> {
    return (await this.text("#place")).split(",").map(Number);
  }

  /** Holds a key until something is so. */
  async hold(key: string, until: () => Promise<boolean>): Promise<void> {
    await this.page.keyboard.down(key);
    await eventually(`the end of holding ${key}`, until);
    await this.page.keyboard.up(key);
  }

  /** Takes short steps, so that a slow machine does not walk past the offer. */
  async walkTo(key: string, offer: string): Promise<void> {
    await eventually(offer, async () => {
      await this.page.keyboard.press(key, { delay: 70 });
      return (await this.text("#action")).includes(offer);
    });
  }

  async act(offer: string): Promise<void> {
    await this.sees("#action", offer);
    await this.page.keyboard.press("e");
  }

  async say(words: string): Promise<void> {
    await this.page.keyboard.press("Enter");
    await this.page.keyboard.insertText(words);
    await this.page.keyboard.press("Enter");
  }

  async spoilLink(latency: number, lossPercent: number): Promise<void> {
    for (const [slider, value] of [
      ["#latency", latency],
      ["#loss", lossPercent],
    ] as const) {
      await this.page.locator(slider).fill(String(value));
      await this.page.locator(slider).blur();
    }
  }
}

export async function eventually(what: string, isSo: () => Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 30_000; !(await isSo());) {
    assert.ok(Date.now() < deadline, `waited in vain for ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}
