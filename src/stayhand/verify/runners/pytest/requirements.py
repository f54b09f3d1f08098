"""What a change to a manifest, a list of requirements or a lock file asks of the environment."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stayhand.core.config import parse_toml
from stayhand.verify.patch.changes import Change
from stayhand.verify.policy import text_of
from stayhand.verify.runners.pytest import manifests
from stayhand.verify.runners.pytest.guest.jobs import Need

_REQUIRED = re.compile(r"project\.(optional-)?dependencies|options\.(install_requires|extras_require)")
# Tools for developers: one that is not installed had no part in the run, and is not shipped either.
_OPTIONAL = re.compile(r"dependency-groups\.|tool\.uv\.dev-dependencies")
_NOISE = re.compile(r"(?m)(^|\s)#.*|\s--hash[= ]\S+")
_NAME = re.compile(r"[\w.-]*")


def needs(change: Change) -> Iterator[Need]:
    """Raises ValueError for a change that is more than one of requirements."""
    name = change.path.rpartition("/")[2]
    if name.endswith(".lock") or name.startswith("pylock"):
        before, after = _locked(change.former), _locked(change.new)
        for package, versions in after.items():
            if versions != before.get(package):
                yield {
                    "path": change.path,
                    "kind": "required",
                    "choices": [f"{package}=={v}" for v in versions],
                }
        return
    old, new = (_listed(name, data) for data in (change.former, change.new))
    for text, kind in new.items():
        if text not in old:
            yield {"path": change.path, "kind": kind, "choices": [text]}
    kept = {_name_of(text) for text, kind in new.items() if kind == "required"}
    for text, kind in old.items():
        if kind == "required" and _name_of(text) not in kept:
            yield {"path": change.path, "kind": "dropped", "choices": [_name_of(text)]}
    if name in manifests.MANIFESTS:
        for key in manifests.changed_keys(name, change.former, change.new):
            if manifests.concern_of(key) == "dependencies" and not _kind_of(key):
                raise ValueError(key)


def _name_of(requirement: str) -> str:
    return _NAME.findall(requirement)[0].lower().replace("_", "-")  # type: ignore[no-any-return]


def _locked(data: bytes) -> dict[str, list[str]]:
    table, versions = parse_toml(data.decode()), dict[str, list[str]]()
    try:
        for package in table.get("package") or (table["packages"] if data else ()):
            source = set(package.get("source", ()))
            if not source & {"editable", "virtual"}:
                origin = "" if source <= {"registry"} else f" from {package['source']}"
                versions.setdefault(package["name"], []).append(package["version"] + origin)
    except (KeyError, TypeError, AttributeError):
        raise ValueError("no list of packages") from None
    return versions


def _kind_of(key: str) -> str | None:
    is_python = key in ("project.requires-python", "options.python_requires")
    return (
        "python"
        if is_python
        else "required"
        if _REQUIRED.match(key)
        else "optional"
        if _OPTIONAL.match(key)
        else None
    )


def _listed(name: str, data: bytes) -> dict[str, str]:
    """Each requirement, with its kind."""
    if name.endswith((".txt", ".in")):
        lines = _NOISE.sub("", text_of(data).replace("\\\n", " ")).splitlines()
        return {line.strip(): "required" for line in lines if line.strip()}
    if name not in manifests.MANIFESTS:
        raise ValueError(name)
    found = {}
    for key, value in manifests.settings(name, data).items():
        kind = _kind_of(key)
        if kind == "python":
            found[f"python{value}"] = "optional"
        elif kind:
            entries = value if isinstance(value, list) else str(value).splitlines()
            for text in (each.strip() for each in entries if isinstance(each, str) and each.strip()):
                found[text] = "required" if found.get(text) == "required" else kind
    return found
