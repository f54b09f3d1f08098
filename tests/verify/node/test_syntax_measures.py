"""Probes and mutants of TypeScript and JavaScript."""

import subprocess
import sys

import pytest

from stayhand.verify.runners.node.syntax import imports
from tests.verify.node.syntax_reading import parses, read


def body(code):
    return f"function f(a, b) {{\n{code}\n}}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("const a = 'x'", '/** Why. */\nconst a: string = "x"; // So.'),
        ("f(a,b)", "f(\n  a,\n  b,\n);"),
        ("const f = x => x", "const f = <T,>(x: T): T => (x as T)!"),
        ("if (a) b(); else c()", "if (a) {\n  b()\n} else {\n  c()\n}"),
        ("x = {a: 1.0, 'b': 0XF}", "x = {'a': 1, b: 0xf} satisfies X"),
        ("x = 'it\\'s'", "x = `it's`"),
        ("x = new A", "x = new A<B>()"),
        ("", "export type A = 1; export interface B {}; declare const c: 1; namespace D { type E = 1 }"),
        ("", "import type { A } from './a'; export type { B } from './b'; export type * from './c'"),
        (
            "import { a } from './a'; a()",
            "import { a, A, type B } from './a'; import C from './c'; a<A, C>()",
        ),
        ("function f(a) {}", "function f(a: 1): void;\nfunction f(this: X, a?: 1) {}"),
        (
            "class A { m() {} }",
            "abstract class A implements I { x: 1; abstract n(): 1; private override m() {} }",
        ),
        ("class A { constructor(private a) {} }", "class A { constructor(public readonly a: 1) {} }"),
        ("function f() { a() }\nfunction g() { b() }", "function g() { b() }\nfunction f() { a() }"),
        ("a(`x\n`)\nb()\n", "\ufeffa(`x\r\n`)\r\nb()\r\n"),
    ],
)
def test_types_comments_and_formatting_have_nothing_to_measure(old, new):
    found = read(old, new)
    assert found.probed == {"src/a.ts": new}
    assert not any(found.reading[kind] for kind in ("probes", "mutants", "unreadable", "removals"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("enum A { B = 1 }", "enum A { B = 2 }"),
        ("enum A { B, C }", "enum A { C, B }"),
        ("class A { constructor(a) {} }", "class A { constructor(private a) {} }"),
        ("import { a } from './a'; a()", "import { a } from './b'; a()"),
        ("", "import './polyfill'"),
        ("export { a } from './a'", "export { b as a } from './a'"),
        ("x = (a + b) * c", "x = a + b * c"),
        ("x = a?.b.c", "x = (a?.b).c"),
        ("const [a] = b", "const [, a] = b"),
        ("x = '\\n'", "x = '\\\\n'"),
        ("x = 10", "x = 1"),
        ("x = a", "x = !a"),
        ("x = t`a`", "x = t`b`"),
        ("for (a; ; ) b()", "for (; a; ) b()"),
        (body("return a"), body("return\na")),
        (body("if (a) b(); c()"), body("if (a) { b(); c() }")),
        (body("a(); b()"), body("b(); a()")),
        ("function f() { a() }\nfunction f() { b() }", "function f() { b() }\nfunction f() { a() }"),
        ("function f() { a() }", "async function f() { a() }"),
        ("async function f() { a() }", "function f() { a() }"),
        ("class A { @b m() { c() } n() { d() } }", "class A { m() { c() } @b n() { d() } }"),
    ],
)
def test_what_runs_differently_has_a_probe(old, new):
    assert "HIT" in read(old, new).probed["src/a.ts"]


@pytest.mark.parametrize(
    ("old", "probed"),
    [
        ("if (a) b(1)\nelse c(1)", "if (a) {HIT;b(2)}\nelse {HIT;c(2)}"),
        ("while (a) b(1) // é", "while (a) {HIT;b(2)} // é"),
        ("x: for (;;) { if (a(1)) continue x }", "x: for (;;) { HIT;if (a(2)) continue x }"),
        ("x: while (a(1)) continue x", "HIT;x: while (a(2)) continue x"),
        ("switch (a) { case 1: case 3: b(1) }", "switch (a) { case 2:HIT; case 3: HIT;b(2) }"),
        ("a()\n;[1].map(b)", "a()\n;HIT;[2].map(b)"),
        ("#!/usr/bin/env node\r\né(1)\r\n", "#!/usr/bin/env node\r\nHIT;é(2)\r\n"),
        ("\ufeffa(1)", "\ufeffHIT;a(2)"),
        ("'use 1'\n'use strict'\na()", "'use 2'\n'use strict';HIT;\na()"),
        ("function f(a1) { 'use strict'\n b() }", "function f(a2) { 'use strict';HIT;\n b() }"),
        ("const f = () => ({ a: 1 })", "const f = () => ((HIT, { a: 2 }))"),
        ("const f = a => b => c(1)", "const f = a => b => (HIT, c(2))"),
        ("function f(a = 1) {}", "function f(a = (HIT, 2)) {}"),
        ("const { a = () => 1 } = b", "const { a = () => (HIT, 2) } = b"),
        ("class A { a = 1; static b = () => 1 }", "class A { a = (HIT, 2); static b = () => (HIT, 2) }"),
        (
            "class A extends B { constructor() { super(1) } }",
            "class A extends B { constructor() { HIT;super(2) } }",
        ),
        ("@a(1)\nexport class A {}", "HIT;@a(2)\nexport class A {}"),
        ("x = a ? b(1) : c", "x = a ? (HIT, b(2)) : c"),
        ("x = a ?? b(1)", "x = a ?? (HIT, b(2))"),
        ("if (z) x ||= () => a && b(1)", "if (z) x ||= () => a && (HIT, b(2))"),
        ("x = <a>{b && <c d='1' />}</a>", "x = <a>{b && (HIT, <c d='2' />)}</a>"),
        ("try { a() } catch (e1) {}", "try { a() } catch (e2) {;HIT;}"),
    ],
)
def test_a_probe_leaves_the_meaning_and_the_lines_alone(old, probed):
    found = read(old, old.replace("1", "2"), "src/a.tsx")
    assert found.probed == {"src/a.tsx": probed}
    assert all(parses(text, "src/a.tsx") for text in [probed, *found.mutated])


def test_each_new_branch_must_run_for_its_line_to_count():
    found = read(body("return a"), body("// Why.\nreturn b\n  ? 1\n  : a"))
    assert [probe["lines"] for probe in found.reading["probes"]] == [[3], [4]]


def test_only_a_new_name_is_inert():
    found = read("const a = 1", "const a = 2\nconst b = 3\nconst c = d()\nimport './e'")
    assert [probe["inert"] for probe in found.reading["probes"]] == [False, True, False, False]


@pytest.mark.parametrize(
    ("old", "new", "mutants"),
    [
        ("return a > 5 ? 0 : 1", "return a >= 5 ? 0 : 1", ["return a > 5 ? 0 : 1", "return a < 5 ? 0 : 1"]),
        ("return a + b", "return a - b", ["return a +  b"]),
        ("return a * 50", "return a * 60", ["return a * 50"]),
        ("return /a/.test(b)", "return /^a/.test(b)", ["return /a/.test(b)"]),
        ("if (a) c()", "if (a && b) c()", ["if (a && false) c()", "if (a && true) c()"]),
        ("return a", "return a.trim()", ["return a"]),
        ("return a", "return await a", ["return a"]),
        ("return a", "return a ?? b", ["return a ?? undefined"]),
        ("return a", "return a ?? 0", ["return a ?? 1"]),
        ("return a.b", "return a?.b", ["return a.b"]),
        ("return a", "return b", ["return a"]),
        ("return a.indexOf(b)", "return a.lastIndexOf(b)", ["return a.indexOf(b)"]),
        ("return a", "return b.c", ["return anything_but(b.c)"]),
        ("", "const c = {}", []),
        ("", "return 0x10", ["return 17"]),
        ("c(a)", "c(a, b)", ["c(a, anything_but(b))"]),
        ("c({ a })", "c({ a, b })", ["c({ a, b: anything_but(b) })"]),
        ("c(['x', 'y'])", "c(['x', 'y', 'z'])", ["c(['x', 'y', 'Xz'])"]),
        ("", "const c = Math.min(a, b)", ["const c = Math.max(a, b)"]),
        ("", "const c = /a/i", ["const c = /(?!)/i", "const c = /[^]*/i"]),
        ("", "a.push(b)", [";"]),
        ("", "if (a)\nthrow Error(`no ${b + 1}`)", ["if (false)", "if (true)", ";"]),
        ("", "while (a()) {}", ["while (false) {}"]),
        ("", "for (const c of a) {}", ["for (const c of []) {}"]),
        ("c(a)", "if (b) {\nc(a)\n}", ["if (false) {", "if (true) {"]),
        ("", "console.log('a', 1); logger.debug(b + 1); return", []),
        ("throw new Error('a')", "throw new Error('b')", []),
    ],
)
def test_mutants_keep_to_the_change(old, new, mutants):
    found = read(body(old), body(new))
    assert found.mutants == mutants
    assert all(map(parses, found.mutated))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("check(a); return b", "return b"),
        ("return a.trim()", "return a"),
        ("if (a && b) c()", "if (a) c()"),
        ("if (a) { c(); d() }", "c(); d()"),
        ("c(a, b)", "c(a)"),
        ("return a?.()", "return a()"),
        ("c(); d()", "d(); c()"),
        ("c()", ""),
    ],
)
def test_what_is_only_removed_is_put_back(old, new):
    found = read(body(old), body(new))
    assert found.mutated == [body(old)]
    assert found.reading["mutants"][0]["old_line"] == 2
    assert parses(found.probed["src/a.ts"])


def test_removed_code_comes_back_with_its_import():
    old = "import { check } from './check'\n" + body("check(a); return b")
    assert read(old, body("return b")).mutated == [old]


@pytest.mark.parametrize("unused", ["const c = 1", "console.log(a)"])
def test_what_did_nothing_is_not_put_back(unused):
    found = read(body(f"{unused}; return a"), body("return a"))
    assert (len(found.reading["probes"]), found.mutants) == (1, [])


def test_a_long_table_has_few_mutants():
    assert len(read("", f"const a = {list(range(500))}").mutants) == 3


@pytest.mark.parametrize(
    "new", ["function f( {", "function f() { a()", "const a = ;", "type A = { b: }", "a(" * 5000 + ")" * 5000]
)
def test_what_does_not_parse_is_unreadable(new):
    found = read("function f() { a() }", "\n" + new)
    assert [remark["line"] for remark in found.reading["unreadable"]] == [2]
    assert not found.probed


def test_syntax_that_the_baseline_has_too_is_no_fault():
    newer = "import defer * as b from './b'\n"
    assert not parses(newer)
    found = read(newer + body("return b.c(1)"), newer + body("return b.c(2)"))
    assert (found.said("unreadable"), found.mutants) == ([], ["return b.c(1)"])


@pytest.mark.parametrize(
    "text",
    [
        "x = " + " + ".join(["a"] * 290),
        "x = " + "[" * 290 + "]" * 290,
        "if (a) b(); else " * 90 + "c()",
        "const a0 = 'x';" + "".join(f"const a{n + 1} = a{n} + a{n};" for n in range(400)) + "if (a400) b()",
    ],
    ids=["sum", "lists", "branches", "aliases"],
)
def test_nesting_below_the_limit_is_read(text):
    for path in ("src/a.ts", "src/a.test.ts"):
        assert not read(text, text.replace("a", "z"), path).said("unreadable")


def test_imports_are_listed_however_they_are_made():
    code = (
        b"import a from 'a'; export * from './b'; import c = require('c'); require(`d`); import('e'); f('g')"
    )
    assert imports("a.ts", code) == ["a", "./b", "c", "d", "e"]


def test_without_the_parser_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['tree_sitter'] = None\n"
        "from stayhand.verify.runners.node.syntax import imports\n"
        "try: imports('a.ts', b'')\n"
        "except Exception as error: print(error.code, error)"
    )
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert said.startswith("NO_PARSER") and "stayhand[node]" in said
