"""A request as a Slack message. Whatever an agent wrote goes only where Slack reads no markup."""

import html
import json

from stayhand.core.masking import mask
from stayhand.core.text import visible
from stayhand.core.values import MISSING, Json, select
from stayhand.inbox.views import RequestView

ANSWERS = ("once", "deny")
_MAX_TEXT = 2900  # Slack takes 3,000 characters in a block


def arguments(request: RequestView) -> str:
    """A line for each argument that the tool lists in `show`, masked."""
    masked, lines = mask(request["args"] or {}, request.get("secret", ())), []
    for name in request.get("show", ()):
        values = [each for each in select(masked, tuple(name.split("."))) if each is not MISSING]
        if values or name in masked:
            lines.append(_line(name, masked.get(name, values[0] if len(values) == 1 else values)))
    return _cut("\n".join(lines))


def _line(path: str, value: object) -> str:
    return visible(f"{path}: {json.dumps(value, ensure_ascii=False)}")


def shows_all(request: RequestView, shown: str) -> bool:
    """Whether these lines hold every argument, whole and unmasked. Nobody may approve what they have not seen."""
    lines = set(shown.split("\n"))

    def appears(value: object, *path: str) -> bool:
        if "." in path[-1]:  # it would share its line with a nested field
            return False
        if _line(".".join(path), value) in lines:
            return True
        fields = value.items() if isinstance(value, dict) else ()
        return bool(fields) and all(appears(item, *path, name) for name, item in fields)

    args = request["args"]
    return request["kind"] == "call" and args is not None and all(map(appears, args.values(), args))


def compose(request: RequestView, shown: str, link: str) -> Json:
    """The fields of `chat.postMessage` and `chat.update`."""
    tool = f"{request['server']}/{request['tool']}" if request["server"] else request["tool"]
    asks = "asks to call" if request["kind"] == "call" else "asks for a decision:"
    title = visible(f"{request['agent'] or 'Someone'} {asks} {tool}")
    subject = f"\nSubject: {visible(request['subject'])}" if request["subject"] else ""
    blocks = [_section(f"{title}{subject}\nWhy: {visible(request['why'])}")]
    if shown:
        code = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": shown}]}
        blocks.append({"type": "rich_text", "elements": [code]})
    buttons = [_button("Open in Stayhand", "open", url=link)]
    people = " and ".join(answer["who"] for answer in request["answers"])
    if request["state"] == "open":
        status = _needs(request, people)
        confirm = {
            "title": "Deny it?",
            "text": "A denial cannot be undone.",
            "confirm": "Deny",
            "deny": "Keep it",
        }
        dialog = {name: _plain(text) for name, text in confirm.items()}
        buttons.insert(0, _button("Deny", "deny", value=request["id"], style="danger", confirm=dialog))
        if shows_all(request, shown):
            buttons.insert(0, _button("Approve once", "once", value=request["id"], style="primary"))
        else:
            status += " Not all of it is shown here, so approve it in Stayhand."
    else:
        by = {"approved": people, "denied": request.get("decidedBy")}.get(request["state"])
        status = f"{request['state'].capitalize()}{f' by {by}' if by else ''}."
    blocks += [_section(status), {"type": "actions", "elements": buttons}]
    return {**notice(f"{title}. {status}"), "blocks": blocks}


def notice(text: str) -> Json:
    """In `text`, only three characters can make a mention or a disguised link."""
    return {"text": html.escape(text, quote=False), "parse": "none"}


def _needs(request: RequestView, people: str) -> str:
    who = f"{request['quorum']} people" if request["quorum"] > 1 else "a person"
    among = f" of {', '.join(request['approvers'])}" if request["approvers"] else ""
    return f"It waits for {who}{among}." + (f" Approved so far by {people}." if people else "")


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}… (cut)"


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": _cut(text), "emoji": False}


def _section(text: str) -> Json:
    return {"type": "section", "text": _plain(text), "expand": True}


def _button(text: str, action: str, **more: object) -> Json:
    return {"type": "button", "text": _plain(text), "action_id": action, **more}
