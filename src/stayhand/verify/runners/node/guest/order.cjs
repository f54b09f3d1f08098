// The order that a host is carrying out, and the way back to Stayhand: one event a line, appended to a file.
// Workers of the test runner load this too, and tests may mock `fs`, so its functions are taken early.
const { appendFileSync, existsSync, readFileSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { stripVTControlCharacters } = require("node:util");

const ORDER_FILE = process.env.STAYHAND_ORDER;

class Order {
  constructor() {
    Object.assign(this, JSON.parse(readFileSync(ORDER_FILE, "utf8")));
  }

  tell(event, fields) {
    appendFileSync(this.events, JSON.stringify({ event, ...fields }) + "\n");
  }

  /** From the top of the repository. */
  nameOf(file) {
    return path.relative(this.tree, file).replaceAll(path.sep, "/");
  }

  /** The text with probes, or the mutant, that stands in for a file. */
  replacement(file) {
    const standIn = this.replaced[path.normalize(file)];
    return standIn && readFileSync(standIn, "utf8");
  }

  /** Those of the runner's test files that are asked for, in the order to run them in. */
  choose(items, fileOf) {
    const name = (item) => this.nameOf(fileOf(item));
    this.tell("found", { files: items.map(name) });
    const first = [...new Set((this.tests ?? []).map((test) => test.split("::")[0]))];
    return items
      .filter((item) => !this.files || this.files.includes(name(item)))
      .sort((a, b) => first.indexOf(name(a)) - first.indexOf(name(b)) || (name(a) < name(b) ? -1 : 1));
  }

  wants(test) {
    this.listed ??= new Set(this.tests ?? this.without);
    if (this.tests) return this.listed.has(test);
    if (!this.functions) return !this.listed.has(test);
    const [, file, name] = /^(.*?)::(.*?)(?:(?<!\\)\[\d+\])?$/s.exec(test);
    const names = this.functions[file];
    return names === null || names?.includes(name) || this.anywhere.includes(name) || this.also.includes(test);
  }

  /** A hunt ends with its first failure, in whichever worker that is. */
  stop() {
    writeFileSync(this.events + ".stop", "");
  }

  get isStopped() {
    return Boolean(this.hunt) && existsSync(this.events + ".stop");
  }
}

/** Anything that was thrown, as the fields of an event. */
function described(error) {
  const plain = (text) => stripVTControlCharacters(String(text ?? "")).slice(0, 8000);
  return { error: plain(error?.name), message: plain(error?.message || error), stack: plain(error?.stack) };
}

module.exports = { Order, described };
