// What there is to show in one frame: others where smoothing puts them, and the player where prediction does.

import type { Body, Game, Green, Item, Plan, Point, Thing } from "./types.js";

interface Figure {
  readonly entity: Thing;
  readonly at: Point;
  readonly heading: number;
}

export interface Person extends Figure {
  readonly name: string;
  readonly look: number;
  readonly isPlayer: boolean;
  readonly isPolice: boolean;
  readonly isDriving: boolean;
  /** The server sends it only to the police. */
  readonly warrant: string | null;
}

export interface Car extends Figure {
  readonly paint: number;
  readonly isParked: boolean;
}

export interface Door {
  readonly entity: Thing;
  readonly holder: string | null;
  readonly isLocked: boolean;
}

export interface Goods {
  readonly entity: Thing;
  readonly at: Point;
  readonly item: Item;
}

export interface Scene {
  readonly plan: Plan;
  readonly minute: number;
  readonly green: Green;
  readonly me: Person;
  readonly speed: number;
  /** The player is among them. */
  readonly people: Person[];
  readonly cars: Car[];
  /** By their buildings' numbers. */
  readonly doors: Map<number, Door>;
  readonly goods: Goods[];
}

export function sceneOf(client: Game, predicted: Body): Scene | undefined {
  const { globals, me } = client;
  const plan = globals?.get("city.plan");
  if (!globals || !me || !plan) return undefined;
  const figure = (entity: Thing): Figure => {
    const isPredicted = entity === me || entity.index === me.get("citizen.car");
    if (isPredicted) return { entity, at: predicted.at, heading: predicted.heading };
    return { entity, at: entity.sample("body.at"), heading: entity.sample("body.heading") };
  };

  const myself = person(figure(me));
  const [minute, green] = [globals.get("city.minute"), globals.get("city.green")];
  const speed = predicted.speed;
  const scene: Scene = { plan, minute, green, me: myself, speed, people: [], cars: [], doors: new Map(), goods: [] };
  for (const entity of client.entities()) {
    if (entity.className === "car") {
      scene.cars.push({ ...figure(entity), paint: entity.get("car.paint"), isParked: entity.get("car.parked") });
    } else if (entity.className === "door") {
      const door = { entity, holder: entity.get("door.holder"), isLocked: entity.get("door.locked") };
      scene.doors.set(entity.get("door.building"), door);
    } else if (entity.className === "goods") {
      scene.goods.push({ entity, at: entity.get("goods.at"), item: entity.get("goods.item") });
    } else if (entity !== me) {
      scene.people.push(person(figure(entity)));
    }
  }
  scene.people.push(myself);
  return scene;
}

function person(figure: Figure): Person {
  const { entity } = figure;
  const isPlayer = entity.userId !== undefined;
  return {
    ...figure,
    name: entity.get("person.name"),
    look: entity.get("person.look"),
    isPlayer,
    isPolice: isPlayer && entity.get("citizen.job") === "Police",
    isDriving: isPlayer && entity.get("citizen.car") !== null,
    warrant: entity.get("person.warrant"),
  };
}

export function middleOf({ min, max }: Plan["shore"]): Point {
  return [(min[0] + max[0]) / 2, (min[1] + max[1]) / 2];
}
