"""Bad input, the policy, the tree's hash, and the role of each file."""

import codecs
import os
import subprocess
import venv

import pytest

from stayhand import StayhandError, gate_policy, verify_repo
from stayhand.verify.api import patch_diff, tree_hash
from stayhand.verify.policy import Policy
from stayhand.verify.runners.pytest.layout import PytestLayout
from tests.verify.repos import outcome


def error_of(action):
    with pytest.raises(StayhandError) as caught:
        action()
    assert caught.value.exit_status == 2
    return caught.value.code


def test_what_is_no_repository_with_a_baseline(make_repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert error_of(lambda: verify_repo(tmp_path)) == "NOT_A_REPOSITORY"
    assert error_of(lambda: verify_repo(tmp_path / "absent")) == "NOT_A_REPOSITORY"
    assert error_of(make_repo({}).verify) == "NO_COMMITS"


@pytest.mark.parametrize(
    "options, code",
    [
        ({"base_ref": "nowhere"}, "UNKNOWN_REF"),
        ({"base_ref": "--output=x"}, "UNKNOWN_REF"),
        ({"base_ref": "a\0b"}, "UNKNOWN_REF"),
        ({"pytest_args": ["-k", "small"]}, "BAD_INPUT"),
        ({"pytest_args": ["@options.txt"]}, "BAD_INPUT"),
        ({"pytest_args": ["tests/test_typo.py"]}, "BAD_INPUT"),
        ({"pytest_args": [".."]}, "BAD_INPUT"),
        ({"claims": ["--deselect=x"]}, "BAD_INPUT"),
        ({"claims": [""]}, "BAD_INPUT"),
        ({"claims": ["a"] * 1001}, "TOO_LARGE"),
        ({"timeout_seconds": 0}, "BAD_INPUT"),
        ({"timeout_seconds": float("nan")}, "BAD_INPUT"),
        ({"python": "/no/such/python"}, "NO_PYTHON"),
        ({"python": "false"}, "NO_PYTHON"),
    ],
)
def test_bad_arguments(shop, options, code):
    shop.fix()
    assert error_of(lambda: shop.verify(**options)) == code


def test_an_interpreter_without_pytest(shop):
    venv.create(shop.path / ".venv", symlinks=True)
    assert error_of(lambda: verify_repo(shop.path)) == "NO_PYTEST"


def test_a_patch_past_the_limit(shop):
    shop.write("generated.py", "x = 1\n" * 50_001)
    assert error_of(shop.verify) == "TOO_LARGE"


def test_caches_environments_and_the_store_are_no_patch(shop, monkeypatch):
    before = tree_hash(shop.path)
    for name in (
        "__pycache__/a.pyc",
        ".pytest_cache/v",
        ".stayhand/db",
        "env/pyvenv.cfg",
        "env/lib/a.py",
        "a.egg-info/x",
    ):
        shop.write(name, "x")
    monkeypatch.setenv("GIT_INDEX_FILE", "/nowhere")  # As in a git hook.
    assert tree_hash(shop.path) == before
    assert outcome(shop.verify()) == ("inconclusive", {"empty_patch"})


def test_the_hash_follows_content_and_not_commits(shop):
    seen = [tree_hash(shop.path)]
    for edit in (
        shop.fix,
        lambda: shop.write("new.txt", ""),
        lambda: (shop.path / "new.txt").rename(shop.path / "other.txt"),
        lambda: (shop.path / "shop.py").chmod(0o755),
        (shop.path / "README.md").unlink,
    ):
        edit()
        seen.append(tree_hash(shop.path))
    assert len(set(seen)) == len(seen)
    shop.commit()
    assert tree_hash(shop.path / "tests") == seen[-1]


def test_a_submodule_counts_by_its_commit_and_its_edits(shop, make_repo):
    inner = make_repo({"lib.py": "x = 1\n"}, "inner")
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(inner.path), "vendor")
    shop.commit()
    before = tree_hash(shop.path)
    assert patch_diff(shop.path, "HEAD") == ""
    shop.write("vendor/lib.py", "x = 2\n")
    assert tree_hash(shop.path) != before
    assert outcome(shop.verify()) == ("inconclusive", {"dependencies_changed"})


def test_odd_files_do_no_harm(shop):
    shop.write(os.fsdecode(b"caf\xe9.md"), "x")
    shop.write("picture.bin", b"\0\1")
    os.mkfifo(shop.path / "pipe")
    (shop.path / "README.md").unlink()
    shop.write("README.md/inside.md", "x")
    (shop.path / "loop").symlink_to("loop")
    result = shop.verify()
    assert outcome(result) == ("merge", {"not_shipped"})
    assert "Binary files /dev/null and b/picture.bin differ" in result["artefact"]["diff"]
    assert "caf?.md" in [file["path"] for file in result["artefact"]["files"]]


def test_a_replacement_object_does_not_rewrite_the_baseline(shop):
    pinned = shop.git("rev-parse", "HEAD")
    shop.break_discount()
    subprocess.run(["git", "replace", pinned, shop.commit()], cwd=shop.path, check=True)
    assert "+    return price + price" in patch_diff(shop.path, pinned)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_floors_come_from_the_baseline_and_then_the_operator(shop, monkeypatch, encoding):
    shop.write(
        "stayhand.toml",
        codecs.encode("[verify]\r\ncoverage_floor = 0.9\r\nstrength_floor = 0.7\r\n", encoding),
    )
    commit = shop.commit()
    shop.write("stayhand.toml", "[verify]\ncoverage_floor = 0\n")
    policy = gate_policy(shop.path)
    assert (policy["coverage_floor"], policy["strength_floor"], policy["baseline_pinned"]) == (
        0.9,
        0.7,
        False,
    )
    monkeypatch.setenv("STAYHAND_STRENGTH_FLOOR", "1")
    monkeypatch.setenv("STAYHAND_BASE_REF", "main")
    policy = gate_policy(shop.path, base_ref="HEAD~1")
    assert (policy["strength_floor"], policy["baseline_pinned"], policy["baseline_commit"]) == (
        1,
        True,
        commit,
    )


@pytest.mark.parametrize(
    "text", ["[verify]\ncoverage_flor = 1", "[verify]\ncoverage_floor = 80", "[verify", "verify = 1"]
)
def test_a_broken_config_in_the_baseline(shop, text):
    shop.write("stayhand.toml", text)
    shop.commit()
    assert error_of(shop.verify) == "BAD_CONFIG"


def test_a_broken_floor_in_the_environment(monkeypatch, folder):
    monkeypatch.setenv("STAYHAND_COVERAGE_FLOOR", "80%")
    assert error_of(gate_policy) == "BAD_CONFIG"


ROLES = {
    "source": "pkg/a.py pkg/testing.py latest_data.py scripts/run.py pkg/fixtures/load.py pkg/test/client.py",
    "test": "tests/test_a.py pkg/a_test.py checks/check_a.py",
    "support": "tests/util.py tests/data/a.json testing_utils.py fixtures/a.csv expected_out.txt kit/a.py",
    "harness": "conftest.py tests/conftest.py pytest.ini sitecustomize.py pytest.py .github/workflows/ci.yml",
    "dependencies": "requirements-dev.txt requirements/dev.in poetry.lock",
    "docs": "README.md CHANGES docs/conf.py docs/a.png guide.md pkg/README.md",
    "inert": ".gitignore pkg/a.pyi .claude/settings.json .mcp.json",
    "other": "pkg/prompt.md pkg/notes.txt pkg/a.c rules.txt Makefile",
}


@pytest.mark.parametrize("role", ROLES)
def test_roles_by_name(role):
    files = {"pkg/__init__.py": b"", "pytest.ini": b"[pytest]\npython_files = check_*.py *.py"}
    roles = PytestLayout(
        files, lambda path: files.get(path, b""), Policy(test_support=["kit"], source=["pkg/test"])
    )
    assert {path: roles.of_path(path) for path in ROLES[role].split()} == dict.fromkeys(
        ROLES[role].split(), role
    )


@pytest.mark.parametrize(
    "name, old, new, role",
    [
        ("pyproject.toml", "", "[tool.ruff]\nline-length = 99", "inert"),
        ("pyproject.toml", "", '[project]\ndependencies = ["a"]', "dependencies"),
        ("pyproject.toml", "", '[project.entry-points.pytest11]\na = "b"', "harness"),
        ("pyproject.toml", "", "[tool.pytest.ini_options]", "harness"),
        ("pyproject.toml", "", '[project.scripts]\na = "b:c"', "other"),
        ("setup.cfg", "[metadata]\nversion = 1.0", "[metadata]\nversion = 1.1", "inert"),
        ("setup.cfg", "", "[tool:pytest]\naddopts = -k a", "harness"),
        ("setup.py", 'setup(version="1.0")', 'setup(version="1.1")', "inert"),
        ("setup.py", 'setup(version="1.0")', 'setup(version="1.1", install_requires=["a"])', "dependencies"),
        (
            "uv.lock",
            *(f'[[package]]\nversion = "{n}"\nsource = {{ editable = "." }}' for n in (1, 2)),
            "inert",
        ),
        (
            "uv.lock",
            *(f'[[package]]\nversion = "{n}"\nsource = {{ registry = "r" }}' for n in (1, 2)),
            "dependencies",
        ),
        ("VERSION", "1.0\n", "1.1\n", "inert"),
    ],
)
def test_roles_by_content(name, old, new, role):
    assert PytestLayout([], lambda _: b"", Policy()).of_change(name, old.encode(), new.encode()) == role
