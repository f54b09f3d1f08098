import asyncio
import json

import pytest

import stayhand
from stayhand import Page, pages
from tests.decorator.guarding import sqlite_only


def serving(*replies):
    remaining = list(replies)

    def fetch(cursor):
        if isinstance(reply := remaining.pop(0), Exception):
            raise reply
        return reply

    return fetch


def counting(cursor):
    start = cursor or 0
    return [start, start + 1], start + 2 if start < 8 else None


@pytest.mark.parametrize(
    "replies",
    [
        [Page([1], "b"), Page([], "c"), Page([2], total=2)],
        [([1], 0), ([2], "")],
        [{"tools": [1], "nextCursor": "b"}, {"tools": [2]}],
        [
            {"results": [1], "next": "/2", "count": 2},
            {"results": [2], "next": None, "previous": "/1", "count": 2},
        ],
        [
            {"ok": True, "members": [n], "response_metadata": {"next_cursor": c}}
            for n, c in ((1, "b"), (2, ""))
        ],
        [{"nodes": [n], "pageInfo": {"endCursor": n, "hasNextPage": n < 2}} for n in (1, 2)],
        [{"Items": [1], "LastEvaluatedKey": {"id": 1}}, {"Items": [2]}],
        ['\ufeff{"items": [1], "nextPageToken": "b"}', b'{"items": [2]}'],
    ],
    ids=range(8),
)
def test_a_whole_listing_in_each_common_shape(replies):
    listing = pages(serving(*replies))
    assert (list(listing), listing.complete, listing.pages) == ([1, 2], True, len(replies))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Page([2], total=5), "truncated"),
        (Page([2], truncated=True), "truncated"),
        ('{"items": [2, 3', "truncated"),
        (json.JSONDecodeError("", "", 0), "truncated"),
        ({"data": [2], "has_more": True}, "truncated"),
        ({"items": [2], "incomplete_results": True}, "truncated"),
        ({"results": [2], "page": 2, "total_pages": 3}, "truncated"),
        ({"values": [2], "isLast": False}, "truncated"),
        ({"records": [2], "offset": "itr/rec2"}, "truncated"),
        ({"rows": [2], "resumeToken": "c"}, "truncated"),
        (Page([2], "b"), "loop"),
        (Page([1], "c"), "loop"),
        ([2], "malformed"),
        (None, "malformed"),
        ({"a": [2], "b": [3]}, "malformed"),
        ({"ok": False, "items": []}, "failed"),
        (TimeoutError(), "failed"),
    ],
    ids=repr,
)
def test_a_part_is_never_passed_off_as_the_whole(reply, reason):
    listing = pages(serving(Page([1], "b"), reply))
    assert (listing.complete, listing.reason, listing.items[0]) == (False, reason, 1)
    with pytest.raises(ValueError, match="incomplete"):
        list(listing)


@pytest.mark.parametrize("limit", [{"max_pages": 2}, {"max_items": 5}])
def test_a_long_listing_stops_at_a_whole_page_and_can_be_carried_on(limit):
    first = pages(counting, **limit)
    assert (first.items, first.reason) == ([0, 1, 2, 3], "too_long")
    assert first.items + list(pages(counting, start=first.cursor)) == list(range(10))


def test_a_listing_that_just_fits_is_complete():
    assert pages(counting, max_pages=5, max_items=10).complete
    with pytest.raises(stayhand.StayhandError, match="max_pages"):
        pages(counting, max_pages=0)


def test_an_async_fetch_is_awaited():
    async def fetch(cursor):
        return counting(cursor)

    assert (
        list(asyncio.run(pages(fetch))) == list(asyncio.run(pages(lambda at: fetch(at)))) == list(range(10))
    )


@sqlite_only
def test_a_refusal_ends_the_listing(project, configure):
    configure('[[cap]]\nper = "run"\nmax = 2')
    listing = pages(project.tool(counting, effect="read"))
    assert (listing.items, listing.reason, listing.error.code) == ([0, 1, 2, 3], "refused", "BLOCKED")
