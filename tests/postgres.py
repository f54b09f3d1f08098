"""A throwaway PostgreSQL for tests and benchmarks. It listens only on a socket in a folder of its own."""

import glob
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

_PLACES = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
)
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def binaries() -> Path | None:
    """The folder with `initdb` and `postgres`: from PATH, or else the newest where packages put it."""
    found = [path for place in _PLACES for path in glob.glob(f"{place}/initdb")]
    found.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", path)])
    initdb = shutil.which("initdb") or (found[-1] if found else None)
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    """Default settings, except that it skips `fsync` unless `durable`: that matters only in a power cut."""

    def __init__(self, *, durable: bool = False) -> None:
        found = binaries()
        assert found is not None, "PostgreSQL's binaries are not installed"
        self.bin = found
        self._durable = durable
        self._databases = 0
        # A socket's path holds about 100 bytes, and as root the server's own user must be able to reach it.
        self.folder = Path(tempfile.mkdtemp(prefix="stayhand-pg-", dir="/tmp"))
        self.socket = self.folder / ".s.PGSQL.5432"
        self._user: int | None = None
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self._user = self.folder.stat().st_uid
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        made = self._launch("initdb", *options)
        assert made.wait() == 0, self.log()
        self.start()
        self.url = self.create_database()

    def _launch(self, program: str, *options: str) -> subprocess.Popen[bytes]:
        return self._start(str(self.bin / program), "-D", str(self.folder / "data"), *options)

    def _start(self, *command: str) -> subprocess.Popen[bytes]:
        with open(self.folder / "log", "ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder, user=self._user, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def url_of(self, name: str, user: str = "stayhand") -> str:
        return f"postgresql://{user}@/{name}?host={quote(str(self.folder))}&port=5432"

    def start(self) -> None:
        fsync = "on" if self._durable else "off"
        self.process = self._launch(
            "postgres", "-k", str(self.folder), "-h", "", "-p", "5432", "-c", f"fsync={fsync}"
        )
        self._await(self.process, self.url_of("postgres", "postgres"))

    def _await(self, server: subprocess.Popen[bytes], url: str) -> None:
        import psycopg

        deadline = time.monotonic() + 120
        while True:
            try:
                return psycopg.connect(url).close()
            except psycopg.OperationalError:
                assert server.poll() is None and time.monotonic() < deadline, self.log()
                time.sleep(0.02)

    def stop(self, *, crash: bool = False) -> None:
        """`crash` is PostgreSQL's immediate shutdown: nothing is flushed, and the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait()

    def sql(self, statement: str, url: str | None = None) -> list[tuple[object, ...]]:
        """Run a statement in Stayhand's schema at `url`, or else as the superuser."""
        import psycopg

        where = url or self.url_of("postgres", "postgres")
        with psycopg.connect(where, autocommit=True, options="-c search_path=stayhand") as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def create_database(self, options: str = "") -> str:
        """The URL of a new database, whose owner is no superuser."""
        if not self._databases:
            self.sql("CREATE USER stayhand")
        self._databases += 1
        self.sql(f"CREATE DATABASE db{self._databases} OWNER stayhand {options}")
        return self.url_of(f"db{self._databases}")

    @contextmanager
    def pooled(self, url: str, mode: str) -> Iterator[str]:
        """The same database's URL through PgBouncer, which hands out its sessions in turn."""
        (users := self.folder / "users.txt").write_text('"stayhand" ""')
        (settings := self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={self.folder} port=5432\n[pgbouncer]\nlisten_port = 6432\n"
            f"unix_socket_dir = {self.folder}\nauth_type = trust\nauth_file = {users}\n"
            f"pool_mode = {mode}\nserver_round_robin = 1\n"
        )
        pooler, socket = self._start(PGBOUNCER or "pgbouncer", str(settings)), self.folder / ".s.PGSQL.6432"
        try:
            self._await(pooler, url := url.replace("port=5432", "port=6432"))
            yield url
        finally:
            pooler.kill()
            pooler.wait()
            socket.unlink(missing_ok=True)

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder, ignore_errors=True)
