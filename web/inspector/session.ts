// The connection, and the token that the server may ask for.

import { Client, type Closed, connect, type ConnectionState } from "cityrp-client";

import { find, setText } from "./dom.js";

const TOKEN_KEY = "cityrp token";
/** The Goodbyes of `serve`. */
const NEEDS_TOKEN = "the server needs a token";
const WRONG_TOKEN = "the token is wrong";

function wantsToken({ by, text }: Closed): boolean {
  return by === "server" && (text === NEEDS_TOKEN || text === WRONG_TOKEN);
}

/** Joins the server that served the page, and comes back whenever that might help. */
export function join(): Client {
  const [status, panels] = [find("status", HTMLElement), find("panels", HTMLElement)];
  const [login, token] = [find("login", HTMLFormElement), find("token", HTMLInputElement)];
  const client = new Client({ credentials: () => sessionStorage.getItem(TOKEN_KEY) ?? "" });
  const webSocket = new URL("ws", location.href).href.replace(/^http/, "ws");

  const showStatus = (state: ConnectionState | "live", text: string) => {
    status.className = state;
    setText(status, text);
  };
  const onState = (state: ConnectionState) => {
    const why = client.closed?.text ?? "";
    if (state === "open") showStatus(state, "Loading");
    else if (state === "waiting") showStatus(state, `Reconnecting: ${why}`);
    else if (state === "closed") showStatus(state, `Disconnected: ${why}`);
  };
  const start = () =>
    connect(client, { webSocket }, { onState, reconnect: (closed) => !closed.fault && !wantsToken(closed) });

  client.on("bootstrapped", () => showStatus("live", "Live"));
  client.on("closed", (closed) => {
    if (!wantsToken(closed)) return;
    sessionStorage.removeItem(TOKEN_KEY);
    [login.hidden, panels.hidden] = [false, true];
    setText(find("refusal", HTMLElement), closed.text === WRONG_TOKEN ? "That token is wrong." : "");
    token.focus();
  });
  login.addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem(TOKEN_KEY, token.value.trim());
    [login.hidden, panels.hidden, token.value] = [true, false, ""];
    start();
  });
  start();
  return client;
}
