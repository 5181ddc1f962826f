"""Changes that need a server of their own: logical replication, two-phase commit, interruptions."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cluster import Cluster, Database, subscribe

QUERY = (
    "SELECT date_trunc('year', day::timestamp)::date AS year, sum(amount) AS total"
    " FROM sales GROUP BY 1"
)
PLAIN = "CREATE TABLE sales (id int, day date, amount int, PRIMARY KEY (id, day))"
PARTITIONED = """
    CREATE TABLE sales (id int, day date, amount int, PRIMARY KEY (id, day))
      PARTITION BY RANGE (day);
    CREATE TABLE jan PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
    CREATE TABLE feb (amount int, day date NOT NULL, id int NOT NULL);
    ALTER TABLE sales ATTACH PARTITION feb FOR VALUES FROM ('2024-02-01') TO ('2024-03-01')"""


@pytest.fixture
def cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    return make_cluster(
        {
            "wal_level": "logical",
            "max_prepared_transactions": 2,
            "wal_retrieve_retry_interval": "100ms",
        }
    )


def set_up(db: Database, tables: str, *, every: str | None = None) -> None:
    db.sql(tables)
    db.sql("SELECT late_arrival.track('sales', 'day')")
    db.sql("SELECT late_arrival.create_mart('yearly', %s, every => %s::interval)", [QUERY, every])


def release_february(db: Database) -> None:
    """Removing February's partition puts the year on hold, until a release confirms the loss."""
    assert db.value("SELECT held FROM late_arrival.reconcile('yearly')") == 1
    assert db.value("SELECT total FROM yearly") == 11
    db.sql("SELECT late_arrival.release('yearly', '2024-02-01', '2024-02-29', 'not ours')")


def reconciled_total(db: Database) -> int:
    db.sql("SELECT late_arrival.reconcile('yearly')")
    assert db.sql("TABLE yearly ORDER BY 1") == db.sql(f"{QUERY} ORDER BY 1")
    return int(db.value("SELECT coalesce(sum(total), 0) FROM yearly"))


def counts(db: Database) -> dict[str, int]:
    return dict(db.sql("SELECT class, sum(row_count) FROM late_arrival.arrival_stats GROUP BY 1"))


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_subscriber_counts_and_reconciles_what_it_applies(
    cluster: Cluster, db: Database, partitioned: bool
) -> None:
    publisher = cluster.create_database("publisher", extension=False)
    publisher.sql(PLAIN)
    publisher.sql("INSERT INTO sales SELECT n, '2024-01-05', 1 FROM generate_series(1, 100) n")
    publisher.sql("CREATE PUBLICATION feed FOR TABLE sales")
    set_up(db, PARTITIONED if partitioned else PLAIN)
    subscribe(db, publisher)
    assert reconciled_total(db) == 100
    assert counts(db) == {"late": 100}

    publisher.sql("""
        INSERT INTO sales VALUES (101, '2024-02-01', 1000);
        UPDATE sales SET amount = 2 WHERE id <= 10;
        UPDATE sales SET day = '2024-02-02' WHERE id = 11;
        DELETE FROM sales WHERE id BETWEEN 96 AND 100""")
    db.wait_for("SELECT sum(amount) FROM sales", 1105)
    assert reconciled_total(db) == 1105
    moved = {"late": 102, "updated": 10, "deleted": 6}
    assert counts(db) == (moved if partitioned else {"late": 101, "updated": 11, "deleted": 5})
    assert db.value("SELECT count(*) FROM late_arrival.late_rows") == sum(counts(db).values())

    publisher.sql("TRUNCATE sales; INSERT INTO sales VALUES (1, '2024-01-01', 7)")
    db.wait_for("SELECT sum(amount) FROM sales", 7)
    assert reconciled_total(db) == 7


def test_applied_rows_wake_the_worker(cluster: Cluster, db: Database) -> None:
    publisher = cluster.create_database("publisher", extension=False)
    publisher.sql(f"{PLAIN}; CREATE PUBLICATION feed FOR TABLE sales")
    set_up(db, PLAIN, every="0")
    subscribe(db, publisher)
    publisher.sql("INSERT INTO sales VALUES (1, '2024-01-01', 7)")
    db.wait_for("SELECT sum(total) FROM yearly", 7)


def test_everything_works_under_a_publication_for_all_tables(db: Database) -> None:
    db.sql("CREATE PUBLICATION feed FOR ALL TABLES")
    set_up(db, PARTITIONED)
    db.sql("INSERT INTO sales VALUES (1, '2024-01-01', 1), (2, '2024-02-01', 10)")
    assert reconciled_total(db) == 11
    db.sql("ALTER TABLE feb RENAME TO february; DROP TABLE february")
    release_february(db)
    assert reconciled_total(db) == 1
    db.sql("DELETE FROM sales")
    assert reconciled_total(db) == 0
    db.sql("SELECT late_arrival.drop_mart('yearly'); SELECT late_arrival.untrack('sales')")
    assert db.sql("TABLE late_arrival.sources") == []


def test_prepared_writes_count_when_committed_even_after_a_crash(
    cluster: Cluster, db: Database
) -> None:
    set_up(db, PARTITIONED)
    for name, amount in [("kept", 1), ("undone", 10)]:
        db.sql(f"""
            BEGIN;
            INSERT INTO sales VALUES ({amount}, '2024-01-01', {amount});
            PREPARE TRANSACTION '{name}'""")
    db.sql("INSERT INTO sales VALUES (100, '2024-01-01', 100)")
    assert reconciled_total(db) == 100

    cluster.restart(mode="immediate")
    db.sql("COMMIT PREPARED 'kept'")
    db.sql("ROLLBACK PREPARED 'undone'")
    assert reconciled_total(db) == 101
    assert counts(db) == {"late": 2}


@pytest.mark.parametrize(("ending", "total"), [("COMMIT", 5), ("ROLLBACK", 0)])
def test_a_load_and_its_run_are_prepared_together(db: Database, ending: str, total: int) -> None:
    set_up(db, PLAIN)
    db.sql("""
        BEGIN;
        INSERT INTO sales VALUES (1, '2024-01-01', 5);
        SELECT late_arrival.reconcile('yearly');
        PREPARE TRANSACTION 'load'""")
    assert db.sql("TABLE yearly") == []
    db.sql(f"{ending} PREPARED 'load'")
    assert db.value("SELECT coalesce(sum(total), 0) FROM yearly") == total
    assert db.value("SELECT count(*) FROM late_arrival.audit") == (1 if total else 0)
    assert db.sql("TABLE late_arrival.pending") == []


def test_an_interrupted_detach_reaches_the_mart(db: Database) -> None:
    set_up(db, PARTITIONED)
    db.sql("INSERT INTO sales VALUES (1, '2024-01-01', 1), (2, '2024-02-01', 10)")
    assert reconciled_total(db) == 11

    with ThreadPoolExecutor() as pool, db.connect(autocommit=False) as reader:
        reader.execute("TABLE sales")
        detach = pool.submit(db.sql, "ALTER TABLE sales DETACH PARTITION feb CONCURRENTLY")
        waiting = "FROM pg_stat_activity WHERE wait_event = 'virtualxid'"
        db.wait_for(f"SELECT count(*) {waiting}", 1)
        db.sql(f"SELECT pg_cancel_backend(pid) {waiting}")
        with pytest.raises(psycopg.errors.QueryCanceled):
            detach.result()

    assert db.value("SELECT count(*) > 0 FROM late_arrival.pending")
    release_february(db)
    assert reconciled_total(db) == 1
    db.sql("ALTER TABLE sales DETACH PARTITION feb FINALIZE")
    assert reconciled_total(db) == 1
    assert db.sql("SELECT tgname FROM pg_trigger WHERE tgrelid = 'feb'::regclass") == []


def test_a_run_that_reads_a_partition_as_it_is_attached_does_not_count_it_twice(
    db: Database,
) -> None:
    set_up(db, PARTITIONED)
    db.sql("""
        INSERT INTO sales VALUES (1, '2024-01-05', 1);
        CREATE TABLE mar (LIKE sales);
        INSERT INTO mar VALUES (2, '2024-03-05', 10);
        SELECT late_arrival.touch('sales')""")
    with ThreadPoolExecutor() as threads, db.connect() as holder:
        # The run has its snapshot by the time that it waits for this row.
        with holder.transaction():
            holder.execute("SELECT FROM late_arrival_internal.consumer FOR UPDATE")
            running = threads.submit(db.sql, "SELECT late_arrival.reconcile('yearly')")
            db.wait_for("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
            db.sql("""ALTER TABLE sales ATTACH PARTITION mar
                      FOR VALUES FROM ('2024-03-01') TO ('2024-04-01')""")
        running.result()
    assert db.value("SELECT total FROM yearly") == 11
    assert reconciled_total(db) == 11
