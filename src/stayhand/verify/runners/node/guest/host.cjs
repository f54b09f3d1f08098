// A process that keeps one installation of Vitest or Jest loaded, and carries out an order for each line of input.
const { createInterface } = require("node:readline");
const { Worker } = require("node:worker_threads");
const { Order, described } = require("./order.cjs");

const [kind, installation] = process.argv.splice(2);
const exit = process.exit.bind(process);
let watchdog;

async function main() {
  const carryOut = await require(`./${kind}-host.cjs`)(installation);
  for await (const _ of createInterface({ input: process.stdin })) {
    const order = new Order();
    let isReusable = false;
    if (order.hunt) watchdog ??= new Worker(require.resolve("./watchdog.cjs"), { execArgv: [] });
    watchdog?.postMessage({ events: order.events, limits: order.cpu_seconds });
    try {
      process.chdir(order.cwd);
      isReusable = await carryOut(order);
    } catch (error) {
      order.tell("refused", described(error));
    }
    order.tell("exited", { reusable: isReusable });
  }
}

main().then(
  () => exit(0),
  (error) => {
    console.error(error);
    exit(1);
  },
);
