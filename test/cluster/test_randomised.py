"""Writers, reconcilers, the worker and crashes at once, checked against plain SQL each round.

For a long run: LATE_ARRIVAL_SEED=7 LATE_ARRIVAL_ROUNDS=200 scripts/test cluster -k randomised
"""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import pytest

from actors import CAST, Round
from cluster import Cluster
from warehouse import MARTS, SIGNED, Warehouse

SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", "4"))

SETTINGS = {
    "max_prepared_transactions": 10,
    "deadlock_timeout": "300ms",
    "statement_timeout": "60s",
    # Tidying and overflow must happen among the writes.
    "late_arrival.sweep_interval": 1,
    "late_arrival.max_touched": 64,
}


def test_marts_audit_and_counts_survive_anything(make_cluster: Callable[..., Cluster]) -> None:
    warehouse = Warehouse(make_cluster(SETTINGS), (*MARTS, SIGNED))
    completed: Counter[str] = Counter()
    for number in range(ROUNDS):
        print(f"seed {SEED}, round {number}")
        completed += Round(warehouse, SEED, number).play(CAST)
        warehouse.settle()
        warehouse.check()

    print(f"steps completed: {dict(completed)}")
    assert set(completed) == {kind.__name__ for kind in CAST if kind.period <= ROUNDS}
    assert warehouse.db.value(
        "SELECT count(*) > 0 FROM late_arrival.runs WHERE reason = 'background worker'"
    )
    assert warehouse.db.value("SELECT count(*) > 0 FROM late_arrival.alerts WHERE kind = 'held'")
    print(f"compared with a rebuild: {dict(Counter(warehouse.methods_compared))}")
    assert {"delta", "mixed"} & set(warehouse.methods_compared)
    committed = warehouse.db.sql("SELECT DISTINCT method FROM late_arrival.runs")
    assert {("delta",), ("mixed",), ("rebuild",)} <= set(committed)


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        ("INSERT INTO sales VALUES (0, '2024-02-10', '2024-03-01', 1, 5)", "daily differs"),
        ("UPDATE sales SET amount = amount WHERE id = 1", "class counts differ"),
    ],
    ids=["stale mart", "lost count"],
)
def test_the_oracle_notices_a_dropped_mark(cluster: Cluster, write: str, complaint: str) -> None:
    warehouse = Warehouse(cluster, (replace(MARTS[0], every=None),))
    warehouse.check()
    warehouse.db.sql(f"""
        {write};
        DELETE FROM late_arrival_internal.journal WHERE xmin = pg_current_xact_id()::xid""")
    warehouse.settle()
    with pytest.raises(AssertionError, match=complaint):
        warehouse.check()


def test_the_oracle_notices_a_dropped_audit_row(cluster: Cluster) -> None:
    warehouse = Warehouse(cluster, (replace(MARTS[0], every=None),))
    warehouse.db.sql("DELETE FROM sales WHERE id = 1")
    warehouse.settle()
    warehouse.check()
    warehouse.db.sql("""
        ALTER TABLE late_arrival_internal.restatement DISABLE TRIGGER append_only;
        DELETE FROM late_arrival_internal.restatement""")
    with pytest.raises(AssertionError, match="audit does not reproduce daily"):
        warehouse.check()
