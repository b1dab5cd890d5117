// People, cars and goods.

import { distance } from "../motion.js";
import type { Car, Person, Scene } from "../scene.js";
import type { Point, Thing } from "../types.js";
import type { Camera } from "./camera.js";
import { drawItem } from "./items.js";
import { box, circle, oval, type Pen, pick, polygon, turned } from "./pen.js";

const SHADOW = "rgb(20 22 44 / 28%)";
const GLASS = "#2b3a4d";
const COATS = ["#d9594c", "#3f8fa8", "#e5a83e", "#5b9a67", "#8d68b3", "#f0ece2", "#e07fa0", "#46505f"] as const;
const SKINS = ["#f2c9a5", "#d9a377", "#a9714b", "#77492f"] as const;
const HAIRS = ["#2b2320", "#5a3a24", "#a8622d", "#d9b763", "#9c9c9c"] as const;
const PAINTS = ["#d94c45", "#f0b93f", "#3f86c9", "#eef0f2", "#49a58a", "#8d68b3", "#e6844a", "#a7b4c2"] as const;

export class Figures {
  /** Arms and legs swing by the distance walked, so they need no var. */
  readonly #gaits = new WeakMap<Thing, { at: Point; walked: number; swing: number }>();

  draw(pen: Pen, camera: Camera, { people, cars, goods }: Scene): void {
    const isSeen = ({ at }: { at: Point }) => camera.sees(at, 300);
    for (const { at, item } of goods.filter(isSeen)) {
      circle(pen, at, 62 + 5 * Math.sin(performance.now() / 250), "rgb(255 250 225 / 75%)");
      turned(pen, at, 0, () => drawItem(pen, item));
    }
    for (const car of cars.filter(isSeen)) drawCar(pen, car);
    for (const person of people.filter(isSeen)) if (!person.isDriving) drawPerson(pen, person, this.#swingOf(person));
  }

  #swingOf({ entity, at }: Person): number {
    const gait = this.#gaits.get(entity) ?? { at, walked: 0, swing: 0 };
    const step = distance(gait.at, at);
    const walked = gait.walked + Math.min(step, 6);
    const swing = step > 0.1 ? Math.sin(walked / 26) : gait.swing * 0.8;
    this.#gaits.set(entity, { at, walked, swing });
    return swing;
  }
}

function drawPerson(pen: Pen, { at, heading, look, isPolice }: Person, swing: number): void {
  circle(pen, [at[0] + 10, at[1] + 12], 40, SHADOW);
  turned(pen, at, heading, () => {
    const coat = isPolice ? "#2f62d6" : pick(COATS, look);
    for (const side of [-1, 1]) {
      oval(pen, [6 + 28 * swing * side, 15 * side], 19, 11, "#2c2f38");
      circle(pen, [4 - 26 * swing * side, 40 * side], 10, pick(SKINS, look, 1));
      oval(pen, [-13 * swing * side, 37 * side], 17, 12, coat);
    }
    oval(pen, [-2, 0], 24, 41, coat);
    circle(pen, [7, 0], 19, isPolice ? "#e9eef8" : pick(SKINS, look, 1));
    circle(pen, [1, 0], 20, isPolice ? "#18295c" : pick(HAIRS, look, 2));
  });
}

function drawCar(pen: Pen, { at, heading, paint, isParked }: Car): void {
  turned(pen, [at[0] + 18, at[1] + 22], heading, () => box(pen, -215, -98, 430, 196, SHADOW, 60));
  turned(pen, at, heading, () => {
    const colour = pick(PAINTS, paint);
    for (const x of [-165, 90]) box(pen, x, -101, 76, 202, "#20232b", 14);
    box(pen, 52, -112, 22, 224, colour, 10);
    box(pen, -210, -94, 420, 188, colour, 52);
    box(pen, 105, -52, 85, 104, "rgb(255 255 255 / 14%)", 24);
    box(pen, -152, -78, 250, 156, GLASS, 40);
    polygon(
      pen,
      [
        [88, -52],
        [92, 0],
        [48, 34],
        [48, -30],
      ],
      "rgb(255 255 255 / 18%)",
    );
    box(pen, -112, -66, 152, 132, colour, 22);
    box(pen, -112, -66, 152, 132, "rgb(255 255 255 / 12%)", 22);
    for (const y of [-76, 36]) {
      box(pen, 186, y, 18, 40, isParked ? "#c9ccd1" : "#fff6cf", 9);
      box(pen, -208, y, 14, 40, isParked ? "#8c3530" : "#ff5145", 7);
    }
  });
}
