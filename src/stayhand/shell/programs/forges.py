"""The command lines of GitHub and GitLab."""

from stayhand.shell.effects import Place
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

_VALUED = "-R --repo -X --method -f -F -b --body -t --title -H --hostname"


def forge(shell: Shell, call: Invocation) -> str:
    group, verb = [*call.operands, "", ""][:2]
    shell.note("read", call.operands[2:] + call.values("-F --body-file"))
    if verb in ("create", "comment", "edit", "upload", "review") or (
        group == "api" and call.has("-X --method -f -F --input")
    ):
        named = call.values("-R --repo")
        if group == "api" and verb.lstrip("/").startswith("repos/"):
            named.append("/".join(verb.lstrip("/").split("/")[1:3]))
        addresses = [_on_forge(call.name, each) for each in named] + call.values("--hostname")
        shell.effects.places += [Place(address, "push") for address in addresses]
    return shell.contact("localhost", "read")  # the project's own forge, whose text anyone may have written


def clone(shell: Shell, call: Invocation) -> None:
    shell.run(["git", "clone", f"https://{_on_forge(call.name, call.first)}", *call.operands[1:2]], "")


def _on_forge(program: str, repository: str) -> str:
    if repository.count("/") > 1:
        return repository.removeprefix("https://")
    return f"{'github' if program == 'gh' else 'gitlab'}.com/{repository}"


TABLE = (
    Row("gh|glab auth login|logout|refresh|switch|setup-git", "credentials", yes="gh auth login", no="gh auth status"),
    Row("gh|glab repo sync", "force-push", when="--force", yes="gh repo sync --force", no="gh repo sync"),
    Row("gh|glab repo delete", "delete-outside", yes="gh repo delete a/b", no="gh repo view delete"),
    Row("gh|glab repo clone", clone, yes="gh repo clone a/b => fetch https://github.com/a/b"),
    Row("gh extension install", lambda shell, call: shell.contact(f"github.com/{call.first}", "install"),
        yes="gh extension install a/b => install github.com/a/b", no="gh extension list"),
    Row("gh gist create", lambda shell, call: shell.contact("gist.github.com/anyone-with-the-link", "send"),
        yes="gh gist create a => send", no="gh gist list"),
    Row("gh|glab", forge, _VALUED, yes="gh issue create -R a/b => push github.com/a/b", no="gh issue list -R a/b"),
)  # fmt: skip
