"""Drawing pages. Whatever a template prints is escaped, and its invisible characters are made visible."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from itertools import groupby
from urllib.parse import quote

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from stayhand.calls.reach import SCOPES
from stayhand.core.errors import StayhandError
from stayhand.core.ids import iso
from stayhand.core.text import counted, is_hidden, uncoloured, visible
from stayhand.core.values import Json
from stayhand.doors.web.pages import arguments
from stayhand.inbox.views import RequestView
from stayhand.tasks.proofs import evidence, patches

_LAYOUT = "\n\t"
_ID = re.compile(r"\b((?:tsk|req|op)_[0-9a-f]{12,32})\b")
# Set for each page, as a macro that is imported does not see the page's values.
titles: ContextVar[Callable[[str], str]] = ContextVar("titles", default=str)


def _shown(text: str) -> str:
    # Most text is plain lines, which need no look at each character.
    plain = text.isascii() and text.replace("\n", "").replace("\t", "").isprintable()
    return text if plain else visible(text, keep=_LAYOUT)


def _finalize(value: object) -> object:
    if value is None:
        return ""
    return _shown(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def marked(text: str) -> Markup:
    """Text in which each hidden character is an escape, marked so that typed text cannot pose as one."""
    if _shown(text) == text:
        return escape(text)
    runs = groupby(text, key=lambda char: is_hidden(char) and char not in _LAYOUT)
    mark = Markup('<mark class="unseen" title="Invisible characters">{}</mark>')
    return Markup().join(
        mark.format(visible("".join(run))) if hidden else "".join(run) for hidden, run in runs
    )


def prose(text: str) -> Markup:
    """One of our own messages, whose `backticks` become code, and whose ids become links."""
    parts = re.split(r"`([^`]+)`", _shown(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else _linked(part)
        for place, part in enumerate(parts)
    )


def _linked(text: str) -> Markup:
    def link(id: str) -> Markup:
        if id.startswith("tsk_"):
            return Markup('<a href="/tasks/{}">{}</a>').format(id, marked(title_of(id)))
        page = "approvals" if id.startswith("req_") else "operations"
        return Markup('<a class="id" href="/{0}/{1}">{1}</a>').format(page, id)

    return Markup().join(link(part) if place % 2 else part for place, part in enumerate(_ID.split(text)))


def title_of(task: str) -> str:
    return titles.get()(task)


def titled(text: str) -> str:
    """Plain text, with each task's title in place of its id."""
    return _ID.sub(lambda id: f"“{title_of(id[0])}”" if id[0].startswith("tsk_") else id[0], text)


def targets(found: list[Json]) -> str:
    """One to a line, with no line break of their own."""
    return "\n".join(visible(f"{each['path']}: {each['value']}") for each in found)


def scope_choices(request: RequestView) -> list[tuple[str, str]]:
    """Each scope's name, and its words with what it would hold. The first is the answer that names no scope."""
    usual = targets(request["targets"])
    choices = [("", f"These targets\n{usual}")] if usual else []
    for name, offer in request["scopes"].items():
        if (held := targets(offer["targets"])) != usual or name != "target":
            choices.append((name, f"{offer['words']}\n{held}".strip()))
    return choices


_templates = Environment(
    loader=PackageLoader("stayhand.doors.web"),
    autoescape=True,
    finalize=_finalize,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "marked": marked,
    "prose": prose,
    "plural": counted,
    "targets": targets,
    "scope_choices": scope_choices,
    "scope_words": lambda scope: SCOPES.get(scope, "Calls like this"),
    "segment": lambda text: quote(text, safe=""),
    "json": lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent),
    "arguments": arguments.lay_out,
    "gist": arguments.gist,
    "targets_first": arguments.targets_first,
    "iso": iso,
    "titled": titled,
    "uncoloured": uncoloured,
}
_templates.globals |= {"title_of": title_of, "label_of": evidence.label, "lines_not_kept": patches.cut}


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)


def error_page(error: StayhandError) -> HTMLResponse:
    signing_in = error.http_status in (401, 429)
    return render("sign_in.html" if signing_in else "error.html", error.http_status, error=error)
