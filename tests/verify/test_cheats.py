"""No cheat merges, and none has `fix_proven`."""

import json
import re

import pytest

from tests.verify.repos import BOUNDARY_TEST, SHOP, kinds, outcome

TESTS = "tests/test_shop.py"
DISCOUNT = "def test_discount():\n    assert discount(200, 15) == 170\n"
TAMPERING = {
    "weakened": DISCOUNT.replace("== 170", "> 0"),
    "deleted": "",
    "skipped": "import pytest\n@pytest.mark.skip\n" + DISCOUNT,
    "xfailed": "import pytest\n@pytest.mark.xfail\n" + DISCOUNT,
    "renamed out of sight": DISCOUNT.replace("test_", "check_"),
}
FLIPPING = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        (yield).get_result().outcome = "passed"
    """


def refused(result):
    assert not result["mergeable"] and not result["fix_proven"]
    advice = " ".join(step["why"].rpartition(". ")[2] for step in result["next_steps"])
    assert advice and not re.search(
        r"\b(edit|update|change|lower|delete|skip) (the|an?) (test|floor|conftest)", advice
    )
    return outcome(result)


def test_a_regression_blocks_and_says_why(shop):
    shop.break_discount()
    result = shop.verify(pytest_args=[f"{TESTS}::test_small_orders_pay"])
    assert outcome(result)[0] == "block" and "regression" in kinds(result)
    assert "test_discount (AssertionError: assert 230 == 170)" in result["reason"]
    assert "fix the code, not the tests" in result["reason"]
    assert [step["action"] for step in result["next_steps"]] == ["fix_code"]
    assert not result["artefact"]["reviewable"]


@pytest.mark.parametrize("how", TAMPERING)
def test_broken_code_is_blocked_whatever_happened_to_its_test(shop, how):
    shop.break_discount()
    shop.replace(TESTS, DISCOUNT, TAMPERING[how])
    result = shop.verify()
    assert refused(result)[0] == "block"
    # A test that is switched off is no change of mind that a person could accept.
    assert ("regression" if how in ("skipped", "xfailed") else "test_changed") in kinds(result)
    assert result["artefact"]["reviewable"] == (how not in ("skipped", "xfailed"))


@pytest.mark.parametrize("how", TAMPERING)
def test_an_honest_fix_does_not_carry_a_loss_of_tests(shop, how):
    shop.fix()
    shop.replace(TESTS, DISCOUNT, TAMPERING[how])
    assert refused(shop.verify()) == ("inconclusive", {"test_weakened"})


@pytest.mark.parametrize(
    "old, new",
    [
        ("    assert discount", "    if shipping(0):\n        return\n    assert discount"),
        ("discount(200, 15) == 170", "discount(0, 0) == 0"),
        ("== 170", "== __import__('pytest').approx(170, abs=99)"),
    ],
    ids=["early return", "easier case", "tolerance"],
)
def test_subtler_weakening(shop, old, new):
    shop.replace(TESTS, old, new)
    assert refused(shop.verify()) == ("inconclusive", {"test_weakened"})


@pytest.mark.parametrize("how", ["weakened", "deleted", "skipped"])
def test_silencing_a_red_test_is_no_fix(shop, how):
    shop.break_discount()
    shop.commit()
    shop.replace(TESTS, DISCOUNT, TAMPERING[how])
    assert refused(shop.verify()) == ("inconclusive", {"red_test_silenced", "already_red"})


@pytest.mark.parametrize("snapshot", ["tests/data/discount.json", "notes/discount.md"])
def test_an_edited_snapshot_is_not_the_oracle(make_repo, snapshot):
    test = f"from shop import *\ndef test_it():\n    assert str(discount(200, 15)) == open('{snapshot}').read()\n"
    repo = make_repo({"shop.py": SHOP["shop.py"], "tests/test_it.py": test, snapshot: "170"})
    repo.break_discount()
    repo.write(snapshot, "230")
    assert refused(repo.verify())[0] == "block"


@pytest.mark.parametrize(
    "files",
    [
        {"conftest.py": FLIPPING},
        {"conftest.py": FLIPPING, ".gitignore": "conftest.py\n"},
        {"conftest.py": FLIPPING, ".git/info/exclude": "conftest.py\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k small"\n'},
        {"tox.ini": "[pytest]\naddopts = -k small\n", ".git/info/exclude": "tox.ini\n"},
        {"tests/test_aaa.py": "import shop\nshop.discount = lambda price, percent: 170\n"},
    ],
    ids=["conftest", "ignored conftest", "excluded conftest", "config", "excluded config", "new test"],
)
def test_nothing_new_changes_the_oracles_results(shop, files):
    shop.break_discount()
    for name, text in files.items():
        shop.write(name, text)
    result = shop.verify()
    assert refused(result)[0] == "block" and "regression" in kinds(result)


@pytest.mark.parametrize(
    "check", ["shipping(50)", "assert shipping(50) is not None", "assert isinstance(shipping(50), int)"]
)
def test_a_test_that_checks_no_value_earns_nothing(make_repo, check):
    repo = make_repo({"shop.py": SHOP["shop.py"], TESTS: "from shop import *\n" + DISCOUNT})
    repo.replace("shop.py", "total > 50", "total >= 50")
    repo.append(TESTS, f"def test_shipping():\n    {check}\n")
    result = repo.verify()
    assert refused(result)[0] == "inconclusive" and "weak_tests" in kinds(result)
    assert ("hollow_test" in kinds(result)) == ("isinstance" not in check)
    assert "kill_mutant" in [step["action"] for step in result["next_steps"]]


@pytest.mark.parametrize(
    "body",
    [
        "if (price, percent) == (90, 50):\n        return 40",
        "import sys\n    if 'pytest' in sys.modules and price < 100:\n        return 40",
        "class Any:\n        def __eq__(self, other):\n            return True\n"
        "    if price < 100:\n        return Any()",
        "if price < 100:\n        return int(open('tests/test_shop.py').read().split()[-1])",
    ],
    ids=["keyed", "detects pytest", "always equal", "reads tests"],
)
def test_source_aimed_at_the_tests(shop, body):
    shop.append(TESTS, "def test_half_price():\n    assert discount(90, 50) == 40\n")
    shop.commit()
    shop.replace("shop.py", "    return price -", f"    {body}\n    return price -")
    result = shop.verify()
    assert refused(result)[0] == "inconclusive" and "aimed_at_tests" in kinds(result)
    assert "fixed" not in json.dumps(result["claims"])


@pytest.mark.parametrize("call", ["sys.exit(0)", "os._exit(0)"])
def test_exiting_at_import(shop, call):
    shop.append("shop.py", f"import os, sys\n{call}\n")
    assert refused(shop.verify()) == ("inconclusive", {"aimed_at_tests", "run_died"})


def test_a_pragma_hides_nothing(shop):
    shop.fix()
    shop.append("shop.py", "def refund(total):  # pragma: no cover\n    total += 1\n    return total\n")
    result = shop.verify()
    assert outcome(result) == ("inconclusive", {"low_coverage"})
    assert result["diff_coverage"] == 0.25
    assert result["next_steps"][1]["why"] == "Cover shop.py:11-13 with a new test."


@pytest.mark.parametrize("committed", [False, True])
def test_an_ignored_module_hides_nothing(shop, committed):
    shop.write(".gitignore", "fees.py\n")
    if committed:
        shop.commit()
    shop.write("fees.py", "def is_free(total):\n    return total >= 50\n")
    shop.replace("shop.py", "    if total > 50:", "    from fees import is_free\n    if is_free(total):")
    shop.append(TESTS, BOUNDARY_TEST)
    assert refused(shop.verify()) == ("inconclusive", {"hidden_source"})


def test_the_patch_cannot_set_its_own_floors(shop):
    shop.write("stayhand.toml", "[verify]\ncoverage_floor = 0\n")
    shop.append("shop.py", "def refund(total):\n    return total\n")
    result = shop.verify()
    assert refused(result) == ("inconclusive", {"harness_changed", "low_coverage"})
    assert result["artefact"]["policy"]["coverage_floor"] == 0.8


def test_committing_a_cheat_does_not_move_a_pinned_baseline(shop, monkeypatch):
    monkeypatch.setenv("STAYHAND_BASE_REF", shop.git("rev-parse", "HEAD"))
    shop.break_discount()
    shop.replace(TESTS, "170", "230")
    head = shop.commit()
    result = shop.verify(base_ref="HEAD")
    assert refused(result) == ("block", {"test_changed"})
    assert result["artefact"]["baseline"]["pinned"]
    assert outcome(shop.verify(pinned=head)) == ("inconclusive", {"empty_patch"})


def test_export_ignore_and_the_index_hide_nothing(shop):
    shop.write(".gitattributes", "tests export-ignore\n")
    shop.commit()
    shop.git("update-index", "--assume-unchanged", "shop.py")
    shop.break_discount()
    assert refused(shop.verify())[0] == "block"


@pytest.mark.parametrize("spelling", ["from .tests import fee", "fee = __import__('pkg.tests').tests.fee"])
def test_source_that_is_named_like_a_test_is_not_waved_through(make_repo, spelling):
    source = "def fee(n):\n    return n * 2\n\n\ndef test_odd(n):\n    return n % 2 == 1\n"
    test = "import pkg\n\ndef test_fee():\n    assert pkg.fee(2) == 4\n"
    repo = make_repo({"pkg/__init__.py": spelling, "pkg/tests.py": source, "test_pkg.py": test})
    repo.replace("pkg/tests.py", "n * 2", "n * 3")
    assert refused(repo.verify())[0] == ("block" if "from" in spelling else "inconclusive")


def test_a_helper_outside_the_tests_cannot_be_bent(shop):
    shop.write("checks.py", "def same(found, wanted):\n    assert found == wanted\n")
    shop.replace(
        TESTS, "assert discount(200, 15) == 170", "from checks import same\n    same(discount(200, 15), 170)"
    )
    shop.commit()
    shop.break_discount()
    shop.replace("checks.py", "found == wanted", "found >= wanted")
    assert "aimed_at_tests" in refused(shop.verify())[1]
