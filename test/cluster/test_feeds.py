"""Feeds on the worker's schedule, from another server, and through a dump."""

import re

import psycopg
import pytest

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
