import { rendered } from "./api.js";
import { all, on } from "./dom.js";
import { morph } from "./morph.js";

/** What a page adds to a refresh. */
export const hooks = {
  address: () => location.pathname + location.search,
  /** @type {(page: Document) => void} */
  arrived: () => {},
  /** @type {(error?: unknown) => void} */
  ended: () => {},
};

let running = false;
let wanted = false;

/** Brings the page's data-live regions up to date. A burst of calls costs two requests. */
export async function refresh() {
  wanted = true;
  if (running) return;
  running = true;
  while (wanted) {
    wanted = false;
    await load().then(() => hooks.ended(), (error) => hooks.ended(error));
    await new Promise((resolve) => setTimeout(resolve, 60));
  }
  running = false;
}

async function load() {
  const page = await rendered(hooks.address());
  document.title = page.title;
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    const hadFocus = region.contains(document.activeElement);
    if (fresh) morph(region, fresh);
    if (hadFocus && document.activeElement === document.body) holdFocus(region);
  }
  hooks.arrived(page);
}

/**
 * Keeps the keyboard in a region whose focused part has gone. The region gets the focus, and no button, since the
 * next key was not meant for another.
 * @param {HTMLElement} region
 */
function holdFocus(region) {
  if (!region.hasAttribute("tabindex")) region.tabIndex = -1;
  region.focus({ preventScroll: true });
}

export function setUpFilters() {
  on("submit", "[data-filter]", (_, event) => event.preventDefault());
  on("input", "[data-filter]", (form) => {
    const query = new URLSearchParams();
    for (const [name, value] of new FormData(/** @type {HTMLFormElement} */ (form))) if (value) query.set(name, String(value));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    return refresh();
  });
}
