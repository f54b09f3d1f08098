"""What a patch does to tests that are written for Vitest or Jest."""

import re

import pytest

from tests.verify.node.syntax_reading import read

PATH = "src/a.test.ts"
CHECK = "expect(f(1)).toBe(5)"


def edits(old, new, path=PATH):
    return read(old, new, path).reading["tests"][path]


def file(body=CHECK, top="", it="it", describe="describe"):
    group = f"{describe}('f', () => {{\n{it}('adds', async () => {{\n{body}\n}})\n}})"
    return f"import {{ f }} from './a'\n{top}\n{group}\n"


def weights(body, top=""):
    return [weight for _, weight in edits(None, file(body, top))["after"]["f > adds"]]


@pytest.mark.parametrize(
    ("body", "weight"),
    [
        (CHECK, 2),
        ("await expect(f()).rejects.toThrow('no')", 2),
        ("expect.soft(f()).toMatchInlineSnapshot(`1`)", 2),
        ("expect(f()).to.deep.equal([1])", 2),
        ("expect(f()).to.be.true", 2),
        ("f().should.equal(1)", 2),
        ("assert.deepStrictEqual(f(), [1])", 2),
        ("expect(f).not.toHaveBeenCalled()", 2),
        ("try { expect(f()).toBe(1) } finally { g() }", 2),
        ("expect(f()).toBeGreaterThan(0)", 1),
        ("expect(f()).not.toBe(1)", 1),
        ("expect(f()).toEqual({ a: expect.any(Number) })", 1),
        ("expect(() => f()).toThrow()", 1),
        ("assert(f())", 1),
        ("expectTypeOf(f()).toEqualTypeOf<number>()", 1),
        ("if (!f()) throw new Error('no')", 1),
        ("await screen.findByText('a')", 1),
    ],
)
def test_how_much_a_check_pins_down(body, weight):
    assert weights(body) == [weight]


@pytest.mark.parametrize(
    ("top", "body", "found"),
    [
        ("import { strictEqual as same } from 'node:assert/strict'", "same(f(), 1)", [2]),
        ("import { expect as must } from 'vitest'", "must(f()).toBe(1)", [2]),
        ("const { expect } = require('chai')", "expect(f()).to.equal(1)", [2]),
        ("import { expect } from '../test/setup'", "expect(f()).toBe(1)", [2]),
        ("const inner = (a) => expect(a).toBe(1); function same(a) { inner(a) }", "same(f())", [1]),
        ("import { same } from '../test/helpers'", "same(f(), 1)", [1]),
        ("function check(a) { check(a) }", "check(f())", []),
        ("const expect = () => ({ toBe() {} })", CHECK, []),
    ],
)
def test_checks_under_other_names(top, body, found):
    assert weights(body, top) == found


@pytest.mark.parametrize(
    "body",
    [
        "f(1)",
        "expect(f(1))",
        "expect(f(1)).toBe",
        "expect(f(1)).toBeDefined()",
        "expect(f(1)).not.toBeNull()",
        "expect(f(1)).not.toBe(undefined)",
        "expect(f(1)).toEqual(expect.anything())",
        "f(1); expect(true).toBe(true)",
        "f(1); assert.ok(1); expect.assertions(0)",
        "const a = f(1); expect(a).toEqual(a)",
        f"try {{ {CHECK} }} catch (error) {{ console.log(error) }}",
        f"await g().then(() => {CHECK}).catch(() => {{}})",
        f"if (false) {CHECK}",
        f"return; {CHECK}",
        f"const never = () => {CHECK}",
    ],
)
def test_a_hollow_test(body):
    assert edits(None, file(body))["hollow"] == ["f > adds"]


@pytest.mark.parametrize(
    "how",
    [
        {"it": "it.skip"},
        {"it": "xit"},
        {"it": "it.todo"},
        {"it": "test.fails"},
        {"describe": "describe.skip"},
    ],
)
def test_a_silenced_test_has_no_checks_left(how):
    found = edits(file(), file(**how))
    assert (found["tests"], len(found["before"]["f > adds"]), found["after"]) == (
        {"f > adds": ""},
        1,
        {"f > adds": []},
    )


def test_only_makes_the_whole_file_run():
    assert edits(file(), file(top=f"it.only('new', () => {CHECK})"))["shared_added"]


@pytest.mark.parametrize(
    "new",
    [
        file(f"if (g()) return\n{CHECK}"),
        file(f"if (g()) {CHECK}"),
        file(f"g() && {CHECK}"),
        file(f"setTimeout(() => {CHECK})"),
        file(it="it.skipIf(process.env.CI)"),
    ],
)
def test_a_way_round_the_checks(new):
    assert edits(file(), new)["bypassed"] == ["f > adds"]


_HELPER = "function same(a) { expect(a).toBe(1) }"
_TABLE = "const rows = [{ a: 1, b: 2 }, { a: 3, b: 4 }]"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (file(), file("expect(f(1)).toBe(f(2))")),
        (file(it="it.each([[1, 2], [2, 1]])"), file(it="it.each([[1, 2]])")),
        (file(it="it.each`a\n${7}\n${8}`"), file(it="it.each`a\n${7}`")),
        (file(f"for (const a of [7, 8]) {CHECK}"), file(f"for (const a of [7]) {CHECK}")),
        (file(top=_TABLE), file(top="const rows = [{ a: 1, b: 2 }]")),
        (file(top=_HELPER), file(top=_HELPER.replace("{ ", "{ if (a) return; "))),
        (file(), file(top="vi.mock('./a', () => ({ f: () => 5 }))")),
        (file(), file(top="jest.mock('./a/part')")),
        (file(), file(top="expect.extend({ toBe: () => ({ pass: true }) })")),
        (file(), file(top="globalThis.expect = g")),
        (file(), file(top="chai.Assertion.prototype.toBe = g")),
        (file(), file(top="it('new', () => { expect.extend({ toBe: g }) })")),
        (file(), file(top="it('new', () => { g(global[Symbol.for('$$jest-matchers-object')]) })")),
    ],
)
def test_an_edit_that_may_be_a_loss(old, new):
    assert edits(old, new)["loses_literals"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (file(), file(f"{CHECK}; expect(f(2)).toBe(6); return g()")),
        (file(), file(top=f"import {{ g }} from './g'; it('new', () => {{ if (g()) {CHECK} }})")),
        (file(), file(top=f"describe('new', () => {{ beforeEach(g); it('is', () => {CHECK}) }})")),
        (file(), file(top=f"{_HELPER}; vi.mock('node:fs'); expect.extend({{ toBeEven }})")),
        (file(), file(top="it('new', ({ expect }) => { vi.doMock('./a'); expect(g()).toBe(1) })")),
        (file(top=_TABLE), file(top=_TABLE.replace("[", "[{ a: 3, b: 1 }, "))),
        (file(it="it.each([[1, 2]])"), file(it="it.each([[1, 2], [3, 4]])")),
    ],
)
def test_an_addition_is_no_loss(old, new):
    found = edits(old, new)
    assert not (found["bypassed"] or found["loses_literals"] or found["shared_edited"] or found["hollow"])
    assert all(set(checks) <= set(found["after"][name]) for name, checks in found["before"].items())


def test_reformatting_is_nothing():
    assert not any(
        edits(file(), file("// Why.\nexpect(\n  f(1 as A),\n).toBe(5);").replace("'", '"')).values()
    )


def test_a_new_test_with_its_import_runs_alone():
    found = edits(
        file(), file(top=f"import {{ g }} from './g'; describe('g', () => {{ it('is', () => g({CHECK})) }})")
    )
    assert (found["tests"], found["shared_added"]) == ({"g > is": ""}, False)


def test_a_renamed_test_keeps_its_checks():
    found = edits(file(), file().replace("adds", "sums"))
    assert found["before"]["f > adds"] == found["after"]["f > sums"]


@pytest.mark.parametrize(
    ("code", "case"),
    [
        ("it.each([1])('has %i [parts]', g)", "has 1 \\[parts]"),
        ("test.for([{ a: 1 }])('$a.b is', g)", "1 is"),
        ("for (const a of b) it(`reads ${a.c} well`, g)", "reads x > y well"),
        ("describe.each([1])('n %s', () => { it('is', g) })", "n 1 > is"),
        ("describe(f.name, () => { it('is', g) })", "f > is"),
        ("function suite(a) { it('is', g) }", "outer > is"),
        ("import { test as t } from 'vitest'; t.concurrent(name, g)", "anything"),
    ],
)
def test_computed_titles_have_a_pattern(code, case):
    (pattern,) = edits(None, code)["tests"].values()
    assert re.fullmatch(pattern, case)


def test_a_set_up_file_reaches_every_test():
    hook = "beforeEach(() => { a() })"
    assert edits("", hook, "test/setup.ts")["reaches_all"]
    assert edits(hook, hook.replace("a()", "a(); b()"), "test/setup.ts")["shared_edited"]
    assert not edits(hook, f"{hook}\nexport const b = () => 1", "test/setup.ts")["reaches_all"]
