// The program and a browser, for tests of its pages. CITYRP and CHROMIUM say where they are, if not in the usual places.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { type Browser, chromium } from "playwright-core";

export interface Served {
  /** The address that the program printed. */
  readonly url: string;
  /** Stops the program as Ctrl-C would, and gives its status. */
  stop(): Promise<number | null>;
}

/** Runs `cityrp` until it prints an http address. */
export async function serve(...options: string[]): Promise<Served> {
  const program = process.env.CITYRP ?? join(import.meta.dirname, "../../target/debug/cityrp");
  const child = spawn(program, options, { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill("SIGINT");
    await exited;
    return child.exitCode;
  };
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\/\/\S+/.exec(line)?.[0];
    if (url) return { url, stop };
  }
  throw new Error(`cityrp ended with the status ${String(await stop())}, and printed no address`);
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
}
