// Fetching this page again, and showing what changed.

import { morph } from "./morph.js";
import { steadily, unpad } from "./pointer.js";
import { updateQueue } from "./queue.js";
import { setClock, wordTimes } from "./times.js";

const main = document.getElementById("main");
let running = null;
let wanted = null;

async function load(options) {
  const address = location.href;
  const reply = await fetch(address, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(20_000) });
  if ([401, 429].includes(reply.status)) return location.reload();
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fresh = page.getElementById("main");
  if (!fresh || address !== location.href) return;
  const hasUnread = fresh.querySelector("[data-unread]"); // large cards come a few at a time
  setClock(Number(fresh.dataset.now));
  wordTimes(page);
  steadily(() => {
    unpad();
    updateQueue(page, options);
    morph(main, fresh);
  });
  if (hasUnread) wanted ??= {};
}

/** One fetch at a time. Whatever is asked for meanwhile makes one more. */
export function refresh(options = {}) {
  wanted = { ...wanted, ...options };
  return (running ??= (async () => {
    while (wanted) {
      const next = wanted;
      wanted = null;
      await load(next).catch(() => {}); // live.js says when the server is out of reach
    }
    running = null;
  })());
}

export const shownSeq = () => Number(main.dataset.seq);

// Filters and pagers change the page in place, so that it stays where it was scrolled to.
main.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const release = Boolean(link.closest("#more, #heading"));
  const turned = link.closest(".pager") && (release ? main : link.closest("section, main"));
  history.pushState(null, "", link.href);
  await refresh({ release });
  turned?.scrollIntoView();
});
addEventListener("popstate", () => refresh({ release: true }));
document.addEventListener("visibilitychange", () => document.hidden || refresh({ release: true }));

setClock(Number(main.dataset.now));
wordTimes();
setInterval(() => document.hidden || steadily(wordTimes), 1000);
if (main.querySelector("[data-unread]")) refresh();
