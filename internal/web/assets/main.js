import { setUpColour } from "./colour.js";
import { setUpForms } from "./forms.js";
import { setUpHighlighting } from "./highlight.js";
import { setUpKeeper } from "./keeper.js";
import { keepLive, threadId } from "./live.js";
import { setUpReconnecting } from "./reconnect.js";
import { refresh, setUpFilters } from "./refresh.js";
import { setUpShell } from "./shell.js";

const page = document.body.dataset.page;

setUpShell();
setUpForms();
setUpColour();
setUpFilters();
setUpKeeper();
setUpHighlighting();
if (page === "thread") {
  (await import("./composer.js")).setUpComposer();
  (await import("./thread.js")).setUpThread();
}
if (page === "changes") (await import("./changes.js")).setUpChanges();
if (page === "new") (await import("./start.js")).setUpStart();
if (page === "threads") new BroadcastChannel("read").onmessage = refresh;

/** @param {import("./live.js").Frame} frame */
function matters(frame) {
  if (page === "memory" || page === "note") return frame.type === "note";
  if (threadId) return frame.type === "thread" && frame.thread === threadId;
  return frame.type === "thread" && ["threads", "agents", "sessions", "session"].includes(page ?? "");
}

setUpReconnecting();
keepLive(matters, page === "agents" || page === "timeline" ? 2000 : 20000);
