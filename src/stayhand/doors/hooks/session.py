"""What is done with each kind of event. A method returns the reason to hold the agent back, or None."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from stayhand.calls import flow
from stayhand.coding.describe import CodingCall, note_prompt, note_start
from stayhand.coding.notes import Notes
from stayhand.coding.site import Site, lineage
from stayhand.core import places
from stayhand.core.config import parse_toml
from stayhand.core.config_file import ConfigFile
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.values import Json, check_name
from stayhand.doors.hooks import unreported
from stayhand.hosts import AGENT_SHELLS, HOSTS
from stayhand.hosts.event import Event
from stayhand.project import Project
from stayhand.record.actors import check_agent_name

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, RunSpec
    from stayhand.coding.undo.shelf import Shelf

# Gemini CLI and Cursor hand a stop's reason back as a prompt. This is how it is told from the person's.
SIGNATURE = "Stayhand:"
# How hosts wrap a background task's output or another agent's message, to hand it on as a prompt.
_WRAPPERS = (
    *("<task-notification", "<teammate-message", "<agent-message", "<cross-session-message", "<channel"),
    *("<hook_prompt", "<system-reminder", "<system_notification", "<subagent_notification"),
    *("<local-command-stdout", "<bash-stdout"),
)
MAX_REMINDERS = 3
_PARK = (
    "If nobody is there to answer, park your task and claim another: "
    "`stayhand task park {task} --request {request}` (over MCP, `park_task`), then `stayhand task claim`. "
    "The answer puts it back in the queue. First set its changes aside on a branch, or they become part of "
    "the next task's patch."
)


class _HookedCall(flow.Door):
    """`afresh` describes the call again: a script or a link may change while a person is being asked."""

    def __init__(
        self, project: Project, described: CodingCall, afresh: Callable[[], CodingCall], deadline: float
    ) -> None:
        self.gate, self.call, self.described = project.gate, described.call, described
        self._project, self._afresh, self._deadline = project, afresh, deadline

    async def judge(self) -> None:
        if "checks" in self.call:
            self.described.stopped()
            self.described = self._afresh()
            self.described.call["op"] = self.call["op"]
        self.described.judge(self.gate, lambda: self._project.config().trust, self._shelf)
        self.call.update(self.described.call)

    def _shelf(self) -> Shelf:
        from stayhand.coding.undo.shelf import Shelf

        return Shelf(self._project.root, self._project.config())

    def patience(self) -> float:
        return self._deadline - time.monotonic()


class Session:
    def __init__(self, event: Event, host: str, project: str | None, deadline: float) -> None:
        """`deadline` is when to stop waiting for a person, by the monotonic clock."""
        self._event, self._host, self._deadline = event, host, deadline
        self._agent = check_agent_name(os.environ.get("STAYHAND_AGENT") or host)
        if not (run := event.session or os.environ.get("STAYHAND_RUN")):
            raise InputError("BAD_INPUT", "The hook's input names no session. Check the host in the command.")
        self._run = check_name(run, "session's id")
        folder = os.path.abspath(event.folder or event.start or ".")
        # Where the host started comes first, so that `cd` cannot take an agent out of its rules.
        starts = (next(filter(os.path.isdir, lineage(each)), "/") for each in (event.start, folder) if each)
        self._project = Project(project or next(filter(None, map(places.find_root, starts)), None))
        root = self._project.root
        if root == os.path.realpath(places.default_root()) or root == places.default_root():
            root = event.start or Site.checkout_of(folder) or folder
        self._root, self._folder = root, folder
        self._site = self._look_around()
        if isinstance(config := self._project.config, ConfigFile):
            config.parser = self._parse_config
        # Whether the model has read something that is not stored yet.
        self._unrecorded = event.kind == "after"

    def _parse_config(self, source: str) -> Json:
        """Loading the TOML parser is a tenth of a hook's time, so a run parses each text of the config once."""
        notes, fact = self._site.notes, f"config {source}"
        try:
            tables: Json = json.loads(notes.get(fact))
        except ValueError:
            tables = parse_toml(source)
            with suppress(OSError, TypeError):  # JSON has no dates
                notes.put([fact], json.dumps(tables))
        return tables

    def _look_around(self) -> Site:
        site = Site(self._root, self._folder, Notes(self._run))
        site.shell_variables = {name: "1" for name, agent in AGENT_SHELLS.items() if agent == self._host}
        site.blind_spots = HOSTS[self._host].blind_spots
        return site

    def handle(self) -> str | None:
        try:
            reason: str | None = getattr(self, f"_{self._event.kind}")()
        except BaseException:
            self.give_up()
            raise
        finally:
            self._project.leave()
        return reason

    def give_up(self) -> None:
        """The hook has failed, or run out of time."""
        if self._unrecorded:
            with suppress(StayhandError):  # the agent is about to be told
                self._project.gate.missed(self._run)

    @property
    def _spec(self) -> RunSpec:
        return {"id": self._run, "agent": self._agent}

    def _start(self) -> None:
        """A session is resumed, perhaps after a crash, so what it left open may have happened."""
        self._close_unreported(declined=False)
        self._site.notes.put(["start seen"])

    def _prompt(self) -> None:
        event, notes = self._event, self._site.notes
        note_start(self._site, self._run)
        typed, relayed = typed_part(event.prompt, notes)
        if relayed := relayed + event.relayed:
            self._unrecorded = True
            self._project.gate.saw(self._spec, relayed, "host")
            self._unrecorded = False
        if event.unseen:
            self._project.gate.missed(self._run)
        if "search" in HOSTS[self._host].blind_spots and not notes.get("may have searched"):
            self._project.gate.saw(self._spec, "The host's web search may have found any text.", "web")
            notes.put(["may have searched"])
        if typed or not relayed:
            # Declining a call ends the turn with no stop. So does a crash, which only a new start gives away.
            self._close_unreported(declined=bool(notes.get("start seen")))
            notes.put(["reminded"], "")
            self._trust(typed)

    def _trust(self, words: str) -> None:
        self._project.gate.open_run(self._spec | {"prompt": words})
        note_prompt(self._site, words)

    def _close_unreported(self, *, declined: bool) -> None:
        """`declined` says that the host has run without a break since those calls were let through."""
        from stayhand.doors.hooks import results
        from stayhand.recovery.outcome import NOT_STARTED

        certain = declined and "failures" not in HOSTS[self._host].blind_spots
        for op in unreported.give_up(self._site.notes):
            call: Call = {"op": op, "tool": "unreported", "args": {}, "agent": self._agent, "run": self._run}
            call |= {"detached": "tool", "declared": {"effect": "read"}}  # it has nothing to be traced
            self._project.gate.after(call, NOT_STARTED if certain else results.ABANDONED)

    def _before(self) -> str | None:
        return self._admit(self._describe())

    def _seen(self) -> str | None:
        described = self._describe()
        return self._admit(described) or self._report(described)

    def _after(self) -> str | None:
        described = self._describe()
        return None if unreported.is_echo(self._site.notes, self._event) else self._report(described)

    def _end(self) -> None:
        self._project.gate.end_run(self._spec)
        unreported.give_up(self._site.notes)
        self._site.notes.sweep()

    def _describe(self) -> CodingCall:
        event, site = self._event, self._site
        server, route = event.server, ""
        if server is not None:
            from stayhand.doors.hooks.servers import identify, part_name

            folders = [event.start or site.worktree, site.root, site.folder]
            if event.joined and (parts := part_name(self._host, event.joined, folders)):
                server, event.tool = parts
            # Some of Cursor's events name the tool alone.
            called = server or site.notes.get(f"server of {event.tool}") or "mcp"
            server, route = identify(self._host, called, folders, event.scope)
            if self._host == "cursor" and event.server:
                site.notes.put([f"server of {event.tool}"], check_name(server, "server's name"))
        return CodingCall(site, self._agent, self._run, event.tool, event.args, server, route)

    def _describe_afresh(self) -> CodingCall:
        self._site = self._look_around()
        return self._describe()

    def _admit(self, described: CodingCall) -> str | None:
        door = _HookedCall(self._project, described, self._describe_afresh, self._deadline)
        ruling = flow.drive(flow.admit(door))
        if ruling["status"] == "run":
            door.described.allowed()
            self._note_admitted(ruling["op"])
            return None
        door.described.stopped()
        unreported.refused(self._site.notes, self._event)
        return ruling["message"] + (self._parking(ruling["requestId"]) if ruling["status"] == "wait" else "")

    def _note_admitted(self, op: str) -> None:
        event, notes = self._event, self._site.notes
        unreported.opened(notes, event, op)
        # A wake-up, or a task for a subagent, may come back as a prompt with nothing to say whose it is.
        said = (event.args.get(name) for name in ("prompt", "message"))
        notes.put(f"said {words.strip()}" for words in said if isinstance(words, str) and words.strip())

    def _parking(self, request: str) -> str:
        with suppress(StayhandError):  # the call is pending whether or not the board can be reached
            for task in self._project.tasks.park(self._agent, self._run, request, self._site.worktree):
                return " " + _PARK.format(task=task, request=request)
        return ""

    def _report(self, described: CodingCall) -> str | None:
        from stayhand.doors.hooks import results

        event = self._event
        described.call["op"] = unreported.reported(self._site.notes, event) or described.call["op"]
        described.ended()
        if event.server is None or described.kind == "own" or not described.is_labelled:
            outcome = results.of_builtin(event, labelled=described.is_labelled)
        else:
            outcome = results.of_server(event)
        unshown = event.is_result_of(*HOSTS[self._host].unshown.split())
        if (event.unseen or unshown) and described.is_labelled:
            outcome = {**outcome, "unseen": True}
        self._unrecorded = described.is_labelled
        self._project.gate.after(described.call, outcome)
        self._unrecorded = False
        if event.prompt:
            self._trust(event.prompt)
        if described.may_claim and event.error != "declined":
            self._project.tasks.bind(self._agent, self._run, self._site.worktree)
        return None

    def _stop(self) -> str | None:
        """Each task is brought up once in a stretch of held stops, and `MAX_REMINDERS` times for a prompt."""
        event, notes = self._event, self._site.notes
        self._close_unreported(declined=not event.aborted)
        told = notes.get("reminded").split()
        if event.aborted or (event.held and not told):  # it is another hook that holds the agent
            return None
        from stayhand.tasks.glance import any_in_progress

        if not (self._project.server_url or any_in_progress(self._project.store)):
            return None
        unproven = self._project.tasks.unproven(self._agent, self._run, self._site.worktree)
        due = [each for each in unproven if told.count(each["id"]) < (1 if event.held else MAX_REMINDERS)]
        if not due:
            return None
        notes.put(["reminded"], " ".join(told + [each["id"] for each in due]))
        return f"{SIGNATURE} " + "\n\n".join(map(_reminder, due))


def typed_part(prompt: str, notes: Notes) -> tuple[str, str]:
    """The person's part, and the rest. Content can forge a wrapper's end, so all after its start is the rest."""
    if prompt.lstrip().startswith(SIGNATURE) or notes.get(f"said {prompt.strip()}"):
        return "", prompt
    lines = prompt.splitlines(keepends=True)
    cut = next((place for place, line in enumerate(lines) if line.lstrip().startswith(_WRAPPERS)), len(lines))
    return "".join(lines[:cut]).strip(), "".join(lines[cut:])


def _reminder(task: Json) -> str:
    id, request = task["id"], task["waitsOn"]
    way_out = (
        _PARK.format(task=id, request=request)
        if request
        else f"If you cannot finish, say why with `stayhand task move {id} block --reason TEXT`."
    )
    return f"{task['missing']}\n{way_out}"
