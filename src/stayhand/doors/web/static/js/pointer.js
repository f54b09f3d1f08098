// A click must answer what the person was reading. So what is under the pointer stays there, and a button that
// has just moved or appeared takes no click until a person could have seen it.

const SETTLE_MS = 600;
const timers = new WeakMap();
let position = null;

for (const type of ["pointerover", "pointermove", "pointerdown"]) {
  addEventListener(type, (event) => (position = event.pointerType === "touch" ? null : event), { capture: true });
}
document.documentElement.addEventListener("pointerleave", () => (position = null));

export const pointer = () => (document.hidden ? null : position);
export const underPointer = () => pointer() && document.elementFromPoint(position.clientX, position.clientY);

const top = (element) => element.getBoundingClientRect().top;
const buttons = () => document.querySelectorAll("main button");

function disarm(button) {
  button.ariaDisabled = "true";
  clearTimeout(timers.get(button));
  timers.set(button, setTimeout(() => (button.ariaDisabled = null), SETTLE_MS));
}

/** Change the page, then scroll so that whatever control or card was under the pointer still is. */
export function steadily(change) {
  const held = underPointer()?.closest("main :is(button, a, summary, .card > footer, .card)");
  const heldTop = held && top(held);
  const places = new Map([...buttons()].map((button) => [button, button.getBoundingClientRect()]));
  change();
  if (held?.isConnected && top(held) !== heldTop) scrollExactly(top(held) - heldTop);
  for (const button of buttons()) {
    const [was, now] = [places.get(button), button.getBoundingClientRect()];
    if (!was || Math.abs(was.top - now.top) + Math.abs(was.left - now.left) > 2) disarm(button);
  }
}

/** Scroll even past the page's ends, by padding it. */
function scrollExactly(distance) {
  const target = scrollY + distance;
  const { style } = document.body;
  if (target < 0) style.paddingTop = `${(parseFloat(style.paddingTop) || 0) - target}px`;
  style.minHeight = `${Math.ceil(target + innerHeight)}px`;
  scrollTo(scrollX, target);
}

/** Take that padding away, at a moment when the page may move. */
export function unpad() {
  if (!underPointer()?.closest("main")) document.body.style.paddingTop = document.body.style.minHeight = "";
}
