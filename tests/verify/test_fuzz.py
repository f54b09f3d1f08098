"""Seeded fuzzing of what reads a patch: diffs, manifests, changed statements and mutants."""

import ast
import marshal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from stayhand.verify.api import patch_diff
from stayhand.verify.patch import diff
from stayhand.verify.policy import Policy
from stayhand.verify.run import keeper
from stayhand.verify.runners.pytest import guest
from stayhand.verify.runners.pytest.guest import boot
from stayhand.verify.runners.pytest.guest.analysis import analyse
from stayhand.verify.runners.pytest.guest.statements import Source, compare
from stayhand.verify.runners.pytest.layout import PytestLayout


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
    )


# Lines that look like the parts of a diff, and every kind of line end.
PIECES = [
    b"\n",
    b"\n",
    b"\r\n",
    b"\r",
    b"\x0c",
    b"\xff",
    "é\u2028".encode(),
    b"a",
    b"b",
    b" ",
    b"+",
    b"-",
    b"\\",
]
PIECES += [b"diff --git a/0 b/0", b"@@ -1 +1 @@", b"--- a/0", b"++ b/1", b"\\ No newline at end of file"]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join)


def lines_of(data):
    *whole, last = data.decode(errors="backslashreplace").split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


@seeded(40)
@given(st.lists(st.tuples(texts, texts), min_size=5, max_size=25))
def test_hunks_turn_the_old_text_into_the_new(pairs):
    for (old, new), hunks in zip(pairs, diff.compare(pairs), strict=True):
        before, after = lines_of(old), lines_of(new)
        lines = [line for hunk in hunks for line in hunk.lines]
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            text = line.text + ("" if following and following.kind == "note" else "\n")
            assert line.old is None or before[line.old - 1] == text
            assert line.new is None or after[line.new - 1] == text
        removed = {line.old for line in lines if line.kind == "removed"}
        added = {line.new for line in lines if line.kind == "added"}
        assert [text for number, text in enumerate(before, 1) if number not in removed] == [
            text for number, text in enumerate(after, 1) if number not in added
        ]


def test_git_can_apply_the_diff_whatever_the_names_and_its_config(make_repo, monkeypatch, tmp_path):
    names = [
        "a b.txt",
        'quo"te.txt',
        "new\nline.txt",
        "ta\tb.txt",
        "é.txt",
        "-dash",
        ":(top)x",
        "back\\slash",
    ]
    repo = make_repo({**dict.fromkeys(names, "one\n\ntwo\n"), "gone.txt": "x\n", "tool.sh": "ls\n"})
    config = tmp_path / "gitconfig"
    config.write_text(
        "[diff]\nnoprefix\nsuppressBlankEmpty\ncontext = 0\nexternal = false\n[color]\nui = always\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    for name in names:
        repo.write(name, "one\n\nthree")
    repo.write("empty.txt", "")
    (repo.path / "gone.txt").unlink()
    (repo.path / "tool.sh").chmod(0o755)
    (repo.path / "link").symlink_to("tool.sh")
    (tmp_path / "patch").write_text(patch_diff(repo.path, "HEAD"))
    repo.git("apply", "--cached", str(tmp_path / "patch"))
    applied = repo.git("write-tree")
    repo.git("add", "--all")
    assert applied == repo.git("write-tree")


MANIFEST_PIECES = [
    b"[tool.pytest]",
    b"[project]",
    b"[[package]]",
    b"package",
    b"version",
    b"source",
    b"verify",
]
MANIFEST_PIECES += [
    b" = ",
    b'"1.0"',
    b"1",
    b"[",
    b"]",
    b"{",
    b"}",
    b"\n",
    b"\n",
    b"\n ",
    b".",
    b"\xff",
    b"\xef\xbb\xbf",
]
manifest_texts = st.lists(st.sampled_from(MANIFEST_PIECES), max_size=12).map(b"".join)


@seeded(300)
@given(
    st.sampled_from(["pyproject.toml", "setup.cfg", "uv.lock", "stayhand.toml"]),
    manifest_texts,
    manifest_texts,
)
@example("pyproject.toml", b"", b"a = " + b"[" * 5000)
@example("pyproject.toml", b"", b"a" + b".a" * 50_000 + b" = 1")
def test_any_manifest_gets_a_role(name, old, new):
    layout = PytestLayout([], lambda _: b"", Policy())
    assert layout.of_change(name, old, new) in ("harness", "dependencies", "other", "inert")


def indented(block):
    return "".join(f"    {line}\n" for line in "".join(block).splitlines())


def compound(blocks):
    shapes = [
        "if a:\n{}", "if a:\n{}else:\n{}", "if a:\n{}elif a:\n{}", "while a:\n{}else:\n{}", "for a in b:\n{}",
        "with a:\n{}", "try:\n{}finally:\n{}", "try:\n{}except E:\n{}", "def f(a=1):\n{}", "class C:\n{}",
    ]  # fmt: skip
    return st.builds(
        lambda shape, *two: shape.format(*map(indented, two)), st.sampled_from(shapes), blocks, blocks
    )


def programs(simple):
    nested = st.recursive(
        simple, lambda inner: compound(st.lists(inner, min_size=1, max_size=2)), max_leaves=8
    )
    return st.lists(nested, min_size=1, max_size=3).map("".join)


@seeded(400)
@given(programs(st.just("g()\n")), st.integers(0, 99), st.sampled_from(["in", "out", "drop", "elif", "if"]))
def test_no_edit_of_the_structure_goes_unseen(old, place, how):
    lines = old.splitlines(keepends=True)
    line = lines[place % len(lines)]
    edits = {"in": "    " + line, "out": line.removeprefix("    "), "drop": ""}
    lines[place % len(lines)] = edits.get(
        how, line.replace("elif", "if") if how == "if" else line.replace("if", "elif")
    )
    try:
        before, after = Source(old.encode(), "old"), Source("".join(lines).encode(), "new")
    except SyntaxError:
        return
    assert any(compare(before, after)) == (ast.dump(before.tree) != ast.dump(after.tree))


def joined(parts):
    shapes = [
        "({}) + ({})", "({}\n  # a < b\n  <= {})", "{}*-{}", "(not {}) and ({})", "min({}, key={})",
        "({} if {} else 0)", "[x for x in ({}) if ({})]", "({}).strip({})", "(lambda a=({}): {})",
        "{{({}): ({})}}", "({}) is not ({})",
    ]  # fmt: skip
    return st.builds(str.format, st.sampled_from(shapes), parts, parts)


atoms = st.sampled_from(
    ["a", "1", "2.5", "True", "'é'", "b'x'", "f'{a + 1:>{b}} é'", "('x'\n'y')", "(a, *b)", "None"]
)
templates = st.sampled_from(
    ["a = {}\n", "a += {}\n", "g({}); del a\n", "a: int = {}\n", "if ({}): raise E\n"]
)


@seeded(100)
@given(programs(st.builds(str.format, templates, st.recursive(atoms, joined, max_leaves=4))))
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_every_mutant_compiles_differs_and_keeps_its_lines(tmp_path_factory, monkeypatch, source):
    monkeypatch.setattr("gc.disable", lambda: None)
    probes = tmp_path_factory.getbasetemp() / "probes"
    file = {"path": "m.py", "old": b"", "new": source.encode(), "lines": list(range(1000))}
    lists = (
        "edited_tests",
        "test_files",
        "test_names",
        "new_modules",
        "gone_modules",
        "source_files",
        "needs",
    )
    result = analyse({"tree": "", "probes": str(probes), "sources": [file], **{name: [] for name in lists}})
    assert result["unreadable"] == [] and "m.py" in marshal.loads(probes.read_bytes())[1]
    original = ast.dump(ast.parse(source))
    for mutant in result["mutants"]:
        text = boot.mutated(mutant)
        assert ast.dump(ast.parse(text)) != original
        assert text.count("\n") == source.count("\n")


@pytest.mark.parametrize(
    "module",
    [*sorted(Path(guest.__path__[0]).rglob("*.py")), Path(keeper.__file__)],
    ids=lambda path: path.stem,
)
def test_the_guest_needs_only_python_3_8_and_pytest(module):
    for node in ast.walk(ast.parse(module.read_text(), feature_version=(3, 8))):
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            top = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
            assert top in {*sys.stdlib_module_names, "pytest", "pluggy"}
        assert getattr(node, "attr", None) not in ("removeprefix", "removesuffix", "unparse", "pairwise")
