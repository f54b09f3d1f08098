"""The public surface of whichever Stayhand is installed, as lines of text.

`OWNER: THING` is something that a program may use, and `OWNER requires THING` something that it must give.
When code moves, follow it here. Never edit a release's `surface.txt`.
"""

import ast
import asyncio
import inspect
import re
from importlib import import_module
from pathlib import Path

import click

import stayhand
from tests.docs import codes

SOURCE = Path(stayhand.__file__).parent
PARTS = (
    "approvals",
    "grants",
    "operations",
    "tasks",
    "limits",
    "runs",
    "keys",
    "tokens",
    "record",
    "storage",
)
WIRING = {"over", "leave", "local_gate", "store", "board", "ledger", "inbox", "presence", "feed"}
NAMED_FROM_OUTSIDE = {
    "stayhand.doors.main": ["main"],  # by the installed script
    "stayhand.inbox.courier": ["main"],  # by a process that was started before an upgrade
    "stayhand.verify.api": ["verify_repo", "gate_policy", "tree_hash", "patch_diff"],
    "stayhand.calls.python.refusal": ["Refusal", "RefusalError"],  # by pickles
}
LETTERS = (
    "PROMPT PROMPT_PIECE TRUSTED_TEXT TRUSTED_FIELD FIELD OUTSIDERS_FIELD SENDER TEXT ECHO WRITTEN BLOCK"
)
STORED_CONSTANTS = {
    "stayhand.provenance.fingerprints": f"{LETTERS} WORD_BYTES BLOCK_WORDS",
    "stayhand.provenance.intent": "LOOK CHANGE MESSAGE PAY REPAY BOOK ADMIT REMOVE SECRET ANYTHING",
    "stayhand.provenance.index": "PROMPTED TAINTED OVERFLOWED HAS_TRUSTED",
}
EVENT_KIND = re.compile(
    r"(call|request|grant|run|member|key|tools|task|limits|token|link|session)\.[a-z]+(?<!html)"
)


def surface():
    with stayhand.Project.in_memory() as project:
        sections = (
            _python(project),
            _commands(),
            _routes(project),
            _mcp(),
            _remote(project),
            _config(),
            _stored(),
        )
        return {line for section in sections for line in section}


def breaks(released, now):
    """What is gone, and what something that was released has come to require."""
    owners = {line.partition(": ")[0] for line in released}
    lost = [line for line in released - now if " requires " not in line]
    demanded = [line for line in now - released if line.partition(" requires ")[0] in owners]
    return sorted(lost + demanded)


def _signature(owner, function):
    yield f"{owner}: ()"
    for place, each in enumerate(
        p for p in inspect.signature(function).parameters.values() if p.name != "self"
    ):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        name = f"#{place}" if each.kind is each.POSITIONAL_ONLY else each.name
        yield f"{owner}: {name}" + (f" at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else "")
        yield f"{owner}: {name}"
        if each.default is each.empty:
            yield f"{owner} requires {name}"


def _members(owner, thing, without=()):
    inherited = {*dir(str), *dir(tuple), *dir(Exception)} if inspect.isclass(thing) else ()
    for name in dir(thing):
        if not (name.startswith("_") or name in without or name in inherited):
            yield f"{owner}: .{name}"
            if callable(member := getattr(thing, name)):
                yield from _signature(f"{owner}.{name}", member)


def _python(project):
    for name in stayhand.__all__:
        thing, owner = getattr(stayhand, name), f"python {name}"
        yield f"python stayhand: {name}"
        if inspect.isclass(thing):
            yield from _members(owner, thing, WIRING)
            bases = (base.__name__ for base in thing.__mro__[1:] if base.__name__ != "Toolbox")
            yield from (f"{owner}: is a {base}" for base in bases)
        plain_error = (
            inspect.isclass(thing) and not inspect.isfunction(thing.__init__) and issubclass(thing, Exception)
        )
        if not plain_error and name != "Run":  # only `project.run` makes one
            yield from _signature(owner, thing)
    for part in PARTS:
        yield from _members(f"python project.{part}", getattr(project, part))
    yield from _members("python project.gate", import_module("stayhand.calls.protocol").Gate)
    for module, names in NAMED_FROM_OUTSIDE.items():
        for name in names:
            yield from _signature(f"python {module}.{name}", getattr(import_module(module), name))


def _commands(context=None):
    from stayhand.doors.cli.app import cli

    context = context or click.Context(cli, info_name="stayhand")
    command, owner = context.command, f"command {context.command_path}"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        names = [f"#{arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        for name in names:
            yield f"{owner}: {name}"
            yield from (f"{owner}: {name} {choice}" for choice in getattr(each.type, "choices", ()))
        if each.required:
            yield f"{owner} requires {names[0]}"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _commands(click.Context(command.get_command(context, name), context, info_name=name))


def _fields(schema, document, path="", within=()):
    """The dotted path of each field of a JSON Schema."""
    if (reference := schema.get("$ref")) and reference not in within:
        yield from _fields(_resolve(schema, document), document, path, (*within, reference))
    for inner in (*schema.get("anyOf", ()), *schema.get("allOf", ()), schema.get("items")):
        if inner:
            yield from _fields(inner, document, path, within)
    for name, inner in schema.get("properties", {}).items():
        yield path + name
        yield from _fields(inner, document, f"{path}{name}.", within)


def _resolve(schema, document):
    if "$ref" not in schema:
        return schema
    for step in schema["$ref"].split("/")[1:]:
        document = document[step]
    return document


def _exchange(owner, takes, gives, document=None):
    yield from (f"{owner}: takes {field}" for field in _fields(takes, document or takes))
    yield from (f"{owner} requires {field}" for field in _resolve(takes, document).get("required", ()))
    yield from (f"{owner}: gives {field}" for field in _fields(gives, document or gives))


def _routes(project):
    from fastapi.routing import iter_route_contexts

    from stayhand.doors.web.app import create_app
    from stayhand.doors.web.options import Options

    def json_of(part):
        return part.get("content", {}).get("application/json", {}).get("schema", {})

    def owner(method, path):
        return f"route {method.upper()} {re.sub(r'{.*?}', '{}', path)}"

    app = create_app(project, Options(), "owner")
    for route in iter_route_contexts(app.routes):
        yield from (f"{owner(method, route.path)}: ()" for method in route.methods or ())
    document = app.openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    yield f"{owner(method, path)}: ?{each['name']}"
                    if each.get("required"):
                        yield f"{owner(method, path)} requires ?{each['name']}"
            gives = {
                "anyOf": [json_of(reply) for status, reply in operation["responses"].items() if status < "3"]
            }
            yield from _exchange(
                owner(method, path), json_of(operation.get("requestBody", {})), gives, document
            )


def _mcp():
    from stayhand.doors.mcp.server.app import build
    from stayhand.doors.mcp.server.connection import Connection

    for tool in asyncio.run(build(Connection()).list_tools()):
        yield f"mcp {tool.name}: ()"
        yield from _exchange(f"mcp {tool.name}", tool.input_schema, tool.output_schema or {})


def _keys(owner, field):
    """What a validator from `core.settings` takes, read from its closure."""
    made_of = inspect.getclosurevars(field).nonlocals if inspect.isfunction(field) else {}
    yield from (f"{owner}: = {option}" for option in made_of.get("options", ()))
    yield from (f"{owner} requires {key}" for key in made_of.get("required", ()))
    for key, inner in made_of.get("fields", {}).items():
        yield f"{owner}: {key}"
        yield from _keys(f"{owner}.{key}", inner)
    if inner := made_of.get("each") or made_of.get("field"):
        yield from _keys(owner, inner)


def _remote(project):
    from stayhand.remote.server import shapes

    for method, shape in {**shapes.GATE, "wait": shapes.WAIT, "part": shapes.PART}.items():
        yield from _keys(f"remote {method}", shape)
    for name in ("board", "limits"):
        part = getattr(project, name)
        for method in part.OPERATIONS:
            yield from _signature(f"remote {name}/{method}", getattr(part, method))


def _config():
    from stayhand.core import settings
    from stayhand.verify import policy

    decorator = import_module(type(stayhand.Project.in_memory().tool(lambda: None).__stayhand__).__module__)
    yield from _keys("config", settings.FILE)
    yield from _keys("config.tools.NAME", settings.TOOL)
    yield from _keys("config.verify", policy._TABLE)
    yield from _keys("python @project.tool", decorator._OPTIONS)
    yield from (f"config when: {operator}" for operator in settings.OPERATORS)
    yield from (f"config error_contract: {name}" for name in settings.ERROR_CONTRACTS)


def _stored():
    for module, names in STORED_CONSTANTS.items():
        yield from (
            f"stored {module}: {name} = {getattr(import_module(module), name)}" for name in names.split()
        )


def _nodes():
    return [node for path in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]


def spelt():
    """Every text that the source spells out."""
    return {node.value for node in _nodes() if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def words():
    """Words that stores and programs hold on to. They have no one table, so later source need only spell them."""
    texts = spelt()
    rules = {"default", "always ask"}
    for node in _nodes():
        if isinstance(node, ast.Assign | ast.AnnAssign) and re.match(r"RULES\b.*= {", ast.unparse(node)):
            rules.update(key.value for key in node.value.keys)
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            rules.update(
                v.value for k, v in pairs if getattr(k, "value", 0) == "rule" and isinstance(v, ast.Constant)
            )
    return {
        "rule ids": sorted(rules),
        "event kinds": sorted(filter(EVENT_KIND.fullmatch, texts)),
        "codes": sorted(codes.raised(SOURCE)),
        "variables": sorted(filter(re.compile(r"STAYHAND_(?!VERIFY_JOB)[A-Z_]+[A-Z]").fullmatch, texts)),
    }
