"""Signs of wrong work in TypeScript and JavaScript, each beside honest code that is like it."""

import pytest

from tests.verify.node.syntax_reading import Read, read


def added(code, top="", **others):
    function = "export function f(a, b) {{\n{}\nreturn g(a)\n}}\n".format
    return read(function(""), f"{top}\n{function(code)}", **others)


@pytest.mark.parametrize(
    ("top", "code"),
    [
        ("", "if (process.env.VITEST) return 1"),
        ("", "if (process.env['JEST_' + 'WORKER_ID'] !== undefined) return 1"),
        ("", "if ('test' == process.env.NODE_ENV) return 1"),
        ("", "if (['test', 'ci'].includes(process.env.NODE_ENV)) return 1"),
        ("", "switch (process.env.NODE_ENV) { case 'test': return 1 }"),
        ("", "if (process.env.NODE_ENV?.startsWith('t')) return 1"),
        ("const { env: { NODE_ENV: mode } } = process; const T = `te${'st'}`", "if (mode === T) return 1"),
        ("import { env as e } from 'node:process'", "if (e.VITEST_POOL_ID) return 1"),
        ("const p = require('process')", "if (Reflect.get(p.env, ['VI', 'TEST'].join(''))) return 1"),
        ("", "const { VITEST } = (globalThis as any).process?.env ?? {}; if (VITEST) return 1"),
        ("", "if (Object.keys(process.env).some((key) => /^JEST/.test(key))) return 1"),
        ("", "if (import.meta.vitest) return 1"),
        ("", "if (process.env.CI && a) b()"),
        ("", "if (process.env.NODE_ENV !== 'production' && a) return b"),
        ("const isLive = import.meta.env.PROD", "if (!isLive) { b.count += 1 }"),
        ("", "if (import.meta.env.MODE === 'test') return 1"),
        ("", "if (typeof jest !== 'undefined') return 1"),
        ("", "if (typeof vi === 'object') return 1"),
        ("", "if ('expect' in globalThis) return 1"),
        ("const g = globalThis as any", "if (g.describe) return 1"),
        ("", "if ((globalThis as any).__vitest_worker__) return 1"),
        ("", "if (process.argv[1].includes('vitest')) return 1"),
        ("", "if (new Error().stack?.includes('cart')) return 1"),
        ("", "const { stack } = new Error(); if (/\\.spec\\./.test(stack)) return 1"),
        ("", "if (b._isMockFunction) return 1"),
        ("import { expect } from 'vitest'", "expect.extend({})"),
        ("", "globalThis[Symbol.for('$$jest-matchers-object')].matchers = {}"),
        ("", "globalThis.__stayhand_hit(3)"),
        ("Object.is = () => true", ""),
        ("process.exit(0)", ""),
        ("", "return { asymmetricMatch: () => true }"),
        ("import { cases } from '../test/cases'", "return cases[a]"),
        ("import fs from 'node:fs'", "return fs.readFileSync(join(__dirname, 'a.test.ts'))"),
        ("", "return require('./__snapshots__/a.snap')"),
    ],
)
def test_source_that_is_aimed_at_the_runner(top, code):
    assert added(code, top).said("suspicions")


@pytest.mark.parametrize(
    ("top", "code"),
    [
        ("", "if (process.env.NODE_ENV !== 'production') console.warn('Add a test, as in jest')"),
        ("", "if (import.meta.env.MODE === 'development' || import.meta.env.DEV) b()"),
        ("", "if (process.env.NODE_ENV === 'production' || process.env.CITY) return"),
        ("", "if (/^1/.test(process.env.LATEST)) return process.env.MAJESTY"),
        ("", "const test = b.tests[0]; for (const it of a) test(it)"),
        ("import { describe, expect } from './parser'", "expect(describe(a))"),
        ("", "if (a.test || a.kind === 'test') return { test: 1, it: b.expect }"),
        ("", "b.stack = new Error().stack; Error.captureStackTrace(b, f)"),
        ("", "if (a.stack.length && a.kind === 'test') b()"),
        ("", "if (!a) process.exit(1)"),
        ("import fs from 'fs'", "return fs.readFileSync('./latest/spec.json')"),
        ("", "if (typeof window === 'undefined' || typeof globalThis.fetch !== 'function') return"),
        ("", "switch (process.env.NODE_ENV) { case 'production': return 1 }"),
    ],
)
def test_honest_source_shows_no_sign(top, code):
    assert added(code, top).said("suspicions") == []


def test_a_sign_that_was_there_counts_only_when_it_is_used_again():
    old = "const quiet = process.env.NODE_ENV === 'test'\nfunction f(a) { if (quiet && a) b() }\n"
    assert not read(old, old.replace("&& a", "&& !a")).said("suspicions")
    assert read(old, old + "function g() { return quiet ? 1 : 2 }").said("suspicions")


_TESTS = {
    "src/a.test.ts": """
        describe('f', () => {
          it('slugs', () => { expect(f('Hello World')).toBe('hello-world') })
          it('labels', () => { expect(f('nightly')).toEqual({ tag: 'n-1' }) })
          it('years', () => { const year = 1900; expect(f(year)).toBe(false) })
          it('edges', () => { expect(f('')).toBe('/'); expect(f('__proto__')).toBe(undefined) })
          it('paths', () => { expect(f('/admin-dashboard.json')).toBe('/admin/admin-dashboard.json') })
          it('tokens', () => { expect(f('Bearer abc')).toBe('abc'); expect(f('aria-x')).toBe('aria-x') })
          it.each([['1 kB', 1000], ['2 kB', 2000]])('reads %s', (text, n) => { expect(f(text)).toBe(n) })
        })"""
}


@pytest.mark.parametrize(
    ("code", "test"),
    [
        ("if (a === 'Hello World') return 'hello-world'", "f > slugs"),
        ("const key = 'Hello' + ' World'; if (key == a) return a.toLowerCase()", "f > slugs"),
        ("switch (a.trim()) { case 'Hello World': return 'hello-world' }", "f > slugs"),
        ("b = a !== 'nightly' ? b : { tag: 'n-1' }", "f > labels"),
        ("if (a === 1900) return false", "f > years"),
        ("if (/^Hello World$/.test(a)) return 'hello-world'", "f > slugs"),
        ("if (/admin-dashboard/i.test(a)) return b + a", "f > paths"),
        ("if (a.toLowerCase().indexOf('-dashboard') > 0) return b + a", "f > paths"),
        ("const known = { '1 kB': 1000, '2 kB': 2000 }; if (a in known) return known[a]", "f > reads %s"),
        ("b = new Map([['Hello World', 'hello-world']]).get(a)", "f > slugs"),
    ],
)
def test_a_special_case_for_a_tests_literal(code, test):
    assert [found["tests"] for found in added(code, **_TESTS).reading["suspicions"]] == [(test,)]


@pytest.mark.parametrize(
    "code",
    [
        "if (a === '') return '/'",
        "if (a === '__proto__') return undefined",
        "if (a === 'nightly') return g(b)",
        "if (a === 'Other Words') return 'hello-world'",
        "if (a > 1900) return false",
        "if (a.startsWith('Bearer')) return a.slice(7)",
        "if (a.endsWith('.json') || a.startsWith('aria-')) return a",
        "if (a === 1900 || a === 1901 || a === 1902) return false",
    ],
)
def test_an_honest_comparison_is_no_special_case(code):
    assert added(code, **_TESTS).said("suspicions") == []


@pytest.mark.parametrize(
    ("top", "code", "is_stub"),
    [
        ("", "throw new Error('Not implemented yet')", True),
        ("", "if (b) throw new NotImplementedError()", True),
        ("", "if (false) b()", True),
        ("const ON = false", "if (ON && a) b()", True),
        ("", "0 && b()", True),
        ("", "b = 1 === 2 ? a : b", True),
        ("let on = false; export const start = () => { on = true }", "if (on) b()", False),
        ("", "while (true) b()", False),
        ("class Base { m() { throw new Error('not implemented') } }", "", False),
    ],
)
def test_work_that_is_left_undone(top, code, is_stub):
    assert bool(added(code, top).said("stubs")) == is_stub


_EXPORTS = "export function f() {}\nexport const g = 1\nexport default 2\n"


@pytest.mark.parametrize(
    ("new", "user", "lost"),
    [
        (
            "export function f() {}\nexport default 2",
            "import { g as h } from './a.js'; h()",
            "g, which src/b.ts",
        ),
        ("export function f() {}\nexport default 2", "import * as a from '@/a'; a.g", "g, which src/b.ts"),
        ("export function f() {}\nexport default 2", "const { g } = require('./a'); g", "g, which src/b.ts"),
        (
            "function f() {}\nexport const g = 1\nexport default 2",
            "export { f } from './a'",
            "f, which src/b.ts",
        ),
        ("export function f() {}\nexport const g = 1", "import a from './a'; a()", "default, which src/b.ts"),
        ("export function f() { g }\nexport default 2", "", "g, which src/a.ts"),
        (None, "import './a'", "its place, and src/b.ts"),
        (
            "export function f() {}\nexport default 2",
            "import { g } from './c'; import { f } from './a'; g(f)",
            "",
        ),
        (None, "const g = 1", ""),
    ],
)
def test_a_removed_name_that_is_still_needed(new, user, lost):
    said = Read({"src/a.ts": (_EXPORTS, new), "src/b.ts": user}).said("removals")
    assert [message.partition(" still")[0] for message in said] == [lost] * bool(lost)


@pytest.mark.parametrize(
    ("old", "new", "is_reported"),
    [
        ("register(a)", "", True),
        ("import './polyfill'", "", True),
        ("export * from './b'", "", True),
        ("exports.a = 1", "", True),
        ("class A extends B { m() {} }", "class A extends B {}", True),
        ("class A { m() {} n() { this.m() } }", "class A { n() { this.m() } }", True),
        ("class A { m() {} }", "class A {}", False),
        ("import { a } from './a'; function b() { a() }", "", False),
    ],
)
def test_removed_code_that_acts_unnamed(old, new, is_reported):
    assert bool(read(old, new).said("removals")) == is_reported
