// Bringing the page up to date with a fresh copy, touching only what differs, so that focus, selections and
// opened details survive. An element with an id is only ever updated from the element with the same id.

// What the person or these scripts set, and the server knows nothing of.
const OURS = new Set(["open", "style", "aria-disabled", "aria-busy"]);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-steady")) return; // queue.js updates it by rules of its own
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OURS.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const unused = Map.groupBy(old.childNodes, identity);
  const pairs = [...fresh.childNodes].map((node) => [unused.get(identity(node))?.shift(), node]);
  for (const node of [...unused.values()].flat()) node.remove();
  arrange(old, pairs.map(([kept, node]) => (kept ? (morph(kept, node), kept) : node)));
}

// A button never turns into one that does something else.
const identity = (node) => node.id || [node.nodeName, node.dataset?.path, node.dataset?.body].join(" ");

/** Put `nodes` in this order, moving as few as it can: a node that is moved loses the focus. */
export function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}
