"""The touched set: the dates written lately, which shared memory holds for the scheduler.

A table's entries are removed when a run of one of its marts starts.
"""

from contextlib import contextmanager

from cluster import wait_until
from shop import create_mart, paused_run, runs_paused, sell, track_sales, wait_for_revenue

# A run may find a sale in the journal before its writer has added it to the set. The entry then
# stays until the next run, so the sale that worker_busy makes is left out here.
TOUCHED = """SELECT business_date::text, row_count FROM late_arrival.touched
             WHERE source = 'sales'::regclass AND business_date IS DISTINCT FROM '2023-01-01'
             ORDER BY 1"""


def open_shop(cluster, name):
    db = cluster.create_database(name)
    track_sales(db)
    create_mart(db)
    return db


@contextmanager
def worker_busy(db):
    """Keep a run of the mart paused, on a sale of 0, so that no other run can start."""
    with runs_paused(db):
        sell(db, 0, "2023-01-01")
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
    hog = cluster.create_database("hog")
    track_sales(hog)
    create_mart(hog, every="1 hour")
    track_sales(db, "refunds")
    create_mart(db, "refunded", "SELECT sold_on, sum(amount) AS revenue FROM refunds GROUP BY 1")

    # The hourly mart leaves its source's entries in the set, so the other writes get none.
    def fill_the_set():
        hog.sql("INSERT INTO sales SELECT date '2024-01-01' + n, 1 FROM generate_series(1, 4) n")
        return hog.value("SELECT count(*) FROM late_arrival.touched") == 4

    wait_until(fill_the_set, "the set to fill")
    db.sql("INSERT INTO sales SELECT date '2024-01-01' + n, 1 FROM generate_series(1, 100) n")
    db.sql("INSERT INTO refunds VALUES ('2024-03-01', 3)")
    sell(neighbour, 7)
    wait_for_revenue(neighbour, 7)
    wait_for_revenue(db, 100)
    wait_for_revenue(db, 3, "refunded")
    assert db.value("SELECT count(*) FROM late_arrival.pending") == 0
    db.wait_for("SELECT count(*) FROM late_arrival.touched", 0)
