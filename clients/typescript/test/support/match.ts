import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { BUILD } from "./twin.js";

/** The folder of the recorded match, which is not ours to publish. */
export const TRACES = process.env.CITYRP_TRACES;

/** The match's own schema has nothing for datagrams to carry. */
const MOVING = ["base_entity.origin", "hl2_mp_player.eye_angles_0", "hl2_mp_player.eye_angles_1"];

/** Has `cityrp` record the match with all features over a lossy link, and lends the capture's path to `use`. */
export async function withMatch<T>(use: (path: string) => Promise<T> | T): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "cityrp-match-"));
  try {
    const [schema, capture] = [join(folder, "match.toml"), join(folder, "match.capture")];
    const amendments = MOVING.map((name) => `[[var]]\nname = "${name}"\nunreliable = true\nsmooth = true\n`);
    writeFileSync(
      schema,
      [`include = [${JSON.stringify(resolve(TRACES ?? "", "hl2dm.toml"))}]\n`, ...amendments].join(""),
    );
    const link = ["--features", "all", "--latency", "50", "--jitter", "10", "--loss", "0.05"];
    execFileSync(
      `${BUILD ?? ""}/cityrp`,
      ["encode", "--schema", schema, join(TRACES ?? "", "hl2dm.jsonl.gz"), "-o", capture, ...link],
      { stdio: "pipe" },
    );
    return await use(capture);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The records of a capture of version 2. `at` is in milliseconds. */
export function* records(path: string): Generator<{ lane: number; at: number; bytes: Uint8Array }> {
  const file = readFileSync(path);
  for (let start = 8; start < file.length;) {
    const end = start + 11 + file.readUInt16LE(start + 9);
    yield {
      lane: file.readUInt8(start),
      at: Number(file.readBigUInt64LE(start + 1)) / 1000,
      bytes: new Uint8Array(file.subarray(start + 11, end)),
    };
    start = end;
  }
}
