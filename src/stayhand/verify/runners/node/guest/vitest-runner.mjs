// Runs in each of Vitest's workers, as its `runner`: the project's own, or the usual one, with a witness.
import Module, { createRequire } from "node:module";

const { Witness, hit, discount, isLoose, LOOSE } = createRequire(import.meta.url)("./witness.cjs");
const [own, main, runners] = JSON.parse(process.env.STAYHAND_RUNNERS);
const vitest = await import(main);
const Runner = own ? (await import(own)).default : (vitest.TestRunner ?? (await import(runners)).VitestTestRunner);

const STATUSES = { pass: "passed", fail: "failed" };
const testsOf = (task) => (task.tasks ? task.tasks.flatMap(testsOf) : [task]);
const titled = (suite, above) =>
  suite.tasks.flatMap((task) => (task.tasks ? titled(task, [...above, task.name]) : [[task, [...above, task.name]]]));
let witness;

globalThis.__stayhand_hit = hit;
for (const name of LOOSE) {
  const matcher = vitest.chai.Assertion.prototype[name];
  vitest.chai.Assertion.prototype[name] = function (...args) {
    if (isLoose(name, vitest.chai.util.flag(this, "negate"))) discount();
    return matcher.apply(this, args);
  };
}

// What a test loads with `require` does not pass through Vite.
const compile = Module.prototype._compile;
Module.prototype._compile = function (text, file, ...rest) {
  if (witness && !file.includes("node_modules")) witness.order.tell("loaded", { files: [file] });
  return compile.call(this, witness?.order.replacement(file) ?? text, file, ...rest);
};

/** A suite with nothing to run must not run its hooks either. */
function settle(task) {
  Object.assign(task, { retry: 0, shuffle: false });
  if (!task.tasks?.length) return;
  task.tasks.forEach(settle);
  if (task.mode === "run" && task.tasks.every((each) => each.mode !== "run")) task.mode = "skip";
}

function report(test) {
  const { expect } = test.context?._local ? test.context : vitest;
  const checks = test.concurrent ? undefined : expect.getState().assertionCalls;
  witness.end(test, STATUSES[test.result?.state] ?? "skipped", test.result?.errors?.[0], checks);
}

export default class extends Runner {
  onBeforeCollect(files) {
    witness = new Witness(files[0]);
    return super.onBeforeCollect?.(files);
  }

  onCollected(files) {
    for (const file of files.filter((each) => each.result?.state !== "fail")) {
      for (const test of witness.list(titled(file, []))) test.mode = "skip";
      settle(file);
    }
    return super.onCollected?.(files);
  }

  async onBeforeRunTask(test) {
    if (witness.order.isStopped) test.mode = "skip";
    await super.onBeforeRunTask?.(test);
    if (test.mode === "run") witness.begin(test);
  }

  async onAfterTryTask(test, ...rest) {
    await super.onAfterTryTask?.(test, ...rest);
    if (witness.order.sabotage) throw new Error("made to fail");
  }

  async onAfterRunTask(test) {
    await super.onAfterRunTask?.(test);
    report(test);
  }

  /** Tests that are skipped, or that a hook kept from running, get no other word. */
  async onAfterRunFiles(files) {
    await super.onAfterRunFiles?.(files);
    files.flatMap(testsOf).forEach(report);
  }
}
