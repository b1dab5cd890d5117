import type { Drop } from "./api.js";
import type { Learned } from "./compact/packed.js";
import { type Rows, Trails } from "./compact/points.js";
import { MAX_BASIS_BACK, PACKED_BIT, type Packing, readPackedEntries, readPacking } from "./compact/state.js";
import { type Anchor, Receipts, WINDOW } from "./receipts.js";
import { Reader } from "./wire/bits.js";
import { type Content, type Head, type MovingGroup, readContent, readHead } from "./wire/datagram.js";
import { type Manifest, uses, type Var } from "./wire/manifest.js";
import { ack, type EncodedInput } from "./wire/outgoing.js";
import type { Step } from "./wire/parts.js";
import type { Row } from "./wire/scalars.js";

/** A datagram that is fit to apply, without the parts that are to be passed over. */
export interface Admitted extends Anchor {
  readonly head: Head;
  readonly basis: bigint | undefined;
  readonly applied: bigint | undefined;
  readonly groups: readonly MovingGroup[];
}

function rewrites(step: Step): boolean {
  return step.op === "set" ? step.entries.some((entry) => entry.var.unreliable) : step.op !== "emit";
}

/** The lane of datagrams under one manifest: how they stand to the reliable messages, and what to acknowledge. */
export class Lane {
  readonly #manifest: Manifest;
  readonly #learned: Learned;
  readonly #maxMemory: number;
  readonly #tag: number;
  readonly #datagramBytes: number;
  /** The unreliable vars that have scalars. */
  readonly #riders: readonly Var[];
  readonly #receipts = new Receipts();
  readonly #trails: Trails | undefined;
  /** The number of the last message that rewrote each place, lowest first, until a datagram has caught up with it. */
  readonly #rewritten = new Map<number, number>();
  #messages = 0;
  #lastCodebook = 0;
  #basis = 0n;
  #isAckOwed = false;

  constructor(
    { tag, datagramBytes }: { tag: number; datagramBytes: number },
    manifest: Manifest,
    learned: Learned,
    maxMemory: number,
  ) {
    this.#manifest = manifest;
    this.#learned = learned;
    this.#maxMemory = maxMemory;
    this.#riders = manifest.vars.filter((v) => v.unreliable && v.scalars);
    this.#tag = tag;
    this.#datagramBytes = datagramBytes;
    this.#trails = uses(manifest, "compact") ? new Trails(maxMemory) : undefined;
  }

  get isAckOwed(): boolean {
    return this.#isAckOwed;
  }

  /** Counts a reliable message, which had these steps. */
  count(steps: readonly Step[], isCodebook: boolean): void {
    this.#messages++;
    this.#isAckOwed = true;
    if (isCodebook) this.#lastCodebook = this.#messages;
    for (const { index } of steps.filter(rewrites)) {
      this.#rewritten.delete(index);
      this.#rewritten.set(index, this.#messages);
    }
  }

  /** Whether a reliable message has brought this place something newer than the datagram has. */
  #isOvertaken(index: number, { messages }: Anchor): boolean {
    return (this.#rewritten.get(index) ?? 0) > messages;
  }

  /** Changes nothing. Throws a `Fault` if the datagram cannot be read. */
  read(bytes: Uint8Array): Admitted | Drop {
    const reader = new Reader(bytes, this.#maxMemory);
    const difference = reader.left < 16 ? undefined : reader.uint(16) ^ this.#tag;
    const isPacked = difference === PACKED_BIT && !!this.#trails;
    if (difference !== 0 && !isPacked) return "foreign";
    const head = readHead(reader);
    const rest = isPacked ? readPacking(reader, head) : readContent(reader, this.#manifest);
    const anchor = this.#receipts.place(head, this.#messages);
    if (typeof anchor === "string") return anchor;
    const packing = "basis" in rest ? rest : undefined;
    if (packing && ((packing.hasCodebook && anchor.messages < this.#lastCodebook) || packing.basis < this.#basis))
      return "stale";

    const content = "basis" in rest ? this.#unpack(reader, rest, anchor) : rest;
    const applied = this.#isOvertaken(this.#manifest.ownIndex, anchor) ? undefined : content.applied;
    const groups = content.groups.filter(({ index }) => !this.#isOvertaken(index, anchor));
    return { messages: anchor.messages, flush: anchor.flush, head, basis: packing?.basis, applied, groups };
  }

  #unpack(reader: Reader, packing: Packing, anchor: Anchor): Content {
    const isVoid = (index: number) => this.#rewritten.has(index) && !this.#isOvertaken(index, anchor);
    const footing = {
      basis: packing.basis,
      hasCodebook: packing.hasCodebook,
      hasCodedHeads: packing.hasCodedHeads,
      tick: anchor.flush.tick,
      codebook: this.#learned.codebook,
      trailOf: (index: number) => (isVoid(index) ? undefined : this.#trails?.of(index)),
      rowsOf: (index: number) => this.#rowsOf(index),
      isPassedOver: (index: number) => this.#isOvertaken(index, anchor),
    };
    return readContent(reader, this.#manifest, () => readPackedEntries(reader, this.#manifest, footing));
  }

  #rowsOf(index: number): Rows {
    const rows = new Map<string, Row>();
    const bases = this.#learned.basesOf(index);
    for (const { name } of this.#riders) {
      const row = bases?.get(name)?.row;
      if (row) rows.set(name, row);
    }
    return rows;
  }

  /** Notes a datagram as applied. `apply` stores its values. */
  take(datagram: Admitted, now: number, apply: () => void): void {
    const {
      head: { sequence },
      flush: { tick },
      messages,
      basis,
      groups,
    } = datagram;
    this.#receipts.add(sequence, { messages, flush: datagram.flush }, now);
    this.#isAckOwed = true;
    this.#basis = basis ?? this.#basis;
    for (const [index, message] of this.#rewritten) {
      if (message > messages) break;
      this.#rewritten.delete(index);
      this.#trails?.drop(index);
    }
    for (const group of groups) this.#trails?.begin(group.index, () => this.#rowsOf(group.index));
    apply();
    const reach = this.#receipts.newest - WINDOW - MAX_BASIS_BACK;
    const lowestBasis = reach > this.#basis ? reach : this.#basis;
    for (const group of groups)
      this.#trails?.add(group.index, { sequence, tick, rows: this.#rowsOf(group.index) }, lowestBasis);
  }

  /** An Ack with as many of the newest inputs as fit. */
  ack(inputs: readonly EncodedInput[], now: number): Uint8Array {
    this.#isAckOwed = false;
    for (let skipped = 0; ; skipped++) {
      const datagram = ack(this.#tag, BigInt(this.#messages), this.#receipts.receipt(now), inputs.slice(skipped));
      if (datagram.length <= this.#datagramBytes || skipped === inputs.length) return datagram;
    }
  }
}
