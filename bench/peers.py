"""Other extensions that keep an aggregate up to date. Those that are installed take part."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import ClassVar

from bench.marts import AnyMart
from cluster import Cluster, Database, Settings


class CannotExpressError(Exception):
    """A peer has no way to define the mart."""


class Peer(ABC):
    """Each has a server to itself, so that its hooks slow nobody else."""

    extension: str
    settings: ClassVar[Settings] = {}
    # If so, the primary key of an adopted table must include its date.
    partitions_by_date = False
    # Whether a change to a table that was not adopted reaches the mart.
    follows_joined_tables = True
    needs_primary_key = False

    def __init__(self, db: Database) -> None:
        self.db = db
        db.sql(f"CREATE EXTENSION IF NOT EXISTS {self.extension}")
        self.version: str = db.value(
            "SELECT extversion FROM pg_extension WHERE extname = %s", [self.extension]
        )

    @abstractmethod
    def adopt(self, table: str, date_column: str) -> None:
        """Prepare a table of facts that is still empty."""

    @abstractmethod
    def create(self, mart: AnyMart) -> None: ...

    @abstractmethod
    def refresh(self, mart: AnyMart) -> list[str]:
        """The statements that bring the mart up to date after a write."""

    @abstractmethod
    def drop(self, mart: AnyMart) -> None: ...


class Timescale(Peer):
    extension = "timescaledb"
    settings: ClassVar[Settings] = {"timescaledb.telemetry_level": "off"}
    partitions_by_date = True
    follows_joined_tables = False

    def adopt(self, table: str, date_column: str) -> None:
        self.db.sql(
            "SELECT create_hypertable(%s, %s, create_default_indexes => false)",
            [table, date_column],
        )

    def create(self, mart: AnyMart) -> None:
        query = mart.bucketed_query()
        if query is None:
            raise CannotExpressError("it does not group by a time_bucket of the source's date")
        self.db.sql(f"CREATE MATERIALIZED VIEW {mart.name} WITH (tsdb.continuous) AS {query}")

    def refresh(self, mart: AnyMart) -> list[str]:
        return [f"CALL refresh_continuous_aggregate('{mart.name}', NULL, NULL)"]

    def drop(self, mart: AnyMart) -> None:
        self.db.sql(f"DROP MATERIALIZED VIEW {mart.name}")


class Ivm(Peer):
    extension = "pg_ivm"

    def adopt(self, table: str, date_column: str) -> None:
        """Any table will do."""

    def create(self, mart: AnyMart) -> None:
        self.db.sql("SELECT pgivm.create_immv(%s, %s)", [mart.name, mart.query()])

    def refresh(self, mart: AnyMart) -> list[str]:
        """The write has done it."""
        del mart
        return []

    def drop(self, mart: AnyMart) -> None:
        self.db.sql(f"DROP TABLE {mart.name}")


class Trickle(Peer):
    """Stream tables in differential mode, refreshed by hand. It needs PostgreSQL 18."""

    extension = "pg_trickle"
    settings: ClassVar[Settings] = {
        # This stops the scheduler, and leaves capture and manual refreshes working.
        "pg_trickle.enabled": "off",
        "pg_trickle.cdc_mode": "trigger",
        # By default it may choose a full refresh, even for a differential table.
        "pg_trickle.refresh_strategy": "differential",
    }
    # Version 0.67 accepts an aggregate over a table that has none, but fails to refresh it.
    needs_primary_key = True

    def adopt(self, table: str, date_column: str) -> None:
        """Any table will do."""

    def create(self, mart: AnyMart) -> None:
        self.db.sql(
            "SELECT pgtrickle.create_stream_table(%s, %s, refresh_mode => 'DIFFERENTIAL')",
            [mart.name, mart.query()],
        )

    def refresh(self, mart: AnyMart) -> list[str]:
        return [f"SELECT pgtrickle.refresh_stream_table('{mart.name}')"]

    def drop(self, mart: AnyMart) -> None:
        self.db.sql("SELECT pgtrickle.drop_stream_table(%s)", [mart.name])
        # Version 0.67 leaves the sources' change buffers behind, and would reuse them for a mart
        # that reads other columns. No other mart exists, so all can go.
        for (buffer,) in self.db.sql(
            "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables"
            " WHERE schemaname = 'pgtrickle_changes' AND tablename LIKE 'changes%'"
        ):
            self.db.sql(f"DROP TABLE {buffer}")


@contextmanager
def installed(db: Database, settings: Settings) -> Iterator[list[Peer]]:
    available = {name for (name,) in db.sql("SELECT name FROM pg_available_extensions")}
    with ExitStack() as stack:
        peers: list[Peer] = []
        for kind in (Timescale, Ivm, Trickle):
            if kind.extension not in available:
                print(f"{kind.extension} is not installed, and is left out")
                continue
            own = {"shared_preload_libraries": kind.extension, **kind.settings}
            cluster = stack.enter_context(Cluster({**settings, **own}))
            peers.append(kind(cluster.create_database("bench", extension=False)))
        yield peers
