"""`stayhand task`: adding, finding, claiming, moving and proving tasks."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from stayhand.core.text import visible
from stayhand.doors.cli import patches
from stayhand.doors.cli.base import Group, emit, say, table, which_option, workspace
from stayhand.record.actors import Actor, local_actor
from stayhand.tasks import workspace as projects

if TYPE_CHECKING:
    from stayhand.tasks.local import Tasks
    from stayhand.tasks.proofs.runner import Watch
    from stayhand.tasks.views import TaskView, Verification

Decorator = Callable[[Any], Any]


def _all_of(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


move_arguments = _all_of(
    click.argument("id"),
    click.argument("action"),
    click.option("--note", metavar="TEXT", help="For complete and approve."),
    click.option("--reason", metavar="TEXT", help="For block, cancel and reopen."),
    click.option("--feedback", metavar="TEXT", help="For request_changes."),
    click.option("--request", metavar="REQUEST_ID", help="For approve: the review that you have read."),
    which_option,
)
_field_options = _all_of(
    click.option("--description", metavar="TEXT", help="What is to be done."),
    click.option("--parent", metavar="ID", help="The task that this is part of."),
    click.option("--after", metavar="ID", multiple=True, help="A task that must close first; repeatable."),
    click.option("--label", "labels", metavar="L", multiple=True, help="A label; repeatable."),
    click.option("--priority", type=int, metavar="N", help="Higher comes first. Default: 0."),
    click.option("--review/--no-review", default=None, help="Only a person's approval closes it."),
    click.option("--proof", metavar="verify|COMMAND|none", help="What must pass before it is done."),
    click.option(
        "--test", "tests", metavar="TEST_ID", multiple=True, help="A test to turn green; repeatable."
    ),
    click.option(
        "--may-change", metavar="TEST_ID", multiple=True, help="A test that may change. A person only."
    ),
    click.option(
        "--hidden-test",
        "hidden_tests",
        metavar="FILE",
        multiple=True,
        help="Tests to keep from the agent. A person only.",
    ),
    which_option,
)


def _holding(id: str | None, actor: Actor) -> Tasks:
    return projects.holding(workspace(), id, actor).tasks


def _watch() -> Watch | None:
    """Progress of a proof, for a person at a terminal."""
    if not sys.stderr.isatty():
        return None
    from stayhand.tasks.proofs.runner import Watch

    return Watch(lambda done, message: say(f"{done:4.0%} {visible(message)}", err=True, dim=True))


def line(task: TaskView) -> None:
    say(f"{task['id']}  {task['state']}  {visible(task['title'])}")


def _changed(task: TaskView, *, warn: bool = False) -> None:
    if warn:
        for warning in task["warnings"]:
            say(f"Warning: {warning}", err=True, fg="yellow")
    emit(task, _moved)


def _moved(task: TaskView) -> None:
    line(task)
    _completion(task, f"stayhand task show {task['id']}")


def _completion(task: TaskView, rest: str = "") -> None:
    if completion := task.get("completion"):
        say(f"  {'Result':13}{patches.label(completion)}")
        patches.draw(completion, "  ", rest)


def _listing(tasks: list[TaskView], empty: str) -> None:
    rows = [
        (
            t["id"],
            t["state"],
            t["priority"],
            t["claim"] and t["claim"]["holder"],
            ",".join(t["labels"]),
            t["title"],
            patches.in_brief(t["completion"]) if "completion" in t else "",
        )
        for t in tasks
    ]
    headings = (
        "ID",
        "STATE",
        "PRIORITY",
        "WITH",
        "LABELS",
        "TITLE",
        "RESULT" if any(row[-1] for row in rows) else "",
    )
    emit(tasks, lambda _: table(headings, rows, empty))


@click.group(cls=Group)
def task() -> None:
    """The task board: add, claim, move and finish work."""


@task.command()
@click.argument("title")
@click.option("--draft", is_flag=True, help="Keep it out of the queue until it is submitted.")
@_field_options
def add(title: str, which: str | None, **given: Any) -> None:
    """Create a task.

    Example: stayhand task add "Fix the parser" --label bug --proof verify
    """
    actor = local_actor(which)
    beside = given["parent"] or next(iter(given["after"]), None)
    named = {name: value for name, value in given.items() if value is not None}
    _changed(_holding(beside, actor).add(title, actor=actor, **named), warn=True)


@task.command()
@click.argument("id")
@click.option("--title", metavar="TEXT", help="A new title.")
@click.option("--baseline", metavar="REF", help="Pin another baseline. A person only.")
@_field_options
def edit(id: str, which: str | None, **given: Any) -> None:
    """Change a task's fields, but never its state.

    A list is replaced whole. An empty value ("") clears a list, or makes the task a root.

    Example: stayhand task edit ID --priority 2 --label bug --label parser
    """
    actor = local_actor(which)
    for name in ("after", "labels", "tests", "may_change", "hidden_tests"):
        given[name] = list(filter(None, given[name])) if given[name] else None
    _changed(_holding(id, actor).edit(id, actor=actor, **given), warn=bool(given["parent"]))


@task.command("list")
@click.option("--state", metavar="STATE", help="Only tasks in this state.")
@click.option("--label", metavar="L", help="Only tasks with this label.")
@click.option("--parent", metavar="ID", help="Only this task's children.")
@click.option("--agent", metavar="NAME", help="Only tasks in this agent's hands.")
@click.option("--limit", type=int, default=1000, show_default=True, metavar="N", help="The most to list.")
@click.option("--before", type=int, metavar="SEQ", help="The next page: give the last task's seq.")
@which_option
def list_(which: str | None, **filters: Any) -> None:
    """List tasks, newest first.

    Example: stayhand task list --state BLOCKED
    """
    found = projects.listing(workspace(), actor=local_actor(which), **filters)
    _listing(found, 'No tasks. Add one: stayhand task add "TITLE"')
    if len(found) == filters["limit"]:
        say(f"There may be more: add --before {found[-1]['seq']}", err=True)


@task.command()
@click.option("--limit", type=int, default=100, show_default=True, metavar="N", help="The most to list.")
@click.option("--label", metavar="L", help="Only tasks with this label.")
@which_option
def ready(limit: int, label: str | None, which: str | None) -> None:
    """List what can be worked on, most urgent first.

    Example: stayhand task ready --json --limit 1
    """
    _listing(
        projects.listing(workspace(), ready=True, limit=limit, label=label, actor=local_actor(which)),
        "No task is ready.",
    )


@task.command()
@click.argument("id")
@which_option
def show(id: str, which: str | None) -> None:
    """Show a task, with its latest verifications.

    Example: stayhand task show ID
    """
    actor = local_actor(which)
    emit(_holding(id, actor).show(id, actor=actor), _draw)


def _draw(task: TaskView) -> None:
    line(task)
    claim = task["claim"]
    for name, value in {
        "Description": task["description"],
        "Parent": task["parentId"],
        "After": task["after"] and f"{', '.join(task['after'])} ({task['openBlockers']} open)",
        "Held back": task.get("heldBy") and f"by {task['heldBy']}",
        "Children": task["children"] and f"{task['children']} ({task['openChildren']} open)",
        "Labels": ", ".join(task["labels"]),
        "Priority": task["priority"],
        "Review": task["review"] and "only a person's approval closes it",
        "Proof": task["proof"],
        "Tests": task["tests"],
        "May change": task.get("mayChange"),
        "Hidden tests": f"{len(task['hiddenTests'])} attached" if task.get("hiddenTests") else None,
        "With": claim and claim["holder"] + (f" until {claim['until']}" if claim["until"] else ""),
        "Worktree": task["worktree"],
        "Baseline": task["baseline"],
        "Waits on": task["waitsOn"] or task["request"],
        "Last word": task["lastWord"],
        "Warnings": " ".join(task["warnings"]),
        "Moves": ", ".join(task["actions"]),
    }.items():
        # A test's id may hold commas, so each has a line.
        for place, each in enumerate(filter(None, value if isinstance(value, list) else [value])):
            say(f"  {'' if place else name:13}{visible(str(each))}")
    _completion(task)
    for run in task.get("verifications", ()):
        outcome = patches.in_brief(run) + (f", accepted by {run['acceptedBy']}" if run["acceptedBy"] else "")
        say(f"  {run['time']}  {run['id']}  {outcome}: {visible(run['reason'][:200])}")


@task.command()
@click.argument("id", required=False)
@click.option("--label", metavar="L", help="Take the first ready task with this label.")
@click.option("--lease-seconds", type=int, metavar="N", help="How long to hold it. Default: an hour.")
@click.option("--renew", is_flag=True, help="Extend your own claim, and tie it to this worktree.")
@which_option
def claim(id: str | None, which: str | None, **options: object) -> None:
    """Take a task on a lease, and start it.

    Example: stayhand task claim --which builder
    """
    emit(projects.claim(workspace(), id, actor=local_actor(which), **options), _draw)


@task.command()
@move_arguments
def move(id: str, action: str, which: str | None, **words: str | None) -> None:
    """Move a task through the workflow.

    The actions are submit, start, block, unblock, submit_review, approve, request_changes, complete, reopen
    and cancel.

    Example: stayhand task move ID block --reason "Needs the new schema"
    """
    actor = local_actor(which)
    moved = _holding(id, actor).move(id, action, watch=_watch(), actor=actor, **words)
    _changed(moved, warn=action == "reopen")


@task.command()
@click.argument("id")
@click.option("--note", metavar="TEXT", help="What was done. Required.")
@which_option
def done(id: str, note: str | None, which: str | None) -> None:
    """Start a task if needed, run its proof, and complete it.

    Example: stayhand task done ID --note "Empty input no longer crashes"
    """
    actor = local_actor(which)
    _changed(_holding(id, actor).done(id, note, watch=_watch(), actor=actor))


@task.command()
@click.argument("id")
@which_option
def release(id: str, which: str | None) -> None:
    """End the hold on a task, so that another can claim it.

    Example: stayhand task release ID
    """
    actor = local_actor(which)
    _changed(_holding(id, actor).release(id, actor=actor))


@task.command()
@click.argument("id")
@click.option("--request", metavar="REQUEST_ID", required=True, help="The request that it waits for.")
@which_option
def park(id: str, request: str, which: str | None) -> None:
    """Set a task aside until a request is answered.

    Example: stayhand task park ID --request REQUEST_ID
    """
    actor = local_actor(which)
    _changed(_holding(id, actor).park_task(id, request, actor=actor))


@task.command()
@click.argument("id")
@which_option
def prove(id: str, which: str | None) -> int:
    """Run a task's proof without moving it.

    Example: stayhand task prove ID
    """
    from stayhand.tasks.proofs.evidence import explain

    actor = local_actor(which)
    found = _holding(id, actor).prove(id, watch=_watch(), actor=actor)

    def draw(run: Verification) -> None:
        passed = run["decision"] == "passed"
        say(f"{patches.label(run).capitalize()}: {run['reason']}" if passed else explain(run))
        patches.draw(run, "  ")

    emit(found, draw)
    return {"passed": 0, "failed": 1, "inconclusive": 3}[found["decision"]]
