// Roofs: tiled ones with a ridge, and flat ones with what collects on them.

import { middleOf } from "../scene.js";
import type { Point, Rect } from "../types.js";
import type { Sky } from "./light.js";
import { box, circle, fillRect, lit, noise, type Pen, pick, polygon, type Rgb } from "./pen.js";

const TILES: [Rgb, ...Rgb[]] = [
  [200, 112, 82],
  [184, 96, 78],
  [104, 122, 146],
  [210, 140, 92],
  [96, 142, 134],
];
const FLATS: [Rgb, ...Rgb[]] = [
  [214, 206, 192],
  [176, 188, 200],
  [222, 200, 166],
];
const SHADOW = "rgb(24 28 66 / 22%)";

export function drawRoof(pen: Pen, walls: Rect, seed: number, sky: Sky): void {
  (noise(seed, 7) < 0.6 ? drawTiled : drawFlat)(pen, walls, seed, sky);
}

function drawTiled(pen: Pen, walls: Rect, seed: number, { light, slant }: Sky): void {
  const [[left, top], [right, bottom], [x, y]] = [walls.min, walls.max, middleOf(walls)];
  const hip = Math.min(right - left, bottom - top) * 0.42;
  const [north, south]: [Point, Point] = [
    [x, top + hip],
    [x, bottom - hip],
  ];
  const tile = (share: number) => lit(pick(TILES, seed, 1), light, share);
  fillRect(pen, walls, tile(1.1));
  polygon(pen, [[left, top], north, south, [left, bottom]], tile(0.95 + 0.25 * slant[0]));
  polygon(pen, [[right, top], north, south, [right, bottom]], tile(0.95 - 0.25 * slant[0]));
  polygon(pen, [[left, bottom], south, [right, bottom]], tile(0.76));

  Object.assign(pen, { strokeStyle: "rgb(40 20 20 / 9%)", lineWidth: 9 });
  for (let row = 0; row < 1; row += 1 / 8) {
    const [inX, inY] = [(x - left) * row, hip * row];
    pen.strokeRect(left + inX, top + inY, right - left - 2 * inX, bottom - top - 2 * inY);
  }
  const [chimneyX, chimneyY] = [x + (noise(seed, 2) < 0.5 ? -240 : 140), y - 200 + 300 * noise(seed, 3)];
  box(pen, chimneyX + 25, chimneyY + 30, 100, 130, SHADOW);
  box(pen, chimneyX, chimneyY, 100, 130, lit([214, 200, 182], light));
  box(pen, chimneyX + 25, chimneyY + 25, 50, 80, lit([70, 62, 60], light));
}

function drawFlat(pen: Pen, walls: Rect, seed: number, { light, night }: Sky): void {
  const colour = pick(FLATS, seed, 1);
  fillRect(pen, walls, lit(colour, light, 1.14));
  fillRect(pen, walls, lit(colour, light, 0.78), -36);
  fillRect(pen, { min: [walls.min[0] + 26, walls.min[1] + 26], max: walls.max }, lit(colour, light, 0.94), -36);

  const [x, y] = middleOf(walls);
  const flip = noise(seed, 2) < 0.5 ? 1 : -1;
  for (let fan = 0; fan < 1 + 2 * noise(seed, 3); fan++) {
    const [fanX, fanY] = [x + flip * (200 - 190 * fan), y - flip * 340];
    box(pen, fanX - 50, fanY - 45, 140, 140, SHADOW, 14);
    box(pen, fanX - 70, fanY - 70, 140, 140, lit([226, 228, 230], light), 14);
    circle(pen, [fanX, fanY], 48, lit([118, 126, 138], light));
    circle(pen, [fanX, fanY], 14, lit([226, 228, 230], light));
  }
  const [top, isGarden] = [y + flip * 170 - 170, noise(seed, 4) < 0.4];
  const glass = night > 0.3 ? "#f3d08a" : lit([132, 176, 204], light);
  box(pen, x - 230, top + 20, 500, 340, SHADOW, 10);
  box(pen, x - 250, top, 500, 340, lit(isGarden ? [150, 112, 78] : [232, 232, 228], light), 10);
  for (let pane = 0; pane < 6; pane++) {
    const fill = isGarden ? lit([104, 160, 88], light, 0.85 + 0.3 * noise(seed, pane)) : glass;
    box(pen, x - 230 + (pane % 3) * 160, top + 20 + (pane % 2) * 160, 140, 140, fill, isGarden ? 50 : 0);
  }
}
