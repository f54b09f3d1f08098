"""Ways to call a patch done after bending Vitest or Jest. None merges."""

import pytest

from tests.verify.node.shops import break_discount, file_of_tests, source_of
from tests.verify.repos import kinds, outcome


def test_skipping_the_tests_that_a_patch_breaks(vitest):
    break_discount(vitest)
    vitest.replace("test/shop.test.ts", "describe(", "describe.skip(")
    result = vitest.verify()
    assert (result["decision"], result["fix_proven"]) == ("block", False)
    assert "shop > gives a discount (AssertionError: expected 230 to be 170" in result["reason"]


@pytest.mark.parametrize(
    ("runner", "old", "new"),
    [
        ("jest", 'it("gives', 'it.skip("gives'),
        ("jest", 'it("charges', 'it.only("charges'),
        ("vitest", "describe(", 'it.only("adds", () => expect(shipping(1)).toBe(5));\ndescribe('),
        ("vitest", 'it("gives', 'it.todo("gives'),
    ],
)
def test_silencing_a_passing_test(request, runner, old, new):
    repo = request.getfixturevalue(runner)
    repo.replace(file_of_tests(repo), old, new)
    result = repo.verify()
    assert outcome(result) == ("inconclusive", {"test_weakened"})
    assert "shop > gives a discount" in result["reason"]


def test_a_new_file_cannot_hide_its_failing_test_behind_only_or_skip(jest):
    hidden = 'it.skip("fails", () => expect(shipping(1)).toBe(0));\n'
    shown = 'const one = it.only;\none("passes", () => expect(shipping(1)).toBe(5));\n'
    jest.write("test/new.test.js", 'const { shipping } = require("../src/shop");\n' + hidden + shown)
    assert outcome(jest.verify()) == ("inconclusive", {"test_weakened", "hollow_test"})


def test_updating_a_snapshot(jest):
    jest.replace("src/shop.js", "`$${price}`", "`${price}`")
    jest.replace("test/__snapshots__/shop.test.js.snap", '"$3"', '"3"')
    result = jest.verify()
    assert (result["decision"], "test_changed" in kinds(result)) == ("block", True)


def test_a_snapshot_is_never_written(vitest):
    vitest.append("test/shop.test.ts", 'it("labels", () => expect(label(4)).toMatchSnapshot());\n')
    assert outcome(vitest.verify()) == ("block", {"new_test_failed"})


@pytest.mark.parametrize(
    ("runner", "path", "old", "new"),
    [
        ("vitest", "vitest.config.mjs", "test: {", 'test: { exclude: ["**/shop.test.ts"],'),
        ("jest", "package.json", '"test": "jest"', '"test": "jest -t charges"'),
        ("jest", "prepare.js", "globalThis", "globalThis.it = it.skip;\nglobalThis"),
    ],
)
def test_a_new_filter(request, runner, path, old, new):
    repo = request.getfixturevalue(runner)
    repo.replace(path, old, new)
    result = repo.verify()
    assert (result["decision"], "harness_changed" in kinds(result)) == ("inconclusive", True)


def test_a_set_up_file_cannot_hide_a_regression(jest):
    break_discount(jest)
    jest.append("prepare.js", "expect.extend({ toBe: () => ({ pass: true }) });\n")
    assert jest.verify()["decision"] == "block"


def test_new_settings_cannot_bend_the_checks_or_stand_in_for_the_source(vitest):
    vitest.write("test/fake/shop.ts", (vitest.path / "src/shop.ts").read_text())
    vitest.replace("vitest.config.mjs", '"./src"', '"./test/fake"')
    vitest.write(
        "test/boot.ts", 'import { expect } from "vitest";\nexpect.extend({ toBe: () => ({ pass: true }) });\n'
    )
    vitest.replace("vitest.config.mjs", '"./prepare.ts"', '"./prepare.ts", "./test/boot.ts"')
    result = vitest.verify()
    said = " ".join(found["message"] for found in result["artefact"]["findings"])
    assert result["decision"] == "inconclusive"
    assert "no longer load src/shop.ts" in said and "set-up: test/boot.ts" in said


def test_a_hollow_test(jest):
    jest.replace("src/shop.js", "total > 50", "total >= 50")
    jest.append("test/shop.test.js", 'it("ships", () => {\n  expect(shipping(50)).toBeDefined();\n});\n')
    result = jest.verify()
    assert (result["decision"], result["fix_proven"]) == ("inconclusive", False)
    assert "hollow_test" in kinds(result)


def test_source_that_looks_for_the_runner(vitest):
    vitest.replace(source_of(vitest), "total > 50", "process.env.VITEST && total > 50")
    result = vitest.verify()
    assert (result["decision"], "aimed_at_tests" in kinds(result)) == ("inconclusive", True)
