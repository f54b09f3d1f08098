"""Programs that talk to other machines."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from stayhand.shell.effects import FETCHED, SCRAMBLED, UNKNOWN, derived, is_known
from stayhand.shell.options import Options

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

_CURL_BODIES = (
    "-d -F -T --data --data-ascii --data-binary --data-raw --data-urlencode --form --form-string --json"
    " --upload-file --url-query"
)
_CURL_EXTRAS = "-b -u -e --cookie --user --referer --oauth2-bearer"
_CURL_DETOURS = "-x --proxy --socks5 --socks5-hostname --preproxy"
_CURL_OTHERS = (
    "-o -H -X -A -w -m -c -D -K -r -C -E -y -Y -z --output --output-dir --header --request --user-agent --url"
    " --write-out --max-time --connect-timeout --retry --retry-delay --retry-max-time --cookie-jar --config"
    " --dump-header --range --cacert --cert --key --proto --resolve --connect-to --max-redirs --limit-rate"
    " --unix-socket --noproxy --interface --max-filesize"
)
_WGET_BODIES = "--post-data --post-file --body-data --body-file --user --password --referer"
_WGET_OTHERS = "-O -o -P -i -T -t -U -e --output-document --directory-prefix --input-file --header --method"
_PLAIN_HEADERS = ("accept", "content-type", "user-agent", "range", "cache-control")
_SSH_VALUED = "-b -c -D -E -e -F -i -J -L -l -m -O -o -P -p -R -S -W -w"


def _says_more(headers: list[str]) -> bool:
    return any(not is_known(header) or not header.lower().startswith(_PLAIN_HEADERS) for header in headers)


def _save(shell: Shell, address: str, folder: str) -> None:
    name = os.path.basename(address.partition("?")[0]) or "index.html"
    shell.write(f"{folder or '.'}/{name}", FETCHED)


def curl(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, f"{_CURL_BODIES} {_CURL_EXTRAS} {_CURL_DETOURS} {_CURL_OTHERS}")
    sends = (
        options.has(f"{_CURL_BODIES} {_CURL_EXTRAS} -K --config")
        or options.last("-X --request", "GET").upper() not in ("GET", "HEAD")
        or _says_more(options.values("-H --header"))
        or not is_known(options.last("-A --user-agent"))
    )
    bodies = [body.replace("=<", "=@") for body in options.values(_CURL_BODIES)]
    uploads = options.values("-T --upload-file") + [body.partition("@")[2] for body in bodies]
    shell.effects.reads += shell.paths([_tilde(shell, upload) for upload in uploads])
    addresses = options.operands + options.values("--url") + [UNKNOWN] * options.has("-K --config")
    detours = options.values(_CURL_DETOURS)
    detours += [":".join(each.split(":")[2:]) for each in options.values("--resolve --connect-to")]
    for address in addresses + detours:
        if address.startswith("file://"):
            shell.effects.reads += shell.paths([address[7:]])
        else:
            shell.contact(address, "send" if sends else "read")
    for address in addresses if options.has("-O --remote-name --remote-name-all") else []:
        _save(shell, address, options.last("--output-dir"))
    for target in options.values("-o --output -D --dump-header -c --cookie-jar"):
        shell.write(os.path.join(options.last("--output-dir"), target), FETCHED)
    return FETCHED


def _tilde(shell: Shell, name: str) -> str:
    return shell.variable("HOME") + name[1:] if name.startswith("~/") else name


def wget(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, f"{_WGET_BODIES} {_WGET_OTHERS}")
    sends = options.has(f"{_WGET_BODIES} --method") or _says_more(options.values("--header"))
    shell.effects.reads += shell.paths(options.values("--post-file --body-file"))
    for address in options.operands + [UNKNOWN] * options.has("-i --input-file"):
        shell.contact(address, "send" if sends else "read")
        if not options.has("-O --output-document"):
            _save(shell, address, options.last("-P --directory-prefix"))
    for target in options.values("-O --output-document -o"):
        shell.write(target, FETCHED)
    return FETCHED


def httpie(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, "-a -o -p --auth --output --print --session --timeout")
    method = options.first if options.first.isalpha() and len(options.operands) > 1 else ""
    words = options.operands[bool(method) :]
    sends = stdin or len(words) > 1 or method.upper() not in ("", "GET", "HEAD") or options.has("-a --auth")
    for address in words[:1]:
        shell.contact(
            f"localhost{address}" if address.startswith(":") else address, "send" if sends else "read"
        )
    for target in options.values("-o --output"):
        shell.write(target, FETCHED)
    return FETCHED


def socket(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    if name in ("dig", "nslookup", "host", "ping"):  # the name that is looked up can itself carry data
        for address in Options(args, "-c -t -W -i").operands:
            shell.contact(address, "read")
        return FETCHED
    options = Options(args, _SSH_VALUED if name in ("ssh", "sftp") else "-p -w -s -q -x -e -c -a")
    if name == "socat":
        addresses = [each.split(":")[1] for each in options.operands if ":" in each and "LISTEN" not in each]
    elif "mail" in name or name == "mutt":
        addresses = options.operands
    else:
        addresses = (
            [] if options.has("-l") and name[0] == "n" else options.operands[:1] + options.values("-J")
        )
    for address in addresses:
        shell.contact(address, "read" if options.has("-z") else "send")
    return FETCHED


def openssl(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, "-connect -in -out -keyout")
    for address in options.values("-connect"):
        return shell.contact(address, "send" if stdin else "read")
    shell.effects.writes += shell.paths(options.values("-out -keyout"))
    return derived(stdin, *map(shell.content, options.values("-in")), SCRAMBLED * ("-d" in args))


def transfer(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    valued = "-P -i -o -F -J -l" if name == "scp" else "-e --rsh --exclude --include --endpoint-url --profile"
    options = Options(args, valued)
    if name == "aws" and options.operands[:2] == ["configure", "set"]:
        shell.effects.concerns.add("credentials")
    words = options.operands[{"aws": 2, "gsutil": 1, "rclone": 1}.get(name, 0) :]
    if len(words) < 2 or (name == "aws" and options.first != "s3"):
        return UNKNOWN
    *sources, target = words
    local = [source for source in sources if not _is_remote(source)]
    for source in filter(_is_remote, sources):
        shell.contact(source, "read")
    if _is_remote(target):
        shell.effects.reads += shell.paths(local)
        for address in [target, *options.values("--endpoint-url")]:
            shell.contact(address, "send")
        return UNKNOWN
    shell.run(["mv" if options.has("--remove-source-files") else "cp", "--", *local, target], "")
    if len(local) < len(sources):
        shell.write(target, FETCHED)
    if any(option.startswith("--del") for option, _ in options.given):
        shell.effects.deletes += shell.paths([f"{target}/*"])
    return UNKNOWN


def _is_remote(word: str) -> bool:
    return ":" in word.partition("/")[0]
