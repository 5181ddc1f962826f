"""Costs that must not grow with the marts on a source, with open transactions, or with partitions.

They are counted in marks and locks. bench/run has the times.
"""

import threading

import pytest
from psycopg import errors

from cluster import wait_until
from shop import DAILY, create_mart, sell, track_sales

MARKS_OF_SALES = """SELECT value FROM late_arrival.metrics
                    WHERE (name, relation) = ('journal_marks', 'public.sales')"""


def trickle(db, rows, days):
    db.sql(f"""DO $$ BEGIN FOR i IN 1..{rows} LOOP
                 INSERT INTO sales VALUES (date '2024-01-01' + i % {days}, 1); COMMIT;
               END LOOP; END $$""")


def test_200_marts_on_a_source_share_one_mark_for_each_date(make_cluster):
    db = make_cluster({"late_arrival.sweep_interval": 1}).create_database("shop")
    track_sales(db)
    db.sql(
        "SELECT late_arrival.create_mart('m' || i, %s, every => '1 hour')"
        " FROM generate_series(1, 200) i",
        [DAILY],
    )
    trickle(db, 9000, 365)
    # Tidying leaves up to 400 of the writers' own marks.
    db.wait_for(f"SELECT ({MARKS_OF_SALES}) BETWEEN 365 AND 765")
    assert db.sql("SELECT method, inserted FROM late_arrival.reconcile('m200')") == [("delta", 365)]
    assert db.value("SELECT sum(revenue) FROM m200") == 9000


def test_an_open_transaction_that_reconciled_does_not_stop_tidying(make_cluster):
    db = make_cluster({"late_arrival.sweep_interval": 1}).create_database("shop")
    track_sales(db)
    create_mart(db, "idle", every=None)
    create_mart(db, every=None)
    sell(db, 1, "2024-01-01")
    with db.connect() as holder:
        holder.execute("BEGIN; SELECT late_arrival.reconcile('idle')")
        trickle(db, 10_000, 30)
        db.wait_for(f"SELECT ({MARKS_OF_SALES}) <= 1030")
        assert db.sql("SELECT method FROM late_arrival.reconcile('daily')") == [("delta",)]
        holder.execute("COMMIT")
    db.sql("SELECT late_arrival.reconcile()")
    for mart in ("idle", "daily"):
        assert db.value(f"SELECT sum(revenue) FROM {mart}") == 10_001


def partitioned_sales(db, partitions):
    db.sql(f"""
        CREATE TABLE sales (sold_on date, amount int) PARTITION BY RANGE (sold_on);
        DO $$ BEGIN FOR i IN 0..{partitions - 1} LOOP
          EXECUTE format('CREATE TABLE sales_%s PARTITION OF sales FOR VALUES FROM (%L) TO (%L)',
                         i, date '2024-03-01' + i, date '2024-03-02' + i);
        END LOOP; END $$;
        SELECT late_arrival.track('sales', 'sold_on')""")


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_a_run_locks_only_the_partitions_that_it_reads(db, isolation):
    partitioned_sales(db, 200)
    db.sql("CREATE TABLE rates AS SELECT 1 AS amount, 2 AS rate")
    queries = {
        "daily": DAILY,
        "largest": DAILY.replace("sum", "max"),
        "joined": "SELECT sold_on, sum(rate) AS revenue FROM sales JOIN rates USING (amount)"
        " GROUP BY 1",
    }
    for name, query in queries.items():
        create_mart(db, name, query, every=None)
    locked = """SELECT relname::text FROM pg_locks JOIN pg_class c ON c.oid = relation
                WHERE pid = pg_backend_pid() AND relispartition"""
    changes = (
        "INSERT INTO sales VALUES ('2024-03-01', 1), ('2024-03-01', 5)",
        "DELETE FROM sales_0 WHERE amount = 5",
        "SELECT late_arrival.touch('sales', '2024-03-01', '2024-03-01')",
    )
    with db.connect() as holder:
        for change in changes:
            db.sql(change)
            holder.execute("BEGIN; LOCK sales_100")
            with db.connect() as runner:
                runner.execute(f"SET lock_timeout = '5s'; BEGIN ISOLATION LEVEL {isolation}")
                runner.execute("SELECT late_arrival.reconcile()")
                assert runner.execute(locked).fetchall() in ([], [("sales_0",)])
                runner.execute("COMMIT")
            holder.execute("COMMIT")
    assert [db.value(f"SELECT revenue FROM {name}") for name in queries] == [1, 1, 2]


@pytest.mark.parametrize(
    ("type_", "date", "bound"),
    [
        ("date", "sold_on", "date '2024-03-01' + i"),
        (
            "timestamptz",
            "sold_on::timestamptz",
            "(date '2024-03-01' + i)::timestamp AT TIME ZONE 'UTC'",
        ),
        ("int", "to_char(sold_on, 'YYYYMMDD')::int", "20240301 + i"),
    ],
    ids=["date", "timestamptz", "integer"],
)
def test_a_run_locks_only_the_partitions_of_a_mart_that_it_writes(db, type_, date, bound):
    track_sales(db)
    db.sql(f"""
        CREATE TABLE daily (day {type_}, revenue bigint) PARTITION BY RANGE (day);
        DO $$ DECLARE part record; BEGIN
          FOR part IN SELECT i, {bound} AS low, lead({bound}) OVER (ORDER BY i) AS high
                      FROM generate_series(0, 20) i LIMIT 20 LOOP
            EXECUTE format('CREATE TABLE daily_%s PARTITION OF daily FOR VALUES FROM (%L) TO (%L)',
                           part.i, part.low, part.high);
          END LOOP; END $$""")
    query = f"SELECT {date} AS day, sum(amount) AS revenue FROM sales GROUP BY 1"
    db.sql("SELECT late_arrival.create_mart('daily', %s, 'day', every => NULL)", [query])
    create_mart(
        db, "above", "SELECT day, sum(revenue) AS revenue FROM daily GROUP BY 1", every=None
    )
    run = "SET lock_timeout = '5s'; SELECT late_arrival.reconcile('above')"
    with db.connect() as holder:
        holder.execute("BEGIN; LOCK daily_10")
        for change, revenue in (
            ("INSERT INTO sales VALUES ('2024-03-02', 1), ('2024-03-18', 2)", 3),
            ("UPDATE sales SET amount = amount * 10", 30),
            ("DELETE FROM sales WHERE amount = 10", 20),
        ):
            db.sql(change)
            db.sql(run)
            assert db.value("SELECT sum(revenue) FROM above") == revenue
    assert db.sql("SELECT tableoid::regclass::text, revenue FROM daily") == [("daily_17", 20)]

    # The mart above must follow what a partition's trigger makes of a row.
    db.sql("""
        CREATE FUNCTION double() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN NEW.revenue = 2 * NEW.revenue; RETURN NEW; END';
        CREATE TRIGGER double BEFORE INSERT ON daily_4 FOR EACH ROW EXECUTE FUNCTION double()""")
    sell(db, 1, "2024-03-05")
    db.sql(run)
    assert db.value("SELECT sum(revenue) FROM above") == 22

    sell(db, 1, "2025-01-01")
    with pytest.raises(errors.CheckViolation, match="no partition"):
        db.sql(run)


@pytest.mark.parametrize(
    "damage",
    [
        "ALTER TABLE sales_3 DISABLE TRIGGER late_arrival_insert",
        "DROP TRIGGER late_arrival_truncate ON sales_3",
    ],
)
def test_a_connection_that_has_checked_the_partitions_notices_a_change_to_one(db, damage):
    partitioned_sales(db, 5)
    create_mart(db, every=None)
    state = "SELECT state FROM late_arrival.marts"
    with db.connect() as connection:
        assert connection.execute(state).fetchall() == [("ok",)]
        db.sql("ANALYZE sales_3")
        assert connection.execute(state).fetchall() == [("ok",)]
        db.sql(damage)
        assert connection.execute(state).fetchall() == [("broken",)]


def test_a_connection_that_has_checked_the_partitions_notices_one_that_goes_unseen(db):
    partitioned_sales(db, 3)
    create_mart(db, every=None)
    sell(db, 1)
    with db.connect() as connection:
        connection.execute("SELECT late_arrival.reconcile()")
        triggers = [name for (name,) in db.sql("SELECT evtname FROM pg_event_trigger")]
        db.sql("".join(f"ALTER EVENT TRIGGER {name} DISABLE;" for name in triggers))
        db.sql("DROP TABLE sales_0")
        # A run that is rolled back leaves no hold, so the next must notice the loss again.
        for end in ("ROLLBACK", "COMMIT"):
            connection.execute("BEGIN")
            for _ in range(2):
                connection.execute("SELECT late_arrival.reconcile()")
            held = connection.execute("SELECT held_because FROM late_arrival.held").fetchall()
            assert held == [("partition",)]
            connection.execute(end)


def test_a_run_does_not_publish_a_partition_that_is_reloaded_under_it_as_empty(db):
    partitioned_sales(db, 3)
    create_mart(db, every=None)
    sell(db, 1)
    db.sql(
        "SELECT late_arrival.reconcile(); SELECT late_arrival.expect('daily', '2024-03-01', NULL)"
    )
    with db.connect() as loader:
        loader.execute("BEGIN; TRUNCATE sales_0; INSERT INTO sales_0 VALUES ('2024-03-01', 3)")
        run = threading.Thread(target=db.sql, args=["SELECT late_arrival.reconcile()"])
        run.start()
        wait_until(lambda: db.sql("SELECT FROM pg_locks WHERE NOT granted"), "the run to wait")
        loader.execute("COMMIT")
        run.join()
    assert db.sql("SELECT change, after FROM late_arrival.audit ORDER BY audit_id") == [
        ("insert", {"revenue": 1}),
        ("update", {"revenue": 3}),
    ]
