"""`stayhand verify`: judge the working tree against a baseline by running the tests."""

from __future__ import annotations

import signal
import sys
import textwrap
from typing import TYPE_CHECKING

import click

from stayhand.core.text import visible
from stayhand.doors.cli.base import Command, emit, project_folders, say, wants_json
from stayhand.record.actors import local_actor, refuse_agent

if TYPE_CHECKING:
    from stayhand.core.values import Json
    from stayhand.verify.result import Verification

_STATUS = {"merge": 0, "block": 1, "inconclusive": 3}
_COLOURS = {"merge": "green", "block": "red", "inconclusive": "yellow", "+": "green", "-": "red"}


@click.command(cls=Command)
@click.argument("repo", required=False)
@click.option(
    "--base-ref", metavar="REF", help="The baseline, unless $STAYHAND_BASE_REF pins one. Default: HEAD."
)
@click.option(
    "--claim", "claims", metavar="NODE_ID", multiple=True, help="A test that must pass. Repeatable."
)
@click.option(
    "--test", "tests", metavar="PATH", multiple=True, help="Measure with these tests only. Repeatable."
)
@click.option(
    "--runner", metavar="NAME", help="pytest, vitest, jest, or one that [verify] names. Default: those found."
)
@click.option(
    "--python", metavar="EXE", help="The project's interpreter. Default: its .venv, or the active one."
)
@click.option(
    "--timeout-seconds", metavar="N", type=float, default=3600, help="The time limit. Default: 3600."
)
@click.option(
    "--may-change",
    metavar="NODE_ID",
    multiple=True,
    help="A test that may change. A person only. Repeatable.",
)
@click.option(
    "--hidden-test",
    "hidden_tests",
    metavar="FILE",
    multiple=True,
    help="Tests kept outside the worktree; only a count of failures is shown. Repeatable.",
)
@click.option("--no-cache", is_flag=True, help="Run everything afresh, and keep nothing.")
@click.option("--markdown", is_flag=True, help="Print a report for a pull request.")
@click.option(
    "--policy", is_flag=True, help="Show the floors and whether the baseline is pinned. Runs nothing."
)
def verify(
    repo: str | None,
    base_ref: str | None,
    claims: tuple[str, ...],
    tests: tuple[str, ...],
    runner: str | None,
    python: str | None,
    timeout_seconds: float,
    may_change: tuple[str, ...],
    hidden_tests: tuple[str, ...],
    no_cache: bool,
    markdown: bool,
    policy: bool,
) -> int:
    """Judge the working tree by running its tests: merge, block or inconclusive.

    REPO is any path in the git repository. Its tests really run, outside a sandbox unless [verify] has
    sandbox = "all".

    \b
    Example:
      stayhand verify --base-ref origin/main --claim tests/test_cart.py::test_total
    """
    from stayhand.verify import api, report

    repo = repo or next(iter(project_folders()), None)
    if policy:
        emit(api.gate_policy(repo, base_ref), _draw_policy)
        return 0
    if may_change:
        refuse_agent(local_actor(), "name the tests that may change")
    # Ends as Ctrl-C does, so that the temporary trees are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    result = api.verify(
        repo or ".",
        claims,
        tests,
        base_ref,
        timeout_seconds,
        python,
        _Progress(),
        may_change=may_change,
        hidden_tests=hidden_tests,
        cache=not no_cache,
        runner=runner,
    )
    emit(
        result.to_json(),
        lambda _: click.echo(report.markdown(result), nl=False) if markdown else _draw(result),
    )
    return _STATUS[result.decision]


class _Progress:
    """One line that is redrawn at a terminal; in a log, a line for each step."""

    def __init__(self) -> None:
        self.step = ""

    def __call__(self, done: float, message: str) -> None:
        step = message.partition(":")[0]
        if sys.stderr.isatty():
            click.echo("\r\033[K" + (f"{done:4.0%} {message}" if done < 1 else ""), nl=False, err=True)
        elif step != self.step and done < 1 and not wants_json():
            say(f"{step}...", err=True)
        self.step = step


def _wrapped(text: str, first: str = "") -> str:
    indent = " " * len(first)
    return textwrap.fill(
        visible(text),
        100,
        initial_indent=first,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _draw(result: Verification) -> None:
    from stayhand.verify import report

    say(result.decision.upper(), fg=_COLOURS[result.decision], bold=True)
    say(_wrapped(result.reason) + "\n")
    for name, value in report.measures(result):
        say(f"  {name:<12}{value}")
    if claims := report.notable_claims(result):
        say("\nClaims", bold=True)
        rows = [f"{claim.classification:<15}{visible(claim.node_id)}" for claim in claims[: report.MAX_ROWS]]
        for row in rows + report.more(len(claims)):
            say(f"  {row}")
    for title, lines in report.small_diffs(result):
        say("\n" + visible(title), bold=True)
        for line in lines:
            say("  " + visible(line.rstrip().expandtabs(4)), fg=_COLOURS.get(line[:1]))
    for title, lines in report.notes(result):
        say("\n" + title, bold=True)
        for line in lines:
            say(_wrapped(line, "  - "))
    if result.next_steps:
        say("\nNext steps", bold=True)
        for step in result.next_steps:
            say(_wrapped(step.why, "  - "))


def _draw_policy(policy: Json) -> None:
    pin = (
        "pinned by STAYHAND_BASE_REF"
        if policy["baseline_pinned"]
        else "not pinned: the caller may choose another"
    )
    say(f"Baseline        {visible(policy['baseline'])} ({pin})")
    say(f"Coverage floor  {policy['coverage_floor']:.0%} of the changed lines")
    say(
        f"Strength floor  {policy['strength_floor']:.0%} of their mutants (at most {policy['max_mutants']} are tried)"
    )
