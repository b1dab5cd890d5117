// The action on offer, and the server's last answer.

import type { Action } from "../actions.js";
import { isForGame } from "../controller.js";
import { element, onPress, setText } from "./dom.js";

const ANSWER_MS = 4000;

export class Prompt {
  readonly #button = element("action", HTMLButtonElement);
  #action: Action | undefined;
  #isAsking = false;
  #clearing: ReturnType<typeof setTimeout> | undefined;

  constructor() {
    onPress(this.#button, () => this.#act());
    addEventListener("keydown", (event) => {
      if (event.code === "KeyE" && !event.repeat && isForGame(event)) this.#act();
    });
  }

  offer(action: Action | undefined): void {
    this.#action = action;
    this.#button.toggleAttribute("hidden", !action);
    setText("action-label", action?.label ?? "");
  }

  report(answer: Promise<string>): void {
    void answer.then((text) => {
      setText("answer", text);
      clearTimeout(this.#clearing);
      this.#clearing = setTimeout(() => setText("answer", ""), ANSWER_MS);
    });
  }

  #act(): void {
    if (!this.#action || this.#isAsking) return;
    this.#isAsking = true;
    this.report(this.#action.run().finally(() => (this.#isAsking = false)));
  }
}
