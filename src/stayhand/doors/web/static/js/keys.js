// The keys of the queue. Typing must never approve, so a key only opens a dialog that names the request, and
// Ctrl+Enter, which is in no text, answers it.

const queue = document.querySelector("[data-steady]");

function inView(card) {
  const { top, bottom } = card.querySelector(".title").getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

function select(card) {
  card?.focus({ preventScroll: true, focusVisible: true });
  card?.scrollIntoView({ block: card.offsetHeight > innerHeight - 150 ? "start" : "nearest" });
}

function inDialog(event, dialog) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!event.repeat && dialog.querySelector(".problem")) dialog.querySelector("form").requestSubmit();
  } else if (dialog.id === "approve-dialog" && event.key.length === 1 && event.key !== " " && !event.repeat) {
    dialog.close(); // the key that opened it was a letter of some word
    document.activeElement.blur();
  }
}

addEventListener("keydown", (event) => {
  const dialog = event.target.closest("dialog");
  if (dialog) return inDialog(event, dialog);
  if (event.target.closest("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const current = event.target.closest("[data-steady] > *");
  if (queue && (event.key === "j" || event.key === "k")) {
    const cards = [...queue.children].filter((card) => card === current || card.matches(".card:not(.gone)"));
    return select(cards[current ? cards.indexOf(current) + (event.key === "j" ? 1 : -1) : 0]);
  }
  const selected = event.target === current && current.matches(":focus-visible");
  const button = selected && [...current.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (button) {
    event.preventDefault();
    if (!inView(current)) select(current);
    else if (!event.repeat) button.dispatchEvent(new Event("keyed", { bubbles: true }));
  } else if (event.key.length === 1 && event.key !== " " && event.target.closest(".card")) {
    event.target.blur(); // or the next space of a sentence would press the button that has the focus
  }
});

// A click on a card's text must not select it for those keys.
queue?.addEventListener("click", (event) => event.detail && document.activeElement.matches(".card") && document.activeElement.blur());
