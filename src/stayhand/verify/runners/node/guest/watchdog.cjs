// A thread that ends its host when a mutant loops. CPU time, unlike the clock, does not depend on the load.
const { readFileSync, statSync } = require("node:fs");
const { parentPort } = require("node:worker_threads");

const SPARE_SECONDS = 0.5; // The compiler's and the collector's threads count too.
let timer;

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

parentPort.on("message", ({ events, limits }) => {
  let size, deadline;
  clearInterval(timer);
  if (!limits) return;
  timer = setInterval(() => {
    if (size !== (size = statSync(events).size)) {
      const last = /.*\n$/.exec(readFileSync(events, "utf8").split("\n").slice(-2).join("\n"));
      const { event, test } = last ? JSON.parse(last[0]) : {};
      deadline = event === "began" ? cpuSeconds() + limits[test] + SPARE_SECONDS : Infinity;
    } else if (cpuSeconds() > deadline) {
      process.kill(process.pid, "SIGKILL");
    }
  }, 100);
});
