import type { Reader } from "../wire/bits.js";
import { refuse } from "../wire/fault.js";
import { type Manifest, type Var } from "../wire/manifest.js";
import {
  type Cell,
  type Entry,
  type Group,
  inScope,
  isState,
  readGroup,
  readGroupUserId,
  readRare,
  readSet,
  readSets,
  type Step,
} from "../wire/parts.js";
import type { Row } from "../wire/scalars.js";
import {
  type Codebook,
  FIRST_LISTED_SET,
  readCodes,
  readSpelledSet,
  readSymbol,
  SAME_VARS,
  Site,
  type VarSet,
} from "./codebook.js";
import { readHeads } from "./heads.js";
import { type Past, readSteps, stepped, stepsBetween } from "./steps.js";

const [WITH_CODEBOOK, ASIDE, CODEBOOK] = [1, 2, 3];

/** The vars of a place's last group that had steps, by ascending id. */
export type Track = ReadonlyMap<Var, Past>;

/** What a Packed is read against. */
export interface Learned {
  readonly codebook: Codebook;
  trackOf(index: number): Track | undefined;
  /** The confirmed values there, by the managed rules. */
  basesOf(index: number): ReadonlyMap<string, Cell> | undefined;
}

/** What a Packed adds to that, once all of it has proved sound. */
export interface Lesson {
  readonly codes?: Codebook;
  readonly tracks?: ReadonlyMap<number, Track>;
}

class PackedReader {
  readonly tracks = new Map<number, Track>();
  readonly #reader: Reader;
  readonly #manifest: Manifest;
  readonly #learned: Learned;
  readonly #book: Codebook | undefined;
  /** The places that this message removes or creates. */
  readonly #renewed: ReadonlySet<number>;
  /** The steps of the entries that came as differences. */
  readonly #steps = new Map<Entry, Row>();

  constructor(reader: Reader, manifest: Manifest, learned: Learned, book: Codebook | undefined, rare: readonly Step[]) {
    this.#reader = reader;
    this.#manifest = manifest;
    this.#learned = learned;
    this.#book = book;
    this.#renewed = new Set(rare.filter(({ op }) => op !== "set").map(({ index }) => index));
  }

  #bases(index: number): ReadonlyMap<string, Cell> | undefined {
    return this.#renewed.has(index) ? undefined : this.#learned.basesOf(index);
  }

  groups(): Group[] {
    const [reader, manifest] = [this.#reader, this.#manifest];
    return readHeads(reader, manifest, this.#book?.get(Site.heads), (index, mode) =>
      mode === "plain"
        ? readGroup(reader, manifest, index, isState, (v) => readSet(reader, manifest, v))
        : this.#group(index, mode === "warm" ? this.#trackToUse(index) : undefined),
    );
  }

  #trackToUse(index: number): Track {
    const track = this.#renewed.has(index) ? undefined : this.#learned.trackOf(index);
    return track ?? refuse("no_base", "a warm group with no track");
  }

  /** The group is warm if it has a track. */
  #group(index: number, track: Track | undefined): Group {
    const [reader, manifest] = [this.#reader, this.#manifest];
    const userId = readGroupUserId(reader, manifest, index);
    const bases = this.#bases(index);
    const entries = this.#set(track).map(({ var: v, isDifference }) => {
      inScope(manifest, v, index);
      if (!isDifference || !v.scalars) return readSet(reader, manifest, v);
      const start = reader.position;
      const base = bases?.get(v.name)?.row ?? refuse("no_base", v.name);
      const steps = readSteps(reader, v, v.scalars, track?.get(v), this.#book);
      const entry = { var: v, cell: stepped(manifest, v, v.scalars, base, steps), bits: reader.position - start };
      reader.spend(entry.cell?.cost ?? 0);
      this.#steps.set(entry, steps);
      return entry;
    });
    return { op: "set", index, userId, entries };
  }

  #set(track: Track | undefined): VarSet {
    const code = this.#book?.get(track ? Site.warmSets : Site.coldSets);
    const symbol = readSymbol(this.#reader, code);
    if (track && (symbol === SAME_VARS || (symbol === 0 && this.#reader.flag()))) {
      return [...track.keys()].map((v) => ({ var: v, isDifference: true }));
    }
    return code?.sets[symbol - FIRST_LISTED_SET] ?? readSpelledSet(this.#reader, this.#manifest);
  }

  /** Notes the track that a group leaves. */
  learn(group: Group): void {
    const [bases, old] = [this.#bases(group.index), this.#learned.trackOf(group.index)];
    const track = new Map<Var, Past>();
    for (const entry of group.entries) {
      const { var: v, cell } = entry;
      const base = bases?.get(v.name)?.row;
      const last =
        this.#steps.get(entry) ?? (base && cell?.row && v.scalars && stepsBetween(v.scalars, base, cell.row));
      if (last) track.set(v, { last, before: old?.get(v)?.last });
    }
    if (track.size > 0) this.tracks.set(group.index, track);
  }
}

export function readPacked(reader: Reader, manifest: Manifest, learned: Learned): { steps: Step[]; lesson: Lesson } {
  const type = reader.flag() ? reader.uint(2) : undefined;
  if (type === CODEBOOK) return { steps: [], lesson: { codes: readCodes(reader, manifest, learned.codebook) } };
  const rare = readRare(reader, manifest);
  const packed = new PackedReader(
    reader,
    manifest,
    learned,
    type === WITH_CODEBOOK ? learned.codebook : undefined,
    rare,
  );
  const groups = type === undefined ? readSets(reader, manifest) : packed.groups();
  if (type !== ASIDE) for (const group of groups) packed.learn(group);
  return { steps: [...rare, ...groups], lesson: { tracks: packed.tracks } };
}
