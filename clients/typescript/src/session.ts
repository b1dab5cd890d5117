import type { Closed, Drop, Input, Reports, Tick } from "./api.js";
import { Inputs } from "./inputs.js";
import type { Lane } from "./lane.js";
import type { Meter } from "./meter.js";
import type { Transport } from "./net/transport.js";
import { Replica } from "./replica.js";
import type { Reporter } from "./reporter.js";
import { RoundTrip } from "./round-trip.js";
import type { Settings } from "./settings.js";
import { Reader, Writer } from "./wire/bits.js";
import { Fault, refuse } from "./wire/fault.js";
import { type Body, readMessage } from "./wire/incoming.js";
import { type Goodbye, GOODBYES } from "./wire/kinds.js";
import { isReload, type Manifest, maskOf, readManifest } from "./wire/manifest.js";
import * as outgoing from "./wire/outgoing.js";
import type { Step } from "./wire/parts.js";
import { firstFlush, nextFlush } from "./wire/stamps.js";
import { stringToBytes } from "./wire/text.js";
import type { World } from "./world/world.js";
import { type Link, Writes, written } from "./writes.js";

const MAX_MANIFEST_BYTES = 4 * 2 ** 20;

/** One connection: its handshake, and where each message goes. */
export class Session implements Link {
  readonly writes: Writes;
  readonly inputs: Inputs;
  readonly #settings: Settings;
  readonly #world: World;
  readonly #reporter: Reporter;
  readonly #meter: Meter;
  readonly #roundTrip: RoundTrip;
  #transport: Transport | undefined;
  #offered = 0;
  #parts = new Writer();
  #manifest: Manifest | undefined;
  #replica: Replica | undefined;
  #bootstrapped = false;
  #flush = firstFlush(0n);
  #tick: Tick | undefined;
  #lane: Lane | undefined;
  /** An input was applied or an owned entity changed, and the game has not been told. */
  #mustReconcile = false;
  #closed: Closed | undefined;

  constructor(settings: Settings, world: World, reporter: Reporter, meter: Meter) {
    this.#settings = settings;
    this.#world = world;
    this.#reporter = reporter;
    this.#meter = meter;
    this.#roundTrip = new RoundTrip(settings.now);
    this.writes = new Writes(this, settings, world, reporter, this.#roundTrip);
    this.inputs = new Inputs(this.#roundTrip);
  }

  get manifest(): Manifest | undefined {
    return this.#manifest;
  }
  get bootstrapped(): boolean {
    return this.#bootstrapped;
  }
  get tick(): Tick | undefined {
    return this.#tick;
  }
  get roundTrip(): number | undefined {
    return this.#roundTrip.value;
  }
  get closed(): Closed | undefined {
    return this.#closed;
  }
  get isOpen(): boolean {
    return !!this.#transport;
  }

  open(transport: Transport): void {
    const { features, credentials } = this.#settings;
    this.#transport = transport;
    const given = typeof credentials === "function" ? credentials() : credentials;
    const bytes = typeof given === "string" ? stringToBytes(given) : given;
    if (bytes.length > outgoing.MAX_CREDENTIAL_BYTES) {
      this.leave(`credentials of more than ${outgoing.MAX_CREDENTIAL_BYTES} bytes`);
      return;
    }
    const hasLane = transport.sendDatagram && features.includes("ticks");
    this.#offered = maskOf(features.filter((feature) => feature !== "datagrams" || hasLane));
    this.send(outgoing.sync(this.#offered, 0, bytes));
  }

  send(message: Uint8Array): void {
    const transport = this.#transport;
    this.#meter.bytesOut += message.length;
    this.#reporter.later(() => transport?.send(message));
  }

  receive(message: Uint8Array): void {
    if (!this.#transport) return;
    this.#meter.bytesIn += message.length;
    try {
      this.#take(message);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.refuse(error);
    }
  }

  #take(bytes: Uint8Array): void {
    const message = readMessage(new Reader(bytes, this.#settings.maxMemory), this.#manifest, this.#replica?.compact);
    if (!message) return;
    const { body, stamp } = message;
    const steps = this.#apply(body);
    this.#lane?.count(steps, body.type === "steps" && !!body.lesson?.codes);
    this.#account(steps);
    this.#follow(body);
    if (!stamp) return;
    const { tick, time } = (this.#flush = nextFlush(this.#flush, stamp));
    this.#world.smoother.takeStamp(this.#flush, this.#settings.now(), !!this.#lane);
    this.#reporter.report("tick", (this.#tick = { tick, time }));
    this.#reconcile();
  }

  /** Applies the steps of a message, and gives them. */
  #apply(body: Body): readonly Step[] {
    if (body.type === "patches") return this.#replica?.patch(body.groups) ?? [];
    const { steps = [], lesson } = body.type === "steps" ? body : {};
    this.#replica?.apply(steps, lesson);
    return steps;
  }

  #account(steps: readonly Step[]): void {
    for (const step of steps) {
      if (step.op === "remove") this.writes.countRemoval();
      else if (step.op !== "create") this.#meter.count(step.entries);
    }
    const changesOwn = ({ op, index }: Step) => op !== "emit" && this.#world.entities.get(index)?.owned;
    if (this.#manifest?.input) this.#mustReconcile ||= steps.some(changesOwn);
  }

  /** Does what a message asks beyond its steps. */
  #follow(body: Body): void {
    switch (body.type) {
      case "manifest":
        this.#takePart(body.part, body.last);
        break;
      case "goodbye":
        this.#end({ by: "server", reason: GOODBYES[body.code] ?? "other", text: body.text });
        break;
      case "steps":
        if (body.bootstrapEnd && !this.#bootstrapped) this.#reporter.report("bootstrapped", undefined);
        this.#bootstrapped ||= !!body.bootstrapEnd;
        break;
      case "patches":
        break;
      case "ownership":
        this.#world.setOwned(body.index, body.owned);
        break;
      case "dropped":
        this.#reporter.report("dropped", { count: Number(body.count) });
        break;
      case "lane":
        this.#lane = this.#replica?.openLane(body);
        break;
      case "teleport":
        this.#world.smoother.stageTeleport(this.#world.entities.get(body.index), body.age);
        break;
      case "applied":
        this.#takeApplied(body.input);
        break;
      default:
        if (body.type === "replied") this.#meter.count([body.entry]);
        if (this.#manifest) this.writes.take(body, this.#manifest);
    }
  }

  #takePart(part: Uint8Array, isLast: boolean): void {
    if (this.#parts.length / 8 + part.length > MAX_MANIFEST_BYTES) refuse("too_long", "a manifest");
    this.#parts.bytes(part);
    if (!isLast) return;
    const manifest = readManifest(new Reader(this.#parts.toBytes(), this.#settings.maxMemory), this.#offered);
    const last = this.#manifest;
    const reloads = !!last && isReload(last, manifest);

    this.#parts = new Writer();
    this.#manifest = manifest;
    this.#replica = new Replica(this.#settings, this.#world, manifest, this.#replica, reloads);
    this.#flush = firstFlush(manifest.clock);
    this.#lane = undefined;
    this.#meter.keep(manifest);
    this.#mustReconcile = true;
    this.inputs.clear();
    this.send(outgoing.sync(this.#offered, manifest.number));
    if (reloads) {
      this.#world.reload(manifest);
      this.#reporter.report("reloaded", undefined);
    } else this.#start(manifest, !last);
    this.writes.takeManifest(manifest);
  }

  #start(manifest: Manifest, isFirst: boolean): void {
    const cause = causeOf(this.#world.manifest, manifest);
    this.#bootstrapped = false;
    this.#tick = undefined;
    this.writes.loseCalls();
    this.#world.start(manifest, isFirst ? "the connection ended before the server had decided" : undefined);
    this.#reporter.report("ready", { cause });
    this.#world.seat(manifest);
  }

  receiveDatagram(bytes: Uint8Array): Tick | Drop {
    this.#meter.bytesIn += bytes.length;
    const [lane, now] = [this.#lane, this.#settings.now()];
    if (!lane) return "foreign";
    const datagram = caught(() => lane.read(bytes));
    if (datagram instanceof Fault) return datagram.fault;
    if (typeof datagram === "string") return datagram;

    const { head, flush, applied, groups } = datagram;
    const entries = groups.map((group) => ({ place: this.#world.find(group), motion: group.motion }));
    const store = () => this.#replica?.apply(groups);
    const smooth = () => {
      this.#world.smoother.takeDatagram(flush, now, entries, store);
    };
    const fault = caught(() => {
      lane.take(datagram, now, smooth);
    });
    if (fault instanceof Fault) this.refuse(fault);
    if (head.roundTrip !== undefined) this.#roundTrip.told = Number(head.roundTrip);
    if (applied !== undefined) this.#takeApplied(applied);
    this.#account(groups);
    this.#reconcile();
    return { tick: flush.tick, time: flush.time };
  }

  #takeApplied(input: bigint): void {
    this.#mustReconcile ||= input > this.inputs.applied;
    this.inputs.apply(input);
  }

  #reconcile(): void {
    if (!this.#mustReconcile || !this.#manifest?.input) return;
    this.#mustReconcile = false;
    this.#reporter.report("reconcile", { applied: this.inputs.applied, pending: this.inputs.pending });
  }

  input(value: unknown): Input | undefined {
    const manifest = this.#manifest;
    if (!manifest || this.#closed) return undefined;
    if (!manifest.input) throw new RangeError("the server has no input, or does not use the feature ticks");
    const shown = BigInt(Math.round((this.#world.smoother.time ?? 0) * 1000));
    return this.inputs.make(written(manifest.input, value), shown);
  }

  flush(): void {
    const [manifest, lane, transport, now] = [this.#manifest, this.#lane, this.#transport, this.#settings.now()];
    this.#world.smoother.advance(now);
    if (!manifest || !transport) return;
    this.writes.flush(manifest, now);
    const unasked = this.#world.flush(now);
    while (unasked.length > 0) this.send(outgoing.resyncRequest(manifest, unasked.splice(0, outgoing.MAX_REQUESTED)));
    for (const message of this.inputs.reliable(now, !!lane)) this.send(message);
    const inputs = lane && this.inputs.forAck(now, lane.isAckOwed);
    if (!inputs) return;
    const ack = lane.ack(inputs, now);
    this.#meter.bytesOut += ack.length;
    this.#reporter.later(() => transport.sendDatagram?.(ack));
  }

  refuse({ fault, message }: Fault): void {
    const reason = fault === "unsupported_version" ? "version" : fault === "too_large" ? fault : "malformed";
    this.#end({ by: "client", reason, text: message, fault });
  }

  leave(text: string): void {
    this.#end({ by: "client", reason: "other", text });
  }

  lose(text: string): void {
    this.#end({ by: "nobody", reason: "lost", text });
  }

  #end(closed: Closed): void {
    if (this.#closed) return;
    const transport = this.#transport;
    const saysGoodbye = closed.by === "client";
    if (saysGoodbye && transport) this.send(outgoing.goodbye(GOODBYES.indexOf(closed.reason as Goodbye), closed.text));
    this.#reporter.later(() => transport?.close(saysGoodbye));
    this.#closed = closed;
    this.#transport = this.#lane = undefined;
    this.writes.close();
    this.#reporter.report("closed", closed);
  }
}

function causeOf(last: Manifest | undefined, next: Manifest): Reports["ready"]["cause"] {
  if (!last) return "first";
  return last.processId !== next.processId ? "restart" : last.worldId === next.worldId ? "same_world" : "new_world";
}

/** The result, or the fault that came in its place. */
function caught<T>(work: () => T): T | Fault {
  try {
    return work();
  } catch (error) {
    if (error instanceof Fault) return error;
    throw error;
  }
}
