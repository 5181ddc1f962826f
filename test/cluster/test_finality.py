"""The month-end example, and alerts as a listener gets them."""

import json
from pathlib import Path

import shop
from cluster import Cluster, Database

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_month_end_example(cluster: Cluster) -> None:
    cluster.database("postgres").sql("CREATE DATABASE example")
    output = cluster.database("example").psql((EXAMPLES / "month_end.sql").read_text())
    assert [line for line in output.splitlines() if "|" in line] == [
        "2024-03-01|final",
        "2024-04-01|provisional",
        # After the late batch.
        "2024-03-01|31000.00",
        "2024-04-01|4090.00",
        '2024-03-01|{"revenue": 31000.00}|{"revenue": 31750.00}|{"revenue": 750.00}',
        "held|2024-03-01|2",
        "control_total|2024-03-01|2",
        # After the release.
        "2024-03-01|31750.00",
        "2024-04-01|4090.00",
        # As signed.
        "2024-03-01|31000.00",
        "2024-04-01|4000.00",
        'two invoices found|{"revenue": 750.00}|late|invoices|2',
    ]


def test_a_hold_by_the_worker_is_announced(db: Database) -> None:
    shop.track_sales(db)
    shop.sell(db, 10)
    shop.create_mart(db)
    db.sql("SELECT late_arrival.close_period('daily', '2024-03-31')")
    with db.connect() as listener:
        listener.execute("LISTEN late_arrival")
        shop.sell(db, 5)
        [notice] = listener.notifies(timeout=30, stop_after=1)

    assert json.loads(notice.payload) == {
        "alert_id": db.value("SELECT alert_id FROM late_arrival.alerts"),
        "kind": "held",
        "relation": "public.daily",
    }
    assert db.value("SELECT revenue FROM daily") == 10
