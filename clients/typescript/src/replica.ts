import { Compact } from "./compact/compact.js";
import type { Lesson } from "./compact/packed.js";
import { Lane } from "./lane.js";
import { Reporter } from "./reporter.js";
import type { Settings } from "./settings.js";
import { GLOBALS, type Manifest, uses } from "./wire/manifest.js";
import type { Address, Step } from "./wire/parts.js";
import { applyPatches, type PatchGroup } from "./wire/patch.js";
import { World } from "./world/world.js";

/** Keeps a world in step with the server under one manifest, along with all that patches and differences build on. */
export class Replica {
  readonly compact: Compact;
  readonly #manifest: Manifest;
  readonly #maxMemory: number;
  readonly #world: World;
  /** An engine can drop values, so differences build on a second world that follows the managed rules. */
  readonly #shadow: World | undefined;
  /** The first manifest was not the connection's first, so patches may be for values that never came. */
  readonly #joinedLate: boolean;

  /** `last` is that of the connection's last manifest, which this one `reloads` or not. */
  constructor(settings: Settings, world: World, manifest: Manifest, last: Replica | undefined, reloads: boolean) {
    this.#manifest = manifest;
    this.#maxMemory = settings.maxMemory;
    this.#world = world;
    this.#joinedLate = last ? last.#joinedLate : manifest.number > 1;
    if (reloads) {
      this.#shadow = last && last.#shadow;
      this.#shadow?.reload(manifest);
    } else if (settings.engine && manifest.external && uses(manifest, "compact")) {
      this.#shadow = new World({ ...settings, engine: false }, new Reporter());
      this.#shadow.start(manifest);
      this.#shadow.seat(manifest);
    }
    this.compact = new Compact(this.#shadow ?? world, settings.maxMemory);
  }

  openLane(opening: { tag: number; datagramBytes: number }): Lane {
    return new Lane(opening, this.#manifest, this.compact, this.#maxMemory);
  }

  apply(steps: readonly Step[], lesson?: Lesson): void {
    this.#world.apply(steps);
    if (this.#shadow) for (const step of steps) applyByPlace(this.#shadow, step);
    this.compact.learn(steps, lesson);
  }

  /** Gives the sets that the patches came to. */
  patch(groups: readonly PatchGroup[]): readonly Step[] {
    const { external, ownIndex } = this.#manifest;
    const mayLack = ({ index }: Address) => this.#joinedLate || (external && index !== GLOBALS && index !== ownIndex);
    const setsIn = (world: World, groups: readonly PatchGroup[]) => {
      const baseOf = (address: Address, name: string) => world.find(address)?.cells.get(name)?.bits;
      return applyPatches(groups, this.#manifest, baseOf, mayLack, this.#maxMemory);
    };
    const sets = setsIn(this.#world, groups);
    this.#shadow?.apply(
      setsIn(
        this.#shadow,
        groups.map((group) => ({ ...group, userId: undefined })),
      ),
    );
    this.#world.apply(sets);
    return sets;
  }
}

/** Bases go by their place alone: whatever the group's user id, and even if no message has created its entity. */
function applyByPlace(shadow: World, step: Step): void {
  if (step.op === "remove" || step.op === "create") shadow.apply([step]);
  else if (step.op !== "emit") {
    const group = { ...step, userId: undefined };
    shadow.apply(shadow.find(group) ? [group] : [{ ...group, op: "create", className: undefined }, group]);
  }
}
