import { Refusal, request, token } from "./api.js";
import { messageOf, one } from "./dom.js";
import { hooks, refresh } from "./refresh.js";

/**
 * An event of /api/events. Which fields it has depends on its type.
 * @typedef {object} Frame
 * @property {string} type
 * @property {number} [seq]
 * @property {string} [thread]
 * @property {string} [plan]
 * @property {Record<string, Record<string, boolean>>} [ticks]
 * @property {string} [tag]
 * @property {boolean} [gone]
 * @property {boolean} [connected]
 * @property {string} [agent]
 * @property {string} [token]
 * @property {string} [text]
 * @property {string} [id]
 * @property {string} [name]
 * @property {unknown} [input]
 * @property {string} [content]
 * @property {boolean} [is_error]
 * @property {string} [denied]
 */

/** @type {((frame: Frame) => void)[]} */
const listeners = [];

/** @param {(frame: Frame) => void} listener */
export function listen(listener) {
  listeners.push(listener);
}

export const threadId = document.querySelector("[data-thread]")?.getAttribute("data-thread") ?? "";

let seq = Number(document.body.dataset.seq);
const trouble = { socket: "", hub: "", page: "" };

/** @param {Partial<typeof trouble>} change */
function report(change) {
  Object.assign(trouble, change);
  const text = trouble.socket || trouble.hub || trouble.page;
  const banner = one("#connection", HTMLElement);
  if (banner.textContent !== text) banner.textContent = text;
  one("#reconnect", HTMLElement).hidden = !trouble.socket;
}

function connect(delay = 250) {
  const query = new URLSearchParams({ since: String(seq), token: token.get() });
  if (document.body.dataset.page === "thread") query.set("thread", threadId);
  const socket = new WebSocket(`ws://${location.host}/api/events?${query}`);
  socket.onmessage = (message) => {
    /** @type {Frame} */
    const frame = JSON.parse(message.data);
    seq = frame.seq ?? seq;
    if (frame.type === "bus") {
      const wasLost = trouble.socket || trouble.hub;
      delay = 250;
      report({ socket: "", hub: frame.connected ? "" : "The hub is away. This page catches up when it is back." });
      document.body.toggleAttribute("data-connected", frame.connected);
      if (wasLost && frame.connected) refresh();
    }
    for (const listener of listeners) listener(frame);
  };
  socket.onclose = (event) => {
    document.body.removeAttribute("data-connected");
    const why = event.code === goingAway ? stopped : trouble.socket || lost;
    // Leaving the page closes the socket too, which is not worth a warning.
    setTimeout(async () => {
      report({ socket: why });
      const status = await request("/healthz").then(() => 200, (error) => (error instanceof Refusal ? error.status : 0));
      if (status === 401) report({ socket: restarted });
      connect(Math.min(2 * delay, 4000));
    }, delay);
  };
}

/** The code with which a server that is stopping closes the socket. */
const goingAway = 1001;
const lost = "The connection is lost. This page keeps trying. If rota was restarted, it cannot find it: paste the address that rota printed.";
const stopped = "rota has stopped. Start it again, and paste the new address that it prints. What you have typed is kept.";
const restarted = "rota has been started anew. Paste the address that it printed. What you have typed is kept.";

/**
 * Refreshes the page whenever something happens that it shows.
 * @param {(frame: Frame) => boolean} matters
 * @param {number} period for what changes without an event, such as ages
 */
export function keepLive(matters, period) {
  hooks.ended = (error) => {
    report({ page: error ? `This page is not up to date. ${messageOf(error)}` : "" });
    if (error && !trouble.socket) setTimeout(refresh, 2000);
  };
  listen((frame) => {
    if (frame.type === "requests" || frame.type === "needs" || matters(frame)) refresh();
  });
  const whenVisible = () => document.hidden || trouble.socket || refresh();
  setInterval(whenVisible, period);
  document.addEventListener("visibilitychange", whenVisible);
  connect();
}
