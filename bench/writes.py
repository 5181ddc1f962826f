"""What tracking costs a writer: the same write to a tracked and a plain table, with no index."""

import re
from collections.abc import Callable
from functools import partial

from bench import sales
from bench.measure import Bench, Ratio, Result, Workload, timed

COPY_ROWS = 1_000_000
TRANSACTIONS_PER_CLIENT = 20_000


def copy(bench: Bench, *, late_percent: int, target: float) -> Result:
    """COPY from a file, in which the late rows are evenly spread and cover 30 dates."""
    count = bench.scaled(COPY_ROWS)
    file = bench.db.host / "sales.copy"
    lag = (
        f"CASE WHEN i * {late_percent} % 100 < {late_percent}"
        f" THEN {sales.LATE_AFTER + 1} + i / 100 % 30 ELSE 0 END"
    )
    bench.db.sql(f"COPY ({sales.rows(1, count, days_ago=lag, lag=lag)}) TO '{file}'")

    with bench.db.connect() as connection:
        connection.execute("SET work_mem = '4MB'")
        return _against_plain(
            bench,
            f"COPY of {count:,} rows, {late_percent}% late",
            lambda table: timed(connection, f"COPY {table} FROM '{file}'"),
            target,
        )


def one_row(bench: Bench, *, lag: int, clients: int, target: float) -> Result:
    """Transactions of one prepared INSERT each, sent by pgbench."""
    each = bench.scaled(TRANSACTIONS_PER_CLIENT)

    def write(table: str) -> float:
        output = bench.db.run(
            "pgbench",
            "--no-vacuum",
            "--protocol=prepared",
            f"--client={clients}",
            f"--jobs={clients}",
            f"--transactions={each}",
            "--file=-",
            stdin=f"\\set id random(1, 1000000000)\n\\set store random(1, {sales.STORES})\n"
            f"INSERT INTO {table}"
            f" VALUES (:id, {sales.TODAY} - {lag}, :store, 19.99, {sales.TODAY});\n",
        )
        [per_second] = re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)
        return clients * each / float(per_second)

    description = f"{clients} x {each:,} one-row transactions, with a lag of {lag} days"
    return _against_plain(bench, description, write, target)


def _against_plain(
    bench: Bench, description: str, write: Callable[[str], float], target: float
) -> Result:
    db = bench.db
    mart = sales.Mart("tracked")
    db.sql(f"CREATE TABLE tracked ({sales.COLUMNS}); CREATE TABLE plain (LIKE tracked)")
    # Autovacuum would otherwise work on one contender's rows during the other's turn.
    for table in ("tracked", "plain"):
        db.sql(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
    sales.track(db, "tracked")
    mart.create(db)

    def sample(table: str) -> float:
        db.sql(f"TRUNCATE {table}")
        db.sql(mart.reconcile)
        db.sql("CHECKPOINT")
        return write(table)

    seconds = bench.race({table: partial(sample, table) for table in ("tracked", "plain")})

    db.sql(mart.reconcile)
    mart.verify(db)
    mart.drop(db)
    sales.untrack(db, "tracked")
    db.sql("DROP TABLE tracked, plain")
    ratio = Ratio("tracked / plain", seconds["tracked"] / seconds["plain"], target)
    return Result(description, seconds, [ratio])


WORKLOADS: dict[str, Workload] = {
    "copy-on-time": partial(copy, late_percent=0, target=1.10),
    "copy-late": partial(copy, late_percent=2, target=1.15),
    "row-on-time-1": partial(one_row, lag=0, clients=1, target=1.25),
    "row-on-time-2": partial(one_row, lag=0, clients=2, target=1.25),
    "row-late-1": partial(one_row, lag=7, clients=1, target=1.5),
    "row-late-2": partial(one_row, lag=7, clients=2, target=1.5),
}
