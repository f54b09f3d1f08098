"""The calls that a hook let through, and that the host has not reported on."""

from __future__ import annotations

from stayhand.coding.notes import Notes
from stayhand.core.values import canonical
from stayhand.hosts.event import Event

_OPEN = "open:"


def opened(notes: Notes, event: Event, op: str) -> None:
    """A subagent may work on after the turn has ended, so its calls are not waited for."""
    notes.put([_fact(event)], op if event.subagent else _OPEN + op)
    notes.put([f"refused {_fact(event)}"], "")


def refused(notes: Notes, event: Event) -> None:
    notes.put([f"refused {_fact(event)}"])


def is_echo(notes: Notes, event: Event) -> bool:
    """Cursor reports the hook's own refusal as a declined call. That says nothing of an identical earlier one."""
    return event.error == "declined" and bool(notes.get(f"refused {_fact(event)}"))


def reported(notes: Notes, event: Event) -> str:
    """The operation that a report is about, where the gate could not find it by its arguments."""
    noted = notes.get(fact := _fact(event))
    op = noted.removeprefix(_OPEN)
    notes.put([fact], op)
    # Another hook may have changed the arguments. And Cursor says that a command ended, and then that it failed.
    return op if event.call_id or (event.error and op == noted) else ""


def give_up(notes: Notes) -> list[str]:
    """Their operations."""
    return notes.take(_OPEN)


def _fact(event: Event) -> str:
    return f"call {event.tool} {event.call_id or canonical(event.args)}"
