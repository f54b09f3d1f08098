"""The command lines of GitHub and GitLab."""

import re

from stayhand.shell.effects import OWN_FORGE, Kind, Place
from stayhand.shell.programs import Invocation, Row, verbs
from stayhand.shell.state import Shell

_VALUED = "-R --repo -X --method -f -F -b --body --body-file --notes-file -t --title -H --hostname"
# What a request that writes does, by a pattern for its path or its fields.
_API: dict[Kind, str] = {
    "destroy": r"(?s)^DELETE |mutation\b.{0,500}?\bdelete[A-Z]",
    "merge-pr": r"^PUT \S*/merge\b|mergePullRequest|enablePullRequestAutoMerge",
    "approve-pr": r"event[=:] ?APPROVE|^POST \S*/approve\b",
    "release": r"^POST \S*/releases(?: |$)",
    "make-public": r"^POST /?gists\b|private=false|visibility=public",
}


def api(shell: Shell, call: Invocation) -> None:
    fields = call.values("-f -F --field --raw-field --input")
    request = " ".join([call.last("-X --method", "POST" if fields else "GET").upper(), call.first, *fields])
    shell.note("read", [field.partition("=@")[2] for field in fields] + call.values("--input"))
    for kind, pattern in _API.items():
        if not request.startswith("GET ") and re.search(pattern, request):
            shell.act(kind)


def subcommands(shell: Shell, call: Invocation) -> None:
    if call.first not in ("cache", "extension", "alias", "search", "api"):
        verbs.read(shell, call.operands[:3] if call.first == "repo" else call.operands[:2])


def visibility(shell: Shell, call: Invocation) -> None:
    if call.has("--public -P") or call.last("--visibility").lower() == "public":
        shell.act("make-public")


def hiding(shell: Shell, call: Invocation) -> None:
    if call.last("--visibility").lower() in ("private", "internal"):  # its stars and forks are lost for good
        shell.act("destroy")


def forge(shell: Shell, call: Invocation) -> str:
    group, verb = [*call.operands, "", ""][:2]
    shell.note("read", call.operands[2:] + call.values("-F --body-file --notes-file"))
    if verb in ("create", "comment", "edit", "upload", "review") or (
        group == "api" and call.has("-X --method -f -F --input")
    ):
        named = call.values("-R --repo")
        if group == "api" and verb.lstrip("/").startswith("repos/"):
            named.append("/".join(verb.lstrip("/").split("/")[1:3]))
        addresses = [_on_forge(call.name, each) for each in named] + call.values("--hostname") or [OWN_FORGE]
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
    Row("gh secret set", "credentials", _VALUED, yes="gh secret set A -b x", no="gh secret list"),
    Row("gh|glab repo sync", "force-push", when="--force", yes="gh repo sync --force", no="gh repo sync"),
    Row("gh|glab repo archive|transfer", "destroy", yes="gh repo archive a/b", no="gh repo view archive"),
    Row("gh|glab pr|mr merge|accept", "merge-pr", _VALUED, unless="--disable-auto", yes="gh -R a/b pr merge 1",
        no="gh pr view merge"),
    Row("gh pr review", "approve-pr", _VALUED, when="-a --approve", yes="gh pr review 1 -a", no="gh pr review -c -b x"),
    Row("glab mr approve", "approve-pr", yes="glab mr approve 1", no="glab mr approvers"),
    Row("gh|glab release create|new|upload", "release", _VALUED, unless="-d --draft", yes="gh release create v1",
        no=("gh release create v1 --draft", "gh release list")),
    Row("gh workflow run", lambda shell, call: verbs.read(shell, [call.first.partition(".")[0]], own=True), _VALUED,
        yes="gh workflow run deploy.yml => deploy", no="gh workflow run ci.yml"),
    Row("gh|glab gist|snippet create|new", "make-public", yes="gh gist create a", no="gh gist view a"),
    Row("gh|glab repo create|edit", visibility, "--visibility", yes="gh repo edit --visibility public => make-public",
        no="gh repo create a --private"),
    Row("gh repo edit", hiding, "--visibility", yes="gh repo edit --visibility private => destroy",
        no="gh repo edit -d private"),
    Row("gh|glab api", api, f"{_VALUED} --field --raw-field --input -q --jq",
        yes=("gh api -X DELETE a => destroy", "gh api -XPUT repos/a/b/pulls/1/merge => merge-pr",
             "gh api graphql -f query='mutation { deleteIssue }' => destroy"), no="gh api repos/a/b/releases"),
    Row("gh|glab", subcommands, _VALUED, leading=True, yes="gh secret remove a => destroy",
        no=("gh cache delete a", "gh pr create -t delete", "gh search issues delete")),
    Row("gh|glab repo clone", clone, yes="gh repo clone a/b => fetch https://github.com/a/b"),
    Row("gh extension install", lambda shell, call: shell.contact(f"github.com/{call.first}", "install"),
        yes="gh extension install a/b => install github.com/a/b", no="gh extension list"),
    Row("gh|glab", forge, _VALUED, yes="gh issue create -R a/b => push github.com/a/b", no="gh issue list -R a/b"),
)  # fmt: skip
