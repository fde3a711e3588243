import { all, on, one } from "./dom.js";
import { setUpGraph } from "./graph.js";
import { listen } from "./live.js";
import { hooks, refresh } from "./refresh.js";

/** It is empty on the list of plans. */
const planId = document.querySelector("[data-plan]")?.getAttribute("data-plan") ?? "";

/** A busy plan has many events in a second. This is the least time, in milliseconds, between two refreshes for them. */
const pause = 500;

function followPlan() {
  let isResting = false;
  let isStale = false;
  const update = () => {
    isStale = isResting || document.hidden;
    if (isStale) return;
    isResting = true;
    refresh();
    setTimeout(() => {
      isResting = false;
      if (isStale) update();
    }, pause);
  };
  listen((frame) => {
    if (planId ? frame.plan === planId : frame.type === "plan") update();
  });
}

/** A task that moves to another column is a new element, which has to be given the focus again. */
function keepFocus() {
  let focused = "";
  document.addEventListener("focusin", (event) => {
    const target = event.target instanceof Element ? event.target : null;
    if (!target?.matches("[data-live]")) focused = target?.closest("[data-live]") ? target.id : "";
  });
  document.addEventListener("pointerdown", () => (focused = ""));
  const arrived = hooks.arrived;
  hooks.arrived = (page) => {
    arrived(page);
    if (!focused || !document.activeElement?.matches("body, [data-live]")) return;
    const task = focused.replace(/^(retry|skip|answer|queued)-/, "task-");
    (document.getElementById(focused) ?? document.getElementById(task) ?? document.getElementById("board"))?.focus({ preventScroll: true });
  };
}

/**
 * Points the dialog that a button opens at the button's task.
 * @param {HTMLElement} button
 */
function aimDialog({ dataset: { opens, task = "" } }) {
  const form = one(`#${opens} form`, HTMLFormElement);
  form.dataset.post = `/api/plans/${planId}/tasks/${encodeURIComponent(task)}/${form.dataset.verb}`;
  for (const name of all("[data-names-task]", form)) name.textContent = task;
}

export function setUpPlans() {
  followPlan();
  keepFocus();
  on("click", "button[data-task]", aimDialog);
  if (document.querySelector(".graph")) setUpGraph();
}
