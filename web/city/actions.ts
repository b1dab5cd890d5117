// What the player can ask for where it stands. This only offers: the server decides.

import type { Answer } from "cityrp-client";

import { distance } from "./motion.js";
import { middleOf, type Scene } from "./scene.js";
import type { Game, Point } from "./types.js";

const REACH = 260;

export interface Action {
  readonly label: string;
  /** Makes the request, and gives what to tell the player. */
  run(): Promise<string>;
}

export function actionAt(client: Game, scene: Scene): Action | undefined {
  if (scene.me.isDriving) return { label: "Get out", run: () => tell(client.request("citizen.get_out", null)) };
  const away = ({ at }: { at: Point }) => distance(at, scene.me.at);
  const near = [...offers(client, scene)].filter((offer) => away(offer) <= REACH);
  return near.sort((a, b) => away(a) - away(b))[0];
}

function* offers(client: Game, { plan, me, people, cars, doors, goods }: Scene): Generator<Action & { at: Point }> {
  for (const [number, { doorway }] of plan.buildings.entries()) {
    const [at, door] = [middleOf(doorway), doors.get(number)];
    if (door?.holder === null) {
      const run = () => tell(client.request("door.buy", null, door.entity), () => "The door is yours");
      yield { at, label: `Buy this door for $${door.entity.get("door.price")}`, run };
    } else if (door?.holder === me.name) {
      const run = () => tell(client.request("door.lock", !door.isLocked, door.entity));
      yield { at, label: door.isLocked ? "Unlock your door" : "Lock your door", run };
    }
  }
  for (const { entity, at, isParked } of cars) {
    if (isParked) yield { at, label: "Drive this car", run: () => tell(client.request("car.get_in", null, entity)) };
  }
  for (const { entity, at, item } of goods) {
    const run = () => tell(client.request("goods.take", null, entity), () => "It is in your bag");
    yield { at, label: `Pick up the ${item.toLowerCase()}`, run };
  }
  for (const { entity, at, name, warrant } of people) {
    const run = () =>
      tell(client.request("person.arrest", null, entity), (bounty) => `You earn a bounty of $${bounty ?? 0}`);
    if (warrant !== null) yield { at, label: `Arrest ${name}`, run };
  }
}

/** Puts the end of a request into words. */
export async function tell<Reply>(
  request: Promise<Answer<Reply>>,
  replied?: (reply: Reply) => string,
): Promise<string> {
  const answer = await request;
  if (answer.status === "replied") return replied?.(answer.reply) ?? "";
  return answer.status === "refused" ? answer.reason : "The server did not answer";
}
