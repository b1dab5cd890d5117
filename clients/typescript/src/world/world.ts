import type { Reporter } from "../reporter.js";
import type { Settings } from "../settings.js";
import { Smoother } from "../smooth/smoother.js";
import { Reader } from "../wire/bits.js";
import { admits, GLOBALS, isPlayer, type Manifest, type Var } from "../wire/manifest.js";
import {
  type Address,
  type Cell,
  type Creation,
  type Entry,
  type Group,
  readCell,
  type Removal,
  type Step,
} from "../wire/parts.js";
import { same, type Value } from "../wire/value.js";
import { tryEncode } from "../wire/write.js";
import { Cells } from "./cells.js";
import { Memory } from "./memory.js";
import { Pending } from "./pending.js";
import { Place, type Surroundings } from "./place.js";

const PLACE_BYTES = 384;
const MAX_ENTITY_BITS = 18;

/** The entities that exist and their values, by the rules of either lifecycle. */
export class World implements Surroundings {
  readonly cells: Cells;
  readonly smoother: Smoother;
  readonly #settings: Settings;
  readonly #reporter: Reporter;
  readonly #memory: Memory;
  readonly #pending: Pending;
  readonly #entities = new Map<number, Place>();
  /** With an engine: the UserID that the messages name for each slot. */
  readonly #slots = new Map<number, number>();
  /** What the engine has added, and the server has not been asked for. */
  readonly #unasked = new Set<number>();
  /** With an engine: the indexes that the client owns, whether or not the engine has an entity there. */
  readonly #ownedIndexes = new Set<number>();
  #globals = new Place(this, GLOBALS);
  #manifest: Manifest | undefined;

  constructor(settings: Settings, reporter: Reporter) {
    this.#settings = settings;
    this.#reporter = reporter;
    this.#memory = new Memory(settings.maxMemory);
    this.cells = new Cells(reporter, this.#memory);
    this.#pending = new Pending(this.cells, this.#memory);
    this.smoother = new Smoother(this.#memory);
  }

  get manifest(): Manifest | undefined {
    return this.#manifest;
  }

  get globals(): Place {
    return this.#globals;
  }

  get entities(): ReadonlyMap<number, Place> {
    return this.#entities;
  }

  /** Whether an engine, and not the messages, adds and drops entities. */
  get hasEngine(): boolean {
    return this.#settings.engine && (this.#manifest?.external ?? true);
  }

  resolve(index: Value): Place | undefined {
    const place = typeof index === "number" ? this.#entities.get(index) : undefined;
    if (place?.userId === undefined || !this.hasEngine) return place;
    return this.#isUser(place, this.#slots.get(place.index) ?? NaN) ? place : undefined;
  }

  sample(place: Place, name: string): Value | undefined {
    return this.smoother.sample(place, name);
  }

  /** The place that a group would change, which may be an entry of the pending buffer. */
  find({ index, userId }: Address): Place | undefined {
    if (index === GLOBALS) return this.#globals;
    const entity = this.#entities.get(index);
    if (entity && this.#isUser(entity, userId)) return entity;
    const waiting = this.#pending.at(index);
    return waiting && this.#isUser(waiting, userId) ? waiting : undefined;
  }

  #isUser(place: Place, userId: number | undefined): boolean {
    return userId === undefined || ((place.userId ?? NaN) - userId) % 2 ** (this.#manifest?.userIdBits ?? 32) === 0;
  }

  /** Takes a manifest that starts a world. With a `refusal`, the game is told of the claims that are dropped. */
  start(manifest: Manifest, refusal?: string): void {
    const keepsEntities = this.#settings.engine && manifest.external;
    const fits = ({ index, userId }: Place) =>
      index < 2 ** manifest.entityBits && isPlayer(manifest, index) === (userId !== undefined);
    for (const cover of this.cells.covers) this.cells.uncover(cover, refusal);
    for (const place of this.#entities.values()) {
      if (!keepsEntities || !fits(place)) this.#drop(place, false);
      else this.#empty(place);
    }
    this.#globals.exists = false;
    this.cells.release(this.#globals);
    this.#globals = new Place(this, GLOBALS);
    this.#globals.exists = true;
    this.#slots.clear();
    this.#ownedIndexes.clear();
    this.smoother.restart(manifest);
    this.#take(manifest);
  }

  /** Makes the client's own player exist. */
  seat({ ownIndex, ownUserId }: Manifest): void {
    this.#name(ownIndex, ownUserId);
    const present = this.#entities.get(ownIndex);
    if (present && this.#isUser(present, ownUserId)) present.owned = true;
    else this.#add(new Place(this, ownIndex, ownUserId)).owned = true;
  }

  /** Takes a manifest of the same world. */
  reload(manifest: Manifest): void {
    const before = this.#manifest?.byName;
    const classes = new Set<string | undefined>(manifest.classes);
    const places = [this.#globals, ...this.#entities.values()];
    const kept = new Set(manifest.vars.filter((v) => same(v.descriptor, before?.get(v.name)?.descriptor)));
    for (const place of places) for (const name of place.cells.keys()) this.#reporter.watch(place, name);
    this.#take(manifest);
    this.smoother.reload(manifest);
    for (const place of places) {
      if (!classes.has(place.className)) place.className = undefined;
      const cells = [...place.cells];
      this.cells.release(place);
      place.cells.clear();
      for (const [name, old] of cells) {
        const v = manifest.byName.get(name);
        if (!v || v.noSync || !admits(manifest, v, place.index)) continue;
        const cell = kept.has(v) ? old : this.#convert(manifest, v, old);
        if (cell) this.cells.keep(place, v, cell);
      }
    }
  }

  /** The server sends the value again. Until then, what the new codec makes of the old one is the best guess. */
  #convert(manifest: Manifest, v: Var, { value }: Cell): Cell | undefined {
    // Anything but a plain number could grow without bound, as a short string does in a long `data`.
    const bits = typeof value === "number" ? tryEncode(v.codec, value) : undefined;
    return bits && readCell(Reader.of(bits), manifest, v);
  }

  #take(manifest: Manifest): void {
    this.#manifest = manifest;
    this.#pending.clear();
    this.#unasked.clear();
  }

  apply(steps: readonly Step[]): void {
    for (const step of steps) {
      if (step.op === "remove") this.#remove(step);
      else if (step.op === "create") this.#create(step);
      else this.#group(step);
    }
    this.#pending.shed();
    this.#memory.check();
  }

  #remove({ index, outOfView }: Removal): void {
    if (index === this.#manifest?.ownIndex) return;
    this.cells.clearReferences(index);
    const place = this.#entities.get(index);
    if (this.hasEngine) {
      this.#name(index, undefined);
      this.#pending.take(index);
      this.#ownedIndexes.delete(index);
      if (place) this.#empty(place);
    } else if (place) this.#drop(place, outOfView);
  }

  #create({ index, userId, className }: Creation): void {
    if (index === this.#manifest?.ownIndex) return;
    if (!this.hasEngine) this.#add(new Place(this, index, userId, className));
    else if (userId !== undefined) this.#name(index, userId);
    else this.setOwned(index, false);
  }

  #group(group: Group): void {
    const { op, index, userId, entries } = group;
    if (this.hasEngine && userId !== undefined) this.#name(index, userId);
    const place = this.find(group) ?? (this.hasEngine ? this.#pending.add(new Place(this, index, userId)) : undefined);
    if (!place) return;
    if (op === "emit") {
      for (const event of entries) this.#emit(place, event);
      return;
    }
    if (op === "replace") this.#clear(place, new Set(entries.map((entry) => entry.var)));
    for (const entry of entries) this.#put(place, entry.var, entry.cell, op === "replace");
    if (place.exists) this.smoother.touch(place);
  }

  #put(place: Place, v: Var, cell: Cell | undefined, isComplete: boolean): void {
    if (v.smooth && place.exists) this.smoother.stage(place, v, isComplete);
    this.cells.put(place, v, cell);
  }

  #clear(place: Place, spared?: ReadonlySet<Var>): void {
    for (const name of place.cells.keys()) {
      const v = this.#manifest?.byName.get(name);
      if (v && !spared?.has(v)) this.#put(place, v, undefined, true);
    }
  }

  #emit(place: Place, event: Entry): void {
    if (!place.exists) this.#pending.addEvent(place.index, event);
    else this.#reporter.report("event", { entity: place, name: event.var.name, value: event.cell?.value ?? null });
  }

  #name(index: number, userId: number | undefined): void {
    if (this.#slots.get(index) === userId) return;
    this.cells.watchReferences(index);
    if (userId === undefined) this.#slots.delete(index);
    else this.#slots.set(index, userId);
  }

  #add(place: Place): Place {
    const old = this.#entities.get(place.index);
    if (old) this.#drop(old, false);
    this.#reporter.report("spawn", { entity: place });
    this.cells.watchReferences(place.index);
    this.#entities.set(place.index, place);
    this.#memory.add(PLACE_BYTES);
    place.exists = true;
    return place;
  }

  #drop(place: Place, outOfView: boolean): void {
    this.cells.watchReferences(place.index);
    this.#entities.delete(place.index);
    place.exists = false;
    for (const cover of place.covers?.values() ?? []) this.cells.uncover(cover, "its entity has gone");
    this.#forget(place);
    this.cells.release(place);
    this.#memory.add(-PLACE_BYTES);
    this.#reporter.report("despawn", { entity: place, outOfView });
  }

  /** The server's entity has gone, and the engine's stays. */
  #empty(place: Place): void {
    this.#clear(place);
    this.#forget(place);
  }

  #forget(place: Place): void {
    this.smoother.forget(place);
    place.owned = false;
  }

  setOwned(index: number, owned: boolean): void {
    if (owned && this.hasEngine) this.#ownedIndexes.add(index);
    else this.#ownedIndexes.delete(index);
    const place = this.#entities.get(index);
    if (!place || place.owned === owned) return;
    place.owned = owned;
    this.#reporter.report("ownership", { entity: place, owned });
  }

  engineAdds(index: number, userId: number | undefined): void {
    const manifest = this.#manifest;
    const present = this.#entities.get(index);
    if (!this.hasEngine) throw new RangeError("no engine keeps this world's entities");
    if (present && index === manifest?.ownIndex && userId !== undefined && this.#isUser(present, userId)) return;
    if (present) throw new RangeError(`there is already an entity ${index}`);
    const isIndex = Number.isInteger(index) && index >= 0 && index < 2 ** (manifest?.entityBits ?? MAX_ENTITY_BITS);
    if (!isIndex || (manifest && isPlayer(manifest, index) !== (userId !== undefined))) {
      throw new RangeError(`${index} is not the index of ${userId === undefined ? "an entity" : "a player"}`);
    }
    const waiting = this.find({ index, userId }) && this.#pending.take(index);
    const place = this.#add(new Place(this, index, userId));
    this.#unasked.add(index);
    if (this.#ownedIndexes.has(index)) this.setOwned(index, true);
    if (!waiting) return;
    for (const [name, cell] of waiting.place.cells) {
      const v = manifest?.byName.get(name);
      if (v) this.cells.put(place, v, cell);
    }
    for (const event of waiting.events) this.#emit(place, event);
  }

  engineDrops(index: number): void {
    const place = this.#entities.get(index);
    if (!this.hasEngine || !place) throw new RangeError(`the engine has no entity ${index}`);
    if (index !== this.#manifest?.ownIndex) this.#drop(place, false);
  }

  /** Drops what has waited too long for the engine, and gives the indexes to ask the server for. */
  flush(now: number): number[] {
    this.#pending.expire(now, this.#settings.pendingTimeout);
    const indexes = [...this.#unasked].sort((a, b) => a - b);
    this.#unasked.clear();
    return indexes;
  }
}
