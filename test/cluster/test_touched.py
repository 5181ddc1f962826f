"""The shared-memory set. A worker empties it, so these tests keep the worker busy."""

from contextlib import contextmanager

from shop import create_mart, paused_run, runs_paused, sell, track_sales, wait_for_revenue

TOUCHED = """SELECT business_date::text, row_count FROM late_arrival.touched
             WHERE source = 'sales'::regclass ORDER BY 1"""


def open_shop(cluster, name):
    db = cluster.create_database(name)
    track_sales(db)
    create_mart(db)
    return db


@contextmanager
def worker_busy(db):
    track_sales(db, "other")
    create_mart(db, "slow", "SELECT sold_on, count(*) FROM other GROUP BY 1")
    with runs_paused(db, "slow"):
        db.sql("INSERT INTO other VALUES ('2024-01-01', 1)")
        paused_run(db)
        yield


def test_the_set_has_committed_dates_until_the_worker_looks(cluster):
    db, neighbour = open_shop(cluster, "one"), open_shop(cluster, "two")
    with worker_busy(db), db.connect() as writer:
        writer.execute("BEGIN; INSERT INTO sales VALUES ('2024-03-09', 1000); ROLLBACK")
        writer.execute("""
            BEGIN;
            INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-01', 1), (NULL, 1);
            SAVEPOINT undone;
            INSERT INTO sales VALUES ('2024-03-08', 1000);
            ROLLBACK TO undone""")
        assert db.sql(TOUCHED) == []
        writer.execute("COMMIT")
        sell(db, 1, "2024-03-01")
        sell(db, 1, "2024-03-02")
        assert db.sql(TOUCHED) == [("2024-03-01", 3), ("2024-03-02", 1), (None, 1)]
        assert neighbour.sql(TOUCHED) == []
    wait_for_revenue(db, 5)
    assert db.sql(TOUCHED) == []


def test_overflow_loses_nothing_in_any_database(make_cluster):
    cluster = make_cluster({"late_arrival.max_touched": 4, "late_arrival.sweep_interval": "1d"})
    db, neighbour = open_shop(cluster, "one"), open_shop(cluster, "two")
    track_sales(db, "refunds")
    create_mart(db, "refunded", "SELECT sold_on, sum(amount) AS revenue FROM refunds GROUP BY 1")
    with worker_busy(db):
        db.sql("INSERT INTO sales SELECT date '2024-01-01' + n, 1 FROM generate_series(1, 100) n")
        assert db.value("SELECT count(*) FROM late_arrival.touched") == 4

        # Neither of these gets an entry.
        db.sql("INSERT INTO refunds VALUES ('2024-03-01', 3)")
        sell(neighbour, 7)
        assert db.value("SELECT count(*) FROM late_arrival.touched") == 4
        wait_for_revenue(neighbour, 7)
    wait_for_revenue(db, 100)
    wait_for_revenue(db, 3, "refunded")
    assert db.value("SELECT count(*) FROM late_arrival.pending") == 0
    assert db.value("SELECT count(*) FROM late_arrival.touched") == 0
