// The city's page. Its server is in cityrp-cli/src/game/, and docs/browser.md is a guide to both.

import { Client } from "cityrp-client";

import { actionAt } from "./actions.js";
import { join, token } from "./connection.js";
import { Controller } from "./controller.js";
import { View } from "./draw/view.js";
import { element } from "./panel/dom.js";
import { Panel } from "./panel/panel.js";
import { Prediction } from "./prediction.js";
import { sceneOf } from "./scene.js";
import type { Game } from "./types.js";

const SLOW_FRAME_MS = 25;

const client: Game = new Client({ credentials: token() });
const conditions = { latency: 0, loss: 0 };
const canvas = element("view", HTMLCanvasElement);
const controller = new Controller(canvas);
const prediction = new Prediction(client);
const view = new View(canvas);
const panel = new Panel(client, join(client, conditions), conditions);

client.on("event", ({ value }) => value && view.speak(value));

let lastFrame = performance.now();

function frame(now: number): void {
  setTimeout(restAfter, 0, performance.now());
  // A tab that was hidden does not make up for the time.
  const elapsed = Math.max(0, Math.min(now - lastFrame, 250));
  lastFrame = now;

  const body = prediction.advance(elapsed, (current, isDriving) => controller.read(current, isDriving));
  client.flush();
  const scene = body && sceneOf(client, body);
  if (!scene) return;
  view.draw(scene, elapsed);
  panel.show(scene, actionAt(client, scene), prediction.corrections);
}

/** Frames that follow on without a break would keep the browser from handing over datagrams. */
function restAfter(frameBegan: number): void {
  const busy = performance.now() - frameBegan;
  if (busy < SLOW_FRAME_MS) requestAnimationFrame(frame);
  else setTimeout(() => requestAnimationFrame(frame), Math.min(busy / 2, 100));
}

requestAnimationFrame(frame);
