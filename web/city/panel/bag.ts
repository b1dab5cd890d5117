// What the player carries. A slot sells its item.

import { tell } from "../actions.js";
import { drawItem } from "../draw/items.js";
import { makePen } from "../draw/pen.js";
import type { Game, Item } from "../types.js";
import { element, onPress } from "./dom.js";

const SLOTS = 8;

export class Bag {
  readonly #slots = Array.from({ length: SLOTS }, () => document.createElement("button"));
  #shown: string | undefined;

  constructor(client: Game, report: (answer: Promise<string>) => void) {
    element("bag", HTMLElement).append(...this.#slots);
    for (const [number, slot] of this.#slots.entries()) {
      slot.disabled = true;
      onPress(slot, () => report(tell(client.request("citizen.sell", number), (price) => `Sold for $${price ?? 0}`)));
    }
  }

  show(items: readonly Item[]): void {
    if (items.join() === this.#shown) return;
    this.#shown = items.join();
    for (const [number, slot] of this.#slots.entries()) {
      const item = items[number];
      slot.disabled = !item;
      slot.title = item ? `Sell the ${item.toLowerCase()}` : "Empty";
      slot.replaceChildren(...(item ? [icon(item)] : []));
    }
  }
}

function icon(item: Item): HTMLCanvasElement {
  const pen = makePen(110, 110);
  pen.translate(55, 55);
  drawItem(pen, item);
  return pen.canvas;
}
