"""What the gate asks of provenance.

result -> `results` (fields and text) -> `fingerprints` (keyed hashes) -> `index`      when content is read
call -> `arguments` (roles) -> `stakes` and `choosers` (by `evidence`) -> `policy`     when a call is judged

Each part is imported when it is first used, because a hook's process needs only one side or the other.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.record import runs
from stayhand.store.base import Tx

if TYPE_CHECKING:
    from stayhand.core.origins import Origin, Step
    from stayhand.provenance.arguments import Value
    from stayhand.provenance.evidence import Evidence
    from stayhand.provenance.labels import NewSource
    from stayhand.provenance.scopes import Target
    from stayhand.provenance.trust import TrustTable

T = TypeVar("T")
LARGE = 32_768  # characters. Tracing more would hold up the project's other writers, so it is done outside the lock


def prompted(tx: Tx, run: str, prompt: str, trusted: bool, parent: str | None = None) -> None:
    """Add a prompt to a run. Inside a `parent`, a model wrote it, and it is no person's word."""
    from stayhand.provenance import labels

    if parent and trusted:
        if _root(tx, run) == _root(tx, parent):
            return  # what it repeats of the person's prompt is vouched for there
        outer = _evidence(tx, parent)
        trusted = outer.is_early or not (outer.tainted or outer.overflowed)
    _add(tx, run, _source(tx, run, prompt, labels.prompted, prompt, trusted))


def saw(tx: Tx, run: str, content: object, origin: str, trusted: bool) -> None:
    """Add content that reached the model without a guarded call."""
    from stayhand.provenance import labels

    # The application chose it, and not the model.
    _add(tx, run, _source(tx, run, content, labels.saw, content, origin, trusted), "firm")


def label(
    tx: Tx,
    run: str,
    spec: ToolSpec,
    args: Json,
    result: object,
    *,
    completed: bool = True,
    builtin: bool = False,
) -> None:
    """Add a call's result, and what the call wrote. A host's `builtin` tool is spared the cost of notes."""
    from stayhand.provenance import labels

    source = _source(tx, run, (args, result), labels.label, spec, args, result)
    if source is None or builtin:
        _add(tx, run, source, "loose")
        return
    from stayhand.provenance.notes import Notes

    def notes(tx: Tx) -> Notes:
        return Notes(_evidence(tx, run), spec, args, _values(tx, spec, args), source, completed)

    noted = _traced(tx, (Notes, spec, completed), (args, result), notes, run)
    _add(tx, run, source._replace(flags=source.flags | noted.flags), *noted.words)


def _source(
    tx: Tx, run: str, given: object, make: Callable[..., NewSource | None], *arguments: object
) -> NewSource | None:
    from stayhand.provenance.fingerprints import Hasher

    root = _root(tx, run)
    return _traced(tx, (make, root, arguments), given, lambda tx: make(Hasher(tx.hash_key, root), *arguments))


def _add(tx: Tx, run: str, source: NewSource | None, *notes: str) -> None:
    from stayhand.provenance.index import RunIndex

    if source:
        source.fingerprint.set_notes(notes)
        RunIndex(tx, _root(tx, run)).add(source.label, source.fingerprint, source.flags, source.intents)


def assess(tx: Tx, run: str, spec: ToolSpec, args: Json, trust: TrustTable) -> list[Check]:
    """The default policy's checks on a call. Their messages never quote a value."""
    return _traced(tx, (assess, spec, trust), args, lambda tx: _assess(tx, run, spec, args, trust), run)


def _assess(tx: Tx, run: str, spec: ToolSpec, args: Json, trust: TrustTable) -> list[Check]:
    from stayhand.provenance import arguments, names, policy, stakes

    values = _values(tx, spec, args)
    if not stakes.reads(spec, values):
        targets = [value for value in values if value.role in names.TARGETS]
    elif not (targets := arguments.fetched(values, spec["name"])) and len(values) <= arguments.MAX_VALUES:
        return policy.allow("It only reads.")
    return policy.decide(spec, args, values, targets, _evidence(tx, run), trust)


def targets(tx: Tx, spec: ToolSpec, args: Json) -> list[Target]:
    """What "calls like this" have in common."""
    from stayhand.provenance import scopes

    return _traced(tx, (targets, spec), args, lambda tx: scopes.targets(_values(tx, spec, args), spec))


def outline(tx: Tx, spec: ToolSpec, args: Json) -> object:
    """A call's arguments without their free text."""
    from stayhand.provenance import scopes

    return _traced(tx, (outline, spec), args, lambda tx: scopes.outline(args, _values(tx, spec, args)))


def is_local(tx: Tx, spec: ToolSpec, args: Json) -> bool:
    """Whether a call's stake is local."""
    from stayhand.provenance.stakes import act_of

    return _traced(
        tx, (is_local, spec), args, lambda tx: act_of(spec, args, _values(tx, spec, args)).stake != "high"
    )


def trace(tx: Tx, run: str, args: Json) -> list[Origin]:
    """Where each value came from. docs/provenance.md describes the fields."""
    from stayhand.provenance import origins

    return _traced(tx, (trace,), args, lambda tx: origins.trace(_evidence(tx, run), args), run)


def influence(tx: Tx, run: str, traced: list[Origin]) -> list[Step]:
    """The steps that led to a call with these origins, oldest first."""
    from stayhand.provenance import origins

    return origins.influence(_evidence(tx, run), traced)


def comes_from(tx: Tx, run: str, value: object, sources: list[str]) -> bool | None:
    """Whether a value came from "prompt", or from one of these tools or origins. None if it cannot be told."""
    from stayhand.provenance import origins

    return _traced(
        tx,
        (comes_from, sources),
        value,
        lambda tx: origins.comes_from(_evidence(tx, run), value, sources),
        run,
    )


def prune(tx: Tx) -> None:
    """Drop some of what old runs have left in the index."""
    from stayhand.provenance import index

    index.prune(tx)


def _traced(
    tx: Tx, inputs: tuple[object, ...], given: object, work: Callable[[Tx], T], run: str | None = None
) -> T:
    """Do work that depends only on its inputs, on what was `given` to be traced and, if a run is named, on that."""

    def everything(tx: Tx) -> object:
        from stayhand.provenance.index import RunIndex

        row = runs.find(tx, run) if run else None
        # The policy looks at the clock only to tell whether an hour has passed.
        state = run and (run, row and row["subject"], RunIndex(tx, _root(tx, run)).version, tx.now // 60_000)
        return tx.hash_key, inputs, given, state

    return tx.unlocked(everything, work, slow=_is_large(given))


def _is_large(value: object) -> bool:
    """It stops counting at `LARGE`, so that no size or depth can make it slow."""
    left, room = [value], LARGE
    for each in left:
        if isinstance(each, (str, bytes)):
            room -= len(each)
        elif isinstance(each, (dict, list, tuple)) and (room := room - 4 * len(each)) >= 0:
            left += (*each, *each.values()) if isinstance(each, dict) else each
        if room < 0:
            return True
    return False


def _values(tx: Tx, spec: ToolSpec, args: Json) -> list[Value]:
    """Taken apart once for both the policy and the targets."""
    known: tuple[ToolSpec, Json, list[Value]] | None = tx.scratch.get("values")
    if known is None or known[0] is not spec or known[1] is not args:
        from stayhand.provenance.arguments import values

        known = tx.scratch["values"] = (spec, args, values(args, spec))
    return known[2]


def _evidence(tx: Tx, run: str) -> Evidence:
    from stayhand.provenance.evidence import Evidence

    row = runs.find(tx, run)
    return Evidence(tx, runs.root_of(row), row["subject"]) if row else Evidence(tx, run)


def _root(tx: Tx, run: str) -> str:
    """A sub-agent and its parent hear each other, so they share one index."""
    row = runs.find(tx, run)
    return runs.root_of(row) if row else run
