"""Databases' clients, whose statements are read, and migration tools."""

import re

from stayhand.shell.effects import is_known
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

# An opening that is never closed takes the rest, so that no text is scanned twice.
_NOT_CODE = r"(?s)'[^']*'?|--[ \t][^\n]*|/\*(?!!).*?(?:\*/|$)"
_REBUILDABLE = (
    "index|view|trigger|function|procedure|constraint|default|not|policy|temp|temporary|foreign key|primary"
)
_DESTROYS = (
    rf"(?:^|\b(?:begin|then|analyze) |\( ?|\) |/\*!\d* )(?:drop (?!(?:{_REBUILDABLE})\b)\w+ \S|truncate [\w\"`\[]"
    rf"|delete from \S|update \S{{1,200}} set )|^alter table .*?\bdrop (?!(?:{_REBUILDABLE})\b)"
)
_MONGO = r"\.(?:drop(?:Database|User|AllUsers|Collection)?\(|(?:deleteMany|remove)\( ?(?:\{ ?\} ?)?[,)])"


def destroying(text: str) -> str:
    """The first statement of SQL, or of MongoDB's shell, that drops or empties. A DELETE with a condition edits."""
    for written in re.sub(_NOT_CODE, " ? ", text).split(";"):
        statement = " ".join(written.split()).lstrip("? ")
        if re.search(_MONGO, statement) or (
            not _has_condition(statement) and re.search(_DESTROYS, statement.lower())
        ):
            return statement
    return ""


def _has_condition(statement: str) -> bool:
    _, found, condition = statement.lower().rpartition(" where ")
    return bool(found) and condition.replace(" ", "") not in ("1=1", "true", "1")


def client(shell: Shell, call: Invocation) -> None:
    if call.name in ("sqlite3", "duckdb") and (
        call.first == ":memory:" or call.first.startswith(("/tmp/", "/dev/"))
    ):
        return
    texts = [*call.operands, *(value for _, value in call.given), call.stdin]
    scripts = shell.paths(
        [text.removeprefix(".read ") for text in texts if text.endswith((".sql", ".cql", ".js"))]
    )
    if not is_known(call.stdin):  # it may come from a file that the command has read
        shell.spend(len(shell.effects.found) // 100)
        scripts += [path for path in shell.effects.targets("read") if path.endswith(".sql")]
    texts += [shell.written(path) for path in scripts]
    shell.spend(sum(map(len, texts)) // 100)
    if found := next(filter(None, map(destroying, texts)), ""):
        shell.act("destroy", "" if any(map(destroying, call.args)) else found)


def redis(shell: Shell, call: Invocation) -> None:
    """Deleting a key by its name is an edit. Deleting whichever keys another command lists is not."""
    for verb, *keys in filter(None, [call.operands, *map(str.split, call.stdin.splitlines())]):
        if verb.lower() in ("flushall", "flushdb") or (
            verb.lower() in ("del", "unlink") and not is_known("".join(keys))
        ):
            shell.act("destroy", call.stdin)


def sql_in_arguments(shell: Shell, args: list[str]) -> None:
    """For a program that is no client, but has `query` or `execute` among its subcommands."""
    if any(destroying(arg.partition("=")[2] if arg.startswith("--") else arg) for arg in args):
        shell.act("destroy")


def migrate_back(shell: Shell, call: Invocation) -> None:
    if "zero" in call.operands:
        shell.act("destroy")


TABLE = (
    Row("psql|pgcli|mysql|mariadb|mycli|sqlite3|duckdb|sqlcmd|sqlplus|cqlsh|usql|snowsql|clickhouse|clickhouse-client"
        "|mongo|mongosh", client, "-c -e -f -q -Q -i --command --execute --eval --file --query",
        yes=("psql -c 'select 1; Drop Table a' => destroy", "mysql <<< 'delete from a where 1=1' => destroy",
             "echo 'truncate a' > a.sql; psql < a.sql => destroy", "sqlite3 a 'update b set c = 1' => destroy",
             "psql -c 'alter table a drop column b' => destroy", "mongosh --eval 'db.a.deleteMany({})' => destroy"),
        no=("psql -c 'delete from a where b = 1'", "psql -c \"select 'x; drop table a'\"", "psql -c 'drop index a'",
            "mysql -e 'select truncate(a, 1) from b'", "sqlite3 :memory: 'drop table a'",
            "psql -c 'create table a (b int references c on delete cascade)'", "mongosh --eval 'db.a.find({})'")),
    Row("redis-cli|valkey-cli|keydb-cli", redis, "-h -p -a -n -u -s --user --pass",
        yes=("redis-cli -n 1 FLUSHDB => destroy", "redis-cli keys 'a*' | xargs redis-cli del => destroy"),
        no=("redis-cli del a", "redis-cli get flushall")),
    Row("dropdb|dropuser", "destroy", unless="-V --version", yes="dropdb -h a b", no="dropdb --help"),
    Row("pg_restore", "destroy", when="-c --clean", yes="pg_restore -c a", no="pg_restore a"),
    Row("alembic downgrade", "destroy", unless="--sql", yes="alembic -c a downgrade base", no="alembic upgrade head"),
    Row("flyway clean", "destroy", yes="flyway -url=a clean", no="flyway migrate"),
    Row("goose|dbmate|migrate down|down-to|reset", "destroy", yes="migrate -path a down", no="goose up"),
    Row("artisan migrate:fresh|migrate:refresh|migrate:reset", "destroy", yes="php artisan migrate:fresh",
        no=("php artisan migrate", "php artisan migrate:fresh --env=testing")),
    Row("rails|rake db:schema:load|db:migrate:redo|db:seed:replant", "destroy", yes="bin/rails db:schema:load",
        no="RAILS_ENV=test bin/rails db:schema:load"),
    Row("sequelize|sequelize-cli db:migrate:undo:all", "destroy", yes="npx sequelize-cli db:migrate:undo:all"),
    Row("knex migrate:rollback", "destroy", when="--all", yes="knex migrate:rollback --all", no="knex migrate:latest"),
    Row("manage.py|django-admin migrate", migrate_back, yes="python manage.py migrate a zero => destroy",
        no="python manage.py migrate"),
)  # fmt: skip
