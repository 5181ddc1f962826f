"""Memory, and what the background worker does when there is work and when there is none."""

import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from bench import sales
from bench.marts import WrongMartError
from bench.measure import Bench, Figure, Result, Workload
from cluster import Cluster, Database

COPY_ROWS = 10_000_000
MART_ROWS = 1_000_000
COMMITS = 500
IDLE_SECONDS = 20
LATE_ROW = f"INSERT INTO tracked {sales.rows(1, 1, days_ago='7', lag='7')}"


@contextmanager
def _tracked(db: Database, every: str | None = None) -> Iterator[sales.Mart]:
    mart = sales.Mart("tracked")
    db.sql(f"CREATE TABLE tracked ({sales.COLUMNS}); CREATE INDEX ON tracked (sold_on)")
    sales.track(db, "tracked")
    mart.create(db, every)
    yield mart
    db.sql(mart.reconcile)
    mart.verify(db)
    mart.drop(db)
    sales.untrack(db, "tracked")
    db.sql("DROP TABLE tracked")


def _peak_megabytes(db: Database, statement: str) -> float:
    """The most private memory that a new backend has while it runs the statement."""
    with db.connect() as connection, ThreadPoolExecutor() as pool:
        connection.execute("SET work_mem = '4MB'")
        status = Path(f"/proc/{connection.info.backend_pid}/status")
        running, peak = pool.submit(connection.execute, statement), 0
        while not (peak and running.done()):
            [kilobytes] = re.findall(r"RssAnon:\s+(\d+)", status.read_text())
            peak = max(peak, int(kilobytes))
            time.sleep(0.002)
        running.result()
    return peak / 1024


def copy_memory(bench: Bench) -> Result:
    db, count = bench.db, bench.scaled(COPY_ROWS)
    file = db.host / "large.copy"
    lag = f"CASE WHEN i % 50 = 0 THEN {sales.LATE_AFTER + 1} + i / 50 % 365 ELSE 0 END"
    db.sql(f"COPY ({sales.rows(1, count, lag, lag)}) TO '{file}'")
    with _tracked(db):
        db.sql("CREATE TABLE plain (LIKE tracked INCLUDING ALL)")
        tracked, plain = (
            _peak_megabytes(db, f"COPY {table} FROM '{file}'") for table in ("tracked", "plain")
        )
        db.sql("DROP TABLE plain")
    file.unlink()
    added = Figure("MB more than for a plain table", tracked - plain, 32)
    return Result(f"COPY of {count:,} rows, 2% late", {}, [added])


def run_memory(bench: Bench) -> Result:
    db, figures = bench.db, []
    for count in (bench.scaled(MART_ROWS // 10), bench.scaled(MART_ROWS)):
        with _tracked(db) as mart:
            db.sql(f"INSERT INTO tracked {sales.rows(1, count, 'i % 365', '0', stores=2**30)}")
            peak = _peak_megabytes(db, mart.reconcile)
        figures.append(Figure(f"MB to add {count:,} mart rows", peak))
    return Result("a run with work_mem = 4MB", {}, figures)


def idle_worker(_: Bench) -> Result:
    """Counts scans of our tables and the user's, on a server whose next sweep is far off."""
    count_scans = "SELECT sum(seq_scan + coalesce(idx_scan, 0))::bigint FROM pg_stat_user_tables"
    with Cluster({"late_arrival.sweep_interval": "1h"}) as cluster:
        db = cluster.create_database("idle")
        with _tracked(db, every="0") as mart:
            db.sql(LATE_ROW)
            db.wait_for(f"SELECT count(*) FROM {mart.name}", 1)
            # A process reports its counts up to ten seconds late.
            time.sleep(12)
            before = db.value(count_scans)
            time.sleep(IDLE_SECONDS)
            scans = db.value(count_scans) - before
    return Result(f"{IDLE_SECONDS} seconds without a write", {}, [Figure("table scans", scans, 0)])


def latency(bench: Bench) -> Result:
    waits = []
    with _tracked(bench.db, every="0") as mart, bench.db.connect() as connection:
        for written in range(1, max(bench.scaled(COMMITS), 2) + 1):
            connection.execute(LATE_ROW)
            start = time.perf_counter()
            while connection.execute(f"SELECT n FROM {mart.name}").fetchone() != (written,):
                if time.perf_counter() - start > 60:
                    raise WrongMartError(f"the worker did not update {mart.name}")
                time.sleep(0.0001)
            waits.append(time.perf_counter() - start)
            time.sleep(0.02)
    seconds = {
        "median": statistics.median(waits),
        "99th percentile": statistics.quantiles(waits, n=100, method="inclusive")[-1],
    }
    return Result(f"from each of {len(waits)} commits to the mart, every => '0'", seconds, [])


WORKLOADS: dict[str, Workload] = {
    "memory-copy": copy_memory,
    "memory-run": run_memory,
    "worker-idle": idle_worker,
    "worker-latency": latency,
}
