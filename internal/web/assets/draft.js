import { all, one } from "./dom.js";

/** The browser keeps about five times as much for an origin. */
const longestDraft = 1_000_000;

/** @param {HTMLInputElement} field */
const isTicked = (field) => field.type === "checkbox" || field.type === "radio";

/**
 * Tells a field from the others, also if other agents are offered after a reload.
 * @param {HTMLInputElement} field
 */
const keyOf = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);

/**
 * Puts back what was typed into a form in this tab, and keeps it from now on, until the form is sent or cancelled.
 * Call it after adding any listener that changes fields.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function keepDraft(form, name) {
  const fields = /** @type {HTMLInputElement[]} */ (all("[name]", form));
  /** @type {Record<string, string | boolean | undefined>} */
  const typed = JSON.parse(sessionStorage.getItem(name) ?? "{}");
  for (const field of fields) {
    const value = typed[keyOf(field)];
    if (typeof value === "boolean") field.checked = value;
    else if (value !== undefined) field.value = value;
  }
  form.addEventListener("input", () => {
    const draft = JSON.stringify(Object.fromEntries(fields.map((field) => [keyOf(field), isTicked(field) ? field.checked : field.value])));
    if (draft.length < longestDraft) sessionStorage.setItem(name, draft);
  });
  const discard = () => sessionStorage.removeItem(name);
  form.addEventListener("sent", discard);
  one("#discard-draft", HTMLElement).addEventListener("click", discard);
}
