import { admit, ask } from "./api.js";
import { make, messageOf } from "./dom.js";

/** Takes a token or a ticket out of the address bar, and with it what another tab has sent along. */
async function enter() {
  const address = new URL(location.href);
  const given = address.searchParams.get("token");
  if (given === null) return;
  address.searchParams.delete("token");
  const typed = new URLSearchParams(address.hash.slice(1)).get("typed");
  if (typed !== null) address.hash = "";
  history.replaceState(null, "", address);
  const start = await admit(given);
  if (!start) return;
  // Only who has the token may put words into the page's fields.
  if (typed) sessionStorage.setItem("typed", typed);
  if (address.pathname === "/") address.pathname = start;
  history.replaceState(null, "", address);
}

/** Shows what is at the tab's address. */
async function load() {
  const response = await ask(location.pathname + location.search, { headers: { Accept: "text/html" } });
  const text = await response.text();
  // JSON holds what agents wrote, so it must never be read as markup.
  if (!response.headers.get("Content-Type")?.startsWith("text/html")) {
    document.body.replaceChildren(make("pre", "", text));
    return;
  }
  const page = new DOMParser().parseFromString(text, "text/html");
  document.title = page.title;
  document.body.replaceWith(page.body);
  if (document.body.dataset.page) await import("./main.js");
}

/** @param {unknown} error */
function explain(error) {
  const isBlocked = error instanceof DOMException && error.name === "SecurityError";
  const text = isBlocked ? "Allow this address to store site data, and open it again." : messageOf(error);
  document.body.className = "alone";
  document.body.replaceChildren(make("main", "empty", make("h1", "", "The console cannot load"), make("p", "", text)));
}

enter().then(load).catch(explain);
