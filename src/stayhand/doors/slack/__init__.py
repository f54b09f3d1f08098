"""Answering requests from Slack, beside `serve`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from stayhand.project import Project

# Never from the config, where a changed address would carry the tokens off.
BOT_TOKEN, APP_TOKEN, API_URL = (f"STAYHAND_SLACK_{name}" for name in ("BOT_TOKEN", "APP_TOKEN", "API_URL"))


@contextmanager
def connected(project: Project, url: str) -> Iterator[str | None]:
    """Keep Slack in step for the length of the block, if the config says so. Gives what stands in the way."""
    if not project.config().slack:
        yield None
    elif find_spec("slack_sdk") is None:
        yield "Slack is off, as its SDK is missing. Run: pip install 'stayhand[slack]'"
    elif missing := [name for name in (BOT_TOKEN, APP_TOKEN) if not os.environ.get(name, "").strip()]:
        yield f"Slack is off. Set {' and '.join(missing)}."
    else:
        from stayhand.doors.slack.bridge import Bridge

        bot, app, api = (os.environ.get(name, "").strip() for name in (BOT_TOKEN, APP_TOKEN, API_URL))
        bridge = Bridge(project, url, bot, app, api)
        try:
            yield None
        finally:
            bridge.close()
