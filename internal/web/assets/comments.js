import { send } from "./api.js";
import { all, make, on, one, toast } from "./dom.js";
import { showProblem } from "./forms.js";
import { threadId } from "./live.js";
import { refresh } from "./refresh.js";

/**
 * A comment that has not been sent. file is the id of the file's diff, and id makes a repeated post add nothing.
 * @typedef {{id: string, file: string, agent: string, path: string, side: string, start_line: number, line: number, quote: string[], text: string}} Draft
 */

/** @type {Map<HTMLFormElement, Draft>} */
const drafts = new Map();
const storageKey = `comments-${threadId}`;

/** Has the drafts too, since the page's fields are what is taken along to a rota on another port. */
const carried = one("#carried-drafts", HTMLTextAreaElement);

function store() {
  carried.value = JSON.stringify([...drafts.values()].filter((draft) => draft.text));
  sessionStorage.setItem(storageKey, carried.value);
}

/**
 * @param {Element} line
 * @param {string} side
 */
const numberOf = (line, side) => Number(line.querySelector(".gutter:not(.twin)")?.getAttribute(`data-${side}`));
/** @param {Element} line */
const textOf = (line) => line.querySelector("code:not(.twin)")?.textContent ?? "";
/** @param {Element} line */
const sideOf = (line) => (line.matches(".removed") ? "old" : "new");

/**
 * Finds the line with a draft's number if that still has the quoted text, or else the only one that has it.
 * @param {Draft} draft
 */
function lineOf(draft) {
  const alike = all(`#file-${draft.file} .line`).filter((line) => numberOf(line, draft.side) && textOf(line) === draft.quote.at(-1));
  return alike.find((line) => numberOf(line, draft.side) === draft.line) ?? (alike.length === 1 ? alike[0] : undefined);
}

/**
 * Returns the lines that a draft covers, given its last.
 * @param {Draft} draft
 * @param {Element} last
 */
function linesOf(draft, last) {
  const end = numberOf(last, draft.side);
  const start = end - (draft.line - draft.start_line);
  return all(".line", last.closest(".hunks") ?? last).filter((line) => start <= numberOf(line, draft.side) && numberOf(line, draft.side) <= end);
}

/**
 * What had the focus last. A draft that is moved loses it, and gets it back.
 * @type {HTMLElement | undefined}
 */
let focused;

/** Puts each draft under its line. One whose line has gone stays in sight, below its file or else above all files. */
export function placeDrafts() {
  const route = one("#comment-route", HTMLElement);
  for (const line of all(".line.chosen")) line.classList.remove("chosen");
  for (const [form, draft] of drafts) {
    const line = lineOf(draft);
    const home = document.querySelector(`#file-${draft.file} .file-body`) ?? one("#stray-drafts", HTMLElement);
    const isPlaced = line ? line.parentElement === form.parentElement : form.parentElement === home;
    if (!isPlaced) {
      if (line) line.after(form);
      else home.append(form);
      if (focused && form.contains(focused)) focused.focus({ preventScroll: line !== undefined });
    }
    if (line) follow(draft, line);
    const lines = draft.start_line < draft.line ? `lines ${draft.start_line}-${draft.line}` : `line ${draft.line}`;
    const place = `Comment on ${lines} of the ${draft.side} version`;
    say(one(".place", HTMLElement, form), line ? place : `${place} of ${draft.path}, which read:`);
    say(one("pre", HTMLElement, form), line ? "" : draft.quote.join("\n"));
    say(one(".hint", HTMLElement, form), route.dataset.hint ?? "");
    const button = one("button.primary", HTMLButtonElement, form);
    say(button, route.dataset.label ?? "");
    button.disabled = !route.dataset.route;
    one(".more", HTMLElement, form).hidden = route.dataset.route !== "reopen";
  }
}

/**
 * Marks a draft's lines, and gives it their numbers of today.
 * @param {Draft} draft
 * @param {Element} last
 */
function follow(draft, last) {
  for (const line of linesOf(draft, last)) line.classList.add("chosen");
  const moved = numberOf(last, draft.side) - draft.line;
  draft.line += moved;
  draft.start_line = Math.max(1, draft.start_line + moved);
}

/**
 * @param {HTMLElement} element
 * @param {string} text
 */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Gives a file other lines, and keeps the drafts and the focus.
 * @param {HTMLElement} body
 * @param {HTMLElement} lines
 */
export function swapLines(body, lines) {
  const active = body.contains(document.activeElement) && !document.activeElement?.closest("form") ? document.activeElement : null;
  const line = active?.closest(".line");
  body.replaceChildren(lines);
  const gutters = all("button.gutter", lines);
  const same = line && gutters.find((gutter) => numberOf(gutter.parentElement ?? gutter, sideOf(line)) === numberOf(line, sideOf(line)));
  if (active) (same ?? gutters[0] ?? body.closest(".file")?.querySelector("summary"))?.focus({ preventScroll: true });
  placeDrafts();
}

/** @param {Draft} draft */
function addDraft(draft) {
  const form = /** @type {HTMLFormElement} */ (one("form", HTMLFormElement, one("#comment-form", HTMLTemplateElement).content).cloneNode(true));
  one("textarea", HTMLTextAreaElement, form).value = draft.text;
  drafts.set(form, draft);
  return form;
}

/**
 * Returns the lines from one to another within a hunk. They are the new version's, unless lines are only removed there.
 * @param {Element} from
 * @param {Element} to
 */
function rangeOf(from, to) {
  const lines = from.closest(".hunk") === to.closest(".hunk") ? all(".line", to.closest(".hunk") ?? to) : [to];
  const ends = [from, to].map((end) => Math.max(0, lines.findIndex((line) => line === end))).sort((a, b) => a - b);
  const between = lines.slice(ends[0], ends[1] + 1);
  const side = between.some((line) => line.matches(".added")) || !between.some((line) => line.matches(".removed")) ? "new" : "old";
  return { side, lines: between.filter((line) => numberOf(line, side)) };
}

/**
 * Where the range that is being chosen begins.
 * @type {Element | undefined}
 */
let anchor;

/**
 * Opens a draft for the lines from the anchor to this one. A draft that is still empty gives way to it.
 * @param {Element} to
 */
function comment(to) {
  const { side, lines } = rangeOf(anchor?.isConnected ? anchor : to, to);
  const last = lines.at(-1);
  const { file = "", agent = "", path = "" } = /** @type {HTMLElement} */ (to.closest(".file-body")).dataset;
  if (!last) return;
  const place = { file, agent, path, side, start_line: numberOf(lines[0], side), line: numberOf(last, side) };
  for (const [form, draft] of drafts) if (!draft.text) remove(form);
  const open = [...drafts].find(([, draft]) => draft.file === file && draft.side === side && draft.line === place.line);
  const form = open?.[0] ?? addDraft({ ...place, id: crypto.randomUUID(), quote: lines.map(textOf), text: "" });
  placeDrafts();
  one("textarea", HTMLElement, form).focus();
}

/** @param {HTMLFormElement} form */
function remove(form) {
  drafts.delete(form);
  form.remove();
  store();
}

/** @param {HTMLFormElement} form */
function close(form) {
  const draft = drafts.get(form);
  const gutter = draft && lineOf(draft)?.querySelector("button.gutter");
  remove(form);
  anchor = undefined;
  placeDrafts();
  (gutter instanceof HTMLElement ? gutter : one("#review-files", HTMLElement)).focus({ preventScroll: true });
}

/** @param {HTMLFormElement} form */
async function submit(form) {
  const draft = drafts.get(form);
  if (!draft || form.ariaBusy) return;
  const field = one("textarea", HTMLTextAreaElement, form);
  form.ariaBusy = "true";
  field.readOnly = true;
  const { route } = one("#comment-route", HTMLElement).dataset;
  const limits = [...form.querySelectorAll("input")].filter((input) => input.value)
    .map((input) => [input.name, input.type === "number" ? input.valueAsNumber : input.value]);
  try {
    /** @type {{notice: string, task?: string}} */
    const outcome = await send(`/api/threads/${threadId}/comments`, { ...draft, ...Object.fromEntries(limits), route });
    // A comment that went to a task is in no turn of this thread, so no refresh would show it.
    if (outcome.task) form.before(make("div", "annotation", make("p", "said", draft.text), make("p", "hint", outcome.notice)));
    toast(outcome.notice);
    close(form);
  } catch (error) {
    showProblem(form, error);
  }
  form.ariaBusy = null;
  field.readOnly = false;
  refresh();
}

/**
 * Marks the lines from the anchor to this one.
 * @param {Element} to
 */
function choose(to) {
  placeDrafts();
  if (anchor) for (const line of rangeOf(anchor, to).lines) line.classList.add("chosen");
}

/**
 * Of a file's lines, Tab stops at one, and the arrows go to the others.
 * @param {HTMLElement} gutter
 * @param {KeyboardEvent} event
 */
function move(gutter, event) {
  const gutters = all("button.gutter", gutter.closest(".hunks") ?? gutter);
  const at = gutters.indexOf(gutter);
  const next = gutters[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: gutters.length - 1 }[event.key] ?? -1];
  if (!next?.parentElement) return;
  event.preventDefault();
  anchor = event.shiftKey ? (anchor ?? gutter.parentElement ?? undefined) : undefined;
  choose(next.parentElement);
  next.focus();
}

function setUpChoosing() {
  let isDragging = false;
  const lineAt = (/** @type {HTMLElement} */ element) => element.closest(".line") ?? element;
  on("mousedown", "#review .gutter", (gutter, event) => {
    isDragging = event.button === 0;
    if (!event.shiftKey || !anchor) anchor = lineAt(gutter);
  });
  on("mouseover", "#review .line", (line) => isDragging && choose(line));
  on("mouseup", "html", (_, event) => {
    const line = event.target instanceof Element && event.target.closest("#review .line");
    if (isDragging && line && line.closest(".hunks") === anchor?.closest(".hunks")) comment(line);
    else if (isDragging) placeDrafts();
    isDragging = false;
  });
  // A click without a count comes from the keyboard or a screen reader.
  on("click", "button.gutter", (gutter, event) => event.detail === 0 && comment(lineAt(gutter)));
  on("keydown", "button.gutter", move);
  on("focusin", "button.gutter", (gutter) => {
    for (const other of all('.gutter[tabindex="0"]', gutter.closest(".hunks") ?? gutter)) other.tabIndex = -1;
    gutter.tabIndex = 0;
  });
  on("keyup", "button.gutter", (_, event) => event.key === "Tab" && (anchor = undefined));
}

export function setUpComments() {
  const formOf = (/** @type {HTMLElement} */ element) => /** @type {HTMLFormElement} */ (element.closest("form"));
  setUpChoosing();
  on("focusin", "body", (_, { target }) => {
    // A live region only holds the focus for a part that has gone.
    if (target instanceof HTMLElement && !target.matches("[data-live]")) focused = target;
  });
  on("input", ".draft textarea", (field) => {
    const draft = drafts.get(formOf(field));
    if (draft) Object.assign(draft, { text: /** @type {HTMLTextAreaElement} */ (field).value, id: crypto.randomUUID() });
    showProblem(formOf(field), null);
    store();
  });
  on("keydown", ".draft textarea", (field, event) => {
    const form = formOf(field);
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) one("button.primary", HTMLElement, form).click();
    if (event.key === "Escape" && !drafts.get(form)?.text) close(form);
  });
  on("click", "[data-drops]", (button) => close(formOf(button)));
  on("submit", ".draft", (form, event) => {
    event.preventDefault();
    return submit(formOf(form));
  });
  const restore = (/** @type {string} */ stored) => {
    JSON.parse(stored).forEach(addDraft);
    store();
    placeDrafts();
  };
  carried.addEventListener("input", () => restore(carried.value));
  restore(sessionStorage.getItem(storageKey) ?? "[]");
}
