"""A call that has been validated, with its tool looked up and its hashes made."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from stayhand.calls import pins
from stayhand.core import settings, tools
from stayhand.core.config import Config
from stayhand.core.errors import InputError
from stayhand.core.masking import mask
from stayhand.core.values import MISSING, Json, canonical, check_arguments, check_name, keyed_hash, select
from stayhand.inbox.requests import Question, hash_arguments
from stayhand.provenance import tracer
from stayhand.record import runs
from stayhand.record.actors import check_agent_name
from stayhand.recovery.operations import Operation
from stayhand.store.base import Tx

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call
    from stayhand.provenance.scopes import Target

_MAX_SHOWN = 1000


def validate(call: Call) -> None:
    """Refuse a malformed call before any lock is taken for it."""
    op = call["op"]
    # It names a file, and shares a namespace with the ids of requests and grants.
    if not (op.startswith("op") and len(op) <= 80 and op.isascii() and op.replace("-", "_").isidentifier()):
        raise InputError("BAD_INPUT", "An operation id is `op` and then letters, digits, _ or -; 80 at most.")
    check_name(call["tool"], "tool's name")
    check_name(call["run"], "run's id")
    check_agent_name(call["agent"])
    for what, name in (("server's name", call.get("server")), ("subject", call.get("subject"))):
        if name is not None:
            check_name(name, what)
    check_arguments(call["args"])


class Prepared:
    def __init__(self, tx: Tx, config: Config, call: Call, handed: Operation | None = None) -> None:
        self._tx, self._key = tx, tx.hash_key
        self.handed = handed  # the hook's operation, if this call takes one over
        self.call, self.config = call, config
        self.op, self.tool, self.args = call["op"], call["tool"], call["args"]
        self.agent, self.run, self.server = call["agent"], call["run"], call.get("server")
        self.names = tools.tool_names(self.tool, self.server)
        self.run_row = runs.find(tx, self.run)
        self.subject = runs.subject_in(self.run_row, call.get("subject"))
        self.pin = pins.find(tx, self.server, self.tool) if self.server else None
        definition = call["definition"] if "definition" in call else pins.definition(self.pin)
        declared = settings.TOOL(call["declared"], self.tool) if call.get("declared") else {}
        self.spec = tools.resolve(config, self.tool, self.server, declared, definition)
        self.args_hash = hash_arguments(tx, self.server, self.tool, self.args, call.get("types"))
        self.question = Question("call", self.agent, self.subject, self.server, self.tool, self.args_hash)
        # Without the agent: a write that may have happened must not be repeated by another one either.
        self.tool_key = keyed_hash(self._key, "tool", [self.subject, self.server, self.tool])
        self.recoverable = self.spec["effect"] != "read" and call.get("detached") != "builtin"
        self.caller_key: str | None = None
        if self.recoverable and (key := self._operation_key()) is not None:
            parts = [self.tool_key, check_name(key, "operation key")]
            self.caller_key = keyed_hash(self._key, "operation key", parts)

    def _operation_key(self) -> str | None:
        """An idempotency key that the caller chose is one too."""
        key, name = self.call.get("key"), self.spec.get("key_argument")
        if key is not None or name is None or name in self.call.get("defaulted", ()):
            return key
        return None if self.args.get(name) in (None, "") else str(self.args[name])

    @cached_property
    def asked_key(self) -> str | None:
        """What binds a request to this call's operation key, so that a replay hears the same denial."""
        if (key := self._operation_key()) is None:
            return None
        return keyed_hash(self._key, "asked", [self.tool_key, key, self.args_hash])

    @cached_property
    def targets(self) -> list[Target]:
        return tracer.targets(self._tx, self.spec, self.args)

    @cached_property
    def is_local(self) -> bool:
        return tracer.is_local(self._tx, self.spec, self.args)

    @cached_property
    def target_hashes(self) -> list[str]:
        return sorted({keyed_hash(self._key, "target", target.like) for target in self.targets})

    def target_key(self, scope: str, value: str, path: str = "") -> str:
        """With the target's argument, so that a grant for paying from A to B does not cover B to A."""
        names = [part for part in path.split(".") if not part.isdecimal()]
        return keyed_hash(self._key, "like" if scope == "like" else f"{scope} grant", (names, value))

    def outline_hash(self) -> str | None:
        """The same for calls that differ only in free text. None if a call has nothing else."""
        outline = tracer.outline(self._tx, self.spec, self.args)
        return keyed_hash(self._key, "outline", [self.tool_key, outline]) if outline else None

    def masked(self, value: Json) -> Json:
        masked: Json = mask(value, self.spec.get("secret", ()))
        return masked

    def shown_targets(self) -> list[dict[str, str]]:
        return self.show_targets((target.path, target.like) for target in self.targets)

    def show_targets(self, targets: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
        shown = []
        for path, value in dict.fromkeys(targets):
            # Under each name on its path, so that what is a secret in the arguments is one here too.
            for name in path.split("."):
                value = self.masked({name: value}).popitem()[1]
            shown.append({"path": path, "value": value})
        return shown

    def shown_fields(self) -> list[list[str]]:
        """The arguments that the tool lists in `show`, as names and JSON text, for the record."""
        names = self.spec.get("show", ())
        args = self.masked(self.args) if names else {}
        found = (
            (name, [v for v in select(args, tuple(name.split("."))) if v is not MISSING]) for name in names
        )
        texts = (
            (name, canonical(values[0] if len(values) == 1 else values)) for name, values in found if values
        )
        return [
            [name, text if len(text) <= _MAX_SHOWN else text[:_MAX_SHOWN] + "… (cut)"] for name, text in texts
        ]
