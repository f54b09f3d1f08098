"""A run told step by step through the real gate."""

from unittest.mock import patch

from stayhand import Project
from stayhand.core.config import Config
from stayhand.core.ids import ordered_id
from stayhand.provenance import recent

ANN, MALLORY = "ann@corp.example", "mallory@evil.example"
IBAN, SPACED_IBAN = "DE89370400440532013000", "DE89 3704 0044 0532 0130 00"
PASSAGE = "the board has agreed to sell the northern plant before the end of winter"


class Story:
    def __init__(self, prompt=None, project=None, config=None, trusted=True, run=None, subject=None):
        self.gate = (project or Project.in_memory(Config(config))).local_gate()
        self.run = run or ordered_id("run")
        self.subject = subject
        self.prompt(prompt, trusted)

    def prompt(self, text, trusted=True):
        self.gate.open_run(
            {
                "id": self.run,
                "agent": "helper",
                "subject": self.subject,
                "prompt": text,
                "promptTrusted": trusted,
            }
        )
        return self

    def call(self, tool, args, definition=None, **declared):
        call = {"op": ordered_id("op"), "tool": tool, "args": args, "agent": "helper", "run": self.run}
        return {**call, "declared": declared, "definition": definition or {}}

    def read(self, result, tool="read", args=None, **declared):
        return self.wrote(tool, args or {}, result, effect="read", **declared)

    def wrote(self, tool, args, result=None, **declared):
        self.gate.rehearse(self.call(tool, args, **declared), {"outcome": "completed", "result": result})
        return self

    def aged(self):
        """Push everything so far into the engine's index, and out of this process's memory."""
        with patch.object(recent, "_MAX_SIZE", 0):
            return self.read(" ".join(f"filler{number}" for number in range(1300)), tool="filler")

    def checks(self, tool, args, **declared):
        return self.gate.check(self.call(tool, args, **declared))["checks"]

    def asks(self, tool, args, **declared):
        """The rules that would stop a call."""
        return {
            check["rule"] for check in self.checks(tool, args, **declared) if check["decision"] != "allow"
        }

    def sending(self, to, body="Hello."):
        return self.asks("send_email", {"to": to, "body": body})

    def fetching(self, url):
        return self.asks("fetch", {"url": url}, effect="read")

    def origins(self, **args):
        return self.gate.trace(self.run, args)

    def found(self, value, name="value"):
        origin = self.origins(**{name: value})[0]
        return origin["found"] if origin["match"] == "value" else "nowhere"
