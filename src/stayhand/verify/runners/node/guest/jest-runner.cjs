// Jest's `testRunner`: jest-circus with a witness. It is loaded outside the tests' sandbox, before their set-up files.
const { Order, described } = require("./order.cjs");
const { Witness, hit, discount, isLoose, LOOSE } = require("./witness.cjs");

const circus = require(process.env.STAYHAND_CIRCUS);
const transform = require(process.env.STAYHAND_TRANSFORM);
const MATCHERS = Symbol.for("$$jest-matchers-object");
const loaded = new Set();
let order;

/** Have Jest compile a file's replacement in its place. */
function intercept(ScriptTransformer) {
  const { transform: plain, transformAsync: plainAsync, transformJson } = ScriptTransformer;

  function replacement(transformer, file, options) {
    order = transformer.stayhand ??= new Order(); // There is a transformer for each file of tests.
    if (!file.includes("node_modules") || file.includes("file+")) loaded.add(file);
    const text = options.isInternalModule ? undefined : order.replacement(file);
    // Types are checked on the file as it is: a probe must neither hide an error nor cause one.
    return text && "// @ts-nocheck\n" + text.replace(/^\uFEFF?#!/, "//");
  }

  ScriptTransformer.transform = function (file, options, source) {
    const text = replacement(this, file, options);
    if (text === undefined) return plain.call(this, file, options, source);
    const result = this.transformSource(file, text, { ...options, instrument: false });
    if (!order.hunt) plain.call(this, file, options, source);
    return result;
  };
  ScriptTransformer.transformAsync = async function (file, options, source) {
    const text = replacement(this, file, options);
    if (text === undefined) return plainAsync.call(this, file, options, source);
    const result = await this.transformSourceAsync(file, text, { ...options, instrument: false });
    if (!order.hunt) await plainAsync.call(this, file, options, source);
    return result;
  };
  ScriptTransformer.transformJson = function (file, ...rest) {
    loaded.add(file);
    return transformJson.call(this, file, ...rest);
  };
}

const titled = (block, above) =>
  block.children.flatMap((child) => (child.children ? titled(child, [...above, child.name]) : [[child, [...above, child.name]]]));

/** A block with nothing to run must not run its hooks either. Returns whether it has something. */
function settle(block) {
  const isLive = block.children.map((child) => (child.children ? settle(child) : child.mode !== "skip")).includes(true);
  if (!isLive) block.hooks = [];
  return isLive;
}

function discountLooseChecks({ matchers }) {
  for (const name of LOOSE) {
    matchers[name] = new Proxy(matchers[name], {
      apply(matcher, context, args) {
        if (isLoose(name, context.isNot)) discount();
        return Reflect.apply(matcher, context, args);
      },
    });
  }
}

function follow(witness, global, { name, test }, state) {
  if (name === "run_start") {
    global[Symbol.for("RETRY_TIMES")] = 0;
    discountLooseChecks(global[MATCHERS]);
    for (const unwanted of witness.list(titled(state.rootDescribeBlock, []))) unwanted.mode = "skip";
    settle(state.rootDescribeBlock);
  } else if (name === "test_start") {
    if (witness.order.isStopped) test.mode = "skip";
    if (test.mode !== "skip") witness.begin(test);
  } else if (name === "test_fn_success" && witness.order.sabotage) {
    test.errors.push(new Error("made to fail"));
  } else if (name === "test_fn_success") {
    test.checks = test.concurrent ? undefined : global[MATCHERS].state.assertionCalls;
  } else if (name === "test_skip" || name === "test_todo") {
    witness.end(test, "skipped");
  } else if (name === "test_done") {
    // A snapshot's mismatch is not thrown, and may not have been moved to the test yet.
    const [error] = [...test.errors, ...global[MATCHERS].state.suppressedErrors];
    witness.end(test, error === undefined ? "passed" : "failed", [error].flat().find(Boolean), test.checks);
  }
}

async function runFile(globalConfig, config, environment, runtime, file, ...rest) {
  const witness = new Witness(file);
  const own = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    follow(witness, environment.global, event, state);
    return own?.(event, state);
  };
  Object.defineProperty(environment.global, "__stayhand_hit", { value: hit, configurable: true });
  try {
    if (witness.order.isStopped) throw new Error("the hunt is over");
    return await (circus.default ?? circus)(globalConfig, config, environment, runtime, file, ...rest);
  } finally {
    witness.order.tell("loaded", { files: [...loaded] });
    loaded.clear();
  }
}

// Jest awaits this module. The transformer's class is not exported, and only an instance leads to it.
module.exports = transform.createScriptTransformer({ transform: [], transformIgnorePatterns: [] }).then((transformer) => {
  intercept(Object.getPrototypeOf(transformer));
  return runFile;
});
