// Water, streets, pavements and parks.

import { holds } from "../motion.js";
import { middleOf, type Scene } from "../scene.js";
import type { Plan, Rect } from "../types.js";
import type { Camera } from "./camera.js";
import { box, circle, fillRect, noise, type Pen, pick, turned } from "./pen.js";

const ASPHALT = "#5c6577";
const PAINT = "#e9e6dc";
const PAVING = "#d8d4cc";
const PATH = "#e3d5b3";

export function drawGround(pen: Pen, camera: Camera, { plan, green }: Scene): void {
  const { min, max } = camera.bounds;
  if ([min, max].every((corner) => holds(plan.shore, corner, -3 * plan.pavement))) {
    fillRect(pen, camera.bounds, ASPHALT, 10);
  } else {
    fillRect(pen, camera.bounds, "#4d8fae", 10);
    fillRect(pen, plan.shore, "#63a3be", 260, 300);
    fillRect(pen, plan.shore, "#8a8478", 50, 90);
    fillRect(pen, plan.shore, PAVING, 0, 50);
    fillRect(pen, plan.shore, ASPHALT, -2 * plan.pavement, 500);
  }

  const blocks = plan.blocks.filter(({ kerb }) => camera.sees(middleOf(kerb), halfOf(kerb) + 2 * plan.kerb));
  for (const { kerb, is_park } of blocks) {
    drawPavement(pen, plan, kerb);
    if (is_park) turned(pen, middleOf(kerb), 0, () => drawPark(pen, halfOf(kerb) - plan.pavement));
    for (const side of [0, 90, 180, 270]) {
      const isGreen = green === (side % 180 === 0 ? "EastWest" : "NorthSouth");
      turned(pen, middleOf(kerb), side, () => drawMarkings(pen, plan, halfOf(kerb), isGreen));
    }
  }
}

export function halfOf({ min, max }: Rect): number {
  return (max[0] - min[0]) / 2;
}

function drawPavement(pen: Pen, { pavement }: Plan, kerb: Rect): void {
  fillRect(pen, kerb, "#485061", 14, 170);
  fillRect(pen, kerb, "#ebe8e1", 0, 160);
  fillRect(pen, kerb, PAVING, -24, 140);
  const [[left, top], size] = [kerb.min, 2 * halfOf(kerb)];
  pen.fillStyle = "#cbc6bc";
  for (let along = pavement / 2; along < size; along += pavement / 2) {
    pen.fillRect(left + along - 3, top + 24, 6, size - 48);
    pen.fillRect(left + 24, top + along - 3, size - 48, 6);
  }
  fillRect(pen, kerb, "#a8a296", -pavement);
}

/** The street above a block whose middle is the origin. Its near lane runs to the right. */
function drawMarkings(pen: Pen, { kerb, pavement }: Plan, half: number, isGreen: boolean): void {
  const [middle, stopLine] = [-half - kerb, half - pavement - 50];
  pen.fillStyle = PAINT;
  for (let across = 45; across < kerb - 60; across += 170) {
    for (const x of [-half + 50, half - pavement + 30]) pen.fillRect(x, middle + across, pavement - 80, 85);
  }
  pen.fillStyle = "#7a8394";
  pen.fillRect(-stopLine + 100, middle + 325, 2 * stopLine - 200, 8);
  pen.fillStyle = "#e6c875";
  for (let x = -1300; x < 1300; x += 400) pen.fillRect(x, middle - 7, 200, 14);
  box(pen, stopLine - 15, middle + 25, 30, 300, isGreen ? "#5fdc8f" : "#ff6b5e", 15);
}

function drawPark(pen: Pen, half: number): void {
  box(pen, -half, -half, 2 * half, 2 * half, "#5f9155", 60);
  box(pen, -half + 25, -half + 25, 2 * half - 50, 2 * half - 50, "#86b56c", 40);
  for (let tuft = 0; tuft < 90; tuft++) {
    const spot = (axis: number) => (2 * noise(tuft, axis) - 1) * (half - 120);
    circle(pen, [spot(0), spot(1)], 13, pick(["#76a75f", "#76a75f", "#f6efd9", "#f0b7c4"], tuft, 2));
  }
  box(pen, -half, -120, 2 * half, 240, PATH);
  box(pen, -120, -half, 240, 2 * half, PATH);
  const rings = [
    [620, PATH],
    [330, "#b9b2a2"],
    [295, "#6db3cf"],
    [190, "#8ac7dd"],
    [80, "#d6eef5"],
  ] as const;
  for (const [radius, colour] of rings) circle(pen, [0, 0], radius, colour);
  for (const side of [45, 135, 225, 315]) {
    turned(pen, [0, 0], side, () => {
      box(pen, 510, -100, 65, 200, "#a9774a", 10);
      box(pen, 560, -100, 18, 200, "#7c5433", 8);
    });
  }
}
