"""One bank behind each door. `pay` gives "ran", or the code with which Stayhand stopped the call."""

import json
import subprocess
from unittest.mock import patch

import stayhand
from tests.proxy.driver import PAYMENT, Proxy, Scripted, code, said, text
from tests.support import STAYHAND


class Error(str):
    """As a reply: the payment is made, and then the tool fails with these words."""


LOST = Error("Timed out.")


class Bank:
    """`there` is the agent's folder and environment."""

    def __init__(self, there, tmp_path):
        self.there, self.paid = there, []

    def close(self):
        pass


class Decorated(Bank):
    def __init__(self, there, tmp_path):
        super().__init__(there, tmp_path)
        with patch.dict("os.environ", there["env"], clear=True):
            self.project = stayhand.Project(there["cwd"])
        self._reply = None

        def pay(to, amount, key=None):
            self.paid.append({"to": to, "amount": amount, "key": key})
            if self._reply is LOST:
                raise TimeoutError
            return self._reply

        def find_payment(reference):
            return any(each["key"] == reference for each in self.paid)

        self._pay = self.project.tool(pay)
        self.project.tool(find_payment, effect="read")

    def pay(self, reply="Paid.", wait=0, **args):
        self._reply = reply
        with self.project.run("billing", id="run-1", wait=wait):
            return getattr(self._pay(**PAYMENT | args), "code", "ran")

    def close(self):
        self.project.close()


class Proxied(Bank):
    def __init__(self, there, tmp_path):
        self.there, self._server, self._proxies = there, Scripted(tmp_path / "server"), {}
        self._server.define({"name": "pay", "inputSchema": {"type": "object"}})

    @property
    def paid(self):
        return self._server.effects()

    def pay(self, reply="Paid.", wait=0, **args):
        if wait not in self._proxies:
            options = ("--name", "bank", "--which", "billing", "--wait-seconds", wait)
            self._proxies[wait] = Proxy(*options, "--", *self._server.command, **self.there)
        self._server.script(
            ["effect", {"fail": reply} if isinstance(reply, Error) else {"reply": said(reply)}]
        )
        answer = self._proxies[wait].call("pay", PAYMENT | args)
        assert code(answer) or text(answer).startswith(reply)
        return code(answer) or "ran"

    def close(self):
        for proxy in self._proxies.values():
            proxy.close()


class Hooked(Bank):
    """The test plays the host: it makes the payment itself when the hook lets it."""

    def pay(self, reply="Paid.", wait=0, **args):
        call = {"tool_name": "mcp__bank__pay", "tool_input": PAYMENT | args}
        if answer := self._hook("PreToolUse", wait, **call):
            return json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"].partition(":")[0]
        self.paid.append(call["tool_input"])
        if isinstance(reply, Error):
            assert not self._hook("PostToolUseFailure", 0, error=reply, **call)
            return "OUTCOME_UNKNOWN" if reply is LOST else "ran"
        assert not self._hook("PostToolUse", 0, tool_response=said(reply)["content"], **call)
        return "ran"

    def _hook(self, name, wait, **fields):
        event = {"hook_event_name": name, "session_id": "run-1", "cwd": str(self.there["cwd"]), **fields}
        command = [STAYHAND, "hook", "claude", "--wait-seconds", str(wait)]
        done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, **self.there)
        assert not done.stderr
        return done.stdout
