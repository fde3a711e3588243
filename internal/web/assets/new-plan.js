import { Refusal, request, send } from "./api.js";
import { all, on, one } from "./dom.js";
import { keepDraft } from "./draft.js";
import { fieldsOf, showProblem } from "./forms.js";

const form = one("#new-plan", HTMLFormElement);
const preview = one("#preview", HTMLElement);
const start = one("#start-plan", HTMLButtonElement);

/** The fields that the preview on the page was made from. Only these are ever started. */
let previewed = "";

const chosenSource = () => one("[name=from]:checked", HTMLInputElement).value;

/** Returns the form's fields, without the source that is not chosen. */
function fields() {
  const { path, text, from, ...others } = fieldsOf(form, null);
  return chosenSource() === "path" ? { path, ...others } : { text, ...others };
}

const digest = () => preview.querySelector("[data-digest]")?.getAttribute("data-digest") ?? "";

/** @param {Node[]} nodes */
function showPreview(...nodes) {
  preview.replaceChildren(...nodes);
  start.hidden = !digest();
  one("#show-preview", HTMLElement).hidden = !start.hidden;
  one("#preview-hint", HTMLElement).textContent = start.hidden ? "A preview calls no model." : "The plan goes on even if you close this page or stop rota up.";
}

async function loadPreview() {
  const body = JSON.stringify(fields());
  const response = await request("/plans/preview", { method: "POST", body });
  const part = new DOMParser().parseFromString(await response.text(), "text/html");
  // The user may have typed on meanwhile.
  if (body !== JSON.stringify(fields())) return;
  previewed = body;
  showPreview(...part.body.children);
  preview.focus({ preventScroll: true });
  preview.scrollIntoView({ block: "start" });
}

async function startPlan() {
  try {
    /** @type {{id: string}} */
    const plan = await send("/api/plans", { ...JSON.parse(previewed), previewed: digest() });
    form.dispatchEvent(new CustomEvent("sent"));
    location.assign(`/plans/${plan.id}`);
    // The button stays busy until the next page is there.
    await new Promise(() => {});
  } catch (error) {
    // The file or the branch has changed, so the user has to see the plan as it is now.
    if (error instanceof Refusal && error.status === 409) {
      showPreview();
      await loadPreview();
    }
    throw error;
  }
}

/** @param {() => Promise<void>} work */
async function whileBusy(work) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  showProblem(form, null);
  await work().catch((error) => {
    showProblem(form, error);
    one(".problem", HTMLElement, form).scrollIntoView({ block: "nearest" });
  });
  form.ariaBusy = null;
}

function showSource() {
  for (const source of ["path", "text"]) one(`#from-${source}`, HTMLElement).hidden = source !== chosenSource();
}

export function setUpNewPlan() {
  form.addEventListener("input", (event) => {
    if (event.target instanceof HTMLSelectElement && event.target.name === "team") {
      for (const agent of all(".choice input")) /** @type {HTMLInputElement} */ (agent).checked = !event.target.value;
    }
    showSource();
    showProblem(form, null);
    showPreview();
  });
  keepDraft(form, "draft-plan");
  showSource();
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(loadPreview);
  });
  start.addEventListener("click", (event) => {
    // The second click of a double one on Preview lands here.
    if (event.detail < 2) whileBusy(startPlan);
  });
  on("keydown", "#pasted", (_, event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());
  on("click", "[data-source]", (button) => {
    const path = one("[name=path]", HTMLInputElement);
    path.value = button.dataset.source ?? "";
    path.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
