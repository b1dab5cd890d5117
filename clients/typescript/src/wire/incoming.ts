import { type Learned, type Lesson, readPacked } from "../compact/packed.js";
import { type Reader, width } from "./bits.js";
import { refuse } from "./fault.js";
import { Kind, MAX_MESSAGE_BYTES } from "./kinds.js";
import { type Feature, GLOBALS, isPlayer, type Manifest, uses, type Var } from "./manifest.js";
import {
  type Address,
  type Entry,
  isState,
  readClass,
  readEntry,
  readRare,
  readSets,
  readVar,
  type Step,
} from "./parts.js";
import { type PatchGroup, readPatches } from "./patch.js";
import { readStamp, type Stamp } from "./stamps.js";

/** What the server says of something that the client wrote. */
export type Verdict =
  | { readonly type: "settled"; readonly var: Var; readonly sequence: number; readonly refusal: string | undefined }
  | { readonly type: "handled" | "accepted"; readonly call: bigint }
  | { readonly type: "refused"; readonly call: bigint; readonly reason: string }
  | { readonly type: "replied"; readonly call: bigint; readonly entry: Entry }
  | { readonly type: "decided"; readonly index: number; readonly var: Var };

/** What a message to the client says. */
export type Body =
  | { readonly type: "manifest"; readonly last: boolean; readonly part: Uint8Array }
  | { readonly type: "goodbye"; readonly code: number; readonly text: string }
  | {
      readonly type: "steps";
      readonly steps: readonly Step[];
      readonly last?: boolean;
      readonly bootstrapEnd?: boolean;
      readonly lesson?: Lesson;
    }
  | { readonly type: "patches"; readonly last: boolean; readonly groups: readonly PatchGroup[] }
  | Verdict
  | { readonly type: "ownership"; readonly index: number; readonly owned: boolean }
  | { readonly type: "dropped"; readonly count: bigint }
  | { readonly type: "lane"; readonly tag: number; readonly datagramBytes: number }
  | { readonly type: "teleport"; readonly index: number; readonly age: bigint }
  | { readonly type: "applied"; readonly input: bigint };

export interface Message {
  readonly body: Body;
  readonly stamp?: Stamp | undefined;
}

function readHeader(reader: Reader, manifest: Manifest): Address {
  if (!reader.flag()) return { index: GLOBALS, userId: undefined };
  const player = reader.flag();
  const index = reader.uint(player ? width(manifest.maxPlayers) : manifest.entityBits);
  if (player !== isPlayer(manifest, index)) refuse("out_of_range", `the index ${index} in a header`);
  return { index, userId: player ? reader.uint(manifest.userIdBits) : undefined };
}

function readUpdate(reader: Reader, manifest: Manifest): Body {
  const address = readHeader(reader, manifest);
  const entry = readEntry(
    reader,
    manifest,
    readVar(reader, manifest, address.index, (v) => v.noSync),
  );
  return { type: "steps", steps: [{ op: "emit", ...address, entries: [entry] }] };
}

function readResync(reader: Reader, manifest: Manifest): Body {
  const steps: Step[] = [];
  while (reader.flag()) {
    const { index, userId } = readHeader(reader, manifest);
    const mode = reader.uint(2);
    if (mode > (index === GLOBALS ? 1 : 2)) refuse("out_of_range", `the mode ${mode}`);
    if (mode === 2) {
      steps.push({
        op: "create",
        index,
        userId,
        className: userId === undefined ? readClass(reader, manifest) : undefined,
      });
    }
    const entries: Entry[] = [];
    for (let left = reader.golomb(0), last = -1; left > 0; left--) {
      const v = readVar(reader, manifest, index, isState);
      last = v.id > last ? v.id : refuse("out_of_order", v.name);
      entries.push(readEntry(reader, manifest, v));
    }
    steps.push({ op: mode === 0 ? "set" : "replace", index, userId, entries });
  }
  return { type: "steps", steps, bootstrapEnd: reader.flag() };
}

function readBatch(reader: Reader, manifest: Manifest): Body {
  return { type: "steps", last: reader.flag(), steps: [...readRare(reader, manifest), ...readSets(reader, manifest)] };
}

function readPatchMessage(reader: Reader, manifest: Manifest): Body {
  return { type: "patches", last: reader.flag(), groups: readPatches(reader, manifest) };
}

function readSettled(reader: Reader, manifest: Manifest): Body {
  const v = readVar(reader, manifest, manifest.ownIndex, isState);
  return { type: "settled", var: v, sequence: reader.uint(16), refusal: reader.flag() ? reader.text() : undefined };
}

function readAnswer(reader: Reader, manifest: Manifest): Body {
  switch (reader.uint(3)) {
    case 0:
      return { type: "handled", call: reader.number() };
    case 1:
      return { type: "accepted", call: reader.number() };
    case 2:
      return { type: "refused", call: reader.number(), reason: reader.text() };
    case 3: {
      const call = reader.number();
      const v = readVar(reader, manifest, manifest.ownIndex, ({ role }) => role === "event");
      return { type: "replied", call, entry: readEntry(reader, manifest, v) };
    }
    case 4: {
      const index = reader.flag() ? reader.uint(manifest.entityBits) : manifest.ownIndex;
      return { type: "decided", index, var: readVar(reader, manifest, index, isState) };
    }
    case 5: {
      const index = reader.uint(manifest.entityBits);
      if (isPlayer(manifest, index)) refuse("out_of_range", "ownership of a player");
      return { type: "ownership", index, owned: reader.flag() };
    }
    case 6:
      return { type: "dropped", count: reader.number() };
    default:
      return refuse("out_of_range", "the type of an Answer");
  }
}

function readLive(reader: Reader, manifest: Manifest): Body {
  const type = reader.uint(2);
  if (type === 0 && uses(manifest, "datagrams"))
    return { type: "lane", tag: reader.uint(16), datagramBytes: reader.uint(16) };
  if (type === 1) return { type: "teleport", index: reader.uint(manifest.entityBits), age: reader.number() };
  return type === 2 ? { type: "applied", input: reader.counter() } : refuse("out_of_range", "the type of a Live");
}

/** The kinds that are read under a manifest, each with the feature that it needs. */
const BODIES = new Map<number, readonly [(reader: Reader, manifest: Manifest, learned: Learned) => Body, Feature?]>([
  [Kind.update, [readUpdate]],
  [Kind.resync, [readResync]],
  [Kind.batch, [readBatch]],
  [Kind.settled, [readSettled]],
  [Kind.answer, [readAnswer, "calls"]],
  [Kind.live, [readLive, "ticks"]],
  [Kind.patch, [readPatchMessage, "patches"]],
  [Kind.packed, [(...given) => ({ type: "steps", ...readPacked(...given) }), "compact"]],
]);

function readManifestPart(reader: Reader): Body {
  const last = reader.flag();
  if (reader.uint(3) !== 0) refuse("unsupported_version", "a spare flag of a Manifest");
  return { type: "manifest", last, part: reader.blob() };
}

/** Reads and checks a whole message. Undefined for one that is dropped unread, for want of a manifest. */
export function readMessage(
  reader: Reader,
  manifest: Manifest | undefined,
  learned: Learned | undefined,
): Message | undefined {
  if (reader.data.length > MAX_MESSAGE_BYTES) refuse("too_long", "a message");
  const kind = reader.uint(4);
  let message: Message;
  if (kind === Kind.manifest) message = { body: readManifestPart(reader) };
  else if (kind === Kind.goodbye) message = { body: { type: "goodbye", code: reader.uint(8), text: reader.text() } };
  else {
    const [read, feature] = BODIES.get(kind) ?? refuse("unknown_kind", `the kind ${kind}`);
    if (!manifest || !learned) return undefined;
    if (feature && !uses(manifest, feature)) refuse("unknown_kind", `the kind ${kind} without ${feature}`);
    const body = read(reader, manifest, learned);
    message = { body, stamp: uses(manifest, "ticks") && reader.takeOne() ? readStamp(reader) : undefined };
  }
  reader.finish();
  return message;
}
