"""The hash functions that every call needs.

`hashlib` offers the same ones, but importing it loads a second copy of OpenSSL, a twentieth of a hook's time.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hashlib import blake2b, blake2s, sha256
else:
    try:
        from _blake2 import blake2b, blake2s

        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:  # a Python that was built without them
        from hashlib import blake2b, blake2s, sha256

__all__ = ["blake2b", "blake2s", "sha256"]
