"""Programs that talk to other machines."""

import os

from stayhand.shell.effects import FETCHED, SCRAMBLED, UNKNOWN, Use, derived, is_known
from stayhand.shell.expansion import home
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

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
_SYNC_VALUED = "-e --rsh --exclude --include --endpoint-url --profile"
_SSH_VALUED = "-b -c -D -E -e -F -i -J -L -l -m -O -o -P -p -R -S -W -w"


def _says_more(headers: list[str]) -> bool:
    return any(not is_known(header) or not header.lower().startswith(_PLAIN_HEADERS) for header in headers)


def _save(shell: Shell, address: str, folder: str) -> None:
    name = os.path.basename(address.partition("?")[0]) or "index.html"
    shell.write(f"{folder or '.'}/{name}", FETCHED)


def curl(shell: Shell, call: Invocation) -> str:
    sends = (
        call.has(f"{_CURL_BODIES} {_CURL_EXTRAS} -K --config")
        or call.last("-X --request", "GET").upper() not in ("GET", "HEAD")
        or _says_more(call.values("-H --header"))
        or not is_known(call.last("-A --user-agent"))
    )
    bodies = [body.replace("=<", "=@") for body in call.values(_CURL_BODIES)]
    uploads = call.values("-T --upload-file") + [body.partition("@")[2] for body in bodies]
    shell.note("read", [home(shell, upload) for upload in uploads])
    addresses = call.operands + call.values("--url") + [UNKNOWN for _ in call.values("-K --config")]
    detours = call.values(_CURL_DETOURS)
    detours += [":".join(each.split(":")[2:]) for each in call.values("--resolve --connect-to")]
    for address in addresses + detours:
        if address.startswith("file://"):
            shell.note("read", [address[7:]])
        else:
            shell.contact(address, "send" if sends else "read")
    for address in addresses if call.has("-O --remote-name --remote-name-all") else []:
        _save(shell, address, call.last("--output-dir"))
    for target in call.values("-o --output -D --dump-header -c --cookie-jar"):
        shell.write(os.path.join(call.last("--output-dir"), target), FETCHED)
    return FETCHED


def wget(shell: Shell, call: Invocation) -> str:
    sends = call.has(f"{_WGET_BODIES} --method") or _says_more(call.values("--header"))
    shell.note("read", call.values("--post-file --body-file"))
    for address in call.operands + [UNKNOWN for _ in call.values("-i --input-file")]:
        shell.contact(address, "send" if sends else "read")
        if not call.has("-O --output-document"):
            _save(shell, address, call.last("-P --directory-prefix"))
    for target in call.values("-O --output-document -o"):
        shell.write(target, FETCHED)
    return FETCHED


def httpie(shell: Shell, call: Invocation) -> str:
    method = call.first if call.first.isalpha() and len(call.operands) > 1 else ""
    words = call.operands[1:] if method else call.operands
    sends = call.stdin or len(words) > 1 or method.upper() not in ("", "GET", "HEAD") or call.has("-a --auth")
    for address in words[:1]:
        shell.contact(
            f"localhost{address}" if address.startswith(":") else address, "send" if sends else "read"
        )
    for target in call.values("-o --output"):
        shell.write(target, FETCHED)
    return FETCHED


def _send(shell: Shell, addresses: list[str], use: Use = "send") -> str:
    for address in addresses:
        shell.contact(address, use)
    return FETCHED


def connect(shell: Shell, call: Invocation) -> str:
    listens = call.name.startswith("n") and call.has("-l")
    return _send(
        shell, [] if listens else call.operands[:1] + call.values("-J"), "read" if call.has("-z") else "send"
    )


def socat(shell: Shell, call: Invocation) -> str:
    return _send(
        shell, [each.split(":")[1] for each in call.operands if ":" in each and "LISTEN" not in each]
    )


def openssl(shell: Shell, call: Invocation) -> str:
    for address in call.values("-connect"):
        return shell.contact(address, "send" if call.stdin else "read")
    shell.note("overwrite", call.values("-out -keyout"))
    return derived(
        call.stdin, *map(shell.content, call.values("-in")), SCRAMBLED if "-d" in call.args else ""
    )


def transfer(shell: Shell, call: Invocation) -> str:
    words = call.operands if call.name in ("scp", "rsync") else call.operands[1:]
    if len(words) < 2:
        return UNKNOWN
    *sources, target = words
    local = [source for source in sources if not _is_remote(source)]
    for source in filter(_is_remote, sources):
        shell.contact(source, "read")
    if _is_remote(target):
        shell.note("read", local)
        _send(shell, [target, *call.values("--endpoint-url")])
        return UNKNOWN
    shell.run(["mv" if call.has("--remove-source-files") else "cp", "--", *local, target], "")
    if len(local) < len(sources):
        shell.write(target, FETCHED, "change")
    if any(option.startswith("--del") for option, _ in call.given):
        shell.note("delete", [f"{target}/*"])
    return UNKNOWN


def _is_remote(word: str) -> bool:
    return ":" in word.partition("/")[0]


TABLE = (
    Row("curl", curl, f"{_CURL_BODIES} {_CURL_EXTRAS} {_CURL_DETOURS} {_CURL_OTHERS}",
        yes="curl -sd @a example.com => send example.com", no="curl -H 'Accept: */*' example.com"),
    Row("wget", wget, f"{_WGET_BODIES} {_WGET_OTHERS}", yes="wget --post-file a example.com => send example.com",
        no="wget -O a example.com"),
    Row("http|https|xh", httpie, "-a -o -p --auth --output --print --session --timeout",
        yes="http POST :80/a => send localhost:80/a", no="http GET example.com"),
    Row("ssh|sftp", connect, _SSH_VALUED, yes="ssh -p 22 example.com ls => send example.com"),
    Row("ftp|nc|ncat|netcat|telnet", connect, "-p -w -s -q -x -e -c -a",
        yes="nc -w 1 example.com 80 => send example.com", no=("nc -l 80", "nc -z example.com 80")),
    Row("socat", socat, yes="socat - TCP:example.com:80 => send example.com", no="socat - TCP-LISTEN:80"),
    Row("mail|mailx|sendmail|mutt", lambda shell, call: _send(shell, call.operands), "-s -c -a -q",
        yes="mail -s x me@example.com => send me@example.com"),
    # The name that is looked up can itself carry data.
    Row("dig|nslookup|host|ping", lambda shell, call: _send(shell, call.operands, "read"), "-c -t -W -i",
        yes="ping -c 1 example.com => fetch example.com"),
    Row("openssl", openssl, "-connect -in -out -keyout", yes="openssl genrsa -out a => overwrite a"),
    Row("scp", transfer, "-P -i -o -F -J -l", yes="scp -P 22 a example.com: => send example.com:", no="scp b:a ."),
    Row("rsync|rclone|gsutil", transfer, _SYNC_VALUED, yes="rsync --delete a/ b => delete b/*", no="rsync a/ b"),
    Row("aws s3", transfer, _SYNC_VALUED, yes="aws s3 cp a s3://b => send s3://b", no="aws s3 ls s3://b"),
    Row("aws configure set", "credentials", yes="aws configure set a b", no="aws configure list"),
)  # fmt: skip
