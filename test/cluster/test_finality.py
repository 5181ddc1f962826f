"""The month-end example, and alerts as a listener gets them."""

import json
from pathlib import Path

import shop
from cluster import Cluster, Database

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_month_end_example(cluster: Cluster) -> None:
    cluster.database("postgres").sql("CREATE DATABASE example")
    output = cluster.database("example").psql((EXAMPLES / "month_end.sql").read_text())
    invoice = '{"amount": %s, "region": "%s", "issued_on": "2024-01-12", "invoice_id": %d}'
    signer = "month_end_controller"
    assert output.split()[-1] == "0", "verify_audit found a problem"
    assert [line for line in output.splitlines() if "|" in line] == [
        "2024-01-01|final",
        "2024-02-01|provisional",
        "2024-03-01|provisional",
        '2024-01-12|north|{"revenue": 5000.00}',
        '2024-01-12|south|{"revenue": 0.40}',
        f"2024-01-12|late|{invoice % ('0.40', 'south', 1002)}",
        f"2024-01-12|late|{invoice % ('5000.00', 'north', 1001)}",
        "revenue_daily|1",
        "revenue_monthly|1",
        # As reported: 1,000 a day, with 5,000 released and -750 carried forward.
        "2024-01-01|36000.00",
        "2024-02-01|29000.00",
        "2024-03-01|30250.00",
        f"close||2024-01-31|{signer}|January signed off|",
        f'release|2024-01-01|2024-01-31|{signer}|invoice 1001 was missed|{{"revenue": 5000.00}}',
        f'waive|2024-01-01|2024-01-31|{signer}|below the threshold|{{"revenue": 0.40}}',
        f"close||2024-02-29|{signer}|February signed off|",
        f'carry_forward|2024-02-01|2024-02-29|{signer}|credit note 1003|{{"revenue": -750.00}}',
        f"close||2024-03-31|{signer}|Q1 signed off|",
        # January as signed, and its restatement.
        "2024-01-01|31000.00",
        "2024-01-01|5000.00",
        # The invoices, and what is reported, held and waived.
        "95250.40|95250.00|0|0.40",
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
