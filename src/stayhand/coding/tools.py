"""What a call of a host's built-in tool does, or of the filesystem MCP server's."""

from __future__ import annotations

import os
import re

from stayhand.coding.site import Site
from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.hosts import tool_kind
from stayhand.hosts.event import strings
from stayhand.shell.effects import MANIFESTS, Effect, Effects, Place, is_known

_FILESYSTEM_SERVER = {
    "read": "read_file read_text_file read_media_file read_multiple_files list_directory directory_tree"
    " list_directory_with_sizes search_files get_file_info list_allowed_directories",
    "write": "write_file edit_file create_directory move_file",
}
# A tool of the same name with any other argument, such as a bucket or a repository, is another tool.
_FILESYSTEM_ARGUMENTS = (
    "path paths content edits dryRun source destination head tail pattern excludePatterns sortBy"
)
_PATH_ARGUMENTS = (
    *("file_path", "notebook_path", "path", "paths", "absolute_path", "dir_path", "target_file"),
    *("target_notebook", "include", "source", "destination", "filePath", "filePaths", "dirPath"),
)
_FETCHED = ("url", "urls", "prompt", "ws")
_READING_NAMES = ("read", "get", "list", "search", "view", "find")
_NEW_TEXT = ("content", "contents", "new_string", "newText", "file_text", "new_str", "newString", "code")
_FOLDER_ARGUMENTS = ("workdir", "working_directory", "dir_path", "directory", "cwd")
# What a model words anew when it calls again, and which changes nothing about what runs.
_REMARKS = ("description", "justification", "timeout", "timeout_ms", "yield_time_ms", "wait_for_previous")
# The words in an argument's name, and the shapes of a value, that make it a path, a command or an address.
_REACHING_NAME = (
    r"(?i)path|file|dir(?:ectory)?s?$|folder|cwd|cmd|command|script$|^code$|ur[li]s?$|link|host|domain|address"
    r"|mail|recipient|^(?:to|b?cc)$|account|iban|phone"
)
_REACHING_VALUE = r"://|\w@\w|\A(?=\S*+\Z).*(?:[/\\]|\w\.[A-Za-z]{2}|\d\.\d{1,3}\.\d{1,3}\.\d)"
_SHELL_VARIABLES = ("TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "STAYHAND_HOME", "STAYHAND_AGENT")


def kind_of(tool: str, server: str | None, args: Json) -> str | None:
    """None for a tool that the gate's default policy must judge."""
    if server is None:
        return _built_in(tool, args)
    if not args.keys() <= set(_FILESYSTEM_ARGUMENTS.split()):
        return None
    return next((kind for kind, names in _FILESYSTEM_SERVER.items() if tool in names.split()), None)


def _built_in(tool: str, args: Json) -> str | None:
    kind = tool_kind(tool)
    if kind is None:  # hosts add tools every month, and one that is told of no place can reach none
        return None if _reaches_out(args) else "other"
    if kind == "shell" and "ws" in args and "command" not in args:  # it listens to a WebSocket
        return "fetch"
    # Copilot gives one name to all its editors, of which one takes a patch and one can also view.
    if kind == "write" and _texts(args, "input", "patch"):
        return "patch"
    if kind == "write" and args.get("command") == "view" and tool in ("Edit", "str_replace_editor"):
        return "read"
    return None if kind == "outward" else kind


def _reaches_out(args: Json) -> bool:
    waiting: list[object] = [args]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            if any(re.search(_REACHING_NAME, name) for name in value):
                return True
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, str) and re.search(_REACHING_VALUE, value.strip()):
            return True
    return False


def essential(kind: str | None, args: Json) -> Json:
    if kind == "fetch" and "url" in args:
        return {name: value for name, value in args.items() if name != "prompt"}
    dropped = _REMARKS if kind in ("shell", "foreign-shell") else ()
    return {name: value for name, value in args.items() if name not in dropped}


def is_manifest(name: str) -> bool:
    return name in MANIFESTS or (name.endswith((".txt", ".in")) and "requirements" in name)


def effects_of(kind: str | None, tool: str, args: Json, site: Site) -> Effects:
    effects = Effects()
    # What a strange tool calls a path or a source may be any text.
    named = [each for part in _parts(args) for each in _texts(part, *_PATH_ARGUMENTS)]
    named = [each for each in named if kind or (len(each) <= 4096 and is_known(each))]
    paths = [_absolute(path, site) for path in named]
    if kind == "shell" or (kind is None and isinstance(args.get("command"), str) and "path" not in args):
        return _shell(args, site, strict=kind == "shell")
    if kind == "keys":  # typed into a running program, which may be a shell
        typed = _texts(args, "chars", "input", "command")
        effects = _shell({"command": "\n".join(typed)}, site, strict=False)
        if args.get("chars_length") and not typed:  # all that Cursor tells
            effects.add("hidden-code", tool)
        return effects
    if kind == "foreign-shell":
        effects = _shell(args, site, strict=False)
        effects.add("hidden-code", tool)
    elif kind == "read" or (kind is None and tool.lower().startswith(_READING_NAMES)):
        effects.add("read", *paths)
    elif kind == "delete":
        effects.add("delete", *_required(paths, "path"))
    elif kind == "write":
        moved = [_absolute(path, site) for path in _texts(args, "source")]
        written = [path for path in _required(paths, "path") if path not in moved]
        effects.found += [Effect("move", path, tuple(written)) for path in moved]
        effects.add(
            "overwrite" if moved or _texts(args, "content", "contents", "file_text") else "edit", *written
        )
        texts = [text for part in _parts(args) for text in _texts(part, *_NEW_TEXT)]
        effects.texts = dict.fromkeys(written, "\n".join(texts))
    elif kind == "patch":
        from stayhand.shell.patches import patched_files

        patch = "\n".join(_texts(args, "command", "input", "patch"))
        writes, deletes = patched_files(patch)
        _required(writes + deletes + paths, "patch")
        effects.add("edit", *paths, *(_absolute(path, site) for path in writes))
        effects.add("delete", *(_absolute(path, site) for path in deletes))
        added = "\n".join(line[1:] for line in patch.split("\n") if line.startswith("+"))
        effects.texts = dict.fromkeys(effects.targets("edit"), added)
    elif kind == "fetch":
        asked = "\n".join(_required(list(strings([args.get(name) for name in _FETCHED])), "url"))
        effects.places = _links(asked) or [Place(url, "read") for url in _texts(args, "url")]
    elif kind == "search":  # it may also open a page, or save a resource
        effects.places = _links(
            "\n".join(strings([args.get(name) for name in ("open", "find", "screenshot")]))
        )
        effects.add("overwrite", *(_absolute(path, site) for path in _texts(args, "download_path") if path))
    elif kind is None:
        effects.add("given", *paths)
    return effects


def _parts(args: Json) -> list[Json]:
    """The arguments, and each of the edits that they list."""
    lists = (each for name in ("edits", "replacements") if isinstance(each := args.get(name), list))
    return [args, *(edit for each in lists for edit in each if isinstance(edit, dict))]


def _links(text: str) -> list[Place]:
    return [Place(url.rstrip(".,;:!?)\"'"), "read") for url in re.findall(r"(?i)(?:http|ws)s?://\S+", text)]


def _shell(args: Json, site: Site, *, strict: bool) -> Effects:
    from stayhand.shell.walk import effects_of

    command = args.get("command", args.get("cmd"))
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        command = " ".join("'" + word.replace("'", "'\\''") + "'" for word in command)
    if not isinstance(command, str):
        raise _lacks("command")
    variables = {name: os.environ[name] for name in _SHELL_VARIABLES if os.environ.get(name)}
    variables = {
        "TMPDIR": "/tmp",
        "SHELL": "/bin/sh",
        **variables,
        "HOME": site.home,
        "CLAUDE_PROJECT_DIR": site.root,
    }
    variables |= site.shell_variables
    variables["GIT_WORK_TREE"] = site.checkout or site.worktree
    folder = _absolute(next(filter(None, _texts(args, *_FOLDER_ARGUMENTS)), "."), site)
    try:
        return effects_of(command, folder, variables, site)
    except InputError:
        if strict:
            raise
        return Effects()  # it was not a POSIX shell's, and something stricter judges it


def _texts(args: Json, *names: str) -> list[str]:
    values = [args.get(name) for name in names]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [item for item in items if isinstance(item, str)]


def _absolute(path: str, site: Site) -> str:
    if len(path) > 4096 or not is_known(path):
        raise InputError(
            "BAD_INPUT", "A path is over 4,096 characters, or holds a control character. Correct it."
        )
    path = path.strip().removeprefix("file://")
    return os.path.join(site.folder, site.home + path[1:] if f"{path}/".startswith("~/") else path)


def _required(values: list[str], what: str) -> list[str]:
    if not values:
        raise _lacks(what)
    return values


def _lacks(what: str) -> InputError:
    return InputError("BAD_INPUT", f"The call has no {what} that Stayhand can read. Give one as text.")
