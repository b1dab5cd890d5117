// The inspector of `cityrp serve --web`: an ordinary client that shows what it is sent.

import type { Entity } from "cityrp-client";

import { Detail } from "./detail.js";
import { find, setText } from "./dom.js";
import { EventLog } from "./events.js";
import { EntityList } from "./list.js";
import { Matches } from "./matches.js";
import { Plot } from "./plot.js";
import { Rates } from "./rates.js";
import { join } from "./session.js";
import { countText, isGlobals } from "./text.js";

/** Faster than this, nobody can read a number. */
const DRAW_MS = 100;

const [search, pause] = [find("search", HTMLInputElement), find("pause", HTMLButtonElement)];
const [facts, count] = [find("facts", HTMLElement), find("count", HTMLElement)];

const client = join();
const [matches, rates] = [new Matches(client), new Rates()];
const [list, detail] = [new EntityList(find("entities", HTMLElement), choose), new Detail(client, choose)];
const [plot, events] = [new Plot(), new EventLog(client)];
let chosen: Entity | undefined;
let isPaused = false;

function choose(entity: Entity): void {
  chosen = entity;
  drawWorld();
}

function drawWorld(): void {
  const [entities, shown] = [matches.update(), chosen ?? client.globals];
  list.draw(entities, shown);
  if (shown) detail.draw(shown);
  const found = entities.length - Number(entities[0] !== undefined && isGlobals(entities[0]));
  const rest = matches.isComplete ? ` of ${countText([...client.entities()].length)}` : " so far";
  setText(count, countText(found) + (matches.isSearching ? rest : ""));
}

function draw(): void {
  if (!isPaused) {
    drawWorld();
    plot.draw(rates.seconds);
    events.draw();
  }
  setTimeout(draw, isPaused || matches.isComplete ? DRAW_MS : 0);
}

function setPaused(paused: boolean): void {
  isPaused = paused;
  pause.ariaPressed = String(paused);
}

function describeServer(): void {
  const { manifest, features } = client;
  if (!manifest) return;
  const parts = [
    `joined as player ${manifest.ownIndex}`,
    `${countText(manifest.vars.length)} vars`,
    features.join(", "),
  ];
  setText(facts, parts.filter(Boolean).join(" · "));
}

client.on("reloaded", describeServer);
client.on("ready", () => {
  chosen = undefined;
  describeServer();
  rates.skip();
});
search.addEventListener("input", () => {
  matches.search(search.value);
  setPaused(false);
  drawWorld();
});
pause.addEventListener("click", () => setPaused(!isPaused));

// A join sends the whole world at once, which would flatten the plot for a minute.
setInterval(() => client.bootstrapped && rates.read(client.traffic, performance.now()), 1000);
draw();
