"""Whether a run's cost follows the change, and not the size of the date or of the history."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bench import sales, shop, shop_marts
from bench.measure import Bench, Contender, Figure, Result, Workload, timed
from bench.runs import Runs
from bench.shop_marts import ShopMart
from bench.wal import WalMeter

MANY_GROUPS = 200_000
FEW_GROUPS = 100


def groups(bench: Bench, *, lag: int) -> Result:
    """One mart has both dates. Each round adds a row to the same group of each."""
    db, mart = bench.db, sales.Mart("crowded")
    sizes = {"many groups": bench.scaled(MANY_GROUPS), "few groups": FEW_GROUPS}
    days_ago = {"many groups": "10", "few groups": "11"}
    db.sql(f"CREATE TABLE crowded ({sales.COLUMNS}) WITH (autovacuum_enabled = off)")
    for name, size in sizes.items():
        db.sql(f"""
            INSERT INTO crowded SELECT id, sold_on, id, amount, created_at
            FROM ({sales.rows(1, size, days_ago[name], lag="0")}) AS s
        """)
    db.sql("CREATE INDEX ON crowded (sold_on)")
    sales.track(db, "crowded")
    mart.create(db)
    db.sql(f"VACUUM ANALYZE crowded, {mart.name}")
    # So that the full-page images fall in the warm-up round, which is not counted.
    db.sql("CHECKPOINT")

    with db.connect() as connection:
        runs = {name: Runs(connection, mart) for name in sizes}
        wal = {name: WalMeter(connection) for name in sizes}

        def sample(name: str) -> float:
            row = sales.rows(0, 1, days_ago[name], str(lag), stores=1)
            write = timed(connection, f"INSERT INTO crowded {row}")
            with wal[name].step():
                return write + runs[name].timed()

        seconds = bench.race({name: partial(sample, name) for name in sizes})
    mart.verify(db)
    mart.drop(db)
    sales.untrack(db, "crowded")
    db.sql("DROP TABLE crowded")

    return Result(
        f"one row with a lag of {lag} days, on a date with {sizes['many groups']:,} groups"
        f" against one with {FEW_GROUPS}",
        seconds,
        [
            seconds.ratio("many groups", "few groups", 3),
            Figure("kB of WAL for the run, many groups", wal["many groups"].kilobytes, 100),
            Figure("kB of WAL for the run, few groups", wal["few groups"].kilobytes),
        ],
        [f"method, {name}: {each.methods}" for name, each in runs.items()],
    )


@contextmanager
def _run_after_copy(bench: Bench, mart: ShopMart, days: int) -> Iterator[tuple[Contender, Runs]]:
    """A contender that loads a day's worth of sales for today, and times the run alone."""
    file = bench.db.host / f"day_{days}.copy"
    day = shop.rows(bench).sales(shop.FIRST_NEW_ID, bench.scaled(shop.SALES_PER_DAY), "0")
    with shop.tracked(bench, days) as db, db.connect() as connection:
        db.sql(f"COPY ({day}) TO '{file}'")
        mart.create(db)
        db.sql(f"ANALYZE {mart.name}")
        runs = Runs(connection, mart)

        def sample() -> float:
            # Left in place, the earlier rounds' rows would nearly double the short history.
            db.sql(f"DELETE FROM sales WHERE sale_id >= {shop.FIRST_NEW_ID}")
            db.sql(mart.reconcile)
            db.sql(f"VACUUM (INDEX_CLEANUP ON) sales, {mart.name}")
            connection.execute(f"COPY sales FROM '{file}'")
            return runs.timed()

        yield sample, runs
        mart.verify(db)
        mart.drop(db)
    file.unlink()


def history(bench: Bench, *, mart: ShopMart) -> Result:
    short = shop.DAYS // 10
    with (
        _run_after_copy(bench, mart, shop.DAYS) as (ten_times, long_runs),
        _run_after_copy(bench, mart, short) as (once, short_runs),
    ):
        seconds = bench.race({"ten times": ten_times, "once": once})
    return Result(
        f"the run after a COPY of {bench.scaled(shop.SALES_PER_DAY):,} rows for today,"
        f" on {shop.DAYS} days of history against {short}",
        seconds,
        [seconds.ratio("ten times", "once", 1.5)],
        [f"method, ten times: {long_runs.methods}", f"method, once: {short_runs.methods}"],
    )


WORKLOADS: dict[str, Workload] = {
    "growth-groups-late": partial(groups, lag=7),
    "growth-groups-on-time": partial(groups, lag=0),
} | {f"growth-history-{mart.label}": partial(history, mart=mart) for mart in shop_marts.OF_SALES}
