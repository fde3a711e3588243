import { all, make } from "./dom.js";

/** @type {Map<string, HTMLElement>} What each agent has said and done in its turn so far. */
const streams = new Map();

/** Puts each stream in its agent's place, which may be rendered after the stream has begun. */
export function placeStreams() {
  for (const place of all("[data-stream]")) {
    const stream = streams.get(place.dataset.stream ?? "");
    if (stream && stream.parentNode !== place) place.replaceChildren(stream);
  }
}

/** @param {import("./live.js").Frame} frame */
export function takeProgress(frame) {
  if (!frame.agent) return;
  if (frame.type === "turn_start") {
    streams.set(frame.agent, make("div", "stream"));
    placeStreams();
  }
  const stream = streams.get(frame.agent);
  if (!stream) return;
  switch (frame.type) {
    case "token":
    case "reasoning":
      if (stream.lastElementChild?.className !== frame.type) stream.append(make("p", frame.type));
      stream.lastElementChild?.append(frame.token ?? "");
      break;
    case "notice":
      stream.append(make("p", "hint", frame.text ?? ""));
      break;
    case "tool_use":
      stream.append(callOf(frame));
      break;
    case "tool_result":
      addResult(stream, frame);
      break;
    case "turn":
    case "pass":
    case "failure":
      streams.delete(frame.agent);
  }
}

/** @param {import("./live.js").Frame} frame */
function callOf({ id, name, input }) {
  const fields = Object(input);
  const gist = fields.command ?? fields.pattern ?? fields.path ?? fields.file_path ?? fields.question ?? fields.message ?? "";
  const summary = make("summary", "", make("b", "", name ?? ""), make("span", "gist", String(gist)));
  const call = make("details", "call", summary, make("pre", "", JSON.stringify(input, null, 2)));
  call.dataset.awaits = id ?? "";
  return call;
}

/**
 * @param {HTMLElement} stream
 * @param {import("./live.js").Frame} frame
 */
function addResult(stream, { id, content, is_error, denied }) {
  const call = all("[data-awaits]", stream).find((open) => open.dataset.awaits === (id ?? ""));
  call?.removeAttribute("data-awaits");
  call?.append(denied ? make("p", "denial", denied) : make("pre", "output", content ?? ""));
  if (denied) call?.firstElementChild?.append(make("span", "pill paused", "denied"));
  else if (is_error) call?.firstElementChild?.append(make("span", "pill bad", "error"));
}
