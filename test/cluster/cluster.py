"""Throwaway PostgreSQL clusters with late_arrival installed, for the tests and the benchmark.

Clusters are made in the stage that scripts/lib/server.sh prepares, so run this code through
scripts/test or bench/run. Each is a copy of the stage's template, listens only on a Unix socket
in its own directory, and trusts every role. The superuser is "postgres".
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import Params
from psycopg.conninfo import make_conninfo
from psycopg.rows import TupleRow
from psycopg.sql import Identifier

T = TypeVar("T")
Settings = Mapping[str, str | int]
Connection = psycopg.Connection[TupleRow]

SUPERUSER = "postgres"
PORT = 5432

# Log lines that tell of a crash or a leak. Exit code 1 is an ordinary FATAL error.
_FAULT = re.compile(
    r"was terminated by signal|exited with exit code (?![01]$)|PANIC: |^TRAP: |^terminate called"
    r"|WARNING: .*(leak|still referenced|was not closed|non-empty SPI stack)"
)


class ClusterError(Exception):
    """A program failed, or a server crashed without being asked to."""


def wait_until(condition: Callable[[], T], what: str, timeout: float = 30) -> T:
    """Poll until `condition` returns something true, and return that. Raises TimeoutError."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return result


def _stage() -> Path:
    if "LATE_ARRIVAL_STAGE" not in os.environ:
        raise ClusterError("no server is staged: run this through scripts/test or bench/run")
    return Path(os.environ["LATE_ARRIVAL_STAGE"])


def _run(*command: str | Path, **options: Any) -> str:
    done: subprocess.CompletedProcess[str] = subprocess.run(
        command, capture_output=True, text=True, **options
    )
    if done.returncode != 0:
        shown = " ".join(map(str, command))
        raise ClusterError(f"{shown} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def _run_as_server_user(*command: str | Path) -> str:
    if os.geteuid() != 0:
        return _run(*command)
    owner = (_stage() / "template").stat()
    return _run(*command, cwd="/", user=owner.st_uid, group=owner.st_gid, extra_groups=[])


@dataclass(frozen=True)
class Database:
    """A database as one role sees it.

    Each call uses a new connection, so the object outlives restarts and crashes. For a
    transaction, a setting or a lock that must last, use `connect`.
    """

    host: Path
    name: str
    user: str = SUPERUSER

    @property
    def conninfo(self) -> str:
        """The connection string, also for subscriptions and foreign servers."""
        return make_conninfo(host=str(self.host), port=PORT, dbname=self.name, user=self.user)

    def as_user(self, role: str) -> Self:
        return replace(self, user=role)

    def connect(self, *, autocommit: bool = True) -> Connection:
        """Open a connection, which the caller closes. Automatic preparing is turned off."""
        return psycopg.connect(self.conninfo, autocommit=autocommit, prepare_threshold=None)

    def sql(self, query: str, params: Params | None = None) -> list[TupleRow]:
        """Run and commit `query`, and return the rows of its last statement, if any.

        Without `params` it may hold several statements, which are one transaction.
        """
        with self.connect() as connection:
            cursor = connection.execute(query, params)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description is not None else []

    def value(self, query: str, params: Params | None = None) -> Any:
        """The result of a query that returns exactly one row of one column."""
        [(value,)] = self.sql(query, params)
        return value

    def wait_for(self, query: str, expected: object = True, *, timeout: float = 30) -> None:
        """Poll until `query` returns the single value `expected`. Raises TimeoutError."""
        try:
            wait_until(lambda: self.sql(query) == [(expected,)], f"{expected!r}: {query}", timeout)
        except TimeoutError as error:
            error.add_note(f"it now returns {self.sql(query)}")
            raise

    def run(self, program: str, *arguments: str | Path, stdin: str = "") -> str:
        """Run a client such as pg_dump, psql or pgbench here, and return its standard output.

        The database is given in the environment; pg_restore also needs `--dbname`.
        """
        target = {
            "PGHOST": str(self.host),
            "PGPORT": str(PORT),
            "PGDATABASE": self.name,
            "PGUSER": self.user,
        }
        return _run(_stage() / "bin" / program, *arguments, input=stdin, env=os.environ | target)

    def psql(self, script: str) -> str:
        """Run a psql script to its first error, and return its rows, unaligned."""
        return self.run("psql", "-XqAt", "--set=ON_ERROR_STOP=1", stdin=script)


def subscribe(subscriber: Database, publisher: Database) -> None:
    """Subscribe to the publication "feed", and wait for the initial copy."""
    # Within one cluster, a subscription that made its own slot would wait for itself.
    publisher.sql("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
    subscriber.sql(
        f"CREATE SUBSCRIPTION feed CONNECTION $${publisher.conninfo}$$ PUBLICATION feed"
        " WITH (create_slot = false)"
    )
    subscriber.wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel", timeout=60)


class Cluster:
    """A running server. Leaving its `with` block stops it, checks its log and deletes it.

    `directory` is a place for files that the server itself must read or write. `postgres` is
    the maintenance database, which does not have the extension.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        preload: bool = True,
        standby_of: "Cluster | None" = None,
        stage: Path | None = None,
    ) -> None:
        """Start a new cluster, or a streaming standby that inherits its primary's settings.

        `stage` chooses another version of the server or of the extension.
        """
        self._stage = stage or _stage()
        clusters = _stage() / "clusters"
        self.directory = Path(tempfile.mkdtemp(dir=clusters))
        os.chown(self.directory, clusters.stat().st_uid, clusters.stat().st_gid)
        self.data = self.directory / "data"
        self.postgres = self.database("postgres")
        self._log_file = self.directory / "server.log"
        self._killed: list[int] = []

        if standby_of is None:
            _run_as_server_user("cp", "-a", self._stage / "template", self.data)
        else:
            _run_as_server_user(
                self._stage / "bin/pg_basebackup",
                f"--dbname={standby_of.postgres.conninfo}",
                f"--pgdata={self.data}",
                "--write-recovery-conf",
                "--checkpoint=fast",
                "--no-sync",
            )
        self.start(
            {
                "unix_socket_directories": str(self.directory),
                "shared_preload_libraries": "late_arrival" if preload else "",
                **(settings or {}),
            }
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.is_running():
                self.stop()
        finally:
            if self.is_running():
                self.stop("immediate")
            faults = self.faults()
            shutil.rmtree(self.directory)
        if faults:
            raise ClusterError("the server's log reports faults:\n" + "\n".join(faults))

    def database(self, name: str) -> Database:
        """A database that exists already."""
        return Database(self.directory, name)

    def create_database(
        self, name: str, *, owner: str = SUPERUSER, extension: bool = True
    ) -> Database:
        """Create a database, by default with the extension, and return it as the superuser."""
        self.postgres.sql(f"CREATE DATABASE {_quoted(name)} OWNER {_quoted(owner)}")
        database = self.database(name)
        if extension:
            database.sql("CREATE EXTENSION late_arrival")
        return database

    def create_role(self, name: str, options: str = "") -> str:
        """Create a role that can log in, and return its name for `Database.as_user`."""
        self.postgres.sql(f"CREATE ROLE {_quoted(name)} LOGIN {options}")
        return name

    def is_running(self) -> bool:
        return (self.data / "postmaster.pid").exists()

    def start(self, settings: Settings | None = None) -> None:
        """Start the server, with `settings` added to its configuration for good."""
        with (self.data / "postgresql.conf").open("a") as configuration:
            for name, value in (settings or {}).items():
                escaped = str(value).replace("\\", "\\\\").replace("'", "''")
                configuration.write(f"{name} = '{escaped}'\n")
        try:
            self._pg_ctl("start", f"--log={self._log_file}")
        except ClusterError as error:
            error.add_note(self.log())
            raise

    def stop(self, mode: str = "fast") -> None:
        """Stop the server. After "immediate", the next start goes through crash recovery."""
        self._pg_ctl("stop", f"--mode={mode}")

    def restart(self, settings: Settings | None = None, *, mode: str = "fast") -> None:
        self.stop(mode)
        self.start(settings)

    def restart_with_current_library(self) -> None:
        """Restart a released version's cluster on this tree's library, as a new package would."""
        self.stop()
        self._stage = _stage()
        self.start()

    def crash(self, pid: int | None = None) -> None:
        """Send SIGKILL to one of this server's processes, and wait until the server has recovered.

        Without `pid`, the victim is an idle backend made for the purpose.
        """
        logged = len(self.log())
        with self.postgres.connect() as connection:
            victim = connection.info.backend_pid if pid is None else pid
            if not self.postgres.sql("SELECT FROM pg_stat_activity WHERE pid = %s", [victim]):
                raise ClusterError(f"process {victim} does not belong to this cluster")
            self._killed.append(victim)
            os.kill(victim, signal.SIGKILL)
            self.wait_for_log(r"ready to accept (read-only )?connections", start=logged)

    def wait_for_replay(self, primary: "Cluster") -> None:
        """Wait until this standby has replayed all that `primary` has written."""
        # A commit of our own flushes the log, and follows every earlier record in it.
        position = primary.postgres.value(
            "SET synchronous_commit = local; SELECT pg_logical_emit_message(true, 'test', '')"
        )
        self.postgres.wait_for(f"SELECT pg_last_wal_replay_lsn() >= '{position}'")

    def promote(self) -> None:
        self._pg_ctl("promote")

    def upgrade_from(self, old: "Cluster") -> None:
        """Stop both servers, bring the databases of `old` here with pg_upgrade, and start again."""
        old.stop()
        self.stop()
        try:
            _run_as_server_user(
                "env",
                f"--chdir={self.directory}",
                self._stage / "bin/pg_upgrade",
                f"--old-bindir={(old._stage / 'bin').resolve()}",
                f"--old-datadir={old.data}",
                f"--new-datadir={self.data}",
                f"--socketdir={self.directory}",
                f"--username={SUPERUSER}",
                "--no-sync",
            )
        except ClusterError as error:
            for log in self.data.glob("pg_upgrade_output.d/*/log/*.log"):
                for line in re.findall(r".*(?:ERROR|FATAL): .*", log.read_text(errors="replace")):
                    error.add_note(f"{log.name}: {line}")
            raise
        self.start()

    def log(self) -> str:
        """All that the server has logged, across restarts."""
        return self._log_file.read_text(errors="replace")

    def wait_for_log(self, pattern: str, *, start: int = 0) -> None:
        """Wait for a regular expression to match `log()[start:]`."""
        wait_until(lambda: re.search(pattern, self.log()[start:]), f"log line {pattern}")

    def faults(self) -> list[str]:
        """The log's reports of leaks, and of crashes other than those that `crash` caused."""
        asked_for = [f"(PID {pid}) was terminated by signal 9" for pid in self._killed]
        return [
            line
            for line in self.log().splitlines()
            if _FAULT.search(line) and not any(report in line for report in asked_for)
        ]

    def _pg_ctl(self, *arguments: str) -> None:
        _run_as_server_user(self._stage / "bin/pg_ctl", f"--pgdata={self.data}", *arguments)


def _quoted(name: str) -> str:
    return Identifier(name).as_string()
