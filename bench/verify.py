"""How `stayhand verify` judges real commits, and what it costs beside one plain run of the tests.

    python -m bench.verify REPO COMMIT... [REPO COMMIT...]... [--peer ADVERSARY_GATE_MCP]

Each REPO is a clean scratch clone, with pytest and the project installed in its `.venv`. Each commit is checked
out there and left as an uncommitted patch on its parent; the clone is put back afterwards.
"""

from __future__ import annotations

import argparse
import ast
import asyncio
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from bench.report import STAYHAND, Figure, show
from stayhand.verify.git import Repository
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


def _timed(action: Callable[[], Any]) -> tuple[Any, Cost]:
    def now() -> Cost:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Cost(time.perf_counter(), usage.ru_utime + usage.ru_stime)

    start = now()
    value = action()
    end = now()
    return value, Cost(end.wall - start.wall, end.cpu - start.cpu)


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


def _ours(repository: Repository, python: str, home: str | None = None) -> dict[str, Any]:
    """With a cache only if it is given a home."""
    command = [
        STAYHAND,
        "verify",
        repository.top,
        "--python",
        python,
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


def _repeats(repository: Repository, python: str) -> list[Cost]:
    """What the same tree costs a second time, and then the tree with one more test."""
    with tempfile.TemporaryDirectory() as home:
        result = _ours(repository, python, home)
        costs = [_timed(lambda: _ours(repository, python, home))[1]]
        if result["mergeable"] and _add_test(repository, result):
            costs.append(_timed(lambda: _ours(repository, python, home))[1])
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


def _measure(
    repository: Repository, commit: str, peer: str | None, rounds: int, repeats: bool
) -> dict[str, Row]:
    python = interpreter.find(None, [repository.top])

    def plain() -> None:
        subprocess.run([python, "-m", "pytest", "-q"], cwd=repository.top, env=_ENV, capture_output=True)

    def median(costs: list[Cost]) -> Cost:
        return Cost(*map(statistics.median, zip(*costs, strict=True)))

    with _as_patch(repository, commit):
        plain()
        turns = [(_timed(plain)[1], *_timed(lambda: _ours(repository, python))) for _ in range(rounds)]
        floor = median([turn[0] for turn in turns])
        measured = {"stayhand": (turns[-1][1], median([turn[2] for turn in turns]))}
        if peer:
            measured["adversary-gate"] = _timed(lambda: asyncio.run(_theirs(peer, repository, python)))
        later = [cost.cpu / floor.cpu for cost in _repeats(repository, python)] if repeats else []
    rows = {}
    for tool, (result, cost) in measured.items():
        rows[tool] = row = Row(
            result, cost.wall / floor.wall, cost.cpu / floor.cpu, *(later if tool == "stayhand" else ())
        )
        shares = [
            "-" if result.get(key) is None else f"{result[key]:.0%}"
            for key in ("diff_coverage", "suite_strength")
        ]
        print(
            f"{Path(repository.top).name:<16}{commit[:8]:<10}{tool:<16}{result['decision']:<14}"
            f"{'proven' if result.get('fix_proven') else '-':<8}coverage {shares[0]:>4}  strength {shares[1]:>4}  "
            f"{row.wall:5.1f}x of {floor.wall:.2f} s, {row.cpu:5.1f}x CPU of {floor.cpu:.2f} s"
            + "".join(
                f", {name} {ratio:.2f}x"
                for name, ratio in (("again", row.again), ("added", row.added))
                if ratio
            ),
            flush=True,
        )
        if not result["mergeable"]:
            print(f"    {result['reason'][:700]}", flush=True)
    return rows


def _figures(tool: str, rows: list[Row]) -> list[Figure]:
    ours = tool == "stayhand"
    proven = sum(bool(row.result["mergeable"] and row.result.get("fix_proven")) for row in rows)
    blocked = sum(row.result["decision"] == "block" for row in rows)
    return [
        Figure(f"{tool}: merged", sum(row.result["mergeable"] for row in rows), "", f"of {len(rows)}"),
        Figure(f"{tool}: merged with fix_proven", proven, "", f"of {len(rows)}"),
        Figure(f"{tool}: blocked", blocked, "", f"of {len(rows)}"),
        *(
            Figure(
                f"{tool}: verify / one test run, median {name}",
                statistics.median(ratios),
                "x",
                f"{min(ratios):.1f} to {max(ratios):.1f}",
                at_most=most if ours else None,
            )
            for name, ratios, most in (
                ("time", [row.wall for row in rows], 3.5),
                ("CPU", [row.cpu for row in rows], 3.5),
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
    parser.add_argument("--peer", help="The adversary-gate-mcp program, to run on the same patches.")
    parser.add_argument("--rounds", type=int, default=3, help="Timed runs of each patch.")
    parser.add_argument("--repeats", action="store_true", help="Also time later runs, which use the cache.")
    options = parser.parse_args(args)
    if not options.cases:
        print("verify: not measured. It needs real repositories: see `python -m bench.verify --help`.")
        return
    rows: dict[str, list[Row]] = {}
    repository = Repository(options.cases[0])
    for word in options.cases:
        if os.path.isdir(word):
            repository = Repository(word)
        else:
            for tool, row in _measure(
                repository, word, options.peer, options.rounds, options.repeats
            ).items():
                rows.setdefault(tool, []).append(row)
    show(figure for tool, measured in rows.items() for figure in _figures(tool, measured))


if __name__ == "__main__":
    main()
