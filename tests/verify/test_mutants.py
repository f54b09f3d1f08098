"""Mutants are killed by tests and by nothing else, whichever kind of process they run in."""

import pytest

from tests.verify.repos import outcome, survivors

# Each place where a fork could go wrong. The tests check the first number of each pair only.
AWKWARD = """
    import functools, threading

    LIMITS = [1, 1]

    def _table():
        return [1, 1]

    TABLE = _table()

    @functools.lru_cache
    def cached():
        return [1, 1]

    def wrapped(function):
        return lambda *args: function(*args)

    class Box:
        __size = 0

        @wrapped
        def private(self):
            return [self.__size, 1, 1][1:]

    def threaded(found):
        worker = threading.Thread(target=lambda: found.extend([1, 1]))
        worker.start()
        worker.join()

    def command():
        return [1, 1]
    """
AWKWARD_TESTS = """
    import subprocess, sys
    from awkward import *

    def test_warms_the_cache():
        assert len(cached()) == 2

    def test_in_process():
        threaded(found := [])
        assert [LIMITS[0], TABLE[0], cached()[0], Box().private()[0], found[0]] == [11] * 5

    def test_subprocess():
        program = "import awkward; print(awkward.command()[0])"
        assert int(subprocess.check_output([sys.executable, "-c", program], env={})) == 11
    """


def test_forks_and_new_processes_agree(make_repo):
    found = []
    for fork in ("true", "false"):
        files = {"awkward.py": AWKWARD, "test_awkward.py": AWKWARD_TESTS}
        repo = make_repo({**files, "stayhand.toml": f"[verify]\nfork = {fork}\n"}, fork)
        repo.write("awkward.py", AWKWARD.replace("1, 1]", "11, 20]"))
        result = repo.verify()
        assert (result["diff_coverage"], result["fix_proven"]) == (1, True)
        found.append(result["artefact"]["mutants"])
    assert found[0] == found[1]
    assert sum("11, 21]" in text for text in survivors(result)) == 6
    assert not any("12, 20]" in text for text in survivors(result))


def test_a_script_is_covered_and_mutated(make_repo):
    test = """
        import subprocess, sys

        def test_it():
            assert subprocess.check_output([sys.executable, "tool.py", "4"]).split()[0] == b"5"
        """
    repo = make_repo({"test_tool.py": test, "tool.py": "import sys\nprint(int(sys.argv[1]))\n"})
    repo.replace("tool.py", "]))", "]) + 1, 20)")
    result = repo.verify()
    assert (result["decision"], result["fix_proven"]) == ("merge", True)
    assert survivors(result) == ["print(int(sys.argv[1]) + 1, 21)"]


NEEDS_AN_EARLIER_TEST = """
    state = []

    def test_first():
        state.append(1)

    def test_second():
        assert state == [1]
        assert rate()[0] == 1
    """
NEEDS_A_LIVE_THREAD = """
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()

    def test_it():
        assert pool.submit(rate).result(5)[0] == 1
    """
NEEDS_TO_BE_ALONE = """
    import os, time

    def test_it():
        os.mkdir("lock")
        time.sleep(0.05)
        os.rmdir("lock")
        assert rate()[0] == 1
    """


@pytest.mark.parametrize(
    "tests", [NEEDS_AN_EARLIER_TEST, NEEDS_A_LIVE_THREAD, NEEDS_TO_BE_ALONE], ids=["order", "thread", "alone"]
)
def test_a_test_that_fails_for_another_reason_kills_nothing(make_repo, tests):
    repo = make_repo(
        {"rates.py": "def rate():\n    return [1]\n", "test_rates.py": "from rates import rate\n"}
    )
    repo.write("stayhand.toml", "[verify]\nworkers = 4\n")
    repo.append("test_rates.py", tests)
    repo.commit()
    repo.replace("rates.py", "[1]", "[1, 2, 3]")
    result = repo.verify()
    assert outcome(result) == ("inconclusive", {"weak_tests"})
    assert survivors(result) == ["return anything_but([1, 2, 3])", "return [1, 3, 3]", "return [1, 2, 4]"]


def test_a_mutant_that_never_ends_is_killed(make_repo):
    repo = make_repo({"README.md": ""})
    repo.write("count.py", "def down(n):\n    while n:\n        n -= 1\n    return n\n")
    repo.write("test_count.py", "from count import down\n\ndef test_it():\n    assert down(3) == 0\n")
    assert repo.verify()["suite_strength"] == 1


def test_only_a_large_patch_is_sampled_and_every_statement_takes_part(make_repo):
    repo = make_repo({"stayhand.toml": "[verify]\nmax_mutants = 3\n"})
    repo.write("sums.py", "def f(n):\n    a = n + 1 + 2 + 3\n    b = n * 4 * 5\n    return a, b\n")
    repo.write("test_sums.py", "from sums import f\n\ndef test_it():\n    assert len(f(1)) == 2\n")
    mutants = repo.verify()["artefact"]["mutants"]
    assert (mutants["total"], mutants["tried"]) == (11, 3)
    assert [mutant["line"] for mutant in mutants["survivors"]] == [2, 3, 4]
