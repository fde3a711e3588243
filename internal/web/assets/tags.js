import { make, on, one } from "./dom.js";

/**
 * Returns a tag as it is stored, if it is valid.
 * @param {string} typed
 */
export const canonical = (typed) => typed.trim().replace(/^#/, "").replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** @param {string} typed */
function nearestValid(typed) {
  const levels = typed.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase().split("/");
  return levels.map((level) => level.match(/[a-z0-9_-]+/g)?.join("-")).filter(Boolean).join("/");
}

/**
 * Says what will become of the tag in a field, and leaves what was typed alone.
 * @param {HTMLInputElement} field
 */
export function explainTag(field) {
  const hint = one(`#${field.getAttribute("aria-describedby")}`, HTMLElement);
  const tag = canonical(field.value);
  // A slash at the end is on the way to another level.
  const isValid = /^([a-z0-9_-]+(\/|$))*$/.test(tag);
  field.ariaInvalid = String(!isValid);
  hint.classList.toggle("warn", !isValid);
  if (isValid) {
    hint.textContent = /[A-Z]/.test(field.value) ? `Tags are in lower case, so this is #${tag}.` : "";
    return;
  }
  hint.textContent = "A tag has only a–z, digits, - and _, with / between levels.";
  const nearest = nearestValid(tag);
  if (!nearest) return;
  const use = Object.assign(make("button", "", `Use ${nearest}`), { type: "button" });
  use.addEventListener("click", () => {
    field.value = nearest;
    field.focus();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  hint.append(use);
}

export function setUpTagFields() {
  on("input", "input[data-tag]", (field) => explainTag(/** @type {HTMLInputElement} */ (field)));
}
