"""Linking a table that is full of facts, beside readers, replicas and a crash."""

from collections.abc import Callable

import pytest

from cluster import Cluster, Database, subscribe

FACTS = 5000
DIMENSION = """
    CREATE TABLE shops (shop_key int PRIMARY KEY, id int);
    INSERT INTO shops SELECT -id, id FROM generate_series(0, 99) id;
    SELECT late_arrival.track_dimension('shops', '{id}', 'shop_key', inferred => NULL);"""
TABLE = "CREATE TABLE sales (n int PRIMARY KEY, day date, id int, shop_key int);"
BUILD = f"""{TABLE}
    INSERT INTO sales SELECT n, '2024-03-01', n % 100 FROM generate_series(1, {FACTS}) n;"""
TRACK = "SELECT late_arrival.track('sales', 'day');"
LINK = "SELECT late_arrival.link('sales', 'shops', '{id}', 'shop_key');"
COUNTS = "SELECT count(*), count(*) FILTER (WHERE shop_key = -id) FROM sales"


@pytest.fixture
def cluster(make_cluster: Callable[..., Cluster]) -> Cluster:
    return make_cluster({"wal_level": "logical", "wal_retrieve_retry_interval": "100ms"})


@pytest.fixture(autouse=True)
def shops(db: Database) -> None:
    db.sql(DIMENSION)


def is_rewritten(db: Database) -> bool:
    assert db.sql(COUNTS) == [(FACTS, FACTS)]
    return bool(db.value("SELECT relfilenode <> oid FROM pg_class WHERE relname = 'sales'"))


def test_a_new_table_is_rewritten_whoever_has_a_snapshot(db: Database) -> None:
    with db.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.sql(BUILD + TRACK + LINK)
        assert reader.execute(COUNTS).fetchall() == [(0, 0)]
    assert is_rewritten(db)


def test_an_older_snapshot_sees_a_committed_table_as_it_was(db: Database) -> None:
    db.sql(BUILD + TRACK)
    with db.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.sql(LINK)
        assert reader.execute(COUNTS).fetchall() == [(FACTS, 0)]
    assert not is_rewritten(db)


def test_a_snapshot_taken_during_a_rewrite_keeps_its_rows(db: Database) -> None:
    db.sql(BUILD + TRACK)
    with db.connect() as reader, db.connect(autocommit=False) as linker:
        linker.execute(f"DELETE FROM sales WHERE n <= 10; {LINK}")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        linker.commit()
        assert reader.execute(COUNTS).fetchall() == [(FACTS, FACTS - 10)]
    assert db.sql(COUNTS) == [(FACTS - 10, FACTS - 10)]


@pytest.mark.parametrize("is_being_read", [False, True])
def test_a_table_that_inherits_a_link_does_not_wait_for_readers(
    db: Database, is_being_read: bool
) -> None:
    db.sql(TABLE + TRACK + LINK)
    db.sql(f"DROP TABLE sales; {BUILD}")
    with db.connect(autocommit=False) as reader:
        if is_being_read:
            reader.execute("LOCK sales IN ACCESS SHARE MODE")
        db.sql(f"SET lock_timeout = '10s'; {TRACK}")
    assert is_rewritten(db) != is_being_read


def test_a_replaced_dimension_does_not_shut_readers_out_of_the_facts(db: Database) -> None:
    db.sql(BUILD + TRACK + LINK)
    with db.connect(autocommit=False) as builder:
        builder.execute(f"DROP TABLE shops; {DIMENSION.replace('-id', 'id + 1')}")
        assert db.sql(f"SET lock_timeout = '10s'; {COUNTS}") == [(FACTS, FACTS)]
    assert db.value("SELECT count(*) FROM sales WHERE shop_key = id + 1") == FACTS


@pytest.mark.parametrize("tables", ["TABLE sales", "ALL TABLES"])
def test_a_subscriber_gets_the_keys(cluster: Cluster, db: Database, tables: str) -> None:
    replica = cluster.create_database("replica")
    replica.sql(TABLE + "CREATE TABLE shops (shop_key int PRIMARY KEY, id int)")
    db.sql(f"{BUILD} CREATE PUBLICATION feed FOR {tables}")
    subscribe(replica, db)
    db.sql(TRACK + LINK)
    replica.wait_for("SELECT count(*) FROM sales WHERE shop_key = -id", FACTS)


def test_a_decoding_plugin_gets_the_keys(db: Database) -> None:
    db.sql("SELECT pg_create_logical_replication_slot('changes', 'test_decoding')")
    db.sql(BUILD + TRACK + LINK)
    updates = """SELECT count(*) FROM pg_logical_slot_get_changes('changes', NULL, NULL)
                 WHERE data LIKE 'table public.sales: UPDATE%'"""
    assert db.value(updates) == FACTS


def test_a_rewrite_reaches_a_standby_and_survives_a_crash(
    cluster: Cluster, db: Database, make_cluster: Callable[..., Cluster]
) -> None:
    standby = make_cluster(standby_of=cluster)
    db.sql(BUILD + TRACK + LINK)
    standby.wait_for_replay(cluster)
    assert is_rewritten(standby.database(db.name))
    cluster.restart(mode="immediate")
    assert is_rewritten(db)
    db.sql("CREATE EXTENSION amcheck; SELECT bt_index_parent_check('sales_pkey', true)")
    assert db.sql("SELECT * FROM verify_heapam('sales')") == []
