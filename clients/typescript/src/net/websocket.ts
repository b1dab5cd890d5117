import { Fault } from "../wire/fault.js";
import type { Dial, Receiver } from "./transport.js";

/** As much of a WebSocket as is used. The browser's fits, and so does that of the package `ws`. */
export interface Socket {
  binaryType: string;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "open" | "close" | "error", listener: () => void): void;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(code: number): void;
}
export type SocketClass = new (url: string) => Socket;

const NORMAL_CLOSURE = 1000;

/** Dials `ws://HOST:PORT/ws` or `wss://`. Node 20 has no `WebSocket` without a flag, so pass that of `ws` there. */
export function webSocket(url: string, Class?: SocketClass): Dial {
  return (signal) =>
    new Promise((resolve, reject) => {
      const socket: Socket = new (Class ?? WebSocket)(url);
      const close = () => {
        socket.close(NORMAL_CLOSURE);
      };
      const early: ((receiver: Receiver) => void)[] = [];
      let deliver = (news: (receiver: Receiver) => void): unknown => early.push(news);
      const end = () => {
        reject(new Error(`no WebSocket connection to ${url}`));
        deliver((receiver) => {
          receiver.closed();
        });
      };
      socket.binaryType = "arraybuffer";
      signal.addEventListener("abort", close);
      socket.addEventListener("error", end);
      socket.addEventListener("close", end);
      socket.addEventListener("message", ({ data }) => {
        deliver((receiver) => {
          if (typeof data === "string") receiver.malformed(new Fault("unknown_kind", "a text message"));
          else receiver.message(new Uint8Array(data as ArrayBuffer));
        });
      });
      socket.addEventListener("open", () => {
        signal.removeEventListener("abort", close);
        resolve({
          name: "WebSocket",
          listen(receiver) {
            deliver = (news) => {
              news(receiver);
            };
            early.splice(0).forEach(deliver);
          },
          send(message) {
            socket.send(message as Uint8Array<ArrayBuffer>);
          },
          close,
        });
      });
    });
}
