"""What the hook would have said to the calls in a host's transcripts. Nothing runs, and nothing is written."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import TypedDict

from stayhand.coding import defaults
from stayhand.coding.describe import CodingCall, note_prompt
from stayhand.coding.notes import Notes
from stayhand.coding.site import Site, lineage
from stayhand.coding.undo.rebuildable import is_rebuildable_file, is_rebuildable_folder
from stayhand.core.errors import InputError
from stayhand.core.verdicts import Check, Decision
from stayhand.doors.hooks import results
from stayhand.doors.hooks.session import typed_part
from stayhand.hosts.event import Event
from stayhand.hosts.transcripts import Recorded, Transcript
from stayhand.project import Project
from stayhand.shell.effects import UNKNOWN, Effects


class Step(TypedDict):
    line: int
    tool: str
    decision: Decision
    checks: list[Check]
    atStake: dict[str, list[str]]
    saves: list[str]  # what undo would have looked at, and saved if there was no other copy


class Replayed(TypedDict):
    id: str
    steps: list[Step]
    problems: list[str]


class _PastNotes(Notes):
    def __init__(self, run: str) -> None:
        super().__init__(run)
        self._known = {}

    def _write(self, new: set[str], value: str) -> None:
        self._all().update(dict.fromkeys(new, value))


class _PastSite(Site):
    """The home and the branch are the transcript's. Files can only be seen as they are today."""

    is_past = True

    def __init__(self, root: str, folder: str, notes: Notes, branch: str) -> None:
        super().__init__(root, folder, notes)
        self._branch = branch
        if home := re.match(r"/(?:home|Users)/[^/]+", root):
            self.home = home[0]

    def branch(self, folder: str) -> str:
        return self._branch or UNKNOWN


class Rehearsal:
    """Each call is taken to have run, as it did. One that several files repeat is judged once."""

    def __init__(self, scratch: Project, host: str, agent: str) -> None:
        self._scratch, self._host, self._agent = scratch, host, agent
        self._sessions: dict[str, tuple[str, Notes]] = {}
        self._seen: set[tuple[str, str, str, int]] = set()

    def replay(self, path: str) -> Replayed:
        transcript = Transcript(self._host, path)
        steps = [step for each in transcript.events() if self._is_new(each) and (step := self._take(each))]
        return {"id": path, "steps": steps, "problems": transcript.problems}

    def _is_new(self, recorded: Recorded) -> bool:
        event, count = recorded.event, len(self._seen)
        self._seen.add((event.session, event.kind, recorded.id, hash(repr([event.prompt, event.args]))))
        return not recorded.id or len(self._seen) > count

    def _take(self, recorded: Recorded) -> Step | None:
        event, gate = recorded.event, self._scratch.gate
        folder = os.path.abspath(event.folder or ".")
        if event.session not in self._sessions:
            self._sessions[event.session] = Site.checkout_of(folder) or folder, _PastNotes(event.session)
        root, notes = self._sessions[event.session]
        site = _PastSite(root, folder, notes, recorded.branch)
        run = f"run-{list(self._sessions).index(event.session)}"
        if event.kind == "prompt":
            typed, relayed = typed_part(event.prompt, notes)
            if relayed:
                gate.saw({"id": run, "agent": self._agent}, relayed, "host")
            if typed:
                gate.open_run({"id": run, "agent": self._agent, "prompt": typed})
                note_prompt(site, typed)
            return None
        described = CodingCall(site, self._agent, run, event.tool, event.args, event.server)
        if event.kind == "before":
            return self._judge(described, recorded.line, site)
        self._report(described, event)
        return None

    def _judge(self, described: CodingCall, line: int, site: Site) -> Step:
        call, scratch = described.call, self._scratch
        tool = f"{call['server']}/{call['tool']}" if call["server"] else call["tool"]
        try:
            described.judge(scratch.gate, lambda: scratch.config().trust)
            verdict = scratch.gate.check(call)
        except InputError as error:
            refusal: Check = {"rule": "bad input", "decision": "block", "message": error.message}
            verdict = {"decision": "block", "checks": [refusal]}
        described.allowed()
        saves = [("undo", target) for target in _losing(described.effects, site)]
        return {
            "line": line,
            "tool": tool,
            **verdict,
            "atStake": call.get("atStake", {}),
            "saves": defaults.at_stake(saves).get("undo", []),
        }

    def _report(self, described: CodingCall, event: Event) -> None:
        with suppress(InputError):  # the call was refused for it already
            described.ended()
            labelled = described.is_labelled
            is_servers = event.server is not None and labelled
            outcome = results.of_server(event) if is_servers else results.of_builtin(event, labelled=labelled)
            self._scratch.gate.after(described.call, outcome)


def _losing(effects: Effects, site: Site) -> Iterator[str]:
    """The files that a call deletes or overwrites, and the repositories in which git throws work away."""
    for effect in effects.found:
        path = os.path.normpath(effect.target)
        if effect.kind.startswith(("git-discard", "git-clean", "git-drop")):
            yield path
        elif (
            effect.kind in ("delete", "overwrite") and site.is_inside(path) and not is_rebuildable_file(path)
        ):
            inside = takewhile(site.is_inside, lineage(path))
            if not any(is_rebuildable_folder(each, None) for each in inside):
                yield path
