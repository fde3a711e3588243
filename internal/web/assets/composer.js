import { Refusal } from "./api.js";
import { one } from "./dom.js";
import { openDialog } from "./forms.js";
import { mirror } from "./highlight.js";
import { threadId } from "./live.js";

export function setUpComposer() {
  const form = one("#composer", HTMLFormElement);
  const field = one("textarea", HTMLTextAreaElement, form);
  const draft = `draft-${threadId}`;

  const changed = () => {
    // The same text keeps its id, so sending it again after a lost reply posts it once.
    one("[name=id]", HTMLInputElement, form).value = crypto.randomUUID();
    mirror(one(".marked", HTMLElement, form));
    if (field.value.length < 100_000) sessionStorage.setItem(draft, field.value);
  };
  /** @param {Event} event */
  const clear = (event) => {
    const sent = /** @type {CustomEvent<{text?: string}>} */ (event).detail.text;
    if (sent && field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
    changed();
  };

  field.value ||= sessionStorage.getItem(draft) ?? "";
  changed();
  field.addEventListener("input", changed);
  form.addEventListener("sent", clear);
  one("#resume form", HTMLFormElement).addEventListener("sent", clear);
  form.addEventListener("refused", (event) => {
    const error = /** @type {CustomEvent<unknown>} */ (event).detail;
    if (!(error instanceof Refusal) || error.status !== 409 || !document.getElementById("ending")) return;
    event.preventDefault();
    openDialog("resume", { text: field.value });
  });
}
