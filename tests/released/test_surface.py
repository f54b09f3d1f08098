"""A program written against a release keeps working: anything may be added, and nothing lost."""

import json
import pickle
import subprocess
import sys

import stayhand
from tests.released import surface


def test_nothing_that_was_released_is_lost(release):
    released = set((release / "surface.txt").read_text().splitlines())

    assert surface.breaks(released, surface.surface()) == []


def test_a_loss_or_a_new_demand_is_a_break_and_an_addition_is_not():
    released = {"f: ()", "f: a", "f requires a"}

    assert surface.breaks(released, {"f: ()", "f: a", "f: b", "g: ()", "g: c", "g requires c"}) == []
    assert surface.breaks(released, {"f: ()", "f: b", "f requires b"}) == ["f requires b", "f: a"]


def test_rule_ids_event_kinds_codes_and_variables_keep_their_spelling(release):
    spelt = surface.spelt()

    for kind, words in json.loads((release / "words.json").read_text()).items():
        assert [word for word in words if word not in spelt] == [], kind


def test_a_pickled_refusal_loads(release):
    refusal, error = pickle.loads((release / "refusal.pickle").read_bytes())

    assert (type(refusal), type(error)) == (stayhand.Refusal, stayhand.RefusalError)
    assert refusal == str(error) == "PENDING: It waits for a person."
    for each in (refusal, error):
        assert (each.code, each.request_id, each.operation_id) == (
            "PENDING",
            "req_0a1b2c3d4e5f",
            "op_19b53e2a1c04",
        )


def test_the_courier_delivers_a_notice_from_a_process_that_started_before_an_upgrade(tmp_path):
    heard = tmp_path / "heard"
    command = [sys.executable, "-c", f"import sys; open({str(heard)!r}, 'w').write(sys.stdin.read())"]
    notice = {
        "event": "request.opened",
        "kind": "call",
        "id": "req_0a1b2c3d4e5f",
        "tool": "pay",
        "agent": "billing",
        "server": None,
    }
    job = json.dumps(
        {"settings": {"command": command}, "notice": notice, "secret": None, "home": str(tmp_path)}
    )

    subprocess.run([sys.executable, "-P", "-m", "stayhand.inbox.courier"], input=job, text=True, check=True)

    assert json.loads(heard.read_text())["id"] == "req_0a1b2c3d4e5f"
