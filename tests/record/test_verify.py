"""Each way in which a record can be damaged, in the store and in an export."""

import json
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from tests.support import stayhand, stayhand_json


def canonical(event):
    return json.dumps(event, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


@pytest.fixture
def chain(project, configure):
    """A record of a few calls, as a list of its events with their signatures."""
    configure('[[rule]]\ndecision = "allow"')

    @project.tool(effect="write", show=["amount"])
    def pay(iban, amount):
        return "a private receipt"

    with project.run(agent="billing", prompt="A private prompt", subject="Zoë"):
        for amount in (1.5, 2**60, 3):
            pay("DE89370400440532013000", amount)
    return [json.loads(line) for line in project.record.export()]


def resign(chain, start, key=None):
    """What someone without a member's key can do: make a chain that is consistent in itself."""
    key = key or Ed25519PrivateKey.generate()
    for place in range(start, len(chain)):
        before, event = dict(chain[place - 1]), chain[place]
        del before["signature"], event["signature"]
        event |= {"signer": key.public_key().public_bytes_raw().hex(), "seq": place + 1}
        event["prev"] = sha256(canonical(before).encode()).hexdigest()
        event["signature"] = key.sign(canonical(event).encode()).hex()


def edit(chain):
    chain[3]["data"]["tool"] = "read"


def drop(chain):
    del chain[3]


def reorder(chain):
    chain[3], chain[4] = chain[4], chain[3]


def repeat(chain):
    chain.insert(3, chain[2])


def swap_signature(chain):
    chain[3]["signature"] = chain[2]["signature"]


def add_field(chain):
    chain[3]["approved"] = True


def edit_and_resign(chain):
    edit(chain)
    resign(chain, 3)


def enrol_oneself(chain):
    key = Ed25519PrivateKey.generate()
    entry = {"name": "intruder", "role": "person", "key": key.public_key().public_bytes_raw().hex()}
    chain.insert(3, chain[0] | {"who": "intruder", "data": entry})
    resign(chain, 3, key)


DAMAGE = [edit, drop, reorder, repeat, swap_signature, add_field, edit_and_resign, enrol_oneself]


def save(chain, path):
    path.write_text("".join(json.dumps(event) + "\n" for event in chain))
    return path


def store(project, chain):
    with project.store.write() as tx:
        times = {
            row["seq"]: row["at"] for row in tx.all("SELECT * FROM events WHERE project = ?", (tx.project,))
        }
        tx.run("DELETE FROM events WHERE project = ?", (tx.project,))
        for seq, signed in enumerate(chain, 1):
            event = {key: value for key, value in signed.items() if key != "signature"}
            row = (tx.project, seq, event["kind"], event["about"], event["run"], times.get(seq, 0))
            tx.run(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*row, canonical(event), signed["signature"]),
            )
        tip = (len(chain), sha256(canonical(event).encode()).hexdigest())
        tx.run("UPDATE projects SET seq = ?, hash = ? WHERE project = ?", (*tip, tx.project))


def test_anyone_can_check_the_format_with_a_hash_and_a_public_key(chain):
    previous = "0" * 64
    for seq, event in enumerate(chain, 1):
        signature = bytes.fromhex(event.pop("signature"))
        body = canonical(event).encode()
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(event["signer"])).verify(signature, body)
        assert (event["v"], event["seq"], event["prev"], event["who"]) == (1, seq, previous, "owner")
        previous = sha256(body).hexdigest()
    assert len(chain) == 9


def test_the_record_holds_no_payload_but_what_the_tool_shows(chain):
    text = json.dumps(chain)

    assert "private" not in text
    assert "DE89" not in text
    shown = [event["data"]["show"] for event in chain if event["kind"] == "call.started"]
    assert shown == [[["amount", each]] for each in ("1.5", str(2**60), "3")]


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_first_bad_event_is_named(project, chain, damage, tmp_path):
    from stayhand.record.audit import verify_export

    damage(chain)
    store(project, chain)

    for report in (project.record.verify(), verify_export(save(chain, tmp_path / "export"))):
        assert (report["ok"], report["firstBad"]) == (False, 4)


def test_a_cut_off_tail_takes_a_checkpoint_to_catch(project, chain, tmp_path):
    checkpoint = tmp_path / "checkpoint.json"
    checkpoint.write_text(stayhand("record", "checkpoint").stdout)
    assert stayhand_json("record", "verify", "--since", checkpoint)["events"] == 9

    store(project, chain[:-2])

    assert project.record.verify()["ok"]
    assert stayhand_json("record", "verify", "--since", checkpoint, status=1)["firstBad"] == 8
    assert "Event 8 is missing" in stayhand("record", "verify", "--since", checkpoint, status=1).stdout


def test_an_edited_look_up_column_is_caught(project, chain):
    with project.store.write() as tx:
        tx.run("UPDATE events SET about = 'elsewhere' WHERE project = ? AND seq = 3", (tx.project,))

    assert project.record.verify()["firstBad"] == 3


@pytest.mark.parametrize(("flags", "encoding"), [((), "utf-8"), (("--json",), "utf-8-sig"), ((), "utf-16")])
def test_an_export_verifies_with_no_project_and_no_key(chain, tmp_path, monkeypatch, flags, encoding):
    export = tmp_path / "record.jsonl"
    export.write_text(stayhand("record", "export", *flags).stdout + "\n", encoding=encoding, newline="\r\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STAYHAND_HOME", str(tmp_path / "nobody"))
    monkeypatch.delenv("STAYHAND_DB", raising=False)

    assert stayhand_json("record", "verify", export)["events"] == 9
    assert not (tmp_path / "nobody").exists()


@pytest.mark.parametrize("content", ["", "not json\n", "[]\n", '{"signature": 5}\n', "[" * 100_000])
def test_a_file_that_is_no_export_never_verifies(tmp_path, content):
    (tmp_path / "export").write_text(content)

    assert stayhand_json("record", "verify", tmp_path / "export", status=1)["ok"] is False


def test_an_empty_record_exports_as_json(folder):
    assert stayhand_json("record", "export") == []
