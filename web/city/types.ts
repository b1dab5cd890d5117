// Short names for the types in vars.ts, which is generated from the server's schema.

import type { Client, Entity } from "cityrp-client";

import type { Events, Input, Schema, Vars } from "./vars.js";

export type Game = Client<Schema>;
export type Thing = Entity<Schema>;
export type Controls = Input;
export type Line = NonNullable<Events["city.chat"]>;
export type Point = Vars["body.at"];
export type Item = Vars["goods.item"];
export type Green = Vars["city.green"];
export type Plan = NonNullable<Vars["city.plan"]>;
export type Building = Plan["buildings"][number];
export type Rect = Plan["shore"];

export interface Body {
  readonly at: Point;
  readonly heading: number;
  readonly speed: number;
}
