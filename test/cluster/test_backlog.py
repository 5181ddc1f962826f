"""Changes that wait long for a run: they stay bounded, count once, and still give a delta."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import oracle
import shop

BY_BUYER = "SELECT sold_on, buyer, sum(amount) AS revenue, count(*) FROM sales GROUP BY 1, 2"
LIFETIME = "SELECT buyer, sum(amount) AS revenue, count(*) FROM sales GROUP BY 1"
MARKS = "SELECT count(*) FROM late_arrival_internal.journal"
CONDENSED = "SELECT count(originals) > 0 FROM late_arrival_internal.change_log"


def set_up(db, **marts):
    db.sql("""
        CREATE TABLE sales (id integer PRIMARY KEY, sold_on date, buyer text, amount integer);
        SELECT late_arrival.track('sales', 'sold_on')""")
    for name, query in marts.items():
        shop.create_mart(db, name, query, every=None)


def commit_one_by_one(db, first, last):
    """Late, on-time and undated rows, of which some are then updated and some deleted."""
    db.sql(f"""DO $$ BEGIN
        FOR i IN {first}..{last} LOOP
          INSERT INTO sales
          VALUES (i, (ARRAY['2024-03-01', current_date, NULL])[i % 3 + 1], i % 7, i);
          COMMIT;
          CONTINUE WHEN i % 10 <> 0;
          UPDATE sales SET amount = amount + 1, sold_on = sold_on - i % 4 WHERE id = i - 1;
          COMMIT;
          DELETE FROM sales WHERE id = i - 5;
          COMMIT;
        END LOOP; END $$""")


def run(db, mart):
    return db.value("SELECT method FROM late_arrival.reconcile(%s)", [mart])


def assert_exact(db, **marts):
    with db.connect() as connection:
        for name, query in marts.items():
            assert oracle.difference(connection, query, f"TABLE {name}") == []


def test_many_thousands_of_small_transactions_still_give_a_delta(db):
    marts = {"daily": BY_BUYER, "lifetime": LIFETIME}
    set_up(db, **marts)
    commit_one_by_one(db, 1, 20_000)
    db.wait_for(CONDENSED)
    db.wait_for(f"SELECT ({MARKS}) < 8192")

    for mart in marts:
        with db.connect(autocommit=False) as connection:
            ran = connection.execute("SELECT method FROM late_arrival.reconcile(%s)", [mart])
            assert ran.fetchall() == [("delta",)]
            scans = (
                "SELECT seq_scan, idx_scan FROM pg_stat_xact_user_tables WHERE relname = 'sales'"
            )
            assert connection.execute(scans).fetchall() == [(0, 0)]
    assert_exact(db, **marts)
    assert db.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 24_000


@pytest.mark.parametrize("preload", [True, False], ids=["preloaded", "not preloaded"])
@pytest.mark.parametrize("rows_at_once", [1, 100])
def test_a_mart_that_never_runs_neither_fills_the_log_nor_slows_another(
    make_cluster, preload, rows_at_once
):
    db = make_cluster({"late_arrival.max_copy_size": "4MB"}, preload=preload).create_database("t")
    marts = {"idle": LIFETIME, "busy": BY_BUYER}
    set_up(db, **marts)
    copied = "SELECT coalesce(sum(length(changes)), 0) FROM late_arrival_internal.{}"

    # Each round copies 2 MB, for the marts and again for late_rows.
    most_bytes = most_marks = 0
    for start in range(0, 40_000, 1000):
        db.sql(f"""DO $$ BEGIN
            FOR i IN {start}..{start + 999} BY {rows_at_once} LOOP
              INSERT INTO sales
              SELECT n, '2024-03-01', (n % 3)::text || repeat('.', 1900), 1
              FROM generate_series(i, i + {rows_at_once - 1}) n;
            END LOOP; END $$""")
        assert run(db, "busy") == "delta"
        most_marks = max(most_marks, db.value(MARKS))
        most_bytes = max(most_bytes, db.value(copied.format("change_log")))

    # Tidying is due after every 32 MB of copies at the latest.
    assert most_bytes < 40 * 2**20
    # If nothing were tidied, the journal would end with at least a mark for each statement.
    assert most_marks < min(8192, 40_000 / rows_at_once)
    assert db.value(copied.format("late_batch")) < 40 * 2**20
    assert run(db, "idle") == "rebuild"
    assert_exact(db, **marts)
    db.sql("INSERT INTO sales VALUES (-1, '2024-03-01', 'new', 1)")
    assert run(db, "idle") == "delta"


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_runs_beside_a_writer_and_tidying_count_nothing_twice(db, isolation):
    """The slow mart runs while the other's open transaction has condensed their shared marks."""
    marts = {"prompt": BY_BUYER, "slow": LIFETIME}
    set_up(db, **marts)
    commit_one_by_one(db, 1, 2500)
    condensed = 0
    with ThreadPoolExecutor() as threads, db.connect() as runner, db.connect() as tidier:
        for start in range(2501, 12_501, 2500):
            runner.execute(f"BEGIN ISOLATION LEVEL {isolation}; SELECT FROM sales LIMIT 1")
            commit_one_by_one(db, start, start + 2199)
            writing = threads.submit(commit_one_by_one, db, start + 2200, start + 2499)
            with tidier.transaction():
                tidier.execute("SELECT late_arrival.reconcile('prompt')")
                condensed += tidier.execute(CONDENSED).fetchone()[0]
                runner.execute("SELECT late_arrival.reconcile('slow'); COMMIT")
            writing.result()
            live = "SELECT * FROM late_arrival.live(NULL::slow)"
            assert oracle.difference(runner, LIFETIME, live) == []
    assert condensed > 0
    db.sql("SELECT late_arrival.reconcile()")
    assert_exact(db, **marts)
    assert db.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 15_000


def test_a_long_run_does_not_keep_the_log_from_being_capped(make_cluster):
    db = make_cluster({"late_arrival.max_copy_size": "4MB"}).create_database("t")
    set_up(db, slow=LIFETIME)
    with db.connect() as runner, runner.transaction():
        db.sql("INSERT INTO sales VALUES (0, current_date, 'first', 1)")
        runner.execute("SELECT late_arrival.reconcile('slow')")
        # 48 MB of copies.  Tidying is due after 32 MB, and keeps 4 MB of those.
        for start in range(1, 24_001, 1000):
            db.sql(f"""
                INSERT INTO sales SELECT n, current_date, (n % 3)::text || repeat('.', 1900), 1
                FROM generate_series({start}, {start + 999}) n""")
        db.wait_for(
            "SELECT sum(length(changes)) < 24 * 2 ^ 20 FROM late_arrival_internal.change_log"
        )
    assert run(db, "slow") == "rebuild"
    assert_exact(db, slow=LIFETIME)


def test_condensing_beside_a_run_does_not_cost_the_next_run_its_delta(db_without_worker):
    db = db_without_worker
    marts = {"prompt": BY_BUYER, "slow": LIFETIME, "idle": LIFETIME}
    set_up(db, **marts)
    commit_one_by_one(db, 1, 380)
    assert run(db, "slow") == "delta"
    commit_one_by_one(db, 381, 400)
    with db.connect() as runner, runner.transaction():
        runner.execute("SELECT late_arrival.reconcile('slow')")
        commit_one_by_one(db, 401, 600)
        assert not db.value(CONDENSED)
        # This run reads enough marks to tidy afterwards. It condenses those that "slow" had applied
        # before its open transaction began.
        assert run(db, "prompt") == "delta"
        assert db.value(CONDENSED)
    assert [run(db, "slow"), run(db, "idle")] == ["delta", "delta"]
    assert_exact(db, **marts)


def test_a_first_claim_loses_no_change_that_is_tidied_away_under_it(make_cluster):
    """Until its first claim a consumer is unknown, so tidying keeps nothing for it."""
    db = make_cluster({"late_arrival.sweep_interval": 1}).create_database("t")
    claim = "SELECT day::text FROM late_arrival.claim_dates('sales', 'model') day ORDER BY 1"
    shop.track_sales(db)
    shop.sell(db, 1, "2024-03-01")
    with db.connect() as model:
        # A cursor takes its snapshot now, and claims when it is read.
        model.execute(f"BEGIN; DECLARE first_claim CURSOR FOR {claim}")
        shop.sell(db, 1, "2024-03-02")
        db.wait_for(MARKS, 0)
        assert model.execute("FETCH ALL first_claim").fetchall() == [("2024-03-01",)]
        model.execute("COMMIT")
    assert db.sql(claim) == [("2024-03-01",), ("2024-03-02",)]
    assert db.sql(claim) == []
