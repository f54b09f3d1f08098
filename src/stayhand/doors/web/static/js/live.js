// Hearing of changes. A browser allows a server six connections, so one tab holds the stream for all.

import { refresh, shownSeq } from "./page.js";

const SILENCE_MS = 10_000;
const RETRY_MS = 1000;
const tabs = new BroadcastChannel("stayhand");
const offline = document.getElementById("offline");
const count = document.getElementById("count");
const offer = document.getElementById("notify");
let announced = shownSeq();
let watchdog;

/** A summary of the inbox, or null for a lost connection. */
function hear(summary) {
  clearTimeout(watchdog);
  offline.hidden = summary !== null;
  if (summary === null) return refresh(); // which finds out whether the session has ended
  watchdog = setTimeout(hear, SILENCE_MS, null);
  // Heartbeats change the cards without an event, and a card that was answered must leave in time.
  const stale = summary.seq !== shownSeq() || summary.count > 0 || document.querySelector("[data-steady] > *, .card");
  count.textContent = summary.count;
  count.hidden = !summary.count;
  document.title = (summary.count ? `(${summary.count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
  const [newest] = summary.latest;
  if (newest?.seq > announced) announce(newest);
  if (stale && !document.hidden) refresh();
}

function announce({ id, seq, agent, tool }) {
  announced = seq;
  const body = `${agent ?? "An agent"} asks: ${tool}`;
  document.getElementById("spoken").textContent = body;
  if (window.Notification?.permission !== "granted" || document.hasFocus()) return;
  try {
    // The tag makes one notification of those that several tabs raise.
    new Notification("Stayhand", { body, tag: id, icon: "/static/icon.svg" }).onclick = () => window.focus();
  } catch {
    // Android allows notifications only from a service worker.
  }
}

function listen() {
  const stream = new EventSource("/api/events");
  let silence = setTimeout(retry, SILENCE_MS);
  function tell(summary) {
    tabs.postMessage(summary);
    hear(summary);
  }
  function retry() {
    clearTimeout(silence);
    stream.close();
    if (!leaving) tell(null);
    setTimeout(listen, RETRY_MS);
  }
  stream.onerror = retry;
  stream.onmessage = (event) => {
    clearTimeout(silence);
    silence = setTimeout(retry, SILENCE_MS);
    tell(JSON.parse(event.data));
  };
}

let leaving = false; // Firefox reports a navigation as a broken stream
addEventListener("beforeunload", () => (leaving = true));

tabs.onmessage = (event) => hear(event.data);
watchdog = setTimeout(hear, SILENCE_MS, null);
// The lock is held until this tab closes, and then the next tab gets it.
if (navigator.locks) navigator.locks.request("stayhand.stream", () => new Promise(listen));
else listen();

offer.hidden = window.Notification?.permission !== "default";
offer.addEventListener("click", async () => (offer.hidden = (await Notification.requestPermission()) !== "default"));
