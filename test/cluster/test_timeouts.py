"""Runs that are timed out, terminated, killed, or stopped by their owner."""

import os
from datetime import timedelta
from pathlib import Path

import pytest

from cluster import wait_until
from shop import (
    alerts,
    begin_slow_run,
    create_mart,
    create_slow_mart,
    sell,
    sleepers,
    slow_query,
    track_sales,
    wait_for_revenue,
)

HEALTH = "SELECT state, last_error FROM late_arrival.marts WHERE mart = 'slow'::regclass"
ALERT = ("slow", 'mart "slow" is failing: its owner can read why in late_arrival.marts')
# A function that goes on sleeping whoever cancels it.
STUBBORN = """
    CREATE OR REPLACE FUNCTION slow_nap(seconds int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
      LOOP
        BEGIN
          PERFORM pg_sleep(seconds);
          RETURN seconds;
        EXCEPTION WHEN query_canceled THEN NULL;
        END;
      END LOOP;
    END $$"""


def failure_of(db):
    """Wait for the slow mart to be failing, and return its error."""
    [error] = wait_until(
        lambda: [error for state, error in db.sql(HEALTH) if state == "failing"], "a failure"
    )
    assert alerts(db, "failing") == [ALERT]
    return error


@pytest.mark.parametrize(
    ("setting", "timeout"), [("1h", "300 ms"), ("300ms", None)], ids=["of mart", "of setting"]
)
def test_a_run_past_its_limit_fails_and_is_tried_again(make_cluster, setting, timeout):
    db = make_cluster({"late_arrival.run_timeout": setting}).create_database("shop")
    create_slow_mart(db, timeout=timeout)
    db.sql("INSERT INTO slow_sales VALUES ('2024-03-01', 1)")
    assert "cancelled at its time limit of 300 ms" in failure_of(db)
    db.sql(
        "SELECT late_arrival.create_mart('slow', %s, every => '0', timeout => '0')", [slow_query()]
    )
    wait_for_revenue(db, 1, "slow")
    assert db.sql(HEALTH) == [("ok", None)]


def test_a_timeout_of_zero_overrides_the_setting_and_runs_by_hand_have_none(make_cluster):
    db = make_cluster({"late_arrival.run_timeout": "900ms"}).create_database("shop")
    create_slow_mart(db, timeout="0")
    create_slow_mart(db, "manual")
    db.sql("INSERT INTO slow_sales VALUES ('2024-03-01', 1)")
    db.sql(
        "INSERT INTO manual_sales VALUES ('2024-03-01', 1); SELECT late_arrival.reconcile('manual')"
    )
    wait_for_revenue(db, 1, "slow")
    assert db.sql("SELECT revenue FROM manual") == [(1,)]
    assert alerts(db, "failing") == []


def test_a_run_that_ignores_its_limit_is_terminated(db):
    create_slow_mart(db, timeout="1s")
    db.sql(STUBBORN)
    db.sql("INSERT INTO slow_sales VALUES ('2024-03-01', 3600)")
    assert "did not finish" in failure_of(db)


def test_a_pull_past_the_limit_fails(make_cluster):
    db = make_cluster({"late_arrival.run_timeout": "200ms"}).create_database("shop")
    db.sql("""
        CREATE VIEW origin AS SELECT 1 AS id, now() AS at FROM pg_sleep(3600);
        CREATE TABLE copied (id int PRIMARY KEY, at timestamptz);
        SELECT late_arrival.create_feed('copy', 'origin', 'copied', 'at', every => '1 s')""")
    db.wait_for("SELECT last_error LIKE '%time limit of 200 ms%' FROM late_arrival.watermarks")
    assert [table for table, _ in alerts(db, "failing")] == ["copied"]


@pytest.mark.parametrize("end", ["terminated", "killed", "power cut"])
def test_a_run_that_dies_is_a_failure_and_is_backed_off(make_cluster, end):
    # The record of the attempt must reach the disk all the same.
    cluster = make_cluster({"synchronous_commit": "off", "wal_writer_delay": "10s"})
    db = cluster.create_database("shop")
    create_slow_mart(db)
    track_sales(db)
    create_mart(db)
    pid = begin_slow_run(db)
    if end == "terminated":
        db.sql("SELECT pg_terminate_backend(%s)", [pid])
    elif end == "killed":
        cluster.crash(pid)
    else:
        cluster.restart(mode="immediate")

    assert "did not finish" in failure_of(db)
    assert db.value("""
        SELECT retry_at - raised_at FROM late_arrival_internal.consumer, late_arrival.alerts
        WHERE failures = 1 AND kind = 'failing'""") > timedelta(seconds=9)
    sell(db, 1)
    wait_for_revenue(db, 1)


def test_state_and_last_error_agree_while_a_failure_is_recorded(db):
    create_slow_mart(db)
    pid = begin_slow_run(db)
    with db.connect() as reader:
        reader.execute(f"BEGIN; DECLARE health CURSOR FOR {HEALTH}")
        db.sql("SELECT pg_terminate_backend(%s)", [pid])
        failure_of(db)
        assert reader.execute("FETCH health").fetchall() == [("ok", None)]


def test_a_cancelled_run_is_a_failure(db):
    create_slow_mart(db)
    db.sql("SELECT pg_cancel_backend(%s)", [begin_slow_run(db)])
    assert "canceling statement" in failure_of(db)


@pytest.mark.parametrize("interruption", ["restart", "copy of the database"])
def test_an_orderly_stop_is_no_failure(cluster, db, interruption):
    create_slow_mart(db)
    pid = begin_slow_run(db)
    if interruption == "restart":
        cluster.restart()
    else:
        cluster.postgres.sql(f"CREATE DATABASE copy TEMPLATE {db.name}")
    wait_until(lambda: sleepers(db) not in ([], [pid]), "the run to begin again")
    assert db.sql(HEALTH) == [("ok", None)]
    assert alerts(db, "failing") == []


STOPS = {
    "off the schedule": f"SELECT late_arrival.create_mart('slow', '{slow_query()}', every => NULL)",
    "new query": "SELECT late_arrival.create_mart('slow',"
    " 'SELECT sold_on, sum(amount) AS revenue FROM slow_sales GROUP BY 1')",
    "drop_mart": "SELECT late_arrival.drop_mart('slow', keep_table => true)",
    "DROP TABLE": "DROP TABLE slow",
    "DROP SCHEMA": "DROP SCHEMA analyst CASCADE",
}


@pytest.mark.parametrize(
    ("stop", "slots", "is_stubborn"),
    [(stop, 8, False) for stop in STOPS] + [("drop_mart", 8, True), ("off the schedule", 2, False)],
)
def test_the_owner_need_not_wait_for_a_slow_run(make_cluster, stop, slots, is_stubborn):
    cluster = make_cluster({"max_worker_processes": slots, "max_logical_replication_workers": 0})
    db = cluster.create_database("shop")
    analyst = db.as_user(cluster.create_role("analyst"))
    db.sql("CREATE SCHEMA analyst AUTHORIZATION analyst")
    create_slow_mart(analyst)
    if is_stubborn:
        analyst.sql(STUBBORN)
    analyst.sql("INSERT INTO slow_sales VALUES ('2024-03-01', 3600)")
    wait_until(lambda: sleepers(db), "the run")
    analyst.sql(f"SET statement_timeout = '30s'; {STOPS[stop]}")

    track_sales(db)
    create_mart(db)
    sell(db, 1)
    wait_for_revenue(db, 1)
    assert sleepers(db) == []
    assert alerts(db, "failing") == []


def test_a_stranger_cannot_stop_a_run(cluster, db):
    create_slow_mart(db)
    stranger = db.as_user(cluster.create_role("stranger"))
    pid = begin_slow_run(db)
    for stop in ("off the schedule", "drop_mart", "DROP TABLE"):
        with pytest.raises(Exception, match="must be owner"):
            stranger.sql(STOPS[stop])
    assert sleepers(db) == [pid]


@pytest.mark.skipif(
    "LATE_ARRIVAL_NEW_STAGE" not in os.environ,
    reason="set NEW_PG_CONFIG to the pg_config of PostgreSQL 17 or later",
)
def test_transaction_timeout_does_not_end_a_run(make_cluster):
    cluster = make_cluster(stage=Path(os.environ["LATE_ARRIVAL_NEW_STAGE"]))
    db = cluster.create_database("shop")
    if int(db.value("SHOW server_version_num")) < 170000:
        pytest.skip("transaction_timeout came with PostgreSQL 17")
    create_slow_mart(db)
    with db.connect() as connection:
        connection.execute("SET transaction_timeout = 0")
        connection.execute("ALTER SYSTEM SET transaction_timeout = '1s'")
        connection.execute("SELECT pg_reload_conf()")
        connection.execute("INSERT INTO slow_sales VALUES ('2024-03-01', 3)")
        wait_until(lambda: connection.execute("TABLE slow").fetchall(), "the run")
    assert "transaction timeout" not in cluster.log()
