// Jest's sequencer, which picks and orders the files. It is the reporter too, so that nothing is printed.
const { Order } = require("./order.cjs");
const tsJest = require("./ts-jest.cjs");

module.exports = class {
  sort(tests) {
    const order = new Order();
    const configs = [...new Set(tests.map((test) => test.context.config))];
    const files = configs.flatMap((each) => [each.setupFiles, each.setupFilesAfterEnv, each.testEnvironment].flat());
    order.tell("set_up", { files });
    for (const context of new Set(tests.map((test) => test.context))) {
      if (order.quick) context.config = tsJest.withoutTypes(context.config);
      else tsJest.shareParsing(context.config);
    }
    return order.choose(tests, (test) => test.path);
  }

  shard(tests) {
    return tests;
  }

  cacheResults() {}
};
