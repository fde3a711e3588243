import { send } from "./api.js";
import { make, on, one } from "./dom.js";
import { openDialog } from "./forms.js";
import { threadId } from "./live.js";

/** @param {HTMLElement} button */
async function offerUndo({ dataset: { undo: turn, partial } }) {
  /** @type {{changes: {path: string, action: string, conflict?: boolean, reason?: string}[]}} */
  const { changes } = await send(`/api/threads/${threadId}/undo`, { turn: Number(turn), partial, dry_run: true });
  one("#undo .plan", HTMLElement).replaceChildren(...changes.map(({ path, action, reason }) =>
    make("li", "", make("span", "pill", action), make("code", "", path), make("span", "warn", reason ?? ""))));
  one("#overwrite", HTMLElement).hidden = !changes.some((change) => change.conflict);
  openDialog("undo", { turn, partial });
}

/**
 * Says where the user's own changes went. That takes a dialog, since a toast would be gone before the place is copied.
 * @param {Event} event
 */
function showCopy(event) {
  const { saved } = /** @type {CustomEvent<{saved?: string}>} */ (event).detail;
  if (!saved || !one("#overwrite input", HTMLInputElement).checked) return;
  one("#undone code", HTMLElement).textContent = saved;
  openDialog("undone");
}

export function setUpUndo() {
  on("click", "[data-undo]", offerUndo);
  one("#undo form", HTMLElement).addEventListener("answered", showCopy);
}
