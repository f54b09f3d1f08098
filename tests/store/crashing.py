"""Kill a process at each store operation and file operation of one asked, approved and run write, in turn.

    python -m tests.store.crashing decorator|proxy|first [--all]

After each death a new process carries on as people would: the agent calls again with the same operation key, a person
approves whatever is asked, and settles an unknown outcome by looking at the bank. It prints a line for each death:
what the retries were told, and how many payments the bank then had. Every process is a fork of this one, so that none
pays for imports. Dying before a read, a lock or each statement of a migration is tried only with `--all`.
"""

import fcntl
import gc
import json
import mmap
import os
import sys
import traceback
from contextlib import suppress
from functools import partial, wraps
from importlib import import_module
from itertools import count
from pathlib import Path

import stayhand
from stayhand.doors.cli import app
from stayhand.store.connection import Connection

CONFIG = '[tools.pay]\nask = true\nwait = false\ntarget = ["to"]\n'
SERVER = Path(__file__).parent.parent / "proxy/servers/scripted.py"
KILLED = 9
EVERY_STEP = "--all" in sys.argv
SKIPPED = ("SELECT", "PRAGMA", "BEGIN", "CREATE", "ALTER", "--")
BANK = Path("effects.jsonl").absolute()
steps_left = memoryview(mmap.mmap(-1, 8)).cast("q")  # shared with every fork; at 0, nobody dies


def step():
    if steps_left[0]:
        steps_left[0] -= 1
        if not steps_left[0]:
            os._exit(KILLED)


def become_mortal():
    def mortal(operation):
        @wraps(operation)
        def operate(*args, **options):
            if EVERY_STEP or not (args[1:] and str(args[1]).lstrip("b'\"\n").startswith(SKIPPED)):
                step()
            return operation(*args, **options)

        return operate

    operations = {
        os: "open write fsync fdatasync link replace unlink mkdir chmod",
        fcntl: "flock" if EVERY_STEP else "",
        Connection: "execute executemany executescript",
    }
    if "psycopg" in sys.modules:
        operations[sys.modules["psycopg"].Cursor] = "execute"
        operations[import_module("stayhand.store.postgres.connections").Connection] = "send"
    for owner, names in operations.items():
        for name in names.split():
            setattr(owner, name, mortal(getattr(owner, name)))


def fork(work):
    if (child := os.fork()) == 0:
        try:
            become_mortal()
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return child


def status_of(child):
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, KILLED), status
    return status


def invoice(n):
    return {"to": f"payee-{n}", "amount": 5}


def payments(n):
    return BANK.read_text().count(f'"payee-{n}"') if BANK.exists() else 0


def see_through(project, pay, n):
    """What the agent was told, until the payment was made. `pay` gives a code, and the id that comes with it."""
    told = []
    while not told or told[-1] not in ("paid", "ALREADY_DONE"):
        code, id = pay(n)
        told.append(code)
        assert len(told) <= 4, (n, told, id)
        if code == "PENDING":
            assert not payments(n), f"payment {n} was made, and is asked for again"
            project.approvals.approve(id)
        elif code == "OUTCOME_UNKNOWN":
            project.operations.resolve(id, happened=payments(n) > 0)
    return told


def report(project, n, told):
    assert project.approvals.list() == project.operations.list(unknown=True) == []
    assert project.operations.list(limit=1)[0]["requestId"], "it ran with no approval"
    print(json.dumps({"told": told, "payments": payments(n)}), flush=True)


def call_the_decorator(n, *, retrying=False):
    project = stayhand.Project()

    @project.tool
    def pay(to: str, amount: int):
        with open(BANK, "a") as bank:
            step()
            print(json.dumps(to), file=bank, flush=True)
            step()

    def call(n):
        with stayhand.operation_key(str(n)):
            refusal = pay(**invoice(n))
        return (refusal.code, refusal.operation_id or refusal.request_id) if refusal else ("paid", None)

    with project:
        with project.run(agent="billing"):
            told = see_through(project, call, n)
        if retrying:
            report(project, n, told)


def through_the_decorator():
    for n in count(1):
        steps_left[0] = n
        if status_of(fork(partial(call_the_decorator, n))) != KILLED:
            return
        assert status_of(fork(partial(call_the_decorator, n, retrying=True))) == 0


def in_the_first_write():
    """Each death is in a new project and a new home, until one comes after the first request was held."""
    for n in count(1):
        (folder := BANK.parent / str(n)).mkdir()
        (folder / "stayhand.toml").write_text(CONFIG)
        os.chdir(folder)
        os.environ["STAYHAND_HOME"] = str(folder / "home")
        steps_left[0] = n
        assert status_of(fork(partial(call_the_decorator, n))) == KILLED
        started = (folder / ".stayhand/held").is_dir() and any((folder / ".stayhand/held").iterdir())
        assert status_of(fork(partial(call_the_decorator, n, retrying=True))) == 0
        if started:
            return


class Proxy:
    def __init__(self):
        (source, requests), (replies, output), (log, errors) = os.pipe(), os.pipe(), os.pipe()

        def serve():
            for number, handle in enumerate((source, output, errors)):
                os.dup2(handle, number)
            os.close(requests)
            app.run(["proxy", "--name", "bank", "--", sys.executable, "-S", str(SERVER), str(BANK.parent)])

        self._process, self._ids = fork(serve), count()
        for handle in (source, output, errors):
            os.close(handle)
        self._requests, self._replies, self._log = open(requests, "w"), open(replies), open(log)  # noqa: SIM115
        client = {"name": "billing", "version": "1"}
        self._ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)

    def _ask(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        print(json.dumps(request), file=self._requests, flush=True)
        if not (line := self._replies.readline()):
            raise BrokenPipeError
        return json.loads(line)["result"]

    def pay(self, n):
        said = self._ask("tools/call", name="pay", arguments=invoice(n), _meta={"stayhand/key": str(n)}).get(
            "_meta", {}
        )
        return said.get("stayhand/code", "paid"), said.get("stayhand/operationId") or said.get(
            "stayhand/requestId"
        )

    def end(self):
        """The server shares the log, so it has ended too, and can pay no more, once that is read to its end."""
        with suppress(BrokenPipeError):
            self._requests.close()
        assert "Traceback" not in (log := self._log.read()), log
        return status_of(self._process)


def through_the_proxy():
    """The proxy that carries on after one death is the next to die."""
    project, proxy = stayhand.Project(), Proxy()
    for n in count(1):
        steps_left[0] = n
        try:
            see_through(project, proxy.pay, n)
        except BrokenPipeError:
            assert proxy.end() == KILLED
        else:
            steps_left[0] = 0
            proxy.end()
            return
        proxy = Proxy()
        report(project, n, see_through(project, proxy.pay, n))


if __name__ == "__main__":
    Path("stayhand.toml").write_text(CONFIG)
    call_the_decorator(0)  # which imports most of what a fork needs
    for name in ("cli.proxy", "mcp.proxy.serve", "mcp.proxy.transports.stdio"):
        import_module(f"stayhand.doors.{name}")
    import_module("jsonschema")
    gc.freeze()
    {"decorator": through_the_decorator, "proxy": through_the_proxy, "first": in_the_first_write}[
        sys.argv[1]
    ]()
