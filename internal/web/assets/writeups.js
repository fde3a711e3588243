import { Refusal, request, send } from "./api.js";
import { complain, on, one, toast } from "./dom.js";
import { openEditor, reviewDraft } from "./editor.js";
import { threadId } from "./live.js";
import { answerTo, offer } from "./offers.js";
import { refresh } from "./refresh.js";

/** @typedef {import("./api.js").Outcome} Outcome */

/** The tab remembers the write-ups that it waits for, by id, so that its next page goes on waiting. */
const awaited = {
  /** @returns {Record<string, string>} */
  all: () => JSON.parse(sessionStorage.getItem("write-ups") ?? "{}"),
  /**
   * @param {string} id
   * @param {string | undefined} tag
   */
  set: (id, tag) => sessionStorage.setItem("write-ups", JSON.stringify({ ...awaited.all(), [id]: tag })),
};

/** @param {string} id */
const addressOf = (id) => `/api/documents/${encodeURIComponent(id)}`;

/** @param {string} id */
const outcomeOf = async (id) => (await request(addressOf(id))).json();

/** @param {string} id */
const drop = (id) => request(addressOf(id), { method: "DELETE" }).finally(refresh);

/**
 * Names the conversation on this page and the agent that would get it, and has it written up if the user agrees.
 * @param {string} tag
 */
export async function writeUp(tag) {
  const session = decodeURIComponent(location.pathname.match(/^\/sessions\/([^/]+)/)?.[1] ?? "");
  /** @type {{thread?: string, session?: string, writer?: string, description: string}} */
  const plan = await (await request(`/api/writer?${new URLSearchParams({ thread: threadId, session })}`)).json();
  one("#write-up-title", HTMLElement).textContent = `Write up #${tag}?`;
  one("#write-up-plan", HTMLElement).textContent = plan.description;
  one("#write-up-cost", HTMLElement).hidden = !plan.writer;
  if (!(await answerTo("write-up"))) return;
  const id = crypto.randomUUID();
  awaited.set(id, tag);
  const written = await waitFor(id, tag, send("/api/documents", { id, tag, thread: plan.thread, session: plan.session }));
  if (written) review(id, written);
}

/**
 * @param {string} id
 * @param {string} tag
 * @param {Promise<Outcome>} coming
 * @returns {Promise<Outcome | undefined>} nothing if it was cancelled, or the page is being left
 */
async function waitFor(id, tag, coming) {
  const waiting = offer(`Writing up #${tag}…`, { label: "Cancel", act: () => drop(id), busy: true });
  try {
    const written = await coming;
    awaited.set(id, undefined);
    return written;
  } catch (error) {
    const status = error instanceof Refusal ? error.status : 0;
    // Leaving the page also ends its request without an answer.
    if (!status) return undefined;
    awaited.set(id, undefined);
    if (status !== 410) throw error;
    toast(`The write-up for #${tag} is cancelled.`);
    return undefined;
  } finally {
    waiting.remove();
    refresh();
  }
}

/**
 * @param {string} id
 * @param {Outcome} written
 */
function review(id, written) {
  const { note, draft, notice } = written;
  if (!note) return;
  if (draft) reviewDraft(note, draft, notice, () => drop(id).catch(complain));
  else if (!openEditor(note, false, notice)) offerReview(id, written);
}

/**
 * @param {string} id
 * @param {Outcome} written
 */
function offerReview(id, written) {
  offer(`The write-up for #${written.note?.tag} is ready.`, { label: "Review", act: () => review(id, written) });
}

export function setUpWriteUps() {
  on("click", "[data-review]", async ({ dataset: { review: id = "" } }) => review(id, await outcomeOf(id)));
  on("click", "[data-drop]", ({ dataset }) => drop(dataset.drop ?? ""));
  for (const [id, tag] of Object.entries(awaited.all())) {
    waitFor(id, tag, outcomeOf(id)).then((written) => written && offerReview(id, written), complain);
  }
}
