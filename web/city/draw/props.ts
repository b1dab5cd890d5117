// Trees and street lamps. They are only scenery, so the server knows nothing of them.

import { middleOf } from "../scene.js";
import type { Plan, Point } from "../types.js";
import type { Camera } from "./camera.js";
import { halfOf } from "./ground.js";
import type { Sky } from "./light.js";
import { circle, lit, noise, type Pen, pick, type Rgb } from "./pen.js";

const TREE_HEIGHT = 520;
const LAMP_HEIGHT = 450;
const LEAVES: [Rgb, ...Rgb[]] = [
  [74, 134, 80],
  [92, 150, 78],
  [62, 122, 86],
  [205, 146, 70],
];

export interface Tree {
  readonly at: Point;
  readonly radius: number;
  readonly seed: number;
}

/** The same places in each quarter of a block. */
function aroundBlock([x, y]: Point, places: Point[]): Point[] {
  return places.flatMap(([a, b]): Point[] => [
    [x + a, y + b],
    [x - b, y + a],
    [x - a, y - b],
    [x + b, y - a],
  ]);
}

export function treesOf({ blocks }: Plan, camera: Camera): Tree[] {
  const parks = blocks.filter(({ is_park }) => is_park);
  const places = parks.flatMap(({ kerb }) =>
    aroundBlock(middleOf(kerb), [
      [1150, 1120],
      [1180, 520],
      [540, 1160],
    ]),
  );
  const trees = places.map(([x, y], seed): Tree => {
    const at: Point = [x + 160 * noise(seed, 1) - 80, y + 160 * noise(seed, 2) - 80];
    return { at, radius: 190 + 90 * noise(seed), seed };
  });
  return trees.filter(({ at }) => camera.sees(at, 800));
}

export function lampsOf({ blocks }: Plan, camera: Camera): Point[] {
  const lamps = blocks.flatMap(({ kerb }) => {
    const edge = halfOf(kerb) - 45;
    return aroundBlock(middleOf(kerb), [
      [edge, 1250],
      [edge, -450],
    ]);
  });
  return lamps.filter((at) => camera.sees(at, 900));
}

export function traceTreeShadows(pen: Pen, trees: Tree[], { slant }: Sky): void {
  for (const { at, radius } of trees) {
    const [x, y] = [at[0] + slant[0] * TREE_HEIGHT, at[1] + slant[1] * TREE_HEIGHT];
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  }
}

export function drawTrees(pen: Pen, camera: Camera, trees: Tree[], { light }: Sky): void {
  for (const { at, radius, seed } of trees) {
    for (const [size, share, height] of [
      [1, 0.82, 1],
      [0.76, 1, 1.3],
      [0.42, 1.14, 1.6],
    ] as const) {
      const [x, y] = camera.lift(at, TREE_HEIGHT * height);
      const [reach, colour] = [radius * size, lit(pick(LEAVES, seed, 3), light, share)];
      for (let tuft = 0; tuft < 6; tuft++) {
        const angle = seed + size + (tuft * Math.PI) / 3;
        circle(pen, [x + 0.5 * reach * Math.cos(angle), y + 0.5 * reach * Math.sin(angle)], 0.55 * reach, colour);
      }
    }
  }
}

export function drawLamps(pen: Pen, camera: Camera, lamps: Point[], { light, night }: Sky): void {
  const iron = lit([58, 64, 76], light);
  Object.assign(pen, { strokeStyle: iron, lineWidth: 14, lineCap: "round" });
  for (const at of lamps) {
    const head = camera.lift(at, LAMP_HEIGHT);
    pen.beginPath();
    pen.moveTo(...at);
    pen.lineTo(...head);
    pen.stroke();
    circle(pen, head, 27, iron);
    circle(pen, head, 17, night > 0.1 ? "#fff2c4" : "#aab3bd");
  }
}
