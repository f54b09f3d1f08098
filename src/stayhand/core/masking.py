"""Hiding secrets in JSON values, by the name that they stand under and by their shape.

Every pattern starts at a word's edge and never gives characters back, so the cost is linear in the text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

MASK = "[masked]"
_MAX_DEPTH = 64
_MAX_NAME = 200

# A name is secret if it ends with one of these, once case and separators are gone.
_ENDINGS = (
    *("password", "passwords", "passwd", "passphrase", "passcode", "secret", "secrets", "token"),
    *("credential", "credentials", "authorization", "cookie", "cookies", "apikey", "apikeys", "accesskey"),
    *("secretkey", "privatekey", "signingkey", "encryptionkey", "masterkey", "accountkey", "licensekey"),
    *("authkey", "sshkey", "subscriptionkey", "cardnumber", "securitycode", "mnemonic", "seedphrase"),
)
# Too short to trust inside another word: `spin` is no `pin`.
_LAST_WORDS = frozenset({"pwd", "pass", "pin", "otp", "totp", "cvv", "cvc", "auth", "jwt", "bearer", "ssn"})
_QUALIFIERS = frozenset({"value", "hash", "header", "string", "confirm", "confirmation", "b64", "base64"})
_HARMLESS = ("pagetoken", "nexttoken", "synctoken", "continuationtoken", "idempotencytoken")
_IN_A_QUERY = frozenset({"key", "sig", "signature", "code", "session", "sessionid", "x-amz-signature"})

_SHAPES = (
    r"(?<![\w-])(?:"
    r"(?:sk|rk)[-_](?:live|test|proj|ant)[-_][\w-]{6,}+|sk-[\w-]{16,}+"
    r"|(?:gh[pousr]_|github_pat_|glpat-|whsec_|xox[a-z]-|xapp-|shpat_|pypi-Ag|AIza|ya29\.)[\w-]{12,}+"
    r"|(?:hf|npm)_[A-Za-z0-9]{30,}+|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|(?:eyJ|SG\.)[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+)?"
    r")"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[^-]++|-(?!----END))*+(?:-----END [A-Z ]*+-----)?"
)
# Every match of those holds one of these.
_SHAPE_PIECES = (
    *(
        "sk-",
        "sk_",
        "rk-",
        "rk_",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
        "_pat_",
        "pat-",
        "whsec_",
        "xox",
        "xapp-",
    ),
    *("shpat_", "pypi-", "AIza", "ya29.", "hf_", "npm_", "AKIA", "ASIA", "eyJ", "SG.", "-----"),
)
# In each of these, group 1 stays and the rest of the match is the secret. Each has a piece of text that
# every match holds, as compiling one costs a hook more than running it.
_AFTER_A_MARK = (
    ("@", r"(://[^\s/:@]*+:)[^\s/]{1,512}(?=@)"),
    ("@", r"(://)[\w.~%-]{20,}+(?=@)"),
    ("bearer", r"(?i)(\bBearer(?: ++|%20))(?=[a-z]{0,15}+[\w.~+/=-]{2})[\w.~+/=-]{6,}+"),
    (".com/", r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/:-]++"),
    (".org/bot", r"(api\.telegram\.org/bot)[\w/:-]++"),
    ("-u", r"((?<!\S)(?:-u|--user)[ =]['\"]?[^\s:]{1,100}+:)[^\s'\"]++"),
)
_NAMED = (
    r"""(?<![\w-])(?:(--[\w-]++) ++(?!-)|([\w-]++)(?:\\*+["'])?[ \t]*+(?::(?!//)|=(?!=)|%3[Dd])[ \t]*+)"""
)
_VALUE = r"""\\++"[^"\\]*+|"(?:[^"\\]|\\.)*+|'[^']*+|(?i:bearer |basic |token )?[^\s&"']++"""
_WORD = r"(?i:b(?:ase)?64)|[A-Z]?[a-z]++|[A-Z]+(?![a-z])"
_REST_OF_HEADER = r"""[^\r\n"']++"""

_pattern = cache(re.compile)


def mask(value: Any, secret_names: Iterable[str] = ()) -> Any:
    """A copy of a JSON value with its secrets masked. `secret_names` adds to the names that look secret."""
    return _mask(value, frozenset(_plain(name.rpartition(".")[2]) for name in secret_names), _MAX_DEPTH)


def is_secret_name(name: str) -> bool:
    """Whether an argument, header or variable of this name is likely to hold a credential."""
    return _looks_secret(name[-_MAX_NAME:])


@lru_cache(maxsize=2048)
def _looks_secret(name: str) -> bool:
    words = name.split("_")
    if not (name.isascii() and all(word.isalpha() and word.islower() for word in words)):
        words = [word.lower() for word in _pattern(_WORD).findall(name)]
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    joined = "".join(words)
    return bool(words) and (
        words[-1] in _LAST_WORDS or (joined.endswith(_ENDINGS) and not joined.endswith(_HARMLESS))
    )


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _is_secret(name: object, extra: frozenset[str]) -> bool:
    return isinstance(name, str) and (is_secret_name(name) or (bool(extra) and _plain(name) in extra))


def _hide(value: Any) -> Any:
    return value if value is None or value == "" or isinstance(value, bool) else MASK


def _mask(value: Any, extra: frozenset[str], depth: int) -> Any:
    if isinstance(value, str):
        return _mask_text(value, extra, depth)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth <= 0:
        return MASK
    if isinstance(value, dict):
        # Headers and variables often come as {"name": "Authorization", "value": ...}.
        pair = "value" in value and _is_secret(value.get("name", value.get("key")), extra)
        return {
            key: _hide(item)
            if _is_secret(key, extra) or (pair and key == "value")
            else _mask(item, extra, depth - 1)
            for key, item in value.items()
        }
    items = [_mask(item, extra, depth - 1) for item in value]
    for place, name in enumerate(value[:-1]):
        # ["Authorization", ...], or a command line's "--password", ...
        names_next = isinstance(name, str) and (len(value) == 2 or name.startswith("--"))
        if names_next and name.replace("-", "_").isidentifier() and _is_secret(name, extra):
            items[place + 1] = _hide(items[place + 1])
    return items


def _mask_text(text: str, extra: frozenset[str], depth: int) -> str:
    if len(text) < 16 and text.isalnum():
        return text
    if text.lstrip()[:1] in ("{", "[", '"'):
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            pass
        else:
            if (masked := _mask(parsed, extra, depth - 1)) != parsed:
                text = json.dumps(masked, ensure_ascii=text.isascii())
    if len(text) >= 12 and any(map(text.__contains__, _SHAPE_PIECES)):
        text = _pattern(_SHAPES).sub(MASK, text)
    lowered = text.lower()
    for piece, source in _AFTER_A_MARK:
        if piece in lowered:
            text = _pattern(source).sub(rf"\1{MASK}", text)
    if ":" in text.replace("://", "") or "=" in text or "--" in text or "%3" in text:
        text = _mask_named(text, extra)
    return text


def _mask_named(text: str, extra: frozenset[str]) -> str:
    """Mask what follows a secret name: in a query, a header, a command line or broken JSON."""
    kept, done = [], 0
    for named in _pattern(_NAMED).finditer(text):
        if named.start() < done:
            continue
        name, before = named[1] or named[2], text[named.start() - 1 : named.start()]
        if before == "%":  # the name follows an encoded `?` or `&`
            name = name[2:]
        if not (_is_secret(name, extra) or (before in ("?", "&") and name.lower() in _IN_A_QUERY)):
            continue
        start = named.end()
        header = name.lower().endswith(("authorization", "cookie")) and named[0].rstrip().endswith(":")
        quoted = text[start : start + 1] in ("'", '"', "\\")
        found = _pattern(_REST_OF_HEADER if header and not quoted else _VALUE).match(text, start)
        if found is None or found[0].rstrip(",}") in ("null", "true", "false", '"', "'"):
            continue
        if quoted:
            start += len(found[0]) - len(found[0].lstrip("\\")) + 1
        kept += [text[done:start], MASK]
        done = found.end()
    return "".join(kept) + text[done:]
