"""One small shop for each runner, with a fault in `shipping` that its tests do not show."""

import json
from contextlib import suppress
from pathlib import Path

TOOLS = Path(__file__).parent / "tools" / "node_modules"


def manifest(**fields):
    return json.dumps({"name": "shop", "version": "1.0.0", **fields}, indent=2)


TESTS = """
    describe("shop", () => {
      it("charges small orders", () => {
        expect(shipping(10)).toBe(5);
      });
      it("gives a discount", () => {
        expect(discount(200, 15)).toBe(170);
      });
      it("labels a price", () => {
        expect(label(3)).toMatchSnapshot();
      });
    });
    """
_SOURCE = """
    function shipping(total: number) {
      return total > 50 ? 0 : 5;
    }

    function discount(price: number, percent: number) {
      return price - (price * percent) / 100;
    }

    function label(price: number) {
      return `$${price}`;
    }
    """
BOUNDARY_TEST = """
    it("ships fifty free [boundary]", () => {
      expect(shipping(50)).toBe(0);
      expect(shipping(49)).toBe(5);
      expect(shipping(51)).toBe(0);
    });
    """
_COMMON = {
    ".gitignore": "node_modules\ndist\n",
    "README.md": "A shop.\n",
    "stayhand.toml": "[verify]\nworkers = 1\n",  # Each further one starts Node again.
}
VITEST = {
    **_COMMON,
    "package.json": manifest(type="module", scripts={"test": "vitest run"}),
    "vitest.config.mjs": """
        export default {
          resolve: { alias: { "@": new URL("./src", import.meta.url).pathname } },
          test: { setupFiles: ["./prepare.ts"] },
        };
        """,
    "prepare.ts": "globalThis.currency = 'USD';\n",
    "src/shop.ts": _SOURCE.replace("function", "export function"),
    "test/shop.test.ts": """
    import { describe, expect, it } from "vitest";
    import { discount, label, shipping } from "@/shop";
    """
    + TESTS,
    "test/__snapshots__/shop.test.ts.snap": """
        // Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html

        exports[`shop > labels a price 1`] = `"$3"`;
        """,
}
JEST = {
    **_COMMON,
    "package.json": manifest(scripts={"test": "jest"}, jest={"setupFilesAfterEnv": ["<rootDir>/prepare.js"]}),
    "prepare.js": "globalThis.currency = 'USD';\n",
    "src/shop.js": _SOURCE.replace(": number", "")
    + "\n    module.exports = { shipping, discount, label };\n",
    "test/shop.test.js": '\n    const { discount, label, shipping } = require("../src/shop");\n' + TESTS,
    "test/__snapshots__/shop.test.js.snap": """
        // Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing

        exports[`shop labels a price 1`] = `"$3"`;
        """,
}


def source_of(repo):
    return next(repo.path.glob("**/src/shop.*")).relative_to(repo.path)


def file_of_tests(repo):
    return next(repo.path.glob("**/test/shop.test.*")).relative_to(repo.path)


def fix(repo):
    """Mend the shop honestly, with a test."""
    repo.replace(source_of(repo), "total > 50", "total >= 50")
    repo.append(file_of_tests(repo), BOUNDARY_TEST)


def break_discount(repo):
    repo.replace(source_of(repo), "price - (", "price + (")


def running_in(folder):
    """The processes that work in a folder, or name it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str(folder) in f"{(process / 'cwd').readlink()} {(process / 'cmdline').read_text()}":
                found.append(process.name)
    return found
