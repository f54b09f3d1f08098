"""The `serve` command, as a real process."""

import datetime
import json
import signal
import socket
import ssl
import subprocess
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import STAYHAND, stayhand_json, until
from tests.web.support import client


@pytest.fixture
def serve(folder):
    started = []

    def start(*args):
        command = [STAYHAND, "serve", "--port", "0", "--json", *map(str, args)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1], json.loads(started[-1].stdout.readline())

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_it_opens_its_link_and_stops_cleanly_while_a_page_listens(serve, tmp_path, monkeypatch):
    opened, browser = tmp_path / "opened", tmp_path / "browser.py"
    browser.write_text(f"import sys; open({str(opened)!r}, 'w').write(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f"{sys.executable} {browser} %s")
    process, served = serve()
    assert served["url"].startswith("http://127.0.0.1:")
    assert until(lambda: opened.exists() and opened.read_text()) == served["link"]
    with client(served["url"], follow_redirects=True) as person:
        assert "Connect your first agent" in person.get(served["link"]).text
        with person.stream("GET", "/api/events") as reply:
            lines = reply.iter_lines()
            next(lines)
            process.send_signal(signal.SIGINT)
            list(lines)
    assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0


def test_it_serves_https(serve, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, cert_file, key_file = serialization.Encoding.PEM, tmp_path / "cert.pem", tmp_path / "key.pem"
    cert_file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    _, served = serve("--host", "localhost", "--tls-cert", cert_file, "--tls-key", key_file, "--no-open")
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(cert_file)
    with client(served["url"], verify=trust) as person:
        assert served["link"].startswith("https://localhost:")
        assert "Secure" in person.get(served["link"]).headers["set-cookie"]


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ("--host 0.0.0.0", "TLS_REQUIRED"),
        ("--behind-proxy --anonymous-agent bot", "BAD_INPUT"),
        ("--host 0.0.0.0 --tls-cert missing.pem --anonymous-agent bot", "BAD_INPUT"),
        ("--tls-cert stayhand.toml", "BAD_INPUT"),
        ("--tls-key key.pem", "BAD_INPUT"),
        ("--url stayhand.example.com/path", "BAD_INPUT"),
    ],
)
def test_unsafe_or_broken_options_are_refused_before_it_listens(folder, args, code):
    assert stayhand_json("serve", "--port", 0, *args.split(), status=2)["error"]["code"] == code
    assert not (folder / ".stayhand").exists()


def test_a_taken_port_is_explained(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = stayhand_json("serve", "--port", taken.getsockname()[1], status=1)["error"]
    assert error["code"] == "CANNOT_LISTEN" and "--port" in error["message"]


def test_an_agent_cannot_run_it(folder, monkeypatch):
    monkeypatch.setenv("STAYHAND_AGENT", "claude")
    assert stayhand_json("serve", "--port", 0, status=1)["error"]["code"] == "PERSON_REQUIRED"
