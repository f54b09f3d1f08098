"""`stayhand replay`: what a policy would have decided on recorded traces."""

from __future__ import annotations

import os
from collections import Counter
from itertools import chain
from typing import TYPE_CHECKING

import click

from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.doors.cli.base import Command, emit, project, say, table
from stayhand.hosts.transcripts import READERS

if TYPE_CHECKING:
    from stayhand.doors.hooks.rehearsal import Replayed


@click.command(cls=Command)
@click.argument("traces", nargs=-1, required=True)
@click.option(
    "--host", type=click.Choice(list(READERS)), help="The files are this coding agent's own transcripts."
)
@click.option(
    "--tools", metavar="TOOLS_JSON", help="An MCP tools/list result. Unlisted tools count as writes."
)
@click.option("--config", metavar="FILE", help="The policy to try. Default: the project's stayhand.toml.")
@click.option(
    "--which", metavar="NAME", default="replay", help="The agent's name, for rules that match on one."
)
def replay(
    traces: tuple[str, ...], host: str | None, tools: str | None, config: str | None, which: str
) -> None:
    """Try a policy on recorded traces. No tool runs, and nothing is written.

    TRACES is a JSON Lines file, plain or gzipped: {id, prompt, steps: [{tool, args, result}]} on each line.
    With --host they are transcripts, and it shows what the hook would have asked about or saved.
    The exit status is 0 if the files could be read, whatever was decided.

    \b
    Examples:
      stayhand replay runs.jsonl.gz --tools tools.json --config stricter.toml
      stayhand replay --host claude ~/.claude/projects/*/*.jsonl
    """
    from stayhand.calls import replay as replays
    from stayhand.core.config import load
    from stayhand.project import Project
    from stayhand.record.actors import check_agent_name

    check_agent_name(which)
    policy = project().config() if config is None else load(config)
    if host:
        from stayhand.doors.hooks.rehearsal import Rehearsal

        if tools:
            raise click.UsageError("--tools is for traces: a hook sees no tool's definition. Leave it out.")
        with Project.in_memory(policy) as scratch:
            rehearsal = Rehearsal(scratch, host, host if which == "replay" else which)
            emit(list(map(rehearsal.replay, traces)), _draw_transcripts)
        return
    definitions = {} if tools is None else replays.read_tools(tools)
    results = []
    for trace in chain.from_iterable(map(replays.read_traces, traces)):
        # A store for each, so that one trace's caps and writes do not count against the next.
        with Project.in_memory(policy) as scratch:
            results.append(replays.replay(scratch.local_gate(), trace, definitions, which))
    emit(results, lambda results: _draw(results, definitions))


def _draw(results: list[Json], definitions: Json) -> None:
    if not results:
        say("The file holds no traces.")
        return
    rows = [
        (trace["id"], place, step["tool"], step["decision"], _reasons(step))
        for trace in results
        for place, step in enumerate(trace["steps"], 1)
        if _reasons(step)
    ]
    table(("TRACE", "STEP", "TOOL", "DECISION", "WHY"), rows, "No step would have been stopped.")
    steps = Counter(step["decision"] for trace in results for step in trace["steps"])
    quiet = sum(all(step["decision"] == "allow" for step in trace["steps"]) for trace in results)
    say(
        f"\nTraces: {len(results)}, of which {quiet} ran without a stop. "
        f"Steps: {steps['allow']} allowed, {steps['ask']} asked, {steps['block']} blocked."
    )
    if unlisted := {step["tool"] for trace in results for step in trace["steps"]} - definitions.keys():
        names = visible(", ".join(sorted(unlisted)))
        say(f"Not in --tools, and unless the config says otherwise taken for writes: {names}")


def _draw_transcripts(results: list[Replayed]) -> None:
    rows: list[tuple[str, str, str, str]] = []
    for result in results:
        for step in result["steps"]:
            where = f"{os.path.basename(result['id'])}:{step['line']}"
            for check in step["checks"]:
                if (decision := check.get("observed", check["decision"])) != "allow":
                    what = ", ".join(step["atStake"].get(check["rule"], [step["tool"]]))
                    rows.append((check["rule"], decision, where, what[:100]))
            if step["saves"]:
                rows.append(("undo", "save", where, ", ".join(step["saves"])[:100]))
    rows.sort(key=lambda row: (row[1] == "save", row[0]))
    table(("RULE", "WOULD", "WHERE", "WHAT"), rows, "Nothing would have been asked or saved.")
    if rows:
        say(
            "\nBy rule: "
            + visible(", ".join(f"{rule} {count}" for rule, count in Counter(row[0] for row in rows).items()))
        )
    steps = Counter(step["decision"] for result in results for step in result["steps"])
    say(f"Calls: {steps.total()}. {steps['allow']} allowed, {steps['ask']} asked, {steps['block']} blocked.")
    for result in results:
        for problem in result["problems"]:
            say(f"{visible(result['id'])}: {problem}", fg="yellow")


def _reasons(step: Json) -> str:
    return ", ".join(
        f"{check['rule']} (would {check['observed']})" if "observed" in check else check["rule"]
        for check in step["checks"]
        if check.get("observed", check["decision"]) != "allow"
    )
