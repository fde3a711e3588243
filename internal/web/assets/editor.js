import { Refusal, rendered, request, send } from "./api.js";
import { complain, on, one, toast } from "./dom.js";
import { showProblem } from "./forms.js";
import { listen } from "./live.js";
import { offerUndo } from "./offers.js";
import { canonical, explainTag } from "./tags.js";

/** @typedef {import("./api.js").Note} Note */

const dialog = one("#editor", HTMLDialogElement);
const form = one("form", HTMLFormElement, dialog);
const tag = one("[name=tag]", HTMLInputElement, form);
const text = one("[name=content]", HTMLTextAreaElement, form);
/** @param {string} id */
const part = (id) => one(`#${id}`, HTMLElement, form);

/** The note that the text started from, and that text as the field holds it. */
let base = { tag: "", revision: 0, text: "" };
/** @type {Note | undefined} What is stored, if that has changed under an unsaved edit. */
let theirs;
let saving = false;
/** @type {(() => void) | undefined} Set if the text began as a write-up that is not stored, and called once it is. */
let accepted;
/** The user's own text, while the field has somebody else's in its place. */
let setAside = "";
/** @type {{notice: string, undo?: import("./api.js").NoteUndo} | undefined} The latest save, which is reported on closing. */
let lastSave;

const isEdited = () => dialog.open && text.value !== base.text;
const holdsUnsaved = () => isEdited() || (dialog.open && setAside !== "");

/**
 * @param {string} name
 * @returns {Promise<Note>}
 */
export async function fetchNote(name) {
  const response = await request(`/api/keeper/${encodeURIComponent(`#${name}`)}`);
  return { ...(await response.json()), revision: Number(response.headers.get("ETag")?.replaceAll('"', "")) };
}

/**
 * Does nothing, and returns false, while there is an unsaved edit.
 * @param {Note} note
 * @param {boolean} readOnly
 * @param {string} about says where the text comes from
 */
export function openEditor(note, readOnly, about = "") {
  if (holdsUnsaved()) return false;
  tag.value = note.tag;
  explainTag(tag);
  text.readOnly = readOnly;
  setAside = "";
  lastSave = undefined;
  part("editor-about").textContent = about;
  part("editor-view").replaceChildren();
  adopt(note);
  dialog.showModal();
  (readOnly ? part("editor-view") : note.tag ? text : tag).focus();
  text.setSelectionRange(0, 0);
  text.scrollTop = 0;
  return true;
}

/**
 * Shows a write-up as an unsaved edit of the note that it would replace. It waits for any other edit to end.
 * @param {Note} note
 * @param {string} draft
 * @param {string | undefined} about
 * @param {() => void} whenSaved
 */
export function reviewDraft(note, draft, about, whenSaved) {
  if (!openEditor(note, false, about)) {
    toast(`The write-up for #${note.tag} opens when you are done here.`);
    dialog.addEventListener("close", () => reviewDraft(note, draft, about, whenSaved), { once: true });
    return;
  }
  text.value = draft;
  text.setSelectionRange(0, 0);
  accepted = whenSaved;
  show();
}

/** @param {Note} note */
function adopt(note) {
  accepted = undefined;
  text.value = note.content ?? "";
  base = { tag: note.tag, revision: note.revision, text: text.value };
  theirs = undefined;
  showProblem(form, null);
  show();
  if (text.readOnly) showRendered().catch((error) => showProblem(form, error));
}

async function showRendered() {
  const asked = base;
  const page = await rendered(`/notes/${asked.tag}`);
  if (asked === base) part("editor-view").replaceChildren(...page.body.childNodes);
}

function state() {
  if (text.readOnly) return "read-only";
  if (isEdited()) return accepted ? "write-up: saving replaces the note" : "unsaved";
  return lastSave ? "saved" : "";
}

function show() {
  part("editor-title").textContent = base.tag ? `#${base.tag}` : "New memory";
  if (part("editor-state").textContent !== state()) part("editor-state").textContent = state();
  part("editor-tag").hidden = base.tag !== "";
  text.hidden = part("editor-save").hidden = part("editor-hint").hidden = text.readOnly;
  part("editor-unlock").hidden = part("editor-view").hidden = !text.readOnly;
  part("editor-history").hidden = !base.revision || location.pathname === `/memory/${base.tag}`;
  part("editor-history").setAttribute("href", `/memory/${base.tag}`);
  part("discard").hidden = true;
  part("set-aside").hidden = !setAside;
  one("#set-aside pre", HTMLElement).textContent = setAside;
  part("conflict").hidden = !theirs;
  if (!theirs) return;
  const what = !theirs.revision ? "has been deleted" : base.revision ? "has been changed elsewhere" : "exists already";
  one("#conflict p", HTMLElement).textContent = `#${theirs.tag} ${what}. Your text is kept above, and is not saved.`;
  one("#conflict pre", HTMLElement).textContent = theirs.content ?? "";
  one("#conflict pre", HTMLElement).hidden = part("take-theirs").hidden = !theirs.revision;
}

/** Puts the stored text in the field, and keeps the user's own beside any that is set aside already. */
function takeTheirs() {
  if (!theirs) return;
  setAside = [setAside, text.value].filter(Boolean).join("\n\n");
  adopt(theirs);
  text.focus();
}

/**
 * @param {string} inField
 * @param {string} aside
 */
function arrange(inField, aside) {
  text.value = inField;
  setAside = aside;
  show();
  text.focus();
}

/**
 * Takes in what is stored now, but never over an edit.
 * @param {string} name
 */
async function catchUp(name, gone = false) {
  const none = { tag: name, revision: 0 };
  const stored = gone ? none : await fetchNote(name).catch((error) => (error instanceof Refusal && error.status === 404 ? none : Promise.reject(error)));
  if (!dialog.open || name !== canonical(tag.value) || stored.revision === base.revision) return;
  if (stored.revision && stored.revision < Math.max(base.revision, theirs?.revision ?? 0)) return;
  if (stored.revision && !isEdited()) return adopt(stored);
  theirs = stored;
  show();
}

async function save(revision = base.revision) {
  if (saving || text.readOnly) return false;
  const name = canonical(tag.value);
  if (!name) {
    showProblem(form, "Give the note a tag.");
    return false;
  }
  if (base.revision && !theirs && !isEdited()) return true;
  const content = text.value;
  saving = true;
  showProblem(form, null);
  try {
    /** @type {Note & {notice?: string}} */
    const saved = await send(`/api/notes/${encodeURIComponent(`#${name}`)}`, { content, revision, doc: Boolean(accepted) }, "PUT");
    base = { tag: saved.tag, revision: saved.revision, text: content };
    lastSave = { notice: `Saved to #${saved.tag}. ${saved.notice ?? ""}`.trim() };
    if (revision) lastSave.undo = { tag: saved.tag, revision: saved.revision };
    if (saved.notice) part("editor-about").textContent = saved.notice;
    accepted?.();
    accepted = theirs = undefined;
    // The field for a new note's tag is about to be hidden.
    if (document.activeElement === tag) text.focus();
    show();
    return true;
  } catch (error) {
    if (error instanceof Refusal && error.status === 412) await catchUp(name);
    if (!theirs || !(error instanceof Refusal) || error.status !== 412) showProblem(form, error);
    return false;
  } finally {
    saving = false;
  }
}

async function saveAndClose(revision = base.revision) {
  if ((await save(revision)) && !isEdited()) close();
}

/** @param {Event} [event] */
function close(event) {
  event?.preventDefault();
  if (!holdsUnsaved()) return dialog.close();
  showProblem(form, isEdited() ? "This edit is not saved yet." : "The text that is set aside is not saved.");
  part("discard").hidden = false;
}

function reportSave() {
  if (dialog.open || !lastSave) return;
  if (lastSave.undo) offerUndo(lastSave.notice, lastSave.undo);
  else toast(lastSave.notice);
  lastSave = undefined;
}

export function setUpEditor() {
  on("submit", "#editor form", (_, event) => (event.preventDefault(), saveAndClose()));
  on("click", "#keep-mine", () => saveAndClose(theirs?.revision));
  on("click", "#take-theirs", takeTheirs);
  on("click", "#back-to-mine", () => arrange(setAside, isEdited() ? text.value : ""));
  on("click", "#add-mine", () => arrange(`${text.value}\n\n${setAside}`, ""));
  on("click", "#drop-mine", () => arrange(text.value, ""));
  on("click", "#discard", () => dialog.close());
  on("click", "#editor-close", (_, event) => close(event));
  on("click", "#editor-unlock", () => ((text.readOnly = false), show(), text.focus()));
  dialog.addEventListener("close", reportSave);
  // A browser lets a page refuse only the first of two cancels, but any press of the key.
  dialog.addEventListener("cancel", close);
  document.addEventListener("keydown", (event) => {
    if (!dialog.open) return;
    if (event.key === "Escape" && holdsUnsaved()) close(event);
    if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save().catch(complain);
  });
  text.addEventListener("input", show);
  tag.addEventListener("input", () => {
    theirs = undefined;
    show();
  });
  addEventListener("beforeunload", (event) => holdsUnsaved() && event.preventDefault());
  listen((frame) => {
    if (frame.type === "note" && dialog.open && !saving && frame.tag === base.tag) catchUp(base.tag, frame.gone).catch(complain);
  });
}
