// Finding the server, and being the same player after a reload.

import { type Address, type Conditions, connect, type Connection, type Dial, dial, impair } from "cityrp-client";

import type { Game } from "./types.js";

export const wantsWebSocket = new URLSearchParams(location.search).has("websocket");

/** It is stored only between pages, since a duplicated tab copies the storage and must be another player. */
export function token(): Uint8Array {
  const kept = sessionStorage.getItem("token")?.split(",").map(Number);
  const bytes = kept?.length === 16 ? Uint8Array.from(kept) : crypto.getRandomValues(new Uint8Array(16));
  sessionStorage.removeItem("token");
  addEventListener("pagehide", () => sessionStorage.setItem("token", bytes.join()));
  return bytes;
}

export function join(client: Game, conditions: Conditions): Connection {
  // A server that has restarted has another certificate, so each attempt asks anew.
  const open: Dial = async (signal) => dial(await address(signal))(signal);
  const connection = connect(client, impair(open, conditions));
  addEventListener("pagehide", () => connection.close());
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) location.reload();
  });
  return connection;
}

async function address(signal: AbortSignal): Promise<Address> {
  const webSocket = new URL("ws", location.href).href.replace(/^http/, "ws");
  if (wantsWebSocket) return { webSocket };
  const certificateHash = await (await fetch("certificate-hash", { signal })).text();
  return { webSocket, webTransport: `https://${location.host}/wt`, certificateHash };
}
