import { all, make, on, one } from "./dom.js";

const verbs = "save|append|update|view|read|pull|doc|link|delete";
// A tag that is just a number is taken for the number of an issue.
const tag = String.raw`#(?![\d/-]+(?![\w/-]))[\w/-]+`;
const syntax = new RegExp(String.raw`(?<=^|[\s(,])(\[(?:${verbs}|instruct)\]|(?:${verbs})(?=[ \t]+${tag})|${tag})`, "i");

/**
 * Splits text into plain pieces, and marks for Keeper's commands and tags.
 * @param {string} text
 */
function marked(text) {
  return text.split(syntax).map((piece, i) => (i % 2 ? make("mark", piece.startsWith("#") ? "tag" : "verb", piece) : piece));
}

/** @param {Node} node a rendered message */
export function highlight(node) {
  for (const child of [...node.childNodes]) {
    if (child instanceof Text && syntax.test(child.data)) child.replaceWith(...marked(child.data));
    else if (child instanceof Element && !child.matches("code, pre, a, mark")) highlight(child);
  }
}

/**
 * Copies a field's text to the layer behind it, which shows the marks and gives the field its height.
 * @param {HTMLElement} wrapper
 */
export function mirror(wrapper) {
  const pieces = one("textarea", HTMLTextAreaElement, wrapper).value.split(/(```[^]*?(?:```|$)|`[^`\n]*`)/);
  const layer = one("div", HTMLElement, wrapper);
  layer.replaceChildren();
  pieces.forEach((piece, i) => (i % 2 ? [piece] : marked(piece)).forEach((part) => layer.append(part)));
  layer.append(" ");
}

export function setUpHighlighting() {
  on("input", ".marked", mirror);
  all(".marked").forEach(mirror);
}
