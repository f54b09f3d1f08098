"""What the benchmarks share: a scratch project, timing side by side, and one table of figures."""

from __future__ import annotations

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

ROOT = Path(__file__).parent.parent
STAYHAND = str(Path(sys.executable).with_name("stayhand"))


class Figure(NamedTuple):
    """One measurement. With neither bound it is only reported."""

    what: str
    value: float
    unit: str
    detail: str = ""  # such as the two times behind a ratio
    at_most: float | None = None
    at_least: float | None = None


def ratio(what: str, seconds: float, floor_seconds: float, at_most: float | None = None) -> Figure:
    detail = f"{seconds * 1000:,.3f} ms / {floor_seconds * 1000:,.3f} ms"
    return Figure(what, seconds / floor_seconds, "x", detail, at_most)


def show(figures: Iterable[Figure]) -> None:
    for figure in figures:
        target = ""
        if figure.at_most is not None:
            target = f"<= {figure.at_most:g} {'met' if figure.value <= figure.at_most else 'MISSED'}"
        elif figure.at_least is not None:
            target = f">= {figure.at_least:g} {'met' if figure.value >= figure.at_least else 'MISSED'}"
        print(
            f"{figure.what:<58}{figure.value:>12,.2f} {figure.unit:<5} {target:<14}{figure.detail}",
            flush=True,
        )


def medians(*actions: Callable[[], object], rounds: int, batch: int = 1) -> list[float]:
    """Each action's median seconds. They take turns, so that a busy moment hits all alike."""
    times: list[list[float]] = [[] for _ in actions]
    for turn in range(rounds + 1):
        for action, taken in zip(actions, times, strict=True):
            for _ in range(batch):
                start = time.perf_counter()
                action()
                if turn:  # the first turn warms up
                    taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def add_comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--released", type=Path, metavar="VENV", help="An environment with a release, to measure beside this."
    )
    parser.add_argument("--rounds", type=int, default=1, help="Trials of each. The median one is shown.")


def in_turns(module: str, trial: Callable[[], object], options: argparse.Namespace) -> list[list[Any]]:
    """The results of today's code, and then of the release. The module takes a trial and prints one, as JSON."""
    pythons = [sys.executable, *([options.released.absolute() / "bin/python"] if options.released else [])]
    results: list[list[Any]] = [[] for _ in pythons]
    for _ in range(options.rounds):
        for python, own in zip(pythons, results, strict=True):
            said = subprocess.check_output([python, "-m", module, json.dumps(trial())], cwd=ROOT)
            own.append(json.loads(said))
    return results


def durable_commit(folder: Path) -> Callable[[], object]:
    """The floor: one row, synced to the same disk in the same journal mode."""
    db = sqlite3.connect(folder / "floor.db", isolation_level=None)
    db.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; CREATE TABLE t (x)"
    )

    def commit() -> None:
        db.execute("BEGIN IMMEDIATE")
        db.execute("INSERT INTO t VALUES (?)", ("x" * 200,))
        db.execute("COMMIT")

    return commit


def beside_commit(action: Callable[[], object], folder: Path) -> list[float]:
    """An action's median seconds, and the floor's. The count is fixed, as a new log's first 1,000 syncs are slower."""
    return medians(action, durable_commit(folder), rounds=40, batch=50)


def command(args: Sequence[str], stdin: bytes = b"") -> Callable[[], object]:
    """An action that runs a program to its end, and fails if the program does."""
    return lambda: subprocess.run(args, input=stdin, stdout=subprocess.DEVNULL, check=True)


bare_python = command([sys.executable, "-c", "pass"])


@contextmanager
def scratch(config: str = "") -> Iterator[Path]:
    """Work in a new project with a home of its own, whatever the caller's environment says."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("STAYHAND_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    before = os.getcwd()
    with tempfile.TemporaryDirectory(prefix="stayhand-bench-") as top:
        folder = Path(top, "project")
        folder.mkdir()
        (folder / "stayhand.toml").write_text(config)
        with patch.dict(os.environ, {**kept, "STAYHAND_HOME": os.path.join(top, "home")}, clear=True):
            os.chdir(folder)
            try:
                yield folder
            finally:
                os.chdir(before)
