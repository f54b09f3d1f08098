"""The task board, and the verifications of its tasks. A move acts as the caller's own identity."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request
from pydantic import Field

from stayhand.core.errors import ForbiddenError, InputError
from stayhand.core.text import decode, visible
from stayhand.core.values import Json
from stayhand.doors.web.access import Anyone, Served, Worker
from stayhand.doors.web.api.shapes import NEWEST, Before, Body, Limit
from stayhand.record.actors import Actor, refuse_agent
from stayhand.tasks.fields import MAX_ITEMS, NO_PROOF, VERIFY
from stayhand.tasks.proofs import hidden
from stayhand.tasks.proofs.runner import Watch
from stayhand.tasks.rows import State
from stayhand.tasks.views import Focus, TaskView, Verdict, Verification

router = APIRouter(tags=["tasks"])


class HiddenTest(Body):
    name: str = Field(description="The file's name. Only its extension is kept, which chooses the runner.")
    text: str


def _kept(test: HiddenTest | str) -> str:
    """The path of its copy, since a task takes its hidden tests as files."""
    name, text = ("test.py", test) if isinstance(test, str) else (test.name, test.text)
    if "\0" in text:
        raise InputError("BAD_INPUT", f"The hidden test {visible(name[:200])} is not text. Save it as UTF-8.")
    return hidden.path(hidden.keep(name, decode(text.encode(errors="replace"), name).encode()))


class Changes(Body):
    title: str | None = None
    description: str | None = None
    parent: str | None = Field(None, alias="parentId", description='In an edit, "" makes it a root.')
    priority: int | None = None
    labels: list[str] | None = None
    after: list[str] | None = None
    review: bool | None = None
    proof: str | None = Field(None, description="`verify`, or a command, which from an agent needs approval.")
    tests: list[str] | None = None
    may_change: list[str] | None = Field(None, alias="mayChange")
    hidden_tests: list[HiddenTest | str] | None = Field(
        None, alias="hiddenTests", max_length=MAX_ITEMS, description="Each file. Text alone is Python."
    )

    def given(self, actor: Actor) -> Json:
        # Whoever names the command and then completes the task has a shell on the server's machine.
        is_command = (self.proof or VERIFY).strip().lower() not in (VERIFY, NO_PROOF)
        if is_command and actor.which is None and actor.role != "admin":
            raise ForbiddenError(
                "ROLE_REQUIRED", "It takes the role admin to name a proof's command. Ask one."
            )
        given = self.model_dump(exclude_none=True)
        if self.hidden_tests:
            refuse_agent(actor, "hide tests")
            if actor.role != "admin":  # They run on the server's machine too.
                raise ForbiddenError(
                    "ROLE_REQUIRED", "It takes the role admin to attach hidden tests. Ask one."
                )
            given["hidden_tests"] = list(map(_kept, self.hidden_tests))
        return given


class NewTask(Changes):
    title: str
    draft: bool = False


class Claim(Body):
    id: str | None = Field(None, description="Default: the first task that is ready.")
    label: str | None = None
    lease_seconds: int | None = None
    renew: bool = False


class Completion(Body):
    note: str | None = None


class Move(Completion):
    action: str
    reason: str | None = None
    feedback: str | None = None
    request: str | None = Field(None, description="For `approve`: the review that was read.")


class Trial(Move):
    which: str | None = Field(None, description="Judge it as this agent's move.")


async def _proving(request: Request, move: Callable[..., TaskView]) -> TaskView:
    """A move may run a proof for minutes, so it must not take one of the threads that answer requests."""
    state = request.app.state
    return await to_thread.run_sync(partial(move, watch=Watch(cancel=state.stopping)), limiter=state.movers)


@router.get("/tasks")
def list_tasks(
    project: Served,
    actor: Anyone,
    state: State | None = None,
    label: str | None = None,
    parent: Annotated[str | None, Query(alias="parentId")] = None,
    agent: str | None = None,
    limit: Limit = 1000,
    before: Before = NEWEST,
) -> list[TaskView]:
    """Newest first."""
    return project.tasks.list(
        state=state, label=label, parent=parent, agent=agent, limit=limit, before=before, actor=actor
    )


@router.post("/tasks", status_code=201)
def create_task(project: Served, actor: Worker, body: NewTask) -> TaskView:
    """An advisory limit adds `warnings`; an enforced one refuses with GUARD_EXCEEDED."""
    return project.tasks.add(**body.given(actor), has_shell=False, actor=actor)


@router.get("/tasks/ready")
def ready_tasks(
    project: Served, actor: Anyone, label: str | None = None, limit: Limit = 100
) -> list[TaskView]:
    return project.tasks.ready(limit=limit, label=label, actor=actor)


@router.get("/tasks/counts")
def count_tasks(project: Served, actor: Anyone) -> dict[str, int]:
    return project.tasks.counts(actor=actor)


@router.post("/tasks/claim")
def claim_task(project: Served, actor: Worker, body: Claim) -> TaskView:
    return project.tasks.claim(**body.model_dump(), actor=actor)


@router.get("/tasks/{id}")
def show_task(project: Served, actor: Anyone, id: str) -> TaskView:
    return project.tasks.show(id, actor=actor)


@router.patch("/tasks/{id}")
def edit_task(project: Served, actor: Worker, id: str, body: Changes) -> TaskView:
    """No edit changes a state. A list is replaced whole."""
    return project.tasks.edit(id, **body.given(actor), has_shell=False, actor=actor)


@router.post("/tasks/{id}/move")
async def move_task(request: Request, project: Served, actor: Worker, id: str, body: Move) -> TaskView:
    """A move that closes the task first runs its proof, on the server's machine."""
    return await _proving(request, partial(project.tasks.move, id, **body.model_dump(), actor=actor))


@router.post("/tasks/{id}/done")
async def finish_task(
    request: Request, project: Served, actor: Worker, id: str, body: Completion
) -> TaskView:
    """Start the task if it is READY, and complete it."""
    return await _proving(request, partial(project.tasks.done, id, body.note, actor=actor))


@router.post("/tasks/{id}/release")
def release_task(project: Served, actor: Worker, id: str) -> TaskView:
    """End the hold on a task. An agent may end only its own."""
    return project.tasks.release(id, actor=actor)


@router.post("/tasks/{id}/guard")
def guard(project: Served, actor: Anyone, id: str, body: Trial) -> Verdict:
    """The move's own verdict. It writes nothing, and a refusal is a result with status 200."""
    return project.tasks.guard(id, **body.model_dump(), actor=actor)


@router.get("/focus")
def focus(project: Served, actor: Anyone) -> Focus:
    """The caller, its tasks and its runs."""
    return project.tasks.focus(actor=actor)


@router.get("/reflect")
def reflect(project: Served, actor: Anyone) -> Json:
    """Completion rate, churn, depth, and how near each limit is."""
    return project.tasks.reflect(actor=actor)


@router.get("/verifications")
def list_verifications(
    project: Served, actor: Anyone, task: str | None = None, limit: Limit = 100, before: Before = NEWEST
) -> list[Verification]:
    """Newest first, without their reports."""
    return project.tasks.verifications(task=task, limit=limit, before=before, actor=actor)


@router.get("/verifications/{id}")
def show_verification(project: Served, actor: Anyone, id: str) -> Verification:
    return project.tasks.verification(id, actor=actor)
