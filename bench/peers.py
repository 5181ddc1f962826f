"""Other extensions that keep an aggregate up to date. Those that are installed take part."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bench.sales import Mart
from cluster import Cluster, Database, Settings


class Peer(ABC):
    """Each has a server to itself, so that its hooks slow nobody else."""

    extension: str

    def __init__(self, db: Database) -> None:
        self.db = db
        db.sql(f"CREATE EXTENSION {self.extension}")
        self.version: str = db.value(
            "SELECT extversion FROM pg_extension WHERE extname = %s", [self.extension]
        )

    @abstractmethod
    def adopt(self, table: str) -> None:
        """Prepare a sales table that is still empty."""

    @abstractmethod
    def create(self, mart: Mart) -> None: ...

    @abstractmethod
    def refresh(self, mart: Mart) -> list[str]:
        """The statements that bring the mart up to date after a write."""

    @abstractmethod
    def drop(self, mart: Mart) -> None: ...


class Timescale(Peer):
    extension = "timescaledb"

    def adopt(self, table: str) -> None:
        self.db.sql(
            "SELECT create_hypertable(%s, 'sold_on', create_default_indexes => false)", [table]
        )

    def create(self, mart: Mart) -> None:
        query = mart.query().replace("sold_on", "time_bucket('1 day', sold_on) AS sold_on", 1)
        self.db.sql(f"CREATE MATERIALIZED VIEW {mart.name} WITH (tsdb.continuous) AS {query}")

    def refresh(self, mart: Mart) -> list[str]:
        return [f"CALL refresh_continuous_aggregate('{mart.name}', NULL, NULL)"]

    def drop(self, mart: Mart) -> None:
        self.db.sql(f"DROP MATERIALIZED VIEW {mart.name}")


class Ivm(Peer):
    extension = "pg_ivm"

    def adopt(self, table: str) -> None:
        """Any table will do."""

    def create(self, mart: Mart) -> None:
        self.db.sql("SELECT pgivm.create_immv(%s, %s)", [mart.name, mart.query()])

    def refresh(self, mart: Mart) -> list[str]:
        """The write has done it."""
        del mart
        return []

    def drop(self, mart: Mart) -> None:
        self.db.sql(f"DROP TABLE {mart.name}")


@contextmanager
def installed(db: Database, settings: Settings) -> Iterator[list[Peer]]:
    available = {name for (name,) in db.sql("SELECT name FROM pg_available_extensions")}
    with ExitStack() as stack:
        peers: list[Peer] = []
        for kind in (Timescale, Ivm):
            if kind.extension not in available:
                print(f"{kind.extension} is not installed, and is left out")
                continue
            own = {"shared_preload_libraries": kind.extension, "timescaledb.telemetry_level": "off"}
            cluster = stack.enter_context(Cluster({**settings, **own}))
            peers.append(kind(cluster.create_database("bench", extension=False)))
        yield peers
