"""Generated input for the shell parser, the hosts' readers and the settings editor."""

import json
import os
import shlex
import shutil
import subprocess
import time
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stayhand.coding import tools
from stayhand.coding.notes import Notes
from stayhand.coding.site import Site
from stayhand.core.errors import InputError, StayhandError
from stayhand.doors.hooks.session import Session
from stayhand.doors.install import jsonc
from stayhand.hosts import HOOKS
from stayhand.shell.catalog import PROGRAMS
from stayhand.shell.effects import WRITES
from stayhand.shell.syntax import MAX_LENGTH
from tests.hooks.agent import HOSTS, commands


def seeded(examples):
    shared = list(HealthCheck)  # the fixtures are only read, and the machine may be slow
    return settings(
        max_examples=examples, derandomize=True, deadline=None, database=None, suppress_health_check=shared
    )


KNOWN = [
    each for name in ("quiet.txt", "stopped.txt") for section in commands(name).values() for each in section
]
WORDS = sorted({word for command in KNOWN for word in command.split(" ")})
MARKS = [*"\n\t ;&|<>()[]{}$`'\"\\#~*?=,:@/-%!\1\4é", "$(", "${", "<<", "((", "))", "<(", "$'", "--", "EOF"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.sampled_from(["", "a", "//", '"/*', ",]", "é\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@pytest.fixture
def follow(folder):
    site = Site(str(folder), str(folder), Notes("run"))
    return lambda command: tools.effects_of("shell", "Bash", {"command": command}, site)


@seeded(400)
@given(
    st.sampled_from(KNOWN), st.lists(st.tuples(st.integers(0, 80), st.integers(0, 3), st.sampled_from(MARKS)))
)
def test_a_damaged_command_is_followed_or_refused(follow, command, damage):
    for place, length, mark in damage:
        command = command[:place] + mark + command[place + length :]
    with suppress(InputError):
        assert all(isinstance(path, str) for path in follow(command).targets(*WRITES))


@seeded(400)
@given(st.sampled_from(sorted(PROGRAMS)), st.lists(st.sampled_from([*WORDS, *MARKS, ""]), max_size=5))
def test_every_program_takes_any_arguments(agent, program, args):
    with suppress(InputError):
        reason = agent.before("Bash", {"command": shlex.join([program, *args])})
        assert "could not check" not in (reason or "")


WRAPPINGS = [
    *("cat <<E{n}\n$( {} )\nE{n}\n:", "[[ -n $( {} ) ]]", "a=( $( {} ) )", "trap {quoted} EXIT"),
    *("cat > s{n} <<'E{n}'\n{}\nE{n}\nbash s{n}", "echo 1 | xargs sh -c {quoted}", "source <(echo {quoted})"),
    *(
        "true && {}",
        "false || {}",
        "echo a | {{ {}\n}}",
        "( {} )",
        "x=$( {} )",
        'echo "$( {} )"',
        ": # it's\n{}",
    ),
    *(
        "if true; then {}\nfi",
        "for i in 1; do {}\ndone",
        "case a in a) {}\n;; esac",
        "cat <( {} )",
        "! {{ {}\n}}",
    ),
    *(
        "sh -c {quoted}",
        "eval {quoted}",
        "echo {quoted} | bash",
        "bash <<< {quoted}",
        "env A=1 bash -ec {quoted}",
    ),
    *("g{n}() {{ {}\n}}; g{n}", "bash <<'E{n}'\n{}\nE{n}\n:", ': "${{no:-$( {} )}}"', "echo {{ '}}' ; {}"),
]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@seeded(60)
@given(
    st.lists(st.sampled_from(WRAPPINGS), max_size=4),
    st.sampled_from(["touch", "t'ou'ch", '"touch"', "\\touch"]),
)
def test_what_bash_would_run_is_seen(follow, folder, wrappings, spelling):
    command = f"{spelling} mark"
    for n, wrapping in enumerate(wrappings):
        command = wrapping.format(command, quoted=shlex.quote(command), n=n)
    (folder / "mark").unlink(missing_ok=True)
    subprocess.run(["bash", "-c", command], capture_output=True, stdin=subprocess.DEVNULL)
    if (folder / "mark").exists():
        assert str(folder / "mark") in map(os.path.normpath, follow(command).targets(*WRITES))


@pytest.mark.parametrize(
    "command",
    [
        "x" * (MAX_LENGTH + 1),
        "$(" * 5000,
        "(" * 5000,
        "${a:-" * 5000,
        "{ " * 5000,
        "sudo " * 5000,
        "echo " + "{a,b}" * 40,
        "a=xx; " + "a=$a$a; " * 60,
        "f() { g; g; }; g() { f; f; }; f",
        "for a in {0,1}{0,1}{0,1}{0,1}; do " * 8 + ":" + "; done" * 8,
        "a;" * 26_000,
    ],
    ids=range(11),
)
def test_a_command_past_a_limit_is_refused(follow, command):
    with pytest.raises(InputError) as refusal:
        follow(command)
    assert refusal.value.code == "TOO_LARGE"


FIELDS = "tool_name tool_input tool_response tool_output result_json command prompt cwd workspace_roots mcp_context"
ARGUMENTS = st.dictionaries(
    st.sampled_from(["command", "file_path", "path", "url", "edits", "content"]), JSON
)
TOOLS = st.sampled_from(
    ["Bash", "Shell", "Edit", "WebFetch", "apply_patch", "mcp__a__b", "mcp_a_b", "MCP:b", "\0"]
)


@pytest.mark.parametrize("host", HOSTS)
@seeded(80)
@given(
    st.data(),
    TOOLS,
    ARGUMENTS,
    st.dictionaries(st.sampled_from(FIELDS.split()), JSON | ARGUMENTS, max_size=2),
)
def test_any_payload_gets_an_answer_or_a_named_error(folder, host, data, tool, args, damage):
    format = HOOKS[host]
    name = data.draw(st.sampled_from(format.gates + format.reports))
    payload = {"hook_event_name": name, "session_id": "s", "tool_name": tool, "tool_input": args, **damage}
    with suppress(StayhandError):
        if (event := format.read(payload)).kind != "other":
            assert "could not check" not in (Session(event, host, None, time.monotonic()).handle() or "")


@seeded(200)
@given(
    st.dictionaries(st.sampled_from("abc"), JSON),
    st.dictionaries(st.sampled_from("abc"), JSON),
    st.booleans(),
)
def test_an_edited_settings_file_holds_the_new_value_and_its_comment(old, new, spread):
    text = "// mine\n" + json.dumps(old, indent=2 if spread else None)
    edited = jsonc.rewrite(text, new)
    assert jsonc.loads(edited, "it") == new and edited.startswith("// mine\n")
