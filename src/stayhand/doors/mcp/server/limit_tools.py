"""The tools for limits."""

from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer, Resolve
from mcp_types import CallToolResult, ListRootsResult
from pydantic import Field

from stayhand.doors.mcp.server import hints, replies
from stayhand.doors.mcp.server.connection import Connection
from stayhand.doors.mcp.server.replies import reply
from stayhand.tasks import workspace

Bound = Annotated[int, Field(strict=True)] | None


def register(server: MCPServer, connection: Connection) -> None:
    roots_of = Resolve(connection.roots)

    @server.tool(annotations=hints.REPLACES)
    def limits_set(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        scope: Annotated[
            str | None, Field(description="global (the default), or parent:ID for a subtree.")
        ] = None,
        maxPending: Annotated[Bound, Field(description="The most tasks neither DONE nor CANCELED.")] = None,
        maxChildren: Annotated[Bound, Field(description="The most direct children of one task.")] = None,
        maxDepth: Annotated[Bound, Field(description="The deepest level allowed; roots are at 0.")] = None,
        enforce: Annotated[bool | None, Field(description="True refuses a breach; false only warns.")] = None,
    ) -> Annotated[CallToolResult, replies.Limit]:
        """Set or tighten a limit on creating tasks. Fields that you leave out keep their values."""
        actor = connection.actor(ctx)
        return reply(
            lambda: workspace.of_scope(connection.workspace(roots), scope, actor).limits.set(
                scope=scope,
                max_pending=maxPending,
                max_children=maxChildren,
                max_depth=maxDepth,
                enforce=enforce,
                actor=actor,
            )
        )

    @server.tool(annotations=hints.READS)
    def limits_show(
        ctx: Context, roots: Annotated[ListRootsResult, roots_of]
    ) -> Annotated[CallToolResult, replies.Limits]:
        """List every limit, with its source and its use."""
        return reply(
            lambda: {"limits": connection.workspace(roots)[0].limits.show(actor=connection.actor(ctx))}
        )

    @server.tool(annotations=hints.REPLACES)
    def limits_clear(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        scope: Annotated[str | None, Field(description="global or parent:ID. Default: every scope.")] = None,
        own: Annotated[bool, Field(description="Only what you set, keeping what others did.")] = False,
    ) -> Annotated[CallToolResult, replies.Cleared]:
        """Clear limits that you set. Only a person clears another's."""
        actor = connection.actor(ctx)
        return reply(
            lambda: workspace.of_scope(connection.workspace(roots), scope, actor).limits.clear(
                scope, own=own, actor=actor
            )
        )

    @server.tool(annotations=hints.READS)
    def limits_check(
        ctx: Context,
        roots: Annotated[ListRootsResult, roots_of],
        parentId: Annotated[str | None, Field(description="Try a child of this task.")] = None,
    ) -> Annotated[CallToolResult, replies.Check]:
        """Ask whether one more task would stay within the limits."""
        actor = connection.actor(ctx)
        return reply(
            lambda: workspace.holding(connection.workspace(roots), parentId or None, actor).limits.check(
                parentId, actor=actor
            )
        )
