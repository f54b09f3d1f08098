"""`stayhand replay`: what a policy would have decided on recorded traces."""

from __future__ import annotations

from collections import Counter

import click

from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.doors.cli.base import Command, emit, project, say, table


@click.command(cls=Command)
@click.argument("traces")
@click.option(
    "--tools", metavar="TOOLS_JSON", help="An MCP tools/list result. Unlisted tools count as writes."
)
@click.option("--config", metavar="FILE", help="The policy to try. Default: the project's stayhand.toml.")
@click.option(
    "--which", metavar="NAME", default="replay", help="The agent's name, for rules that match on one."
)
def replay(traces: str, tools: str | None, config: str | None, which: str) -> None:
    """Try a policy on recorded traces. No tool runs, and nothing is written.

    TRACES is a JSON Lines file, plain or gzipped: {id, prompt, steps: [{tool, args, result}]} on each line.
    The exit status is 0 if the files could be read, whatever was decided.

    \b
    Example:
      stayhand replay runs.jsonl.gz --tools tools.json --config stricter.toml
    """
    from stayhand.calls import replay as replays
    from stayhand.core.config import load
    from stayhand.project import Project
    from stayhand.record.actors import check_agent_name

    check_agent_name(which)
    policy = project().config() if config is None else load(config)
    definitions = {} if tools is None else replays.read_tools(tools)
    results = []
    for trace in replays.read_traces(traces):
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


def _reasons(step: Json) -> str:
    return ", ".join(
        f"{check['rule']} (would {check['observed']})" if "observed" in check else check["rule"]
        for check in step["checks"]
        if check.get("observed", check["decision"]) != "allow"
    )
