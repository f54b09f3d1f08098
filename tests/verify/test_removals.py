"""Removed code that something still needs."""

import pytest

from stayhand.verify.runners.pytest.guest.removals import Losses
from stayhand.verify.runners.pytest.guest.statements import Source, compare

RATES = "RATE = 3\n\nclass Till:\n    def total(self):\n        return 1\n"


def losses(folder, new, user, old=RATES):
    files = {"pkg/user.py": user} | ({} if new is None else {"pkg/rates.py": new})
    (folder / "pkg").mkdir()
    for path, text in files.items():
        (folder / path).write_text(text)
    gone = [["pkg/rates.py", "pkg.rates"]] if new is None else []
    found = Losses({"tree": str(folder), "source_files": list(files), "gone_modules": gone})
    found.add("pkg/rates.py", *compare(Source(old.encode(), "old"), Source((new or "").encode(), "new")))
    return [loss["message"] for loss in found.still_needed()]


@pytest.mark.parametrize(
    "user, name",
    [
        ("from .rates import RATE", "RATE"),
        ("import pkg.rates\nprint(pkg.rates.RATE)", "RATE"),
        ("from . import rates\nprint(rates.RATE)", "RATE"),
        ("def f(till):\n    return till.total()", "total"),
        ("from other import RATE\ntotal = 1  # rates.RATE", None),
    ],
)
def test_a_removed_name(tmp_path, user, name):
    expected = [f"{name}, which pkg/user.py still names"] if name else []
    assert losses(tmp_path, "class Till:\n    pass\n", user) == expected


@pytest.mark.parametrize(
    "user", ["import pkg.rates", "from pkg import rates", "from . import rates", "from .rates import *"]
)
def test_a_removed_module(tmp_path, user):
    assert losses(tmp_path, None, user) == ["its place, and pkg/user.py still imports it"]


def test_a_name_that_its_own_file_still_reads(tmp_path):
    rest = "def f():\n    return os.sep\n"
    assert losses(tmp_path, rest, "", old="import os, re\n" + rest) == ["os, which pkg/rates.py still names"]


@pytest.mark.parametrize(
    "old", ["register(A)\n", "@app.route('/')\ndef home(): pass\n", "def __getattr__(name): pass\n"]
)
def test_what_acts_without_being_named(tmp_path, old):
    assert len(losses(tmp_path, "", "", old=old)) == 1
