import type { Client, Entity } from "cityrp-client";

import { entityText, varsText } from "./text.js";

/** So much of an entity's vars is searched. */
const SEARCHED_CHARACTERS = 20_000;
/** A search takes at most so long at a time, and goes on at the next draw. */
const SEARCH_MS = 12;

/** The entities that the search admits. Only those that have changed are looked at again. */
export class Matches {
  readonly #client: Client;
  readonly #matched = new Set<Entity>();
  /** In the order of their turns. */
  #unjudged = new Set<Entity>();
  #terms: readonly string[] = [];
  #sorted: readonly Entity[] | undefined;
  /** How many turns are left until all have been judged by the latest query. */
  #turnsLeft = 0;

  constructor(client: Client) {
    this.#client = client;
    client.on("ready", () => this.#judgeAll());
    client.on("reloaded", () => this.#judgeAll());
    client.on("spawn", ({ entity }) => this.#unjudged.add(entity));
    client.on("despawn", ({ entity }) => this.#judge(entity));
    client.on("change", ({ entity }) => this.#terms.length > 0 && this.#unjudged.add(entity));
  }

  /** An entity must have each word of the query in its class, its `#index` or its `name=value`s. */
  search(query: string): void {
    this.#terms = query.toLowerCase().match(/\S+/g) ?? [];
    this.#judgeAll();
  }

  get isSearching(): boolean {
    return this.#terms.length > 0;
  }

  get isComplete(): boolean {
    return this.#turnsLeft <= 0;
  }

  /** Judges as many as there is time for, and gives all that match, by index. */
  update(): readonly Entity[] {
    const deadline = performance.now() + SEARCH_MS;
    for (const entity of this.#unjudged) {
      this.#judge(entity);
      if (this.isSearching && performance.now() > deadline) break;
    }
    return (this.#sorted ??= [...this.#matched].sort((a, b) => a.index - b.index));
  }

  #judgeAll(): void {
    const { globals } = this.#client;
    this.#unjudged = new Set([...(globals ? [globals] : []), ...this.#matched, ...this.#client.entities()]);
    this.#turnsLeft = this.#unjudged.size;
  }

  #judge(entity: Entity): void {
    if (this.#unjudged.delete(entity)) this.#turnsLeft--;
    const text =
      entity.exists && this.isSearching
        ? `${entityText(entity)} ${varsText(entity, SEARCHED_CHARACTERS)}`.toLowerCase()
        : "";
    const isMatch = entity.exists && this.#terms.every((term) => text.includes(term));
    if (isMatch === this.#matched.has(entity)) return;
    if (isMatch) this.#matched.add(entity);
    else this.#matched.delete(entity);
    this.#sorted = undefined;
  }
}
