"""What add, ready and guard cost on a large board, and the memory of `record verify` there.

python -m bench.tasks [--tasks 100000] [--events 1000000]
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.report import STAYHAND, Figure, bare_python, command, medians, ratio, scratch, show
from stayhand import Project
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import editing, moves
from stayhand.tasks.context import BoardContext

# Limits that are in force, so that every add pays for its check.
CONFIG = '[limits]\nmode = "enforce"\nmax_pending = 10000000\nmax_children = 1000000\nmax_depth = 10\n'
AGENT = Actor("builder", run="one long run")  # the worst case for `guard`, whose focus tallies the run
FAMILY = 20
RUNS_PER_FAMILY = 4
_FAMILIES_PER_COMMIT = 100


def fill(project: Project, tasks: int, events: int) -> None:
    """Real tasks and signed events, in large transactions. Most of the events belong to no task."""
    context = BoardContext(
        project.root, project.store, project.ledger, project.inbox, project.config, project.actor
    )
    chance, families = random.Random(0), tasks // FAMILY
    for first in range(0, families, _FAMILIES_PER_COMMIT):
        with project.store.write(durable=False) as tx:
            for number in range(first, min(first + _FAMILIES_PER_COMMIT, families)):
                _family(context, tx, chance)
                for place in range(RUNS_PER_FAMILY):
                    runs.ensure(tx, context.ledger, Actor("another-agent", run=f"run {number}.{place}"))
                while tx.head.seq < events * (number + 1) // families:
                    context.ledger.append(
                        tx, AGENT, "call.started", f"op_{tx.head.seq:024x}", {"tool": "read_file"}
                    )


def _family(context: BoardContext, tx: Tx, chance: random.Random) -> None:
    """A parent and its children: half of them done, and some of the others waiting for a sibling."""
    parent = last = editing.add(context, tx, AGENT, {"title": "A feature"}, draft=False, has_shell=True)
    for place in range(1, FAMILY):
        columns = {
            "title": f"Step {place} of the feature",
            "parent": parent.id,
            "priority": chance.randrange(5),
            "labels": (f"area-{chance.randrange(50)}",),
            "blockers": (last.id,) if place % 3 == 0 else (),
        }
        last = editing.add(context, tx, AGENT, columns, draft=False, has_shell=True)
        for action in ("start", "complete") if place <= FAMILY // 2 else ():
            last = moves.apply(context, tx, AGENT, last, action, {"note": "Done"}, moves.Site())


def _calls(project: Project) -> dict[str, Callable[[], object]]:
    id = project.tasks.add("The one that is asked about", labels=["area-7"], priority=9, actor=AGENT)["id"]
    return {
        "add": lambda: project.tasks.add("Another", parent=id, actor=AGENT),
        "ready": lambda: project.tasks.ready(limit=1),
        "ready --label": lambda: project.tasks.ready(limit=1, label="area-7"),
        "guard": lambda: project.tasks.guard(id, "start", actor=AGENT),
    }


def _commands(project: Project) -> dict[str, Callable[[], object]]:
    id = project.tasks.add("The one that is asked about", actor=AGENT)["id"]
    lines = {"add": ["task", "add", "Another"], "ready": ["task", "ready"], "guard": ["guard", id, "start"]}
    options = ["--json", "--which", "builder", "--project", project.root]
    return {name: command([STAYHAND, *line, *options]) for name, line in lines.items()}


def _speed(large: Project, empty: Project) -> Iterator[Figure]:
    on_large, on_empty = _calls(large), _calls(empty)
    for name in reversed(
        on_large
    ):  # adding comes last, so that the empty store is still empty for the others
        full, fresh = medians(on_large[name], on_empty[name], rounds=100)
        yield ratio(f"{name} in Python, large / empty store", full, fresh, 2)
    on_large, on_empty = _commands(large), _commands(empty)
    for name in on_large:
        full, fresh, bare = medians(on_large[name], on_empty[name], bare_python, rounds=15)
        yield ratio(f"{name} command, large / empty store", full, fresh, 2)
        yield ratio(f"{name} command on the large store / bare Python", full, bare, 12)


def _audit(project: Project) -> Iterator[Figure]:
    # From a small process: a child's peak starts from the size of whatever forked it.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    line = [sys.executable, "-c", measure, STAYHAND, "record", "verify", "--json", "--project", project.root]
    report, peak = subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    seconds, events = time.perf_counter() - start, json.loads(report)["events"]
    megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
    yield Figure("record verify, peak memory", megabytes, "MB", f"{events:,} events", at_most=200)
    yield Figure("record verify, time", seconds, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    sizes = parser.parse_args()
    with scratch(CONFIG) as folder:
        os.mkdir(other := Path(folder.parent, "empty"))
        (other / "stayhand.toml").write_text(CONFIG)
        with Project(folder) as large, Project(other) as empty:
            fill(large, sizes.tasks, sizes.events)
            large.close()  # which folds the write-ahead log into the database
            show([Figure("tasks on the large store", sum(large.tasks.counts().values()), "")])
            show(_speed(large, empty))
            show(_audit(large))


if __name__ == "__main__":
    main()
