// Moves the player at once, and keeps that in line with the server.

import { angleBetween, distance, drive, walk } from "./motion.js";
import type { Body, Controls, Game, Thing } from "./types.js";

const TICK_MS = 1000 / 30;
/** A wrong prediction fades from view at this rate, in place of a jump. */
const FADE_MS = 90;

export class Prediction {
  readonly #client: Game;
  /** Where the last input leaves the player, or its car, and where the one before did. */
  #current: Body | undefined;
  #previous: Body | undefined;
  #car: Thing | undefined;
  #error = { x: 0, y: 0 };
  #sinceTick = 0;
  #corrections = 0;

  constructor(client: Game) {
    this.#client = client;
    client.on("ready", () => (this.#current = this.#previous = undefined));
    client.on("bootstrapped", () => this.#reconcile());
    client.on("reconcile", () => this.#reconcile());
  }

  /** How often the server has disagreed. */
  get corrections(): number {
    return this.#corrections;
  }

  /** Makes the inputs that are due, and returns the body to draw. */
  advance(elapsed: number, read: (body: Body, isDriving: boolean) => Controls): Body | undefined {
    if (!this.#current) return undefined;
    for (this.#sinceTick += elapsed; this.#sinceTick >= TICK_MS; this.#sinceTick -= TICK_MS) {
      const input = this.#client.input(read(this.#current, this.#car !== undefined));
      this.#previous = this.#current;
      if (input) this.#current = this.#step(this.#current, input.value);
    }
    const fade = Math.exp(-elapsed / FADE_MS);
    this.#error = { x: this.#error.x * fade, y: this.#error.y * fade };
    return this.#blend(this.#previous ?? this.#current, this.#current, this.#sinceTick / TICK_MS);
  }

  /** Starts from the server's word, and repeats the inputs that it has yet to apply. */
  #reconcile(): void {
    const { me, bootstrapped, pendingInputs } = this.#client;
    if (!me || !bootstrapped) return;
    const car = this.#client.entity(me.get("citizen.car"));
    const hasChangedSeat = car !== this.#car;
    this.#car = car;

    const mover = car ?? me;
    const told = { at: mover.get("body.at"), heading: mover.get("body.heading"), speed: mover.get("body.speed") };
    const body = pendingInputs.reduce<Body>((before, { value }) => this.#step(before, value), told);
    const [guess, previous] = [this.#current, this.#previous];
    this.#current = body;
    if (!guess || !previous || distance(guess.at, body.at) === 0) return;

    const [x, y] = [guess.at[0] - body.at[0], guess.at[1] - body.at[1]];
    this.#error = { x: this.#error.x + x, y: this.#error.y + y };
    this.#previous = { ...previous, at: [previous.at[0] - x, previous.at[1] - y] };
    if (!hasChangedSeat) this.#corrections++;
  }

  #step(body: Body, controls: Controls): Body {
    const plan = this.#client.globals?.get("city.plan");
    if (!plan) return body;
    return this.#car ? drive(plan, body, controls) : walk(plan, body, controls, (number) => this.#isLocked(number));
  }

  #isLocked(building: number): boolean {
    return [...this.#client.entities()].some(
      (door) => door.get("door.locked") && door.get("door.building") === building,
    );
  }

  #blend(from: Body, to: Body, share: number): Body {
    const along = (axis: 0 | 1) => from.at[axis] + (to.at[axis] - from.at[axis]) * share;
    const heading = from.heading + angleBetween(from.heading, to.heading) * share;
    return { at: [along(0) + this.#error.x, along(1) + this.#error.y], heading, speed: to.speed };
  }
}
