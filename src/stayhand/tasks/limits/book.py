"""Setting, showing, clearing and trying limits.

A scope remembers what each setter asked for, and the strictest value applies. So an agent can tighten a
person's limit and take that back, and can never loosen it.
"""

from __future__ import annotations

from stayhand.core.errors import ForbiddenError, InputError
from stayhand.core.text import visible
from stayhand.core.values import canonical
from stayhand.record.actors import Actor
from stayhand.store.base import Tx
from stayhand.tasks import fields
from stayhand.tasks.context import BoardContext
from stayhand.tasks.limits import growth, rules
from stayhand.tasks.limits.rules import BOUNDS, GLOBAL, PARENT, PERSON, Limit
from stayhand.tasks.views import Cleared, LimitView, Outlook

ABOUT = "limits"
MAX_BOUND = 10**9


class Limits:
    """`which` names the agent that acts, as `--which` does. A door that knows the caller passes `actor`, which wins."""

    OPERATIONS = ("set", "show", "clear", "check")

    def __init__(self, context: BoardContext) -> None:
        self._context = context

    def set(
        self,
        *,
        scope: str | None = None,
        max_pending: int | None = None,
        max_children: int | None = None,
        max_depth: int | None = None,
        enforce: bool | None = None,
        advisory: bool | None = None,
        which: str | None = None,
        actor: Actor | None = None,
    ) -> LimitView:
        """Set the named fields of a scope's limit, and keep the others. Returns the limit as it now applies."""
        actor = actor or self._context.actor(which)
        given = zip(BOUNDS, (max_pending, max_children, max_depth), strict=True)
        asked = {
            bound: fields.whole(value, BOUNDS[bound][0], 0, MAX_BOUND)
            for bound, value in given
            if value is not None
        }
        if enforce is not None:
            asked["enforce"] = fields.flag(enforce, "enforce")
        if (
            advisory is not None
            and asked.setdefault("enforce", not fields.flag(advisory, "advisory")) == advisory
        ):
            raise InputError("BAD_INPUT", "A limit is either enforced or advisory. Choose one.")
        scope = _scope(GLOBAL if scope is None else scope)
        if not asked:
            raise InputError("BAD_INPUT", "Name a limit to set: max pending, children or depth, or the mode.")
        with self._context.store.write() as tx:
            setter = self._setter(tx, actor)
            if scope != GLOBAL:
                self._context.task(tx, scope.removeprefix(PARENT))
            by_setter = growth.stored(tx, scope)
            own = by_setter.pop(setter, {}) | asked
            for other, theirs in by_setter.items():
                for name in asked.keys() & theirs.keys():
                    if setter == PERSON:
                        del theirs[name]
                    elif rules.is_looser(name, asked[name], theirs[name]):
                        raise _not_yours("loosen", scope, other)
            by_setter = {name: terms for name, terms in {**by_setter, setter: own}.items() if terms}
            self._store(tx, actor, "limits.set", scope, by_setter)
            return view(tx, rules.strictest(scope, by_setter))

    def show(self, *, actor: Actor | None = None) -> list[LimitView]:
        """Every limit, with its source and its use."""
        with self._context.store.read() as tx:
            return shown(self._context, tx)

    def clear(
        self,
        scope: str | None = None,
        *,
        own: bool = False,
        which: str | None = None,
        actor: Actor | None = None,
    ) -> Cleared:
        """Clear one scope, or all that were set. With `own`, only what the caller set there."""
        actor = actor or self._context.actor(which)
        scope, own = None if scope is None else _scope(scope), fields.flag(own, "own")
        with self._context.store.write() as tx:
            setter = self._setter(tx, actor)
            cleared = []
            for each, by_setter in growth.everywhere(tx).items():
                if scope not in (None, each) or (own and setter not in by_setter):
                    continue
                others = {name: terms for name, terms in by_setter.items() if name != setter}
                if others and not own and setter != PERSON:
                    raise _not_yours("clear", each, next(iter(others)))
                self._store(tx, actor, "limits.cleared", each, others if own else {})
                cleared.append(each)
            return {"cleared": cleared}

    def check(self, parent: str | None = None, *, actor: Actor | None = None) -> Outlook:
        """Whether one more task, under `parent` if given, would stay within every limit."""
        with self._context.store.read() as tx:
            under = self._context.task(tx, parent).id if parent not in (None, "") else None
            found = growth.of_adding(tx, self._context.config(), under)
        return {"passed": not found, "warnings": [breach.message for breach in found]}

    def _setter(self, tx: Tx, actor: Actor) -> str:
        self._context.admit(tx, actor)
        if actor.which is None:
            self._context.ledger.require_person(tx, actor, "set or clear the project's limits")
        return actor.which or PERSON

    def _store(
        self, tx: Tx, actor: Actor, kind: str, scope: str, by_setter: dict[str, dict[str, int]]
    ) -> None:
        self._context.ledger.append(
            tx, self._context.in_run(tx, actor), kind, ABOUT, {"scope": scope, "terms": by_setter}
        )
        tx.run("DELETE FROM task_limits WHERE project = ? AND scope = ?", (tx.project, scope))
        if by_setter:
            sql = "INSERT INTO task_limits (project, scope, terms) VALUES (?, ?, ?)"
            tx.run(sql, (tx.project, scope, canonical(by_setter)))


def shown(context: BoardContext, tx: Tx) -> list[LimitView]:
    were_set = (rules.strictest(*each) for each in growth.everywhere(tx).items())
    return [view(tx, limit) for limit in (*rules.from_config(context.config().limits), *were_set)]


def view(tx: Tx, limit: Limit) -> LimitView:
    return {
        "scope": limit.scope,
        "source": limit.source,
        "setBy": list(limit.setters),
        "mode": "enforce" if limit.enforced else "advisory",
        "enforce": limit.enforced,
        "maxPending": limit.terms.get("maxPending"),
        "maxChildren": limit.terms.get("maxChildren"),
        "maxDepth": limit.terms.get("maxDepth"),
        "use": growth.use(tx, limit.scope),
    }


def _scope(value: object) -> str:
    kind, colon, id = (part.strip() for part in fields.text(value, "scope").partition(":"))
    if kind.lower() + colon == GLOBAL:
        return GLOBAL
    if kind.lower() + colon == PARENT and id:
        return PARENT + id
    raise InputError("BAD_INPUT", f'"{visible(str(value)[:60])}" is not a scope. Use global or parent:ID.')


def _not_yours(verb: str, scope: str, setter: str) -> ForbiddenError:
    hint = " To take back only your own, clear with --own." if verb == "clear" else ""
    return ForbiddenError(
        "PERSON_REQUIRED",
        f"Only a person may {verb} the {scope} limit, which {'a person' if setter == PERSON else setter} set. "
        f"Ask the person you work for.{hint}",
    )
