// Saying things, and the last lines that were said.

import { tell } from "../actions.js";
import type { Game } from "../types.js";
import { element, make } from "./dom.js";

const LINES_SHOWN = 6;
const MOST_BYTES = 200;

export function startChat(client: Game, report: (answer: Promise<string>) => void): void {
  const [lines, words] = [element("lines", HTMLElement), element("words", HTMLInputElement)];

  client.on("event", ({ value: line }) => {
    if (!line) return;
    lines.append(make("li", make("b", line.name), make("bdi", line.text)));
    if (lines.children.length > LINES_SHOWN) lines.firstElementChild?.remove();
  });

  addEventListener("keydown", (event) => {
    if (event.key === "Escape") words.blur();
    if (event.key !== "Enter" || event.target !== document.body) return;
    event.preventDefault();
    words.focus();
  });

  words.addEventListener("input", () => {
    words.setCustomValidity(new TextEncoder().encode(words.value).length > MOST_BYTES ? "That is too long" : "");
  });

  element("chat", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    const text = words.value.trim();
    words.blur();
    if (!text || !client.me) return;
    // What was refused stays, to be sent again.
    const clear = () => (words.value.trim() === text ? (words.value = "") : "");
    report(tell(client.request("citizen.say", text), clear));
  });
}
