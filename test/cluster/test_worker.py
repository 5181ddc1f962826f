"""The background worker."""

import pytest

from cluster import wait_until
from shop import (
    DAILY,
    create_mart,
    paused_run,
    pending,
    runs_paused,
    sell,
    track_sales,
    wait_for_revenue,
)

WORKERS = """SELECT count(*) FROM pg_stat_activity
             WHERE backend_type IN ('late_arrival scheduler', 'late_arrival worker')"""


@pytest.fixture
def cluster(make_cluster):
    """The sweep never comes, so only a commit or a mart's schedule can cause a run."""
    return make_cluster({"late_arrival.sweep_interval": "1d"})


def test_each_commit_wakes_the_worker(db):
    track_sales(db)
    create_mart(db)
    for revenue in (1, 2, 3):
        sell(db, 1)
        wait_for_revenue(db, revenue)
    assert db.sql("SELECT change, impact FROM late_arrival.audit ORDER BY audit_id") == [
        (change, {"revenue": 1}) for change in ("insert", "update", "update")
    ]
    assert pending(db) == []


def test_more_databases_than_worker_slots_are_all_served(make_cluster):
    cluster = make_cluster({"max_worker_processes": 4, "late_arrival.sweep_interval": "1d"})
    cluster.create_database("plain", extension=False)
    databases = {amount: cluster.create_database(f"shop{amount}") for amount in range(1, 5)}
    for amount, db in databases.items():
        track_sales(db)
        create_mart(db)
        sell(db, amount)
    for amount, db in databases.items():
        wait_for_revenue(db, amount)
    assert "ERROR" not in cluster.log()


def test_a_mart_that_is_not_due_waits(db):
    track_sales(db)
    create_mart(db, "hourly", every="1 hour")
    create_mart(db, "by_hand", every=None)
    create_mart(db)
    for revenue in (1, 2):
        sell(db, 1)
        wait_for_revenue(db, revenue)
    assert pending(db, "hourly") == pending(db, "by_hand") == ["2024-03-01"]

    create_mart(db, "hourly", every="0")
    wait_for_revenue(db, 2, "hourly")
    assert db.sql("TABLE by_hand") == []


def test_a_mart_runs_when_it_falls_due_without_another_commit(db):
    track_sales(db)
    create_mart(db, every="1 second")
    for revenue in (1, 2):
        sell(db, 1)
        wait_for_revenue(db, revenue)
    assert pending(db) == []


def test_a_commit_during_a_run_gets_a_run_of_its_own(db):
    track_sales(db)
    create_mart(db)
    with runs_paused(db):
        sell(db, 1)
        paused_run(db)
        sell(db, 10)
    wait_for_revenue(db, 11)
    assert db.sql("SELECT after FROM late_arrival.audit ORDER BY audit_id") == [
        ({"revenue": 1},),
        ({"revenue": 11},),
    ]


def test_a_run_is_made_as_the_marts_owner(cluster):
    owner = cluster.create_role("analyst")
    db = cluster.create_database("shop", owner=owner).as_user(owner)
    track_sales(db)
    create_mart(db)
    db.sql("""
        CREATE TABLE witness (who text);
        CREATE FUNCTION testify() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
          INSERT INTO public.witness VALUES (current_user);
          RETURN NULL;
        END $$;
        CREATE TRIGGER testify AFTER INSERT ON daily FOR EACH ROW EXECUTE FUNCTION testify()""")
    sell(db.as_user("postgres"), 5)
    wait_for_revenue(db, 5)
    assert db.sql("TABLE witness") == [(owner,)]
    assert db.sql("SELECT DISTINCT run_by FROM late_arrival.runs") == [(owner,)]


def test_launcher_and_worker_show_in_pg_stat_activity(db):
    track_sales(db)
    create_mart(db)
    with runs_paused(db):
        sell(db, 1)
        pid = paused_run(db)
        assert db.sql(
            "SELECT backend_type, datname, state, query ~ 'daily' FROM pg_stat_activity"
            " WHERE pid = %s",
            [pid],
        ) == [("late_arrival worker", db.name, "active", True)]
        assert db.sql(
            "SELECT datname FROM pg_stat_activity WHERE backend_type = 'late_arrival launcher'"
        ) == [(None,)]


def test_a_failing_mart_backs_off_alerts_once_and_holds_up_no_other(db):
    track_sales(db)
    create_mart(db, "fragile", "SELECT sold_on, sum(100 / amount) AS revenue FROM sales GROUP BY 1")
    create_mart(db)
    health = "SELECT state, last_error FROM late_arrival.marts WHERE mart = 'fragile'::regclass"
    retry = "SELECT failures, retry_at FROM late_arrival_internal.consumer WHERE failures > 0"

    with db.connect() as listener:
        listener.execute("LISTEN late_arrival")
        sell(db, 0)
        [notification] = listener.notifies(timeout=30, stop_after=1)
    assert "fragile" in notification.payload
    [(state, error)] = db.sql(health)
    assert state == "failing"
    assert "division by zero" in error

    # Commits do not make it try again: it fails fewer times than the other mart runs.
    for revenue in range(1, 21):
        sell(db, 1)
        wait_for_revenue(db, revenue)
    wait_until(lambda: db.sql(retry)[0][0] >= 2, "a second attempt")
    assert db.sql(retry)[0][0] < 10
    assert db.sql("SELECT relation::text FROM late_arrival.alerts") == [("fragile",)]
    assert pending(db, "fragile") == ["2024-03-01"]

    db.sql("DELETE FROM sales WHERE amount = 0")
    wait_for_revenue(db, 2000, "fragile")
    assert db.sql(health) == [("ok", None)]


def test_the_log_names_a_failing_mart_as_it_is_now_called(cluster, db):
    track_sales(db)
    create_mart(db, "fragile", "SELECT sold_on, sum(100 / amount) AS revenue FROM sales GROUP BY 1")
    sell(db, 0)
    wait_until(lambda: 'could not reconcile mart "fragile"' in cluster.log(), "the first name")
    db.sql("ALTER TABLE fragile RENAME TO brittle")
    wait_until(lambda: 'could not reconcile mart "brittle"' in cluster.log(), "the new name")


def test_an_idle_database_is_not_read(cluster, db):
    busy = cluster.create_database("busy")
    for database in (db, busy):
        track_sales(database)
        create_mart(database)
    sell(db, 1)
    wait_for_revenue(db, 1)
    # A process reports its statistics at the latest when it exits.
    cluster.postgres.wait_for(
        f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{db.name}'", 0, timeout=120
    )
    scans = "SELECT relname, seq_scan, idx_scan FROM pg_stat_user_tables ORDER BY relid"
    before = db.sql(scans)

    for revenue in range(1, 11):
        sell(busy, 1)
        wait_for_revenue(busy, revenue)
    assert db.value(f"{WORKERS} AND datname = current_database()") == 0
    assert db.sql(scans) == before


@pytest.mark.parametrize("preload", [False, True])
def test_create_mart_says_when_no_worker_is_running(make_cluster, preload):
    db = make_cluster(preload=preload).create_database("shop")
    track_sales(db)
    notices = []
    with db.connect() as connection:
        connection.add_notice_handler(
            lambda notice: notices.append(f"{notice.message_primary} {notice.message_hint}")
        )
        connection.execute("SELECT late_arrival.create_mart('daily', %s)", [DAILY])
    assert ["shared_preload_libraries" in notice for notice in notices] == (
        [] if preload else [True]
    )


def test_the_worker_finds_what_was_written_without_preloading(make_cluster):
    cluster = make_cluster(preload=False)
    db = cluster.create_database("shop")
    track_sales(db)
    create_mart(db)
    sell(db, 7)
    assert db.value(WORKERS) == 0
    assert db.sql("TABLE late_arrival.touched") == []
    assert pending(db) == ["2024-03-01"]
    cluster.restart({"shared_preload_libraries": "late_arrival"})
    wait_for_revenue(db, 7)
