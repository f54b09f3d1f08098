"""Windows paths, in the one spelling that the rules compare."""

import os
import re

# `C:`, or Git Bash's `/c`. One may follow a folder, to which it was joined as if it were relative.
_DRIVE = r"(?:^|/)([A-Za-z]):(?=/|$)|^/([A-Za-z])(?=/)"


def plain(path: str) -> str:
    """With forward slashes, and without what Windows ignores in a name: a stream, and last dots and spaces."""
    path = path.replace("\\", "/")
    if drives := list(re.finditer(_DRIVE, path)):
        drive = drives[-1]
        start = (
            "/" if os.path.sep == "/" else ""
        )  # an event from Windows may be judged elsewhere, as under WSL
        path = f"{start}{(drive[1] or drive[2]).upper()}:{path[drive.end() :] or '/'}"
    return "/".join(name.partition("::")[0].rstrip(". ") or name for name in path.split("/"))
