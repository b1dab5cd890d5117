// Goods, on the ground and in the bag.

import type { Item } from "../types.js";
import { box, circle, oval, type Pen, polygon } from "./pen.js";

/** Within 45 of the origin. */
export function drawItem(pen: Pen, item: Item): void {
  switch (item) {
    case "Bread":
      oval(pen, [0, 0], 42, 24, "#c9873d");
      for (const x of [-22, -4, 14]) box(pen, x, -13, 8, 26, "#f3d9a4", 4);
      return;
    case "Flowers":
      polygon(
        pen,
        [
          [-22, -6],
          [22, -6],
          [0, 42],
        ],
        "#4d9a5b",
      );
      for (const at of [
        [-19, -9],
        [19, -9],
        [0, -24],
      ] as const) {
        circle(pen, at, 16, "#f06f95");
        circle(pen, at, 6, "#ffe9a8");
      }
      return;
    case "Parcel":
      box(pen, -34, -28, 68, 56, "#b98a55", 5);
      box(pen, -6, -28, 12, 56, "#f0e2c0");
      return;
    case "Contraband":
      box(pen, -14, -36, 28, 16, "#5b3a8c", 6);
      box(pen, -38, -25, 76, 54, "#9a63e0", 9);
      box(pen, -38, -6, 76, 7, "#5b3a8c");
  }
}
