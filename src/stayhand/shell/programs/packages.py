"""Package managers: what they install or run by name, and from where."""

import re

from stayhand.shell.effects import FETCHED, MANIFESTS, Place, is_known
from stayhand.shell.options import Options
from stayhand.shell.programs import Invocation, Row, verbs
from stayhand.shell.state import Shell

_SOURCES = (
    "--index-url --extra-index-url --find-links --index --default-index --registry --git --source --channel"
)
_EXTRA_PACKAGES = "--with --from --spec --package"
_FOLDERS = "--prefix --dir --cwd --directory --project --manifest-path --path"
_LISTS = "-c --requirement --requirements --constraint --with-requirements"
_VALUED = (
    f"{_SOURCES} {_EXTRA_PACKAGES} {_FOLDERS} {_LISTS} -t -C -F -G -n -p --editable --target --python --group"
    " --extra --filter --workspace --features --version --tag --branch --rev --name --env-file --root --bin"
    " --only-binary --no-binary --trusted-host --only-group --optional --config-settings --publish-url -tags"
)
_INSTALLS = ("install", "i", "add", "get", "require", "inject", "binstall", "reinstall", "tap", "download")
_SYNCS = (*_INSTALLS, "", "sync", "update", "upgrade")
_REMOVES = ("uninstall", "remove", "rm")
_OWN_VERBS = (
    *_SYNCS,
    *_REMOVES,
    "publish",
    "config",
    "set",
    "env",
    "test",
    "store",
    "prune",
    "unlink",
    "patch",
)
_RUNS_BY_NAME = ("dlx", "x", "create", "init")
_PYTHON = "pip pipx uv poetry pdm pipenv hatch rye pixi conda mamba micromamba"
_MANAGERS = (
    "pip|pipx|uv|poetry|pdm|pipenv|hatch|rye|pixi|conda|mamba|micromamba|npm|pnpm|yarn|bun|deno|cargo|go|gem|bundle"
    "|composer|brew|apt|apt-get|dnf|yum|apk|snap|dotnet|zypper|luarocks"
)
_NODE = ("npm", "pnpm", "yarn", "bun")
_ARCHIVES = (".whl", ".gz", ".tgz", ".zip", ".deb", ".rpm", ".gem")


def manager(shell: Shell, call: Invocation) -> str | None:
    name, args, stdin = call.name, call.args, call.stdin
    # pip's short options for an index mean "force" and "interactive" elsewhere.
    sources = _SOURCES + (" -i -f" if name in ("pip", "uv", "pipx") else "")
    valued = f"{_VALUED} {sources}" + ("" if name in _NODE else " -r")  # to pnpm it means every package
    outer = Options([arg for arg in args if not arg.startswith("+")], valued, leading=True)
    words = outer.operands
    by_name = name == "pipx" or outer.first == "tool"
    words = words[{"pip": 1, "tool": 1, "global": 1, "self": 1, "workspace": 2}.get(outer.first, 0) :]
    verb, rest = words[0] if words else "", words[1:]
    launches = verb in ("run", "exec")
    options = Options(rest, valued, leading=launches)
    options.given += outer.given
    folders = shell.paths(options.values(_FOLDERS)) or [shell.folder]
    shell.note("run", folders + options.values(f"-r {_LISTS}"))
    if verb in _SYNCS or (name, verb) == ("uv", "run"):
        shell.note("run", [f"{folder}/{each}" for folder in folders for each in MANIFESTS])
    for address in options.values(f"{sources} -r {_LISTS}"):
        if "://" in address or FETCHED in address:
            shell.contact(address, "install")
    if (launches and by_name) or (name in _NODE and verb in _RUNS_BY_NAME) or (name, verb) == ("npm", "exec"):
        return shell.run(["npx", *rest], stdin)
    if launches:
        return _launch(shell, name, verb, options, stdin)
    is_own = verb in _OWN_VERBS or (name, verb) == ("pnpm", "deploy")  # which copies a package to a folder
    if name in ("pnpm", "yarn", "bun") and not is_own:  # a script, or a package's program
        verbs.read(shell, [verb], own=True)
        return shell.run(words, stdin)
    _manage(shell, name, verb, options)
    return None


def _launch(shell: Shell, name: str, verb: str, options: Options, stdin: str) -> str | None:
    for wanted in options.values("--with"):
        _install(shell, wanted)
    if "://" in options.first or options.first.startswith("npm:") or (name == "go" and "@" in options.first):
        _install(shell, options.first.removeprefix("npm:"))
    elif name in _PYTHON.split() or verb == "exec":
        with shell.child(options.last("--directory --dir --cwd")):
            script = ["python"] if options.first.endswith(".py") or options.first == "-" else []
            module = ["python", "-m"] if options.has("-m --module") else []
            return shell.run((module or script) + options.operands, stdin)
    else:
        shell.note("run", options.operands[:1])
        verbs.read(shell, options.operands[:1] if name != "cargo" else [], own=True)
    return None


def _manage(shell: Shell, name: str, verb: str, options: Options) -> None:
    operands = options.operands
    if name == "composer":  # it writes a version as `vendor/name:^1`
        operands = [each if "://" in each else each.partition(":")[0] for each in operands]
    if (name, verb) == ("composer", "create-project"):
        _install(shell, operands[0] if operands else "")
    elif verb in _INSTALLS:
        for wanted in operands + options.values("--editable --with --from --spec"):
            forge = name in _NODE and re.fullmatch(r"\w[\w.-]*/[\w.-]+(?:#.*)?", wanted)
            _install(shell, f"github:{wanted}" if forge else wanted)
    elif verb in _REMOVES and "stayhand" in map(_package_name, operands):
        shell.effects.add("own-files", "stayhand")
    elif verb in ("publish", "push", "upload"):
        shell.effects.places += [Place(url, "push") for url in options.values("--publish-url")]
    elif verb in ("config", "set", "source", "env"):
        urls = re.findall(r"\w+://[^\s,]+", " ".join(operands))
        shell.effects.places += [Place(url, "install") for url in urls]
        if options.first != "get" and any("_auth" in word or "token" in word for word in operands[:2]):
            shell.effects.add("credentials", name)


def installer(shell: Shell, call: Invocation) -> None:
    for wanted in call.operands:
        _install(shell, wanted)


def runner(shell: Shell, call: Invocation) -> str:
    """Fetch a package by name, and run its program."""
    for address in call.values(f"{_SOURCES} -i"):
        shell.contact(address, "install")
    providers = call.values("--from --spec --package" + (" -p" if call.name != "uvx" else ""))
    for wanted in (providers or call.operands[:1]) + call.values("--with"):
        _install(shell, wanted)
    for command in call.values("-c --call") if call.name != "uvx" else []:
        shell.maybe_source(command)
    return shell.run([_package_name(call.first), *call.operands[1:]], call.stdin)


def _install(shell: Shell, wanted: str) -> None:
    if address := re.search(r"(?:\b[a-z+]{2,12}://|git@)\S+", wanted):
        shell.contact(address[0].removeprefix("git+"), "install")
    elif wanted.startswith(("github:", "gitlab:")):
        shell.contact(f"https://{wanted[:6]}.com/{wanted[7:]}", "install")
    elif wanted.startswith((".", "/", "file:")) or wanted.endswith(_ARCHIVES):
        shell.note("run", [wanted.removeprefix("file:").partition("[")[0]])
    elif FETCHED in wanted:
        shell.runs_code(wanted)
    elif (name := _package_name(wanted.partition("@npm:")[2] or wanted)) and is_known(name):
        shell.note("run", [name] if "/" in name else [])
        shell.effects.places.append(Place(name, "install", package=not _has_host(name)))


def _package_name(wanted: str) -> str:
    """Without its version and extras."""
    return wanted[:1] + re.split(r"[@=<>~!\[;#\s]", wanted[1:], maxsplit=1)[0]


def _has_host(name: str) -> bool:
    """As a Go module's name has, or that of an image in another registry."""
    first, slash, _ = name.partition("/")
    return bool(slash) and ("." in first or ":" in first)


def twine(shell: Shell, call: Invocation) -> None:
    shell.effects.places += [Place(url, "push") for url in call.values("--repository-url")]


TABLE = (
    Row(_MANAGERS, manager, yes=("pip install -U 'a>=1' => install a", "npm exec a => install a"), no="pip show a"),
    Row(f"{_MANAGERS} login|adduser|logout", "credentials", yes="npm login", no="npm run login"),
    Row("easy_install", lambda shell, call: shell.run(["pip", "install", *call.args], call.stdin),
        yes="easy_install a => install a"),
    Row("cpan|cpanm", installer, yes="cpanm a => install a"),
    Row("pacman|yay|paru", installer, when="-S -U --sync --upgrade", unless="-s -i --search --info",
        yes="pacman -Syu a => install a", no="pacman -Ss a"),
    Row("npx|pnpx|bunx|uvx", runner, f"{_VALUED} -i --call", leading=True, yes="npx -y rimraf@5 a => delete a"),
    Row("twine", twine, "--repository-url", yes="twine upload --repository-url URL a => push URL", no="twine check a"),
    Row("npm|pnpm|yarn|bun|deno|cargo|poetry|uv|pdm|hatch|rye|gem|twine publish|push|upload", "release", _VALUED,
        yes=("pnpm -r publish", "twine upload a"), no=("npm publish --dry-run", "npm view publish")),
    Row("yarn|dotnet npm|nuget publish|push", "release", yes="dotnet nuget push a", no="dotnet publish"),
    Row("npm|pnpm|cargo|gem unpublish|yank", "destroy", yes="cargo yank a@1", no="cargo remove a"),
    Row("dotnet ef|nuget", lambda shell, call: verbs.read(shell, call.args, own=True),
        yes="dotnet ef database drop => destroy", no="dotnet ef migrations remove"),
)  # fmt: skip
