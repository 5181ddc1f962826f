"""The sales table and its daily mart."""

from dataclasses import dataclass

from bench.marts import AnyMart
from cluster import Database

STORES = 100
LATE_AFTER = 2
COLUMNS = "id bigint, sold_on date, store_id int, amount numeric(12, 2), created_at timestamptz"

# Lateness is counted from created_at, so no result depends on the day that the benchmark runs.
TODAY = "date '2025-01-01'"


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
class Mart(AnyMart):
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

    def bucketed_query(self) -> str:
        return self.query().replace("sold_on", "time_bucket('1 day', sold_on) AS sold_on", 1)
