"""Programs that talk to other machines."""

import os
import re

from stayhand.shell.effects import FETCHED, SCRAMBLED, UNKNOWN, Use, derived, is_known
from stayhand.shell.expansion import home
from stayhand.shell.options import Options
from stayhand.shell.programs import Invocation, Row, verbs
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
_SYNC_VALUED = "-e --rsh --exclude --include --endpoint-url --profile --region --acl"
_SSH_VALUED = "-b -c -D -E -e -F -i -J -L -l -m -O -o -P -p -R -S -W -w"
_THIS_MACHINE = r"(?i)(?:\w+://)?(?:[^/@]*@)?(?:(?:[\w.-]*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])(?::([^/]*))?(?:/|$)"
# What listens here is no program under development: CouchDB, Qdrant, Meilisearch, Kubernetes' proxy or Kong,
# InfluxDB, Typesense, Vault, Consul, Solr, Prometheus, Elasticsearch, RabbitMQ, etcd.
_STORES = "5984 6333 7700 8001 8086 8108 8200 8500 8983 9090 9200 15672 2379"
_MUTATION = r"\bmutation\b[^{]{0,200}\{(?:\s|\\n){0,50}(\w{1,80})"
_DESTROYING = {"delete", "destroy", "purge", "drop", "wipe", "terminate"}


def is_elsewhere(address: str) -> bool:
    """Whether it is another machine, or a store of data on this one."""
    here = re.match(_THIS_MACHINE, address)
    return not here or here[1] in _STORES.split()


def _request(shell: Shell, method: str, addresses: list[str], body: str = "") -> None:
    """A DELETE destroys, and so does a POST to a path such as `/_delete_by_query`, or such a GraphQL mutation."""
    for address in filter(is_elsewhere, addresses):
        path = address.partition("?")[0].rpartition("://")[2].rstrip("/").partition("/")[2]
        named = _DESTROYING.intersection(verbs.split(path.rpartition("/")[2][:80].replace(".", "-")))
        named = named or _DESTROYING.intersection(verbs.split(" ".join(re.findall(_MUTATION, body))))
        if method.upper() in ("DELETE", "PURGE") or (named and method.upper() in ("POST", "PUT")):
            shell.act("destroy")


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
    _request(shell, call.last("-X --request", "POST" if bodies else "GET"), addresses, " ".join(bodies))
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
    _request(shell, call.last("--method", "POST" if sends else "GET"), call.operands)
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
    addresses = [f"localhost{word}" if word.startswith(":") else word for word in words[:1]]
    shell.note("read", [word.partition("@")[2] for word in words[1:] if re.match(r"[\w-]*(?::?=)?@", word)])
    _request(shell, method or ("POST" if sends else "GET"), addresses)
    _send(shell, addresses, "send" if sends else "read")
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


def ssh(shell: Shell, call: Invocation) -> str:
    after_host = Options(call.operands[1:], _SSH_VALUED, leading=True)
    if code := " ".join(after_host.operands) or call.stdin:
        shell.run_elsewhere(["sh", "-c", code], call.stdin if after_host.operands else "", lasting=True)
    elif call.operands and not call.has("-N -T -G -O -W"):
        shell.effects.add("interactive", call.name)
    return connect(shell, call)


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
    if len(words) < 2 or call.has("--dry-run --dryrun") or (call.name == "rsync" and call.has("-n")):
        return UNKNOWN
    *sources, target = words
    local = [source for source in sources if not _is_remote(source)]
    for source in filter(_is_remote, sources):
        shell.contact(source, "read")
    mirrors = any(option.startswith("--del") for option, _ in call.given)
    if _is_remote(target):
        if mirrors:
            shell.act("destroy")
        shell.note("read", local)
        _send(shell, [target, *call.values("--endpoint-url")])
        return UNKNOWN
    shell.run(["mv" if call.has("--remove-source-files") else "cp", "--", *local, target], "")
    if len(local) < len(sources):
        shell.write(target, FETCHED, "change")
    if mirrors:
        shell.note("delete", [f"{target}/*"])
    return UNKNOWN


def aws(shell: Shell, call: Invocation) -> None:
    """Its first word is a service, whatever that is called."""
    if call.operands[-1:] != ["help"] and call.operands[1:2] != ["publish"]:  # which sends a message
        verbs.read(shell, [*call.operands[1:2], call.first])
    if call.first == "route53" and any('"DELETE"' in arg or "Action=DELETE" in arg for arg in call.args):
        shell.act("destroy")


def grant(shell: Shell, call: Invocation) -> None:
    if any(arg.lower().removeprefix("--acl=").startswith(("public-read", "allusers")) for arg in call.args):
        shell.act("make-public")


def _is_remote(word: str) -> bool:
    return ":" in word.partition("/")[0]


TABLE = (
    Row("curl", curl, f"{_CURL_BODIES} {_CURL_EXTRAS} {_CURL_DETOURS} {_CURL_OTHERS}",
        yes=("curl -sd @a example.com => send example.com", "curl -XDELETE localhost:9200/a => destroy",
             "curl example.com -d 'mutation { volumeDelete }' => destroy"),
        no="curl -H 'Accept: */*' example.com/delete"),
    Row("wget", wget, f"{_WGET_BODIES} {_WGET_OTHERS}", yes="wget --post-file a example.com => send example.com",
        no="wget -O a example.com"),
    Row("http|https|xh", httpie, "-a -o -p --auth --output --print --session --timeout",
        yes="http POST :80/a => send localhost:80/a", no="http GET example.com"),
    Row("ssh", ssh, _SSH_VALUED, leading=True, no="ssh a -t 'cat b; rm /tmp/c'",
        yes=("ssh -p 22 a 'cd b && rm -r c' => destroy", "ssh a <<< 'git reset --hard' => destroy")),
    Row("sftp", connect, _SSH_VALUED, yes="sftp -P 22 example.com => send example.com"),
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
    Row("aws", aws, "--profile --region --output --endpoint-url --query", yes="aws logs delete-log-group => destroy",
        no=("aws s3 rm help", "aws deploy list-deployments", "aws s3 rm s3://a --dryrun")),
    Row("aws secretsmanager put-secret-value|update-secret", "destroy", yes="aws secretsmanager update-secret",
        no="aws secretsmanager get-secret-value"),
    Row("aws lambda update-function-code", "deploy", yes="aws lambda update-function-code"),
    Row("aws|gsutil", grant, yes="aws s3 cp a s3://b --acl public-read => make-public", no="aws s3 cp a s3://b"),
    Row("gsutil rm|rb", "destroy", yes="gsutil -m rm -r gs://a", no="gsutil ls gs://a"),
    Row("gsutil rsync", "destroy", when="-d", unless="-n", yes="gsutil rsync -d a gs://b", no="gsutil rsync a gs://b"),
    Row("rclone delete|deletefile|purge|rmdir|rmdirs|cleanup|dedupe|sync|move|moveto", "destroy", unless="-n",
        yes="rclone sync a b:", no=("rclone copy a b:", "rclone sync -n a b:")),
    Row("aws configure set", "credentials", yes="aws configure set a b", no="aws configure list"),
)  # fmt: skip
