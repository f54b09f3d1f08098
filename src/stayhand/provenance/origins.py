"""Origins as people and rules see them: a chip for each value, the influence path, and `from` conditions."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from stayhand.core.ids import iso
from stayhand.core.origins import Found, Match, Origin, Step
from stayhand.core.tools import tool_names
from stayhand.core.values import Json
from stayhand.provenance import addresses, arguments
from stayhand.provenance import fingerprints as prints
from stayhand.provenance.arguments import Value
from stayhand.provenance.evidence import ANYWHERE, IN_TEXT, Evidence, Sighting
from stayhand.provenance.fingerprints import PASSAGE_WORDS
from stayhand.provenance.index import Source
from stayhand.provenance.leaks import is_particular
from stayhand.provenance.names import TARGETS

MAX_ORIGINS = 200
_MAX_WORDS = 2000  # of one value, that are searched for a passage
_MAX_SOURCES = 1000  # that hold one value, and are searched for the tool that a rule names
_FOUND: dict[str, Found] = {prints.PROMPT: "prompt", prints.TRUSTED_TEXT: "text", prints.TEXT: "text"}
_PATH_ENDS = 20


def trace(run: Evidence, args: Json) -> list[Origin]:
    """Targets come first, so that padding cannot push them past `MAX_ORIGINS`."""
    values = sorted(arguments.values(args), key=lambda value: value.role not in TARGETS)[:MAX_ORIGINS]
    wholes = [_whole(run, value) for value in values]
    inner = (origin for value in values for origin in _inside(run, value))
    return [*wholes, *islice(inner, MAX_ORIGINS - len(wholes))]


def _whole(run: Evidence, value: Value) -> Origin:
    form = value.form
    if 0 < len(form) <= _MAX_WORDS and (origin := _exact(run, value, False))["found"] != "nowhere":
        return origin
    if len(form) >= PASSAGE_WORDS:
        for source in run.copied_from(form[:_MAX_WORDS]):
            if source is not None:
                label = run.index.source(source)
                is_prompt = label.kind == "prompt" and label.trusted
                sighting = Sighting(prints.PROMPT if is_prompt else prints.TEXT, source)
                return _origin(run, value, sighting, False, "passage")
    return _origin(run, value, None, False)


def _inside(run: Evidence, value: Value) -> Iterator[Origin]:
    seen = {value.form}
    for inner in value.inner():
        if inner.form not in seen:
            seen.add(inner.form)
            yield _exact(run, inner, True)
    particular = (word for word in dict.fromkeys(value.form) if (word,) not in seen and is_particular(word))
    for word in islice(particular, MAX_ORIGINS):
        if sighting := run.best((word,)):
            yield _origin(run, Value(value.path, word, "other"), sighting, True)


def _exact(run: Evidence, value: Value, inside: bool) -> Origin:
    sighting = run.best(value.form)
    host = addresses.host(value.folded) if value.shape == "url" else addresses.named_host(value.folded)
    # A bare host is as good as any link on it, so the prompt's link comes before a stranger's mention.
    if host and (sighting is None or (sighting.how == prints.TEXT and value.form == (host,))):
        near = run.on_site(host, IN_TEXT)
        if near and (sighting is None or near.how != prints.TEXT):
            return _origin(run, value, near, inside, "domain")
    return _origin(run, value, sighting, inside)


def _origin(
    run: Evidence, value: Value, sighting: Sighting | None, inside: bool, match: Match = "value"
) -> Origin:
    source = run.index.source(sighting.source) if sighting else None
    return {
        "path": value.path,
        "value": value.given,
        "inside": inside,
        "kind": value.shape or (value.role if value.role in TARGETS else "text"),
        "found": _FOUND.get(sighting.how, "field") if sighting else "nowhere",
        "match": match if source else None,
        "origin": source.origin if source else None,
        "tool": source.tool if source else None,
        "trusted": bool(source and source.trusted),
        "at": iso(source.at) if source else None,
        "source": source.id if source else None,
        "untrusted": bool(source and not source.trusted),
        "unseen": run.overflowed,
        "label": _label(source, sighting, match) if source and sighting else "model-generated",
    }


def _label(source: Source, sighting: Sighting, match: Match) -> str:
    where = f"{source.origin} ({source.tool})" if source.tool else source.origin
    if match != "value":
        return f"{'a passage' if match == 'passage' else 'only its domain'} from {where}"
    if source.kind == "prompt":
        return where
    how = (
        "a sender" if sighting.how == prints.SENDER else "free text" if sighting.how in _FOUND else "a field"
    )
    return f"{where}, {how}"


def _step(source: Source, supplied: list[str]) -> Step:
    return {
        "kind": source.kind,
        "tool": source.tool,
        "origin": source.origin,
        "trusted": bool(source.trusted),
        "at": iso(source.at),
        "source": source.id,
        "supplied": supplied,
    }


def influence(run: Evidence, origins: list[Origin]) -> list[Step]:
    """The entry point, where untrusted content first and last came in, and every source of a value."""
    supplied: dict[int, dict[str, None]] = {}
    for origin in origins:
        if origin["source"] is not None:
            supplied.setdefault(origin["source"], {})[origin["path"]] = None
    ends = run.index.ends(_PATH_ENDS)
    prompts = [source for source in ends if source.kind == "prompt"]
    untrusted = [source for source in ends if not source.trusted and source.kind != "receipt"]
    ids = {*supplied, *(source.id for some in (prompts, untrusted) for source in some[:1] + some[-1:])}
    return [_step(run.index.source(id), list(supplied.get(id, ()))) for id in sorted(ids)]


def comes_from(run: Evidence, value: object, sources: list[str]) -> bool | None:
    """None is doubt: only part of the value came from there, or the run could not be traced in full."""
    values = arguments.values({"value": value})
    if not values or len(values) > MAX_ORIGINS:
        return None if values else False
    truths = {_comes_from(run, each, sources) for each in values}
    if truths == {False}:
        inner = islice((each for value in values for each in value.inner()), MAX_ORIGINS)
        doubt = run.overflowed or any(_comes_from(run, each, sources) is not False for each in inner)
        return None if doubt else False
    return True if truths == {True} else None


def _comes_from(run: Evidence, value: Value, sources: list[str]) -> bool | None:
    form, wanted = value.form, set(sources) - {"prompt"}
    if "prompt" in sources and run.first(prints.PROMPT, form):
        return True
    searched = 0
    for how in ANYWHERE[1:] if wanted else ():
        for id in run.sources(how, form, _MAX_SOURCES):
            if not run.predates_writing(form, id):
                break
            source, searched = run.index.source(id), searched + 1
            if wanted & {source.origin, *tool_names(source.tool or "", source.server)}:
                return True
    return None if searched >= _MAX_SOURCES else False
