"""A run that takes long shows its progress, and can be stopped without harm."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from psycopg import errors

from cluster import Database

# Whoever holds advisory lock 1 stops a run in its query, and lock 2 in its MERGE.
GATES = {"computing": 1, "writing": 2}
SCHEMA = """
CREATE TABLE sales (sold_on date, amount int);
CREATE FUNCTION gated(amount int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
  'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN amount; END';
CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN PERFORM pg_advisory_xact_lock_shared(2); RETURN NULL; END';
INSERT INTO sales VALUES ('2024-03-12', 10);
SELECT late_arrival.track('sales', 'sold_on');
SELECT late_arrival.create_mart(
  'daily', 'SELECT sold_on, sum(gated(amount)) AS revenue FROM sales GROUP BY 1', every => NULL);
CREATE TRIGGER gate AFTER UPDATE ON daily FOR EACH ROW EXECUTE FUNCTION gate();
INSERT INTO sales VALUES ('2024-03-12', 5);
"""


def assert_nothing_happened_and_a_retry_works(db: Database) -> None:
    assert db.sql("TABLE late_arrival.progress") == []
    assert db.value("SELECT revenue FROM daily") == 10
    assert db.sql("TABLE late_arrival.audit") == []
    assert db.value("SELECT business_date FROM late_arrival.pending") == date(2024, 3, 12)
    assert db.value("SELECT updated FROM late_arrival.reconcile()") == 1
    assert db.value("SELECT revenue FROM daily") == 15


@pytest.mark.parametrize("phase", GATES)
@pytest.mark.parametrize(
    ("stop", "error"), [("cancel", errors.QueryCanceled), ("terminate", errors.AdminShutdown)]
)
def test_a_stopped_run_leaves_the_old_figures_and_the_dates_pending(
    db: Database, phase: str, stop: str, error: type[Exception]
) -> None:
    db.sql(SCHEMA)
    with db.connect() as runner, ThreadPoolExecutor() as threads:
        pid = runner.info.backend_pid
        with db.connect() as gate:
            gate.execute("SELECT pg_advisory_lock(%s)", [GATES[phase]])
            run = threads.submit(runner.execute, "SELECT late_arrival.reconcile()")
            db.wait_for(f"SELECT wait_event FROM pg_stat_activity WHERE pid = {pid}", "advisory")
            assert db.sql("SELECT pid, mart::text, phase FROM late_arrival.progress") == [
                (pid, "daily", phase)
            ]
            # Neither readers nor writers wait for it.
            assert db.value("SELECT revenue FROM daily") == 10
            db.sql("UPDATE sales SET amount = -amount; UPDATE sales SET amount = -amount")

            db.sql(f"SELECT pg_{stop}_backend({pid})")
            with pytest.raises(error):
                run.result()
        db.wait_for("SELECT count(*) FROM late_arrival.progress", 0)
        assert_nothing_happened_and_a_retry_works(db)


@pytest.mark.parametrize(
    "call", ["reconcile()", "reconcile('daily')", "verify('daily')", "live(NULL::daily)"]
)
def test_statement_timeout_ends_a_call(db: Database, call: str) -> None:
    db.sql(SCHEMA)
    with db.connect() as runner:
        with db.connect() as gate:
            gate.execute("SELECT pg_advisory_lock(1)")
            with pytest.raises(errors.QueryCanceled, match="statement timeout"):
                runner.execute(f"SET LOCAL statement_timeout = 100; SELECT late_arrival.{call}")
        assert runner.execute("SELECT current_user, current_setting('search_path')").fetchall() == [
            ("postgres", '"$user", public')
        ]
        assert_nothing_happened_and_a_retry_works(db)


def test_a_timeout_at_any_point_of_a_large_run_changes_nothing(db: Database) -> None:
    db.sql("""
        CREATE TABLE sales (id int, sold_on date, amount int);
        INSERT INTO sales SELECT i, date '2024-01-01' + i % 100, 1 FROM generate_series(1, 10000) i;
        SELECT late_arrival.track('sales', 'sold_on');
        SELECT late_arrival.create_mart('copy', 'TABLE sales', grain => '{sold_on,id}',
                                        every => NULL);
        UPDATE sales SET amount = 2""")
    outcome = "SELECT sum(amount), (SELECT count(*) FROM late_arrival.audit) FROM copy"
    timeout = 1.0
    with db.connect() as runner:
        while db.sql(outcome) == [(10000, 0)]:
            try:
                runner.execute(
                    f"SET LOCAL statement_timeout = {int(timeout)};"
                    "SET LOCAL work_mem = 64; SELECT late_arrival.reconcile()"
                )
                break
            except errors.QueryCanceled:
                runner.rollback()
                timeout *= 1.5
    assert timeout > 1
    assert db.sql(outcome) == [(20000, 10000)]
