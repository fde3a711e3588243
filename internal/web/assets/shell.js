import { on, one } from "./dom.js";
import { openDialog } from "./forms.js";

/** Goes to the other theme. Back at the system's own, the console follows the system again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  const next = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = next === system ? "" : next;
  document.cookie = `rota-theme=${dataset.theme}; Path=/; Max-Age=31536000; SameSite=Lax`;
}

/** @param {KeyboardEvent} event */
function takeShortcut(event) {
  if (document.querySelector("dialog[open]")) return;
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  const field = document.querySelector("#message, [type=search]");
  if (event.key.toLowerCase() === "k" && (event.ctrlKey || event.metaKey)) openDialog("command");
  else if (event.key === "/" && !isTyping && field instanceof HTMLElement) field.focus();
  else return;
  event.preventDefault();
}

export function setUpShell() {
  on("click", "#theme", switchTheme);
  on("click", "#menu", (button) => (button.ariaExpanded = String(button.ariaExpanded !== "true")));
  // The address keeps its own anchor, such as that of a turn.
  on("click", ".skip", (_, event) => {
    event.preventDefault();
    one("#main", HTMLElement).focus();
  });
  document.addEventListener("keydown", takeShortcut);
}
