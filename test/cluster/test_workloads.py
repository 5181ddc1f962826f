"""Patterns of writing that have hurt similar systems, and the bounds on what we store."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

import oracle
from cluster import Cluster, Database, wait_until
from warehouse import Warehouse

DAILY = "SELECT sold_on, store_id, sum(amount) AS revenue FROM sales GROUP BY 1, 2"
NOTHING_PENDING = "SELECT NOT EXISTS (TABLE late_arrival.pending)"


def set_up(db: Database, every: str | None) -> None:
    db.sql("""
        CREATE TABLE sales (sold_on date, store_id int, amount int);
        INSERT INTO sales
        SELECT date '2024-01-01' + day, store, 10
        FROM generate_series(0, 89) day, generate_series(1, 3) store;
        SELECT late_arrival.track('sales', 'sold_on')""")
    db.sql("SELECT late_arrival.create_mart('daily', %s, every => %s)", [DAILY, every])


def commit_one_by_one(db: Database, rows: int, days: int = 1) -> None:
    db.sql(f"""DO $$ BEGIN
        FOR i IN 1..{rows} LOOP
          INSERT INTO sales VALUES (date '2024-03-12' + i % {days}, 1, 1);
          COMMIT;
        END LOOP; END $$""")


def assert_exact(db: Database) -> None:
    with db.connect() as connection:
        assert oracle.difference(connection, DAILY, "TABLE daily") == []


def test_writer_reconciler_and_worker_in_different_zones_agree(
    make_cluster: Callable[..., Cluster],
) -> None:
    cluster = make_cluster({"timezone": "Pacific/Kiritimati", "datestyle": "German"})
    db = cluster.create_database("test")
    query = "SELECT sold_at::date AS day, sum(amount) AS revenue FROM sales GROUP BY 1"
    db.sql(f"""
        SET timezone = 'Europe/Paris';
        CREATE TABLE sales (sold_at timestamptz, amount int);
        SELECT late_arrival.track('sales', 'sold_at', time_zone => 'America/New_York');
        SELECT late_arrival.create_mart('by_worker', '{query}', every => '10 ms');
        SELECT late_arrival.create_mart('by_hand', '{query}', every => NULL)""")
    # New York's 10 March 2024 lasted from 05:00 UTC to 04:00 UTC.
    db.sql("""
        SET timezone = 'Asia/Tokyo';
        INSERT INTO sales VALUES ('2024-03-10 04:59+00', 1), ('2024-03-10 05:00+00', 2),
                                 ('2024-03-11 03:59+00', 4), ('2024-03-11 04:00+00', 8)""")
    db.sql("SET timezone = 'Pacific/Honolulu'; SELECT late_arrival.reconcile('by_hand')")
    db.wait_for(NOTHING_PENDING)

    expected = [("2024-03-09", 1), ("2024-03-10", 6), ("2024-03-11", 8)]
    for mart in ("by_worker", "by_hand"):
        assert db.sql(f"SET datestyle = ISO; SELECT day::text, revenue FROM {mart} ORDER BY 1") == (
            expected
        )
        assert db.sql(
            "SELECT grain ->> 'day', (after -> 'revenue')::int FROM late_arrival.audit"
            " WHERE mart_name = %s ORDER BY 1",
            [mart],
        ) == (expected)


def test_one_run_after_ten_days_repairs_exactly_the_touched_dates(
    cluster: Cluster, db: Database
) -> None:
    set_up(db, every=None)
    touched = [date(2024, 1, 3) + timedelta(8 * day) for day in range(10)]
    for day in touched:
        db.sql("INSERT INTO sales VALUES (%s, 2, 1)", [day])
        db.sql("""
            UPDATE late_arrival_internal.journal
            SET first_written_at = first_written_at - interval '1 day',
                last_written_at = last_written_at - interval '1 day'""")
    cluster.restart()

    assert db.sql("SELECT dates, inserted, updated, deleted FROM late_arrival.reconcile()") == [
        (10, 0, 10, 0)
    ]
    assert db.value(
        "SELECT array_agg(business_date ORDER BY audit_id) FROM late_arrival.audit"
    ) == (touched)
    assert_exact(db)


def test_a_backfill_writes_only_its_own_rows_and_starves_no_other_mart(db: Database) -> None:
    set_up(db, every="1 ms")
    db.sql("""
        CREATE TABLE visits (day date);
        SELECT late_arrival.track('visits', 'day');
        SELECT late_arrival.create_mart(
          'footfall', 'SELECT day, count(*) AS n FROM visits GROUP BY 1', every => '1 ms')""")
    others = "SELECT xmin::text, ctid::text FROM daily WHERE store_id <> 2 ORDER BY 2"
    versions = db.sql(others)

    def backfill() -> None:
        db.sql("""
            SET LOCAL late_arrival.backfill = on;
            INSERT INTO sales SELECT date '2024-01-01' + i % 90, 2, 1
            FROM generate_series(1, 900) i""")

    def keep_backfilling_until_the_visit_shows() -> bool:
        backfill()
        return bool(db.sql("TABLE footfall"))

    backfill()
    db.sql("INSERT INTO visits VALUES ('2024-03-12')")
    wait_until(keep_backfilling_until_the_visit_shows, "the other mart's run")
    db.wait_for(NOTHING_PENDING)

    assert db.sql(others) == versions
    assert db.sql(
        "SELECT grain -> 'store_id', count(DISTINCT business_date) FROM late_arrival.audit"
        " WHERE mart_name = 'daily' GROUP BY 1"
    ) == [(2, 90)]
    assert_exact(db)


def test_ten_thousand_commits_to_one_date_cause_one_run(db: Database) -> None:
    set_up(db, every="1 hour")
    commit_one_by_one(db, 10_000)
    assert db.sql("SELECT dates, updated FROM late_arrival.reconcile()") == [(1, 1)]
    assert db.value("SELECT impact FROM late_arrival.audit") == {"revenue": 10_000}
    assert db.value("SELECT count(*) FROM late_arrival.runs") == 2
    assert db.value(NOTHING_PENDING)
    assert db.value("SELECT run_id FROM late_arrival.reconcile()") is None


def test_writers_in_opposite_orders_never_deadlock(cluster: Cluster) -> None:
    warehouse = Warehouse(cluster)
    assert len(warehouse.marts) >= 9

    def write(writer: int) -> None:
        statements = [
            statement
            for day in ("2024-01-15", "2024-02-15", "2024-03-15")
            for statement in (
                f"INSERT INTO sales VALUES (NULL, '{day}', '2024-04-01', 1, {writer})",
                f"INSERT INTO refunds VALUES (nextval('ids'), NULL, '{day}', '2024-04-01', 60)",
            )
        ]
        with warehouse.db.connect() as connection:
            for turn in range(20):
                with connection.transaction():
                    for statement in statements[:: 1 if writer % 2 else -1]:
                        connection.execute(statement)
                    if turn % 10 == writer:
                        connection.execute("SELECT late_arrival.reconcile()")

    warehouse.db.sql("CREATE SEQUENCE ids")
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(write, range(5)))
    warehouse.settle()
    warehouse.check()
    assert "deadlock" not in cluster.log()


@pytest.mark.parametrize("preload", [True, False], ids=["preloaded", "not preloaded"])
@pytest.mark.parametrize("has_mart", [True, False], ids=["a mart that never runs", "no mart"])
def test_the_journal_and_late_rows_stay_bounded(
    make_cluster: Callable[..., Cluster], preload: bool, has_mart: bool
) -> None:
    db = make_cluster({"late_arrival.max_late_rows": 100}, preload=preload).create_database("test")
    set_up(db, every=None)
    if not has_mart:
        db.sql("SELECT late_arrival.drop_mart('daily')")
    # Tidying is due every 8192 marks and late batches, and each commit here writes one of each.
    commit_one_by_one(db, 13_000, days=5)

    db.wait_for("SELECT count(*) < 4096 FROM late_arrival_internal.journal")
    db.wait_for("SELECT count(*) < 4096 FROM late_arrival.late_rows")
    assert db.sql("SELECT class, sum(row_count) FROM late_arrival.arrival_stats GROUP BY 1") == [
        ("late", 13_000)
    ]
    if has_mart:
        assert db.sql("SELECT dates, updated FROM late_arrival.reconcile()") == [(5, 5)]
        assert_exact(db)


def test_a_stream_of_rows_on_time_does_not_cost_a_late_row_its_delta(db: Database) -> None:
    set_up(db, every=None)
    db.sql("INSERT INTO sales VALUES ('2024-03-12', 1, 1)")
    db.sql("""
        DO $$ BEGIN
          FOR i IN 1..9000 LOOP INSERT INTO sales VALUES (current_date, 1, 1); END LOOP;
        END $$""")
    db.wait_for("SELECT count(*) < 10 FROM late_arrival_internal.journal")
    assert db.value("SELECT method FROM late_arrival.reconcile()") == "delta"
    assert_exact(db)


def test_the_cap_trims_the_oldest_part_of_a_statement(make_cluster: Callable[..., Cluster]) -> None:
    settings = {"late_arrival.sweep_interval": 1, "late_arrival.max_late_rows": 1000}
    db = make_cluster(settings).create_database("test")
    set_up(db, every=None)
    db.sql("""
        INSERT INTO sales SELECT '2024-03-12', 1, 1 FROM generate_series(1, 1000);
        INSERT INTO sales VALUES ('2024-03-13', 1, 1)""")
    db.wait_for("SELECT count(*) BETWEEN 800 AND 1000 FROM late_arrival.late_rows")
    assert db.value("SELECT max(business_date) = '2024-03-13' FROM late_arrival.late_rows")
    assert db.value("SELECT method FROM late_arrival.reconcile()") == "delta"
    assert_exact(db)


def test_late_rows_expire_and_their_counts_stay(make_cluster: Callable[..., Cluster]) -> None:
    db = make_cluster({"late_arrival.sweep_interval": 1}).create_database("test")
    set_up(db, every=None)
    db.sql("""
        INSERT INTO sales VALUES ('2024-03-12', 1, 1);
        UPDATE late_arrival_internal.late_batch SET processed_at = now() - interval '31 days';
        INSERT INTO sales VALUES ('2024-03-13', 1, 1)""")
    db.wait_for("SELECT business_date FROM late_arrival.late_rows", date(2024, 3, 13))
    assert db.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 2


def test_the_journal_of_a_paused_database_stays_bounded(cluster: Cluster, db: Database) -> None:
    set_up(db, every="1 ms")
    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    commit_one_by_one(restored, 4200)

    restored.wait_for("SELECT count(*) < 4096 FROM late_arrival_internal.journal")
    assert restored.value("SELECT state FROM late_arrival.marts") == "paused"
    assert restored.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 4200
    restored.sql("SELECT late_arrival.reconcile()")
    assert_exact(restored)
