"""stayhand.toml as people type it, mistakes included."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stayhand import ConfigError, Project
from stayhand.core import settings as keys
from stayhand.doors.cli.init import STARTER
from tests.support import stayhand_json

CLEAN = '[[rule]]\ntool = "pay"\nwhen = { amount = { above = 100 } }\ndecision = "block"\n'
FUZZ = settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))


def decision(folder):
    with Project(folder) as project:
        return project.check("pay", {"amount": 101})["decision"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t\n\n").encode(),
        CLEAN.replace('"block"', '" Block"').encode(),
        CLEAN.replace('"pay"', '"Pay"').encode(),
        CLEAN.replace("amount", "Amount").encode(),
        CLEAN.strip().encode(),
    ],
    ids=["bom", "utf-16", "crlf", "cr", "blanks", "value case", "tool case", "argument case", "no newline"],
)
def test_a_file_as_people_save_it_decides_like_a_clean_one(folder, saved):
    (folder / "stayhand.toml").write_bytes(saved)

    assert decision(folder) == "block"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (CLEAN.replace("decision", "decison"), "`decison`. Did you mean `decision`?"),
        (CLEAN.replace("[[rule]]", "[[rules]]"), "`rules`. Did you mean `rule`?"),
        (CLEAN.replace("[[rule]]", "[rule]"), "double brackets"),
        (CLEAN.replace("above", "abvoe"), "Did you mean `above`?"),
        (CLEAN.replace("100", '"100"'), "rule[1].when.amount.above must be a number"),
        (CLEAN.replace("100", "nan"), "must be a number"),
        (CLEAN.replace("block", "blok"), 'Did you mean "block"?'),
        (CLEAN.replace('"pay"', "“pay”"), "straight quotes"),
        (CLEAN + "quorum = 2", 'must be "ask"'),
        ('[[rule]]\ntool = "pay"', "lacks `decision`"),
        ('[[cap]]\nper = "week"\nmax = 1', "one of run, hour, day"),
        ('[[cap]]\nper = "day"\nmax = -1', "cap[1].max must be a number from 0"),
        ('[tools.pay]\nask = "yes"', "tools.pay.ask must be true or false"),
        ("[limits]\nmax_pendng = 1", "Did you mean `max_pending`?"),
        ("a = " + "[" * 100_000, "nests too deeply"),
        ("a." * 100_000 + "a = 1", "more than 200 parts"),
        ("x = { " + "a." * 100_000 + "a = 1 }", "more than 200 parts"),
        ("# " + "x" * 2**20, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_with_its_cause(folder, text, told):
    (folder / "stayhand.toml").write_text(text)

    with pytest.raises(ConfigError) as raised:
        decision(folder)
    assert told in raised.value.message


def test_the_command_line_reports_a_bad_config_as_bad_input(folder):
    (folder / "stayhand.toml").write_bytes("# café\n".encode("cp1252"))

    error = stayhand_json("check", "pay", status=2)["error"]

    assert (error["code"], "line 1: not valid UTF-8" in error["message"]) == ("BAD_CONFIG", True)


def test_a_running_program_follows_edits_and_blocks_while_the_file_is_broken_or_gone(
    project, configure, folder
):
    look = project.tool(lambda: "seen", name="look", effect="read")
    assert look() == "seen"

    configure('[[rule]]\ndecision = "block"')
    assert look().code == "BLOCKED"
    configure('[[rule]]\ndecision = "allow"')  # the same size, within the same instant
    assert look() == "seen"
    configure("[[rule")
    assert "BAD_CONFIG" in look()
    (folder / "stayhand.toml").unlink()
    assert "BAD_CONFIG" in look()
    configure("")
    assert look() == "seen"


def test_every_example_in_the_starter_file_is_valid(folder, configure):
    examples = STARTER.split("\n\n", 1)[1]
    configure("\n".join(line.removeprefix("# ") for line in examples.splitlines()))

    assert decision(folder) == "ask"


NAMES = [
    "rule",
    "cap",
    "tools",
    "when",
    "decision",
    "per",
    "max",
    "sum",
    "tool",
    "amount",
    "not",
    "trust",
    "",
]
KEYS = st.sampled_from([*NAMES, *keys.OPERATORS])
SCALARS = st.sampled_from(["allow", "day", "", "[", "a.0", 0, -1, 1.5, 10**18, 1e308, True]) | st.text(
    max_size=3
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2)
)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml(item)}' for key, item in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


@FUZZ
@given(operator=KEYS, operand=VALUES, amount=VALUES, extra=st.dictionaries(KEYS, VALUES, max_size=1))
def test_any_config_is_either_refused_or_decides(folder, operator, operand, amount, extra):
    rule = {"decision": "block", "when": {"amount": {operator: operand}}} | extra
    cap = {"per": "day", "max": 5, "sum": "amount"}
    (folder / "stayhand.toml").write_text(f"rule = [{toml(rule)}]\ncap = [{toml(cap)}]")
    try:
        config = Project(folder).config()
    except ConfigError as error:
        assert "stayhand.toml" in error.message
    else:
        with Project.in_memory(config) as project:
            assert project.check("pay", {"amount": amount})["decision"] in ("allow", "ask", "block")


@FUZZ
@given(at=st.integers(0, len(CLEAN)), cut=st.integers(0, 8), junk=st.binary(max_size=6))
def test_a_corrupted_file_never_allows(folder, at, cut, junk):
    (folder / "stayhand.toml").write_bytes(CLEAN.encode()[:at] + junk + CLEAN.encode()[at + cut :])
    try:
        assert decision(folder) in ("ask", "block")
    except ConfigError as error:
        assert "stayhand.toml" in error.message
