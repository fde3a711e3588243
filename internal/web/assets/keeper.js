import { send } from "./api.js";
import { on, one } from "./dom.js";
import { fetchNote, openEditor, setUpEditor } from "./editor.js";
import { openDialog } from "./forms.js";
import { answerTo, offer, offerUndo } from "./offers.js";
import { canonical, setUpTagFields } from "./tags.js";
import { setUpWriteUps, writeUp } from "./writeups.js";

/** @typedef {import("./api.js").Outcome} Outcome */

/**
 * Sends a form's fields, and asks the user first if its text would delete a note, or may hold a Keeper command.
 * @param {string} path
 * @param {object} fields
 * @returns {Promise<Outcome | undefined>} nothing if the user cancels
 */
export async function sendAsking(path, fields) {
  /** @type {Outcome} */
  const outcome = await send(path, { ...fields, doubt: "ask" });
  if (!outcome.question) return outcome;
  const deletes = outcome.verb === "delete";
  one(deletes ? "#delete-title" : "#doubt-question", HTMLElement).textContent = outcome.question;
  // A command outside a thread has no agent to go to.
  one("#doubt [value=prose]", HTMLElement).hidden = path === "/api/commands";
  const doubt = await answerTo(deletes ? "delete" : "doubt");
  return doubt ? send(path, { ...fields, doubt }) : undefined;
}

/**
 * Finishes a Keeper command that shows or offers something.
 * @param {Outcome} outcome
 */
export async function showNote({ show, note, notice = "", undo, warning }) {
  if (undo) offerUndo(notice, undo);
  else if (warning) offer(notice);
  else if (show === "instruct") openDialog("reference");
  else if (show === "doc" && note) await writeUp(note.tag);
  else if (note) openEditor(note, show === "view");
}

function setUpNotePage() {
  one("#rename form", HTMLFormElement).addEventListener("sent", (event) => {
    const { newTag } = /** @type {CustomEvent<{newTag: string}>} */ (event).detail;
    location.replace(`/memory/${canonical(newTag)}`);
  });
  // The form comes and goes with the note, and its event does not bubble.
  document.addEventListener("sent", ({ target }) => target instanceof HTMLFormElement && target.closest("#add-link") && target.reset(), { capture: true });
}

export function setUpKeeper() {
  setUpEditor();
  setUpTagFields();
  setUpWriteUps();
  if (document.body.dataset.page === "note") setUpNotePage();
  on("click", "[data-edit]", async ({ dataset: { edit } }) => openEditor(edit ? await fetchNote(edit) : { tag: "", revision: 0 }, false));
  on("click", "[data-delete]", async ({ dataset }) => {
    one("#delete-title", HTMLElement).textContent = `Delete the note #${dataset.delete}?`;
    if (await answerTo("delete")) await showNote(await send("/api/commands", { text: `[delete] #${dataset.delete}` }));
  });
}
