"""How much waits for a person: once, or as a stream."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from stayhand.core.errors import StayhandError
from stayhand.doors.web.access import Doorman, Served, Viewer
from stayhand.doors.web.live import Live, Summary, summarise

router = APIRouter(tags=["approvals"])


@router.get("/inbox")
def inbox(project: Served, _: Viewer) -> Summary:
    """The open requests and unknown outcomes, counted. `/api/events` sends the same as server-sent events."""
    return summarise(project)


# Left out of the document, since tools that read it would wait for the stream's end.
@router.get("/events", include_in_schema=False)
async def events(request: Request, access: Doorman, _: Viewer) -> StreamingResponse:
    live: Live = request.app.state.live

    async def stream() -> AsyncIterator[str]:
        vetted = None
        async with aclosing(live.follow()) as summaries:
            async for summary in summaries:
                if summary["seq"] != vetted:  # the new event may have revoked the caller
                    vetted = summary["seq"]
                    try:
                        await run_in_threadpool(access.identify, request)
                    except StayhandError:
                        return
                yield f"data: {json.dumps(summary)}\n\n"

    return StreamingResponse(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
