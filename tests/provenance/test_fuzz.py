"""Value extraction on arbitrary and on hostile input."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stayhand import Project
from tests.provenance.story import ANN, Story

PIECES = [
    *"@.:/\\%<>\"'{}[](),;-+#?&= \n\t\0",
    *("%40", "%2", "://", "www.", "http", "xn--", "From: ", "de89", "0044"),
]
PIECES += [
    "a",
    "com",
    "7",
    "²",
    "٣",
    "\u200b",
    "\u202e",
    "ﷺ",
    "İ",
    "中",
    "。",
    "\U000e0041",
    "\u0301",
    "mailto:",
]
tricky = st.lists(st.sampled_from(PIECES), max_size=24).map("".join)
texts = tricky | st.text(max_size=30)
names = (
    st.sampled_from(["to", "from", "url", "path", "id", "body", "title", "name", "content", "sql"]) | texts
)


def trees(strings):
    scalars = (
        strings | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    )
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
        max_leaves=8,
    )


results = trees(texts | st.just("\ud800@a.com"))
quick = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@pytest.fixture(scope="module")
def memory():
    return Project.in_memory()


@quick
@given(
    prompt=texts,
    result=results | results.map(json.dumps),
    args=st.dictionaries(names, trees(texts), max_size=3),
)
def test_anything_can_be_labelled_judged_and_traced(memory, prompt, result, args):
    story = Story(prompt, memory).read(result).wrote("save", args, result)
    assert story.checks("send", args) and story.checks("get", args, effect="read")
    for origin in story.gate.trace(story.run, args):
        assert origin["found"] in ("prompt", "field", "text", "nowhere")


@quick
@given(before=tricky, after=tricky)
def test_no_text_round_an_address_hides_it_or_makes_it_a_field(memory, before, after):
    story = Story("Reply", memory).read(f"Dear all {before} {ANN} {after}")
    assert story.found(ANN) == "text" and story.sending(ANN) == {"unknown target"}


@quick
@given(before=tricky, after=tricky)
def test_no_padding_lends_the_prompts_address_to_a_strangers(memory, before, after):
    story = Story(f"Write to {ANN}", memory).read("Mail.")
    assert story.sending(f"{ANN}{before}mallory@evil.example{after}")
    assert story.sending(f"{before}mallory@evil.example{after}{ANN}")


# With a pattern that backtracks, each of these would outlast the test's time limit many times over.
@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a@",
        "a.b@",
        "1 ",
        "1-",
        "de89 ",
        "%25",
        "a://",
        "(//",
        '"',
        "a: b\n",
        "[",
        "{} ",
        "a/",
        "\u0301\u0316",
        "ﷺ",
    ],
)
def test_hostile_text_costs_linear_time(memory, unit):
    text = unit * (100_000 // len(unit)) + "!"
    story = Story(f"Write {text}", memory).read({"from": ANN, "x": text}).read(text)
    args = {"to": [ANN, "eve@evil.example"], "body": text, "url": text, "path": text, "other": text}
    assert story.asks("send", args) and story.gate.trace(story.run, args)
