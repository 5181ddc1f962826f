"""Feeds on the worker's schedule, from another server, through a dump, and against plain SQL.

LATE_ARRIVAL_SEED chooses the seed of the randomised tests.
"""

import os
import random
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

SEED = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
TABLES = """
    CREATE TABLE log (id integer, sold_on date, amount integer, changed timestamptz, gone boolean);
    CREATE TABLE sales (id integer PRIMARY KEY, sold_on date, amount integer CHECK (amount > 0),
                        loaded_by text DEFAULT current_user);
"""
COUNTS = "SELECT inserted, updated, deleted, unchanged FROM late_arrival.pull('sales')"


@pytest.fixture
def cluster(make_cluster):
    """The sweep never comes, so only a feed's schedule can cause a pull."""
    return make_cluster({"late_arrival.sweep_interval": "1d"})


def log(db, sale, amount):
    db.sql("INSERT INTO log VALUES (%s, '2024-03-01', %s, now())", [sale, amount])


def create_feed(db, every=None):
    db.sql(
        "SELECT late_arrival.create_feed('sales', 'log', 'sales', 'changed', voided => 'gone',"
        " every => %s)",
        [every],
    )


def test_the_worker_pulls_as_the_owner_and_the_mart_follows(cluster):
    owner = cluster.create_role("keeper")
    db = cluster.create_database("shop", owner=owner).as_user(owner)
    db.sql(f"""
        {TABLES}
        CREATE TABLE others (LIKE sales INCLUDING ALL);
        SELECT late_arrival.create_feed('by hand', 'log', 'others', 'changed');
        SELECT late_arrival.track('sales', 'sold_on');
        SELECT late_arrival.create_mart(
          'daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1', every => '0')
    """)
    create_feed(db, "1 second")
    log(db, 1, 10)
    db.wait_for("SELECT sum FROM daily", 10)
    cluster.restart()
    log(db, 2, 5)
    db.wait_for("SELECT sum FROM daily", 15)
    assert db.sql("SELECT DISTINCT loaded_by FROM sales") == [(owner,)]
    assert db.sql("SELECT feed, last_run_by FROM late_arrival.watermarks ORDER BY 1") == [
        ("by hand", None),
        ("sales", owner),
    ]


def test_a_failing_feed_backs_off_alerts_once_and_recovers(cluster, db):
    db.sql(TABLES)
    db.sql(f"GRANT SELECT ON sales TO {cluster.create_role('reader')}")
    log(db, 1, 10)
    log(db, 2, -1)
    create_feed(db, "0")
    feed = "SELECT {} FROM late_arrival.watermarks"
    db.wait_for(feed.format("failures >= 2"))

    [(error, watermark)] = db.sql(feed.format("last_error, watermark"))
    assert "sales_amount_check" in error
    assert watermark is None
    assert db.as_user("reader").value(feed.format("last_error")) is None
    # A second after the first failure comes the second, and two after that the third.
    assert db.value(
        feed.format("retry_at - (SELECT min(raised_at) FROM late_arrival.alerts) > '2.5 seconds'")
    )

    db.sql("UPDATE log SET amount = 1 WHERE id = 2")
    db.wait_for("SELECT sum(amount) FROM sales", 11)
    assert db.sql(feed.format("failures, last_error")) == [(0, None)]
    assert db.sql("SELECT kind, relation::text FROM late_arrival.alerts") == [("failing", "sales")]


@pytest.mark.parametrize("column_type", ["timestamptz", "timestamp"])
def test_the_filter_runs_on_the_remote_server(make_cluster, column_type):
    far = make_cluster({"log_statement": "all"}, preload=False)
    far.postgres.sql(f"""
        SET TimeZone = 'UTC';
        CREATE TABLE log (id integer, amount integer, changed {column_type}, gone boolean);
        INSERT INTO log VALUES (1, 1, '2024-03-01 09:00'), (2, 2, '2024-03-01 10:00')
    """)
    db = make_cluster(preload=False).create_database("near")
    db.sql(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw
          OPTIONS (host '{far.directory}', dbname 'postgres');
        CREATE USER MAPPING FOR CURRENT_USER SERVER far OPTIONS (user 'postgres');
        IMPORT FOREIGN SCHEMA public FROM SERVER far INTO public;
        CREATE TABLE sales (id integer PRIMARY KEY, amount integer)
    """)
    create_feed(db)
    assert db.sql(COUNTS) == [(2, 0, 0, 0)]

    far.postgres.sql("INSERT INTO log VALUES (3, 3, '2024-03-02')")
    far.stop()
    with pytest.raises(psycopg.OperationalError, match="could not connect"):
        db.sql(COUNTS)
    far.start()
    assert db.sql(COUNTS) == [(1, 0, 0, 1)]
    assert re.search(r"FROM public\.log WHERE \(+changed >= '2024-03-01 09:55:00", far.log())


def test_watermarks_versions_and_snapshot_times_survive_a_dump(make_cluster):
    cluster = make_cluster(preload=False)
    db = cluster.create_database("before")
    db.sql(TABLES)
    create_feed(db)
    db.sql("""
        INSERT INTO log VALUES (1, NULL, 2, '2024-03-01 10:01Z', false),
                               (2, NULL, 2, '2024-03-01 10:01Z', true);
        SELECT late_arrival.pull('sales');
        SELECT late_arrival.apply_snapshot('sales', 'log', taken_at => '2024-03-02');
        DELETE FROM sales WHERE id = 2
    """)

    restored = cluster.create_database("after", extension=False)
    restored.psql(db.run("pg_dump"))
    assert restored.sql("TABLE late_arrival.watermarks") == db.sql("TABLE late_arrival.watermarks")
    restored.sql("UPDATE log SET amount = 1, changed = '2024-03-01 10:00Z', gone = false")
    assert restored.sql(COUNTS) == [(0, 0, 0, 2)]
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        restored.sql("SELECT late_arrival.apply_snapshot('sales', 'log', taken_at => '2024-03-01')")


def test_positions_and_the_versions_of_columns_survive_a_dump(make_cluster):
    cluster = make_cluster(preload=False)
    db = cluster.create_database("before")
    db.sql(f"""
        {TABLES}
        ALTER TABLE log ADD pos pg_lsn, ALTER changed SET DEFAULT '2024-03-01';
        SELECT late_arrival.create_feed('sales', 'log', 'sales', 'changed', sequence => 'pos',
                                        nulls => 'keep', date_order => 'DMY');
        INSERT INTO log (id, sold_on, amount, pos)
        VALUES (1, '2024-03-01', 1, '0/9'), (1, NULL, 3, '0/100');
        SELECT late_arrival.pull('sales');
        TRUNCATE log
    """)

    restored = cluster.create_database("after", extension=False)
    restored.psql(db.run("pg_dump"))
    assert restored.sql("TABLE late_arrival.watermarks") == db.sql("TABLE late_arrival.watermarks")
    restored.sql("INSERT INTO log (id, sold_on, amount, pos) VALUES (1, '2024-03-02', 2, '0/FF')")
    assert restored.sql(COUNTS) == [(0, 1, 0, 0)]
    assert restored.sql("SELECT sold_on::text, amount FROM sales") == [("2024-03-02", 3)]


def test_a_partial_change_does_not_undo_a_concurrent_update(db_without_worker):
    db = db_without_worker
    db.sql(f"""
        {TABLES}
        INSERT INTO sales VALUES (1, '2024-03-01', 1);
        INSERT INTO log VALUES (1, NULL, 2, '2024-03-02');
        SELECT late_arrival.create_feed('sales', 'log', 'sales', 'changed', nulls => 'keep')
    """)
    with ThreadPoolExecutor() as pool, db.connect(autocommit=False) as writer:
        writer.execute("UPDATE sales SET sold_on = '2024-03-09'")
        pulled = pool.submit(db.sql, COUNTS)
        db.wait_for("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
    assert pulled.result() == [(0, 1, 0, 0)]
    assert db.sql("SELECT sold_on::text, amount FROM sales") == [("2024-03-09", 2)]


# What the target must hold, given every change that has been delivered.
NEWEST = """
    SELECT * FROM (SELECT DISTINCT ON (id) * FROM delivered
                   ORDER BY id, changed DESC, step DESC) newest
    WHERE NOT gone"""
EXPECTED = {
    "set": f"SELECT id, amount, note FROM ({NEWEST}) n ORDER BY 1",
    "keep": f"""
        SELECT n.id,
               (array_agg(c.amount ORDER BY c.changed DESC, c.step DESC)
                FILTER (WHERE c.amount IS NOT NULL))[1],
               (array_agg(c.note ORDER BY c.changed DESC, c.step DESC)
                FILTER (WHERE c.note IS NOT NULL))[1]
        FROM ({NEWEST}) n JOIN delivered c USING (id)
        WHERE NOT EXISTS (SELECT FROM delivered v WHERE v.id = c.id AND v.gone
                                                    AND (v.changed, v.step) >= (c.changed, c.step))
        GROUP BY 1 ORDER BY 1""",
}
POSITIONS = {
    "bigint": "step * 1000000007::bigint - 99000000000",
    "numeric": "step / 8.0 - 9",
    "pg_lsn": "'0/0'::pg_lsn + step * 123456789::numeric",
    "text": "'log.7:' || step",
}


def random_changes(rng, count):
    """Twenty to a day, each delivered up to three days late, and some of them twice."""
    steps = rng.sample(range(count), count)
    changes = [
        (
            rng.randrange(15),
            rng.choice([None, rng.randrange(4)]),
            rng.choice([None, None, "", "a", "b"]),
            number // 20,
            steps[number],
            rng.random() < 0.15,
        )
        for number in range(count)
    ]
    changes += rng.sample(changes, count // 10)
    return sorted(changes, key=lambda change: change[3] + rng.uniform(0, 3))


@pytest.mark.parametrize("nulls", ["set", "keep"])
@pytest.mark.parametrize(
    ("position", "copy", "forgets"),
    [
        ("bigint", "", False),
        ("numeric", ", changed timestamptz, pos numeric", True),
        ("pg_lsn", ", changed timestamptz", False),
        ("text", ", changed date", True),
    ],
)
def test_random_changes_give_what_plain_sql_does(db_without_worker, nulls, position, copy, forgets):
    """Two feeds share the changes. With `forgets`, their origins are emptied after each pull."""
    db = db_without_worker
    rng = random.Random(f"{SEED} {nulls} {position}")
    db.sql(f"""
        CREATE TABLE delivered (id integer, amount integer, note text, changed timestamptz,
                                step integer, gone boolean, feed text, is_listed boolean);
        CREATE TABLE sales (id integer PRIMARY KEY, amount integer, note text {copy})
    """)
    for feed in "left", "right":
        db.sql(f"""
            CREATE VIEW {feed}_log AS SELECT *, {POSITIONS[position]} AS pos FROM delivered
            WHERE feed = '{feed}' AND is_listed;
            SELECT late_arrival.create_feed(
              '{feed}', '{feed}_log', 'sales', 'changed', voided => 'gone', overlap => '3 days',
              sequence => 'pos', nulls => '{nulls}')
        """)

    changes = random_changes(rng, 300)
    written = "SELECT inserted + updated + deleted FROM late_arrival.pull(%s)"
    with db.connect() as connection:
        while changes:
            feed, size = rng.choice(["left", "right"]), rng.randrange(1, 25)
            batch, changes = changes[:size], changes[size:]
            connection.cursor().executemany(
                "INSERT INTO delivered VALUES (%s, %s, %s,"
                " timestamptz '2024-03-01 10:00Z' + %s * interval '24 hours', %s, %s, %s, true)",
                [(*change, feed) for change in batch],
            )
            connection.execute(written, [feed])
            loaded = connection.execute("SELECT id, amount, note FROM sales ORDER BY 1").fetchall()
            assert loaded == connection.execute(EXPECTED[nulls]).fetchall()

            if rng.random() < 0.2:
                connection.execute("SELECT late_arrival.set_watermark(%s, NULL)", [feed])
            for again in "left", "right":
                assert connection.execute(written, [again]).fetchone() == (0,)
            if forgets:
                connection.execute("UPDATE delivered SET is_listed = false")


@pytest.mark.parametrize("key_type", ["bigint", "text", "numeric", "uuid", "bit(64)"])
def test_random_updates_and_voids_have_the_lags_that_plain_sql_gives(db_without_worker, key_type):
    db = db_without_worker
    # The halves of these bigints cancel out, which gives them all the same built-in hash.
    key = "md5(n::text)" if key_type == "uuid" else "(n * 4294967297)"
    db.sql(f"""
        SELECT setseed(1.0 / {SEED + 1});
        CREATE TABLE sales (id {key_type} PRIMARY KEY, sold_on date, amount integer);
        INSERT INTO sales SELECT {key}::{key_type}, date '2024-03-01' + n % 20, 0
        FROM generate_series(1, 3000) n;
        CREATE TABLE log AS
        SELECT id, sold_on, 1 AS amount, random() < 0.3 AS gone,
               timezone('UTC', sold_on + random() * interval '12 days') AS changed
        FROM sales WHERE random() < 0.8;
        SELECT late_arrival.track('sales', 'sold_on', time_zone => 'Asia/Tokyo')
    """)
    create_feed(db)
    db.sql(f"SET work_mem = '64kB'; SET late_arrival.max_late_rows = 10000; {COUNTS}")
    db.sql("""
        CREATE VIEW made AS
        SELECT sold_on, CASE WHEN gone THEN 'deleted' ELSE 'updated' END AS class,
               timezone('Asia/Tokyo', changed)::date - sold_on AS lag, changed
        FROM log""")
    assert db.sql("""
        SELECT business_date, class, lag_days, row_count FROM late_arrival.arrival_stats
        WHERE class <> 'late' ORDER BY 1, 2, 3""") == db.sql(
        "SELECT sold_on, class, lag, count(*) FROM made GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
    )
    late = db.sql("SELECT * FROM made WHERE lag > 2 ORDER BY 4, 1")
    assert len(late) > 1000
    assert late == db.sql("""SELECT business_date, class, lag_days, arrived_at
                             FROM late_arrival.late_rows ORDER BY 4, 1""")
