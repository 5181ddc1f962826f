"""What tracking costs a writer when the source has many marts, or very wide rows."""

from functools import partial

from bench import sales, shop, shop_marts, writes
from bench.measure import Bench, Figure, Result, Workload, timed
from bench.wal import WalMeter

WIDE_ROWS = 500
DOCUMENT_BYTES = 100 * 1024


def copy_with_marts(bench: Bench) -> Result:
    """The same COPY as copy-late, into a table with no index that has all six marts of sales."""
    db, count, rows = bench.db, bench.scaled(writes.COPY_ROWS), shop.rows(bench)
    file = db.host / "shop.copy"
    db.sql(f"COPY ({rows.sales(1, count, days_ago=writes.lag_of_rows(2))}) TO '{file}'")
    first_sale = rows.sales(0, 1, days_ago="0")
    shop.create_lookups(bench, db)
    for table in ("sales", "plain"):
        db.sql(f"CREATE TABLE {table} WITH (autovacuum_enabled = off) AS {first_sale}")
    db.sql("SELECT late_arrival.track('sales', 'sold_on')")
    for mart in shop_marts.OF_SALES:
        mart.create(db)

    def sample(table: str) -> float:
        db.sql(f"TRUNCATE {table}; INSERT INTO {table} {first_sale}")
        if table == "sales":
            db.sql("SELECT FROM late_arrival.reconcile()")
        db.sql("CHECKPOINT")
        return writes.timed_copy(db, table, file=file)

    seconds = bench.race(
        {"late_arrival": partial(sample, "sales"), "plain": partial(sample, "plain")}
    )
    for mart in shop_marts.OF_SALES:
        db.sql(mart.reconcile)
        mart.verify(db)
        mart.drop(db)
    sales.untrack(db, "sales")
    db.sql("DROP TABLE sales, plain, customers, calendar")
    file.unlink()
    return Result(
        f"COPY of {count:,} rows, 2% late, with {len(shop_marts.OF_SALES)} marts",
        seconds,
        [seconds.ratio("late_arrival", "plain", 1.35)],
    )


def wide_rows(bench: Bench) -> Result:
    """The mart reads neither the updated column nor the large one, which does not compress."""
    db, mart = bench.db, sales.Mart("documented")
    tables = {"late_arrival": "documented", "plain": "plain"}
    db.sql(f"""
        CREATE TABLE plain WITH (autovacuum_enabled = off) AS
        SELECT s.*, 0 AS status,
               (SELECT string_agg(md5(id || ' ' || piece), '')
                FROM generate_series(1, {DOCUMENT_BYTES // 32}) AS piece) AS document
        FROM ({sales.rows(1, WIDE_ROWS, days_ago="30 + i % 10", lag="0")}) AS s;
        CREATE TABLE documented WITH (autovacuum_enabled = off) AS TABLE plain
    """)
    db.sql("SELECT late_arrival.track('documented', 'sold_on')")
    mart.create(db)

    with db.connect() as connection:
        wal = {name: WalMeter(connection) for name in tables}

        def sample(name: str) -> float:
            for statement in (mart.reconcile, f"VACUUM {tables[name]}", "CHECKPOINT"):
                db.sql(statement)
            with wal[name].step():
                return timed(connection, f"UPDATE {tables[name]} SET status = status + 1")

        seconds = bench.race({name: partial(sample, name) for name in tables})
    db.sql(mart.reconcile)
    mart.verify(db)
    mart.drop(db)
    sales.untrack(db, "documented")
    db.sql("DROP TABLE documented, plain")

    figures = [Figure(f"kB of WAL, {name}", meter.kilobytes) for name, meter in wal.items()]
    ratio = wal["late_arrival"].kilobytes / wal["plain"].kilobytes
    return Result(
        f"updating an integer on {WIDE_ROWS} old rows that have a 100 kB column",
        seconds,
        [*figures, Figure("WAL, late_arrival / plain", ratio, 3)],
    )


WORKLOADS: dict[str, Workload] = {"copy-late-marts": copy_with_marts, "update-wide-rows": wide_rows}
