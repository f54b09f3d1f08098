"""Arguments and diffs are laid out without losing or disguising anything."""

from hypothesis import given, settings
from hypothesis import strategies as st

from stayhand.doors.web.pages.arguments import lay_out
from stayhand.verify.patch import diff


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text("ab \n", max_size=40), st.integers(0, 400))
def test_every_character_is_shown_or_counted(piece, times):
    text = f"<{piece * times}>"
    (row,), _, whole = lay_out({"text": text})
    assert text.startswith(row.value + row.folded)
    assert len(row.value) + len(row.folded) + row.cut == len(text)
    assert whole == (row.cut == 0)


def test_values_and_paths_that_differ_never_look_alike():
    values = (1, "1", '"1"', True, "true", None, "null", "", " ", [], "[]", "a", "a ")
    assert len({lay_out({"x": value}).rows[0].value for value in values}) == len(values)
    rows = lay_out({"a.b": 1, "a": {"b": 2, "0": 3}, "c": [4], "c[0]": 5}).rows
    assert [row.parent + row.key for row in rows] == ['"a.b"', "a.b", 'a["0"]', "c[0]", '"c[0]"']


def test_padding_hides_neither_another_argument_nor_a_warning():
    origin = {
        "path": "cc.99",
        "value": "eve@evil.example",
        "trusted": False,
        "untrusted": True,
        "inside": False,
    }
    layout = lay_out({"body": "x" * 10**6, "cc": ["ok"] * 99 + [origin["value"]], "to": "bob"}, [origin])
    more, last = layout.rows[-2:]
    assert (more.kind, more.cut, more.origins[0]["value"], last.value) == ("more", 88, origin["value"], "bob")


def test_a_files_content_cannot_pose_as_another_file():
    first, second = diff.parse(
        "diff --git a/x.py b/x.py\nindex 1..2\n--- a/x.py\n+++ b/x.py\n@@ -4,2 +4,2 @@\n same\n--- a/safe.py\n"
        "+++ b/safe.py\n\\ No newline at end of file\n"
        "diff --git a/old.png b/old.png\ndeleted file mode 100644\nBinary files differ\n"
    )
    assert (first.path, second.path) == ("x.py", "old.png")
    assert [line[:4] for line in first.lines[1:4]] == [
        ("context", "same", 4, 4),
        ("removed", "-- a/safe.py", 5, None),
        ("added", "++ b/safe.py", None, 5),
    ]
    assert [line.text for line in second.lines] == ["deleted file mode 100644", "Binary files differ"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(*[st.lists(st.sampled_from(["a", "b", "a ", "", "a\r"]), max_size=12).map("\n".join)] * 2)
def test_an_edits_diff_holds_exactly_both_texts(old, new):
    edit = {"oldText": f"{old}\n", "newText": new}
    (row,), _, whole = lay_out({"edits": [edit]}, whole_page=True)
    sides = ["\n".join(line.text for line in row.lines if line.kind != kind) for kind in ("added", "removed")]
    assert (sides, row.parent + row.key, whole) == ([*edit.values()], "edits[0].oldText → newText", True)


def test_a_change_that_has_no_room_is_counted():
    (row,), _, whole = lay_out({"old": "", "new": "line\n" * 3000})
    assert (len(row.lines), row.cut, whole) == (80, 2921, False)
    (row,), _, whole = lay_out({"old": "a\nb", "new": "a\n" + "x" * 5000})
    assert (row.cut, whole) == (1, False)
