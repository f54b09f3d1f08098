"""Health, metrics, the log, TLS and the service file."""

import configparser
import datetime
import json
import logging
import shlex
import signal
import threading

import httpx
from prometheus_client.parser import text_string_to_metric_families

from stayhand.doors.cli.serve import serve
from stayhand.doors.web.ops import observer
from tests.support import ROOT, stayhand_json, until
from tests.teams.hosts import Machine, Serve
from tests.teams.support import ASK, DONE, call, complete, on_sqlite

SECRET = "DE89370400440532013000"


def get(url, token=None):
    return httpx.get(url, headers={"Authorization": f"Bearer {token}"} if token else {}, trust_env=False)


@on_sqlite
def test_health_says_whether_a_call_could_be_judged(project, configure, server):
    assert get(f"{server.url}/health").json() == {"ok": True}
    configure("[[rule")
    answer = get(f"{server.url}/health")
    assert (answer.status_code, answer.json()) == (503, {"ok": False, "code": "BAD_CONFIG"})
    configure("")
    project.keys.revoke("serve.owner")
    assert get(f"{server.url}/health").json()["code"] == "REVOKED_KEY"


def test_metrics_count_what_an_operator_watches(project, configure, machine, server):
    configure(ASK)
    gate = machine().project().gate
    gate.before(call(iban=SECRET))
    complete(gate, call("wire"), {"outcome": "unknown"})
    project.tasks.add("Reconcile")
    get(f"{server.url}/{SECRET}")
    text = get(f"{server.url}/metrics", project.tokens.create("monitor", role="viewer")["token"]).text
    found = {
        (sample.name.removeprefix("stayhand_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    for series in (
        ("requests_open",),
        ("operations_unknown",),
        ("tasks", "READY"),
        ("rulings_total", "PENDING"),
        ("rulings_total", "RUN"),
        ("http_requests_total", "GET", "none", "401"),
    ):
        assert found[series] == 1
    assert found["events_total",] == project.record.checkpoint()["seq"] and SECRET not in text
    documented = (ROOT / "docs" / "teams.md").read_text()
    families = [
        each.name for each in text_string_to_metric_families(text) if each.name.startswith("stayhand_")
    ]
    assert [name for name in families if name.removesuffix("_created") not in documented] == []


@on_sqlite
def test_the_log_is_json_without_payloads_and_a_stop_is_clean(project, configure, folder, tmp_path, stack):
    configure(ASK)
    token = project.tokens.create("billing", agent=True)["token"]
    server = stack.enter_context(Serve(folder, tmp_path / "log", "--log-requests"))
    gate = Machine(tmp_path / "agent", server.url, token).project().gate
    gate.open_run({"id": "run1", "agent": "billing", "prompt": f"Pay {SECRET}"})
    complete(gate, made := call("wire", iban=SECRET), DONE | {"result": SECRET})
    get(f"{server.url}/{SECRET}?code={SECRET}", SECRET)
    gate.before(waiting := call(iban=SECRET))
    threading.Thread(target=gate.wait, args=(waiting, 60), daemon=True).start()
    viewer = project.tokens.create("monitor", role="viewer")["token"]
    until(lambda: "stayhand_remote_waits 1.0" in get(f"{server.url}/metrics", viewer).text)
    server.process.send_signal(signal.SIGTERM)
    server.process.wait()

    text = server.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert SECRET not in text and token not in text
    (ruled,) = [line for line in lines if line.get("op") == made["op"]]
    assert {"which": "billing", "who": "owner", "ruling": "RUN", "status": 200}.items() <= ruled.items()
    assert [line["status"] for line in lines if line.get("code") == "BAD_TOKEN"] == [401]
    assert not [line for line in lines if "error" in line]


def test_a_crash_is_logged_without_its_text():
    try:
        raise ValueError(SECRET)
    except ValueError as error:
        record = logging.LogRecord(
            "uvicorn", logging.ERROR, "", 0, "Failed %s", (SECRET,), (ValueError, error, None)
        )
    line = observer._JsonLines().format(record)
    assert json.loads(line)["error"] == "ValueError" and SECRET not in line


@on_sqlite
def test_an_agent_talks_tls_and_only_to_a_server_it_trusts(project, tmp_path, stack):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    from stayhand.doors.web.options import Options
    from stayhand.doors.web.server import in_background

    key, now, day = (
        ec.generate_private_key(ec.SECP256R1()),
        datetime.datetime.now(datetime.UTC),
        datetime.timedelta(1),
    )
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "tls.pem").write_bytes(certificate.public_bytes(pem) + key.private_bytes(pem, *plain))
    server = stack.enter_context(in_background(project, Options("localhost", 0, tls_cert=str(path))))
    there = Machine(tmp_path / "agent", server.url, project.tokens.create("billing", agent=True)["token"])
    assert "certificate" in stayhand_json("task", "list", status=1, **there.there)["error"]["message"]
    there.env["SSL_CERT_FILE"] = str(path)
    assert stayhand_json("task", "list", **there.there) == []


def test_the_service_file_names_real_options():
    unit = configparser.ConfigParser(strict=False, interpolation=None)
    unit.read(ROOT / "deploy" / "stayhand.service")
    _, command, *options = shlex.split(unit["Service"]["ExecStart"])
    assert command == "serve" and serve.make_context("serve", options).params["no_link"]
