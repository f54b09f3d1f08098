"""Which table in `programs/` knows each program. A table is loaded only when a command needs it."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase

from stayhand import hosts
from stayhand.shell.effects import derived
from stayhand.shell.programs import apply
from stayhand.shell.state import Shell

_TABLES = {
    "builtins": ": [ test true false exit return break continue shift sleep wait set shopt umask ulimit type hash"
    " jobs kill ps pgrep lsof date id whoami uname nproc seq df du stat file tree wc man help shasum sha256sum"
    " md5sum printenv cd pushd popd export declare local readonly typeset unset alias read mapfile readarray echo"
    " printf pwd mktemp which dirname basename realpath readlink ls eval trap",
    "filters": "cat bat head tail less more nl tac grep egrep fgrep rg ag cut column diff cmp comm jq od hexdump"
    " strings json.tool sed gsed awk gawk sort uniq yq base64 base32 xxd rev tr zcat uudecode find fd",
    "files": "rm rmdir unlink shred trash trash-put rimraf cp mv ln install tee touch truncate mkdir chmod chown"
    " chgrp chattr vi vim nvim nano ed ex emacs sponge mkfs wipefs blkdiscard dd tar unzip patch apply_patch"
    " crontab ssh-keygen ssh-copy-id",
    "launchers": "sudo doas env command builtin exec nohup setsid nice ionice stdbuf time timeout gtimeout chronic"
    " unbuffer caffeinate xvfb-run busybox flock strace noglob cross-env watch su script tmux screen xargs"
    " parallel sh bash zsh dash ksh ash fish source .",
    "code": "python pypy node nodejs tsx ruby perl php lua osascript pwsh powershell",
    "git": "git",
    "forges": "gh glab",
    "network": "curl wget http https xh ssh sftp ftp nc ncat netcat telnet socat dig nslookup host ping mail mailx"
    " sendmail mutt openssl scp rsync rclone aws gsutil",
    "packages": "pip pipx uv poetry pdm pipenv hatch rye pixi conda mamba micromamba npm pnpm yarn bun deno cargo"
    " go gem bundle composer brew apt apt-get dnf yum apk snap dotnet zypper luarocks easy_install cpan cpanm"
    " pacman yay paru npx pnpx bunx uvx twine",
    "containers": "docker podman nerdctl docker-compose podman-compose",
    "own": " ".join(["stayhand", *hosts.PROGRAMS]),
    "databases": "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd sqlplus cqlsh usql snowsql clickhouse"
    " clickhouse-client mongo mongosh redis-cli valkey-cli keydb-cli dropdb dropuser pg_restore alembic flyway goose"
    " dbmate migrate artisan rails rake sequelize sequelize-cli knex manage.py django-admin",
    "services": "kubectl oc helm helmfile oras argocd terraform tofu terragrunt pulumi railway serverless sls sst"
    " ansible-playbook vercel heroku fly flyctl vault bao borg restic rabbitmqctl splunk kafka-consumer-groups"
    " nsupdate lvremove vgremove pvremove userdel deluser semantic-release release-it np gh-pages surge pastebinit"
    " wgetpaste gist hf huggingface-cli pre-commit lefthook husky dart flutter pod",
}
_PARTIAL = ("databases", "services")  # these only add to what is read of any program
PROGRAMS = {name: table for table, names in _TABLES.items() for name in names.split()}
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_VERSIONED = ("python", "pypy", "pip", "easy_install", "perl", "ruby", "php")


def program_name(word: str) -> str:
    name = os.path.basename(word).lower().removesuffix(".exe")
    name = name.removesuffix(".sh") if name.startswith("kafka-") else name
    wild = len(name) < 40 and name.strip("*?") and any(mark in name for mark in "*?[")
    if wild and fnmatchcase("stayhand", name):
        return "stayhand"
    name = "mkfs" if name.startswith("mkfs.") else name
    versionless = name.rstrip("0123456789.").removesuffix("-")
    return versionless if versionless in _VERSIONED else name


def run(shell: Shell, argv: list[str], stdin: str) -> str:
    name, args = program_name(argv[0]), argv[1:]
    outer, shell.command = shell.command, [name, *args]
    shell.effects.commands.append(shell.command)
    by_path = "/" in argv[0] and os.path.dirname(argv[0]) not in _SYSTEM_FOLDERS
    if by_path:
        from stayhand.shell.programs.code import script

        script(shell, argv[0], args, stdin)
    output, table = None, PROGRAMS.get(name)
    if table:
        rows = __import__(f"{__package__}.programs.{table}", fromlist=["TABLE"]).TABLE
        output = apply(rows, shell, name, args, stdin)
    if not table or table in _PARTIAL:
        from stayhand.shell.programs.other import other

        output = other(shell, name, args, stdin, own=by_path and not table)
    shell.command = outer
    return derived(stdin, *args) if output is None else output
