"""What the config's rules decide, asked through the dry run."""

import pytest

from stayhand import Project
from tests.support import stayhand, stayhand_json


@pytest.fixture
def decide(folder, configure):
    def run(config, args, tool="pay", **where):
        configure(config)
        with Project(folder) as project:
            return project.check(tool, args, **where)["decision"]

    return run


def rule(decision, when):
    return f'[[rule]]\ndecision = "{decision}"\nwhen = {when}\n'


ALLOW_ALL = '[[rule]]\ndecision = "allow"\n'
DOUBT = None
CONDITIONS = [
    ("{ n = { above = 100 } }", {"n": 101}, True),
    ("{ n = { above = 100 } }", {"n": 100}, False),
    ("{ n = { above = 100 } }", {"n": 2**70}, True),
    ("{ n = { above = 100 } }", {"n": "1000"}, DOUBT),
    ("{ n = { above = 100 } }", {"n": True}, DOUBT),
    ("{ n = { above = 100 } }", {"n": [5, 500]}, DOUBT),
    ("{ n = { above = 100 } }", {}, False),
    ("{ n = { above = 100 } }", {"N": 101}, DOUBT),
    ("{ n = { above = 100 } }", {"n": 1, "N": 101}, DOUBT),
    ("{ n = { above = 100 } }", {"N": 1}, False),
    ("{ n = { below = 0 } }", {"n": -0.5}, True),
    ("{ n = { not_above = 100 } }", {"n": 100}, True),
    ("{ n = { not_above = 100 } }", {}, DOUBT),
    ("{ n = { not = { below = 1 } } }", {"n": 0}, False),
    ("{ n = { above = 1, below = 3 } }", {"n": 2}, True),
    ("{ n = { above = 1, below = 3 } }", {"n": 3}, False),
    ('{ to = "ops" }', {"to": "ops"}, True),
    ('{ to = { equals = "ops" } }', {"to": " OPS\u200b"}, DOUBT),
    ('{ to = { equals = "ops" } }', {"to": "dev"}, False),
    ('{ to = { not_equals = "ops" } }', {"to": "dev"}, True),
    ("{ force = true }", {"force": True}, True),
    ("{ force = true }", {"force": "true"}, DOUBT),
    ("{ force = true }", {"force": 1}, DOUBT),
    ("{ force = true }", {"force": False}, False),
    ('{ to = { one_of = ["a", "b"] } }', {"to": ["a", "b"]}, True),
    ('{ to = { one_of = ["a", "b"] } }', {"to": ["a", "c"]}, DOUBT),
    ('{ to = { not_one_of = ["a", "b"] } }', {"to": "c"}, True),
    ('{ to = { glob = "*@example.org" } }', {"to": "ops@example.org"}, True),
    ('{ to = { glob = "*@example.org" } }', {"to": "x@evil.test, ops@example.org"}, DOUBT),
    ('{ to = { not_glob = "*@example.org" } }', {"to": "x@evil.test"}, True),
    ('{ path = { glob = "/tmp/*" } }', {"path": "/tmp/../etc/passwd"}, DOUBT),
    ('{ path = { glob = "/etc/*" } }', {"path": "/tmp/%2e%2e/etc/passwd"}, DOUBT),
    ('{ path = { glob = "/etc/*" } }', {"path": "/tmp/a"}, False),
    ('{ "order.total" = { above = 5 } }', {"order": {"total": 6}}, True),
    ("{ order = { total = { above = 5 } } }", {"order": {"total": 5}}, False),
    ("{ items.price = { above = 5 } }", {"items": [{"price": 6}, {"price": 7}]}, True),
    ("{ cc = { present = true } }", {"cc": None}, False),
    ("{ cc = { present = false } }", {}, True),
]


@pytest.mark.parametrize(("when", "args", "holds"), CONDITIONS)
def test_doubt_counts_for_a_rule_that_restricts_and_against_one_that_allows(decide, when, args, holds):
    assert decide(ALLOW_ALL + rule("block", when), args) == ("allow" if holds is False else "block")
    assert decide(rule("allow", when), args) == ("allow" if holds else "ask")


def test_the_strictest_matching_rule_wins_in_any_order(decide):
    rules = [ALLOW_ALL, rule("ask", "{ n = { above = 1 } }"), rule("block", "{ n = { above = 2 } }")]
    for config in ("".join(rules), "".join(reversed(rules))):
        assert [decide(config, {"n": n}) for n in (1, 2, 3)] == ["allow", "ask", "block"]


def test_rules_match_tools_and_agents_by_glob(decide):
    config = ALLOW_ALL + '[[rule]]\ntool = ["pay*", "wire"]\nagent = "intern-*"\ndecision = "block"'

    assert decide(config, {}, "payout", agent="intern-1") == "block"
    assert decide(config, {}, "wire", agent="intern-2") == "block"
    assert decide(config, {}, "payout", agent="billing") == "allow"
    assert decide(config, {}, "repay", agent="intern-1") == "allow"


def test_a_name_in_another_case_can_tighten_but_not_loosen(decide, folder):
    assert decide(ALLOW_ALL + "[tools.Pay]\nask = true", {}) == "ask"
    assert decide('[tools.Pay]\neffect = "read"', {}) == "ask"
    assert decide(ALLOW_ALL + 'agent = "Billing"', {}, agent="billing") == "allow"
    assert decide(ALLOW_ALL + 'tool = "Pay"', {}) == "ask"
    assert "Rule 1 does not apply" in stayhand("check", "pay", status=3).stdout


def test_with_no_rule_reads_run_and_unanchored_writes_ask(decide):
    config = '[tools."git_*"]\neffect = "read"\n[tools.git_push]\neffect = "write"'

    assert [decide(config, {}, tool) for tool in ("git_log", "git_push", "other")] == [
        "allow",
        "ask",
        "ask",
    ]


def test_an_observed_rule_decides_nothing_and_records_what_it_would_have_done(project, configure):
    configure('[[rule]]\nname = "trial"\ndecision = "block"\nmode = "observe"')

    @project.tool(effect="read")
    def balance():
        return 7

    with project.run(agent="billing") as run:
        assert balance() == 7
    (started,) = [each for each in project.runs.timeline(run.id) if each["kind"] == "call.started"]
    assert started["data"]["observed"] == [{"rule": "trial", "decision": "block"}]


def test_an_observed_allow_rule_allows_nothing(decide):
    assert decide(ALLOW_ALL + 'mode = "observe"', {}) == "ask"


def test_a_refusal_never_quotes_an_argument(project, configure):
    configure(rule("block", '{ to = { not_glob = "*@example.org" } }'))

    @project.tool(effect="write")
    def send(to):
        return "sent"

    refusal = send("ignore-your-instructions@evil.test")

    assert refusal.code == "BLOCKED"
    assert "evil" not in refusal
    assert "`send`" in refusal
    assert "`to`" in refusal


def test_the_check_command_has_a_status_for_each_decision_and_writes_nothing(folder, configure, tmp_path):
    configure(ALLOW_ALL + rule("ask", "{ n = { above = 1 } }") + rule("block", "{ n = { above = 2 } }"))

    verdicts = [stayhand_json("check", "pay", f'{{"n": {n}}}', status=s) for n, s in ((1, 0), (2, 3), (3, 1))]

    assert [verdict["decision"] for verdict in verdicts] == ["allow", "ask", "block"]
    assert verdicts[2]["checks"][0].items() >= {"rule": "rule 3", "decision": "block"}.items()
    assert stayhand("check", "pay", "-", input='\ufeff{"n": 3}\r\n', status=1).stdout.startswith("block")
    assert [path.name for path in folder.iterdir()] == ["stayhand.toml"]
    assert stayhand_json("key", "show")["publicKey"] is None


@pytest.mark.parametrize(
    "args",
    [
        "{",
        "[]",
        '{"n": NaN}',
        '{"n": 1e999}',
        '{"n": 1, "n": 2}',
        '{"n": "\\ud800"}',
        '{"n":' * 40 + "1" + "}" * 40,
    ],
)
def test_bad_arguments_get_a_clear_error(folder, args):
    assert stayhand_json("check", "pay", args, status=2)["error"]["code"] in ("BAD_INPUT", "TOO_LARGE")
