import { type Call, callOf, Calls, type End, newCall } from "./calls.js";
import type { Reporter } from "./reporter.js";
import type { RoundTrip } from "./round-trip.js";
import type { Settings } from "./settings.js";
import { type Bits, Reader } from "./wire/bits.js";
import { isReference } from "./wire/codec.js";
import type { Verdict } from "./wire/incoming.js";
import { admits, type Manifest, uses, type Var } from "./wire/manifest.js";
import * as outgoing from "./wire/outgoing.js";
import { readValue } from "./wire/read.js";
import { same } from "./wire/value.js";
import { encode, tryEncode } from "./wire/write.js";
import type { Cover, Place, Written } from "./world/place.js";
import type { World } from "./world/world.js";

const MAX_HELD = 1024;
const MAX_SEQUENCE = 65_535;

/** What writing needs of its connection. */
export interface Link {
  /** The manifest of this connection, while it lasts. */
  readonly manifest: Manifest | undefined;
  readonly closed: unknown;
  readonly bootstrapped: boolean;
  send(message: Uint8Array): void;
}

/** A write that waits for the first manifest. */
interface Held {
  make(manifest: Manifest): void;
  /** With no reason, the connection has ended. */
  fail(reason?: string): void;
}

function fromBits({ codec }: Var, bits: Bits): Written {
  const value = readValue(Reader.of(bits), codec);
  return { value, bits: value === null ? undefined : bits };
}

const NIL: Written = { value: null, bits: undefined };

/** Throws a `RangeError` if the var's codec does not hold the value. */
export function written(v: Var, value: unknown): Written {
  try {
    return value === null || value === undefined ? NIL : fromBits(v, encode(v.codec, value));
  } catch (error) {
    throw error instanceof RangeError ? new RangeError(`${v.name}: ${error.message}`) : error;
  }
}

function named(manifest: Manifest, name: string, what: string, isSuch: (v: Var) => boolean): Var {
  const v = manifest.byName.get(name);
  if (v && isSuch(v)) return v;
  throw new RangeError(v ? `${name} is not ${what}` : `the server has no var ${name}`);
}

const isClaimable = (v: Var) => !v.noSync && v.clientOwned;
const isPredictable = (v: Var) => !v.noSync && !v.clientOwned && v.predictable;

/** The claims, predictions, commands and requests of one connection. */
export class Writes {
  readonly #link: Link;
  readonly #settings: Settings;
  readonly #world: World;
  readonly #reporter: Reporter;
  readonly #calls: Calls;
  readonly #held: Held[] = [];
  #lastNumber = 0;
  #removals = 0;

  constructor(link: Link, settings: Settings, world: World, reporter: Reporter, roundTrip: RoundTrip) {
    this.#link = link;
    this.#settings = settings;
    this.#world = world;
    this.#reporter = reporter;
    this.#calls = new Calls(world.cells, reporter, roundTrip);
  }

  set(name: string, value: unknown, on: Place | undefined): void {
    const fail = (reason = "the connection has ended") => {
      this.#reporter.report("refused", { name, reason });
    };
    this.#whenReady({
      make: (manifest) => {
        const v = named(manifest, name, "client_owned or predictable state", (v) => isClaimable(v) || isPredictable(v));
        const cover = this.#cover(manifest, v, value, on, undefined);
        if (typeof cover === "string") fail(cover);
        else if (this.#isNews(cover)) this.#world.cells.cover(cover);
      },
      fail,
    });
  }

  predict(promise: object, name: string, value: unknown, on: Place | undefined): void {
    const call = callOf(promise);
    this.#whenReady({
      make: (manifest) => {
        // Of a command that was merely sent, no end will be heard. Its prediction is a plain one.
        const cover = this.#cover(
          manifest,
          named(manifest, name, "predictable", isPredictable),
          value,
          on,
          call.end ? undefined : call,
        );
        if (typeof cover !== "string" && (!call.end || call.end.status === "sent")) this.#world.cells.cover(cover);
      },
      fail: (reason) => {
        if (reason) this.#reporter.report("refused", { name, reason });
      },
    });
  }

  call(role: Call["role"], name: string, value: unknown, at: Place | undefined): Promise<End> {
    const call = newCall(role, name);
    const fail = (reason?: string) => {
      this.#calls.end(call, reason ? { status: "refused", reason } : { status: "lost" });
    };
    this.#whenReady({
      make: (manifest) => {
        const v = named(manifest, name, `a ${role}`, (v) => v.role === role);
        const content = written(v, value);
        const place = this.#target(manifest, v, content, at);
        if (typeof place === "string") {
          fail(place);
          return;
        }
        const number = this.#send(manifest, place, v, content.bits);
        if (uses(manifest, "calls")) this.#calls.add(number, call, this.#settings.now());
        else this.#calls.end(call, { status: "sent" });
      },
      fail,
    });
    return call.promise;
  }

  #whenReady(write: Held): void {
    const { closed, manifest } = this.#link;
    if (closed) write.fail();
    else if (manifest) write.make(manifest);
    else if (this.#held.length < MAX_HELD) this.#held.push(write);
    else write.fail("too many writes wait for the manifest");
  }

  /** The place to write on, or why the write comes too late. */
  #target(manifest: Manifest, v: Var, { value }: Written, chosen: Place | undefined): Place | string {
    const place = chosen ?? this.#world.entities.get(manifest.ownIndex);
    if (!place?.exists) return "its entity has gone";
    if (place.index < 0 || !admits(manifest, v, place.index)) throw new RangeError(`${v.name} cannot be written there`);
    if (place.index !== manifest.ownIndex && !uses(manifest, "calls"))
      return "the server does not use the feature calls";
    if (place.index !== manifest.ownIndex && this.#world.resolve(place.index) !== place) return "its entity has gone";
    if (!isReference(v.codec) || value === null) return place;
    // The engine can have a player that the messages do not name yet, or any more. A cover may refer to that one.
    const referent = v.noSync ? this.#world.resolve(value) : this.#world.entities.get(value as number);
    return referent ? place : "the entity that it names has gone";
  }

  #cover(manifest: Manifest, v: Var, value: unknown, on: Place | undefined, call: Call | undefined): Cover | string {
    const content = written(v, value);
    const place = this.#target(manifest, v, content, on);
    if (typeof place === "string") return place;
    if (!place.owned) return "this client does not own its entity";
    const target = isReference(v.codec) ? (this.#world.resolve(content.value) ?? null) : undefined;
    return { ...content, place, var: v, target, call };
  }

  #isNews({ place, var: { name }, value }: Cover): boolean {
    return !same(place.held(name), value) || (!this.#link.bootstrapped && !place.covers?.has(name));
  }

  /** Gives the number that it was sent with. */
  #send(manifest: Manifest, { index }: Place, v: Var, bits: Bits | undefined): number {
    const hasCalls = uses(manifest, "calls");
    const number = (this.#lastNumber = (hasCalls ? this.#lastNumber : this.#lastNumber % MAX_SEQUENCE) + 1);
    this.#link.send(
      hasCalls
        ? outgoing.call(manifest, BigInt(number), BigInt(this.#removals), index, v, bits)
        : outgoing.clientSet(manifest, number, v, bits),
    );
    return number;
  }

  countRemoval(): void {
    this.#removals++;
  }

  /** Ends the calls that are open, as a new world and the end of the connection do. */
  loseCalls(): void {
    this.#calls.loseAll();
  }

  /** Follows the Sync that answers a manifest. */
  takeManifest(manifest: Manifest): void {
    this.#removals = 0;
    for (const cover of [...this.#world.cells.covers]) this.#carryOver(manifest, cover);
    for (const write of this.#held.splice(0)) {
      try {
        write.make(manifest);
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        write.fail(error.message);
      }
    }
  }

  #carryOver(manifest: Manifest, cover: Cover): void {
    const v = manifest.byName.get(cover.var.name);
    const hasRole =
      v && (cover.var.clientOwned ? isClaimable(v) : isPredictable(v)) && admits(manifest, v, cover.place.index);
    const bits = hasRole && cover.bits ? tryEncode(v.codec, cover.value) : undefined;
    if (!hasRole || (cover.bits && (!bits || isReference(v.codec) !== isReference(cover.var.codec)))) {
      this.#world.cells.uncover(cover, "the new schema does not allow it");
    } else this.#world.cells.cover({ ...cover, ...(bits ? fromBits(v, bits) : NIL), var: v, sent: undefined });
  }

  take(verdict: Verdict, { ownIndex }: Manifest): void {
    const { cells, entities } = this.#world;
    const settleClaim = (isIt: (cover: Cover) => boolean, refusal?: string) => {
      for (const cover of cells.covers) if (isIt(cover)) cells.uncover(cover, refusal);
    };
    const settlePrediction = (index: number, v: Var) => {
      const cover = entities.get(index)?.covers?.get(v.name);
      if (cover && !v.clientOwned && !cover.call) cells.uncover(cover);
    };
    const number = "call" in verdict ? Number(verdict.call) : 0;
    switch (verdict.type) {
      case "settled":
        if (verdict.sequence === 0) settlePrediction(ownIndex, verdict.var);
        else settleClaim((cover) => cover.sent === verdict.sequence && cover.var === verdict.var, verdict.refusal);
        break;
      case "decided":
        settlePrediction(verdict.index, verdict.var);
        break;
      case "accepted":
        settleClaim((cover) => cover.sent === number);
        break;
      case "refused":
        settleClaim((cover) => cover.sent === number, verdict.reason);
        this.#calls.refused(number, verdict.reason);
        break;
      case "handled":
        this.#calls.handled(number);
        break;
      case "replied":
        this.#calls.replied(number, verdict.entry.var.name, verdict.entry.cell?.value ?? null);
        break;
    }
  }

  flush(manifest: Manifest, now: number): void {
    const { cells } = this.#world;
    const claims: Cover[] = [];
    for (const cover of cells.covers) {
      if (cover.var.clientOwned) {
        if (cover.sent === undefined) claims.push(cover);
      } else if (!cover.call && (cover.deadline ??= now + this.#settings.predictionTimeout) <= now)
        cells.uncover(cover);
    }
    for (const claim of claims.sort((a, b) => a.place.index - b.place.index || a.var.id - b.var.id)) {
      const isClear = claim.place.held(claim.var.name) === null;
      claim.sent = this.#send(manifest, claim.place, claim.var, isClear ? undefined : claim.bits);
    }
    this.#calls.expire(now, this.#settings.callTimeout);
  }

  close(): void {
    this.loseCalls();
    for (const write of this.#held.splice(0)) write.fail();
  }
}
