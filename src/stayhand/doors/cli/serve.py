"""`stayhand serve`: the dashboard and the REST API."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from typing import Any

import click

from stayhand.doors.cli.base import Command, emit, project_folders, say


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=3456, show_default=True, help="0: any free one."
)
@click.option("--anonymous-agent", metavar="NAME", help="Let requests with no token act as this agent.")
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this PEM certificate.")
@click.option("--tls-key", metavar="FILE", help="The certificate's private key.")
@click.option("--behind-proxy", is_flag=True, help="A reverse proxy in front provides TLS.")
@click.option("--url", metavar="URL", help="The address that people use, if it is not --host and --port.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option("--no-link", is_flag=True, help="Print no sign-in link, as when the output goes to a log.")
@click.option(
    "--log-requests", is_flag=True, help="Log every request as a line of JSON, and not only faults."
)
def serve(url: str | None, no_open: bool, no_link: bool, log_requests: bool, **listening: Any) -> None:
    """Serve the dashboard and the REST API.

    It prints a one-time sign-in link, and opens it. Listening beyond loopback takes --tls-cert or
    --behind-proxy.

    \b
    Example:
      stayhand serve --port 3456
    """
    from stayhand.doors.web.options import Options, check_url

    options = Options(url=None if url is None else check_url(url), **listening)

    from stayhand.doors import slack
    from stayhand.doors.web.ops.observer import log_to_stderr
    from stayhand.doors.web.server import Server
    from stayhand.project import Project

    log_to_stderr(log_requests)
    project = Project(next(iter(project_folders()), None), local=True)
    server = Server(project, options)
    link = None if no_link else server.link()
    emit({"url": server.url, "link": link, "project": project.root}, _announce)
    if link and not no_open:
        open_browser(link)
    with suppress(KeyboardInterrupt), slack.connected(project, server.url) as hindrance:
        if hindrance:
            say(hindrance, err=True)
        server.serve_forever()


def _announce(served: dict[str, str | None]) -> None:
    say(f"Serving {served['project']}. Press Ctrl+C to stop.")
    if served["link"]:
        say("Sign in with this link, which works once (for another: stayhand token link):")
    say(f"  {served['link'] or served['url']}", bold=True)


def open_browser(link: str) -> None:
    """Only where a person sits at a screen: a text browser would take over the terminal."""
    graphical = sys.platform in ("darwin", "win32") or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if os.environ.get("BROWSER") or (graphical and sys.stdout.isatty()):
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
