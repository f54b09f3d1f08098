"""Several projects at once: an id is looked for in each, and judged in the one that holds it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from stayhand.core.errors import InputError, NotFoundError
from stayhand.record.actors import Actor
from stayhand.record.events import Event
from stayhand.tasks import fields
from stayhand.tasks.context import unknown_task
from stayhand.tasks.local import Tasks
from stayhand.tasks.views import Focus, TaskView, Verdict


class HasTasks(Protocol):
    @property
    def tasks(self) -> Tasks: ...


P = TypeVar("P", bound=HasTasks)


def holding(projects: Sequence[P], id: str | None, actor: Actor | None = None) -> P:
    """The project that holds a task or, with no id, the first."""
    if len(projects) == 1 or id is None:
        return projects[0]
    for project in projects:
        with suppress(NotFoundError):
            project.tasks.show(id, actor=actor)
            return project
    raise unknown_task(fields.text(id, "task's id"), [project.tasks.root for project in projects])


def of_scope(projects: Sequence[P], scope: str | None, actor: Actor | None = None) -> P:
    """The project that a limit's scope is in."""
    return holding(projects, (scope or "").partition(":")[2].strip() or None, actor)


def guard(
    projects: Sequence[HasTasks], id: str, action: str, *, actor: Actor | None = None, **said: Any
) -> Verdict:
    try:
        return holding(projects, id, actor).tasks.guard(id, action, actor=actor, **said)
    except NotFoundError as error:
        return {**projects[0].tasks.guard(id, action, actor=actor, **said), "message": error.message}


def claim(
    projects: Sequence[HasTasks], id: str | None, *, actor: Actor | None = None, **options: Any
) -> TaskView:
    """That task or, with no id, the first that is ready in the first project that has one."""
    if id is not None:
        return holding(projects, id, actor).tasks.claim(id, actor=actor, **options)
    for project in projects[:-1]:
        with suppress(NotFoundError):
            return project.tasks.claim(actor=actor, **options)
    return projects[-1].tasks.claim(actor=actor, **options)


def listing(
    projects: Sequence[HasTasks],
    *,
    limit: int,
    ready: bool = False,
    actor: Actor | None = None,
    **filters: Any,
) -> list[TaskView]:
    """Each project's tasks in turn or, with `ready`, one queue of them all."""
    named = {name: value for name, value in filters.items() if value is not None}
    if ready:
        if named.keys() - {"label"}:
            raise InputError(
                "BAD_INPUT", "The ready tasks are filtered only by label. Drop the other filters."
            )
        found = [task for each in projects for task in each.tasks.ready(limit=limit, actor=actor, **named)]
        return sorted(found, key=lambda task: -task["priority"])[:limit]
    if "parent" in named:
        projects = [holding(projects, named["parent"], actor)]
    return [task for each in projects for task in each.tasks.list(limit=limit, actor=actor, **named)][:limit]


def timeline(projects: Sequence[HasTasks], id: str, **page: Any) -> list[Event]:
    return [event for each in projects for event in each.tasks.timeline(id, **page)]


def focus(projects: Sequence[HasTasks], *, connected: bool = False, actor: Actor | None = None) -> Focus:
    """The actor as the first project knows it, with its tasks and runs in them all."""
    found = [each.tasks.focus(connected=connected, actor=actor) for each in projects]
    tasks = [task for each in found for task in each["tasks"]]
    return {**found[0], "tasks": tasks, "runs": [run for each in found for run in each["runs"]]}
