import type { Client, Entity, Value, Var } from "cityrp-client";

import { find, make, setText } from "./dom.js";
import { countText, declarationText, entityText, isGlobals, valueText } from "./text.js";

const MOST_VARS = 1000;
const VALUE_CHARACTERS = 4000;
const FLASH: Keyframe[] = [{ backgroundColor: "var(--flash)" }, { backgroundColor: "transparent" }];

class Line {
  readonly element = make("div");
  readonly #value: HTMLElement;
  #shown: Value | undefined;

  /** `follow` is for a reference. */
  constructor(declared: Var, follow: (index: Value | undefined) => void) {
    const isReference = declared.codec.kind === "entity" || declared.codec.kind === "player";
    this.#value = make(isReference ? "button" : "span", isReference ? "link" : "");
    if (isReference) this.#value.addEventListener("click", () => follow(this.#shown));
    const [term, definition] = [make("dt"), make("dd")];
    term.append(make("b", "", declared.name), make("small", "", declarationText(declared)));
    definition.append(this.#value);
    this.element.append(term, definition);
  }

  show(value: Value, target: Entity | undefined): void {
    const isNew = this.#shown === undefined;
    this.#shown = value;
    const hasChanged = setText(this.#value, target ? entityText(target) : valueText(value, VALUE_CHARACTERS));
    if (hasChanged && !isNew) this.#value.animate(FLASH, 600);
  }
}

/** The vars of one entity, or of the globals. */
export class Detail {
  readonly #client: Client;
  readonly #choose: (entity: Entity) => void;
  readonly #title = find("title", HTMLElement);
  readonly #about = find("about", HTMLElement);
  readonly #list = find("vars", HTMLElement);
  #lines = new Map<Var, Line>();
  #entity: Entity | undefined;

  constructor(client: Client, choose: (entity: Entity) => void) {
    this.#client = client;
    this.#choose = choose;
  }

  draw(entity: Entity): void {
    const old = entity === this.#entity ? this.#lines : new Map<Var, Line>();
    const values = entity.values();
    [this.#entity, this.#lines] = [entity, new Map<Var, Line>()];
    for (const [name, value] of [...values].slice(0, MOST_VARS)) {
      const declared = this.#client.manifest?.byName.get(name);
      if (!declared) continue;
      const line = old.get(declared) ?? new Line(declared, (index) => this.#follow(index));
      line.show(value, ["entity", "player"].includes(declared.codec.kind) ? this.#target(value) : undefined);
      this.#lines.set(declared, line);
    }
    const elements = [...this.#lines.values()].map((line) => line.element);
    const { children } = this.#list;
    if (children.length !== elements.length || elements.some((element, at) => element !== children[at])) {
      this.#list.replaceChildren(...elements);
    }
    setText(this.#title, entityText(entity));
    setText(this.#about, this.#describe(entity, values.size));
  }

  #describe(entity: Entity, vars: number): string {
    const facts = [
      !entity.exists && "gone: these were its last values",
      entity === this.#client.me && "this page",
      !isGlobals(entity) && entity.userId !== undefined && `user id ${entity.userId}`,
      vars > MOST_VARS && `the first ${countText(MOST_VARS)} of ${countText(vars)} vars`,
    ];
    return facts.filter(Boolean).join(" · ");
  }

  #target(index: Value | undefined): Entity | undefined {
    return typeof index === "number" ? this.#client.entity(index) : undefined;
  }

  #follow(index: Value | undefined): void {
    const target = this.#target(index);
    if (target) this.#choose(target);
  }
}
