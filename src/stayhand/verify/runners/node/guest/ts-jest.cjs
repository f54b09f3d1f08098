// ts-jest builds a type checker for each tree, which takes longer than most suites run.
const { createRequire } = require("node:module");

const transformerOf = (config) => config.transform.find(([, file]) => /[\\/]ts-jest[\\/]/.test(file));

/** Settings under which it compiles each file by itself. The judge falls back on a test that needs more. */
function withoutTypes(config) {
  const ours = transformerOf(config);
  if (!ours) return config;
  const alone = (options) => ({ ...options, isolatedModules: true });
  return {
    ...config,
    transform: config.transform.map((each) => (each === ours ? [each[0], each[1], alone(each[2])] : each)),
    globals: { ...config.globals, "ts-jest": alone(config.globals["ts-jest"]) }, // Up to version 28.
  };
}

/** Have the trees' checkers share what they parse of `node_modules`, as an editor's projects do. */
function shareParsing(config) {
  const ours = transformerOf(config);
  if (!ours) return;
  const file = createRequire(ours[1]).resolve("typescript");
  const typescript = require(file);
  if (typescript.sharesParsing) return;
  const registry = typescript.createDocumentRegistry(typescript.sys.useCaseSensitiveFileNames);
  require.cache[file].exports = Object.create(null, {
    ...Object.getOwnPropertyDescriptors(typescript),
    sharesParsing: { value: true },
    createDocumentRegistry: { value: () => registry, enumerable: true },
  });
}

module.exports = { withoutTypes, shareParsing };
