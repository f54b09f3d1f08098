// The list of what waits. It follows the server's order, except for the cards down to the one that the person
// is at: those keep their places and sizes, even once someone else has answered them.

import { call } from "./api.js";
import { arrange, morph } from "./morph.js";
import { pointer, steadily, underPointer } from "./pointer.js";

const LINGER_MS = 5000;
const queue = document.querySelector("[data-steady]");
const endedAt = new WeakMap();

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** The cards that must not move. */
function held() {
  if (document.hidden) return [];
  const cards = [...queue.children];
  // A finger gives no warning, so on a touch screen everything in sight is held.
  const touch = matchMedia("(hover: none)").matches;
  const beside = pointer()?.clientX < queue.getBoundingClientRect().left;
  const reach = touch ? innerHeight : beside ? undefined : pointer()?.clientY;
  const below = queue.getBoundingClientRect().bottom < reach && !touch && !underPointer()?.closest("button, a");
  const last = cards.findLastIndex(
    (card) => (!below && card.getBoundingClientRect().top <= reach) || card.matches(":focus-visible, :has(:focus-visible), [aria-busy]"),
  );
  return cards.slice(0, last + 1);
}

export function updateQueue(page, { release = false } = {}) {
  if (!queue) return;
  const fresh = new Map([...page.querySelector("[data-steady]").children].map((card) => [card.id, card]));
  const still = release ? [] : held();
  const lingering = [];
  for (const [place, card] of [...queue.children].entries()) {
    const isHeld = still.includes(card);
    card.style.minHeight = isHeld ? `${card.getBoundingClientRect().height}px` : "";
    if (fresh.has(card.id) && !endedAt.has(card)) {
      morph(card, fresh.get(card.id));
      fresh.set(card.id, card);
      continue;
    }
    fresh.delete(card.id);
    if (release || (!isHeld && (document.hidden || Date.now() - endedAt.get(card) > LINGER_MS))) card.remove();
    else {
      if (!endedAt.has(card) && !card.ariaBusy) explain(card);
      if (!isHeld) lingering.push([place, card]);
    }
  }
  const order = [...still, ...[...fresh.values()].filter((card) => !still.includes(card))];
  for (const [place, card] of lingering) order.splice(Math.max(place, still.length), 0, card);
  for (const node of [...queue.childNodes]) if (node.nodeType !== Node.ELEMENT_NODE) node.remove();
  arrange(queue, order);
}

/** Say why a card has left the list. */
async function explain(card) {
  const item = await call("GET", card.dataset.source).catch(() => null);
  if (!item || endedAt.has(card) || card.ariaBusy) return;
  if (item.state === "open" || item.outcome === "unknown") {
    // It was only pushed to another page, and can still be answered here.
    if (!held().includes(card)) steadily(() => card.remove());
    return;
  }
  endedAt.set(card, Date.now());
  const by = item.decidedBy ?? item.settledBy;
  const words = by ? `Already answered: ${by} was first, and it is ${item.state ?? item.outcome}.` : "This no longer needs an answer.";
  const footer = card.querySelector("footer");
  const hadFocus = footer.contains(document.activeElement);
  const dismiss = make("button", { type: "button", className: "quiet", textContent: "Dismiss" });
  dismiss.addEventListener("click", () => leaveReceipt(card, words));
  footer.style.minHeight = `${footer.getBoundingClientRect().height}px`;
  footer.replaceChildren(make("p", { textContent: words }), dismiss);
  card.classList.add("gone");
  if (hadFocus) card.focus({ preventScroll: true });
  document.getElementById("spoken").textContent = words;
}

/** After the person's own answer: fold the card to one line, and keep the next one's buttons off the pointer. */
export function leaveReceipt(card, words) {
  const receipt = make("div", { id: card.id, className: "receipt", tabIndex: -1, textContent: words });
  endedAt.set(receipt, Date.now());
  steadily(() => {
    document.body.style.paddingTop = document.body.style.minHeight = "";
    for (const other of [...queue.children]) if (other !== card && endedAt.has(other)) other.remove();
    card.replaceWith(receipt);
    receipt.scrollIntoView({ block: "nearest" });
    for (let tries = 0; tries < 8 && underPointer()?.closest("main button"); tries++) {
      receipt.style.minHeight = `${receipt.offsetHeight + 24}px`;
    }
  });
  receipt.focus({ preventScroll: true });
}
