// How much faster than real time the client takes the recorded match, or a capture of version 2 that is named.
// It is bundled first, since tsx gives each closure a name as it is made, which is slow.
import { Client } from "../src/index.js";
import { records, withMatch } from "../test/support/match.js";

const RUNS = 3;

function measure(path: string): void {
  const packets = [...records(path)];
  const seconds = ((packets.at(-1)?.at ?? 0) - (packets[0]?.at ?? 0)) / 1000;
  for (let run = 1; run <= RUNS; run++) {
    let [now, changes] = [0, 0];
    const client = new Client({ now: () => now });
    client.on("change", () => changes++);
    client.open();
    const [started, cpuBefore] = [performance.now(), process.cpuUsage()];
    for (const { lane, at, bytes } of packets) {
      now = at;
      if (lane === 0) client.receive(bytes);
      else if (lane === 1) client.receiveDatagram(bytes);
      client.flush();
    }
    const [elapsed, { user, system }] = [(performance.now() - started) / 1000, process.cpuUsage(cpuBefore)];
    if (client.closed?.fault) throw new Error(client.closed.text);
    const times = (taken: number) => `${taken.toFixed(2)} s, ${Math.floor(seconds / taken)} times real time`;
    console.log(
      `run ${run}: ${changes} changes in ${times(elapsed)}; of the processor's time, ${times((user + system) / 1e6)}`,
    );
  }
}

const [, , path] = process.argv;
if (path) measure(path);
else await withMatch(measure);
