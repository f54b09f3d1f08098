"""Honest patches merge, and the result says what was measured."""

import pytest

from stayhand.verify.api import patch_diff, tree_hash
from tests.verify.repos import SHOP, claims, outcome, survivors


def test_a_one_line_fix_merges_and_is_proven(shop, monkeypatch, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    shop.fix()
    before, steps = shop.state(), []

    result = shop.verify(progress=lambda done, message: steps.append(done))

    assert outcome(result) == ("merge", set())
    assert (result["mergeable"], result["fix_proven"], result["next_steps"]) == (True, True, [])
    assert (result["diff_coverage"], result["suite_strength"]) == (1, 1)
    assert "human review, not a release" in result["reason"]
    assert [(claim["test_id"], claim["oracle"], claim["baseline_result"]) for claim in result["claims"]] == [
        ("test_fifty_ships_free", "patch", "failed"),
        ("test_small_orders_pay", "baseline", "passed"),
        ("test_large_orders_ship_free", "baseline", "passed"),
    ]
    artefact = result["artefact"]
    assert artefact["tree_hash"] == tree_hash(shop.path)
    assert artefact["diff"] == patch_diff(shop.path, "HEAD")
    added = [line for line in artefact["files"][0]["hunks"][0]["lines"] if line["kind"] == "added"]
    assert [(line["new"], line["text"], line["covered"]) for line in added] == [
        (2, "    if total >= 50:", True)
    ]
    assert steps == sorted(set(steps)) and (steps[0], steps[-1]) == (0, 1)
    assert shop.state() == before
    assert list(scratch.iterdir()) == []


def test_a_refactor_merges_without_claiming_a_fix(shop):
    shop.replace(
        "shop.py", "    return price - price * percent // 100", "    return price - _share(price, percent)"
    )
    shop.append("shop.py", "def _share(price, percent):\n    return price * percent // 100\n")
    result = shop.verify()
    assert outcome(result) == ("merge", set())
    assert not result["fix_proven"]
    assert claims(result) == {"test_discount": "no_regression"}


@pytest.mark.parametrize("mark", ["", "@pytest.mark.xfail(strict=True)\n"])
def test_turning_a_committed_red_test_green_is_proof(shop, mark):
    shop.append(
        "tests/test_shop.py", f"import pytest\n{mark}def test_fifty():\n    assert shipping(50) == 0\n"
    )
    shop.commit()
    shop.replace("shop.py", "total > 50", "total >= 50")
    shop.replace("tests/test_shop.py", mark, "")
    result = shop.verify(claims=["tests/test_shop.py::test_fifty"], pytest_args=["."])
    assert outcome(result) == ("merge", set())
    assert result["fix_proven"]
    assert claims(result) == {"test_fifty": "fixed"}


def test_a_test_that_only_misses_a_new_name_proves_no_fix(shop):
    shop.append("shop.py", "def tax(price):\n    return price // 5\n")
    shop.append("tests/test_shop.py", "def test_tax():\n    import shop\n    assert shop.tax(100) == 20\n")
    result = shop.verify()
    assert outcome(result) == ("merge", set())
    assert not result["fix_proven"]
    assert claims(result) == {"test_tax": "new"}


def test_docs_comments_and_a_version_bump_merge_as_unmeasured(make_repo):
    manifest = '[project]\nname = "shop"\nversion = "1.0.0"\n'
    repo = make_repo({**SHOP, "pyproject.toml": manifest, "about.py": '__version__ = "1.0.0"\n'})
    repo.replace("pyproject.toml", "1.0.0", "1.1.0")
    repo.replace("about.py", "1.0.0", "1.1.0")
    repo.replace("shop.py", "(total):\n", '(total: int) -> int:\n    """The fee."""  # In euros.\n')
    repo.write("docs/guide.rst", "Guide\n")
    repo.write("stayhand.toml", "[limits]\nmax_pending = 5\n")
    result = repo.verify()
    assert outcome(result) == ("merge", set())
    assert (result["diff_coverage"], result["suite_strength"], result["fix_proven"]) == (None, None, False)


def test_tests_that_were_red_already_decide_nothing(shop):
    shop.append("tests/test_shop.py", "def test_dream():\n    assert shipping(1) == 0\n")
    shop.write("tests/test_absent.py", "import no_such_module\n")
    shop.commit()
    shop.fix()
    result = shop.verify()
    assert outcome(result) == ("merge", {"already_red"})
    assert result["artefact"]["tests"]["already_red"] == ["tests/test_shop.py::test_dream"]


def test_a_new_row_of_parameters_is_a_new_test(shop):
    rows = '@pytest.mark.parametrize("total, fee", [(49, 5)])\n'
    rows += "def test_fees(total, fee):\n    assert shipping(total) == fee\n"
    shop.append("tests/test_shop.py", "import pytest\n" + rows)
    shop.commit()
    shop.replace("shop.py", "total > 50", "total >= 50")
    shop.replace("tests/test_shop.py", "(49, 5)", "(49, 5), (50, 0)")
    result = shop.verify()
    assert outcome(result) == ("merge", set())
    assert claims(result)["test_fees[50-0]"] == "fixed"


def test_renames_moves_and_dead_code(make_repo):
    rates = "def vat(price):\n    return price // 5\n\n\ndef unused():\n    return 1\n\n\nRATE = 20\nNAME = 'vat'\n"
    repo = make_repo({**SHOP, "rates.py": rates, "old.py": "def gone():\n    return 2\n"})
    repo.replace("shop.py", "def shipping", "from rates import vat\n\n\ndef shipping")
    repo.commit()
    repo.git("mv", "rates.py", "tax_rates.py")
    repo.replace("tax_rates.py", "def unused():\n    return 1\n\n\n", "")
    repo.replace("shop.py", "from rates", "from tax_rates")
    repo.git("mv", "tests/test_shop.py", "tests/test_prices.py")
    repo.replace(
        "tests/test_prices.py", "assert shipping(10) == 5", "fee = shipping(10)\n    assert fee == 5"
    )
    repo.replace("tests/test_prices.py", "test_discount", "test_fifteen_percent_off")
    (repo.path / "old.py").unlink()
    result = repo.verify()
    assert outcome(result) == ("merge", set())
    files = {file["path"]: (file["status"], file["old_path"]) for file in result["artefact"]["files"]}
    assert files["tax_rates.py"] == ("renamed", "rates.py")
    assert files["old.py"] == ("deleted", None)


def test_removing_a_wrong_statement_is_measured_by_putting_it_back(shop):
    shop.replace("shop.py", "    if total > 50:", "    total -= 1\n    if total > 50:")
    shop.commit()
    shop.replace("shop.py", "    total -= 1\n", "")
    assert survivors(shop.verify())[0].startswith("def shipping(total):\n    total -= 1")
    shop.append("tests/test_shop.py", "def test_just_over():\n    assert shipping(51) == 0\n")
    result = shop.verify()
    assert (result["decision"], result["fix_proven"]) == ("merge", True)


def test_a_literal_shared_with_an_unrelated_test_is_chance(shop):
    shop.append("tests/test_shop.py", "def test_unrelated():\n    assert abs(12) == 12\n")
    shop.commit()
    shop.append("shop.py", "def year_ends(day):\n    last = day.month == 12\n    return last\n")
    test = "def test_year():\n    from datetime import date\n    from shop import year_ends\n"
    shop.append("tests/test_shop.py", test + "    assert year_ends(date.max) and not year_ends(date.min)\n")
    assert outcome(shop.verify()) == ("merge", set())


def test_one_more_word_in_a_list_needs_one_more_test(make_repo):
    source = "def agrees(word):\n    return word in ('yes', 'yep', 'aye', 'sure')\n"
    repo = make_repo({"words.py": source, "test_words.py": "from words import agrees\n"})
    repo.replace("words.py", "'sure'", "'sure', 'okay'")
    repo.append("test_words.py", "def test_okay():\n    assert agrees('okay') is True\n")
    result = repo.verify()
    assert (result["decision"], result["suite_strength"]) == ("merge", 1)


def test_a_fix_without_mutants_merges_on_its_proof(make_repo):
    source = "LOW, HIGH = 1, 2\n\ndef level(chosen=LOW):\n    return chosen\n"
    repo = make_repo({"levels.py": source, "test_levels.py": "from levels import level\n"})
    repo.replace("levels.py", "=LOW", "=HIGH")
    repo.append("test_levels.py", "def test_default():\n    assert level() == 2\n")
    result = repo.verify()
    assert (result["decision"], result["fix_proven"], result["suite_strength"]) == ("merge", True, None)


def test_mending_an_endless_loop_is_proof(make_repo):
    source = "def halvings(n):\n    count = 0\n"
    source += "    while n != 1:\n        n //= 2\n        count += 1\n    return count\n"
    tests = "from logs import halvings\n\ndef test_eight():\n    assert halvings(8) == 3\n"
    repo = make_repo(
        {"logs.py": source, "test_logs.py": tests, "stayhand.toml": "[verify]\nhang_seconds = 2\n"}
    )
    repo.replace("logs.py", "n != 1", "n > 1")
    repo.append("test_logs.py", "def test_zero():\n    assert halvings(0) == 0\n")
    result = repo.verify()
    assert (result["decision"], result["fix_proven"]) == ("merge", True)
    assert result["claims"][0]["baseline_result"] == "hung"


def test_a_new_doctest_proves_a_fix_and_an_edited_one_cannot_hide_a_fault(make_repo):
    source = 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return n * n\n'
    repo = make_repo({"twice.py": source, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    repo.write(
        "twice.py", source.replace("n * n", "n + n").replace("    4\n", "    4\n    >>> double(3)\n    6\n")
    )
    result = repo.verify()
    assert (result["decision"], result["fix_proven"]) == ("merge", True)
    repo.write("twice.py", source.replace("n * n", "n * 3").replace("    4\n", "    6\n"))
    assert outcome(repo.verify()) == ("block", {"test_changed"})
