"""A busy warehouse, served by the background processes with their default settings.

Each workload has a database of its own. Delays are given in seconds, not as ratios.
"""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from bench.marts import WrongMartError
from bench.measure import Bench, Figure, Result, Workload
from cluster import Database

DAILY = "SELECT day, sum(amount) AS revenue FROM {} GROUP BY 1"
PROBING_SECONDS = 20
SOAK_SECONDS = 600
SOAK_SOURCES = 50
SOAK_MARTS_PER_SOURCE = 10
SOAK_WRITES_PER_SECOND = 100
SOAK_EVERY = "5 seconds"


def _add_source(db: Database, name: str, marts: int, every: str, query: str = DAILY) -> None:
    db.sql(f"""CREATE TABLE {name} (day date, amount int);
               CREATE INDEX ON {name} (day);
               SELECT late_arrival.track('{name}', 'day')""")
    with db.connect() as connection:
        for number in range(marts):
            connection.execute(
                "SELECT late_arrival.create_mart(%s, %s, every => %s)",
                [f"{name}_{number}", query.format(name), every],
            )


def _require_right_marts(db: Database) -> None:
    db.sql("SELECT late_arrival.reconcile()")
    if db.sql("SELECT FROM late_arrival.marts, late_arrival.verify(mart)"):
        raise WrongMartError("a mart of the busy warehouse differs from its query")


@contextmanager
def _steady_writes(db: Database, sources: list[str], per_second: int) -> Iterator[None]:
    """One-row transactions go to each source in turn, over a year of dates."""
    stop = threading.Event()

    def write() -> None:
        with db.connect() as connection:
            start, written = time.monotonic(), 0
            while not stop.wait(start + written / per_second - time.monotonic()):
                turn, source = divmod(written, len(sources))
                connection.execute(
                    f"INSERT INTO {sources[source]} VALUES (current_date - {turn % 365}, 1)"
                )
                written += 1

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


@contextmanager
def _slow_mart(db: Database) -> Iterator[None]:
    db.sql("""CREATE FUNCTION nap(seconds int) RETURNS int IMMUTABLE LANGUAGE plpgsql
              AS 'BEGIN PERFORM pg_sleep(seconds); RETURN seconds; END'""")
    _add_source(db, "other", 1, "0", DAILY.replace("amount", "nap(amount)"))
    db.sql("INSERT INTO other VALUES (current_date, 3600)")
    yield
    db.sql("SELECT late_arrival.drop_mart('other_0')")


@contextmanager
def _locked_marts(db: Database) -> Iterator[None]:
    _add_source(db, "other", 30, "0")
    with db.connect() as holder:
        holder.execute("INSERT INTO other VALUES (current_date, 1); COMMIT; BEGIN; LOCK other")
        yield


@contextmanager
def _many_marts(db: Database, *, every: str) -> Iterator[None]:
    _add_source(db, "other", 200, every)
    with _steady_writes(db, ["other"], 500):
        yield


def delay(
    bench: Bench, *, beside: str, trouble: Callable[[Database], AbstractContextManager[None]]
) -> Result:
    """From the start of a write until an unrelated mart shows it, one write after another."""
    delays: list[float] = []
    with bench.own_database() as db:
        _add_source(db, "sales", 1, "0")
        with trouble(db), db.connect() as connection:
            end = time.monotonic() + PROBING_SECONDS
            while (start := time.monotonic()) < end:
                connection.execute("INSERT INTO sales VALUES (current_date, 1)")
                shown = "SELECT FROM sales_0 HAVING sum(revenue) > %s"
                while connection.execute(shown, [len(delays)]).rowcount == 0:
                    time.sleep(0.002)
                delays.append(time.monotonic() - start)
                time.sleep(0.05)
        _require_right_marts(db)
    return Result(
        f"the delay of a mart with every => '0', over {len(delays)} writes, beside {beside}",
        {"median": statistics.median(delays), "worst": max(delays)},
        [Figure("worst delay in seconds", max(delays), 1)],
    )


def _private_megabytes(db: Database) -> float:
    """The private memory of the extension's largest process. Shared buffers do not count."""
    sizes = [0.0]
    for (pid,) in db.sql("SELECT pid FROM pg_stat_activity WHERE backend_type ~ '^late_arrival'"):
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            continue
        sizes += [int(line.split()[1]) / 1024 for line in status.splitlines() if "RssAnon" in line]
    return max(sizes)


def soak(bench: Bench) -> Result:
    """Reads the view "metrics" every five seconds, as a monitoring system would."""
    staleness: list[float] = []
    marks: list[float] = []
    memory: list[float] = []
    scrapes: list[float] = []
    sources = [f"source{number}" for number in range(SOAK_SOURCES)]
    with bench.own_database() as db:
        for source in sources:
            _add_source(db, source, SOAK_MARTS_PER_SOURCE, SOAK_EVERY)
        with _steady_writes(db, sources, SOAK_WRITES_PER_SECOND), db.connect() as connection:
            end = time.monotonic() + bench.scaled(SOAK_SECONDS)
            while (start := time.monotonic()) < end:
                rows = connection.execute("SELECT name, value FROM late_arrival.metrics").fetchall()
                scrapes.append(time.monotonic() - start)
                staleness += [value for name, value in rows if name == "staleness_seconds"]
                marks.append(sum(value for name, value in rows if name == "journal_marks"))
                memory.append(_private_megabytes(db))
                time.sleep(4.3)
        _require_right_marts(db)
        runs = db.value("SELECT count(*) FROM late_arrival.runs WHERE reason ~ 'worker'")
        alerts = db.value("SELECT count(*) FROM late_arrival.alerts")

    def peaks(samples: list[float]) -> tuple[float, float]:
        """The highest sample in the second fifth of the time, and in the last fifth."""
        fifth = max(len(samples) // 5, 1)
        return max(samples[fifth : 2 * fifth]), max(samples[-fifth:])

    percentiles = statistics.quantiles(staleness, n=100)
    return Result(
        f"{SOAK_SOURCES * SOAK_MARTS_PER_SOURCE} marts with every => '{SOAK_EVERY}' on"
        f" {SOAK_SOURCES} sources, {SOAK_WRITES_PER_SECOND} one-row transactions a second for"
        f" {bench.scaled(SOAK_SECONDS)} s",
        {f"staleness, percentile {p}": percentiles[p - 1] for p in (50, 90, 99)}
        | {"staleness, worst": max(staleness), "reading metrics": statistics.median(scrapes)},
        [
            Figure(f"{what}, last fifth / second fifth", late / early, 1.25)
            for what, (early, late) in (("most marks", peaks(marks)), ("memory", peaks(memory)))
        ],
        [
            "most marks: {:,.0f}, then {:,.0f}".format(*peaks(marks)),
            "largest process: {:.1f} MB, then {:.1f} MB".format(*peaks(memory)),
            f"{runs:,} runs, {alerts} alerts",
        ],
    )


WORKLOADS: dict[str, Workload] = {
    "busy-slow": partial(delay, beside="a run that takes an hour", trouble=_slow_mart),
    "busy-locked": partial(delay, beside="30 marts of a locked table", trouble=_locked_marts),
    "busy-many-hourly": partial(
        delay,
        beside="200 hourly marts of a source that gets 500 transactions a second",
        trouble=partial(_many_marts, every="1 hour"),
    ),
    "busy-many-running": partial(
        delay,
        beside="200 marts with every => '0' of a source that gets 500 transactions a second",
        trouble=partial(_many_marts, every="0"),
    ),
    "busy-soak": soak,
}
