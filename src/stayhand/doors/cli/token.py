"""`stayhand token`: who may use the server."""

from __future__ import annotations

from operator import itemgetter

import click

from stayhand.doors.cli.base import Group, confirm, emit, project, say, table
from stayhand.record.actors import ROLES
from stayhand.record.tokens import NewToken


@click.group(cls=Group)
def token() -> None:
    """Create, list and revoke tokens for the server.

    \b
    Example:
      stayhand token create dana --role approver
    """


@token.command()
@click.argument("name")
@click.option("--agent", is_flag=True, help="For an agent, which can ask but never answer.")
@click.option("--role", type=click.Choice(ROLES, case_sensitive=False), help="Default: approver.")
@click.option("--days", type=int, metavar="N", help="Let it expire after this many days.")
def create(name: str, agent: bool, role: str | None, days: int | None) -> None:
    """Make a token, and print it this once.

    \b
    Example:
      stayhand token create billing --agent
    """

    def draw(made: NewToken) -> None:
        say(f"Made {made['id']} for {made['name']} ({made['role']}). It is not shown again:", err=True)
        say(made["token"])

    emit(project().tokens.create(name, agent=agent, role=role, days=days), draw)


@token.command("list")
def list_() -> None:
    """List the tokens, without their secrets.

    \b
    Example:
      stayhand token list
    """
    columns = ("id", "name", "role", "state", "createdBy", "createdAt", "endsAt")
    emit(
        project().tokens.list(),
        lambda tokens: table(
            ("ID", "NAME", "ROLE", "STATE", "BY", "CREATED", "ENDS"),
            map(itemgetter(*columns), tokens),
            "There are no tokens. Make one: stayhand token create NAME",
        ),
    )


@token.command()
@click.argument("id", metavar="ID_OR_NAME")
def revoke(id: str) -> None:
    """End a token, and the browser sessions opened with it.

    \b
    Example:
      stayhand token revoke dana
    """
    confirm("Revoke it? This cannot be undone.")
    emit(project().tokens.revoke(id), lambda ended: say(f"Revoked {ended['id']} of {ended['name']}."))


@token.command()
@click.option(
    "--url", metavar="URL", help="Where the server is. Default: where this project is being served."
)
def link(url: str | None) -> None:
    """Print a link that signs you in to the dashboard once.

    \b
    Example:
      stayhand token link
    """
    from stayhand.doors.web import addresses
    from stayhand.doors.web.options import Options, check_url, sign_in_link

    opened = project()
    origin = check_url(url or addresses.latest(opened.root) or Options().origin(Options.port))
    emit({"link": sign_in_link(origin, opened.tokens.link())}, lambda made: say(made["link"]))


@token.command("sign-out")
@click.argument("name", required=False)
def sign_out(name: str | None) -> None:
    """End every browser session and unused link, or one person's.

    \b
    Example:
      stayhand token sign-out dana
    """
    emit(project().tokens.sign_out_all(name), lambda done: say(f"Sessions and links ended: {done['ended']}."))
