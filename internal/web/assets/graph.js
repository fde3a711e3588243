import { one } from "./dom.js";
import { hooks } from "./refresh.js";

/**
 * @param {string | undefined} task
 * @returns {Element | null}
 */
const nodeOf = (task) => document.getElementById(`task-${task}`);

/** @param {EventTarget | null} target */
function nodeAt(target) {
  const node = target instanceof Element && target.closest(".node");
  return node instanceof SVGElement ? node : undefined;
}

const edges = () => [...document.querySelectorAll(".edges path")].filter((edge) => edge instanceof SVGElement);

/**
 * Marks the edges of one task, so that they can be told from those that they cross.
 * @param {SVGElement | undefined} node
 */
function markEdges(node) {
  const task = node?.dataset.task;
  for (const edge of edges()) edge.classList.toggle("own", edge.dataset.from === task || edge.dataset.to === task);
}

/**
 * Returns the task that an arrow key leads to: sideways along an edge, and else up or down its column.
 * @param {SVGElement} node
 * @param {string} key
 */
function neighbourOf(node, key) {
  const { task } = node.dataset;
  const here = node.getBoundingClientRect();
  const nodes = [...document.querySelectorAll(".node")];
  const inColumn = nodes.filter((other) => Math.abs(other.getBoundingClientRect().x - here.x) < here.width / 2);
  /** @type {Record<string, (Element | null | undefined)[] | undefined>} */
  const candidates = {
    ArrowLeft: edges().filter((edge) => edge.dataset.to === task).map((edge) => nodeOf(edge.dataset.from)),
    ArrowRight: edges().filter((edge) => edge.dataset.from === task).map((edge) => nodeOf(edge.dataset.to)),
    ArrowUp: [inColumn[inColumn.indexOf(node) - 1]],
    ArrowDown: [inColumn[inColumn.indexOf(node) + 1]],
  };
  const distance = (/** @type {Element} */ other) => Math.hypot(other.getBoundingClientRect().x - here.x, other.getBoundingClientRect().y - here.y);
  return candidates[key]?.filter((other) => other instanceof SVGElement).sort((a, b) => distance(a) - distance(b))[0];
}

/** @param {KeyboardEvent} event */
function followArrow(event) {
  const node = nodeAt(event.target);
  const next = node && !event.altKey && !event.metaKey && neighbourOf(node, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function setUpGraph() {
  const graph = one(".graph", HTMLElement);
  const { around = "" } = graph.dataset;
  const wasAsked = new URLSearchParams(location.search).has("around");
  // Otherwise the picture would move with the work, while the user reads it.
  if (!wasAsked) hooks.address = () => `${location.pathname}?${new URLSearchParams({ around })}`;
  const centre = nodeOf(around);
  if (centre instanceof SVGElement) {
    centre.scrollIntoView({ block: "nearest", inline: "center" });
    if (wasAsked) centre.focus({ preventScroll: true });
  }

  const markFocused = () => markEdges(nodeAt(document.activeElement));
  graph.addEventListener("keydown", followArrow);
  // A listener on the SVG itself would make that a stop of the Tab key.
  graph.addEventListener("focusin", markFocused);
  graph.addEventListener("pointerover", (event) => markEdges(nodeAt(event.target) ?? nodeAt(document.activeElement)));
  const arrived = hooks.arrived;
  hooks.arrived = (page) => {
    arrived(page);
    markFocused();
  };
  markFocused();
}
