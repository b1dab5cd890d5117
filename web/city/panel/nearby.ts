// The map of all that this client is sent, with the players and the secrets among it.

import { circle, fillRect, penOf } from "../draw/pen.js";
import { distance } from "../motion.js";
import type { Scene } from "../scene.js";
import type { Point } from "../types.js";
import { element, make, setText } from "./dom.js";

const ROWS = 3;

export function showNearby(scene: Scene): void {
  const { me, people, goods } = scene;
  const away = (at: Point) => distance(at, me.at);
  const nearestFirst = people.filter((person) => person !== me).sort((a, b) => away(a.at) - away(b.at));
  const players = nearestFirst.filter(({ isPlayer }) => isPlayer).slice(0, ROWS);
  const wanted = nearestFirst.filter(({ warrant }) => warrant !== null).slice(0, ROWS - 1);
  const stashes = goods.filter(({ item }) => item === "Contraband").map(({ at }) => away(at));

  setText("place", me.at.map((length) => Math.round(length / 100)).join(", "));
  const secrets = wanted.map(({ name, warrant }) => row(name, warrant ?? ""));
  if (stashes.length > 0) secrets.push(row("Nearest contraband", metres(Math.min(...stashes))));
  element("players", HTMLElement).replaceChildren(...players.map(({ name, at }) => row(name, metres(away(at)))));
  element("secrets", HTMLElement).replaceChildren(...secrets);
  drawMap(scene);
}

function row(left: string, right: string): HTMLElement {
  return make("li", make("span", left), make("span", right));
}

function metres(length: number): string {
  return `${Math.round(length / 100)} m`;
}

function drawMap({ plan, me, people, cars, goods }: Scene): void {
  const pen = penOf(element("map", HTMLCanvasElement));
  const { min, max } = plan.shore;
  const scale = pen.canvas.width / (max[0] - min[0]);
  pen.setTransform(scale, 0, 0, scale, -min[0] * scale, -min[1] * scale);
  fillRect(pen, plan.shore, "#11151d");
  for (const { kerb, is_park } of plan.blocks) fillRect(pen, kerb, is_park ? "#2c4a3a" : "#252d3b");
  for (const { walls } of plan.buildings) fillRect(pen, walls, "#394459", -50);
  for (const { at } of cars) circle(pen, at, 190, "#7fb4e6");
  for (const { at, item } of goods) if (item === "Contraband") circle(pen, at, 230, "#c792ff");
  for (const { at, warrant } of people) circle(pen, at, warrant ? 260 : 130, warrant ? "#ff6b5e" : "#dfe5ee");
  for (const { at, isPlayer } of people) if (isPlayer) circle(pen, at, 330, "#6fe3c1");
  circle(pen, me.at, 400, "#ffd166");
}
