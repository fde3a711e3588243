import { Refusal } from "./api.js";
import { all, complain, messageOf, on, one, toast } from "./dom.js";
import { sendAsking, showNote } from "./keeper.js";
import { refresh } from "./refresh.js";

/**
 * Returns a form's fields as JSON, without those that are empty.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export function fieldsOf(form, button) {
  /** @type {Record<string, string | number | boolean>} */
  const fields = {};
  /** @type {Record<string, string[]>} */
  const lists = {};
  for (const field of all("input, select, textarea", form)) {
    const { name, type, value, checked } = /** @type {HTMLInputElement} */ (field);
    if (!name || !value || (type === "checkbox" && !checked)) continue;
    if ("list" in field.dataset) (lists[name] ??= []).push(...(type === "checkbox" ? [value] : value.split(/[\s,]+/).filter(Boolean)));
    else fields[name] = type === "checkbox" ? true : type === "number" ? Number(value) : value;
  }
  if (!(button instanceof HTMLButtonElement) || !button.name) return { ...fields, ...lists };
  const own = { [button.name]: "flag" in button.dataset || button.value };
  // The limits that a card offers are for a reply, so such a button raises none without one.
  if ("alone" in button.dataset && !fields.text) return own;
  return { ...fields, ...lists, ...own };
}

/**
 * @param {HTMLFormElement} form
 * @param {unknown} error
 */
export function showProblem(form, error) {
  const problem = form.querySelector(".problem");
  // A card goes as soon as somebody has dealt with it, and the user must still learn that they were too late.
  const isLate = !form.isConnected || (error instanceof Refusal && error.status === 409 && form.matches(".request form"));
  if (problem && !isLate) problem.textContent = error ? messageOf(error) : "";
  else if (error) complain(error);
}

/**
 * Posts a form. It raises "sent" with the fields and then "answered" with the reply, or "refused" with the error.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function submit(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  showProblem(form, null);
  const fields = fieldsOf(form, button);
  try {
    const outcome = await sendAsking(form.dataset.post ?? "", fields);
    if (!outcome) {
      form.ariaBusy = null;
      return;
    }
    form.closest("dialog")?.close();
    form.dispatchEvent(new CustomEvent("sent", { detail: fields }));
    form.dispatchEvent(new CustomEvent("answered", { detail: outcome }));
    const notice = outcome.notice ?? button?.dataset.done ?? form.dataset.done;
    if (form.dataset.then === "visit" && outcome.thread) {
      if (notice) sessionStorage.setItem("notice", notice);
      location.assign(`/threads/${outcome.thread.id}`);
      return;
    }
    if (notice) toast(notice);
    // Not all changes make an event: a merge touches only files.
    refresh();
    showNote(outcome).catch(complain);
  } catch (error) {
    if (form.dispatchEvent(new CustomEvent("refused", { detail: error, cancelable: true }))) showProblem(form, error);
  }
  form.ariaBusy = null;
}

/**
 * Opens a dialog with its form cleared, apart from these fields.
 * @param {string} id
 * @param {Record<string, string | undefined>} fields
 */
export function openDialog(id, fields = {}) {
  const dialog = one(`#${id}`, HTMLDialogElement);
  const form = dialog.querySelector("form");
  if (form && !dialog.open) {
    form.reset();
    showProblem(form, null);
    for (const field of all("input, textarea", form)) {
      const input = /** @type {HTMLInputElement} */ (field);
      input.value = fields[input.name] ?? input.value;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
  dialog.showModal();
  return dialog;
}

export function setUpForms() {
  on("submit", "[data-post]", (form, event) => {
    event.preventDefault();
    return submit(/** @type {HTMLFormElement} */ (form), event.submitter);
  });
  on("keydown", "[data-post] textarea", (field, event) => {
    const form = field.closest("form");
    const isOneLine = field.getAttribute("rows") === "1" && !event.shiftKey && !matchMedia("(pointer: coarse)").matches;
    if (event.key !== "Enter" || event.isComposing || !(isOneLine || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form?.requestSubmit(form.querySelector("button.primary"));
  });
  on("input", "[data-post]", (form) => showProblem(/** @type {HTMLFormElement} */ (form), null));
  // By its second click, the next request may have moved under the pointer.
  on("click", ".request button, .need button", (_, event) => event.detail > 1 && event.preventDefault());
  on("click", "[data-opens]", (button) => openDialog(button.dataset.opens ?? "", button.dataset));
  on("click", "[data-closes]", (button) => button.closest("dialog")?.close());
  // The back button can bring a page back as it was left.
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  const notice = sessionStorage.getItem("notice");
  sessionStorage.removeItem("notice");
  if (notice) toast(notice);
}
