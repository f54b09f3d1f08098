"""What is done with each kind of event. A method returns the reason to hold the agent back, or None."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress

from stayhand.calls import flow
from stayhand.calls.protocol import RunSpec
from stayhand.coding.describe import CodingCall, note_prompt
from stayhand.coding.notes import Notes
from stayhand.coding.site import Site, lineage
from stayhand.core import places
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.values import Json, check_name
from stayhand.hosts import AGENT_SHELLS
from stayhand.hosts.event import Event
from stayhand.project import Project
from stayhand.record.actors import check_agent_name

# Gemini CLI and Cursor hand a stop's reason back as a prompt. This is how it is told from the person's.
SIGNATURE = "Stayhand:"
# Prompts that a host makes up from a background task's output or another agent's message.
_RELAYED = (SIGNATURE, "<task-notification>", "<teammate-message", "<channel", "<hook_prompt")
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
            self.described = self._afresh()
            self.described.call["op"] = self.call["op"]
        self.described.judge(self.gate, lambda: self._project.config().trust)
        self.call.update(self.described.call)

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

    def _look_around(self) -> Site:
        site = Site(self._root, self._folder, Notes(self._run))
        site.shell_variables = {name: "1" for name, agent in AGENT_SHELLS.items() if agent == self._host}
        return site

    def handle(self) -> str | None:
        try:
            reason: str | None = getattr(self, f"_{self._event.kind}")()
        finally:
            self._project.leave()
        return reason

    @property
    def _spec(self) -> RunSpec:
        return {"id": self._run, "agent": self._agent}

    def _prompt(self) -> None:
        prompt = self._event.prompt
        if prompt.lstrip().startswith(_RELAYED):
            self._project.gate.saw(self._spec, prompt, "host")
        else:
            self._project.gate.open_run(self._spec | {"prompt": prompt})
            self._site.notes.put(["reminded"], "")
            note_prompt(self._site, prompt)

    def _before(self) -> str | None:
        return self._admit(self._describe())

    def _seen(self) -> str | None:
        described = self._describe()
        return self._admit(described) or self._report(described)

    def _after(self) -> str | None:
        return self._report(self._describe())

    def _end(self) -> None:
        self._project.gate.end_run(self._spec)
        self._site.notes.sweep()

    def _describe(self) -> CodingCall:
        event, site = self._event, self._site
        server, route = event.server, ""
        if server is not None:
            from stayhand.doors.hooks.servers import identify

            # Some of Cursor's events name the tool alone.
            called = server or site.notes.get(f"server of {event.tool}") or "mcp"
            server, route = identify(
                self._host, called, [event.start or site.worktree, site.root, site.folder]
            )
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
            return None
        return ruling["message"] + (self._parking(ruling["requestId"]) if ruling["status"] == "wait" else "")

    def _parking(self, request: str) -> str:
        with suppress(StayhandError):  # the call is pending whether or not the board can be reached
            for task in self._project.tasks.park(self._agent, self._run, request, self._site.worktree):
                return " " + _PARK.format(task=task, request=request)
        return ""

    def _report(self, described: CodingCall) -> str | None:
        from stayhand.doors.hooks import results

        event = self._event
        described.ended()
        if event.server is None or described.kind == "own" or not described.is_labelled:
            outcome = results.of_builtin(event, labelled=described.is_labelled)
        else:
            outcome = results.of_server(event)
        try:
            self._project.gate.after(described.call, outcome)
        except Exception:
            described.went_unlabelled()
            raise
        if described.may_claim and event.error != "declined":
            self._project.tasks.bind(self._agent, self._run, self._site.worktree)
        return None

    def _stop(self) -> str | None:
        """Each task is brought up once in a stretch of held stops, and `MAX_REMINDERS` times for a prompt."""
        event, notes = self._event, self._site.notes
        told = notes.get("reminded").split()
        if event.aborted or (event.held and not told):  # it is another hook that holds the agent
            return None
        unproven = self._project.tasks.unproven(self._agent, self._run, self._site.worktree)
        due = [each for each in unproven if told.count(each["id"]) < (1 if event.held else MAX_REMINDERS)]
        if not due:
            return None
        notes.put(["reminded"], " ".join(told + [each["id"] for each in due]))
        return f"{SIGNATURE} " + "\n\n".join(map(_reminder, due))


def _reminder(task: Json) -> str:
    id, request = task["id"], task["waitsOn"]
    way_out = (
        _PARK.format(task=id, request=request)
        if request
        else f"If you cannot finish, say why with `stayhand task move {id} block --reason TEXT`."
    )
    return f"{task['missing']}\n{way_out}"
