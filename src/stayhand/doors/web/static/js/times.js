// Wording each <time>, by the store's clock and in this browser's time zone.

const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
let skew = 0;

export function setClock(storeNow) {
  skew = storeNow - Date.now();
}

function span(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function wordTimes(root = document) {
  const now = new Date(Date.now() + skew);
  for (const element of root.querySelectorAll("time[data-style]")) {
    const at = new Date(element.dateTime);
    const age = span(Math.max(0, (now - at) / 1000));
    const today = at.toDateString() === now.toDateString();
    const words = { span: age, ago: `${age} ago` }[element.dataset.style] ?? (today ? clock : dated).format(at);
    if (element.textContent !== words) element.textContent = words;
    element.title = dated.format(at);
  }
}
