"""The tables of the everyday workloads: sales, orders with their lines, customers and a calendar.

The history ends today, and a row's lateness is counted from the day that it is written. Every
value depends on the row's id alone, so all servers hold the same data.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bench.measure import Bench
from bench.peers import Peer
from cluster import Database

DAYS = 100
SALES_PER_DAY = 20_000
ORDERS_PER_DAY = 5_000
LINES_PER_ORDER = 4
CUSTOMERS = 50_000
STORES = 100
REGIONS = 10

# Rows that a workload adds have ids from here on, which is how they are found and taken out.
FIRST_NEW_ID = 10**10

BUSINESS_DATES = {"sales": "sold_on", "orders": "ordered_on"}


def pick(choices: int, seed: int) -> str:
    """An expression over `id` for an integer below `choices`. Seeds give unrelated integers."""
    return f"((hashint8extended(id, {seed}) & 2147483647) % {choices})::int"


def _ids(first_id: int, count: int) -> str:
    return f"generate_series(0, {count - 1}) AS i, LATERAL (SELECT {first_id}::int8 + i) AS s (id)"


_AMOUNT = f"({pick(50_000, seed=3)} / 100.0)::numeric(12, 2) AS amount"


@dataclass(frozen=True)
class Rows:
    """Queries for the shop's rows. `days_ago` is an expression over i, which counts from 0."""

    customers: int

    def sales(self, first_id: int, count: int, days_ago: str) -> str:
        return (
            f"SELECT id AS sale_id, current_date - ({days_ago}) AS sold_on,"
            f" {self._store_and_customer}, {_AMOUNT} FROM {_ids(first_id, count)}"
        )

    def orders(self, first_id: int, count: int, days_ago: str) -> str:
        return (
            f"SELECT id AS order_id, current_date - ({days_ago}) AS ordered_on,"
            f" {self._store_and_customer} FROM {_ids(first_id, count)}"
        )

    def lines(self, first_order_id: int, orders: int) -> str:
        ids = _ids(first_order_id * LINES_PER_ORDER, orders * LINES_PER_ORDER)
        return f"SELECT id AS line_id, id / {LINES_PER_ORDER} AS order_id, {_AMOUNT} FROM {ids}"

    @property
    def _store_and_customer(self) -> str:
        return f"{pick(STORES, seed=1)} AS store_id, {pick(self.customers, seed=2)} AS customer_id"


def rows(bench: Bench) -> Rows:
    return Rows(bench.scaled(CUSTOMERS))


def create_lookups(bench: Bench, db: Database) -> None:
    """Make the customers, and a calendar of 28-day periods, one of which ends today."""
    db.sql(f"""
        CREATE TABLE customers (customer_id int PRIMARY KEY, region int);
        INSERT INTO customers
        SELECT i, i % {REGIONS} FROM generate_series(0, {rows(bench).customers - 1}) AS i;
        CREATE TABLE calendar (day date PRIMARY KEY, period_start date);
        INSERT INTO calendar
        SELECT start + i, start + i / 28 * 28
        FROM generate_series(0, 5 * 28 - 1) AS i, (SELECT current_date + 1 - 4 * 28) AS s (start);
        ANALYZE customers, calendar
    """)


@contextmanager
def tracked(bench: Bench, days: int = DAYS) -> Iterator[Database]:
    """The shop on late_arrival's server, with its sales and orders tracked."""
    db = _database(bench, days, None)
    for table, column in BUSINESS_DATES.items():
        db.sql("SELECT late_arrival.track(%s, %s)", [table, column])
    yield db
    for table in BUSINESS_DATES:
        db.sql("SELECT late_arrival.untrack(%s)", [table])


def of_peer(bench: Bench, peer: Peer) -> Peer:
    """The same peer, working in the shop on its own server."""
    return type(peer)(_database(bench, DAYS, peer))


def _database(bench: Bench, days: int, peer: Peer | None) -> Database:
    """Load the shop when first asked. Later, take out the rows that workloads have added."""
    server = (peer or bench).db
    db = replace(server, name=f"shop_{days}")
    if server.sql("SELECT FROM pg_database WHERE datname = %s", [db.name]):
        db.sql(f"""
            DELETE FROM sales WHERE sale_id >= {FIRST_NEW_ID};
            DELETE FROM orders WHERE order_id >= {FIRST_NEW_ID};
            DELETE FROM lines WHERE order_id >= {FIRST_NEW_ID}
        """)
        db.sql("VACUUM (INDEX_CLEANUP ON) sales, orders, lines")
        return db

    server.sql(f"CREATE DATABASE {db.name}")
    if peer is None:
        db.sql("CREATE EXTENSION late_arrival")
    _load(bench, db, days, type(peer)(db) if peer else None)
    return db


def _load(bench: Bench, db: Database, days: int, peer: Peer | None) -> None:
    make, sales, orders = rows(bench), bench.scaled(SALES_PER_DAY), bench.scaled(ORDERS_PER_DAY)
    contents = {
        "sales": ("sale_id", make.sales(0, days * sales, f"{days - 1} - i / {sales}")),
        "orders": ("order_id", make.orders(0, days * orders, f"{days - 1} - i / {orders}")),
        "lines": ("line_id", make.lines(0, days * orders)),
    }
    create_lookups(bench, db)
    for table, (key, query) in contents.items():
        # Autovacuum would otherwise work on one contender's rows during another's turn.
        db.sql(f"CREATE TABLE {table} WITH (autovacuum_enabled = off) AS {query} WITH NO DATA")
        if peer and table in BUSINESS_DATES:
            peer.adopt(table, BUSINESS_DATES[table])
            if peer.partitions_by_date:
                key = f"{key}, {BUSINESS_DATES[table]}"
        db.sql(f"INSERT INTO {table} {query}; ALTER TABLE {table} ADD PRIMARY KEY ({key})")
    db.sql("""
        CREATE INDEX ON sales (sold_on);
        CREATE INDEX ON sales (customer_id);
        CREATE INDEX ON orders (ordered_on);
        CREATE INDEX ON lines (order_id)
    """)
    db.sql("VACUUM ANALYZE")
