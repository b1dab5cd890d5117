// The inside of a building.

import { middleOf } from "../scene.js";
import type { Building } from "../types.js";
import { halfOf } from "./ground.js";
import { box, circle, fillRect, type Pen, pick, turned } from "./pen.js";

export function drawRoom(pen: Pen, { walls, room, doorway, facing }: Building, seed: number): void {
  const [halfWidth, halfDepth] = [halfOf(room), (room.max[1] - room.min[1]) / 2];
  fillRect(pen, walls, "#4a3f3c");
  fillRect(pen, room, "#d2a877");
  pen.fillStyle = "#c29868";
  for (let x = room.min[0] + 70; x < room.max[0]; x += 70) pen.fillRect(x, room.min[1], 6, 2 * halfDepth);
  turned(pen, middleOf(doorway), facing, () => box(pen, -42, -100, 44, 200, "#e6d3b0"));

  // The door is to the right.
  turned(pen, middleOf(room), facing, () => {
    const cloth = pick(["#b5524c", "#4f7aa6", "#5d9178", "#8a6aa8"], seed);
    box(pen, -260, -200, 520, 400, cloth, 16);
    box(pen, -225, -165, 450, 330, "rgb(255 255 255 / 18%)", 8);
    box(pen, -halfDepth + 10, -170, 115, 340, "#47566b", 24);
    for (const y of [-145, 5]) box(pen, -halfDepth + 45, y, 80, 140, "#66788f", 16);
    box(pen, -200, halfWidth - 60, 400, 60, "#7c5433");
    for (const y of [-halfWidth + 80, halfWidth - 80]) {
      circle(pen, [-halfDepth + 80, y], 55, "#4d8a56");
      circle(pen, [-halfDepth + 72, y - 8], 30, "#6fa968");
    }
  });
}
