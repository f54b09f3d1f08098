"""How `stayhand verify` judges real commits, and what it costs beside one plain run of the tests.

    python -m bench.verify REPO COMMIT... [REPO COMMIT...]... [--peer PROGRAM]

Each REPO is a clean scratch clone: with pytest and the project installed in its `.venv`, or with Vitest or Jest in its
`node_modules`. Each commit is checked out there and left as an uncommitted patch on its parent; the clone is put back
afterwards. The peer is adversary-gate-mcp for pytest, and StrykerJS, with its plugins beside it, for the other two.
"""

from __future__ import annotations

import argparse
import ast
import asyncio
import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench import stryker
from bench.report import STAYHAND, Figure, show
from stayhand.verify.git import Repository
from stayhand.verify.run import keeper
from stayhand.verify.runners.pytest import interpreter

# The plain run keeps its bytecode, as it does for a person who runs the tests often.
_ENV = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and not name.startswith("STAYHAND_")
}


class Cost(NamedTuple):
    wall: float
    cpu: float


class Row(NamedTuple):
    result: dict[str, Any]
    wall: float  # Both as multiples of one plain run.
    cpu: float
    again: float | None = None  # CPU for the same tree again,
    added: float | None = None  # and after one added test.


class Race(NamedTuple):
    """One patch to a Vitest or Jest project. StrykerJS has a cost only if it gave a score."""

    row: Row
    stryker: Cost | None  # As multiples of one plain run.


def _descendants_cpu() -> float:
    # A process is counted once it has been waited for, and orphans come to this one.
    keeper.end_descendants()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _machine_cpu() -> float:
    """It includes processes that end with their sandbox, for which nobody waits."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


class Method(NamedTuple):
    peer: str | None
    rounds: int
    repeats: bool
    cpu: Callable[[], float]

    def timed(self, action: Callable[[], Any]) -> tuple[Any, Cost]:
        cpu, start = self.cpu(), time.perf_counter()
        value = action()
        return value, Cost(time.perf_counter() - start, self.cpu() - cpu)


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _ratios(cost: Cost, floor: Cost) -> Cost:
    return Cost(cost.wall / floor.wall, cost.cpu / floor.cpu)


@contextmanager
def _as_patch(repository: Repository, commit: str) -> Iterator[None]:
    if repository.text("status", "--porcelain"):
        raise SystemExit(f"{repository.top} has uncommitted changes. Give a clean scratch clone.")
    home = repository.text("branch", "--show-current") or repository.commit("HEAD")
    commit = repository.commit(commit)
    repository.text("checkout", "--quiet", "--detach", commit)
    repository.text("reset", "--quiet", f"{commit}^")
    try:
        yield
    finally:
        repository.text("reset", "--quiet", "--hard", commit)
        repository.text("checkout", "--quiet", home)


def _ours(repository: Repository, python: str | None = None, home: str | None = None) -> dict[str, Any]:
    """With a cache only if it is given a home."""
    command = [
        STAYHAND,
        "verify",
        repository.top,
        *(["--python", python] if python else []),
        "--json",
        *([] if home else ["--no-cache"]),
    ]
    env = _ENV | {"STAYHAND_HOME": home} if home else _ENV
    result: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, env=env).stdout)
    if "error" in result:
        raise SystemExit(result["error"]["message"])
    return result


def _add_test(repository: Repository, result: dict[str, Any]) -> bool:
    """Copy one of the patch's own tests under a new name."""
    for claim in (claim for claim in result["claims"] if claim["oracle"] == "patch"):
        file = Path(repository.top, claim["test_path"])
        name = claim["test_id"].partition("[")[0].rpartition("::")[2]
        lines = file.read_text().splitlines(keepends=True) if file.suffix == ".py" else []
        for node in ast.walk(ast.parse("".join(lines))):
            if getattr(node, "name", None) == name:
                first = min(part.lineno for part in (node, *node.decorator_list))
                twin = "".join(lines[first - 1 : node.end_lineno]).replace(
                    f"def {name}(", f"def {name}_again("
                )
                file.write_text("".join([*lines[: node.end_lineno], "\n", twin, *lines[node.end_lineno :]]))
                return True
    return False


def _repeats(repository: Repository, python: str, method: Method) -> list[Cost]:
    """What the same tree costs a second time, and then the tree with one more test."""
    with tempfile.TemporaryDirectory() as home:
        result = _ours(repository, python, home)
        costs = [method.timed(lambda: _ours(repository, python, home))[1]]
        if result["mergeable"] and _add_test(repository, result):
            costs.append(method.timed(lambda: _ours(repository, python, home))[1])
    return costs


async def _theirs(server: str, repository: Repository, python: str) -> dict[str, Any]:
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client

    env = _ENV | {"ADVERSARY_GATE_BASE_REF": repository.commit("HEAD"), "ADVERSARY_GATE_PYTHON": python}
    async with (
        stdio_client(StdioServerParameters(command=server, env=env)) as streams,
        ClientSession(*streams) as session,
    ):
        await session.initialize()
        answer: Any = await session.call_tool("verify_repo", {"repo": repository.top})
    result: dict[str, Any] = json.loads(answer.content[0].text)
    return result


def _tried(result: dict[str, Any]) -> int:
    return int(result["artefact"]["mutants"]["tried"])


def _line(repository: Repository, commit: str, tool: str, outcome: str, ratios: Cost, floor: Cost) -> str:
    return (
        f"{Path(repository.top).name:<22}{commit[:8]:<10}{tool:<16}{outcome:<66}"
        f"{ratios.wall:5.1f}x of {floor.wall:.2f} s, {ratios.cpu:5.1f}x CPU of {floor.cpu:.2f} s"
    )


def _print_row(repository: Repository, commit: str, tool: str, row: Row, floor: Cost) -> None:
    result = row.result
    coverage, strength = (
        "-" if result.get(key) is None else f"{result[key]:.0%}"
        for key in ("diff_coverage", "suite_strength")
    )
    outcome = (
        f"{result['decision']:<14}{'proven' if result.get('fix_proven') else '-':<8}"
        f"coverage {coverage:>4}  strength {strength:>4}"
    )
    if tool == "stayhand":
        outcome += f" of {_tried(result)}"
    later = (("again", row.again), ("added", row.added))
    print(
        _line(repository, commit, tool, outcome, Cost(row.wall, row.cpu), floor)
        + "".join(f", {name} {ratio:.2f}x" for name, ratio in later if ratio),
        flush=True,
    )
    if not result["mergeable"]:
        print(f"    {result['reason'][:700]}", flush=True)


def _measure(repository: Repository, commit: str, method: Method) -> dict[str, Row]:
    python, timed = interpreter.find(None, [repository.top]), method.timed

    def plain() -> None:
        subprocess.run([python, "-m", "pytest", "-q"], cwd=repository.top, env=_ENV, capture_output=True)

    with _as_patch(repository, commit):
        plain()
        turns = [(timed(plain)[1], *timed(lambda: _ours(repository, python))) for _ in range(method.rounds)]
        floor = _median([turn[0] for turn in turns])
        costs = _repeats(repository, python, method) if method.repeats else []
        ratios = _ratios(_median([turn[2] for turn in turns]), floor)
        rows = {"stayhand": Row(turns[-1][1], *ratios, *(cost.cpu / floor.cpu for cost in costs))}
        if peer := method.peer:
            result, cost = timed(lambda: asyncio.run(_theirs(peer, repository, python)))
            rows["adversary-gate"] = Row(result, *_ratios(cost, floor))
    for tool, row in rows.items():
        _print_row(repository, commit, tool, row, floor)
    return rows


def _race(repository: Repository, commit: str, project: list[stryker.Package], method: Method) -> Race:
    plain, ours, theirs = [], [], []
    with _as_patch(repository, commit):
        stryker.run_tests(project, _ENV)  # It fills the runner's cache.
        for _ in range(method.rounds):
            plain.append(method.timed(partial(stryker.run_tests, project, _ENV))[1])
            result, cost = method.timed(partial(_ours, repository))
            ours.append(cost)
            # A patch that is blocked before its mutants would win the race unfairly.
            if method.peer and _tried(result):
                score, cost = method.timed(partial(stryker.mutate, method.peer, project, result, _ENV))
                theirs.append(cost)
    floor = _median(plain)
    row = Row(result, *_ratios(_median(ours), floor))
    _print_row(repository, commit, "stayhand", row, floor)
    if not theirs:
        return Race(row, None)
    ratios = _ratios(_median(theirs), floor)
    outcome = f"failed: {score.failure[:56]}" if score.failure else f"killed {score.killed} of {score.tried}"
    print(_line(repository, commit, "StrykerJS", outcome, ratios, floor), flush=True)
    return Race(row, None if score.failure else ratios)


def _spread(what: str, ratios: list[float], at_most: float | None = None) -> Figure:
    detail = f"{min(ratios):.1f} to {max(ratios):.1f}, of {len(ratios)}"
    return Figure(what, statistics.median(ratios), "x", detail, at_most)


def _race_figures(races: list[Race]) -> Iterator[Figure]:
    yield from _figures("stayhand", [race.row for race in races], at_most=8)
    if whole := [race.row for race in races if _tried(race.row.result)]:
        yield _spread("  only those with mutants, median time", [row.wall for row in whole], 8)
        yield _spread("  only those with mutants, median CPU", [row.cpu for row in whole], 8)
    if scored := [(race.row, race.stryker) for race in races if race.stryker]:
        for name, part in (("time", "wall"), ("CPU", "cpu")):
            pairs = [(getattr(ours, part), getattr(theirs, part)) for ours, theirs in scored]
            yield _spread(f"StrykerJS / one test run, median {name}", [theirs for _, theirs in pairs])
            yield _spread(
                f"stayhand / StrykerJS, median {name}", [ours / theirs for ours, theirs in pairs], 1
            )


def _figures(tool: str, rows: list[Row], at_most: float = 3.5) -> list[Figure]:
    ours = tool == "stayhand"
    proven = sum(bool(row.result["mergeable"] and row.result.get("fix_proven")) for row in rows)
    blocked = sum(row.result["decision"] == "block" for row in rows)
    return [
        Figure(f"{tool}: merged", sum(row.result["mergeable"] for row in rows), "", f"of {len(rows)}"),
        Figure(f"{tool}: merged with fix_proven", proven, "", f"of {len(rows)}"),
        Figure(f"{tool}: blocked", blocked, "", f"of {len(rows)}"),
        *(
            _spread(f"{tool}: verify / one test run, median {name}", ratios, most if ours else None)
            for name, ratios, most in (
                ("time", [row.wall for row in rows], at_most),
                ("CPU", [row.cpu for row in rows], at_most),
                ("CPU, the same tree again", [row.again for row in rows if row.again], 0.5),
                ("CPU, after one added test", [row.added for row in rows if row.added], 1.5),
            )
            if ratios
        ),
    ]


def main(args: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="REPO COMMIT")
    parser.add_argument("--peer", help="The adversary-gate-mcp or stryker program, for the same patches.")
    parser.add_argument("--rounds", type=int, default=3, help="Timed runs of each patch.")
    parser.add_argument(
        "--repeats", action="store_true", help="Also time pytest's later runs, with the cache."
    )
    parser.add_argument(
        "--idle", action="store_true", help="Nothing else runs, so count the machine's CPU time."
    )
    options = parser.parse_args(args)
    if not options.cases:
        print("verify: not measured. It needs real repositories: see `python -m bench.verify --help`.")
        return
    keeper.adopt_orphans()
    peer = options.peer and os.path.abspath(shutil.which(options.peer) or options.peer)
    method = Method(peer, options.rounds, options.repeats, _machine_cpu if options.idle else _descendants_cpu)
    rows: dict[str, list[Row]] = {}
    races: list[Race] = []
    repository = Repository(options.cases[0])
    for word in options.cases:
        if os.path.isdir(word):
            repository = Repository(word)
        elif project := stryker.packages(repository):
            races.append(_race(repository, word, project, method))
        else:
            for tool, row in _measure(repository, word, method).items():
                rows.setdefault(tool, []).append(row)
    show(figure for tool, measured in rows.items() for figure in _figures(tool, measured))
    if races:
        print("Vitest and Jest:")
        show(_race_figures(races))


if __name__ == "__main__":
    main()
