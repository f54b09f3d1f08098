"""The error codes that the source can give, found by reading it."""

import ast
import re

from tests.support import ROOT

CODE = re.compile(r"[A-Z]{2}[A-Z_]+")


def _named(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _candidates(node):
    """Where a code is written: first in a call, beside the key "code", or as `code=`."""
    if isinstance(node, ast.Call):
        if re.search("error|refus|fail|problem|__init__", _named(node.func), re.IGNORECASE):
            yield from node.args[:2]
        yield from (keyword.value for keyword in node.keywords if keyword.arg == "code")
    elif isinstance(node, ast.Dict):
        yield from (
            value
            for key, value in zip(node.keys, node.values, strict=True)
            if getattr(key, "value", 0) == "code"
        )


def raised(source=ROOT / "src"):
    """Each code, and a file that gives it."""
    return {
        constant.value: path
        for path in source.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        for constant in _candidates(node)
        if isinstance(constant, ast.Constant) and CODE.fullmatch(str(constant.value))
    }
