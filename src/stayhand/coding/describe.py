"""A coding agent's tool call, in the gate's terms."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from stayhand.coding import defaults, tools
from stayhand.coding.site import Site
from stayhand.coding.undo.glance import began_ns, may_lose_work
from stayhand.core.errors import InputError
from stayhand.core.ids import ordered_id
from stayhand.core.values import Json
from stayhand.shell.effects import DELETES, WRITES, Effects, is_known

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, Gate
    from stayhand.coding.undo.saving import Saving
    from stayhand.coding.undo.shelf import Shelf

_READ_OUTSIDE = "read outside content"  # a note: the run has read something that is not from this machine
_READS = ("read", "fetch", "search", "output", "bookkeeping", "own")
_UNLABELLED = ("write", "patch", "delete", "bookkeeping")  # their results only repeat the agent's words
_TELLING = ("://", "curl", "wget", "http", "gh ", "glab ", "ssh ", "nc ", "stayhand")
_CLAIMING = ("claim_task", "task_transition")
_ORIGINS = {"read": "file", "fetch": "web", "search": "web", "own": "tasks"}


class CodingCall:
    """`server` is an MCP server's name. `route` says whether that is "proxied", Stayhand's "own", or neither."""

    def __init__(
        self,
        site: Site,
        agent: str,
        run: str,
        tool: str,
        args: Json,
        server: str | None = None,
        route: str = "",
    ) -> None:
        self._site = site
        kind = "own" if route == "own" else tools.kind_of(tool, server, args)
        if kind == "shell" and site.is_windows and "powershell" in site.blind_spots:
            kind = "foreign-shell"
        self.kind = kind
        self._args = args
        self.effects = Effects()
        self._facts: list[str] = []
        self._saving: Saving | None = None
        self._proxied = route == "proxied"
        self.call: Call = {
            "op": ordered_id("op"),
            "tool": tool,
            "server": server,
            "args": args if server else tools.essential(kind, args),
            "agent": agent,
            "run": run,
            # An edit that the host declined must not become an unknown outcome, whichever tool makes it.
            "detached": "builtin" if not server else "handoff" if route or kind else "tool",
        }
        if kind is not None:
            declared: Json = {"effect": "read" if kind in _READS else "write"}
            if not server or kind == "own":
                declared["origin"] = _ORIGINS.get(kind, "shell")
            if kind == "shell" and "command" in args:
                declared["target"] = ["command"]
            self.call["declared"] = declared

    def judge(self, gate: Gate, trust: Callable[[], Json], shelf: Callable[[], Shelf] | None = None) -> None:
        """Put the defaults' checks on the call. `trust` gives the config's table of that name.

        With a `shelf`, what the call would destroy is saved there, until `allowed` or `stopped`.
        """
        site = self._site
        effects = self.effects = tools.effects_of(self.kind, self.call["tool"], self._args, site)
        concerns = list(defaults.concerns(effects, site))
        if self.kind == "shell" and site.blind_spots & {"keys", "folder"}:
            from stayhand.coding import blind

            concerns += blind.concerns(effects, site, str(self._args))
        self._facts = defaults.facts(effects, site)
        if any((changes := _changes(effects, site)).values()):
            self.call["changes"] = changes
        if _involves_others(effects, site):
            from stayhand.coding.naming import Naming
            from stayhand.coding.strangers import Strangers

            naming = Naming(site, lambda values: gate.trace(self.call["run"], values), trust)
            strangers = Strangers(site, naming, effects, read_outside=bool(site.notes.get(_READ_OUTSIDE)))
            concerns += strangers.concerns()
            self._facts += strangers.facts
        began_ns(site.notes)
        if shelf and may_lose_work(effects) and all(defaults.RULES[rule][0] == "ask" for rule, _ in concerns):
            from stayhand.coding.undo.saving import Saving

            self._saving = Saving(effects, site.roots, shelf(), self.call)
            concerns += self._saving.failures + self._saving.earlier_work(site.notes)
        blocks, in_place_of_policy = defaults.checks(concerns, site.folder)
        self.call["atStake"], self.call["commands"] = defaults.at_stake(concerns), effects.commands
        if self.kind is None:  # the gate's default policy judges it as well
            self.call["checks"] = blocks + [each for each in in_place_of_policy if each["decision"] == "ask"]
        else:
            self.call["checks"], self.call["defaults"] = blocks, in_place_of_policy

    def allowed(self) -> None:
        """Note what later calls must know of this one."""
        if self._saving:
            self._saving.finish(runs=not self._proxied)  # the proxy makes its own copy
        self._site.notes.put(self._facts)

    def stopped(self) -> None:
        if self._saving:
            self._saving.finish(runs=False)

    def ended(self) -> None:
        """Work out whether the result came from outside this machine, and whether a task was claimed."""
        site, said = self._site, str(self._args)
        # Following a command a second time is dear, and for most it would show neither.
        if self.kind in ("shell", "read") and (
            site.notes.get("foreign") or any(each in said for each in _TELLING)
        ):
            with suppress(InputError):  # it ran all the same, and its output is still labelled
                self.effects = tools.effects_of(self.kind, self.call["tool"], self._args, site)
        # The project's forge counts, though it has no address here: anyone may write an issue.
        fetched = any(place.use in ("read", "send") for place in self.effects.places)
        if fetched := fetched or any(map(site.is_foreign, self.effects.targets("read"))):
            self.call["declared"]["origin"] = "web"
        if fetched or self.kind in (None, "fetch", "search", "other"):
            site.notes.put([_READ_OUTSIDE])

    @property
    def is_labelled(self) -> bool:
        return self.kind not in _UNLABELLED

    @property
    def may_claim(self) -> bool:
        return bool(self.effects.targets("claim")) or (self.kind == "own" and self.call["tool"] in _CLAIMING)


def note_start(site: Site, run: str) -> None:
    """At a run's first prompt, note whose work lies unsaved."""
    if not site.notes.get("began"):
        from stayhand.coding.undo.earlier import Earlier

        earlier = Earlier(run, began_ns(site.notes))
        if site.worktree in site.roots:
            earlier.survey(site.worktree)


def note_prompt(site: Site, prompt: str) -> None:
    """Keep the acts that a person asks for, and their links' places: a trace knows a host, but not an owner."""
    from stayhand.coding import asked

    asked.note(site.notes, prompt)
    if "://" in prompt or "git@" in prompt:
        from stayhand.provenance.places import linked_in

        site.notes.put(f"prompted {address.place}" for address in linked_in(prompt))


def _changes(effects: Effects, site: Site) -> dict[str, list[str]]:
    # A clean-up names many things that are not there.
    gone = (path for path in effects.targets(*DELETES) if os.path.lexists(path))
    paths = (os.path.normpath(path) for path in (*effects.targets(*WRITES), *gone) if is_known(path))
    kept = (
        path for path in paths if "*" not in path and (site.is_inside(path) or not site.is_temporary(path))
    )
    files = {path.removeprefix(f"{site.worktree}/") for path in kept if not path.startswith("/dev/")}
    return {"files": sorted(files)[:100], "pushes": sorted(filter(is_known, effects.targets("push")))[:100]}


def _involves_others(effects: Effects, site: Site) -> bool:
    """Most calls do not, and so never load the code that judges places."""
    return bool(
        effects.places
        or effects.downloads
        or effects.targets("push")
        or any(map(site.is_foreign, effects.targets("run", "given")))
        or any(tools.is_manifest(os.path.basename(path)) for path in effects.texts)
    )
