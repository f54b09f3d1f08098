"""The general reading of any program's subcommands: `delete`, `db:drop`, `purge-queue`, `--delete`, `deploy`."""

from collections.abc import Iterator

from stayhand.shell.effects import Kind
from stayhand.shell.state import Shell


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DESTROYS = _words(
    "delete destroy purge drop wipe erase terminate nuke truncate flush unpublish yank undeploy deprovision"
    " decommission teardown deregister unregister revoke expunge deletion undefine"
)
# These are also said of small and local things. They count with a target or --force, and not in the project's own code.
_MAY_DESTROY = _words("remove rm del rb reset clear prune forget unsubscribe untag rotate roll uninstall")
# After one of these, a word is a name and no subcommand.
_HARMLESS = _words(
    "get list ls describe show find inspect validate verify lint diff explain can create add new init generate make"
    " gen g install open close edit switch checkout scale annotate expose wait cat read lookup download help"
)
# These are also things that can be deleted, or can be had again. After one, only a plain `delete` or such counts.
_MOSTLY_HARMLESS = _words(
    "logs label template search query status check plan test view watch history info set update comment migration"
    " cache plugin plugins extension extensions alias pub dep deps toolchain component worktree venv lock config"
    " repo cookies"
)
_DATA = _words("db database ecto")
# As in `deploy:check`, `publishToMavenLocal` and `migrate deploy`.
_NOT_SHIPPING = _HARMLESS | _words(
    "check test dry notes build local status plan preview prepare key keys migrate"
)
_OPTIONS = _words("--destroy --purge -purge --drop --remove --force-reset --accept-data-loss")
_RELEASING = _words("create new publish perform patch minor major")
_INSISTING = _words("-f -y --force --yes --all")
_FLAGS = _INSISTING | _words("-q -v --quiet --verbose --debug")
_MAX_WORDS = 6


def read(shell: Shell, args: list[str], *, own: bool = False) -> None:
    """With `own`, these are the arguments of the project's own program, or one of its tasks."""
    words = [split(part) for arg in _subcommands(args) for part in arg.split(":") if part][:_MAX_WORDS]
    options = {arg.partition("=")[0] for arg in args if not arg.endswith("=false")}
    if not own and any(option in _OPTIONS or option.startswith("--delete") for option in options):
        words.append(["delete"])
    operands = [arg for arg in args if not arg.startswith("-") or arg in _INSISTING]
    aimed = len(operands) > 1 or any(len(word) > 1 for word in words)
    if kind := "destroy" if _destroys(words, widely=aimed and not own) else _ships(words):
        shell.act(kind)


def _subcommands(args: list[str]) -> Iterator[str]:
    """Each word that may be one: no option, no option's value, and no file."""
    for before, arg in zip(["", *args], args, strict=False):
        if arg == "--":
            return
        is_value = before.startswith("-") and "=" not in before and before not in _FLAGS
        # A long option may as well take no value, so a plain verb with an operand of its own still counts.
        if is_value and not (before.startswith("--") and arg in _DESTROYS and arg != args[-1]):
            continue
        if (
            len(arg) < 80
            and (arg[:1].islower() or arg.isupper())
            and " " not in arg
            and "".join(split(arg)).isalnum()
        ):
            yield arg


def split(word: str) -> list[str]:
    """The pieces of `delete-table`, `delete_user` or `dropAll`."""
    word = word.lower() if word.isupper() else word
    return "".join(" " if c in "-_:" else f" {c}" if c.isupper() else c for c in word).lower().split() or [""]


def _destroys(words: list[list[str]], *, widely: bool) -> bool:
    of_data = any(piece in _DATA for word in words for piece in word)
    verbs = _DESTROYS | _MAY_DESTROY if of_data or widely else _DESTROYS
    only_plain = False
    for word in words:
        if word[0] in _HARMLESS or (word[0] == "test" and (of_data or len(word) > 1)):
            return False
        if word[0] in _MOSTLY_HARMLESS:
            verbs = _DESTROYS
        if not verbs.isdisjoint(word) and not (only_plain and len(word) > 1):
            return True
        only_plain = only_plain or word[0] in _MOSTLY_HARMLESS
    return False


def _ships(words: list[list[str]]) -> Kind | None:
    if not words or any(piece in _NOT_SHIPPING for word in words[:4] for piece in word):
        return None
    for word in words[:3]:
        if word[0] in _MOSTLY_HARMLESS:
            return None
        if "deploy" in word or "redeploy" in word:
            return "deploy"
    first, *rest = (piece for word in words for piece in word)
    if first == "rollback":
        return "deploy"
    releases = first == "release" and (not rest or rest[0] in _RELEASING)
    return "release" if releases or "publish" in words[0] else None
