// Shapes and colours on a canvas.

import type { Point, Rect } from "../types.js";

export type Pen = CanvasRenderingContext2D;
export type Rgb = readonly [number, number, number];

export function penOf(canvas: HTMLCanvasElement): Pen {
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  return pen;
}

export function makePen(width: number, height: number): Pen {
  return penOf(Object.assign(document.createElement("canvas"), { width, height }));
}

export function fillRect(pen: Pen, { min, max }: Rect, colour: string, grown = 0, radius = 0): void {
  box(pen, min[0] - grown, min[1] - grown, max[0] - min[0] + 2 * grown, max[1] - min[1] + 2 * grown, colour, radius);
}

export function box(pen: Pen, x: number, y: number, width: number, height: number, colour: string, radius = 0): void {
  pen.fillStyle = colour;
  if (radius === 0) {
    pen.fillRect(x, y, width, height);
  } else {
    pen.beginPath();
    pen.roundRect(x, y, width, height, radius);
    pen.fill();
  }
}

export function circle(pen: Pen, at: Point, radius: number, colour: string): void {
  oval(pen, at, radius, radius, colour);
}

export function oval(pen: Pen, [x, y]: Point, radiusX: number, radiusY: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, radiusX, radiusY, 0, 0, 2 * Math.PI);
  pen.fill();
}

/** Adds a closed shape to the pen's path. */
export function trace(pen: Pen, corners: readonly Point[]): void {
  for (const [number, [x, y]] of corners.entries()) pen[number === 0 ? "moveTo" : "lineTo"](x, y);
  pen.closePath();
}

export function polygon(pen: Pen, corners: readonly Point[], colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  trace(pen, corners);
  pen.fill();
}

/** Draws with the origin at `at`, and x along `heading`. */
export function turned(pen: Pen, [x, y]: Point, heading: number, draw: () => void): void {
  pen.save();
  pen.translate(x, y);
  pen.rotate((heading * Math.PI) / 180);
  draw();
  pen.restore();
}

/** A colour under a light, made lighter or darker by `share`. */
export function lit([red, green, blue]: Rgb, light: Rgb, share = 1): string {
  const channel = (own: number, falling: number) => Math.round((own * falling * share) / 255);
  return `rgb(${channel(red, light[0])} ${channel(green, light[1])} ${channel(blue, light[2])})`;
}

/** A number from 0 to 1 that looks random, and is the same for everyone. */
export function noise(a: number, b = 0): number {
  const mixed = Math.imul(a ^ Math.imul(b + 1, 0x9e3779b1), 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 0) / 2 ** 32;
}

export function pick<T>(choices: readonly [T, ...T[]], seed: number, salt = 0): T {
  return choices[Math.floor(noise(seed, salt) * choices.length)] ?? choices[0];
}
