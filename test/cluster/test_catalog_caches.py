"""Processes that see a commit, but still have in their caches what it changed."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from psycopg import errors

import shop
from cluster import wait_until

RUN = "SELECT late_arrival.reconcile('daily')"
FEES = "SELECT sold_on, sum(fee(amount)) AS revenue FROM sales GROUP BY 1"
FEE = "CREATE OR REPLACE FUNCTION fee(n int) RETURNS int"


@contextmanager
def committed_but_unannounced(db, command):
    """In the block, `command` has committed, but no process has been told to refresh its caches.

    test/modules/stop_after_commit.cpp stops the committing process at that moment.
    """
    module = Path(os.environ["LATE_ARRIVAL_STAGE"]) / "stop_after_commit.so"
    with db.connect() as connection, ThreadPoolExecutor() as threads:
        pid = connection.info.backend_pid
        done = threads.submit(connection.execute, f"{command}; LOAD '{module}'")
        status = Path(f"/proc/{pid}/status")
        wait_until(lambda: done.done() or "(stopped)" in status.read_text(), "the commit")
        assert not done.done(), done.exception()
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)
        done.result()


@contextmanager
def runner_with_warm_caches(db, query):
    shop.track_sales(db)
    shop.create_mart(db, query=query, every=None)
    shop.sell(db, 10)
    with db.connect() as runner:
        runner.execute(RUN)
        yield runner


@pytest.mark.parametrize(
    "body",
    ["LANGUAGE sql RETURN n * {}", "LANGUAGE plpgsql AS 'BEGIN RETURN n * {}; END'"],
    ids=["sql", "plpgsql"],
)
def test_a_replaced_function_is_used(db_without_worker, body):
    db = db_without_worker
    db.sql(f"{FEE} IMMUTABLE {body.format(2)}")
    with runner_with_warm_caches(db, FEES) as runner:
        assert db.value("SELECT revenue FROM daily") == 20
        with committed_but_unannounced(db, f"{FEE} IMMUTABLE {body.format(3)}"):
            runner.execute(RUN)
    assert shop.pending(db) == []
    assert db.value("SELECT revenue FROM daily") == 30


def test_a_renamed_enum_value_is_used(db_without_worker):
    db = db_without_worker
    db.sql("""CREATE TYPE channel AS ENUM ('web');
              CREATE TABLE channels AS SELECT 'web'::channel""")
    query = "SELECT sold_on, channel::text, count(*) FROM sales, channels GROUP BY 1, 2"
    with runner_with_warm_caches(db, query) as runner:
        rename = "ALTER TYPE channel RENAME VALUE 'web' TO 'online'"
        with committed_but_unannounced(db, rename):
            runner.execute(RUN)
    assert db.value("SELECT channel FROM daily") == "online"


def test_a_function_that_has_become_volatile_is_refused(db_without_worker):
    db = db_without_worker
    db.sql(f"{FEE} IMMUTABLE RETURN n")
    with (
        runner_with_warm_caches(db, FEES) as runner,
        committed_but_unannounced(db, "ALTER FUNCTION fee VOLATILE"),
        pytest.raises(errors.FeatureNotSupported, match="fee"),
    ):
        runner.execute(RUN)


def test_the_scheduler_learns_the_new_source_of_a_mart(make_cluster):
    db = make_cluster({"late_arrival.sweep_interval": "1d"}).create_database("shop")
    for table in "sales", "refunds", "visits":
        shop.track_sales(db, table)
    shop.create_mart(db, "visited", shop.DAILY.replace("sales", "visits"))
    shop.create_mart(db)
    shop.sell(db, 1)
    shop.wait_for_revenue(db, 1)

    refunded = shop.DAILY.replace("sales", "refunds")
    redefine = f"SELECT late_arrival.create_mart('daily', '{refunded}', every => '0')"
    with committed_but_unannounced(db, redefine):
        # Meanwhile the scheduler acts on any news that it has had.
        for visits in range(1, 11):
            db.sql("INSERT INTO visits VALUES ('2024-03-01', 1)")
            shop.wait_for_revenue(db, visits, "visited")
    for revenue in 5, 10:
        db.sql("INSERT INTO refunds VALUES ('2024-03-01', 5)")
        shop.wait_for_revenue(db, revenue)
