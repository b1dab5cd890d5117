// Buildings from outside. The one that the player is in fades away, to show its room.

import { holds } from "../motion.js";
import { type Door, middleOf, type Scene } from "../scene.js";
import type { Building, Point } from "../types.js";
import type { Camera } from "./camera.js";
import type { Sky } from "./light.js";
import { box, lit, noise, type Pen, pick, polygon, type Rgb, trace, turned } from "./pen.js";
import { drawRoof } from "./roofs.js";
import { drawRoom } from "./rooms.js";

const STOREY = 300;
const FADE_MS = 200;
const WALLS: [Rgb, ...Rgb[]] = [
  [196, 120, 96],
  [226, 204, 168],
  [170, 182, 190],
  [214, 168, 112],
  [158, 108, 98],
];

interface InView {
  readonly building: Building;
  readonly number: number;
  readonly opacity: number;
}

export class Buildings {
  readonly #opacities = new Map<number, number>();
  /** The farthest first, since each leans over those behind it. */
  #inView: InView[] = [];

  update({ plan, me }: Scene, camera: Camera, elapsed: number): void {
    const all = plan.buildings.map((building, number) => {
      const change = (holds(building.walls, me.at, 0) ? -elapsed : elapsed) / FADE_MS;
      const opacity = Math.max(0, Math.min((this.#opacities.get(number) ?? 1) + change, 1));
      this.#opacities.set(number, opacity);
      return { building, number, opacity };
    });
    const away = ({ building: { walls } }: InView) => {
      const along = (axis: 0 | 1) => Math.max(walls.min[axis] - me.at[axis], me.at[axis] - walls.max[axis], 0);
      return along(0) + along(1);
    };
    this.#inView = all.filter(({ building }) => camera.sees(middleOf(building.walls), 1800));
    this.#inView.sort((a, b) => away(b) - away(a));
  }

  traceShadows(pen: Pen, { slant }: Sky): void {
    for (const { walls, storeys } of this.#inView.map(({ building }) => building)) {
      const [x, y] = [slant[0] * storeys * STOREY, slant[1] * storeys * STOREY];
      const [[left, top], [right, bottom]] = [walls.min, walls.max];
      const east: Point[] = x > 0 ? [[right + x, top + y]] : [[right, bottom]];
      const west: Point[] = x > 0 ? [[left, bottom]] : [[left + x, top + y]];
      trace(pen, [[left, top], [right, top], ...east, [right + x, bottom + y], [left + x, bottom + y], ...west]);
    }
  }

  drawRooms(pen: Pen): void {
    for (const { building, number, opacity } of this.#inView) if (opacity < 1) drawRoom(pen, building, number);
  }

  draw(pen: Pen, camera: Camera, { doors, me }: Scene, sky: Sky): void {
    for (const { building, number, opacity } of this.#inView) {
      pen.globalAlpha = opacity;
      drawWalls(pen, camera, building, number, sky);
      pen.globalAlpha = Math.max(opacity, 0.4);
      camera.raised(pen, STOREY - 40, () => drawAwning(pen, building, awningOf(doors.get(number), me.name), sky));
      pen.globalAlpha = opacity;
      camera.raised(pen, building.storeys * STOREY, () => drawRoof(pen, building.walls, number, sky));
    }
    pen.globalAlpha = 1;
  }
}

function drawWalls(pen: Pen, camera: Camera, { walls, storeys, facing }: Building, number: number, sky: Sky): void {
  const [[left, top], [right, bottom], [x, y]] = [walls.min, walls.max, camera.at];
  const sides: { isSeen: boolean; from: Point; to: Point; heading: number; share: number }[] = [
    { isSeen: y < top, from: [left, top], to: [right, top], heading: 270, share: 1 },
    { isSeen: x > right, from: [right, top], to: [right, bottom], heading: 0, share: 0.7 },
    { isSeen: y > bottom, from: [left, bottom], to: [right, bottom], heading: 90, share: 0.8 },
    { isSeen: x < left, from: [left, top], to: [left, bottom], heading: 180, share: 0.9 },
  ];
  for (const { from, to, heading, share } of sides.filter(({ isSeen }) => isSeen)) {
    /** A part of this wall, between two shares of its length and two storeys. */
    const patch = (start: number, end: number, low: number, high: number, colour: string) => {
      const on = (along: number, storey: number) =>
        camera.lift([from[0] + (to[0] - from[0]) * along, from[1] + (to[1] - from[1]) * along], storey * STOREY);
      polygon(pen, [on(start, low), on(end, low), on(end, high), on(start, high)], colour);
    };
    patch(0, 1, 0, storeys, lit(pick(WALLS, number), sky.light, share));
    for (let window = 0; window < 5 * storeys; window++) {
      const [start, storey] = [0.05 + (window % 5) * 0.2, Math.floor(window / 5)];
      const isLit = noise(number * 64 + window, heading) < 0.6 * sky.night;
      const glass = isLit ? "#ffdc8c" : lit([72, 96, 122], sky.light, share);
      if (window === 2 && heading === facing) patch(0.43, 0.57, 0, 0.8, lit([70, 48, 38], sky.light));
      else patch(start, start + 0.1, storey + 0.25, storey + 0.75, glass);
    }
  }
}

/** Green is for sale, red is locked, gold is the player's and blue another's. */
function awningOf(door: Door | undefined, myName: string): Rgb {
  if (door?.isLocked) return [222, 76, 66];
  if (!door?.holder) return [62, 150, 118];
  return door.holder === myName ? [240, 184, 58] : [76, 122, 206];
}

function drawAwning(pen: Pen, { doorway, facing }: Building, colour: Rgb, { light }: Sky): void {
  turned(pen, middleOf(doorway), facing, () => {
    for (let stripe = 0; stripe < 7; stripe++) {
      box(pen, -10, stripe * 36 - 126, 95, 37, lit(stripe % 2 ? [248, 244, 234] : colour, light), 12);
    }
  });
}
