"""Fetching a listing page by page, without ever passing part of it off as the whole."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable, Generator, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple, overload

from stayhand.core import settings
from stayhand.recovery.contracts import broken_contract, parsed
from stayhand.recovery.exceptions import from_exception, passes_through

_ITEMS = ("items", "data", "results", "nodes", "values", "value")
_NEXT = (
    *("next", "next_cursor", "nextCursor", "next_page_token", "nextPageToken", "next_page", "nextPage"),
    *("next_token", "nextToken", "NextToken", "@odata.nextLink", "nextLink", "LastEvaluatedKey"),
    *("cursor", "endCursor"),
)
_MORE = ("has_more", "hasMore", "hasNextPage", "has_next", "IsTruncated")
_TOTAL = ("total", "total_count", "totalCount", "totalSize", "@odata.count", "count")
_PAGE_COUNT = ("total_pages", "totalPages", "last_page", "page_count", "pageCount", "pages")
_LAST = ("isLast", "is_last", "done")
_HINTS = ("next", "cursor", "more", "continu", "marker", "token", "after")
_TRUNCATED = ("truncated", "incomplete_results")
_PAGING = ("pageInfo", "response_metadata", "pagination", "paging", "meta", "links")


class Page(NamedTuple):
    items: list[Any]
    next: Any = None  # the next page's cursor; None or "" on the last page
    total: int | None = None  # how many items the whole listing has, if the service says
    truncated: bool = False  # the service says that it left something out


@dataclass
class Listing:
    """The items of whole pages. Unless `complete`, `reason` says why, and `cursor` where it ended."""

    items: list[Any] = field(default_factory=list)
    complete: bool = False
    reason: str | None = None  # truncated, loop, too_long, malformed, refused or failed
    pages: int = 0
    cursor: Any = None
    error: Any = field(default=None, repr=False)  # the exception or refusal that ended it

    def __iter__(self) -> Iterator[Any]:
        if not self.complete:
            raise ValueError(f"The listing is incomplete ({self.reason}). Use `.items` for the part fetched.")
        return iter(self.items)


@overload
def pages(
    fetch: Callable[[Any], Awaitable[Any]],
    *,
    start: Any = None,
    max_pages: int = 100,
    max_items: int = 10_000,
) -> Awaitable[Listing]: ...
@overload
def pages(
    fetch: Callable[[Any], Any], *, start: Any = None, max_pages: int = 100, max_items: int = 10_000
) -> Listing: ...
def pages(
    fetch: Callable[[Any], Any], *, start: Any = None, max_pages: int = 100, max_items: int = 10_000
) -> Any:
    """Call `fetch(cursor)` from `start` until the last page. With an async `fetch`, await the result.

    `fetch` returns a `Page`, a pair of the items and the next cursor, or an object in a common shape.
    """
    limit = settings.number(1, 10**9, whole=True)
    listing = Listing(cursor=start)
    walk = _walk(listing, limit(max_pages, "max_pages"), limit(max_items, "max_items"))
    next(walk)
    if inspect.iscoroutinefunction(fetch):
        return _pages_async(fetch, listing, walk, None)
    while not (listing.complete or listing.reason):
        try:
            reply = fetch(listing.cursor)
        except Exception as error:
            return _failed(listing, error)
        if inspect.isawaitable(reply):  # a lambda around an async function
            return _pages_async(fetch, listing, walk, reply)
        walk.send(reply)
    return listing


async def _pages_async(
    fetch: Callable[[Any], Any], listing: Listing, walk: Generator[None, object, None], begun: Any
) -> Listing:
    while not (listing.complete or listing.reason):
        try:
            reply = await (begun or fetch(listing.cursor))
        except Exception as error:
            return _failed(listing, error)
        begun = None
        walk.send(reply)
    return listing


def _failed(listing: Listing, error: Exception) -> Listing:
    if passes_through(error):
        raise error
    listing.reason = "truncated" if from_exception(error).kind == "schema" else "failed"
    listing.error = error
    return listing


def _digest(value: object) -> bytes:
    try:
        text = json.dumps(value, sort_keys=True, default=repr)
    except (TypeError, ValueError):
        text = repr(value)
    return blake2b(text.encode(errors="replace"), digest_size=16).digest()


def _walk(listing: Listing, max_pages: int, max_items: int) -> Generator[None, object, None]:
    """Takes each reply in turn, and updates the listing."""
    cursors, contents = {_digest(listing.cursor)}, set()
    total = None
    while True:
        reply = yield
        page = _read(reply)
        if isinstance(page, str):
            listing.reason, listing.error = page, reply if page == "refused" else None
        elif page.items and (content := _digest(page.items)) in contents:
            listing.reason = "loop"  # a service that ignores the cursor
        elif len(listing.items) + len(page.items) > max_items:
            listing.reason = "too_long"
        else:
            if page.items:
                contents.add(content)
            listing.items += page.items
            listing.pages += 1
            listing.cursor = None if page.next in (None, "") or page.next is False else page.next
            total = total if page.total is None else page.total
            if page.truncated or (listing.cursor is None and len(listing.items) < (total or 0)):
                listing.reason = "truncated"
            elif listing.cursor is None:
                listing.complete = True
            elif _digest(listing.cursor) in cursors:
                listing.reason = "loop"
            elif listing.pages >= max_pages:
                listing.reason = "too_long"
            cursors.add(_digest(listing.cursor))


def _read(reply: object) -> Page | str:
    """A reply as a page, or the reason why it is none."""
    if isinstance(reply, str) and hasattr(reply, "code"):
        return "refused"
    if isinstance(reply, tuple) and 2 <= len(reply) <= len(Page._fields):
        page = Page(*reply)
        return (
            page
            if isinstance(page.items, list | tuple) and isinstance(page.total, int | None)
            else "malformed"
        )
    body = parsed(reply)
    if isinstance(body, str | bytes):
        return "truncated" if body.lstrip()[:1] in ("{", "[", b"{", b"[") else "malformed"
    if not isinstance(body, dict):
        return "malformed"  # a bare list does not say whether more follows
    if broken_contract(["common"], body):
        return "failed"
    lists = [name for name, value in body.items() if isinstance(value, list)]
    name = next((name for name in _ITEMS if name in lists), lists[0] if len(lists) == 1 else None)
    said = dict(body)
    for nested in _PAGING:
        said |= body[nested] if isinstance(body.get(nested), dict) else {}
    if name is None:
        return "malformed"
    more, total = _has_more(said), _first(said, _TOTAL)
    cursor = None if more is False else _first(said, _NEXT)
    # A field that speaks of more pages in words unknown here must not read as the end.
    unread = more is None and any(
        value and any(word in str(key).lower() for word in _HINTS)
        for key, value in said.items()
        if key != name and "prev" not in str(key).lower()
    )
    cut = bool(_first(said, _TRUNCATED)) or (cursor in (None, "") and (bool(more) or unread))
    return Page(body[name], cursor, total if isinstance(total, int) else None, cut)


def _has_more(said: dict[str, object]) -> object:
    """What a reply says of further pages, apart from its cursor. None if it says nothing."""
    if (more := _first(said, _MORE)) is not None:
        return more
    page, count = _first(said, ("page", "current_page", "currentPage")), _first(said, _PAGE_COUNT)
    numbered = isinstance(count, int) and count > (page if isinstance(page, int) else 1)
    # A textual offset is a cursor, where a number only echoes the request.
    return True if numbered or _first(said, _LAST) is False or isinstance(said.get("offset"), str) else None


def _first(said: dict[str, object], names: tuple[str, ...]) -> object:
    # Once a reply names its next page, even as null, a `cursor` beside it is only an echo.
    return next((said[name] for name in names if name in said), None)
