// Everything on a page is built here, from elements and text nodes, so a session's words can never become markup.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | false | null | undefined>} Attributes */

/**
 * @template {Element} T
 * @param {T} node @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child !== false && child != null && child !== "") node.append(typeof child === "number" ? String(child) : child);
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes | string} attributes a string is the class @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), typeof attributes === "string" ? { class: attributes || null } : attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {...(Child | Child[])} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id an element of index.html */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Gives parent these children by changing only what differs, so that a live update keeps the
 * reader's selection, scrolling and open sections. Focus follows an element's data-stop.
 * @param {Element} parent @param {...(Child | Child[])} children
 */
export function patch(parent, ...children) {
  const stop = document.activeElement?.getAttribute("data-stop");
  patchChildren(parent, h("div", {}, ...children));
  if (stop && document.activeElement?.getAttribute("data-stop") !== stop) {
    const moved = parent.querySelector(`[data-stop="${CSS.escape(stop)}"]`);
    if (moved instanceof HTMLElement) moved.focus({ preventScroll: true });
  }
}

/** Whether a section is open is the reader's to say, once it is shown. @param {Element} shown @param {Element} wanted */
function patchChildren(shown, wanted) {
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  after.forEach((next, i) => {
    const node = before[i];
    if (!node) shown.append(next);
    else if (node.nodeName !== next.nodeName) node.replaceWith(next);
    else if (node.isEqualNode(next)) return;
    else if (node instanceof Element && next instanceof Element) {
      for (const name of node.getAttributeNames()) if (name !== "open" && !next.hasAttribute(name)) node.removeAttribute(name);
      for (const { name, value } of next.attributes) if (name !== "open" && node.getAttribute(name) !== value) node.setAttribute(name, value);
      patchChildren(node, next);
    } else node.nodeValue = next.nodeValue;
  });
  for (const node of before.slice(after.length)) node.remove();
}
