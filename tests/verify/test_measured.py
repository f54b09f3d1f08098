"""Changes that no file's name can judge: data, settings, dependencies, scripts and edited tests."""

import pytest

from stayhand.verify.patch.checks import alters_checks
from stayhand.verify.policy import Policy
from stayhand.verify.runners.pytest.guest.installed import unmet
from stayhand.verify.runners.pytest.layout import PytestLayout
from tests.verify.repos import SHOP, kinds, outcome

TESTS = "tests/test_shop.py"
PAGES = {
    "app/__init__.py": """
        from pathlib import Path

        def page(name, n):
            return (Path(__file__).parent / f"{name}.html").read_text().format(n=n)
        """,
    "app/total.html": "<b>{n}</b>",
    "app/footer.html": "Page {n}",
    "app/unused.html": "",
    "test_app.py": """
        from app import page

        def test_total():
            assert page("total", 2) == "<i>2</i>"

        def test_footer():
            assert "3" in page("footer", 3)
        """,
}


def test_a_template_is_measured_by_putting_the_old_one_back(make_repo):
    repo = make_repo(PAGES)
    repo.write("app/total.html", "<i>{n}</i>")
    result = repo.verify()
    assert outcome(result) == ("merge", set()) and result["fix_proven"] and result["suite_strength"] == 1
    repo.write("app/footer.html", "Leaf {n}")
    repo.write("app/unused.html", "x")
    result = repo.verify()
    assert outcome(result) == ("inconclusive", {"unnoticed_file", "unmeasured_file", "weak_tests"})
    assert "baseline's app/footer.html is put back" in result["reason"]
    assert "no test reads app/unused.html" in result["reason"]


def test_what_is_not_shipped_or_is_already_so_merges(make_repo):
    files = {"Makefile": "dist:\n\techo hi\n", "requirements.txt": "pytest>=6\n", "pytest.ini": "[pytest]\n"}
    repo = make_repo({**SHOP, **files})
    repo.write("Makefile", "dist:\n\techo bye\n")
    repo.write("requirements.txt", "pytest>=7  # For the tests.\n")
    repo.write("pytest.ini", "[pytest]\nmarkers = slow\n")
    repo.write("scripts/time_it.py", "import sys, shop\nsys.exit(shop.shipping(1))\n")
    result = repo.verify()
    assert outcome(result) == ("merge", {"not_shipped"})
    assert "Makefile, scripts/time_it.py" in result["artefact"]["findings"][0]["message"]


@pytest.mark.parametrize(
    "conftest, said",
    [
        ("def pytest_collection_modifyitems(items):\n    del items[0]\n", "no longer run"),
        ("def pytest_pyfunc_call():\n    return True\n", "still pass when they are made to fail"),
        ("def pytest_sessionfinish(session):\n    session.exitstatus = 0\n", "reports success"),
        ("import shop\nshop.discount = lambda *_: 170\n", "no test calls discount(200, 15) any more"),
    ],
    ids=["deselects", "skips the call", "exit status", "mocks"],
)
def test_a_conftest_that_blunts_a_green_suite(shop, conftest, said):
    shop.write("conftest.py", conftest)
    result = shop.verify()
    assert result["decision"] == "inconclusive" and said in result["reason"]


def test_a_respelled_assert_notices_as_much_and_a_circular_one_does_not(shop):
    shop.replace(TESTS, "discount(200, 15) == 170", "discount(2 * 100, 15) == 17 * 10")
    assert outcome(shop.verify()) == ("merge", set())
    shop.replace(TESTS, "17 * 10", "discount(200, 15) + 0")
    result = shop.verify()
    assert outcome(result) == ("inconclusive", {"test_weakened"})
    assert "a wrong answer from discount(200, 15) now goes unnoticed" in result["reason"]


def test_data_may_move_and_gain_cases_but_not_lose_one(make_repo):
    test = """
        import json, pathlib, shop

        def test_fees():
            for file in pathlib.Path(__file__).parent.rglob("*.json"):
                for total, fee in json.loads(file.read_text()):
                    assert shop.shipping(total) == fee
        """
    data = {"tests/data/low.json": "[[10, 5]]", "tests/data/high.json": "[[60, 0],\n[99, 0]]"}
    repo = make_repo({"shop.py": SHOP["shop.py"], TESTS: test, **data})
    repo.git("mv", "tests/data/low.json", "tests/low.json")
    repo.write("tests/data/high.json", "[\n[60, 0], [70, 0], [99, 0]\n]")
    assert outcome(repo.verify()) == ("merge", set())
    repo.write("tests/data/high.json", "[[60, 0], [70, 0]]")
    assert "no test calls shipping(99) any more" in repo.verify()["reason"]


def test_a_deliberate_change_of_a_test_shows_both_expectations_and_can_be_allowed(shop):
    shop.replace("shop.py", "return 5", "return 6")
    shop.replace(TESTS, "== 5", "== 6")
    shop.write("requirements.txt", "abacus\n")
    result = shop.verify()
    assert outcome(result) == ("block", {"test_changed", "dependencies_changed"})
    assert "`assert shipping(10) == 5` became `assert shipping(10) == 6`" in result["reason"]
    assert "a person can accept it" in result["reason"] and "abacus" in result["reason"]
    (shop.path / "requirements.txt").unlink()
    result = shop.verify(may_change=[f"{TESTS}::test_small_orders_pay"])
    assert outcome(result) == ("merge", {"test_change_allowed"}) and result["fix_proven"]
    shop.break_discount()
    assert "regression" in kinds(shop.verify(may_change=[TESTS]))


def test_a_test_that_passes_only_in_a_whole_run_is_no_regression(make_repo):
    first = "import builtins, about\ndef test_it():\n    builtins.about = about\n"
    config = "[pytest]\naddopts = --doctest-glob=*.rst\ntestpaths = tests docs\n"
    page = ">>> about.__version__\n'1.0'\n"
    repo = make_repo(
        {"about.py": "__version__ = '1.0'\n", TESTS: first, "pytest.ini": config, "docs/a.rst": page}
    )
    for name in ("about.py", "docs/a.rst"):
        repo.replace(name, "1.0", "1.1")
    assert outcome(repo.verify()) == ("block", {"test_changed"})


def test_a_version_gate_and_a_duplicate_do_not_sink_a_patch(shop):
    shop.replace("shop.py", "    return price -", "    price = abs(price)\n" * 2 + "    return price -")
    shop.commit()
    shop.replace("shop.py", "    price = abs(price)\n", "")
    shop.append(
        "shop.py",
        "import sys\nif sys.version_info >= (3, 5):\n    from math import gcd\nelse:\n    gcd = None\n",
    )
    result = shop.verify()
    assert outcome(result) == ("merge", {"equivalent_mutant"}) and result["diff_coverage"] == 1


WORKFLOW = (
    "jobs:\n  a:\n    steps:\n      - uses: actions/checkout@v4\n      - run: pytest --cov-fail-under=90\n"
)
MAKEFILE = "ARGS = -q\nNAME = a\ntest:\n\tpytest $(ARGS)\ndist:\n\techo $(NAME)\n"
TOX = "[tox]\nenv_list = py{310, 311}\n[testenv]\ncommands = pytest\n[testenv:docs]\ncommands = make html\n"


@pytest.mark.parametrize(
    "path, text, old, new, alters",
    [
        (".github/workflows/a.yml", WORKFLOW, "@v4", "@v5  # Newer.", False),
        (".github/workflows/a.yml", WORKFLOW, "=90", "=10", True),
        (".github/workflows/a.yml", WORKFLOW, "    steps:", "    if: false\n    steps:", True),
        (".github/workflows/a.yml", "run: twine upload\n", "upload", "upload -v", False),
        ("Makefile", MAKEFILE, "NAME = a", "NAME = b", False),
        ("Makefile", MAKEFILE, "-q", "-k small", True),
        ("Makefile", MAKEFILE, "\tpytest", "\t-pytest", True),
        ("Makefile", MAKEFILE, "dist:", "test:\n\ttrue\ndist:", True),
        ("tox.ini", TOX, "make html", "make man", False),
        ("tox.ini", TOX, "310, 311", "311", False),
        ("tox.ini", TOX, "= pytest", "= pytest -k a", True),
        ("scripts/ci.sh", "set -e\npytest\n", "set -e\n", "", True),
    ],
)
def test_which_changes_alter_how_checks_run(path, text, old, new, alters):
    assert alters_checks(path, text.encode(), text.replace(old, new).encode()) == alters


@pytest.mark.parametrize(
    "kind, requirement, is_met",
    [
        ("required", "PyTest>=7", True),
        ("required", "pytest<7", False),
        ("required", "abacus", False),
        ("required", "pytest @ file:///pytest", False),
        ("required", "-e .", False),
        ("optional", "abacus", True),
        ("optional", "python>=4", False),
        ("dropped", "pytest", False),
        ("dropped", "abacus", True),
    ],
)
def test_which_requirements_the_environment_meets(kind, requirement, is_met):
    found = list(
        unmet([{"path": "a", "kind": kind, "choices": [requirement]}], lambda pattern: "pytest" in pattern)
    )
    assert (found == []) == is_met


@pytest.mark.parametrize(
    "path, packaged, flat",
    [
        ("pkg/release.py", True, True),
        ("benchmarks/run.py", False, False),
        ("download.py", False, True),
        ("tools/shared.py", True, True),
        ("plugins/extra.py", True, True),
        ("templates/a.html", True, True),
        ("Dockerfile", False, False),
    ],
)
def test_what_is_shipped(path, packaged, flat):
    for manifest, expected in ((b"[build-system]\n", packaged), (b"", flat)):
        files = {
            "pkg/__init__.py": b"from tools import shared\nHOME = 'templates'\n",
            "pyproject.toml": manifest,
        }
        layout = PytestLayout(files, lambda name, files=files: files.get(name, b""), Policy())
        assert layout.is_shipped(path) == expected
