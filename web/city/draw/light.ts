// The sun by the time of day, and the lamps that take over from it.

import { holds } from "../motion.js";
import type { Scene } from "../scene.js";
import type { Point } from "../types.js";
import type { Camera } from "./camera.js";
import { fillRect, makePen, type Pen, type Rgb, turned } from "./pen.js";

export interface Sky {
  readonly light: Rgb;
  /** From 0 by day to 1. */
  readonly night: number;
  readonly shade: string;
  /** Where the shadow of a point falls, for each centimetre of its height. */
  readonly slant: Point;
}

const NOON: Rgb = [255, 255, 255];
const DUSK: Rgb = [255, 226, 196];
const NIGHT: Rgb = [112, 124, 178];
/** Light has no sharp edges, so it needs few pixels. */
const COARSENESS = 6;

const lightPen = makePen(1, 1);
const glow = makeGlow();

export function skyAt(minute: number): Sky {
  const hours = (minute - 13 * 60) / 60;
  const fromNoon = Math.abs(hours < -12 ? hours + 24 : hours);
  const ramp = (from: number, to: number) => Math.max(0, Math.min((fromNoon - from) / (to - from), 1));
  const night = ramp(6, 8);
  const light = mix(mix(NOON, DUSK, ramp(4, 6.5)), NIGHT, night);
  return { light, night, shade: `rgb(24 28 66 / ${0.3 * (1 - night)})`, slant: [hours * 0.085, 0.26] };
}

function mix(from: Rgb, to: Rgb, share: number): Rgb {
  const channel = (number: 0 | 1 | 2) => from[number] + (to[number] - from[number]) * share;
  return [channel(0), channel(1), channel(2)];
}

function makeGlow(): HTMLCanvasElement {
  const pen = makePen(64, 64);
  const gradient = pen.createRadialGradient(32, 32, 0, 32, 32, 32);
  gradient.addColorStop(0, "rgb(165 122 34)");
  gradient.addColorStop(0.45, "rgb(165 122 34 / 45%)");
  gradient.addColorStop(1, "rgb(165 122 34 / 0%)");
  pen.fillStyle = gradient;
  pen.fillRect(0, 0, 64, 64);
  return pen.canvas;
}

/** Lights all that has been drawn so far. What stands above the lamps is drawn afterwards. */
export function drawLight(pen: Pen, camera: Camera, { plan, me, cars }: Scene, sky: Sky, lamps: Point[]): void {
  if (sky.light.every((channel) => channel === 255)) return;
  const { clientWidth, clientHeight } = pen.canvas;
  Object.assign(lightPen.canvas, { width: 1 + clientWidth / COARSENESS, height: 1 + clientHeight / COARSENESS });
  camera.aim(lightPen);
  fillRect(lightPen, camera.bounds, `rgb(${sky.light.join(" ")})`, 100);

  Object.assign(lightPen, { globalCompositeOperation: "lighter", globalAlpha: sky.night });
  for (const [x, y] of lamps) lightPen.drawImage(glow, x - 750, y - 750, 1500, 1500);
  for (const { at, heading, isParked } of cars) {
    if (!isParked) turned(lightPen, at, heading, () => lightPen.drawImage(glow, 80, -260, 1000, 520));
  }
  for (const { room } of plan.buildings) if (holds(room, me.at, 40)) fillRect(lightPen, room, "rgb(143 125 77)");

  const { min, max } = camera.bounds;
  pen.globalCompositeOperation = "multiply";
  pen.drawImage(lightPen.canvas, min[0], min[1], max[0] - min[0], max[1] - min[1]);
  pen.globalCompositeOperation = "source-over";
}
