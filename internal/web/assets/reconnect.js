import { admit } from "./api.js";
import { all, on, one } from "./dom.js";

/** The page's text fields, by a name that is the same in another tab. */
function textFields() {
  const fields = all("main textarea, main input:not([type]), main input[type=number]").filter((field) => !field.closest("dialog"));
  return new Map(fields.map((field) => [`${field.closest("[id]")?.id} ${field.getAttribute("name")}`, /** @type {HTMLInputElement} */ (field)]));
}

/**
 * Opens this page at the address of a rota on another port, with what has been typed. It takes a new tab, so that
 * nothing is lost if the address is wrong.
 * @param {URL} printed
 */
function moveTo(printed) {
  const typed = [...textFields()].filter(([, field]) => field.value !== field.defaultValue).map(([name, field]) => [name, field.value]);
  const there = new URL(printed.origin);
  there.pathname = location.pathname;
  there.search = location.search;
  there.searchParams.set("token", printed.searchParams.get("token") ?? "");
  there.hash = String(new URLSearchParams({ typed: JSON.stringify(typed) }));
  open(there, "_blank", "noopener");
}

function restoreTyped() {
  /** @type {[string, string][]} */
  const typed = JSON.parse(sessionStorage.getItem("typed") ?? "[]");
  sessionStorage.removeItem("typed");
  const fields = textFields();
  for (const [name, text] of typed) {
    const field = fields.get(name);
    if (!field) continue;
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

/** Lets the user paste the address of a rota that was restarted. */
export function setUpReconnecting() {
  on("submit", "#reconnect", async (_, event) => {
    event.preventDefault();
    const field = one("#new-address", HTMLInputElement);
    const printed = new URL(field.value);
    const given = printed.searchParams.get("token");
    const isLoopback = printed.protocol === "http:" && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(printed.hostname);
    if (!isLoopback || !given) throw new Error("That is not an address that rota prints. Copy the whole line, which ends in its token.");
    if (printed.origin !== location.origin) moveTo(printed);
    else if (!(await admit(given))) throw new Error("That address is from an earlier start of rota. Copy the latest one.");
    field.value = "";
  });
  restoreTyped();
}
