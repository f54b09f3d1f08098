// Buttons that call the API, as `action` in the templates describes them.

import { call } from "./api.js";
import { given, read } from "./forms.js";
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
async function act({ method, path, body, done, card }, pressed, pendingFields = {}) {
  const busy = [card, pressed].filter(Boolean);
  for (const each of busy) each.ariaBusy = "true";
  try {
    const fields = await pendingFields;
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
    for (const each of busy) each.ariaBusy = null;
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

/** A form that lists other tasks is fetched as it opens, so that it is never out of date. */
async function fill(dialog, address, button) {
  button.ariaBusy = "true";
  const reply = await fetch(address, { headers: { Accept: "text/html" } }).catch(() => null);
  button.ariaBusy = null;
  if (!reply?.ok) throw new Error("The form could not be loaded. Reload the page.");
  dialog.querySelector(".fields").innerHTML = await reply.text();
}

function offerScopes(fieldset, scopes) {
  if (!fieldset) return;
  const labels = scopes.map(([value, words], place) => {
    const label = document.createElement("label");
    const radio = { type: "radio", name: "scope", value, defaultChecked: place === 0 };
    label.append(Object.assign(document.createElement("input"), radio), words);
    return label;
  });
  fieldset.replaceChildren(fieldset.firstElementChild, ...labels);
  fieldset.hidden = !labels.length;
}

async function confirm(order, button) {
  const dialog = document.getElementById(`${order.dialog}-dialog`);
  const form = dialog.querySelector("form");
  const [problem, submit] = [".problem", ".buttons > :last-child"].map((selector) => dialog.querySelector(selector));
  if (order.fields) await fill(dialog, order.fields, button);
  offerScopes(dialog.querySelector(".scopes"), JSON.parse(order.scopes ?? "[]"));
  form.reset();
  const before = order.method === "PATCH" ? await read(form) : null;
  problem.textContent = "";
  dialog.querySelector(".subject").textContent = order.subject;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    try {
      await act(order, submit, given(form, before));
      dialog.close();
      if (order.card) document.getElementById(order.card.id)?.focus({ preventScroll: true });
    } catch (error) {
      // A failed proof's next steps are written for an agent. The page behind links to its verification.
      problem.textContent = error.code === "PROOF_FAILED" ? error.message.split("\nNext steps:")[0] : error.message;
      problem.scrollIntoView({ block: "nearest" });
    }
  };
  dialog.showModal();
}

function press(button, usualDialog) {
  if (button.closest("[aria-busy]")) return;
  const order = { dialog: usualDialog, ...button.dataset, card: button.closest("[data-steady] > *") };
  (order.dialog ? confirm(order, button) : act(order, button)).catch((error) => say(error.message, true));
}

document.addEventListener("click", (event) => {
  // The second click of a double click was aimed at what the first one answered, not at what is there now.
  if (event.detail > 1 && event.target.closest("button")) return event.preventDefault();
  if (event.target.closest("[data-close]")) return event.target.closest("dialog").close();
  const button = event.target.closest("button[data-path]");
  if (button && !button.ariaDisabled) press(button);
});

// A key opens a dialog even for a button that has just moved. If it were dropped, the note that follows would be keys.
document.addEventListener("keyed", (event) => press(event.target, "approve"));

document.getElementById("sign-out").addEventListener("click", (event) => {
  const order = { method: "DELETE", path: "/api/session", done: "Signed out" };
  act(order, event.currentTarget).catch((error) => say(error.message, true));
});
