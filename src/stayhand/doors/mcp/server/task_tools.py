"""The tools for tasks. Their arguments are camelCase, as JSON is everywhere else."""

from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer, Resolve
from mcp_types import CallToolResult, ListRootsResult
from pydantic import Field

from stayhand.core.values import Json
from stayhand.doors.mcp.server import hints, replies
from stayhand.doors.mcp.server.connection import Connection
from stayhand.doors.mcp.server.replies import reply
from stayhand.doors.mcp.server.watching import watched
from stayhand.tasks import workspace
from stayhand.tasks.workflow import ACTIONS

Id = Annotated[str, Field(description="The task's id.")]
# Not an enum: an unknown action must reach the gate, which refuses it in its own words.
Action = Annotated[str, Field(description=f"One of: {', '.join(ACTIONS)}.")]
Note = Annotated[str | None, Field(description="What was done. Needed to complete or approve.")]
Reason = Annotated[str | None, Field(description="Why. Needed to block, cancel or reopen.")]
Feedback = Annotated[str | None, Field(description="What to change. Needed for request_changes.")]
Label = Annotated[str | None, Field(description="Only tasks with this label.")]
PageSize = Annotated[int, Field(description="The most to return.", strict=True)]


def register_writes(server: MCPServer, connection: Connection) -> None:
    roots_of = Resolve(connection.roots)

    @server.tool(annotations=hints.ADDS)
    def create_task(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        title: Annotated[str, Field(description="One line.")],
        description: Annotated[str, Field(description="What is to be done.")] = "",
        parentId: Annotated[str | None, Field(description="The task that this is part of.")] = None,
        draft: Annotated[bool, Field(description="Keep it out of the queue until it is submitted.")] = False,
        after: Annotated[list[str] | None, Field(description="Ids of tasks that must close first.")] = None,
        labels: Annotated[list[str] | None, Field(description="Labels to find it by.")] = None,
        priority: Annotated[int, Field(description="Higher comes first.", strict=True)] = 0,
        review: Annotated[bool, Field(description="Only a person's approval closes it.")] = False,
        proof: Annotated[
            str | None,
            Field(
                description='What must pass before it is done: "verify", or a command that a person approves.'
            ),
        ] = None,
        tests: Annotated[
            list[str] | None, Field(description="Tests that it must turn green, each as FILE or FILE::NAME.")
        ] = None,
    ) -> Annotated[CallToolResult, replies.Task]:
        """Create a task. An enforced limit refuses it; an advisory one adds warnings."""
        actor, beside = connection.actor(ctx), parentId or next(iter(after or ()), None)
        return reply(
            lambda: workspace.holding(connection.workspace(roots), beside, actor).tasks.add(
                title,
                description=description,
                parent=parentId,
                draft=draft,
                after=after or (),
                labels=labels or (),
                priority=priority,
                review=review,
                proof=proof,
                tests=tests or (),
                has_shell=False,
                actor=actor,
            )
        )

    @server.tool(annotations=hints.ADDS)
    def claim_task(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        id: Annotated[str | None, Field(description="The task. Default: the first that is ready.")] = None,
        label: Label = None,
        leaseSeconds: Annotated[int | None, Field(description="How long to hold it.", strict=True)] = None,
        renew: Annotated[
            bool, Field(description="Take over your own claim from an earlier session.")
        ] = False,
    ) -> Annotated[CallToolResult, replies.Task]:
        """Take a task on a lease, and start it. Claim it again to extend the lease."""
        options: Json = {"label": label, "lease_seconds": leaseSeconds, "renew": renew}
        return reply(
            lambda: workspace.claim(connection.workspace(roots), id, actor=connection.actor(ctx), **options)
        )

    @server.tool(annotations=hints.MOVES)
    async def task_transition(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        id: Id,
        action: Action,
        note: Note = None,
        reason: Reason = None,
        feedback: Feedback = None,
    ) -> Annotated[CallToolResult, replies.Task]:
        """Move a task. Completing it runs its proof, if it has one, which may take minutes."""
        actor = connection.actor(ctx)
        return await watched(
            ctx,
            lambda watch: workspace.holding(connection.workspace(roots), id, actor).tasks.move(
                id, action, note=note, reason=reason, feedback=feedback, watch=watch, actor=actor
            ),
        )

    @server.tool(annotations=hints.ADDS)
    def park_task(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        id: Id,
        request: Annotated[str, Field(description="The id of the request that waits for a person.")],
    ) -> Annotated[CallToolResult, replies.Task]:
        """Set a task aside until a person answers a request, then claim another. The answer requeues it."""
        actor = connection.actor(ctx)
        return reply(
            lambda: workspace.holding(connection.workspace(roots), id, actor).tasks.park_task(
                id, request, actor=actor
            )
        )


def register_reads(server: MCPServer, connection: Connection) -> None:
    roots_of = Resolve(connection.roots)

    @server.tool(annotations=hints.READS)
    def guard(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        id: Id,
        action: Action,
        note: Note = None,
        reason: Reason = None,
        feedback: Feedback = None,
        which: Annotated[str | None, Field(description="Ask for another agent. Default: you.")] = None,
    ) -> Annotated[CallToolResult, replies.Verdict]:
        """Ask whether a task may move, and if not, why. Writes nothing and runs no proof."""
        said: Json = {"note": note, "reason": reason, "feedback": feedback, "which": which, "connected": True}
        return reply(
            lambda: workspace.guard(
                connection.workspace(roots), id, action, actor=connection.actor(ctx), **said
            )
        )

    @server.tool(annotations=hints.READS)
    def list_tasks(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        ready: Annotated[bool, Field(description="Only what can be worked on, most urgent first.")] = False,
        state: Annotated[str | None, Field(description="Only tasks in this state, such as BLOCKED.")] = None,
        label: Label = None,
        parentId: Annotated[str | None, Field(description="Only this task's children.")] = None,
        limit: PageSize = 50,
        before: Annotated[int | None, Field(description="For the next page: the last task's seq.")] = None,
    ) -> Annotated[CallToolResult, replies.Tasks]:
        """List tasks, newest first, or those that are ready."""
        filters: Json = {"state": state, "label": label, "parent": parentId, "limit": limit, "before": before}
        return reply(
            lambda: {
                "tasks": workspace.listing(
                    connection.workspace(roots), ready=ready, actor=connection.actor(ctx), **filters
                )
            }
        )

    @server.tool(annotations=hints.READS)
    def focus(
        ctx: Context, roots: Annotated[ListRootsResult, roots_of]
    ) -> Annotated[CallToolResult, replies.Focus]:
        """Who you are here, the tasks in your hands, and your runs."""
        return reply(
            lambda: workspace.focus(connection.workspace(roots), connected=True, actor=connection.actor(ctx))
        )

    @server.tool(annotations=hints.READS)
    def audit_timeline(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        id: Annotated[str, Field(description="The id of a task, request or run.")],
        after: Annotated[int, Field(description="For the next page: the last event's seq.", strict=True)] = 0,
        limit: PageSize = 1000,
    ) -> Annotated[CallToolResult, replies.Timeline]:
        """List the signed events about an id, oldest first."""
        page: Json = {"after": after, "limit": limit, "actor": connection.actor(ctx)}
        return reply(lambda: {"events": workspace.timeline(connection.workspace(roots), id, **page)})
