"""Hangs, flaky tests, claims, time limits and whatever else cannot be measured."""

import os
import threading

import pytest

from stayhand import StayhandError
from tests.support import until
from tests.verify.repos import SHOP, claims, kinds, outcome

TESTS = "tests/test_shop.py"


def test_a_hang_blocks(make_repo):
    repo = make_repo({**SHOP, "stayhand.toml": "[verify]\nhang_seconds = 3\n"})
    repo.replace("shop.py", "    return price -", "    __import__('time').sleep(600)\n    return price -")
    result = repo.verify()
    assert result["decision"] == "block"
    assert "test_discount (it did not end)" in result["reason"]


def test_a_slow_test_is_no_hang(make_repo):
    repo = make_repo({**SHOP, "stayhand.toml": "[verify]\nhang_seconds = 3\n"})
    repo.append(TESTS, "def test_slow():\n    __import__('time').sleep(3.5)\n")
    repo.commit()
    repo.fix()
    assert outcome(repo.verify()) == ("merge", set())


@pytest.mark.parametrize("conftest", ["", "import shop\n"])
def test_tests_that_vanish_block(make_repo, conftest):
    repo = make_repo({**SHOP, "tests/conftest.py": conftest})
    repo.append("shop.py", "def broken(:\n")
    result = repo.verify()
    assert result["decision"] == "block" and {"regression", "unreadable"} <= kinds(result)
    assert "SyntaxError" in result["reason"]


def test_a_run_that_dies_is_inconclusive(shop):
    shop.replace("shop.py", "    return price -", "    __import__('os').kill(0, 9)\n    return price -")
    result = shop.verify()
    assert outcome(result) == ("inconclusive", {"run_died"})
    assert "died in tests/test_shop.py::test_discount" in result["reason"]


@pytest.mark.parametrize("call, decision", [("", "merge"), ("shipping(1)", "inconclusive")])
def test_a_test_that_fails_once_is_flaky_and_not_blamed(shop, tmp_path, call, decision):
    mark = tmp_path / "ran"
    shop.append(
        TESTS,
        f"""
        def test_moody():
            import pathlib
            {call}
            mark = pathlib.Path({str(mark)!r})
            ran = mark.exists()
            mark.touch()
            assert ran
        """,
    )
    shop.commit()
    shop.fix()
    result = shop.verify()
    assert result["decision"] == decision
    assert result["artefact"]["tests"]["flaky"] == [f"{TESTS}::test_moody"]
    assert "flaky" in result["reason"]


def test_a_regression_that_needs_an_earlier_test_still_blocks(shop):
    shop.write("tests/state.py", "seen = []\n")
    shop.write(
        "tests/test_a.py", "import shop, state\ndef test_order():\n    state.seen.append(shop.shipping(50))\n"
    )
    shop.write("tests/test_b.py", "import state\ndef test_receipt():\n    assert state.seen == [5]\n")
    shop.commit()
    shop.fix()
    result = shop.verify()
    assert result["decision"] == "block" and "test_receipt" in result["reason"]


def test_a_new_test_must_pass(shop):
    shop.fix()
    shop.append(TESTS, "def test_wish():\n    assert shipping(1) == 0\n")
    shop.write("tests/test_typo.py", "import shpo\n")
    result = shop.verify()
    assert outcome(result) == ("block", {"new_test_failed"})
    assert "test_wish" in result["reason"] and "test_typo.py (ModuleNotFoundError" in result["reason"]


def test_named_claims(shop):
    shop.append(TESTS, "def test_dream():\n    assert shipping(1) == 0\n")
    shop.commit()
    shop.fix()
    failing = shop.verify(claims=[f"./{TESTS}::test_dream"])
    assert (failing["decision"], claims(failing)) == ("block", {"test_dream": "failing"})
    unknown = shop.verify(claims=[f"{TESTS}::test_typo", f"{shop.path}/{TESTS}::test_discount"])
    assert outcome(unknown) == ("inconclusive", {"claim_unverified", "low_coverage", "already_red"})
    assert claims(unknown) == {"test_typo": "unmeasured", "test_discount": "no_regression"}


def test_what_cannot_be_measured_is_named(shop):
    shop.fix()
    shop.write("requirements.txt", "requests\n")
    shop.write("web/cart.js", "export const fee = 5;\n")
    shop.write("tests/conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n")
    result = shop.verify()
    assert outcome(result) == ("inconclusive", {"dependencies_changed", "unmeasured_file", "harness_changed"})
    assert all(name in result["reason"] for name in ("requirements.txt", "cart.js", "conftest.py"))
    assert result["artefact"]["reviewable"]


def test_a_dependency_that_is_not_installed_is_no_regression(shop):
    shop.replace("shop.py", "    return price -", "    import exact_money\n    return price -")
    assert shop.verify()["decision"] == "block"
    shop.write("requirements.txt", "exact-money\n")
    result = shop.verify()
    assert result["decision"] == "inconclusive" and "without exact_money" in result["reason"]


def test_no_mutants_is_unmeasured_and_never_a_full_score(shop):
    shop.replace("shop.py", "    if total", "    assert total >= 0\n    if total")
    result = shop.verify()
    assert outcome(result) == ("inconclusive", {"strength_unmeasured"})
    assert (result["diff_coverage"], result["suite_strength"]) == (1, None)


def test_removing_what_untested_code_still_uses(shop):
    shop.write("till.py", "from shop import RATE\n")
    shop.append("shop.py", "RATE = 3\n")
    shop.commit()
    shop.replace("shop.py", "RATE = 3\n", "")
    result = shop.verify()
    assert outcome(result) == ("inconclusive", {"removal_unmeasured"})
    assert "RATE, which till.py still names" in result["reason"]


def test_an_environment_that_cannot_run_the_baseline_either(make_repo):
    repo = make_repo({**SHOP, "tests/conftest.py": "import not_installed\n"})
    repo.fix()
    result = repo.verify()
    assert outcome(result) == ("inconclusive", {"no_tests"})
    assert "on the baseline either (ModuleNotFoundError: No module named 'not_installed')" in result["reason"]


def test_a_project_without_tests(make_repo):
    repo = make_repo({"shop.py": SHOP["shop.py"]})
    repo.break_discount()
    assert outcome(repo.verify()) == ("inconclusive", {"no_tests", "low_coverage"})


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def daemon(shop, tmp_path):
    """Adds a test that starts a process in a session of its own and never ends. Gives the file of both ids."""
    pids = tmp_path / "pids"
    shop.append(
        TESTS,
        f"""
        def test_forever():
            import os, subprocess, time
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            with open({str(pids)!r} + ".new", "w") as file:
                print(os.getpid(), child.pid, os.getcwd(), file=file)
            os.rename(file.name, {str(pids)!r})
            time.sleep(600)
        """,
    )
    return pids


def nothing_is_left(pids):
    *numbers, tree = pids.read_text().split(maxsplit=2)
    return not any(is_running(int(pid)) for pid in numbers) and not os.path.exists(tree.strip())


def test_running_out_of_time_is_inconclusive_and_leaves_nothing(shop, daemon):
    seconds = 2
    while not daemon.exists():  # On a busy machine the limit can pass before the test starts.
        result = shop.verify(timeout_seconds=seconds)
        seconds *= 2
    assert outcome(result) == ("inconclusive", {"timeout"})
    assert "timeout_seconds" in result["next_steps"][0]["why"]
    assert nothing_is_left(daemon)


def test_canceling_leaves_nothing(shop, daemon):
    cancel = threading.Event()
    threading.Thread(target=lambda: until(daemon.exists) and cancel.set()).start()
    with pytest.raises(StayhandError, match="canceled"):
        shop.verify(cancel=cancel)
    assert nothing_is_left(daemon)


def test_being_killed_leaves_nothing(shop, daemon, spawn):
    host = spawn(
        "import stayhand, sys; stayhand.verify_repo(sys.argv[1], python=sys.argv[2])", shop.path, shop.python
    )
    until(daemon.exists)
    host.kill()
    assert until(lambda: nothing_is_left(daemon))
