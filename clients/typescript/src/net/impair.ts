import type { Dial, Transport } from "./transport.js";

/** A bad network. Its fields are read for each packet, so a slider can change them. */
export interface Conditions {
  /** Milliseconds added to the round trip, half each way. */
  latency: number;
  /** The share of packets that are lost each way, from 0 to 1. */
  loss: number;
  /** Up to so many more milliseconds each way, at random. */
  jitter?: number;
}

/** The least time that a transport takes to notice a loss. */
const RESEND_MS = 20;

/** One direction of a bad network. */
class Line {
  readonly #conditions: Conditions;
  readonly #queue: { readonly due: number; readonly deliver: () => void }[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;
  #lastReliable = 0;

  constructor(conditions: Conditions) {
    this.#conditions = conditions;
  }

  /** A reliable packet that is lost comes a round trip later, and holds up those behind it. */
  reliably(deliver: () => void): void {
    const resend = Math.random() < this.#conditions.loss ? this.#conditions.latency + RESEND_MS : 0;
    this.#lastReliable = Math.max(this.#lastReliable, this.#arrival() + resend);
    this.#add(this.#lastReliable, deliver);
  }

  unreliably(deliver: () => void): void {
    if (Math.random() >= this.#conditions.loss) this.#add(this.#arrival(), deliver);
  }

  #arrival(): number {
    return performance.now() + this.#conditions.latency / 2 + Math.random() * (this.#conditions.jitter ?? 0);
  }

  #add(due: number, deliver: () => void): void {
    let at = this.#queue.length;
    while (due < (this.#queue[at - 1]?.due ?? 0)) at--;
    this.#queue.splice(at, 0, { due, deliver });
    // A hidden tab's timers are slow, so each packet also moves the queue along.
    this.#drain();
  }

  #drain(): void {
    while ((this.#queue[0]?.due ?? Infinity) <= performance.now()) this.#queue.shift()?.deliver();
    clearTimeout(this.#timer);
    const [next] = this.#queue;
    if (next)
      this.#timer = setTimeout(() => {
        this.#drain();
      }, next.due - performance.now());
  }
}

/** Adds latency and loss to whatever `dial` opens. */
export function impair(dial: Dial, conditions: Conditions): Dial {
  return async (signal): Promise<Transport> => {
    const inner = await dial(signal);
    const [up, down] = [new Line(conditions), new Line(conditions)];
    return {
      name: inner.name,
      listen(receiver) {
        inner.listen({
          message(message) {
            down.reliably(() => {
              receiver.message(message);
            });
          },
          datagram(datagram) {
            down.unreliably(() => {
              receiver.datagram(datagram);
            });
          },
          malformed(fault) {
            down.reliably(() => {
              receiver.malformed(fault);
            });
          },
          closed() {
            down.reliably(() => {
              receiver.closed();
            });
          },
        });
      },
      send(message) {
        up.reliably(() => {
          inner.send(message);
        });
      },
      sendDatagram:
        inner.sendDatagram &&
        ((datagram) => {
          up.unreliably(() => inner.sendDatagram?.(datagram));
        }),
      close(linger) {
        up.reliably(() => {
          inner.close(linger);
        });
      },
    };
  };
}
