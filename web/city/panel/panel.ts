// Everything around the view.

import type { Conditions, Connection } from "cityrp-client";

import { type Action, tell } from "../actions.js";
import type { Scene } from "../scene.js";
import type { Game } from "../types.js";
import { Bag } from "./bag.js";
import { startChat } from "./chat.js";
import { element, onPress, setText } from "./dom.js";
import { showNearby } from "./nearby.js";
import { Network } from "./network.js";
import { Prompt } from "./prompt.js";

const REFRESH_MS = 100;

export class Panel {
  readonly #prompt = new Prompt();
  readonly #bag: Bag;
  readonly #network: Network;
  #refreshed = -Infinity;

  constructor(client: Game, connection: Connection, conditions: Conditions) {
    const report = (answer: Promise<string>) => this.#prompt.report(answer);
    this.#bag = new Bag(client, report);
    this.#network = new Network(client, connection, conditions);
    startChat(client, report);

    onPress(element("job", HTMLElement), () => {
      if (!client.me) return;
      report(
        tell(client.request("citizen.take_job", client.me.get("citizen.job") === "Police" ? "Civilian" : "Police")),
      );
    });
    const toggle = element("toggle", HTMLElement);
    onPress(toggle, () =>
      toggle.setAttribute("aria-expanded", String(toggle.getAttribute("aria-expanded") !== "true")),
    );
  }

  show(scene: Scene, action: Action | undefined, corrections: number): void {
    this.#prompt.offer(action);
    if (performance.now() - this.#refreshed < REFRESH_MS) return;
    this.#refreshed = performance.now();

    const { me, minute } = scene;
    setText("name", me.name);
    setText("money", `$${me.entity.get("citizen.money")}`);
    setText("clock", [Math.floor(minute / 60), minute % 60].map((part) => String(part).padStart(2, "0")).join(":"));
    setText("job", me.isPolice ? "Leave the police" : "Join the police");
    element("job", HTMLElement).classList.toggle("police", me.isPolice);
    showNearby(scene);
    this.#bag.show(me.entity.get("citizen.bag"));
    this.#network.show(corrections);
  }
}
