"""A run that is cut short leaves the old figures, no audit, and its dates pending."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from shop import create_mart, paused_run, pending, runs_paused, sell, track_sales, wait_for_revenue

AUDIT = "SELECT before, after FROM late_arrival.audit"
ONE_RESTATEMENT = [({"revenue": 1}, {"revenue": 11})]


def crash(cluster, pid):
    cluster.crash(pid)


def terminate(cluster, pid):
    assert cluster.postgres.value("SELECT pg_terminate_backend(%s, 30000)", [pid])


def cancel(cluster, pid):
    assert cluster.postgres.value("SELECT pg_cancel_backend(%s)", [pid])


@pytest.mark.parametrize("interrupt", [crash, terminate, cancel])
def test_an_interrupted_run_changes_nothing(cluster, db, interrupt):
    track_sales(db)
    sell(db, 1)
    create_mart(db, every=None)
    sell(db, 10)
    with ThreadPoolExecutor() as pool, runs_paused(db):
        run = pool.submit(db.sql, "SELECT late_arrival.reconcile('daily')")
        interrupt(cluster, paused_run(db))
        with pytest.raises(psycopg.OperationalError):
            run.result(timeout=30)

    assert db.value("SELECT revenue FROM daily") == 1
    assert db.sql(AUDIT) == []
    assert db.value("SELECT count(*) FROM late_arrival.runs") == 1
    assert pending(db) == ["2024-03-01"]

    assert db.value("SELECT updated FROM late_arrival.reconcile('daily')") == 1
    assert db.sql(AUDIT) == ONE_RESTATEMENT


@pytest.mark.parametrize("interrupt", [crash, terminate, cancel])
def test_the_worker_repeats_its_interrupted_run(cluster, db, interrupt):
    track_sales(db)
    sell(db, 1)
    create_mart(db)
    with runs_paused(db):
        sell(db, 10)
        interrupt(cluster, paused_run(db))
    wait_for_revenue(db, 11)
    assert db.sql(AUDIT) == ONE_RESTATEMENT
    assert pending(db) == []
    assert db.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 2


def test_a_crash_keeps_committed_marks_and_drops_open_ones(cluster, db):
    track_sales(db)
    create_mart(db, every=None)
    sell(db, 1)
    with db.connect() as writer:
        writer.execute("BEGIN; INSERT INTO sales VALUES ('2024-03-02', 10)")
        sell(db, 100, "2024-03-03")
        cluster.crash(writer.info.backend_pid)
        writer.close()
    assert pending(db) == ["2024-03-01", "2024-03-03"]
    assert db.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 2
