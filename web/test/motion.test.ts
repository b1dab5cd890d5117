import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { drive, walk } from "../city/motion.js";
import type { Body, Controls, Plan, Point } from "../city/types.js";

type Run = [heading: number, pace: Controls["pace"], ticks: number, at: Point, facing: number, speed: number];

const { plan, locked, journeys } = JSON.parse(readFileSync(new URL("motion.json", import.meta.url), "utf8")) as {
  plan: Plan;
  locked: number;
  journeys: { isDriving: boolean; start: Body; runs: Run[] }[];
};

test("the page moves exactly as the server does", () => {
  assert.ok(journeys.length > 0);
  for (const { isDriving, start, runs } of journeys) {
    let body = start;
    for (const [heading, pace, ticks, at, facing, speed] of runs) {
      for (let tick = 0; tick < ticks; tick++) {
        body = (isDriving ? drive : walk)(plan, body, { heading, pace }, (building) => building === locked);
      }
      assert.deepEqual(body, { at, heading: facing, speed });
    }
  }
});
