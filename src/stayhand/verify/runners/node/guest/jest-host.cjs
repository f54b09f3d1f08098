// Jest. A run of few files stays in this process, whose compilers and caches are then warm for the next.
const { createRequire } = require("node:module");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { described } = require("./order.cjs");

// Whatever would stop early, reorder, skip, wait for a keyboard or write a file.
const NEUTRAL = {
  ...{ ci: true, updateSnapshot: false, watch: false, watchAll: false, watchman: false, bail: 0, randomize: false },
  ...{ coverage: false, collectCoverage: false, onlyChanged: false, onlyFailures: false, changedSince: undefined },
  ...{ json: false, outputFile: undefined, notify: false, detectOpenHandles: false, passWithNoTests: true, cache: true },
  reporters: [require.resolve("./jest-plan.cjs")],
  testSequencer: require.resolve("./jest-plan.cjs"),
  testRunner: require.resolve("./jest-runner.cjs"),
};
const MOST_FILES_IN_BAND = 3;
const PATIENCE_MS = 1000; // For what the tests leave running, which may yet throw. Jest warns after as long.

const from = (file, name) => createRequire(file).resolve(name);
const handles = () => process.getActiveResourcesInfo().filter((kind) => /Timeout|TCP|UDP|Process|FSEvent/.test(kind)).length;

module.exports = async (installation) => {
  process.env.NODE_ENV ??= "test";
  const jest = path.join(installation, "package.json");
  const [cli, core] = ["jest-cli/package.json", "@jest/core"].map((name) => from(jest, name));
  const { runCLI } = require(core);
  // Public from Jest 30 on.
  const { buildArgv } = ["index.js", "run.js", "cli/index.js"]
    .map((name) => path.join(cli, "../build", name))
    .filter(require("node:fs").existsSync)
    .map(require)
    .find((each) => each.buildArgv);
  process.env.STAYHAND_CIRCUS = from(from(core, "jest-config"), "jest-circus/runner");
  process.env.STAYHAND_TRANSFORM = from(from(core, "jest-runner"), "@jest/transform");
  const pristine = { ...process.env };
  let order;
  process.on("uncaughtException", (error) => order.tell("broke", described(error)));

  return async (given) => {
    order = given;
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, pristine);
    const argv = { ...(order.args.length ? await buildArgv(order.args) : { _: [] }), ...NEUTRAL };
    argv.cacheDirectory = order.cache;
    if (order.hunt || order.files?.length <= MOST_FILES_IN_BAND) argv.runInBand = true;
    const idle = handles();
    order.tell("started");

    const { results } = await runCLI(argv, argv.projects ?? [order.cwd]);
    for (const { testFilePath, testExecError, failureMessage } of results.testResults) {
      if (testExecError) {
        const cause = testExecError.message ? testExecError : failureMessage.replace(/^.*Test suite failed to run/, "");
        order.tell("broke", { file: order.nameOf(testFilePath), ...described(cause) });
      }
    }
    await sleep(0);
    for (let waited = 0; handles() > idle && waited < PATIENCE_MS / (order.hunt ? 10 : 1); waited += 10) await sleep(10);
    order.tell("done", { files: results.testResults.map((result) => order.nameOf(result.testFilePath)) });
    return handles() <= idle;
  };
};
