import { all, one } from "./dom.js";
import { keepDraft } from "./draft.js";

const form = one("#start", HTMLFormElement);
const fields = /** @type {HTMLInputElement[]} */ (all("[name]", form));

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
  });
  keepDraft(form, "draft-new");
  one("#task", HTMLElement).dispatchEvent(new Event("input", { bubbles: true }));
}
