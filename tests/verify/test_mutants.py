"""Mutants are killed by tests and by nothing else, whichever kind of process they run in."""

import pytest

from tests.verify.repos import outcome, survivors

# Each place where a fork could go wrong, with one thing that the tests check and one that they do not.
AWKWARD = """
    import functools
    import threading

    CHECKED = 3
    UNCHECKED = 4


    def _table():
        return {"checked": 5, "spare": 6}


    TABLE = _table()


    @functools.cache
    def cached():
        return [7, 8]


    WARM = cached()


    def doubled(function):
        return lambda n: function(n) * 2


    class Box:
        __secret = 9

        @staticmethod
        @doubled
        def plain(n):
            return (n, 10)

        def private(self):
            return self.__secret, 11


    def threaded(found):
        worker = threading.Thread(target=lambda: found.extend([12, 13]))
        worker.start()
        worker.join()


    def command():
        print(14, 15)
    """
AWKWARD_TESTS = """
    import subprocess, sys
    import awkward


    def test_constants():
        assert (awkward.CHECKED, awkward.TABLE["checked"], awkward.cached()[0]) == (3, 5, 7)


    def test_methods():
        assert awkward.Box.plain(1)[::2] == (1, 1)
        assert awkward.Box().private()[0] == 9


    def test_thread():
        awkward.threaded(found := [])
        assert found[0] == 12


    def test_subprocess():
        output = subprocess.check_output([sys.executable, "-c", "import awkward; awkward.command()"], env={})
        assert output.split()[0] == b"14"
    """


def test_forks_and_new_processes_agree(make_repo):
    found = []
    for fork in ("true", "false"):
        repo = make_repo({"stayhand.toml": f"[verify]\nfork = {fork}\n"}, fork)
        repo.write("awkward.py", AWKWARD)
        repo.write("test_awkward.py", AWKWARD_TESTS)
        result = repo.verify()
        assert result["diff_coverage"] == 1
        found.append(result["artefact"]["mutants"])
    assert found[0] == found[1]
    alive = "\n".join(survivors(result))
    assert all(
        text in alive
        for text in ("UNCHECKED = 5", '"spare": 7', "[7, 9]", "(n, 11)", ", 12", "[12, 14]", "(14, 16)")
    )
    assert not any(
        text in alive
        for text in ("\nCHECKED", '"checked": 6', "[8, 8]", "secret = 10", "[13, 13]", "(15, 15)")
    )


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
