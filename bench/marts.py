"""What every mart of the benchmark has: a query, and the means to check a table against it."""

from abc import ABC, abstractmethod

from cluster import Database


class WrongMartError(Exception):
    """A mart does not equal its query, so the time taken to maintain it means nothing."""


class AnyMart(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def query(self) -> str: ...

    @abstractmethod
    def bucketed_query(self) -> str | None:
        """The query with its date written as TimescaleDB's time_bucket, if it can be."""

    @property
    def reconcile(self) -> str:
        return f"SELECT * FROM late_arrival.reconcile('{self.name}')"

    def create(self, db: Database, every: str | None = None) -> None:
        """Hand the mart to late_arrival. By default the worker keeps out of the timed runs."""
        db.sql(
            "SELECT late_arrival.create_mart(%s, %s, every => %s)", [self.name, self.query(), every]
        )

    def drop(self, db: Database) -> None:
        db.sql("SELECT late_arrival.drop_mart(%s)", [self.name])

    def verify(self, db: Database) -> None:
        """Check a mart that late_arrival keeps."""
        if faults := db.sql("SELECT * FROM late_arrival.verify(%s) LIMIT 3", [self.name]):
            raise WrongMartError(f"late_arrival.verify finds faults in {self.name}: {faults}")
        # verify() skips pending dates, so it would pass after a run that did nothing.
        self.compare_with_query(db)

    def compare_with_query(self, db: Database, relation: str | None = None) -> None:
        """Check the mart's table, or another relation, without the extension's help."""
        relation = relation or self.name
        with db.connect() as connection:
            # Peers add columns of their own to the table.
            description = connection.execute(f"{self.query()} LIMIT 0").description or []
            columns = ", ".join(column.name for column in description)
            faults = connection.execute(f"""
                WITH actual AS ({self.query()}), kept AS (SELECT {columns} FROM {relation})
                (TABLE actual EXCEPT ALL TABLE kept) UNION ALL (TABLE kept EXCEPT ALL TABLE actual)
                LIMIT 3
            """).fetchall()
        if faults:
            raise WrongMartError(f"{relation} differs from its query: {faults}")
