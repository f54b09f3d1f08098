"""Calling the changed functions on variations of the plain values that the tests gave them."""

from __future__ import annotations

import base64
import contextlib
import importlib
import inspect
import io
import itertools
import pickle
import random
import signal
import sys
import time
from collections.abc import Iterator
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from . import boot, calls, observe, values

if TYPE_CHECKING:
    from ....run.messages import Answer, Function, Variation

_SEEDS = 5  # For each function.
_SEEDS_OF_A_TEST = 3
_VARIANTS = 20  # For each argument.
_MAX_SEED_BYTES = 20_000
_SHOWN = 100  # Characters of an argument.
_MAX_ITEMS = 100  # Of what a generator yields.
_CALL_CPU_SECONDS = 0.3
_CALL_SECONDS = 10
_BUDGET_SECONDS = 1.5  # Of CPU time, for all the calls of a run.
# What few functions are meant to take, to see whether an error is swallowed.
_FOREIGN = (None, 7, "x", b"x", b"", [7], {"x": 7}, {7}, frozenset("x"), 1j, range(2))


class _Seed(NamedTuple):
    module: str
    plain: dict[str, object]
    others: bytes  # The remaining arguments, pickled.


class _TooSlow(BaseException):
    pass


class Recorder:
    """Keeps the arguments of the first few calls of each changed function."""

    def __init__(self, functions: list[Function], guard: observe.Guard) -> None:
        self.functions = {(boot.located(one["path"]), one["line"]): one for one in functions}
        self.seeds: dict[tuple[str, int], list[_Seed]] = {place: [] for place in self.functions}
        self.looks = dict.fromkeys(self.functions, 0)
        self.touching: set[tuple[str, int]] = set()
        self.guard = guard

    def start(self) -> None:
        self.looks = dict.fromkeys(self.looks, 0)
        sys.settrace(self._enter)

    def stop(self) -> None:
        sys.settrace(None)

    def _enter(self, frame: FrameType, *_: object) -> Any:
        place = (frame.f_code.co_filename, frame.f_code.co_firstlineno)
        # A few from each test, so that one test's loop does not give them all.
        if (
            self.looks.get(place, _SEEDS_OF_A_TEST) >= _SEEDS_OF_A_TEST
            or (given := calls.arguments(frame)) is None
        ):
            return None
        caller = frame.f_back.f_code if frame.f_back else frame.f_code
        is_private = frame.f_code.co_name.startswith("_") and not frame.f_code.co_name.endswith("__")
        if is_private and (caller.co_filename, caller.co_firstlineno) in self.functions:
            return None  # What the two now do together is seen in the caller.
        self.looks[place] += 1
        with contextlib.suppress(Exception):
            plain = {name: value for name, value in given.items() if values.is_plain(value)}
            others = pickle.dumps({name: given[name] for name in given if name not in plain})
            if len(others) + len(kept := pickle.dumps(plain)) < _MAX_SEED_BYTES:
                seed = _Seed(frame.f_globals["__name__"], pickle.loads(kept), others)
                if seed not in self.seeds[place]:
                    self.seeds[place].append(seed)
        before = self.guard.touches

        def leave(*_: object) -> Any:
            if self.guard.touches > before:
                self.touching.add(place)
            return leave

        frame.f_trace_lines = False
        return leave

    def variations(self, is_confined: bool) -> Iterator[Variation]:
        """Each function's first seed comes before any function's second, in case time runs out."""
        for turn, (place, seeds) in itertools.product(range(_SEEDS), self.seeds.items()):
            if turn < len(seeds) and (is_confined or place not in self.touching):
                with contextlib.suppress(
                    Exception, observe.Forbidden
                ):  # An object that cannot be copied or pickled.
                    yield from _around(self.functions[place], seeds, turn)


def _around(function: Function, seeds: list[_Seed], turn: int) -> Iterator[Variation]:
    seed = seeds[turn]
    live = _find(seed.module, function["name"])
    if live is None:
        return
    parameters, objects = inspect.signature(live).parameters, pickle.loads(seed.others)
    # An argument that has its default is left out, so that the baseline uses its own.
    usual = {
        name
        for name, value in seed.plain.items()
        if values.shown(value) == values.shown(parameters[name].default)
    }

    def variation(name: str, value: object, is_foreign: bool = False) -> Variation:
        plain = {key: part for key, part in seed.plain.items() if key not in usual}
        plain.update({name: value} if name else {})
        given = {**objects, **plain}
        words = (f"{key}={values.shown(given[key], 1)[:_SHOWN]}" for key in parameters if key in given)
        return {
            "path": function["path"],
            "module": seed.module,
            "function": function["name"],
            "seed": turn,
            "argument": name,
            "foreign": is_foreign,
            "transparent": function["transparent"] and len(seed.plain) == len(parameters),
            "shown": f"{function['name']}({', '.join(words)})",
            "given": base64.b64encode(pickle.dumps((plain, seed.others))).decode(),
        }

    yield variation("", None)
    for name, value in seed.plain.items():
        named = [each for each in function["constants"] if isinstance(each, str) == isinstance(value, str)]
        near = [each + step for each in named if not isinstance(each, str) for step in (-1, 1)]
        candidates = [
            *values.variants(value)[:_VARIANTS],
            *(other.plain.get(name, value) for other in seeds[:_VARIANTS]),
        ]
        candidates += named + near if type(value) in (str, int, float) else []
        distinct = {values.shown(each): each for each in candidates}
        distinct.pop(values.shown(value), None)
        yield from (variation(name, each) for each in distinct.values())
        if turn == 0 and name not in usual:
            yield from (variation(name, each, True) for each in _FOREIGN)
    for name, value in objects.items():
        # An object whose fields were changed from outside may be one that the code would never meet.
        strange = values.variants(value)[:_VARIANTS] if name in ("self", "cls") or turn else _FOREIGN
        yield from (variation(name, each, True) for each in strange)


def _find(module: str, name: str) -> FunctionType | None:
    with contextlib.suppress(Exception, observe.Forbidden):
        found: Any = importlib.import_module(module)
        for part in name.split("."):
            found = vars(found)[part]
        function = calls.function_behind(found)
        if function and function.__code__.co_name == name.rpartition(".")[2]:
            return (
                found if isinstance(found, FunctionType) else function
            )  # With its decorators, if it can be.
    return None


def answers(
    variations: Iterator[Variation], guard: observe.Guard
) -> Iterator[tuple[Variation, Answer | None]]:
    """None where a call cannot be made here, or was stopped."""

    def stop(*_: object) -> None:
        raise _TooSlow

    if not hasattr(signal, "setitimer"):
        return
    signal.signal(signal.SIGALRM, stop)
    signal.signal(signal.SIGVTALRM, stop)
    deadline, stopped = time.process_time() + _BUDGET_SECONDS, set()
    for variation in variations:
        if time.process_time() > deadline:
            return
        answer, name = None, (variation["module"], variation["function"])
        if name not in stopped and (function := _find(*name)):
            try:
                signal.setitimer(signal.ITIMER_REAL, _CALL_SECONDS)
                signal.setitimer(signal.ITIMER_VIRTUAL, _CALL_CPU_SECONDS)
                touches = guard.touches
                answer = _call(function, variation)
                if guard.touches > touches:
                    raise observe.Forbidden  # The code caught the first.
            except (_TooSlow, observe.Forbidden):
                answer = None
                stopped.add(name)
            except Exception:
                pass  # Its arguments are of a class that this side lacks.
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        yield variation, answer


def _call(function: FunctionType, variation: Variation) -> Answer | None:
    plain, others = pickle.loads(base64.b64decode(variation["given"]))
    given = {**pickle.loads(others), **plain}
    signature = inspect.signature(function)
    bound = signature.bind_partial()
    bound.arguments.update(given)
    bound.apply_defaults()
    if given.keys() - signature.parameters.keys() or len(bound.arguments) < len(signature.parameters):
        return None
    before = {name: values.shown(value) for name, value in given.items()}
    caught: set[str] = set()

    def note(frame: FrameType, event: str, detail: Any) -> Any:
        if event == "exception":
            caught.add(detail[0].__name__)
        frame.f_trace_lines = False
        return note if boot.inside(frame.f_code.co_filename, boot.job["tree"]) else None

    boot.hits.clear()
    random.seed(0)
    printed, raised, result = io.StringIO(), "", None
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        sys.settrace(note)
        try:
            result = _finished(function(*bound.args, **bound.kwargs))
        except (Exception, SystemExit) as error:
            raised = type(error).__name__
        finally:
            sys.settrace(None)
    effects = [
        f"{name} became {text}" for name in given if (text := values.shown(given[name])) != before[name]
    ]
    effects += [f"printed {printed.getvalue()!r}"] if printed.getvalue() else []
    return {
        "raised": raised,
        "gave": "" if raised else ", and ".join([values.shown(result), *effects])[:2000],
        "echoed": values.shown(result) == before.get(variation["argument"]),
        "caught": sorted(caught),
        "hits": sorted(boot.hits),
    }


def _finished(result: object) -> object:
    if inspect.iscoroutine(result):
        try:
            result.send(None)
        except StopIteration as end:
            return end.value
        raise _TooSlow  # It waits for something, which takes an event loop.
    return list(itertools.islice(result, _MAX_ITEMS)) if inspect.isgenerator(result) else result
