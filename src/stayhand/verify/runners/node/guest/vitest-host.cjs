// Vitest, with a server for each tree that stays up between orders. The tests run in its own workers.
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { described } = require("./order.cjs");
const { Witness } = require("./witness.cjs");

// Whatever would stop early, reorder, skip, wait for a keyboard or write a file.
const NEUTRAL = {
  ...{ run: true, watch: false, ui: false, api: false, update: false, changed: false, cache: false },
  ...{ coverage: { enabled: false }, sequence: { shuffle: false }, reporters: [{}], outputFile: undefined },
};

const fileOf = (spec) => spec.moduleId ?? spec[1];
const serverOf = (project) => project.vite ?? project.server;
const tasksOf = (task) => [task, ...(task.tasks ?? []).flatMap(tasksOf)];

function exported(installation, name) {
  let target = require(path.join(installation, "package.json")).exports[name];
  while (typeof target === "object") target = target.import ?? target.default;
  return target && pathToFileURL(path.join(installation, target)).href;
}

module.exports = async (installation) => {
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const node = await import(exported(installation, "./node"));
  const entries = [".", "./runners"].map((name) => exported(installation, name));
  const pristine = { ...process.env };
  const sessions = new Map();
  let order;

  // A plugin would reach only the root project. Every project's Vite reads its modules through this.
  const { readFile } = fs.promises;
  fs.promises.readFile = async (file, encoding) =>
    (typeof file === "string" && encoding === "utf-8" && order?.replacement(file)) || readFile(file, encoding);

  async function open() {
    const { options, filter } = order.args.length ? node.parseCLI(["vitest", ...order.args]) : { options: {} };
    const vitest = await node.createVitest("test", { ...options, ...NEUTRAL });
    const pools = new Map(vitest.projects.map((project) => [project, project.config.pool]));
    for (const { config } of [vitest, ...vitest.projects]) {
      // Not `allowOnly: false`, so that `.only` shows as the tests that it leaves out.
      Object.assign(config, { allowOnly: true, bail: 0, retry: 0 });
      config.sequence.shuffle = false;
      config.snapshotOptions.updateSnapshot = "none";
    }
    for (const project of vitest.projects) {
      const { config } = project;
      if (config.browser?.enabled) throw new Error("Vitest's browser mode is not supported");
      config.env = { ...config.env, STAYHAND_RUNNERS: JSON.stringify([config.runner, ...entries]) };
      config.runner = path.join(__dirname, "vitest-runner.mjs");
      serverOf(project).config.server.fs.strict = false; // The packages lie outside the copy.
    }
    return { vitest, filter, pools, env: { ...process.env }, stale: [] };
  }

  /** Type tests run in the compiler, where no worker of ours sees them. */
  function reportTypeTests(file) {
    const witness = new Witness(file.filepath, order);
    const titles = (task) => (task && !task.filepath ? [...titles(task.suite), task.name] : []);
    const tests = tasksOf(file).filter((task) => !task.tasks);
    witness.list(tests.map((test) => [test, titles(test)]));
    for (const test of tests) {
      const status = test.result?.state === "fail" ? "failed" : test.mode === "run" ? "passed" : "skipped";
      witness.end(test, status, test.result?.errors?.[0]);
    }
  }

  async function run(vitest, specs) {
    await (vitest.runTestSpecifications ?? vitest.runFiles).call(vitest, specs, true);
    for (const file of vitest.state.getFiles([...new Set(specs.map(fileOf))])) {
      if (file.meta?.typecheck) reportTypeTests(file);
      for (const suite of tasksOf(file).filter((task) => task.tasks && task.result?.errors?.length)) {
        order.tell("broke", { file: order.nameOf(file.filepath), ...described(suite.result.errors[0]) });
      }
    }
    for (const error of vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors()) {
      order.tell("broke", { file: error.VITEST_TEST_PATH && order.nameOf(error.VITEST_TEST_PATH), ...described(error) });
    }
  }

  return async (given) => {
    order = given;
    const key = JSON.stringify([order.cwd, order.args]);
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, sessions.get(key)?.env ?? pristine);
    if (!sessions.has(key)) sessions.set(key, await open());
    const session = sessions.get(key);
    const { vitest } = session;
    const changing = [...Object.keys(order.replaced), ...order.watched.map((name) => path.join(order.tree, name))];
    for (const [project, pool] of session.pools) {
      // A thread starts sooner than a process, and the judge falls back on a test that cannot live in one.
      project.config.pool = order.quick && pool === "forks" ? "threads" : pool;
      for (const file of [...session.stale, ...changing]) serverOf(project).moduleGraph.onFileChange(file);
    }
    session.stale = changing;
    order.tell("started");

    const found = await (vitest.globTestSpecifications ?? vitest.globTestFiles).call(vitest, session.filter);
    const isSettled = (spec) => order.without?.some((test) => test.startsWith(order.nameOf(fileOf(spec)) + "::"));
    const specs = order.choose(found, fileOf).filter((spec) => !(spec.pool === "typescript" && isSettled(spec)));
    for (const batch of order.hunt ? specs.map((spec) => [spec]) : [specs]) {
      if (batch.length && !order.isStopped) await run(vitest, batch);
    }

    const configs = [vitest, ...vitest.projects].map((project) => project.config);
    const globalSetup = configs.flatMap((config) => config.globalSetup ?? []);
    const graphs = vitest.projects.map((project) => serverOf(project).moduleGraph);
    order.tell("loaded", { files: graphs.flatMap((graph) => [...graph.fileToModulesMap.keys()]) });
    order.tell("set_up", { files: [...globalSetup, ...configs.flatMap((config) => config.setupFiles)] });
    order.tell("done", { files: specs.map((spec) => order.nameOf(fileOf(spec))) });
    // What a global set-up starts must end before another tree's begins, and shared workers keep their modules.
    const shares = configs.some((config) => /"isolate":false/.test(JSON.stringify([{ isolate: config.isolate }, config.poolOptions])));
    if (globalSetup.length || shares || specs.some((spec) => spec.pool === "typescript")) {
      sessions.delete(key);
      await vitest.close();
    }
    return true;
  };
};
