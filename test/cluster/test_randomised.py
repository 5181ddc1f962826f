"""Writers, reconcilers, several workers and crashes at once, checked against plain SQL each round.

LATE_ARRIVAL_SEED chooses the seed. The test goes on until it has played LATE_ARRIVAL_ROUNDS rounds,
committed changes to LATE_ARRIVAL_ROWS rows, and come through LATE_ARRIVAL_CRASHES crashes:

    LATE_ARRIVAL_ROWS=1000000 LATE_ARRIVAL_CRASHES=100 scripts/test cluster -k randomised
"""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

import pytest

import shortcuts
from acting import Round
from actors import CAST
from cluster import Cluster
from tally import Tally
from warehouse import Warehouse
from warehouse_marts import ALL_MARTS, MARTS

SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
# Fewer rounds than these need not cover everything.
USUAL_ROUNDS = 6
ROUNDS = int(os.environ.get("LATE_ARRIVAL_ROUNDS", USUAL_ROUNDS))
ROWS = int(os.environ.get("LATE_ARRIVAL_ROWS", "0"))
CRASHES = int(os.environ.get("LATE_ARRIVAL_CRASHES", "0"))
# Each check replays all of history, so a long run starts afresh now and then.
ROUNDS_PER_CLUSTER = 6

SETTINGS = {
    "max_worker_processes": 16,
    "max_prepared_transactions": 10,
    "deadlock_timeout": "300ms",
    "statement_timeout": "60s",
    # Tidying and overflow must happen among the writes.
    "late_arrival.sweep_interval": 1,
    "late_arrival.max_touched": 64,
    # The worker has no client to tell of a shortcut that failed.
    "log_min_messages": "debug1",
}

COVERAGE: dict[str, Iterable[str]] = {
    "steps": [kind.__name__ for kind in CAST],
    "rows committed": ["on_time", "late", "backfill", "undated", "updated", "deleted"],
    "methods": ["delta", "mixed", "rebuild"],
    "runs of the worker": ["delta"],
    "shortcuts of runs": shortcuts.ALL,
    "shortcuts of live": shortcuts.OF_LIVE,
    "failed shortcuts": ["division by zero"],
    "alerts": ["held", "failing"],
    "workers": ["seen running at once", "terminated"],
    "condensing": ["marks with copies"],
    "VACUUM FULL": ["sources", "marts", "own tables"],
}


def play_rounds(cluster: Cluster, rounds: int, tally: Tally) -> None:
    warehouse = Warehouse(cluster, ALL_MARTS, tally)
    for _ in range(rounds):
        number = tally["operations"]["rounds"]
        print(f"seed {SEED}, round {number}")
        tally.add_each("steps", Round(warehouse, SEED, number).play(CAST).elements())
        warehouse.settle()
        warehouse.check()
        tally.add("operations", "rounds")

    for kind, rows in warehouse.db.sql("SELECT class, count(*) FROM ledger GROUP BY 1"):
        tally.add("rows committed", kind, rows)
    for method, runs in warehouse.db.sql(
        "SELECT method, count(*) FROM late_arrival.runs"
        " WHERE reason = 'background worker' GROUP BY 1"
    ):
        tally.add("runs of the worker", method, runs)
    for kind, alerts in warehouse.db.sql(
        "SELECT kind, count(*) FROM late_arrival.alerts GROUP BY 1"
    ):
        tally.add("alerts", kind, alerts)
    tally.add_each("failed shortcuts", shortcuts.failures_in(cluster.log()))
    # Only the mart "fragile" divides by something that can be zero.
    assert set(tally["failed shortcuts"]) <= {"division by zero"}


def rounds_to_play(tally: Tally) -> int:
    """How many more rounds are due on a new cluster."""
    played = tally["operations"]["rounds"]
    if played < ROUNDS:
        return min(ROUNDS - played, ROUNDS_PER_CLUSTER)
    is_short = tally["rows committed"].total() < ROWS or tally["operations"]["crashes"] < CRASHES
    # What the actors meet depends on how they interleave, so an unlucky run gets two more tries.
    is_unlucky = USUAL_ROUNDS <= played < 3 * USUAL_ROUNDS and tally.lacks(COVERAGE)
    return ROUNDS_PER_CLUSTER if is_short or is_unlucky else 0


def test_marts_audit_and_counts_survive_anything(capsys: pytest.CaptureFixture[str]) -> None:
    tally = Tally()
    while rounds := rounds_to_play(tally):
        with Cluster(SETTINGS) as cluster:
            try:
                play_rounds(cluster, rounds, tally)
            except Exception:
                print(re.sub(r"(?m)^.* DEBUG: .*\n", "", cluster.log()))
                raise
    tally.add("operations", "rows committed", tally["rows committed"].total())
    with capsys.disabled():
        print(f"\nseed {SEED}{tally}")

    assert tally["shortcuts of runs"]["posted to groups"] > 0
    if ROUNDS >= USUAL_ROUNDS:
        assert not tally.lacks(COVERAGE)


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        ("INSERT INTO sales VALUES (0, '2024-02-10', '2024-03-01', 1, 5)", "daily differs"),
        ("UPDATE sales SET arrived_on = NULL WHERE id = 1", "class counts differ"),
    ],
    ids=["stale mart", "lost count"],
)
def test_the_oracle_notices_a_dropped_mark(cluster: Cluster, write: str, complaint: str) -> None:
    warehouse = Warehouse(cluster, (replace(MARTS[0], every=None),))
    warehouse.check()
    warehouse.db.sql(f"""
        {write};
        DELETE FROM late_arrival_internal.journal WHERE xmin = pg_current_xact_id()::xid""")
    warehouse.db.sql("SELECT late_arrival.reconcile()")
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
