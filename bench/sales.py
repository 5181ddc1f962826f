"""The sales table and its marts: how they are made, and how they are checked."""

from dataclasses import dataclass

from cluster import Database

STORES = 100
LATE_AFTER = 2
COLUMNS = "id bigint, sold_on date, store_id int, amount numeric(12, 2), created_at timestamptz"

# Lateness is counted from created_at, so no result depends on the day that the benchmark runs.
TODAY = "date '2025-01-01'"


class WrongMartError(Exception):
    """A mart does not equal its query, so the time taken to maintain it means nothing."""


def rows(first_id: int, count: int, days_ago: str, lag: str, stores: int = STORES) -> str:
    """A query for `count` sales, whose stores and amounts depend on their ids alone.

    `days_ago` gives the business date and `lag` the days from then until arrival. Both are SQL
    expressions over i, which counts from 0.
    """
    return f"""
        SELECT id, sold_on,
               1 + (hashint8(id) & 2147483647) % {stores} AS store_id,
               ((100 + id * 7919 % 49900) / 100.0)::numeric(12, 2) AS amount,
               (sold_on + ({lag})::int + time '12:00') AT TIME ZONE 'UTC' AS created_at
        FROM generate_series(0, {count - 1}) AS i,
             LATERAL (SELECT {first_id}::bigint + i, {TODAY} - ({days_ago})::int) AS s (id, sold_on)
    """


def track(db: Database, table: str) -> None:
    db.sql(
        "SELECT late_arrival.track(%s, business_date => 'sold_on', arrived_at => 'created_at',"
        " late_after => %s::int)",
        [table, LATE_AFTER],
    )


def untrack(db: Database, table: str) -> None:
    db.sql("SELECT late_arrival.untrack(%s)", [table])


@dataclass(frozen=True)
class Mart:
    """Revenue and a count by day and store, over the table `source`."""

    source: str
    count: str = "count(*)"

    @property
    def name(self) -> str:
        return f"{self.source}_daily"

    def query(self, where: str = "true") -> str:
        return (
            f"SELECT sold_on, store_id, sum(amount) AS revenue, {self.count} AS n"
            f" FROM {self.source} WHERE {where} GROUP BY 1, 2"
        )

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
        # That passes over pending dates, so a run that did nothing would satisfy it.
        self.compare_with_query(db)

    def compare_with_query(self, db: Database) -> None:
        """Check any mart, without the extension's help."""
        faults = db.sql(f"""
            WITH actual AS ({self.query()}),
                 kept AS (SELECT sold_on, store_id, revenue, n FROM {self.name})
            (TABLE actual EXCEPT ALL TABLE kept) UNION ALL (TABLE kept EXCEPT ALL TABLE actual)
            LIMIT 3
        """)
        if faults:
            raise WrongMartError(f"{self.name} differs from its query: {faults}")
