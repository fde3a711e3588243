import { on, one, toast } from "./dom.js";

async function copyReport() {
  const markdown = one("#report-markdown", HTMLElement);
  try {
    await navigator.clipboard.writeText(markdown.textContent ?? "");
    toast("The report is copied.");
  } catch {
    one("#report-source", HTMLDetailsElement).open = true;
    markdown.focus();
    getSelection()?.selectAllChildren(markdown);
    toast("The browser does not let this page copy. The text is selected, for you to copy.", "bad");
  }
}

export function setUpReport() {
  on("click", "#copy-report", copyReport);
}
