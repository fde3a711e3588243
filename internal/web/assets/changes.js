import { rendered } from "./api.js";
import { placeDrafts, setUpComments, swapLines } from "./comments.js";
import { all, complain, make, on, one } from "./dom.js";
import { hooks, refresh } from "./refresh.js";

const review = one("#review", HTMLElement);
const scroller = one("#review-files", HTMLElement);
const narrow = matchMedia("(max-width: 900px)");

/**
 * A body wants the version that the page's evidence is about.
 * @param {HTMLElement} body
 */
const isCurrent = (body) => body.firstElementChild?.getAttribute("data-version") === body.dataset.wants;

/** @type {Set<HTMLElement>} */
const queued = new Set();
let isLoading = false;

/** @param {HTMLElement[]} bodies */
async function fetchLines(bodies) {
  const query = new URLSearchParams(bodies.map((body) => ["file", body.dataset.file ?? ""]));
  const part = await rendered(`${location.pathname}/files?${query}`);
  let hasMovedOn = false;
  for (const body of bodies) {
    const lines = part.querySelector(`[data-file="${body.dataset.file}"] > [data-version="${body.dataset.wants}"]`);
    hasMovedOn ||= !lines;
    if (!(lines instanceof HTMLElement) || isCurrent(body)) continue;
    swapLines(body, lines);
    body.classList.remove("superseded");
    addTwins(lines);
  }
  if (hasMovedOn) refresh();
}

/** @param {HTMLElement[]} bodies */
async function load(bodies) {
  for (const body of bodies) queued.add(body);
  if (isLoading) return;
  isLoading = true;
  while (queued.size) {
    const batch = [...queued].slice(0, 20);
    batch.forEach((body) => queued.delete(body));
    // The next refresh asks again.
    await fetchLines(batch).catch(complain);
  }
  isLoading = false;
}

const inSight = new IntersectionObserver((entries) => {
  const bodies = entries.filter((entry) => entry.isIntersecting).map((entry) => /** @type {HTMLElement} */ (entry.target));
  bodies.forEach((body) => inSight.unobserve(body));
  load(bodies.filter((body) => !isCurrent(body)));
}, { root: scroller, rootMargin: "600px" });

/** Has each file's lines loaded when they come near. Until then, those of an older version are dimmed. */
function watchBodies() {
  for (const body of all(".file-body[data-wants]").filter((body) => !isCurrent(body))) {
    body.classList.toggle("superseded", body.querySelector(".hunks") !== null);
    if (!body.querySelector("[data-loads]")) inSight.observe(body);
  }
}

/**
 * Side by side, an unchanged line is shown twice.
 * @param {ParentNode} within
 */
function addTwins(within) {
  if (!review.classList.contains("split")) return;
  for (const line of all(".line.same", within)) {
    const code = /** @type {HTMLElement} */ (one("code:not(.twin)", HTMLElement, line).cloneNode(true));
    const gutter = make("span", "gutter twin");
    gutter.dataset.old = one(".gutter:not(.twin)", HTMLElement, line).dataset.old;
    code.className = "twin";
    for (const twin of all(".twin", line)) twin.remove();
    for (const twin of [gutter, code]) twin.ariaHidden = "true";
    line.prepend(gutter, code);
  }
}

function applyLayout() {
  const layout = localStorage.getItem("diff-layout") === "split" ? "split" : "unified";
  one(`[name=layout][value=${layout}]`, HTMLInputElement).checked = true;
  review.classList.toggle("split", layout === "split" && !narrow.matches);
  addTwins(review);
}

/** @param {Element | null | undefined} file */
function goTo(file) {
  if (!(file instanceof HTMLDetailsElement)) return;
  file.scrollIntoView();
  one("summary", HTMLElement, file).focus({ preventScroll: true });
}

let hasFollowedAnchor = false;

function followAnchor() {
  const file = document.getElementById(location.hash.slice(1));
  hasFollowedAnchor = !location.hash || file !== null;
  if (!file?.matches(".file")) return;
  file.setAttribute("open", "");
  goTo(file);
}

/** @param {KeyboardEvent} event */
function stepThroughFiles(event) {
  const step = { j: 1, k: -1 }[event.key];
  const isBusy = event.target instanceof Element && event.target.closest("input:not([type=radio]), textarea, select, dialog");
  if (!step || isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
  const files = all(".file");
  goTo(files[files.findIndex((file) => file.contains(document.activeElement)) + step]);
}

export function setUpChanges() {
  // The page opens with its first files. From then on it asks for the heads of all, without their lines.
  hooks.address = () => `${location.pathname}?heads`;
  hooks.arrived = () => {
    watchBodies();
    placeDrafts();
    if (!hasFollowedAnchor) followAnchor();
  };
  on("input", "[name=layout]", (choice) => {
    localStorage.setItem("diff-layout", choice.getAttribute("value") ?? "");
    applyLayout();
  });
  on("click", "[data-folds]", (button) => all(".file").forEach((file) => file.toggleAttribute("open", button.dataset.folds === "open")));
  on("click", "[data-loads]", (button) => load([button.closest(".file-body") ?? button].filter((body) => body instanceof HTMLElement)));
  on("click", "#jumps a", (link, event) => {
    event.preventDefault();
    history.replaceState(null, "", link.getAttribute("href"));
    if (narrow.matches) one("#jumps", HTMLDetailsElement).open = false;
    followAnchor();
  });
  review.addEventListener("coloured", (event) => addTwins(/** @type {HTMLElement} */ (event.target)));
  narrow.addEventListener("change", () => {
    one("#jumps", HTMLDetailsElement).open = !narrow.matches;
    applyLayout();
  });
  document.addEventListener("keydown", stepThroughFiles);
  addEventListener("hashchange", followAnchor);
  one("#jumps", HTMLDetailsElement).open = !narrow.matches;
  applyLayout();
  setUpComments();
  watchBodies();
  followAnchor();
  if (document.querySelector("[data-more-files]")) requestAnimationFrame(() => setTimeout(refresh));
}
