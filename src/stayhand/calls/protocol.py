"""The one interface between a door and the gate.

Everything that crosses it is JSON, and every method may be repeated with the same operation id, so it can be
served over HTTP. `flow.py` is the loop in which every door calls them.
"""

from typing import TYPE_CHECKING, Literal, NotRequired, Protocol, TypedDict

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.core.verdicts import Check, Decision
from stayhand.recovery.outcome import Outcome

if TYPE_CHECKING:
    from stayhand.core.origins import Origin


class RunSpec(TypedDict):
    id: str
    agent: str
    subject: NotRequired[str | None]
    prompt: NotRequired[str | None]  # each one is added to the run; with none, the prompt is not known
    promptTrusted: NotRequired[bool]
    parent: NotRequired[str]  # the run that it was opened in, whose model wrote its prompt


class Call(TypedDict):
    op: str  # `ordered_id("op")`, made by the door: letters, digits, `_` and `-`, at most 80
    tool: str
    args: Json
    agent: str
    run: str  # opened by the first call, if `open_run` has not
    server: NotRequired[str | None]
    subject: NotRequired[str | None]
    types: NotRequired[list[str]]  # what JSON lost of Python arguments; part of the hash
    defaulted: NotRequired[list[str]]  # the arguments that equal their parameters' own defaults
    declared: NotRequired[Json]  # the tool's declaration, with the keys of `[tools.NAME]`
    # The MCP definition. With a server, it is held against its pin; if it is left out, the pin's
    # annotations serve.
    definition: NotRequired[Json]
    key: NotRequired[str | None]  # the caller's operation key
    checks: NotRequired[list[Check]]  # the door's own; the strictest of all wins
    # Checks that stand in for the default policy, for a tool that the door understands better.
    defaults: NotRequired[list[Check]]
    # What each rule of the door's is about, which a check's message may not quote. It is held with the arguments.
    atStake: NotRequired[dict[str, list[str]]]
    commands: NotRequired[list[list[str]]]  # each program that a shell command runs, with its arguments
    # Set by a door that does not run the tool itself, and may never hear of it again. A "builtin" call
    # takes no part in recovery. A "tool" call becomes unknown if it is not reported, and a "handoff" call,
    # which must still cross the proxy, does not. The proxy's identical call takes over either one.
    detached: NotRequired[Literal["builtin", "tool", "handoff"]]
    changes: NotRequired[
        dict[str, list[str]]
    ]  # for its summary: the "files" that it changes, and its "pushes"
    owner: NotRequired[str]  # the calling process, when it is not the gate's own


class Verdict(TypedDict):
    decision: Decision
    checks: list[Check]


class Ruling(TypedDict):
    status: Literal["run", "wait", "refuse"]
    op: str  # the operation to report on: the call's own, unless it took over a hook's
    spec: NotRequired[ToolSpec]  # absent only when the call was refused before its tool was looked up
    code: NotRequired[str]  # a refusal's code; PENDING with "wait"
    message: NotRequired[str]  # what the agent reads; with "wait", for a door that gives up waiting
    requestId: NotRequired[str]
    earlierOp: NotRequired[str]  # the operation behind DUPLICATE_CALL, ALREADY_DONE or OUTCOME_UNKNOWN
    twin: NotRequired[
        bool
    ]  # that operation waited with this call in one run, so its ending is this call's too


if TYPE_CHECKING:  # a hook has no use for it

    class Recalled(TypedDict):
        op: str
        outcome: str
        identical: bool  # whether it had this call's arguments
        evidence: object


class Gate(Protocol):
    def open_run(self, run: RunSpec) -> None:
        """Start a run or carry one on, and add its prompt."""

    def end_run(self, run: RunSpec) -> None:
        """End a run; a later call reopens it. Its unreported detached calls are given up on."""

    def saw(self, run: RunSpec, content: object, origin: str, trusted: bool = False) -> None:
        """Label content that reached the model without a guarded call. `MISSING` is content that we cannot read."""

    def missed(self, run: str) -> None:
        """Note that a run has read something unseen, where the store may be what failed. It never waits for that."""

    def pin(self, agent: str, server: str, definitions: list[Json]) -> None:
        """Pin those of a server's tool definitions that are seen for the first time."""

    def trace(self, run: str, args: Json) -> "list[Origin]":
        """Where each value came from in a run. It writes nothing."""

    def check(self, call: Call) -> Verdict:
        """The dry run: what `before` would decide now. It writes nothing, and raises on bad input."""

    def before(self, call: Call) -> Ruling:
        """Decide. With "run" the intent is on disk. It never raises: any fault is a BLOCKED refusal."""

    def wait(self, call: Call, seconds: float) -> bool:
        """Send heartbeats for up to `seconds`. True as soon as `before` may have something new to say."""

    def stop(self, call: Call) -> None:
        """Give up a call that has not been started, and end its `wait`. Safe from any thread."""

    def after(self, call: Call, outcome: Outcome) -> None:
        """Record how it ended, and label the result. Set `call["op"]` to the ruling's first.

        It may be called again for a late receipt. If it raises, the result counts as `missed`. After a `StoreError`
        this gate refuses further calls until it has been able to save it, which takes that back.
        """

    def recall(self, call: Call) -> "Recalled | None":
        """The write under this call's operation key."""

    def settle(self, call: Call, op: str, happened: bool) -> None:
        """Settle an unknown operation, identical to this call, by what the tool's lookup found."""
