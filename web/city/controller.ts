// Turns keys, or a pointer that is held down, into the input of one tick.

import { angleBetween, wrap } from "./motion.js";
import type { Body, Controls, Point } from "./types.js";

/** A pointer this near the player, in pixels, points nowhere. */
const DEAD_ZONE = 18;

export class Controller {
  readonly #held = new Set<string>();
  /** From the middle of the view, where the player is. */
  #pointer: Point | undefined;

  constructor(canvas: HTMLCanvasElement) {
    addEventListener("keydown", (event) => {
      if (!isForGame(event)) return;
      this.#held.add(event.code);
      // An arrow would also move a slider that has the focus.
      if (event.code.startsWith("Arrow") && event.target instanceof HTMLInputElement) this.#held.delete(event.code);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("blur", () => this.#held.clear());

    const point = ({ offsetX, offsetY, pointerId }: PointerEvent) => {
      if (!canvas.hasPointerCapture(pointerId)) return;
      this.#pointer = [offsetX - canvas.clientWidth / 2, offsetY - canvas.clientHeight / 2];
    };
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button === 0) canvas.setPointerCapture(event.pointerId);
      point(event);
    });
    canvas.addEventListener("pointermove", point);
    canvas.addEventListener("lostpointercapture", () => (this.#pointer = undefined));
  }

  read(body: Body, isDriving: boolean): Controls {
    if (this.#pointer && Math.hypot(...this.#pointer) > DEAD_ZONE) {
      const heading = headingOf(this.#pointer);
      const isBehind = Math.abs(angleBetween(body.heading, heading)) > 120;
      return { heading, pace: isDriving && isBehind ? "Back" : "Ahead" };
    }
    const x = this.#isHeld("KeyD", "ArrowRight") - this.#isHeld("KeyA", "ArrowLeft");
    const y = this.#isHeld("KeyS", "ArrowDown") - this.#isHeld("KeyW", "ArrowUp");
    if (!isDriving) return { heading: headingOf([x, y]), pace: x || y ? "Ahead" : "Still" };
    const heading = wrap(body.heading + 90 * x * Math.sign(body.speed));
    return { heading, pace: y < 0 ? "Ahead" : y > 0 ? "Back" : "Still" };
  }

  #isHeld(...codes: string[]): number {
    return Number(codes.some((code) => this.#held.has(code)));
  }
}

/** Not one that is typed into the chat, nor a shortcut of the browser. */
export function isForGame({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  return !(target instanceof HTMLInputElement && target.type === "text") && !ctrlKey && !metaKey && !altKey;
}

function headingOf([x, y]: Point): number {
  return wrap(Math.round((Math.atan2(y, x) * 180) / Math.PI));
}
