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
if (page === "plans" || document.querySelector("[data-plan]")) (await import("./plans.js")).setUpPlans();
if (document.querySelector("#new-plan")) (await import("./new-plan.js")).setUpNewPlan();
if (page === "report") (await import("./report.js")).setUpReport();
if (page === "threads") new BroadcastChannel("read").onmessage = refresh;

/** @param {import("./live.js").Frame} frame */
function matters(frame) {
  if (page === "memory" || page === "note") return frame.type === "note";
  if (threadId) return frame.type === "thread" && frame.thread === threadId;
  return frame.type === "thread" && ["threads", "agents", "sessions", "session"].includes(page ?? "");
}

/** The milliseconds between two refreshes that no event has asked for. A report reads much, and is about the past. */
const period = new Map([["agents", 2000], ["timeline", 2000], ["report", 300000]]).get(page ?? "") ?? 20000;

setUpReconnecting();
keepLive(matters, period);
