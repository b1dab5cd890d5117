// Written by `cityrp codegen`. To change it, change the schema and run that again.

/** What each var of state reads as. `null` is unset. */
export type Vars = {
  /** `array`, on an entity. Draw it with `sample`. */
  readonly "body.at": readonly [number, number];
  /** `integer(10)`, on an entity. Draw it with `sample`. */
  readonly "body.heading": number;
  /** `integer(8)`, on an entity. */
  readonly "body.speed": number;
  /** `uinteger(8)`, on an entity. */
  readonly "car.paint": number;
  /** `bool`, on an entity. */
  readonly "car.parked": boolean;
  /** `list`, on the client's own player. */
  readonly "citizen.bag": ReadonlyArray<"Bread" | "Flowers" | "Parcel" | "Contraband">;
  /** `entity`, on a player. */
  readonly "citizen.car": number | null;
  /** `array`, on the client's own player. */
  readonly "citizen.datagrams": readonly [number, number];
  /** `enum`, on a player. */
  readonly "citizen.job": "Civilian" | "Police";
  /** `uinteger(32)`, on the client's own player. */
  readonly "citizen.money": number;
  /** `enum`, on the globals. */
  readonly "city.green": "Nobody" | "EastWest" | "NorthSouth";
  /** `uinteger(11)`, on the globals. */
  readonly "city.minute": number;
  /** `struct`, on the globals. */
  readonly "city.plan": { readonly "shore": { readonly "min": readonly [number, number]; readonly "max": readonly [number, number] }; readonly "kerb": number; readonly "pavement": number; readonly "blocks": ReadonlyArray<{ readonly "kerb": { readonly "min": readonly [number, number]; readonly "max": readonly [number, number] }; readonly "is_park": boolean }>; readonly "buildings": ReadonlyArray<{ readonly "walls": { readonly "min": readonly [number, number]; readonly "max": readonly [number, number] }; readonly "room": { readonly "min": readonly [number, number]; readonly "max": readonly [number, number] }; readonly "doorway": { readonly "min": readonly [number, number]; readonly "max": readonly [number, number] }; readonly "facing": number; readonly "storeys": number }> };
  /** `uinteger(8)`, on an entity. */
  readonly "door.building": number;
  /** `string(24)`, on an entity. */
  readonly "door.holder": string | null;
  /** `bool`, on an entity. */
  readonly "door.locked": boolean;
  /** `uinteger(16)`, on an entity. */
  readonly "door.price": number;
  /** `array`, on an entity. */
  readonly "goods.at": readonly [number, number];
  /** `enum`, on an entity. */
  readonly "goods.item": "Bread" | "Flowers" | "Parcel" | "Contraband";
  /** `uinteger(8)`, on an entity. */
  readonly "person.look": number;
  /** `string(24)`, on an entity. */
  readonly "person.name": string;
  /** `string(32)`, on an entity. */
  readonly "person.warrant": string | null;
};

/** What the server emits. It can do so with no value. */
export type Events = {
  /** `struct`, on the globals. */
  readonly "city.chat": { readonly "name": string; readonly "text": string } | null;
};

/** What a client sends for the server to carry out. */
export type Commands = Record<never, never>;

/** The commands that have a reply. */
export type Requests = {
  /** `nil`, on an entity. */
  readonly "car.get_in": { readonly request: null; readonly reply: null };
  /** `nil`, on a player. */
  readonly "citizen.get_out": { readonly request: null; readonly reply: null };
  /** `string(200)`, on a player. */
  readonly "citizen.say": { readonly request: string; readonly reply: null };
  /** `uinteger(8)`, on a player. */
  readonly "citizen.sell": { readonly request: number; readonly reply: number | null };
  /** `enum`, on a player. */
  readonly "citizen.take_job": { readonly request: "Civilian" | "Police"; readonly reply: null };
  /** `nil`, on an entity. */
  readonly "door.buy": { readonly request: null; readonly reply: null };
  /** `bool`, on an entity. */
  readonly "door.lock": { readonly request: boolean; readonly reply: null };
  /** `nil`, on an entity. */
  readonly "goods.take": { readonly request: null; readonly reply: null };
  /** `nil`, on an entity. */
  readonly "person.arrest": { readonly request: null; readonly reply: number | null };
};

/** What a client sends once a tick. */
export type Input = { readonly "heading": number; readonly "pace": "Still" | "Ahead" | "Back" };

/** The classes that the schema declares. */
export type ClassName = "car" | "door" | "goods" | "person";

/** Give this to the client: `new Client<Schema>()`. */
export type Schema = {
  readonly vars: Vars;
  readonly events: Events;
  readonly commands: Commands;
  readonly requests: Requests;
  readonly input: Input;
};
