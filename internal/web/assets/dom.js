/**
 * Finds an element that the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function one(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${selector}`);
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 */
export function all(selector, within = document) {
  return [...within.querySelectorAll(selector)].filter((found) => found instanceof HTMLElement);
}

/**
 * Handles an event for whatever matches the selector, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(target: HTMLElement, event: DocumentEventMap[K]) => unknown} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target instanceof Element && event.target.closest(selector);
    if (target instanceof HTMLElement) Promise.resolve(handle(target, event)).catch(complain);
  }, { capture: type === "toggle" });
}

/**
 * Strings among the children become text, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Shows a line for some seconds, or until it is removed if it is busy.
 * @param {string} text
 * @param {"" | "bad" | "busy"} kind
 */
export function toast(text, kind = "") {
  const line = make("p", `toast ${kind}`, text);
  for (const earlier of all(".toast:not(.busy, .bad)")) earlier.remove();
  one("#toasts", HTMLElement).append(line);
  if (kind !== "busy") setTimeout(() => line.remove(), kind ? 10000 : 5000);
  return line;
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^[a-z]/, (first) => first.toUpperCase());
}

/** @param {unknown} error */
export function complain(error) {
  toast(messageOf(error), "bad");
}
