"""What a late batch costs: the time to insert it and bring the mart up to date.

Each contender has a sales table of its own, loaded when first needed, and gets the same batches.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

from bench import by_hand, sales
from bench.measure import Bench, Contender, Ratio, Result, Workload, timed

ROWS_PER_DAY = 27_400
LONG_HISTORY = 365
SHORT_HISTORY = 36
ADDITIVE = "count(*)"
DISTINCT = "count(DISTINCT id)"


@dataclass(frozen=True)
class Shape:
    rows: int
    dates: int

    def __str__(self) -> str:
        return f"{self.rows:,} late rows on {self.dates} dates"


SHAPES = {
    "few": Shape(100, 3),
    "trickle": Shape(1_000, 30),
    "scattered": Shape(10_000, 90),
}


def against_hand_written(bench: Bench, *, shape: Shape, measure: str) -> Result:
    with ExitStack() as stack:
        contenders = {
            "late_arrival": stack.enter_context(_extension(bench, shape, measure, LONG_HISTORY)),
            "baseline": stack.enter_context(
                _hand_written(bench, shape, sales.Mart("baseline", measure), by_hand.baseline)
            ),
        }
        if measure == ADDITIVE:
            contenders["floor"] = stack.enter_context(
                _hand_written(bench, shape, sales.Mart("floor"), lambda m, _: by_hand.floor(m))
            )
        seconds = bench.race(contenders)

    ratio = seconds["late_arrival"] / seconds["baseline"]
    ratios = [Ratio("late_arrival / baseline", ratio, 0.2 if measure == ADDITIVE else 1)]
    if measure == ADDITIVE:
        ratios.append(Ratio("late_arrival / floor", seconds["late_arrival"] / seconds["floor"]))
    return Result(f"{shape}, {measure}", seconds, ratios)


def against_short_history(bench: Bench, *, shape: Shape, measure: str) -> Result:
    long, short = f"{LONG_HISTORY} days", f"{SHORT_HISTORY} days"
    with (
        _extension(bench, shape, measure, LONG_HISTORY) as on_long,
        _extension(bench, shape, measure, SHORT_HISTORY) as on_short,
    ):
        seconds = bench.race({long: on_long, short: on_short})
    ratio = Ratio(f"{long} / {short}", seconds[long] / seconds[short], 1.2)
    return Result(f"{shape}, {measure}", seconds, [ratio])


@contextmanager
def _extension(bench: Bench, shape: Shape, measure: str, days: int) -> Iterator[Contender]:
    mart = sales.Mart(f"sales_{days}", measure)
    _load(bench, mart.source, days)
    sales.track(bench.db, mart.source)
    mart.create(bench.db)
    with _batches(bench, shape, mart, lambda _: [mart.reconcile]) as contender:
        yield contender
    mart.verify(bench.db)
    mart.drop(bench.db)
    sales.untrack(bench.db, mart.source)


@contextmanager
def _hand_written(
    bench: Bench, shape: Shape, mart: sales.Mart, repair: Callable[[sales.Mart, str], list[str]]
) -> Iterator[Contender]:
    _load(bench, mart.source, LONG_HISTORY)
    by_hand.create(bench.db, mart)
    with _batches(bench, shape, mart, partial(repair, mart)) as contender:
        yield contender
    mart.compare_with_query(bench.db)
    by_hand.drop(bench.db, mart)


@contextmanager
def _batches(
    bench: Bench, shape: Shape, mart: sales.Mart, repair: Callable[[str], list[str]]
) -> Iterator[Contender]:
    """A contender that inserts a new batch, then runs the statements of `repair(dates)`."""
    bench.db.sql(f"VACUUM ANALYZE {mart.name}")
    bench.db.sql("CHECKPOINT")
    first_ids = count(bench.db.value(f"SELECT max(id) + 1 FROM {mart.source}"), shape.rows)
    lag = f"{sales.LATE_AFTER + 1} + i % {shape.dates}"

    with bench.db.connect() as connection:
        connection.execute(f"CREATE TEMPORARY TABLE batch ({sales.COLUMNS})")

        def sample() -> float:
            batch = sales.rows(next(first_ids), shape.rows, days_ago=lag, lag=lag)
            connection.execute(f"TRUNCATE batch; INSERT INTO batch {batch}; ANALYZE batch")
            [(dates,)] = connection.execute("SELECT array_agg(DISTINCT sold_on)::text FROM batch")
            return timed(connection, f"INSERT INTO {mart.source} TABLE batch", *repair(dates))

        yield sample


def _load(bench: Bench, table: str, days: int) -> None:
    """Make a table of on-time sales in date order, or put back one that a workload has used."""
    per_day = bench.scaled(ROWS_PER_DAY)
    if bench.db.value("SELECT to_regclass(%s) IS NOT NULL", [table]):
        bench.db.sql(f"DELETE FROM {table} WHERE id > {days * per_day}")
    else:
        history = sales.rows(1, days * per_day, days_ago=f"{days - 1} - i / {per_day}", lag="0")
        bench.db.sql(f"""
            CREATE TABLE {table} ({sales.COLUMNS});
            INSERT INTO {table} {history};
            CREATE INDEX ON {table} (sold_on)
        """)
    bench.db.sql(f"VACUUM (ANALYZE, INDEX_CLEANUP ON) {table}")


_MEASURES = {"additive": ADDITIVE, "distinct": DISTINCT}

WORKLOADS: dict[str, Workload] = {
    f"{kind}-{name}": partial(against_hand_written, shape=shape, measure=measure)
    for kind, measure in _MEASURES.items()
    for name, shape in SHAPES.items()
} | {
    f"history-{kind}-{name}": partial(against_short_history, shape=shape, measure=measure)
    for kind, measure in _MEASURES.items()
    for name, shape in SHAPES.items()
    # A batch that reaches back before the short history would not be the same work there.
    if sales.LATE_AFTER + shape.dates < SHORT_HISTORY
}
