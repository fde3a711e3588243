import { send } from "./api.js";
import { all, complain, make, one, toast } from "./dom.js";
import { refresh } from "./refresh.js";

/**
 * Shows a line that stays until it is closed, or until the next one comes. A busy one stays until it is removed.
 * @param {string} text
 * @param {{label?: string, act?: () => unknown, busy?: boolean}} options
 */
export function offer(text, { label, act, busy } = {}) {
  const line = make("p", busy ? "toast offer busy" : "toast offer", make("span", "", text));
  /**
   * @param {HTMLElement} button
   * @param {(() => unknown) | undefined} then
   */
  const add = (button, then) => {
    button.addEventListener("click", () => {
      line.remove();
      Promise.resolve(then?.()).catch(complain);
    });
    line.append(button);
  };
  if (label) add(make("button", "", label), act);
  if (!busy) add(Object.assign(make("button", "square", "×"), { ariaLabel: "Dismiss" }), undefined);
  for (const earlier of all(".toast:not(.busy, .bad)")) earlier.remove();
  one("#toasts", HTMLElement).append(line);
  return line;
}

/**
 * @param {string} text what has been done to a note
 * @param {import("./api.js").NoteUndo} undo
 */
export function offerUndo(text, undo) {
  const act = async () => {
    toast((await send("/api/notes/undo", undo)).notice);
    refresh();
  };
  const line = offer(text, { label: "Undo", act });
  // The button that was pressed may be about to vanish with its note, but a field must keep what is being typed.
  if (!document.activeElement?.matches("textarea, input")) one("button", HTMLElement, line).focus();
}

/**
 * Opens a dialog whose form closes it, and returns the value of the button that was pressed, or "" for none.
 * @param {string} id
 * @returns {Promise<string>}
 */
export function answerTo(id) {
  const dialog = one(`#${id}`, HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}
