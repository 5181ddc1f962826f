"""Contenders that insert a late batch and bring a mart up to date.

Each has a sales table of its own, loaded when first needed, and gets the same batches.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

from bench import by_hand, sales
from bench.measure import Bench, Contender, timed
from bench.peers import Peer
from cluster import Database

ROWS_PER_DAY = 27_400
LONG_HISTORY = 365
SHORT_HISTORY = 36


@dataclass(frozen=True)
class Shape:
    rows: int
    dates: int
    history: int = LONG_HISTORY
    stores: int = sales.STORES

    def __str__(self) -> str:
        return f"{self.rows:,} late rows on {self.dates} dates"


@contextmanager
def extension(
    bench: Bench, shape: Shape, measure: str, table: str = "sales"
) -> Iterator[Contender]:
    mart = sales.Mart(f"{table}_{shape.history}_{shape.stores}", measure)
    _load(bench, mart.source, shape)
    sales.track(bench.db, mart.source)
    mart.create(bench.db)
    with _batches(bench.db, shape, mart, lambda _: [mart.reconcile]) as contender:
        yield contender
    mart.verify(bench.db)
    mart.drop(bench.db)
    sales.untrack(bench.db, mart.source)


@contextmanager
def hand_written(
    bench: Bench, shape: Shape, mart: sales.Mart, repair: Callable[[sales.Mart, str], list[str]]
) -> Iterator[Contender]:
    _load(bench, mart.source, shape)
    by_hand.create(bench.db, mart)
    with _batches(bench.db, shape, mart, partial(repair, mart)) as contender:
        yield contender
    mart.compare_with_query(bench.db)
    by_hand.drop(bench.db, mart)


@contextmanager
def of_peer(bench: Bench, shape: Shape, peer: Peer) -> Iterator[Contender]:
    mart = sales.Mart("sales")
    _load(bench, mart.source, shape, peer)
    peer.create(mart)
    with _batches(peer.db, shape, mart, lambda _: peer.refresh(mart)) as contender:
        yield contender
    mart.compare_with_query(peer.db)
    peer.drop(mart)


@contextmanager
def _batches(
    db: Database, shape: Shape, mart: sales.Mart, repair: Callable[[str], list[str]]
) -> Iterator[Contender]:
    """A contender that inserts a new batch, then runs the statements of `repair(dates)`."""
    db.sql(f"VACUUM ANALYZE {mart.name}")
    db.sql("CHECKPOINT")
    first_ids = count(db.value(f"SELECT max(id) + 1 FROM {mart.source}"), shape.rows)
    lag = f"{sales.LATE_AFTER + 1} + i % {shape.dates}"

    with db.connect() as connection:
        connection.execute(f"CREATE TEMPORARY TABLE batch ({sales.COLUMNS})")

        def sample() -> float:
            batch = sales.rows(next(first_ids), shape.rows, lag, lag, shape.stores)
            connection.execute(f"TRUNCATE batch; INSERT INTO batch {batch}; ANALYZE batch")
            [(dates,)] = connection.execute("SELECT array_agg(DISTINCT sold_on)::text FROM batch")
            return timed(connection, f"INSERT INTO {mart.source} TABLE batch", *repair(dates))

        yield sample


def _load(bench: Bench, table: str, shape: Shape, peer: Peer | None = None) -> None:
    """Make a table of on-time sales in date order, or put back one that a workload has used."""
    db, days, per_day = (peer or bench).db, shape.history, bench.scaled(ROWS_PER_DAY)
    if db.value("SELECT to_regclass(%s) IS NOT NULL", [table]):
        db.sql(f"DELETE FROM {table} WHERE id > {days * per_day}")
    else:
        db.sql(f"CREATE TABLE {table} ({sales.COLUMNS})")
        if peer:
            peer.adopt(table, "sold_on")
        history = sales.rows(1, days * per_day, f"{days - 1} - i / {per_day}", "0", shape.stores)
        db.sql(f"INSERT INTO {table} {history}")
        db.sql(f"CREATE INDEX ON {table} (sold_on)")
    db.sql(f"VACUUM (ANALYZE, INDEX_CLEANUP ON) {table}")
