/**
 * Makes an element like a newer rendering of it, and keeps the focus, the folds and what has been typed.
 * Children are matched by id, or else by place. Those of a data-kept element are left alone.
 * So is an element whose data-version is the same, with what scripts have added to it.
 * @param {Element} old
 * @param {Element} fresh
 */
export function morph(old, fresh) {
  if (old.hasAttribute("data-version") && old.getAttribute("data-version") === fresh.getAttribute("data-version")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || (name === "tabindex" && value === null) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old.hasAttribute("data-kept")) return;

  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const byId = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));

  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const id = idOf(child);
    const match = id ? byId.get(id) : next && !idOf(next) && next.nodeName === child.nodeName ? next : undefined;
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? child, next);
    if (match instanceof Element && child instanceof Element) morph(match, child);
    else if (match && match.nodeValue !== child.nodeValue) match.nodeValue = child.nodeValue;
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}
