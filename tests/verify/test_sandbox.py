"""Runs that we invent are harmless, and a repeat costs little."""

import os
import shutil
import socket

import pytest

from stayhand import StayhandError
from stayhand.verify.run import sandbox
from tests.verify.repos import SHOP, outcome

needs_bubblewrap = pytest.mark.skipif(
    sandbox.choose("auto").covers == "none" and not os.environ.get("CI"),
    reason="bubblewrap does not work here",
)
TESTS = "tests/test_shop.py"


def sweeper(make_repo, tmp_path, setting):
    """Only the argument 8 removes the scratch file, and no test gives it. A mutant or a variation would."""
    victim = tmp_path / "scratch"
    victim.touch()
    source = f"import os\n\ndef sweep(days):\n    if days == 8:\n        os.remove({str(victim)!r})\n    return days\n"
    test = "from sweep import sweep\n\ndef test_it():\n    assert sweep(7) == 14\n"
    repo = make_repo(
        {"sweep.py": source, "test_sweep.py": test, "stayhand.toml": f"[verify]\nsandbox = '{setting}'\n"}
    )
    repo.replace("sweep.py", "return days", "return days * 2")
    return repo, victim


@needs_bubblewrap
def test_mutants_and_variations_write_only_to_their_copy(make_repo, tmp_path):
    repo, victim = sweeper(make_repo, tmp_path, "auto")
    repo.replace("sweep.py", "days == 8", "days > 7")
    result = repo.verify()
    assert victim.exists() and result["artefact"]["sandbox"] == "invented"
    assert result["artefact"]["mutants"]["killed"] and result["artefact"]["what_else_changed"]


def test_without_a_sandbox_a_variation_is_stopped_before_it_touches_anything(make_repo, tmp_path):
    repo, victim = sweeper(make_repo, tmp_path, "off")
    result = repo.verify()
    assert victim.exists() and (result["decision"], result["artefact"]["sandbox"]) == ("merge", "none")


@needs_bubblewrap
def test_with_all_the_tests_themselves_are_confined(make_repo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        repo = make_repo({**SHOP, "stayhand.toml": "[verify]\nsandbox = 'all'\n"})
        repo.append(
            TESTS,
            f"""
            def test_confined():
                import pytest, socket
                with pytest.raises(OSError):
                    socket.create_connection({server.getsockname()!r})
                with pytest.raises(OSError):
                    open({str(repo.path / "written")!r}, "w")
            """,
        )
        repo.fix()
        result = repo.verify()
    assert outcome(result) == ("merge", set()) and result["artefact"]["sandbox"] == "all"


def test_all_refuses_where_there_is_no_bubblewrap(make_repo, tmp_path, monkeypatch):
    repo = make_repo({**SHOP, "stayhand.toml": "[verify]\nsandbox = 'all'\n"})
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StayhandError, match="Install it") as caught:
        repo.verify()
    assert caught.value.code == "NO_SANDBOX"


def test_the_cache_follows_the_trees_the_environment_and_the_policy(shop, tmp_path, monkeypatch):
    log, library = tmp_path / "log", tmp_path / "library" / "rates.py"
    library.parent.mkdir()
    library.write_text("FEE = 5\n")
    monkeypatch.setenv("PYTHONPATH", str(library.parent))
    shop.append(TESTS, f"def test_logged():\n    import rates\n    open({str(log)!r}, 'a').write('x')\n")
    shop.commit()
    shop.append(TESTS, "def test_one():\n    assert shipping(1) == 5\n")

    def runs(**options):
        """Whether the result was kept whole, and whether the baseline's suite ran."""
        log.write_text("")
        result = shop.verify(**options)
        assert result["decision"] == "merge"
        return result["artefact"]["cached"], bool(log.read_text())

    assert [runs(), runs(), runs(cache=False)] == [(False, True), (True, False), (False, True)]
    shop.append(TESTS, "def test_two():\n    assert shipping(2) == 5\n")
    assert runs() == (False, False)
    library.write_text("FEE = 66\n")
    assert runs() == (False, True)
    monkeypatch.setenv("STAYHAND_STRENGTH_FLOOR", "1")
    assert runs() == (False, True)
    shop.break_discount()
    assert shop.verify()["decision"] == "block"
