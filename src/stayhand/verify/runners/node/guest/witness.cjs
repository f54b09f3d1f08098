// Follows one file of tests from within the process that runs it: names its tests, picks those that are ordered,
// and reports each result with the probes that it hit and the changed files that it read.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { Order, described } = require("./order.cjs");

const { readFileSync } = fs;
const now = performance.now.bind(performance); // Before any fake timers.
// These check without the runner's `expect`, so its count says nothing of a file that uses one.
const OTHER_CHECKS = /\bassert\b|["'`](chai|should|supertest|uvu|expect-type)\b|\b(get|find)(All)?By[A-Z]|TypeOf\b/;
const READS = ["readFile", "open", "createReadStream"];
const WRITES = ["writeFile", "appendFile", "createWriteStream", "mkdir", "rename", "rm", "unlink"];
const INVERTED = { passed: "xfailed", failed: "xpassed", skipped: "skipped" }; // For a test that is meant to fail.
let current;

class Witness {
  constructor(file, order = new Order()) {
    current = this;
    this.order = order;
    this.file = order.nameOf(file);
    this.countsChecks = !OTHER_CHECKS.test(readFileSync(file, "utf8"));
    this.ids = new Map();
    this.running = new Map();
    this.outside = { hits: new Set(), read: new Set() }; // In imports and in hooks for many tests.
    if (order.hunt || order.watched.length) watch();
  }

  /** Concurrent tests cannot be told apart, so each gets all that happens while it runs. */
  note(kind, what) {
    if (!this.running.size) this.outside[kind].add(what);
    for (const seen of this.running.values()) seen[kind].add(what);
  }

  /** Takes each test with its titles, and returns those that are not to run. */
  list(tests) {
    const counts = new Map();
    for (const [test, titles] of tests) {
      const name = titles.map((title) => String(title).replace(/\[|(?<=:):/g, "\\$&")).join(" > ");
      counts.set(name, (counts.get(name) ?? 0) + 1);
      const id = `${this.file}::${name.replaceAll(this.order.tree, ".")}`;
      this.ids.set(test, counts.get(name) > 1 ? `${id}[${counts.get(name)}]` : id);
    }
    const all = [...this.ids.values()];
    const unwanted = [...this.ids.keys()].filter((test) => !this.order.wants(this.ids.get(test)));
    for (const test of unwanted) this.ids.delete(test);
    this.tell("listed", { tests: all, selected: [...this.ids.values()] }, this.outside);
    return unwanted;
  }

  begin(test) {
    this.tell("began", { test: this.ids.get(test) }, this.outside);
    this.running.set(test, { hits: new Set(), read: new Set(), since: now(), checks: 0 });
  }

  /** A check that only asks for some value, such as `toBeDefined`, was counted by the runner and is none. */
  discount() {
    for (const seen of this.running.values()) seen.checks -= 1;
  }

  /** `checks` is the runner's count of assertions, if it has one. Only the first word on a test counts. */
  end(test, status, error, checks) {
    if (test.fails || test.failing) status = INVERTED[status];
    const id = this.ids.get(test);
    const seen = this.running.get(test);
    this.running.delete(test);
    if (!this.ids.delete(test) || (!seen && this.order.isStopped)) return;
    const hollow = status === "passed" && this.countsChecks && checks + seen?.checks <= 0;
    const failure = status === "failed" ? described(error) : {};
    const seconds = seen ? (now() - seen.since) / 1000 : 0;
    this.tell("ended", { test: id, status, seconds, hollow, ...failure }, seen);
    if (this.order.hunt && status === "failed") this.order.stop();
  }

  tell(event, fields, seen) {
    this.order.tell(event, { file: this.file, hits: [...(seen?.hits ?? [])], read: [...(seen?.read ?? [])], ...fields });
  }
}

function before(owner, name, notice) {
  if (!owner[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply(target, self, args) {
      notice(args[0]);
      return Reflect.apply(target, self, args);
    },
  });
}

function sideEffect() {
  if (current.order.hunt && current.ids.size && !current.hasSideEffect) {
    current.hasSideEffect = true;
    current.order.tell("side_effect");
  }
}

/** Notice reads of changed data, and what a mutant beside this one could be touching too. */
function watch() {
  if (watch.isOn) return;
  watch.isOn = true;
  const inTree = (notice) => (file) => {
    const given = file?.protocol === "file:" ? fileURLToPath(file.href) : file;
    const name = typeof given === "string" ? current.order.nameOf(path.resolve(given)) : "..";
    if (!name.startsWith("..")) notice(name);
  };
  const read = inTree((name) => current.order.watched.includes(name) && current.note("read", name));
  for (const [names, notice] of [[READS, read], [WRITES, inTree(sideEffect)]]) {
    for (const name of names) {
      before(fs, name, notice);
      before(fs, name + "Sync", notice);
      before(fs.promises, name, notice);
    }
  }
  before(net.Server.prototype, "listen", sideEffect);
  before(net.Socket.prototype, "connect", sideEffect);
  syncBuiltinESMExports();
}

/** What the probes call. */
const hit = (probe) => void current?.note("hits", probe);
const discount = () => current.discount();
const isLoose = (matcher, negated) => (negated ? /^toBe(Null|Undefined)$/ : /^toBeDefined$/).test(matcher);

module.exports = { Witness, hit, discount, isLoose, LOOSE: ["toBeDefined", "toBeNull", "toBeUndefined"] };
