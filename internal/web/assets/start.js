import { all, one } from "./dom.js";

const form = one("#start", HTMLFormElement);
const fields = /** @type {HTMLInputElement[]} */ (all("[name]", form));
const draft = "draft-new";

/**
 * Tells a field from the others, also if other agents are offered after a reload.
 * @param {HTMLInputElement} field
 */
const keyOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);

function keepDraft() {
  const typed = JSON.stringify(Object.fromEntries(fields.map((field) => [keyOf(field), field.type === "checkbox" ? field.checked : field.value])));
  if (typed.length < 1_000_000) sessionStorage.setItem(draft, typed);
}

function restoreDraft() {
  /** @type {Record<string, string | boolean | undefined>} */
  const typed = JSON.parse(sessionStorage.getItem(draft) ?? "{}");
  for (const field of fields) {
    const value = typed[keyOf(field)];
    if (typeof value === "boolean") field.checked = value;
    else if (value) field.value = value;
  }
  one("#task", HTMLElement).dispatchEvent(new Event("input", { bubbles: true }));
}

/** A thread without agents starts only once the user has ticked a box that says so. */
function askIfAlone() {
  const namesAgents = (/** @type {HTMLInputElement} */ field) => (field.type === "checkbox" ? field.checked : field.value.trim() !== "");
  const hasAgents = fields.some((field) => ["agents", "team"].includes(field.name) && namesAgents(field));
  one("#alone", HTMLElement).hidden = hasAgents;
  one("#alone input", HTMLInputElement).required = !hasAgents;
}

export function setUpStart() {
  form.addEventListener("input", (event) => {
    if (event.target instanceof HTMLSelectElement && event.target.name === "team") {
      for (const agent of all(".choice input")) /** @type {HTMLInputElement} */ (agent).checked = !event.target.value;
    }
    askIfAlone();
    keepDraft();
  });
  form.addEventListener("sent", () => sessionStorage.removeItem(draft));
  one("#discard-draft", HTMLElement).addEventListener("click", () => sessionStorage.removeItem(draft));
  restoreDraft();
}
