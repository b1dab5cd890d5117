// Names, warrants and speech, above everything else.

import { middleOf, type Scene } from "../scene.js";
import type { Line, Point } from "../types.js";
import type { Camera } from "./camera.js";
import { box, type Pen } from "./pen.js";

const SPEECH_MS = 6000;
const SPEECH_LETTERS = 40;
const DARK = "#151a24";

export class Labels {
  readonly #speech = new Map<string, string>();

  speak({ name, text }: Line): void {
    const shown = text.length > SPEECH_LETTERS ? `${text.slice(0, SPEECH_LETTERS)}…` : text;
    this.#speech.set(name, shown);
    setTimeout(() => this.#speech.get(name) === shown && this.#speech.delete(name), SPEECH_MS);
  }

  draw(pen: Pen, camera: Camera, { plan, me, people, doors }: Scene): void {
    /** `rise` is in pixels, so that text keeps its size. */
    const tag = (at: Point, rise: number, text: string, ink: string, paper: string) => {
      if (!camera.sees(at, 300)) return;
      pen.save();
      pen.translate(...at);
      pen.scale(1 / camera.scale, 1 / camera.scale);
      const width = pen.measureText(text).width + 14;
      box(pen, -width / 2, -rise - 9, width, 18, paper, 9);
      pen.fillStyle = ink;
      pen.fillText(text, 0, 0.5 - rise);
      pen.restore();
    };
    Object.assign(pen, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });

    for (const [number, { doorway, facing }] of plan.buildings.entries()) {
      const { holder, isLocked } = doors.get(number) ?? {};
      const rise = facing === 90 ? 34 : -34;
      if (holder) tag(middleOf(doorway), rise, `${holder}’s${isLocked ? ", locked" : ""}`, "#eef1f6", "#151a24c0");
    }
    for (const person of people) {
      const { at, name, warrant, isPlayer, isDriving } = person;
      const [rise, speech] = [(isDriving ? 150 : 55) * camera.scale + 12, this.#speech.get(name)];
      if (warrant !== null) tag(at, rise, `Wanted: ${warrant}`, "#fff", "#d2382c");
      if (isPlayer) tag(at, rise, name, DARK, person === me ? "#ffd166" : "#6fe3c1");
      if (speech) tag(at, rise + 21, speech, DARK, "#fff");
    }
  }
}
