"""Projects as people really set them up."""

import os
import py_compile
import shutil

import pytest

from stayhand import verify_repo
from tests.verify.repos import BOUNDARY_TEST, SHOP, Repo, make_environment, outcome, site_packages

PACKAGE = {
    "src/shop/__init__.py": "from ._version import version\nfrom .prices import discount, shipping\n",
    "src/shop/prices.py": SHOP["shop.py"],
    "tests/test_shop.py": SHOP["tests/test_shop.py"],
    ".gitignore": "_version.py\n",
}
FINDER = """
import sys
from importlib.util import spec_from_file_location

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return spec_from_file_location(name, {!r}) if name == "shop" else None

sys.meta_path.append(Finder)
"""


def is_proven(result):
    assert outcome(result) == ("merge", set()), result["reason"]
    return result["fix_proven"]


def installed(make_repo, how):
    repo = make_repo(PACKAGE, "my shop")
    repo.write("src/shop/_version.py", "version = '1.0'\n")
    make_environment(repo.path / ".venv")
    if how == "path":
        repo.write(".venv/.gitignore", "*")  # As uv and newer Pythons leave it.
    packages, source = site_packages(repo.path / ".venv"), repo.path / "src"
    if how == "path":
        (packages / "shop.pth").write_text(f"{source}\n")
    elif how == "finder":
        (packages / "__editable___shop_finder.py").write_text(FINDER.format(f"{source}/shop/__init__.py"))
        (packages / "shop.pth").write_text("import __editable___shop_finder\n")
    else:
        shutil.copytree(source / "shop", packages / "shop")
    return repo


@pytest.mark.parametrize("how", ["path", "finder", "copy"])
def test_an_installed_src_layout_with_a_generated_file(make_repo, how):
    repo = installed(make_repo, how)
    repo.replace("src/shop/prices.py", "total > 50", "total >= 50")
    repo.append("tests/test_shop.py", BOUNDARY_TEST)
    before = repo.state()
    result = verify_repo(repo.path / "src" / "shop" / "prices.py")
    assert is_proven(result)
    assert result["artefact"]["python"]["path"] == str(repo.path / ".venv" / "bin" / "python")
    assert repo.state() == before


def test_a_worktree_uses_the_main_checkouts_environment_and_its_own_code(make_repo):
    repo = installed(make_repo, "path")
    repo.git("worktree", "add", "--quiet", "-b", "work", "trees/work")
    repo.path /= "trees/work"
    repo.replace("src/shop/prices.py", "total > 50", "total >= 50")
    repo.append("tests/test_shop.py", BOUNDARY_TEST)
    assert is_proven(verify_repo(repo.path))


def test_importing_the_real_checkout_is_noticed(shop):
    shop.write("tests/conftest.py", f"import sys\nsys.path.insert(0, {str(shop.path)!r})\n")
    shop.commit()
    shop.fix()
    decision, kinds = outcome(shop.verify())
    assert decision == "inconclusive" and "wrong_tree" in kinds


def test_options_and_plugins_that_change_how_pytest_runs(tmp_path):
    python = make_environment(tmp_path / "env", "pytest-xdist", "execnet", "pytest-cov", "coverage")
    options = "-x --ff --color=yes -n 2 --cov=shop --cov-fail-under=100 --import-mode=importlib"
    config = f"[pytest]\naddopts = {options}\nfilterwarnings = error\n"
    red = "def test_red():\n    assert 1 == 2\n"
    repo = Repo(tmp_path / "repo", python, {**SHOP, "pytest.ini": config, "tests/test_a.py": red})
    repo.fix()
    assert outcome(repo.verify()) == ("merge", {"already_red"})
    repo.break_discount()
    assert "test_discount (AssertionError: assert 230 == 170)" in repo.verify()["reason"]


def test_stale_bytecode_and_a_same_size_edit_in_the_same_second(shop):
    source = shop.path / "shop.py"
    py_compile.compile(str(source), invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    status = source.stat()
    shop.break_discount()
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert shop.verify()["decision"] == "block"


def test_an_edit_inside_a_statement_of_several_lines(make_repo):
    source = "def fees(n):\n    return dict(\n        low=n + 1,\n        high=n + 2,  # Größe\n"
    source += "        spare=n * 7,\n    )\n"
    test = "from fees import fees\n\ndef test_low():\n    assert fees(1)['low'] == 2\n"
    repo = make_repo({"fees.py": source, "test_fees.py": test})
    repo.replace("fees.py", "n + 2", "n + 3")
    repo.append("test_fees.py", "def test_high():\n    assert fees(1)['high'] == 4\n")
    result = repo.verify()
    assert is_proven(result)
    assert result["artefact"]["files"][0]["covered_lines"] == [4]


def test_tests_see_git_and_ignored_data_and_cannot_write_to_them(shop):
    shop.write(".gitignore", "data/\n")
    shop.write("data/fee.txt", "5")
    shop.append(
        "tests/test_shop.py",
        """
        def test_surroundings():
            import subprocess
            assert b"shop.py" in subprocess.check_output(["git", "ls-files"])
            assert b"Change" in subprocess.check_output(["git", "log", "-1"])
            subprocess.check_call(["git", "tag", "--force", "tested"])
            assert open("data/fee.txt").read() == "5"
            open("data/output.txt", "w").close()
        """,
    )
    base = shop.commit()
    shop.fix()
    shop.commit()
    before = shop.state()
    assert is_proven(shop.verify(base_ref=base, claims=["tests"]))
    assert shop.state() == before


def test_a_project_in_a_subfolder_with_a_checkout_in_crlf(make_repo):
    files = {f"back end/{name}": text for name, text in SHOP.items()}
    repo = make_repo({**files, "back end/pytest.ini": "[pytest]\n", "front/app.js": "1;\n"})
    repo.git("config", "core.autocrlf", "true")
    repo.replace("back end/shop.py", "total > 50", "total >= 50")
    repo.append("back end/tests/test_shop.py", BOUNDARY_TEST)
    for name in repo.git("ls-files", "-z").split("\0")[:-1]:
        repo.write(name, (repo.path / name).read_bytes().replace(b"\n", b"\r\n"))
    result = repo.verify(claims=["tests/test_shop.py"])
    assert is_proven(result)
    assert [file["path"] for file in result["artefact"]["files"]] == [
        "back end/shop.py",
        "back end/tests/test_shop.py",
    ]


def test_ids_that_hold_a_path_or_a_random_value_have_not_vanished(shop):
    cases = "[__file__, os.urandom(4).hex(), *{'a', 'b', 'c'}]"
    shop.append(
        "tests/test_shop.py",
        f"import os, pytest\n@pytest.mark.parametrize('x', {cases})\ndef test_x(x):\n    assert x\n",
    )
    shop.commit()
    shop.fix()
    assert is_proven(shop.verify())
