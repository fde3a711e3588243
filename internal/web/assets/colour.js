import { all, make, on, one, toast } from "./dom.js";

/** @typedef {{length: number, kind: string}} Run a stretch of text in one colour */

/** A longer line is minified code or data, which colour would only slow down. */
const longestColoured = 2000;

/** @type {Worker | undefined} */
let worker;
/** @type {Map<number, (marked: string[]) => void>} */
const waiting = new Map();
let asked = 0;

/**
 * Returns highlight.js's markup for each text, or none if it does not know the language.
 * @param {string} language
 * @param {string[]} texts
 * @returns {Promise<string[]>}
 */
function markUp(language, texts) {
  if (!worker) {
    worker = new Worker("/assets/colour-worker.js", { type: "module" });
    worker.onmessage = ({ data: { id, marked } }) => {
      waiting.get(id)?.(marked);
      waiting.delete(id);
    };
  }
  const id = ++asked;
  worker.postMessage({ id, language, texts });
  return new Promise((resolve) => waiting.set(id, resolve));
}

/** @param {Node} root */
function textsIn(root) {
  const texts = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  return texts;
}

/**
 * Takes only lengths and classes from markup, so that none of it gets into the page.
 * @param {string} markup
 * @returns {Run[]}
 */
function runsIn(markup) {
  const template = document.createElement("template");
  template.innerHTML = markup;
  return textsIn(template.content).map((text) => ({ length: text.length, kind: text.parentElement?.className ?? "" }));
}

/** @param {HTMLElement} piece */
function sourceOf(piece) {
  const text = piece.textContent;
  return piece.closest(".line") && text.length > longestColoured ? "" : text;
}

/**
 * Colours pieces of code that were marked up as one text, with a line break between each two. The marks of changed words stay.
 * @param {HTMLElement[]} pieces
 * @param {string} markup
 * @param {string} wanted selects the pieces to colour
 */
function paint(pieces, markup, wanted) {
  const runs = runsIn(markup).reverse();
  /** @param {number} most */
  const take = (most) => {
    const run = runs.at(-1) ?? { length: most, kind: "" };
    const length = Math.min(most, run.length);
    run.length -= length;
    if (run.length === 0) runs.pop();
    return { length, kind: run.kind };
  };
  for (const piece of pieces) {
    const isWanted = piece.matches(wanted);
    for (const text of sourceOf(piece) ? textsIn(piece) : []) {
      const parts = document.createDocumentFragment();
      for (let at = 0; at < text.length; ) {
        const { length, kind } = take(text.length - at);
        const part = text.data.slice(at, at + length);
        parts.append(kind ? make("span", kind, part) : part);
        at += length;
      }
      if (isWanted) text.replaceWith(parts);
    }
    take(1);
  }
}

/**
 * Each side of a hunk is coloured as one text, so that a comment or a string of several lines comes out right.
 * @param {HTMLElement} block a code block, or a file's hunks
 */
async function colour(block) {
  const { language = "", version } = block.dataset;
  const sides = all(".hunk", block).flatMap((hunk) => [
    { pieces: all(".removed > code, .same > code:not(.twin)", hunk), wanted: ".removed > code" },
    { pieces: all(".added > code, .same > code:not(.twin)", hunk), wanted: "code" },
  ]);
  if (block.matches(".code")) sides.push({ pieces: all("code", block), wanted: "code" });
  const marked = await markUp(language, sides.map(({ pieces }) => pieces.map(sourceOf).join("\n")));
  if (block.dataset.version !== version) return;
  marked.forEach((markup, i) => paint(sides[i].pieces, markup, sides[i].wanted));
  block.dataset.colour = "done";
  block.dispatchEvent(new Event("coloured", { bubbles: true }));
}

/** @param {HTMLElement} button */
async function copy(button) {
  await navigator.clipboard.writeText(one("code", HTMLElement, button.parentElement ?? button).textContent.replace(/\n$/, ""));
  toast("Copied.");
}

/** Colours code as it comes into sight, wherever and whenever it is added. A page without code loads no library. */
export function setUpColour() {
  const inSight = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLElement)) continue;
      inSight.unobserve(target);
      colour(target);
    }
  });
  const watch = () => {
    for (const block of all("[data-language]:not([data-colour])")) {
      block.dataset.colour = "wanted";
      inSight.observe(block);
    }
  };
  new MutationObserver(watch).observe(document.body, { childList: true, subtree: true });
  watch();
  on("click", "[data-copy]", copy);
}
