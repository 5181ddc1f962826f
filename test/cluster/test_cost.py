"""What writes and runs cost in WAL and memory. sql/cost_*.sql count the rows that they read."""

import re
from pathlib import Path

import pytest

import oracle
import shop

BY_BUYER = "SELECT sold_on, buyer, sum(amount) AS revenue FROM sales GROUP BY 1, 2"
LIFETIME = "SELECT buyer, sum(amount) AS revenue FROM sales GROUP BY 1"


@pytest.fixture
def cluster(make_cluster):
    """Nothing else writes WAL, and no record holds a whole page."""
    return make_cluster({"autovacuum": "off", "full_page_writes": "off"}, preload=False)


def wal_of(db, statement):
    """The bytes of WAL that a statement writes, and its rows."""
    with db.connect(autocommit=False) as connection:
        [(start,)] = connection.execute("SELECT pg_current_wal_insert_lsn()")
        cursor = connection.execute(statement)
        rows = cursor.fetchall() if cursor.description else []
        [(size,)] = connection.execute("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", [start])
    return size, rows


def assert_exact(db, query, mart="daily"):
    with db.connect() as connection:
        assert oracle.difference(connection, query, f"TABLE {mart}") == []


@pytest.mark.parametrize(
    ("query", "key", "policy"),
    [
        pytest.param(BY_BUYER, "integer", "", id="dated"),
        pytest.param(BY_BUYER, "text", "", id="text key"),
        pytest.param(LIFETIME, "integer", "", id="undated"),
        pytest.param(BY_BUYER, "integer", "close_period('daily', '2024-03-31')", id="held"),
        pytest.param(
            BY_BUYER, "integer", """expect('daily', '2024-03-01', '{"revenue": 1}')""", id="totals"
        ),
    ],
)
def test_one_row_writes_as_little_wal_among_many_groups_as_among_few(cluster, query, key, policy):
    def wal_of_a_run(groups):
        db = cluster.create_database(f"groups_{groups}")
        db.sql(f"""
            CREATE TABLE sales (sold_on date, buyer {key}, amount integer);
            INSERT INTO sales SELECT '2024-03-01', n, 1 FROM generate_series(1, {groups}) n;
            SELECT late_arrival.track('sales', 'sold_on')""")
        shop.create_mart(db, query=query, every=None)
        if policy:
            db.sql(f"SELECT late_arrival.{policy}")
        # Under the hold, this leaves a held row for every second group.
        db.sql("UPDATE sales SET amount = 2 WHERE buyer::integer % 2 = 0")
        db.sql("SELECT late_arrival.reconcile()")
        db.sql("VACUUM")

        sizes = []
        for buyer in range(1, 6):
            db.sql(f"INSERT INTO sales VALUES ('2024-03-01', '{buyer}', 1)")
            size, methods = wal_of(db, "SELECT method FROM late_arrival.reconcile()")
            assert methods == [("delta",)]
            sizes.append(size)
        if policy.startswith("close"):
            db.sql("SELECT late_arrival.release('daily', NULL, NULL, 'checked')")
        assert_exact(db, query)
        # The median, since any one run may split a page of an index.
        return sorted(sizes)[2]

    few, many = wal_of_a_run(50), wal_of_a_run(10_000)
    assert many < 8192
    assert many < 2 * few


@pytest.mark.parametrize("column", ["amount", "status"], ids=["read by a mart", "read by none"])
def test_an_update_beside_a_large_value_does_not_copy_it(db, column):
    db.sql("""
        CREATE TABLE plain AS
        SELECT date '2024-03-01' + n % 2 AS sold_on, 1 AS amount, 1 AS status,
               (SELECT string_agg(md5(n || '.' || i), '') FROM generate_series(1, 3200) i) AS scan
        FROM generate_series(1, 50) n;
        CREATE TABLE sales AS TABLE plain;
        SELECT late_arrival.track('sales', 'sold_on')""")
    shop.create_mart(db, every=None)
    update = f"UPDATE {{}} SET {column} = {column} + 1"

    plain, _ = wal_of(db, update.format("plain"))
    tracked, _ = wal_of(db, update.format("sales"))
    assert tracked < 3 * plain
    assert db.value("SELECT count(*) FROM late_arrival.late_rows") == 50

    db.sql("ALTER DATABASE test SET late_arrival.copy_unchanged_values = on")
    whole, _ = wal_of(db, update.format("sales"))
    assert whole > 50 * 100_000
    assert db.value("SELECT method FROM late_arrival.reconcile()") == "delta"
    assert_exact(db, shop.DAILY)


def test_an_update_that_changes_nothing_writes_no_more_than_on_a_plain_table(db):
    db.sql("""
        CREATE TABLE plain AS
        SELECT date '2024-03-01' + n % 30 AS sold_on, n AS amount FROM generate_series(1, 3000) n;
        CREATE TABLE sales AS TABLE plain;
        SELECT late_arrival.track('sales', 'sold_on')""")
    shop.create_mart(db, every=None)
    plain, _ = wal_of(db, "UPDATE plain SET amount = amount")
    tracked, _ = wal_of(db, "UPDATE sales SET amount = amount")
    assert tracked - plain < plain / 50
    assert shop.pending(db) == []


def test_what_an_idle_mart_is_owed_does_not_weigh_on_the_runs_of_another(db):
    db.sql("""CREATE TABLE sales (sold_on date, buyer text, amount integer);
              SELECT late_arrival.track('sales', 'sold_on')""")
    shop.create_mart(db, "idle", LIFETIME, every=None)
    shop.create_mart(db, query=BY_BUYER, every=None)
    db.sql("""DO $$ BEGIN
        FOR i IN 1..3000 LOOP
          INSERT INTO sales SELECT current_date, repeat('a', 500), 1 FROM generate_series(1, 10);
          COMMIT;
        END LOOP; END $$""")
    db.sql("SELECT late_arrival.reconcile('daily')")
    db.wait_for("SELECT count(*) < 1000 FROM late_arrival_internal.journal", timeout=10)

    db.sql("INSERT INTO sales VALUES (current_date, 'b', 1)")
    size, methods = wal_of(db, "SELECT method FROM late_arrival.reconcile('daily')")
    assert methods == [("delta",)]
    assert size < 8192
    assert db.value("SELECT method FROM late_arrival.reconcile('idle')") == "delta"
    assert_exact(db, BY_BUYER)
    assert_exact(db, LIFETIME, "idle")


def megabytes(connection, field):
    status = Path(f"/proc/{connection.info.backend_pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def run_in_little_memory(db, statement):
    """Gives the statement's rows. With a work_mem of 1 MB, it may take 32 MB more than it had."""
    with db.connect() as connection:
        connection.execute("""LOAD 'late_arrival'; SET work_mem = '1MB'; SET jit = off;
                              SET log_temp_files = 0""")
        before = megabytes(connection, "VmSize")
        rows = connection.execute(statement).fetchall()
        assert megabytes(connection, "VmPeak") - before < 32
    return rows


def load_of(days):
    """60 MB of keys, each of which is a group."""
    return f"""INSERT INTO sales SELECT date '2024-03-01' + n % {days}, rpad(n::text, 4000, '.'), 1
               FROM generate_series(1, 15000) n"""


@pytest.mark.parametrize("days", [1, 100])
def test_a_bulk_load_and_its_run_spill_and_stay_small(cluster, db, days):
    db.sql("""CREATE TABLE sales (sold_on date, buyer text, amount integer);
              SELECT late_arrival.track('sales', 'sold_on')""")
    shop.create_mart(db, query=BY_BUYER, every=None)

    assert run_in_little_memory(db, f"WITH loaded AS ({load_of(days)}) SELECT 1") == [(1,)]
    live = "SELECT count(*) FROM late_arrival.live(NULL::daily)"
    assert run_in_little_memory(db, live) == [(15_000,)]
    logged = len(cluster.log())
    run = "SELECT method, inserted FROM late_arrival.reconcile()"
    assert run_in_little_memory(db, run) == [("delta", 15_000)]
    assert "temporary file" in cluster.log()[logged:]
    assert_exact(db, BY_BUYER)


def test_a_run_that_computes_many_groups_again_stays_small(db):
    db.sql(f"""CREATE TABLE sales (sold_on date, buyer text, amount float8);
               {load_of(1)};
               SELECT late_arrival.track('sales', 'sold_on')""")
    shop.create_mart(db, query=BY_BUYER, every=None)
    db.sql(load_of(1))
    assert run_in_little_memory(db, "SELECT updated FROM late_arrival.reconcile()") == [(15_000,)]
    assert_exact(db, BY_BUYER)
