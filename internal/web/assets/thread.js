import { rendered, send } from "./api.js";
import { all, complain, on, one } from "./dom.js";
import { tickClocks } from "./elapsed.js";
import { highlight } from "./highlight.js";
import { listen, threadId } from "./live.js";
import { morph } from "./morph.js";
import { hooks } from "./refresh.js";
import { placeStreams, takeProgress } from "./stream.js";
import { setUpUndo } from "./undo.js";

const turns = one("#turns", HTMLElement);
const scroller = one("#scroller", HTMLElement);
const api = `/api/threads/${threadId}`;

/** @param {Element | null | undefined} turn */
const numberOf = (turn) => Number(turn?.getAttribute("data-n"));
const latest = () => numberOf(all(":scope > .turn", turns).at(-1));

/** @type {NonNullable<import("./live.js").Frame["ticks"]>} */
let ticks = {};

const inView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inView.unobserve(target);
    rendered(target.getAttribute("data-in-view") ?? "").then(
      (part) => target.replaceWith(...part.body.children),
      () => setTimeout(() => inView.observe(target), 2000),
    );
  }
}, { root: scroller, rootMargin: "400px" });

/** @param {Element[]} added */
function prepare(added) {
  for (const turn of added) {
    all(".prose", turn).forEach(highlight);
    for (const later of all("[data-in-view]", turn)) inView.observe(later);
  }
  showTicks();
}

function showTicks() {
  for (const [turn, boxes] of Object.entries(ticks)) {
    for (const [box, done] of Object.entries(boxes)) {
      const input = turns.querySelector(`#turn-${turn} [data-box="${box}"]`);
      if (input instanceof HTMLInputElement) input.checked = done;
    }
  }
}

/** @param {Document} page */
function addTurns(page) {
  const fresh = all("#turns > .turn", page).filter((turn) => numberOf(turn) > latest());
  // After a long absence the server sends only the end, from which the rest is paged as usual.
  if (numberOf(fresh[0]) > latest() + 1) turns.replaceChildren(...all("#turns > .earlier", page));
  for (const part of all("#turns > :is(.turn, .events)", page)) {
    const shown = document.getElementById(part.id);
    if (!shown) turns.append(part);
    else if (part.matches(".events")) morph(shown, part);
  }
  prepare(fresh);
  tickClocks();
  placeStreams();
  markRead();
}

async function addEarlier() {
  const [button] = all("[data-earlier]", turns);
  if (!button) return false;
  const earlier = [...(await rendered(button.dataset.earlier ?? "")).body.children];
  const first = button.nextElementSibling;
  if (!first) return true;
  const top = first.getBoundingClientRect().top;
  const hadFocus = button === document.activeElement;
  following = false;
  button.replaceWith(...earlier);
  prepare(earlier);
  scroller.scrollTop += first.getBoundingClientRect().top - top;
  if (hadFocus) first.previousElementSibling?.querySelector("a")?.focus({ preventScroll: true });
  return true;
}

/** Goes to #turn-N or #turn-N-section:ID, however far back that is, or to the latest #section:ID. */
async function followAnchor() {
  const id = decodeURIComponent(location.hash.slice(1));
  const n = Number(id.match(/^turn-(\d+)/)?.[1]);
  while (n < numberOf(turns.querySelector(".turn")) && (await addEarlier()));
  const target = document.getElementById(id) ?? all(".section", turns).findLast((section) => section.id.endsWith(`-${id}`));
  // A browser's own :target finds nothing that is added after the page has loaded.
  for (const turn of all(".turn", turns)) turn.classList.toggle("target", turn === target);
  if (!id || !target) return;
  following = false;
  target.scrollIntoView();
}

let read = 0;
const otherTabs = new BroadcastChannel("read");

function markRead() {
  if (document.hidden || latest() <= read) return;
  read = latest();
  send(`${api}/read`, { turn: read }).then(() => otherTabs.postMessage(threadId), () => (read = 0));
}

/** Whether the view stays at the end as the thread grows. */
let following = true;

function followTheEnd() {
  let before = scroller.scrollTop;
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
    if (atEnd || scroller.scrollTop < before) following = atEnd;
    before = scroller.scrollTop;
  });
  on("click", "#turns summary", () => (following = false));
  one("#composer", HTMLElement).addEventListener("sent", () => (following = true));
  const sizes = new ResizeObserver(() => following && (scroller.scrollTop = scroller.scrollHeight));
  sizes.observe(scroller);
  sizes.observe(one(".column", HTMLElement));
}

/** @param {HTMLElement} field */
async function tick(field) {
  const input = /** @type {HTMLInputElement} */ (field);
  const done = input.checked;
  try {
    await send(`${api}/tick`, { seq: Number(input.closest(".turn")?.getAttribute("data-seq")), box: Number(input.dataset.box), done });
  } catch (error) {
    input.checked = !done;
    complain(error);
  }
}

/** @param {HTMLElement} fold */
async function loadFold(fold) {
  const address = fold.dataset.unfolds ?? "";
  delete fold.dataset.unfolds;
  try {
    fold.append(...(await rendered(address)).body.children);
  } catch (error) {
    fold.removeAttribute("open");
    fold.dataset.unfolds = address;
    complain(error);
  }
}

export function setUpThread() {
  hooks.address = () => `${location.pathname}?after=${latest()}`;
  hooks.arrived = addTurns;
  listen((frame) => {
    if (frame.type !== "ticks") return takeProgress(frame);
    if (frame.thread === threadId) ticks = frame.ticks ?? {};
    showTicks();
  });
  on("click", "[data-earlier]", addEarlier);
  on("change", "[data-box]", tick);
  setUpUndo();
  setInterval(tickClocks, 1000);
  on("toggle", "[data-unfolds][open]", loadFold);
  addEventListener("hashchange", () => followAnchor().catch(complain));
  prepare([...turns.children]);
  followTheEnd();
  followAnchor().catch(complain);
  markRead();
}
