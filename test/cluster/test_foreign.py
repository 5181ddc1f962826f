"""Sources and feeds that are read through postgres_fdw.

It reads a remote server under one snapshot for the whole local transaction, which may be older than
a run. It also sends only some kinds of condition to that server.
"""

import re
import time

import pytest

import shop


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(preload=False)


@pytest.fixture
def db(cluster):
    """Two foreign servers, "a" and "b", that both lead back to this database."""
    made = cluster.create_database("test")
    made.sql("CREATE EXTENSION postgres_fdw")
    for server in "ab":
        made.sql(f"""
            CREATE SERVER {server} FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{made.host}', port '5432', dbname 'test');
            CREATE USER MAPPING FOR CURRENT_USER SERVER {server} OPTIONS (user 'postgres')""")
    return made


def track_remote_sales(db, through="table"):
    columns = "(sold_on date, amount integer, changed timestamptz)"
    foreign = "SERVER a OPTIONS (table_name 'remote')"
    db.sql(f"""
        CREATE TABLE remote {columns};
        INSERT INTO remote VALUES ('2024-03-12', 100, now() - interval '2 days'),
                                  ('2024-03-12', 50, now() - interval '2 days'),
                                  ('2024-03-13', 0, now())""")
    db.sql(
        {
            "table": f"CREATE FOREIGN TABLE sales {columns} {foreign}",
            "view": f"CREATE FOREIGN TABLE f {columns} {foreign}; CREATE VIEW sales AS TABLE f",
            "partition": f"""CREATE TABLE sales {columns} PARTITION BY RANGE (sold_on);
                             CREATE FOREIGN TABLE f PARTITION OF sales DEFAULT {foreign}""",
        }[through]
    )
    db.sql("SELECT late_arrival.track('sales', 'sold_on', NULL, 'changed', capture => 'watermark')")
    shop.create_mart(db, every=None)


RECONCILE = "SELECT late_arrival.reconcile('daily')"
TOUCH = "SELECT late_arrival.touch('sales', '2024-03-12', '2024-03-12')"


def assert_settles_on_100(db):
    db.sql(RECONCILE)
    assert db.value("SELECT sum(revenue) FROM daily") == 100
    assert shop.pending(db) == []


@pytest.mark.parametrize("through", ["table", "view", "partition"])
def test_a_touch_after_the_remote_snapshot_stays_pending(db, through):
    track_remote_sales(db, through)
    with db.connect(autocommit=False) as run:
        run.execute("TABLE sales")
        db.sql("DELETE FROM remote WHERE amount = 50")
        db.sql(TOUCH)
        run.execute(RECONCILE)
    assert_settles_on_100(db)


def test_a_touch_that_commits_with_its_remote_change_stays_pending(db):
    track_remote_sales(db)
    with db.connect(autocommit=False) as run:
        with db.connect(autocommit=False) as writer:
            writer.execute(f"{TOUCH}; DELETE FROM sales WHERE amount = 50")
            run.execute("TABLE sales")
        run.execute(RECONCILE)
    assert_settles_on_100(db)


def test_an_older_snapshot_does_not_undo_a_later_run(db):
    track_remote_sales(db)
    with db.connect(autocommit=False) as run:
        db.sql("INSERT INTO remote VALUES ('2024-03-12', 0, now())")
        run.execute("TABLE sales")
        db.sql("DELETE FROM remote WHERE amount = 50")
        db.sql(TOUCH)
        db.sql(RECONCILE)
        run.execute(
            "SELECT late_arrival.create_mart('daily', %s, grain => '{sold_on,revenue}')",
            [shop.DAILY],
        )
        assert run.execute("SELECT sum(revenue) FROM daily").fetchall() == [(150,)]
    assert_settles_on_100(db)


def test_an_earlier_touch_takes_one_run_also_in_a_transaction_block(db):
    track_remote_sales(db)
    db.sql(f"DELETE FROM sales WHERE amount = 50; {TOUCH}")
    with db.connect(autocommit=False) as run:
        run.execute("TABLE sales")
        run.execute(RECONCILE)
    assert shop.pending(db) == []
    assert db.value("SELECT sum(revenue) FROM daily") == 100


@pytest.mark.parametrize("reader", ["feed", "poll"])
def test_a_watermark_does_not_pass_rows_that_an_older_snapshot_hides(db, reader):
    columns = "(id integer, day date, changed timestamptz)"
    db.sql(f"""
        CREATE TABLE ra {columns};
        CREATE TABLE rb {columns};
        CREATE FOREIGN TABLE fa {columns} SERVER a OPTIONS (table_name 'ra');
        CREATE FOREIGN TABLE fb {columns} SERVER b OPTIONS (table_name 'rb');
        CREATE VIEW origin AS TABLE fa UNION ALL TABLE fb""")
    if reader == "feed":
        read = "SELECT late_arrival.pull('f')"
        db.sql("""CREATE TABLE target (id integer PRIMARY KEY);
                  SELECT late_arrival.create_feed('f', 'origin', 'target', 'changed',
                                                  overlap => '0')""")
    else:
        read = "SELECT late_arrival.reconcile()"
        db.sql("""SELECT late_arrival.track('origin', 'day', NULL, 'changed',
                                            capture => 'watermark', overlap => '0')""")
        shop.create_mart(db, "target", "SELECT day, id FROM origin GROUP BY 1, 2", every=None)

    db.sql("INSERT INTO ra VALUES (1, '2024-03-01', now())")
    with db.connect(autocommit=False) as connection:
        connection.execute("TABLE fa")
        db.sql("INSERT INTO ra VALUES (2, '2024-03-02', now())")
        time.sleep(0.01)  # A poll reads whole milliseconds.
        db.sql("INSERT INTO rb VALUES (3, '2024-03-03', now())")
        connection.execute(read)
    db.sql(read)
    assert db.value("SELECT array_agg(id ORDER BY id) FROM target") == [1, 2, 3]


@pytest.mark.parametrize(("base", "value"), [("date", "'2024-03-12'"), ("integer", "20240312")])
def test_conditions_on_domains_are_sent(cluster, db, base, value):
    columns = "(id integer, sold_on day, amount integer, changed moment)"
    db.sql(f"""
        CREATE DOMAIN day AS {base};
        CREATE DOMAIN moment AS timestamptz;
        CREATE TABLE remote {columns};
        CREATE TABLE target (id integer PRIMARY KEY);
        INSERT INTO remote VALUES (1, {value}, 1, now());
        CREATE FOREIGN TABLE sales {columns} SERVER a OPTIONS (table_name 'remote');
        ALTER DATABASE test SET log_statement = 'all'""")
    db.sql("SELECT late_arrival.track('sales', 'sold_on', NULL, 'changed', capture => 'watermark')")
    shop.create_mart(db, every=None)
    db.sql("SELECT late_arrival.create_feed('f', 'sales', 'target', 'changed')")
    db.sql("SELECT late_arrival.pull('f')")
    db.sql(f"INSERT INTO remote VALUES (2, {value}, 2, now())")

    start = len(cluster.log())
    db.sql(f"{RECONCILE}; SELECT late_arrival.pull('f')")
    sent = re.findall(r"SELECT .* FROM public\.remote.*", cluster.log()[start:])
    assert len(sent) >= 3
    assert [query for query in sent if "WHERE" not in query] == []
    assert db.sql("SELECT revenue, (SELECT count(*) FROM target) FROM daily") == [(3, 2)]
