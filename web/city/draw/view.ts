// Draws a scene, from the ground up.

import type { Scene } from "../scene.js";
import type { Line } from "../types.js";
import { Buildings } from "./buildings.js";
import { Camera } from "./camera.js";
import { Figures } from "./figures.js";
import { drawGround } from "./ground.js";
import { Labels } from "./labels.js";
import { drawLight, skyAt } from "./light.js";
import { type Pen, penOf } from "./pen.js";
import { drawLamps, drawTrees, lampsOf, traceTreeShadows, treesOf } from "./props.js";

export class View {
  readonly #pen: Pen;
  readonly #camera = new Camera();
  readonly #buildings = new Buildings();
  readonly #figures = new Figures();
  readonly #labels = new Labels();

  constructor(canvas: HTMLCanvasElement) {
    this.#pen = penOf(canvas);
  }

  speak(line: Line): void {
    this.#labels.speak(line);
  }

  draw(scene: Scene, elapsed: number): void {
    const [pen, camera, sky] = [this.#pen, this.#camera, skyAt(scene.minute)];
    fitPixels(pen.canvas);
    camera.follow(scene.me.at, scene.speed, pen.canvas, elapsed);
    camera.aim(pen);
    const [trees, lamps] = [treesOf(scene.plan, camera), lampsOf(scene.plan, camera)];
    this.#buildings.update(scene, camera, elapsed);

    drawGround(pen, camera, scene);
    // One path, so that shadows which overlap are no darker.
    pen.beginPath();
    this.#buildings.traceShadows(pen, sky);
    traceTreeShadows(pen, trees, sky);
    pen.fillStyle = sky.shade;
    pen.fill();
    this.#buildings.drawRooms(pen);
    this.#figures.draw(pen, camera, scene);
    drawLight(pen, camera, scene, sky, lamps);
    drawLamps(pen, camera, lamps, sky);
    this.#buildings.draw(pen, camera, scene, sky);
    drawTrees(pen, camera, trees, sky);
    this.#labels.draw(pen, camera, scene);
  }
}

function fitPixels(canvas: HTMLCanvasElement): void {
  const density = Math.min(devicePixelRatio, 2);
  const [width, height] = [Math.round(canvas.clientWidth * density), Math.round(canvas.clientHeight * density)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
