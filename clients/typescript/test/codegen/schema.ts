// Written by `cityrp codegen`. To change it, change the schema and run that again.
import type { Auto, Bits, Color, Table, Vector } from "cityrp-client";

/** What each var of state reads as. `null` is unset. */
export type Vars = {
  /** `list`, on an entity. */
  readonly "\"'`${x}\\": ReadonlyArray<number | null> | null;
  /** `enum`, on an entity. */
  readonly "*/ @ts-ignore /*": "*/" | "\"; throw 1; \"" | -1 | 0.5 | 1e-9 | true | 9007199254740993n | null;
  /** `vector`, on an entity. */
  readonly "1": Vector | null;
  /** `color`, on an entity. */
  readonly "Schema": Color | null;
  /** `struct`, on an entity. */
  readonly "__proto__": { readonly "__proto__": number; readonly "new\u{a}line": boolean } | null;
  /** `int64`, on an entity. */
  readonly "a.b": bigint | null;
  /** `data(2)`, on an entity. */
  readonly "aB": Uint8Array | null;
  /** `quantized(0, 3, 2)`, on an entity. */
  readonly "a_b": number | null;
  /** `auto`, on an entity. */
  readonly "any": Auto;
  /** `map`, on an entity. */
  readonly "a\u{2028}b\u{202e}": ReadonlyMap<"x" | "y", readonly [number, number]> | null;
  /** `bool`, on an entity. */
  readonly "class": boolean | null;
  /** `string`, on an entity. */
  readonly "constructor": string;
  /** `custom(8)`, on an entity. */
  readonly "custom": Bits | null;
  /** `entity`, on an entity. */
  readonly "self": number | null;
  /** `table`, on an entity. */
  readonly "table": Table | null;
  /** `double`, on an entity. */
  readonly "unset": number | null;
  /** `variant`, on an entity. */
  readonly "价格\u{1f6aa}": { readonly case: "case"; readonly value: null } | { readonly case: "value"; readonly value: number } | null;
};

/** What the server emits. It can do so with no value. */
export type Events = {
  /** `string`, on the globals. */
  readonly "yield": string | null;
};

/** What a client sends for the server to carry out. */
export type Commands = {
  /** `array`, on a player. */
  readonly "delete": ReadonlyArray<bigint>;
};

/** The commands that have a reply. */
export type Requests = {
  /** `enum`, on a player. */
  readonly "await": { readonly request: "tea" | "pie"; readonly reply: number | null };
};

/** What a client sends once a tick. */
export type Input = { readonly "turn": number };

/** The classes that the schema declares. */
export type ClassName = "*/ \"class\"" | "door";

/** Give this to the client: `new Client<Schema>()`. */
export type Schema = {
  readonly vars: Vars;
  readonly events: Events;
  readonly commands: Commands;
  readonly requests: Requests;
  readonly input: Input;
};
