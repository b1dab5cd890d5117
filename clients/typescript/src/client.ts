import type {
  Answer,
  AnySchema,
  Closed,
  Drop,
  Engine,
  Entity,
  Input,
  Name,
  Options,
  Outcome,
  ReplyOf,
  Reports,
  RequestOf,
  Schema,
  Tick,
  Traffic,
} from "./api.js";
import { Meter } from "./meter.js";
import type { Transport } from "./net/transport.js";
import { Reporter } from "./reporter.js";
import { Session } from "./session.js";
import { type Settings, settingsOf } from "./settings.js";
import { type Feature, FEATURES, type Manifest, uses } from "./wire/manifest.js";
import type { Place } from "./world/place.js";
import { World } from "./world/world.js";

/** Stands in for a connection while a capture is read. It has datagrams so that every feature is offered. */
const NOWHERE: Transport = {
  name: "none",
  listen: () => undefined,
  send: () => undefined,
  sendDatagram: () => undefined,
  close: () => undefined,
};

/**
 * A client's view of a server's world. It outlives connections: give it to `connect`, listen with `on`, and call `flush`
 * at the start of each frame.
 *
 * A write throws a `RangeError` if the manifest has no such var or its codec does not hold the value. One that only comes
 * too late, since its entity or the connection has gone, is reported as refused or lost.
 */
export class Client<S extends Schema = AnySchema> {
  readonly #settings: Settings;
  readonly #reporter = new Reporter();
  readonly #meter = new Meter();
  readonly #world: World;
  #session: Session;

  constructor(options: Options = {}) {
    this.#settings = settingsOf(options);
    this.#world = new World(this.#settings, this.#reporter);
    this.#session = this.#newSession();
  }

  #newSession(): Session {
    return new Session(this.#settings, this.#world, this.#reporter, this.#meter);
  }

  /** Calls `listener` with each report of this type, until the function that is returned is called. */
  on<T extends keyof Reports>(type: T, listener: (report: Reports<S>[T]) => unknown): () => void {
    return this.#reporter.on(type, listener as (report: unknown) => unknown);
  }

  /** The last one that came, with each var's name, role and codec. */
  get manifest(): Manifest | undefined {
    return this.#world.manifest;
  }

  /** Those that the server uses. */
  get features(): Feature[] {
    const { manifest } = this;
    return FEATURES.filter((feature) => manifest && uses(manifest, feature));
  }

  /** Undefined until the first `ready`. */
  get globals(): Entity<S> | undefined {
    return this.manifest && (this.#world.globals as Entity as Entity<S>);
  }

  /** The client's own player. Undefined until the first `ready`. */
  get me(): Entity<S> | undefined {
    return this.entity(this.manifest?.ownIndex);
  }

  /** The entity at an index, such as a reference reads as. */
  entity(index: number | null | undefined): Entity<S> | undefined {
    return this.#world.entities.get(index ?? NaN) as Entity<S> | undefined;
  }

  /** All entities and players, in the order of their arrival. */
  entities(): IterableIterator<Entity<S>> {
    return this.#world.entities.values() as IterableIterator<Entity> as IterableIterator<Entity<S>>;
  }

  get bootstrapped(): boolean {
    return this.#session.bootstrapped;
  }

  /** Why the last connection ended, until another opens. The world stays readable. */
  get closed(): Closed | undefined {
    return this.#session.closed;
  }

  /** The last flush whose reliable messages have all been applied. */
  get tick(): Tick | undefined {
    return this.#session.tick;
  }

  /** The time that `sample` shows, in milliseconds on the server's clock. */
  get sampleTime(): number | undefined {
    return this.#world.smoother.time;
  }

  /** In milliseconds: the server's estimate under `datagrams`, and otherwise from how long inputs and calls take. */
  get roundTrip(): number | undefined {
    return this.#session.roundTrip;
  }

  get traffic(): Traffic {
    return this.#meter;
  }

  /** The number of the last input that the server is known to have applied, or 0. */
  get appliedInput(): number {
    return this.#session.inputs.applied;
  }

  /** The inputs that the server is not known to have applied, oldest first. */
  get pendingInputs(): readonly Input<S["input"]>[] {
    return this.#session.inputs.pending;
  }

  /** Claims a `client_owned` var, or predicts a `predictable` one. `null` clears it. */
  set<K extends Name<S["vars"]>>(name: K, value: S["vars"][K] | null, on?: Entity<S>): void {
    this.#reporter.turn(() => {
      this.#session.writes.set(name, value, on as Place | undefined);
    });
  }

  /** Predicts a var until a command or request has ended. `call` is the very promise that it returned. */
  predict<K extends Name<S["vars"]>>(
    call: Promise<Outcome | Answer<unknown>>,
    name: K,
    value: S["vars"][K] | null,
    on?: Entity<S>,
  ): void {
    this.#reporter.turn(() => {
      this.#session.writes.predict(call, name, value, on as Place | undefined);
    });
  }

  /** Sends a command, aimed at the client's own player unless `at` is given. The promise never rejects. */
  command<K extends Name<S["commands"]>>(name: K, value: S["commands"][K], at?: Entity<S>): Promise<Outcome> {
    return this.#reporter.turn(
      () => this.#session.writes.call("command", name, value, at as Place | undefined) as Promise<Outcome>,
    );
  }

  /** Sends a request, aimed as a command is. The promise never rejects. */
  request<K extends Name<S["requests"]>>(
    name: K,
    value: RequestOf<S["requests"][K]>,
    at?: Entity<S>,
  ): Promise<Answer<ReplyOf<S["requests"][K]>>> {
    type Typed = Promise<Answer<ReplyOf<S["requests"][K]>>>;
    return this.#reporter.turn(
      () => this.#session.writes.call("request", name, value, at as Place | undefined) as Typed,
    );
  }

  /** Makes this tick's input, which the next `flush` sends. Undefined, with nothing made, while there is no world. */
  input(value: S["input"]): Input<S["input"]> | undefined {
    return this.#session.input(value);
  }

  /** Moves the time that `sample` shows, ends what has timed out, and sends claims, inputs and acknowledgements. */
  flush(): void {
    this.#reporter.turn(() => {
      this.#session.flush();
    });
  }

  /** For a client with the option `engine`. Each method throws a `RangeError` if it does not fit the world. */
  get engine(): Engine {
    const change = (apply: (world: World) => void) => {
      this.#reporter.turn(() => {
        apply(this.#world);
      });
    };
    return {
      spawn: (index) => {
        change((world) => {
          world.engineAdds(index, undefined);
        });
      },
      join: (index, userId) => {
        change((world) => {
          world.engineAdds(index, userId);
        });
      },
      despawn: (index) => {
        change((world) => {
          world.engineDrops(index);
        });
      },
    };
  }

  /** Announces the client on a transport, as `connect` does. With none, it only reads what `receive` is given. */
  open(transport: Transport = NOWHERE): void {
    const { closed, isOpen } = this.#session;
    if (isOpen) throw new Error("the client already has a connection");
    const session = (this.#session = closed ? this.#newSession() : this.#session);
    const turn = (work: () => unknown) => {
      this.#reporter.turn(work);
    };
    turn(() => {
      session.open(transport);
      transport.listen({
        message: (message) => {
          turn(() => {
            session.receive(message);
          });
        },
        datagram: (datagram) => {
          turn(() => session.receiveDatagram(datagram));
        },
        malformed: (fault) => {
          turn(() => {
            session.refuse(fault);
          });
        },
        closed: () => {
          turn(() => {
            session.lose("the connection was lost");
          });
        },
      });
    });
  }

  /** Takes a message after `open`. One with a fault changes nothing and closes the client: see `closed`. */
  receive(message: Uint8Array): void {
    this.#reporter.turn(() => {
      this.#session.receive(message);
    });
  }

  /** Takes a datagram after `open`. Gives its flush, or why it was dropped. */
  receiveDatagram(datagram: Uint8Array): Tick | Drop {
    return this.#reporter.turn(() => this.#session.receiveDatagram(datagram));
  }

  /** Reports that the connection is lost, or that one could not be made. */
  lose(text: string): void {
    if (this.closed) this.#session = this.#newSession();
    this.#reporter.turn(() => {
      this.#session.lose(text);
    });
  }

  /** Says Goodbye. */
  close(text = ""): void {
    this.#reporter.turn(() => {
      this.#session.leave(text);
    });
  }
}
