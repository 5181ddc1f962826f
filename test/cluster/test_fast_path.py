"""After an update or a restore, marts are right, and go back to deltas by themselves."""

import pytest

import oracle
import shop

UPDATE = "ALTER EXTENSION late_arrival UPDATE"
MARTS = {
    "daily": "SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2",
    "by_name": "SELECT sold_on, buyer, sum(amount) AS revenue FROM sales GROUP BY 1, 2",
    "lifetime": "SELECT buyer, count(*) AS n, avg(amount) AS mean FROM sales GROUP BY 1",
    "by_channel": "SELECT sold_on, channel, sum(amount) AS revenue FROM sales GROUP BY 1, 2",
    "total": "SELECT sum(amount) AS revenue FROM sales",
    "by_store": "SELECT store, sum(revenue) AS revenue FROM daily GROUP BY 1",
}
CHANGES = """
    INSERT INTO sales VALUES ('2024-03-01', 1, 'buyer 1', 'shop', 100),
                             (current_date, 2, 'buyer 2', 'phone', 10), (NULL, 1, NULL, 'web', 1);
    UPDATE sales SET amount = amount + 1, channel = 'phone'
    WHERE sold_on = '2024-03-02' AND buyer = 'buyer 3';
    DELETE FROM sales WHERE ctid = (SELECT min(ctid) FROM sales WHERE sold_on = '2024-03-03')"""
OLD_TRIGGERS = """SELECT count(*) FROM pg_trigger
                  WHERE tgrelid = 'sales'::regclass AND pg_get_triggerdef(oid) ~ 'capture_row'"""


def fill(db, every=None):
    db.sql("""
        CREATE TYPE channel AS ENUM ('web', 'shop', 'phone');
        CREATE TABLE sales (sold_on date, store integer, buyer text, channel channel,
                            amount integer);
        INSERT INTO sales
        SELECT date '2024-03-01' + day, n % 5, 'buyer ' || n, 'web', n
        FROM generate_series(0, 2) day, generate_series(1, 500) n;
        SELECT late_arrival.track('sales', 'sold_on')""")
    for name, query in MARTS.items():
        shop.create_mart(db, name, query, every=every)


def assert_exact(db):
    with db.connect() as connection:
        for name, query in MARTS.items():
            assert oracle.difference(connection, query, f"TABLE {name}") == [], name


def assert_takes_deltas(db):
    """A run reads none of the source, and few of the 2,000 rows of the two large marts."""
    db.sql(CHANGES)
    with db.connect(autocommit=False) as connection:
        # These marts are so small that the planner might read them whole.
        connection.execute("SET enable_seqscan = off")
        methods = connection.execute("SELECT mart::text, method FROM late_arrival.reconcile()")
        assert dict(methods.fetchall()) == dict.fromkeys(MARTS, "delta")
        read = dict(
            connection.execute("""SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0)
                                  FROM pg_stat_xact_user_tables""").fetchall()
        )
    assert read["sales"] == 0
    assert read["by_name"] + read["lifetime"] < 30
    assert_exact(db)


@pytest.fixture
def old(released_cluster):
    db = released_cluster.create_database("warehouse")
    fill(db)
    return db


@pytest.mark.parametrize("is_pending", [True, False], ids=["changes pending", "nothing pending"])
def test_after_an_update(released_cluster, old, is_pending):
    if is_pending:
        old.sql(CHANGES)
    released_cluster.restart_with_current_library()
    if is_pending:
        old.sql(CHANGES)
    assert old.value(OLD_TRIGGERS) > 0
    old.sql(UPDATE)
    assert old.value(OLD_TRIGGERS) == 0
    if is_pending:
        old.sql(CHANGES)

    with old.connect() as connection:
        live = "SELECT * FROM late_arrival.live(NULL::lifetime)"
        assert oracle.difference(connection, MARTS["lifetime"], live) == []
    old.sql("SELECT late_arrival.reconcile()")
    assert_exact(old)
    assert_takes_deltas(old)


def test_the_worker_gets_there_unasked(released_cluster):
    db = released_cluster.create_database("warehouse")
    fill(db, every="0")
    released_cluster.restart_with_current_library()
    db.sql(CHANGES)
    db.sql(UPDATE)
    nothing_pending = "SELECT NOT EXISTS (TABLE late_arrival.pending)"
    db.wait_for(nothing_pending)
    last_run = db.value("SELECT max(run_id) FROM late_arrival.runs")

    db.sql(CHANGES)
    db.wait_for(nothing_pending)
    methods = "SELECT DISTINCT mart_name, method FROM late_arrival.runs WHERE run_id > %s"
    assert sorted(db.sql(methods, [last_run])) == [(name, "delta") for name in sorted(MARTS)]
    assert_exact(db)


def test_after_an_update_beside_a_writer(released_cluster, old):
    released_cluster.restart_with_current_library()
    with old.connect(autocommit=False) as writer:
        writer.execute(CHANGES)
        old.sql(f"SET lock_timeout = '10s'; {UPDATE}")
        writer.execute(CHANGES)
    assert old.value(OLD_TRIGGERS) > 0
    old.sql("SELECT late_arrival.reconcile()")
    assert_exact(old)
    assert_takes_deltas(old)

    # What the old triggers copied and what the new ones copy go into one run.
    old.sql(CHANGES)
    old.sql("SELECT late_arrival.track('sales', 'sold_on')")
    assert old.value(OLD_TRIGGERS) == 0
    assert_takes_deltas(old)


def test_a_writer_that_outlasts_the_first_run_loses_nothing(released_cluster, old):
    released_cluster.restart_with_current_library()
    with old.connect(autocommit=False) as writer:
        writer.execute(CHANGES)
        old.sql(f"SET lock_timeout = '10s'; {UPDATE}")
        old.sql("SET lock_timeout = '10s'; SELECT late_arrival.reconcile()")
        writer.execute(CHANGES)
    old.sql("SELECT late_arrival.reconcile()")
    assert_exact(old)
    assert_takes_deltas(old)


def test_after_a_restore_of_the_release(old, cluster):
    old.sql(CHANGES)
    db = cluster.create_database("restored", extension=False)
    db.psql(old.run("pg_dump"))
    db.sql(CHANGES)
    db.sql("SELECT late_arrival.reconcile()")
    assert_exact(db)
    assert_takes_deltas(db)


@pytest.mark.parametrize("first", ["reconcile()", "reconcile('total')"])
def test_dumped_copies_are_not_misread(cluster, db, first):
    """A restore gives an enum's values other OIDs, and closes the gap of a dropped column."""
    fill(db)
    db.sql("ALTER TABLE sales ADD gone integer, ADD tip integer, ADD fee integer")
    db.sql("ALTER TABLE sales DROP gone")
    extras = "SELECT sold_on, sum(tip) AS tips, sum(fee) AS fees FROM sales GROUP BY 1"
    shop.create_mart(db, "extras", extras, every=None)
    db.sql(CHANGES)
    db.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 'buyer 1', 'phone', 1, 20, 300)")
    assert db.value("SELECT count(changes) FROM late_arrival_internal.change_log") > 0

    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    oids = "SELECT array_agg(oid ORDER BY enumsortorder) FROM pg_enum"
    assert restored.value(oids) != db.value(oids)

    def assert_live_is_exact():
        with restored.connect() as connection:
            for name, query in ("by_channel", MARTS["by_channel"]), ("extras", extras):
                live = f"SELECT * FROM late_arrival.live(NULL::{name})"
                assert oracle.difference(connection, query, live) == []

    assert_live_is_exact()
    restored.sql(f"SELECT late_arrival.{first}")
    restored.sql(CHANGES)
    assert_live_is_exact()
    restored.sql("SELECT late_arrival.reconcile()")
    assert_exact(restored)
    assert restored.sql("SELECT tips, fees FROM extras WHERE tips > 0") == [(20, 300)]
    restored.sql("DROP TABLE extras")
    assert_takes_deltas(restored)
