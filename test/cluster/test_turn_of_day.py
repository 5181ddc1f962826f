"""Marts that are bounded by current_date, on a server whose clock is put forward."""

from collections.abc import Callable
from pathlib import Path

import psycopg
import pytest

import oracle
from cluster import Cluster, Database

# Written for any day, so that the tests can say what they expect by the age of a date.
SALES = """
CREATE TABLE sales (sold_on date, sold_at timestamptz, amount int);
INSERT INTO sales SELECT current_date - i, current_date - i + time '10:00', 1
FROM generate_series(-5, 40) i;
SELECT late_arrival.track('sales', 'sold_on');
"""
RECENT = "SELECT sold_on, sum(amount) FROM sales WHERE sold_on > current_date - 30 GROUP BY 1"

PassDays = Callable[[int], None]


@pytest.fixture
def pass_days(cluster: Cluster, monkeypatch: pytest.MonkeyPatch) -> PassDays:
    """Restarts the server with a clock that is so many days ahead of the real one."""
    [library] = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")

    def restart(days: int) -> None:
        cluster.stop()
        with monkeypatch.context() as patch:
            patch.setenv("LD_PRELOAD", str(library))
            patch.setenv("FAKETIME", f"{days:+}d")
            patch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            patch.setenv("FAKETIME_DISABLE_SHM", "1")
            cluster.start()

    return restart


def create(db: Database, name: str, query: str, options: str = "every => NULL") -> None:
    db.sql(f"SELECT late_arrival.create_mart(%s, %s, {options})", [name, query])


def assert_equals_query(db: Database, relation: str, query: str) -> None:
    with db.connect() as connection:
        assert not oracle.difference(connection, query, f"SELECT * FROM {relation}")


def test_rows_age_out_without_a_restatement_or_a_hold(db: Database, pass_days: PassDays) -> None:
    db.sql(SALES)
    create(db, "recent", RECENT, "every => NULL, horizon => 7")
    create(db, "total", "SELECT sum(sum) FROM recent")
    # Both are held, and the first is about to age out.
    db.sql(
        "INSERT INTO sales (sold_on, amount) VALUES (current_date - 29, 5), (current_date - 9, 5)"
    )
    assert db.value("SELECT held FROM late_arrival.reconcile('recent')") == 2

    pass_days(3)
    assert db.value("SELECT count(*) FROM late_arrival.pending WHERE mart = 'recent'::regclass") > 0
    assert not db.sql("SELECT * FROM late_arrival.verify('recent')")
    assert_equals_query(db, "late_arrival.live(NULL::recent)", RECENT)
    assert db.sql("SELECT inserted, updated, deleted FROM late_arrival.reconcile('total')") == [
        (0, 0, 3),
        (0, 1, 0),
    ]

    assert db.value("SELECT current_date - min(sold_on) FROM recent") == 29
    assert db.value("TABLE total") == 32
    assert db.sql("SELECT current_date - business_date FROM late_arrival.held") == [(12,)]
    assert not db.sql("SELECT * FROM late_arrival.audit WHERE mart = 'recent'::regclass")
    assert db.value("SELECT method FROM late_arrival.reconcile('recent')") == "none"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sold_on, sum(amount) FROM sales"
        " WHERE sold_on BETWEEN current_date - 7 AND current_date GROUP BY 1",
        "SELECT sold_on, sum(amount) FROM sales WHERE current_date - 1 = sold_on GROUP BY 1",
        "SELECT sold_at::date AS day, sum(amount) FROM sales"
        " WHERE sold_at >= current_date - interval '1 month' GROUP BY 1",
        "SELECT * FROM (SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on) FROM sales"
        " GROUP BY 1) s WHERE sold_on >= date_trunc('week', current_date - 14)",
    ],
)
def test_bounds_are_followed(db: Database, pass_days: PassDays, query: str) -> None:
    db.sql(SALES)
    create(db, "bounded", query)
    for days in (1, 9):
        pass_days(days)
        db.sql("""INSERT INTO sales SELECT current_date - i, current_date - i, 2
                  FROM unnest('{1,7,8}'::int[]) i""")
        db.sql("SELECT late_arrival.reconcile('bounded')")
        assert_equals_query(db, "bounded", query)


def test_the_worker_follows_the_day_without_a_write(
    cluster: Cluster, db: Database, pass_days: PassDays
) -> None:
    # libfaketime does not change the clock of background workers. So the mart is made two days in
    # the past, with no workers, and the server then restarts in the present.
    cluster.restart({"max_worker_processes": 0})
    today = db.value("SELECT current_date")
    pass_days(-2)
    db.sql(SALES)
    create(db, "recent", RECENT, "every => '0'")
    assert db.value("SELECT %s - min(sold_on) FROM recent", [today]) > 29
    cluster.restart({"max_worker_processes": 8})
    db.wait_for("SELECT current_date - min(sold_on) FROM recent", 29)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT amount, count(*) FROM sales WHERE sold_on > current_date - 30 GROUP BY 1",
        "SELECT sold_on, count(*) FROM sales WHERE sold_at > current_date - 30 GROUP BY 1",
        "SELECT date_trunc('month', sold_on) AS month, count(*) FROM sales"
        " WHERE sold_on > current_date - 30 GROUP BY 1",
        "SELECT sold_on, sum(count(*)) OVER (ORDER BY sold_on) FROM sales"
        " WHERE sold_on > current_date - 30 GROUP BY 1",
        "SELECT sold_on, count(*) FROM sales"
        " WHERE sold_on > current_date - 30 OR amount > 1 GROUP BY 1",
    ],
)
def test_a_bound_that_would_change_other_figures_is_refused(db: Database, query: str) -> None:
    db.sql(SALES)
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="cannot depend on the clock"):
        create(db, "bounded", query)
