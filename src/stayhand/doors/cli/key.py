"""`stayhand key`: the keys that sign the record."""

from __future__ import annotations

import os
import sys

import click

from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.doors.cli.base import Group, confirm, emit, project, say, table
from stayhand.record.members import KeyView, MemberView


@click.group(cls=Group)
def key() -> None:
    """Show and protect your key; enrol and retire members."""


@key.command()
@click.option("--create", is_flag=True, help="Make the key now, as a teammate must before being enrolled.")
def show(create: bool) -> None:
    """Show this machine's public key, and the project's members.

    Example: stayhand key show
    """
    emit(project().keys.show(create=create), _draw)


def _draw(state: KeyView) -> None:
    if state["publicKey"] is None:
        say(f"There is no key for {state['who']} on this machine yet. The first write makes it.")
    else:
        say(f"{state['who']}  {state['publicKey']}", bold=True)
        say(f"{state['path']}, {'with a' if state['protected'] else 'with no'} passphrase")
        if state["members"] and state["role"] != "person":
            say("To let you answer here, an enrolled person must run:")
            say(f"  stayhand key enroll {state['who']} --role person --public-key {state['publicKey']}")
    rows = (
        (m["name"], f"{m['role']} (retired)" if m["retired"] else m["role"], m["by"], m["publicKey"])
        for m in state["members"]
    )
    say()
    table(("MEMBER", "ROLE", "BY", "PUBLIC KEY"), rows, "This project has no members yet.")


@key.command()
def protect() -> None:
    """Seal your key with a passphrase, so that an agent with a shell cannot sign an answer.

    It first enrols the agents that have worked in this project, so that their calls keep working. The
    passphrase is asked for at a terminal, or else taken from STAYHAND_KEY_PASSPHRASE.

    Example: stayhand key protect
    """
    from stayhand.record.keys import PASSPHRASE

    opened = project()
    given = os.environ.get(PASSPHRASE)
    if sys.stdin.isatty() and (not given or opened.keys.show()["protected"]):
        given = click.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True)
    if given is None:
        raise InputError("BAD_INPUT", f"There is no terminal to ask for a passphrase. Set {PASSPHRASE}.")

    def draw(result: Json) -> None:
        say(f"The key of {result['who']} now has a passphrase. Keep it out of agents' environments.")
        if result["enrolled"]:
            say(f"Enrolled: {', '.join(result['enrolled'])}.")
        say("A new agent, or one in another project, now needs: stayhand key enroll AGENT")

    emit(opened.keys.protect(given), draw)


@key.command()
@click.argument("agent")
@click.option(
    "--role",
    type=click.Choice(["agent", "person", "server"], case_sensitive=False),
    default="agent",
    help="Enrol a teammate, or another machine's server, in place of an agent.",
)
@click.option("--public-key", metavar="HEX", help="Its key, if that lives on another machine.")
def enroll(agent: str, role: str, public_key: str | None) -> None:
    """Give an agent a key of its own in this project, or enrol a teammate.

    Example: stayhand key enroll billing
    """

    def draw(member: MemberView) -> None:
        say("\n".join([f"Enrolled {member['name']} ({member['role']}).", *member["warnings"]]))

    emit(project().keys.enroll(agent, role=role, public_key=public_key), draw)


@key.command()
@click.argument("agent")
def revoke(agent: str) -> None:
    """Retire an agent or a teammate. Its earlier events still verify.

    Example: stayhand key revoke billing
    """
    confirm("Retire this member? Everything it does here will be refused.")
    emit(project().keys.revoke(agent), lambda member: say(f"Retired {member['name']}."))
