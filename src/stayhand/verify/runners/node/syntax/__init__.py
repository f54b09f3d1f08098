"""Reads a patch to TypeScript and JavaScript with tree-sitter, and runs none of it."""

from stayhand.verify.runners.node.syntax.modules import imports
from stayhand.verify.runners.node.syntax.reader import read

__all__ = ["imports", "read"]
