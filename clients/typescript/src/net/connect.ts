import type { Closed, Schema } from "../api.js";
import type { Client } from "../client.js";
import { type Dial, dialWithin, prefer } from "./transport.js";
import { type SocketClass, webSocket } from "./websocket.js";
import { webTransport } from "./webtransport.js";

/** Where a server listens. */
export interface Address {
  /** `https://HOST:PORT/wt` */
  readonly webTransport?: string | undefined;
  readonly certificateHash?: string | undefined;
  /** `ws://HOST:PORT/ws`, or `wss://` */
  readonly webSocket?: string | undefined;
  /** For a host that has no `WebSocket` of its own. */
  readonly WebSocket?: SocketClass | undefined;
}

/** Dials by WebTransport, and by WebSocket where that is missing, fails or is slow. */
export function dial(address: Address): Dial {
  const preferred = address.webTransport && webTransport(address.webTransport, address.certificateHash);
  const fallback = address.webSocket && webSocket(address.webSocket, address.WebSocket);
  const either = preferred && fallback ? prefer(preferred, fallback) : preferred || fallback;
  if (!either) throw new RangeError("the address has neither webTransport nor webSocket");
  return either;
}

export type ConnectionState = "connecting" | "open" | "waiting" | "closed";

export interface ConnectOptions {
  /** Whether to connect again. By default it does after a lost connection, a shutdown or a timeout. */
  readonly reconnect?: (closed: Closed) => boolean;
  readonly onState?: (state: ConnectionState) => void;
}

export interface Connection {
  readonly state: ConnectionState;
  /** The name of the transport, while it is open. */
  readonly transport: string | undefined;
  /** Says Goodbye, and connects no more. */
  close(text?: string): void;
}

const DIAL_MS = 10_000;
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 8000;
/** A hidden tab runs no frames, and a bot has none, but acknowledgements and timeouts must go on. */
const FLUSH_MS = 50;

function isPassing({ by, reason }: Closed): boolean {
  return by === "nobody" || (by === "server" && (reason === "shutdown" || reason === "timeout"));
}

/** Keeps a client connected. Each new connection starts a world. */
export function connect<S extends Schema>(
  client: Client<S>,
  to: Address | Dial,
  options: ConnectOptions = {},
): Connection {
  const open = typeof to === "function" ? to : dial(to);
  const ended = new AbortController();
  const flushing = setInterval(() => {
    client.flush();
  }, FLUSH_MS);
  let waiting: ReturnType<typeof setTimeout> | undefined;
  let wait = FIRST_WAIT_MS;

  const connection = {
    state: "connecting" as ConnectionState,
    transport: undefined as string | undefined,
    close(text?: string) {
      end();
      client.close(text);
    },
  };
  const enter = (state: ConnectionState, transport?: string) => {
    Object.assign(connection, { state, transport });
    options.onState?.(state);
  };
  const end = () => {
    if (ended.signal.aborted) return;
    ended.abort();
    clearInterval(flushing);
    clearTimeout(waiting);
    for (const stop of listeners) stop();
    enter("closed");
  };
  const attempt = async () => {
    try {
      const transport = await dialWithin(open, DIAL_MS, ended.signal);
      if (ended.signal.aborted) {
        transport.close(false);
        return;
      }
      client.open(transport);
      if (!client.closed) enter("open", transport.name);
    } catch (error) {
      if (!ended.signal.aborted) client.lose(error instanceof Error ? error.message : String(error));
    }
  };
  const listeners = [
    client.on("bootstrapped", () => (wait = FIRST_WAIT_MS)),
    client.on("closed", (closed) => {
      const hasLeft = closed.by === "client" && !closed.fault;
      if (hasLeft || !(options.reconnect ?? isPassing)(closed)) {
        end();
        return;
      }
      clearTimeout(waiting);
      // The random part keeps the players of a restarted server from all coming back at once.
      waiting = setTimeout(
        () => {
          void attempt();
          enter("connecting");
        },
        wait * (0.5 + Math.random() / 2),
      );
      wait = Math.min(wait * 2, LONGEST_WAIT_MS);
      enter("waiting");
    }),
  ];
  void attempt();
  return connection;
}
