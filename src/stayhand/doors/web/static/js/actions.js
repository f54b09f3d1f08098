// Buttons that call the API, as `action` in the templates describes them.

import { call } from "./api.js";
import { refresh } from "./page.js";
import { leaveReceipt } from "./queue.js";

const toast = document.getElementById("toast");
let fading;

function say(words, failed = false) {
  toast.textContent = words;
  toast.classList.toggle("failed", failed);
  clearTimeout(fading);
  fading = setTimeout(() => (toast.textContent = ""), failed ? 10_000 : 4000);
}

/** Do what a button said when it was pressed, whatever the page has become since. */
async function act({ method, path, body, done, card }, fields = {}) {
  if (card) card.ariaBusy = "true";
  try {
    const result = await call(method, path, method === "DELETE" ? undefined : { ...JSON.parse(body), ...fields });
    if (result?.state === "open") say("Your approval is recorded. It needs another person’s too.");
    else {
      say([done, ...(result?.warnings ?? [])].join(". "));
      if (card?.isConnected) leaveReceipt(card, done);
    }
    if (result?.token) reveal(result.token);
  } catch (error) {
    if (error.code === "CSRF_REFUSED") location.assign("/login");
    throw error;
  } finally {
    if (card) card.ariaBusy = null;
    refresh();
  }
}

function reveal(token) {
  const [dialog, secret] = ["secret-dialog", "secret"].map((id) => document.getElementById(id));
  secret.value = token;
  dialog.onclose = () => (secret.value = "");
  dialog.showModal();
  secret.select();
}

function fieldsOf(form) {
  const given = [...form.elements].filter((each) => each.name && each.value !== "" && (each.type !== "radio" || each.checked));
  const typed = (each) => ({ number: each.valueAsNumber, checkbox: each.checked })[each.type] ?? each.value;
  const value = (each) => ("json" in each.dataset ? JSON.parse(each.value) : typed(each));
  return Object.fromEntries(given.map((each) => [each.name, value(each)]));
}

function confirm(order) {
  const dialog = document.getElementById(`${order.dialog}-dialog`);
  const form = dialog.querySelector("form");
  const problem = dialog.querySelector(".problem");
  form.reset();
  problem.textContent = "";
  dialog.querySelector(".subject").textContent = order.subject;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      await act(order, fieldsOf(form));
      dialog.close();
      if (order.card) document.getElementById(order.card.id)?.focus({ preventScroll: true });
    } catch (error) {
      problem.textContent = error.message;
    }
    form.ariaBusy = null;
  };
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  // The second click of a double click was aimed at what the first one answered, not at what is there now.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  if (event.target.closest("[data-close]")) return event.target.closest("dialog").close();
  const button = event.target.closest("button[data-path]");
  if (!button || button.ariaDisabled || button.closest("[aria-busy]")) return;
  const order = { ...button.dataset, card: button.closest("[data-steady] > *") };
  if (order.dialog) confirm(order);
  else act(order).catch((error) => say(error.message, true));
});

document.getElementById("sign-out").addEventListener("click", () => {
  act({ method: "DELETE", path: "/api/session", done: "Signed out" }).catch((error) => say(error.message, true));
});
