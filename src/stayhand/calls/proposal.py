"""What the defaults would have asked while they were only observing, and the config that would have been quiet."""

import json
from collections import Counter
from collections.abc import Iterable
from glob import escape
from typing import TypedDict

from stayhand.record.events import Event


class Proposal(TypedDict):
    wouldAsk: int  # calls
    config: str  # TOML, to add to stayhand.toml


def propose(started: Iterable[Event]) -> Proposal:
    """`started`: the events of calls that ran."""
    calls: Counter[str] = Counter()
    remedies: dict[str, set[str]] = {}
    rules: dict[str, set[str]] = {}
    for data in (event["data"] for event in started):
        if asked := [each for each in data.get("observed", ()) if "remedy" in each]:
            tool = f"{data['server']}/{data['tool']}" if data["server"] else data["tool"]
            calls[tool] += 1
            remedies.setdefault(tool, set()).update(each["remedy"] for each in asked)
            rules.setdefault(tool, set()).update(each["rule"] for each in asked)
    entries = (
        f"# {count:,} would have asked: {', '.join(sorted(rules[tool]))}.\n{_entry(tool, remedies[tool])}"
        for tool, count in calls.most_common()
    )
    return {"wouldAsk": calls.total(), "config": "\n".join(entries)}


def _entry(tool: str, remedies: set[str]) -> str:
    name = json.dumps(escape(tool), ensure_ascii=False)  # a server chose it, so it must not be a pattern
    if remedies == {"local"}:
        return f'# Only if what it does stays here and can be taken back.\n[tools.{name}]\nstake = "local"\n'
    rule = ["[[rule]]", f"tool = {name}", 'decision = "allow"']
    if "review" in remedies:
        warning = (
            "# A stranger may have chosen some of these, or work may have been lost. Read the log first."
        )
        return "\n".join([warning, *(f"# {line}" for line in rule), ""])
    warning = "# This allows whatever a stranger chooses too. Answering with `--scope tool` does not."
    return "\n".join([warning, *rule, ""])
