"""pg_upgrade to a later major version. NEW_PG_CONFIG names the server to upgrade to."""

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path

import pytest
from psycopg import errors

import shop
from cluster import Cluster, Database

pytestmark = pytest.mark.skipif(
    "LATE_ARRIVAL_NEW_STAGE" not in os.environ,
    reason="set NEW_PG_CONFIG to the pg_config of a later server to test pg_upgrade",
)

MONTHLY = """SELECT date_trunc('month', sold_on::timestamp)::date AS month, sum(revenue) AS revenue
             FROM daily GROUP BY 1"""


def history(db: Database) -> dict[str, list[tuple[str]]]:
    views = ("sources", "arrival_stats", "late_rows", "pending", "held", "runs", "audit")
    return {view: db.sql(f"SELECT v::text FROM late_arrival.{view} v ORDER BY 1") for view in views}


def server_version(db: Database) -> int:
    return int(db.value("SHOW server_version_num"))


def test_an_upgrade_keeps_pending_dates_holds_the_audit_and_tracking(
    make_cluster: Callable[..., Cluster], cluster: Cluster, db: Database
) -> None:
    # The upgrade renumbers types and functions, and must keep this gap in the column numbers.
    db.sql("""
        CREATE TABLE sales (unused text, sold_on date, amount integer) PARTITION BY RANGE (sold_on);
        ALTER TABLE sales DROP COLUMN unused;
        CREATE TABLE sales_early PARTITION OF sales FOR VALUES FROM (MINVALUE) TO ('2024-03-01');
        CREATE TABLE sales_other PARTITION OF sales DEFAULT;
        SELECT late_arrival.track('sales', 'sold_on');
        INSERT INTO sales VALUES ('2024-02-10', 100), ('2024-03-01', 10)""")
    shop.create_mart(db, every=None)
    shop.create_mart(db, "monthly", MONTHLY, every=None)
    db.sql("SELECT late_arrival.close_period('daily', '2024-02-29', 'signed off')")
    shop.sell(db, 1)
    shop.sell(db, 50, "2024-02-10")
    db.sql("SELECT late_arrival.reconcile()")
    shop.sell(db, 2)
    before, old_version = history(db), server_version(db)
    assert all(before.values())
    digest = db.value("SELECT late_arrival.audit_digest('daily')")
    assert "2024-03-01" in shop.pending(db)

    # PostgreSQL 15.20 gives every column the option pg_attver. Servers that were released before
    # it, such as 18.6, refuse that option, so remove it.
    db.sql("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text LIKE '%pg_attver=%'")
    new = make_cluster(stage=Path(os.environ["LATE_ARRIVAL_NEW_STAGE"]))
    new.upgrade_from(cluster)
    db = new.database(db.name)
    assert server_version(db) // 10000 > old_version // 10000
    assert history(db) == before
    assert db.sql("SELECT state FROM late_arrival.marts") == [("ok",), ("ok",)]

    shop.sell(db, 4, "2024-03-02")
    db.sql("SELECT late_arrival.reconcile()")
    assert db.sql("SELECT month, revenue FROM monthly ORDER BY 1") == [
        (date(2024, 2, 1), 100),
        (date(2024, 3, 1), 17),
    ]
    assert db.sql("""SELECT impact FROM late_arrival.audit
                     WHERE mart_name = 'daily' AND business_date = '2024-03-01'
                     ORDER BY audit_id""") == [({"revenue": 1},), ({"revenue": 2},)]
    assert db.sql("SELECT impact FROM late_arrival.held") == [({"revenue": 50},)]
    assert db.sql("SELECT * FROM late_arrival.verify_audit('daily', %s)", [digest]) == []
    with pytest.raises(errors.Error, match="daily"):
        db.sql("DELETE FROM daily")

    shop.create_mart(db, every="0")
    shop.sell(db, 8)
    shop.wait_for_revenue(db, 125)
