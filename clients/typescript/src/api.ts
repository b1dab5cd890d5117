// The types that a game sees.
import type { FaultName } from "./wire/fault.js";
import type { Goodbye } from "./wire/kinds.js";
import type { Feature } from "./wire/manifest.js";
import type { Value } from "./wire/value.js";

/** The types of a game's vars by their names, as `cityrp codegen` writes them. */
export interface Schema {
  /** What each var of state reads as. That includes `null` unless it has a default and is no reference. */
  readonly vars: object;
  readonly events: object;
  readonly commands: object;
  /** For each request, `{ request: Value; reply: Value }`. */
  readonly requests: object;
  /** The value of the input, or `never`. */
  readonly input: unknown;
}

/** The schema of a client that goes by the manifest alone. */
export interface AnySchema extends Schema {
  readonly vars: Record<string, Value>;
  readonly events: Record<string, Value>;
  readonly commands: Record<string, Value>;
  readonly requests: Record<string, { request: Value; reply: Value }>;
  readonly input: Value;
}

export type Name<Part> = keyof Part & string;
export type RequestOf<R> = R extends { readonly request: infer T } ? T : never;
export type ReplyOf<R> = R extends { readonly reply: infer T } ? T : never;

/** An entity, a player or the globals. One that has gone keeps its last values, and never stands for another. */
export interface Entity<S extends Schema = AnySchema> {
  /** -1 for the globals. */
  readonly index: number;
  readonly className: string | undefined;
  /** Only a player has one. */
  readonly userId: number | undefined;
  readonly exists: boolean;
  /** Whether this client may claim and predict its vars. */
  readonly owned: boolean;
  /** The claim or prediction, else the server's value, else the default, else `null`. */
  get<K extends Name<S["vars"]>>(name: K): S["vars"][K];
  /** A smooth var at the time that the last `flush` chose to show. Any other var reads as with `get`. */
  sample<K extends Name<S["vars"]>>(name: K): S["vars"][K];
  /** The vars that are set, with claims and predictions, without defaults, and with references as bare indexes. */
  values(): Map<string, Value>;
}

/** After `timed_out` or `lost`, the server may still have acted. */
export type Failure =
  { readonly status: "refused"; readonly reason: string } | { readonly status: "timed_out" | "lost" };
export type Answer<Reply = Value> = { readonly status: "replied"; readonly reply: Reply } | Failure;
/** A command ends as `sent` where the server does not use `calls`, and so says no more of it. */
export type Outcome = { readonly status: "handled" | "sent" } | Failure;

export interface Input<T = Value> {
  readonly number: number;
  /** As the server will read it, rounded by its codec. */
  readonly value: T;
}

/** A flush of the server. */
export interface Tick {
  readonly tick: bigint;
  /** Microseconds on the server's clock. */
  readonly time: bigint;
}

export interface Closed {
  /** Who said Goodbye. */
  readonly by: "server" | "client" | "nobody";
  readonly reason: Goodbye | "lost";
  readonly text: string;
  /** What was wrong with a message, if that is why the client closed. */
  readonly fault?: FaultName;
}

type Each<Part, S extends Schema> = { [K in Name<Part>]: { entity: Entity<S>; name: K; value: Part[K] } }[Name<Part>];
type Changes<Part, S extends Schema> = {
  [K in Name<Part>]: { entity: Entity<S>; name: K; value: Part[K]; previous: Part[K] };
}[Name<Part>];

/** What `Client.on` can listen to. A listener runs once all of a message is applied. */
export interface Reports<S extends Schema = AnySchema> {
  /** A manifest has started a world: the client's first, the same on a new connection, another level, or a restarted server's. */
  ready: { cause: "first" | "same_world" | "new_world" | "restart" };
  /** Every entity has arrived. */
  bootstrapped: undefined;
  /** The server has another schema for the same world. */
  reloaded: undefined;
  spawn: { entity: Entity<S> };
  despawn: { entity: Entity<S>; outOfView: boolean };
  /** A var reads differently. */
  change: Changes<S["vars"], S>;
  event: Each<S["events"], S>;
  /** The server dropped events while this client was backed up. */
  dropped: { count: number };
  ownership: { entity: Entity<S>; owned: boolean };
  /** A claim was undone, or a command was not carried out. */
  refused: { name: string; reason: string };
  /** A request has ended, as its promise says too. */
  answered: { name: string; answer: Answer };
  /** All that a flush sent reliably has been applied. */
  tick: Tick;
  /** What the client owns now follows from the inputs up to `applied`. Replay `pending` on top of it. */
  reconcile: { applied: number; pending: readonly Input<S["input"]>[] };
  closed: Closed;
}

/** Totals since the client was made. Bytes are those of messages and datagrams, without the transport's own. */
export interface Traffic {
  readonly bytesIn: number;
  readonly bytesOut: number;
  /** The bits that came for each var of the manifest, as values, patches or differences. The rest is framing. */
  readonly bitsByVar: ReadonlyMap<string, number>;
}

/** Times are in milliseconds. */
export interface Options {
  /** Up to 4,096 bytes for the server's host to judge. A function is asked anew for each connection. */
  readonly credentials?: string | Uint8Array | (() => string | Uint8Array);
  /** What to offer: by default, all. `datagrams` is left out on a transport that has none. */
  readonly features?: readonly Feature[];
  /** Whether a game engine adds and drops entities, under a server with the external lifecycle. */
  readonly engine?: boolean;
  /** 10,000 by default. */
  readonly callTimeout?: number;
  /** 2,000 by default. */
  readonly predictionTimeout?: number;
  /** How long values wait for the engine's entity: 10,000 by default. */
  readonly pendingTimeout?: number;
  /** The estimated bytes that the state, or one message, may take before the client closes: 128 MiB by default. */
  readonly maxMemory?: number;
  /** The clock, which must not go back: `performance.now` by default. */
  readonly now?: () => number;
}

/** How an engine tells the client of its entities. */
export interface Engine {
  spawn(index: number): void;
  join(index: number, userId: number): void;
  despawn(index: number): void;
}

/** Why a datagram changed nothing. */
export type Drop = FaultName | "foreign" | "stale" | "duplicate" | "never_sent";
