// Looking straight down on the player. What is tall leans away from the middle.

import { holds, TOP_SPEED } from "../motion.js";
import type { Point, Rect } from "../types.js";
import type { Pen } from "./pen.js";

const HEIGHT = 13_000;
/** From the middle of the view to a corner. It stays within what the server sends. */
const SIGHT = { onFoot: 3800, atSpeed: 4700 };
/** Pixels to a centimetre, below which a small screen shows less instead. */
const LEAST_SCALE = 0.17;

export class Camera {
  #at: Point = [0, 0];
  #sight = SIGHT.onFoot;
  #scale = 1;
  #half: Point = [0, 0];

  get at(): Point {
    return this.#at;
  }

  /** Pixels to a centimetre. */
  get scale(): number {
    return this.#scale;
  }

  follow(at: Point, speed: number, { clientWidth, clientHeight }: HTMLCanvasElement, elapsed: number): void {
    const wanted = SIGHT.onFoot + ((SIGHT.atSpeed - SIGHT.onFoot) * Math.abs(speed)) / TOP_SPEED;
    this.#sight += (wanted - this.#sight) * (1 - Math.exp(-elapsed / 900));
    const onFoot = Math.max(Math.hypot(clientWidth, clientHeight) / 2 / SIGHT.onFoot, LEAST_SCALE);
    this.#scale = (onFoot * SIGHT.onFoot) / this.#sight;
    this.#half = [clientWidth / 2 / this.#scale, clientHeight / 2 / this.#scale];
    this.#at = at;
  }

  /** Has the pen draw in the city's own lengths, however many pixels its canvas has. */
  aim(pen: Pen): void {
    const { width, height } = pen.canvas;
    const [x, y] = [width / 2 / this.#half[0], height / 2 / this.#half[1]];
    pen.setTransform(x, 0, 0, y, width / 2 - this.#at[0] * x, height / 2 - this.#at[1] * y);
  }

  get bounds(): Rect {
    const [[x, y], [halfX, halfY]] = [this.#at, this.#half];
    return { min: [x - halfX, y - halfY], max: [x + halfX, y + halfY] };
  }

  sees(at: Point, margin: number): boolean {
    return holds(this.bounds, at, margin);
  }

  /** Where on the ground a point at some height appears. */
  lift([x, y]: Point, height: number): Point {
    return [x + ((x - this.#at[0]) * height) / HEIGHT, y + ((y - this.#at[1]) * height) / HEIGHT];
  }

  /** Draws on a level at some height. */
  raised(pen: Pen, height: number, draw: () => void): void {
    pen.save();
    pen.translate(...this.lift([0, 0], height));
    pen.scale(1 + height / HEIGHT, 1 + height / HEIGHT);
    draw();
    pen.restore();
  }
}
