import assert from "node:assert/strict";
import { test } from "node:test";
import { Reader } from "../src/wire/bits.js";
import { children, type Codec } from "../src/wire/codec.js";
import { Kind } from "../src/wire/kinds.js";
import { fromHex } from "./support/json.js";
import { TRACES, withMatch } from "./support/match.js";
import { type Line, NEEDS_RUST, Twin, twinLines } from "./support/twin.js";

const GAMES = Number(process.env.CITYRP_GAMES ?? 60);
const FIRST_GAME = Number(process.env.CITYRP_FIRST_GAME ?? 0);
/** Rust's changes are compared after every message of the match, and its whole state after so many. */
const STATE_EVERY = Number(process.env.CITYRP_STATE_EVERY ?? 200);

const kindsIn = (codec: Codec): string[] => [codec.kind, ...children(codec).flatMap(kindsIn)];

/** What a line has put to the test. */
function* topicsOf(line: Line, { peer: { client } }: Twin, lane: { tag: number }): Generator<string> {
  yield line.call;
  if (line.fault ?? line.dropped) yield line.fault ?? `dropped as ${line.dropped ?? ""}`;
  for (const [type, , name] of line.reports) {
    const v = type === "change" ? client.manifest?.byName.get(name as string) : undefined;
    yield type;
    if (v) yield* kindsIn(v.codec);
  }
  if (!line.hex || line.fault || line.dropped) return;
  const reader = new Reader(fromHex(line.hex));
  if (line.call === "datagram") {
    yield reader.uint(16) === lane.tag ? "plain State" : "packed State";
    return;
  }
  const kind = reader.uint(4);
  yield `${Object.keys(Kind)[kind - 1] ?? ""} message`;
  if (kind === Kind.packed && reader.flag()) yield `Packed of type ${reader.uint(2)}`;
  if (kind === Kind.live && reader.left >= 18 && reader.uint(2) === 0) lane.tag = reader.uint(16);
}

/** Gives how often each topic came up. */
async function compare(lines: AsyncIterable<Line> | Iterable<Line>, isDamaged = false): Promise<Map<string, number>> {
  const topics = new Map<string, number>();
  const lane = { tag: 0 };
  let [twin, where, count]: [Twin | undefined, number, number] = [undefined, 0, 0];
  for await (const line of lines) {
    if (line.call === "open") [twin, where, count] = [new Twin(line, isDamaged), line.seed, 0];
    assert.ok(twin);
    try {
      twin.take(line);
    } catch (cause) {
      throw new Error(`the clients differ in game ${where} at call ${count}: ${JSON.stringify(line).slice(0, 500)}`, {
        cause,
      });
    }
    count++;
    for (const topic of topicsOf(line, twin, lane)) topics.set(topic, (topics.get(topic) ?? 0) + 1);
  }
  return topics;
}

function assertCovers(topics: ReadonlyMap<string, number>, wanted: string): void {
  assert.deepEqual(
    wanted.split(/,\s+/).filter((topic) => !topics.has(topic)),
    [],
    "these never came up",
  );
}

test(`it equals the Rust client after each call of ${GAMES} random games`, NEEDS_RUST, async (t) => {
  const topics = await compare(twinLines("games", FIRST_GAME, GAMES));
  t.diagnostic(JSON.stringify(Object.fromEntries([...topics].sort())));
  assert.equal(topics.get("end"), GAMES);
  assertCovers(
    topics,
    `bool, integer, float, double, quantized, cstring, string, data, vector, normal, angle, color, entity, player,
    enum, custom, optional, array, list, map, struct, variant, auto, table,
    set, command, request, predict, input, spawn, despawn, ownership, refused, replied, answered, event, reloaded,
    patch message, packed message, Packed of type 0, Packed of type 1, Packed of type 3, plain State, packed State,
    dropped as stale, dropped as duplicate`,
  );
});

test("it refuses and takes the same damaged messages as the Rust client", NEEDS_RUST, async (t) => {
  const topics = await compare(twinLines("damaged", FIRST_GAME, GAMES), true);
  t.diagnostic(JSON.stringify(Object.fromEntries([...topics].sort())));
  assertCovers(topics, "ended_early, trailing_data, unknown_kind, dropped as ended_early");
});

test("the comparison fails if the clients differ in any respect", NEEDS_RUST, async () => {
  const game: Line[] = [];
  for await (const line of twinLines("games", 0, 4)) game.push(line);
  const changed = (line: Line) => line.state?.find(([, place]) => place?.values.length)?.[1];
  const faults: Record<string, (line: Line) => unknown> = {
    "a datagram that only Rust got": (line) => line.call === "datagram" && changed(line) && (line.call = "flush"),
    "a var that Rust lacks": (line) => changed(line)?.values.pop(),
    "another number": (line) => changed(line)?.values.some((pair) => typeof pair[1] === "number" && ++pair[1]),
    "another owner": (line) => line.state?.some(([, place]) => place && !place.owned && (place.owned = true)),
    "another message sent": (line) => line.sent.pop(),
    "another acknowledgement": (line) => line.acks.pop(),
    "another report": (line) => line.reports[0]?.[0] === "tick" && line.reports.shift(),
  };
  await compare(game);
  for (const [name, plant] of Object.entries(faults)) {
    const lines = structuredClone(game);
    assert.ok(lines.some(plant), name);
    await assert.rejects(compare(lines), /the clients differ/, name);
  }
});

test(
  "it equals the Rust client after each message of the recorded match",
  TRACES ? NEEDS_RUST : { skip: "CITYRP_TRACES is not set" },
  async (t) => {
    const topics = await withMatch((path) => compare(twinLines("capture", path, STATE_EVERY)));
    t.diagnostic(JSON.stringify(Object.fromEntries([...topics].sort())));
    assert.ok((topics.get("change") ?? 0) > 250_000);
    assertCovers(topics, "end, Packed of type 1, packed State");
  },
);
