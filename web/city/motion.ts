// One tick of walking or driving, step for step as in the server's motion.rs. It is all in integers.

import type { Body, Controls, Plan, Point, Rect } from "./types.js";

const STRIDE = 20;
const WALKER_RADIUS = 35;
const WALKER_TURN = 30;
export const TOP_SPEED = 60;
const TOP_REVERSE = 20;
const CAR_TURN = 4;
const CAR_RADIUS = 100;
const AXLE = 110;

type IsLocked = (building: number) => boolean;

export function walk(plan: Plan, body: Body, controls: Controls, isLocked: IsLocked): Body {
  if (controls.pace !== "Ahead") return body;
  const [x, y] = body.at;
  const [toX, toY] = ahead(body.at, controls.heading, STRIDE);
  const tries: Point[] = [
    [toX, toY],
    [toX, y],
    [x, toY],
  ];
  const at = tries.find((to) => canStep(plan, body.at, to, isLocked)) ?? body.at;
  return { at, heading: turn(body.heading, controls.heading, WALKER_TURN), speed: 0 };
}

export function drive(plan: Plan, body: Body, controls: Controls): Body {
  const speed = {
    Ahead: Math.min(body.speed + (body.speed < 0 ? 4 : 2), TOP_SPEED),
    Back: Math.max(body.speed - (body.speed > 0 ? 4 : 2), -TOP_REVERSE),
    Still: body.speed - Math.sign(body.speed),
  }[controls.pace];
  const heading = turn(body.heading, controls.heading, Math.min(divide(Math.abs(speed), 6), CAR_TURN));
  const at = ahead(body.at, heading, speed);
  const isClear = [AXLE, -AXLE].every((axle) => isOutdoors(plan, ahead(at, heading, axle), CAR_RADIUS));
  return isClear ? { at, heading, speed } : { ...body, speed: divide(-speed, 4) };
}

function canStep(plan: Plan, from: Point, to: Point, isLocked: IsLocked): boolean {
  return (
    holds(plan.shore, to, -WALKER_RADIUS) &&
    plan.buildings.every(({ walls, room, doorway }, number) => {
      if (!holds(walls, to, WALKER_RADIUS)) return true;
      const hasFloor = holds(room, to, -WALKER_RADIUS) || holds(doorway, to, 0);
      return hasFloor && (holds(walls, from, WALKER_RADIUS) || !isLocked(number));
    })
  );
}

function isOutdoors(plan: Plan, at: Point, radius: number): boolean {
  return holds(plan.shore, at, -radius) && !plan.buildings.some(({ walls }) => holds(walls, at, radius));
}

export function holds({ min, max }: Rect, [x, y]: Point, margin: number): boolean {
  return x >= min[0] - margin && x <= max[0] + margin && y >= min[1] - margin && y <= max[1] + margin;
}

function turn(heading: number, wanted: number, most: number): number {
  return wrap(heading + Math.max(-most, Math.min(angleBetween(heading, wanted), most)));
}

export function angleBetween(from: number, to: number): number {
  return wrap(to - from + 180) - 180;
}

export function wrap(degrees: number): number {
  return ((degrees % 360) + 360) % 360;
}

export function ahead([x, y]: Point, heading: number, length: number): Point {
  return [x + timesSine(length, heading + 90), y + timesSine(length, heading)];
}

function timesSine(length: number, angle: number): number {
  const degrees = wrap(angle);
  const product = (degrees % 180) * (180 - (degrees % 180));
  const divisor = 40_500 - product;
  const size = divide(4 * product * Math.abs(length) + divide(divisor, 2), divisor);
  return degrees < 180 === length > 0 ? size : -size;
}

/** As Rust divides integers: towards zero. */
function divide(a: number, b: number): number {
  return (a / b) | 0;
}

export function distance([x, y]: Point, [toX, toY]: Point): number {
  return Math.hypot(toX - x, toY - y);
}
