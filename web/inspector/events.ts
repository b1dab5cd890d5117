import type { Client } from "cityrp-client";

import { find, make } from "./dom.js";
import { entityText, valueText } from "./text.js";

const MOST_EVENTS = 100;
const VALUE_CHARACTERS = 300;
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** The latest events, the newest first. */
export class EventLog {
  readonly #list = find("events", HTMLElement);
  /** Each makes its line only if it lasts until the next draw. */
  #undrawn: (() => HTMLElement)[] = [];

  constructor(client: Client) {
    client.on("event", ({ entity, name, value }) =>
      this.#add(name, () => `${entityText(entity)}  ${valueText(value, VALUE_CHARACTERS)}`),
    );
    client.on("dropped", ({ count }) => this.#add("", () => `${count} events were dropped while this page was behind`));
  }

  #add(name: string, describe: () => string): void {
    const time = Date.now();
    this.#undrawn.push(() => {
      const line = make("li");
      line.append(make("time", "", CLOCK.format(time)), make("b", "", name), make("span", "", describe()));
      return line;
    });
    if (this.#undrawn.length > MOST_EVENTS) this.#undrawn.shift();
  }

  draw(): void {
    for (const line of this.#undrawn.splice(0)) this.#list.prepend(line());
    while (this.#list.children.length > MOST_EVENTS) this.#list.lastElementChild?.remove();
  }
}
