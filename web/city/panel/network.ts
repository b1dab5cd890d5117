// The state and the figures of the connection, and sliders that spoil it.

import type { Conditions, Connection } from "cityrp-client";

import { wantsWebSocket } from "../connection.js";
import type { Game } from "../types.js";
import { element, setText } from "./dom.js";

export class Network {
  readonly #client: Game;
  readonly #connection: Connection;
  #counted = { time: performance.now(), bytesIn: 0, bytesOut: 0 };

  constructor(client: Game, connection: Connection, conditions: Conditions) {
    [this.#client, this.#connection] = [client, connection];
    slider("latency", " ms", (latency) => (conditions.latency = latency));
    slider("loss", "%", (percent) => (conditions.loss = percent / 100));
    element("switch", HTMLAnchorElement).href = wantsWebSocket ? "?" : "?websocket";
    setText("switch", wantsWebSocket ? "prefer WebTransport" : "use WebSocket");

    client.on("bootstrapped", () => setText("status", ""));
    client.on("closed", ({ reason, text }) => {
      const next = connection.state === "closed" ? "Reload to join again." : "Trying again…";
      setText("status", `Disconnected: ${text || reason}. ${next}`);
    });
  }

  show(corrections: number): void {
    const { roundTrip, traffic } = this.#client;
    setText("transport", this.#connection.transport ?? "none");
    setText("round-trip", roundTrip === undefined ? "" : `${Math.round(roundTrip)} ms`);
    const [sent, lost] = this.#client.me?.get("citizen.datagrams") ?? [0, 0];
    setText("datagrams", sent > 0 ? `${lost} of ${sent}` : "none sent");
    setText("entities", String([...this.#client.entities()].length));
    setText("corrections", String(corrections));

    const seconds = (performance.now() - this.#counted.time) / 1000;
    if (seconds < 1) return;
    const rate = (key: "bytesIn" | "bytesOut") => Math.round((traffic[key] - this.#counted[key]) / seconds);
    setText("bytes", `${rate("bytesIn")} in, ${rate("bytesOut")} out`);
    this.#counted = { time: performance.now(), bytesIn: traffic.bytesIn, bytesOut: traffic.bytesOut };
  }
}

function slider(id: string, unit: string, set: (value: number) => void): void {
  const input = element(id, HTMLInputElement);
  const apply = () => {
    set(input.valueAsNumber);
    setText(`${id}-shown`, input.value + unit);
  };
  input.addEventListener("input", apply);
  input.addEventListener("pointerup", () => input.blur());
  apply();
}
