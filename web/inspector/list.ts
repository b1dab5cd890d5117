import type { Entity } from "cityrp-client";

import { make, setText } from "./dom.js";
import { isGlobals, kindText, varsText } from "./text.js";

/** As in the style sheet. */
const ROW_HEIGHT = 48;
const PREVIEW_CHARACTERS = 200;

class Row {
  readonly element = Object.assign(make("div", "row"), { role: "option" });
  readonly #kind = make("b");
  readonly #index = make("span", "index");
  readonly #preview = make("span", "preview");
  #entity: Entity | undefined;

  constructor(id: string, choose: (entity: Entity) => void) {
    this.element.id = id;
    this.element.append(this.#kind, this.#index, this.#preview);
    this.element.addEventListener("click", () => this.#entity && choose(this.#entity));
  }

  show(entity: Entity, position: number, isChosen: boolean): void {
    this.#entity = entity;
    this.element.style.top = `${position * ROW_HEIGHT}px`;
    this.element.ariaSelected = String(isChosen);
    setText(this.#kind, kindText(entity));
    setText(this.#index, isGlobals(entity) ? "" : `#${entity.index}`);
    setText(this.#preview, varsText(entity, PREVIEW_CHARACTERS));
  }
}

/** A list of any length, with elements only for the rows in view. */
export class EntityList {
  readonly #view: HTMLElement;
  readonly #sheet = make("div", "sheet");
  readonly #rows: Row[] = [];
  readonly #choose: (entity: Entity) => void;
  #entities: readonly Entity[] = [];
  #chosen: Entity | undefined;

  constructor(view: HTMLElement, choose: (entity: Entity) => void) {
    this.#view = view;
    this.#choose = choose;
    view.replaceChildren(this.#sheet);
    view.addEventListener("scroll", () => this.draw(this.#entities, this.#chosen));
    view.addEventListener("keydown", (event) => this.#step(event));
  }

  draw(entities: readonly Entity[], chosen: Entity | undefined): void {
    [this.#entities, this.#chosen] = [entities, chosen];
    this.#sheet.style.height = `${entities.length * ROW_HEIGHT}px`;
    const first = Math.max(0, Math.floor(this.#view.scrollTop / ROW_HEIGHT));
    const shown = entities.slice(first, first + Math.ceil(this.#view.clientHeight / ROW_HEIGHT) + 1);
    for (const row of this.#rows.splice(shown.length)) row.element.remove();
    shown.forEach((entity, at) => (this.#rows[at] ?? this.#addRow()).show(entity, first + at, entity === chosen));
    this.#view.setAttribute("aria-activedescendant", this.#rows[chosen ? shown.indexOf(chosen) : -1]?.element.id ?? "");
  }

  #addRow(): Row {
    const row = new Row(`row-${this.#rows.length}`, this.#choose);
    this.#rows.push(row);
    this.#sheet.append(row.element);
    return row;
  }

  #step(event: KeyboardEvent): void {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    event.preventDefault();
    const position = (this.#chosen ? this.#entities.indexOf(this.#chosen) : -1) + (event.key === "ArrowDown" ? 1 : -1);
    const entity = this.#entities[position];
    if (!entity) return;
    const top = position * ROW_HEIGHT;
    this.#view.scrollTop = Math.min(top, Math.max(this.#view.scrollTop, top + ROW_HEIGHT - this.#view.clientHeight));
    this.#choose(entity);
  }
}
