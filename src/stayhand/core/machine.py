"""What the kernel knows of this machine, which neither a copy of its disk nor a wrong clock can change."""

from __future__ import annotations

import sys
import time
from functools import cache


@cache
def boot() -> str:
    """An id of this machine since it was last started. Empty where the system gives none."""
    try:
        with open("/proc/sys/kernel/random/boot_id", "rb") as file:
            return file.read().decode().strip()
    except OSError:
        return ""


def uptime_ms() -> int:
    """How long it has been since then, sleep included."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000 if sys.platform == "linux" else 0
