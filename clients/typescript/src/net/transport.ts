import type { Fault } from "../wire/fault.js";

/** Takes what a transport reads, as it arrives. */
export interface Receiver {
  message(message: Uint8Array): void;
  datagram(datagram: Uint8Array): void;
  /** What came cannot be a message. */
  malformed(fault: Fault): void;
  /** Nothing more will come. */
  closed(): void;
}

/** An open connection. No method throws: one that fails reports `closed`. */
export interface Transport {
  readonly name: string;
  /** Called once, before anything is sent. Nothing that came earlier may be lost. */
  listen(receiver: Receiver): void;
  /** Sends reliably and in order. */
  send(message: Uint8Array): void;
  /** Left out by a transport that has no datagrams. */
  readonly sendDatagram?: ((datagram: Uint8Array) => void) | undefined;
  /** `linger` is set if the last message was the client's Goodbye, which should still arrive. */
  close(linger: boolean): void;
}

/** Opens a transport. It gives up if the signal aborts before that, and takes no notice of it afterwards. */
export type Dial = (signal: AbortSignal) => Promise<Transport>;

/** Dials, but for no longer than `timeout` milliseconds, even if the dial ignores its signal. */
export function dialWithin(dial: Dial, timeout: number, outer: AbortSignal): Promise<Transport> {
  return new Promise((resolve, reject) => {
    outer.throwIfAborted();
    const attempt = new AbortController();
    const done = () => {
      clearTimeout(timer);
      outer.removeEventListener("abort", abort);
    };
    const abort = () => {
      done();
      reject(new Error(outer.aborted ? "the connection was called off" : `no connection within ${timeout} ms`));
      attempt.abort();
    };
    const timer = setTimeout(abort, timeout);
    outer.addEventListener("abort", abort);
    const open = async () => {
      const transport = await dial(attempt.signal);
      if (attempt.signal.aborted) transport.close(false);
      else resolve(transport);
    };
    void open().catch(reject).finally(done);
  });
}

/** Uses `preferred`, or `fallback` if that fails or takes more than `patience` milliseconds. */
export function prefer(preferred: Dial, fallback: Dial, patience = 3000): Dial {
  return (signal) =>
    dialWithin(preferred, patience, signal).catch(() => {
      signal.throwIfAborted();
      return fallback(signal);
    });
}
