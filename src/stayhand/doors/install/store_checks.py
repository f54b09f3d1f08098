"""Whether a call could be recorded now, and whether a person could answer it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from stayhand.calls.probe import probe
from stayhand.core import places
from stayhand.core.errors import ConfigError, StayhandError
from stayhand.core.ids import CLOCK_SLACK_MS, iso
from stayhand.doors.install.findings import Finding, fault, fault_from, ok, warning
from stayhand.inbox.requests import satisfies
from stayhand.project import Project
from stayhand.record import keys as key_files
from stayhand.record import query
from stayhand.record.actors import Actor
from stayhand.record.members import KeyView

MAX_VERIFIED_EVENTS = 50_000


def server(url: str) -> Iterator[Finding]:
    from stayhand.remote.client import Client

    Client(url, os.environ.get("STAYHAND_TOKEN")).ask_once("probe", b"{}")
    yield ok("server", "The server in STAYHAND_URL accepts STAYHAND_TOKEN, and can record its calls.")


def store(project: Project) -> Iterator[Finding]:
    project.store.try_writing()
    with project.store.read() as tx:
        events, paused = tx.head.seq, json.loads(tx.head.paused)
        if events and (last := query.at(tx, events)["time"]) > iso(tx.now + CLOCK_SLACK_MS):
            message = f"The last event is dated {last}, and the store's clock says {iso(tx.now)}."
            yield warning("clock", message, "If the clock is wrong, correct it.")
    if "*" in paused:
        yield fault("pause", "All agents are paused, so every call is refused.", "Run: stayhand resume")
    elif paused:
        yield warning("pause", f"Every call of {' and '.join(paused)} is refused.", "Run: stayhand resume")
    if events > MAX_VERIFIED_EVENTS:
        yield ok(
            "store",
            f"It takes writes, and holds {events:,} events. To check them all: stayhand record verify",
        )
    elif (report := project.record.verify())["ok"]:
        yield ok("store", f"It takes writes, and its record of {events:,} events is whole.")
    else:
        yield fault(
            "store", f"The record is damaged. {report['error']['message']}", "Restore it from a backup."
        )


def keys(project: Project, agents: list[str]) -> Iterator[Finding]:
    """`agents` are those whose hooks are installed."""
    state = project.keys.show()
    yield _person(project, state, bool(agents))
    named = [name for name in [os.environ.get("STAYHAND_AGENT")] if name]
    enrolled = [each["name"] for each in state["members"] if each["role"] == "agent" and not each["retired"]]
    # With no agent known by name, the one that any program is by default.
    for agent in dict.fromkeys(agents + named) or ([] if enrolled else ["agent"]):
        try:
            probe(project.store, project.ledger, Actor(agent))
        except StayhandError as error:
            if error.code != "AGENT_PAUSED":  # which has its own finding
                found = fault_from("keys", error)
                yield found | {"message": f"Every call of {agent} is refused: {found['message']}"}


def _person(project: Project, state: KeyView, hooked: bool) -> Finding:
    people = [each["name"] for each in state["members"] if each["role"] == "person" and not each["retired"]]
    if state["members"] and state["role"] != "person":
        retired = any(
            each["publicKey"] == state["publicKey"] and each["retired"] for each in state["members"]
        )
        cause = (
            "was retired from"
            if retired
            else "is not enrolled in"
            if state["publicKey"]
            else "is missing for"
        )
        return fault(
            "keys",
            f"Your key, {state['path']}, {cause} this project, so you cannot answer, pause or serve here.",
            f"Restore the key of {' or '.join(people)} there, or have them run the command that "
            "`stayhand key show --create` prints. If their keys are lost, export the record and move "
            f"{project.store_folder} away.",
        )
    if not state["protected"] or key_files.passphrase():
        with project.store.read() as tx:
            if key := project.ledger.require_person(tx, Actor(), "answer a request").key:
                key.private()
    if state["publicKey"] is None:
        return ok("keys", f"There is no key for {state['who']} yet. The first write makes it.")
    if hooked and not state["protected"]:
        message = "Your key has no passphrase, so an agent that gets round the hook could answer for you."
        return warning("keys", message, "Run: stayhand key protect")
    return ok("keys", f"The key of {state['who']} is in {state['path']}, and can answer.")


def inbox(project: Project) -> Iterator[Finding]:
    """Rules and requests that need people whom the project does not have."""
    try:
        config = project.config()
    except ConfigError:  # which has its own finding
        return
    state = project.keys.show()
    people = {each["name"] for each in state["members"] if each["role"] == "person" and not each["retired"]}
    people = (people or {state["who"]}) | set(config.slack.get("people", {}).values())
    for token in project.tokens.list(actor=Actor()):
        if token["state"] == "active" and token["role"] in ("approver", "admin"):
            people.add(token["name"])
    fix = "Give the missing people a token (stayhand token create NAME), or change `approvers` or `quorum`."
    known = f"more or other people than those who can answer: {', '.join(sorted(people))}"
    for rule in config.rules:
        if rule.get("mode") != "observe" and not satisfies([rule], people):  # type: ignore[list-item]
            yield fault("inbox", f"The rule `{rule['name']}` needs {known}.", fix)
    for request in project.approvals.list(actor=Actor()):
        if request["args"] is None:
            message = f"The arguments of {request['id']} are lost, so it cannot be approved."
            yield warning("inbox", message, "Deny it, or have the call made again.")


def permissions(project: Project) -> Iterator[Finding]:
    home, has_key = places.home(), os.path.exists(project.ledger.keyring.path())
    for folder in (project.store_folder, os.path.join(home, "keys")):
        if os.name == "posix" and os.path.isdir(folder) and os.stat(folder).st_mode & 0o077:
            yield fault("permissions", f"Other users can open {folder}.", f"Run: chmod -R go-rwx {folder}")
    for folder in [project.presence.folder] + ([] if has_key else [os.path.join(home, "keys")]):
        try:
            places.try_writing(folder)
        except OSError as error:
            fix = "Make it a folder of yours, on a writable disk with room."
            yield fault("permissions", f"You cannot write to {folder}: {error.strerror}.", fix)
