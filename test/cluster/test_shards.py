"""Marts over facts that live on other servers, captured by watermark."""

import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import shop

COLUMNS = "(store integer NOT NULL, sold_on date, amount integer, changed timestamptz)"
QUERY = "SELECT sold_on, store, sum(amount) AS revenue FROM sales GROUP BY 1, 2"
LOGGED = {"log_statement": "all"}
HISTORY = """
    INSERT INTO sales
    SELECT store, day, 10, day + interval '12 hours'
    FROM generate_series(1, 4) store,
         generate_series(timestamp '2024-03-01', '2024-03-20', '1 day') day"""
LATE = "INSERT INTO sales VALUES (1, '2024-03-05', 1, now()), (4, '2024-03-05', 2, now())"


def set_up(db, every=None):
    db.sql(HISTORY)
    db.sql("SELECT late_arrival.track('sales', 'sold_on', 'changed', capture => 'watermark')")
    db.sql("SELECT late_arrival.create_mart('daily', %s, every => %s::interval)", [QUERY, every])


def reconcile(db):
    return db.sql("SELECT dates, inserted, updated, deleted FROM late_arrival.reconcile('daily')")[
        0
    ]


def assert_right(db):
    assert sorted(db.sql("TABLE daily")) == sorted(db.sql(QUERY))


def check_late_rows_are_repaired_on_the_shards(db, shards):
    """The dates are filtered and summed remotely, and the overlap repeats nothing."""
    db.sql(LATE)
    starts = [len(shard.log()) for shard in shards]
    assert reconcile(db) == (1, 0, 2, 0)

    for shard, start in zip(shards, starts, strict=True):
        sent = [
            line for line in shard.log()[start:].splitlines() if re.search(r"FROM .*sales", line)
        ]
        assert any("sum(" in line and "2024-03-05" in line for line in sent), sent
        assert all(re.search(r"2024-03-05|changed .*>=", line) for line in sent), sent

    assert reconcile(db) == (0, 0, 0, 0)
    assert_right(db)
    counts = "SELECT class, sum(row_count) FROM late_arrival.arrival_stats GROUP BY 1 ORDER BY 1"
    assert db.sql(counts) == [("late", 2), ("on_time", 80)]


def check_a_lost_shard_loses_nothing(db, shards):
    """The shard stops while the run is waiting to read from it."""
    db.sql("INSERT INTO sales SELECT s, '2024-03-06', 5, now() FROM generate_series(1, 4) s")
    before = sorted(db.sql("TABLE daily"))
    shard = shards[1].database("postgres")
    # Citus would take a lock on "sales" itself on every node.
    tables = shard.value(
        "SELECT coalesce(string_agg(relname, ', '), 'sales') FROM pg_class"
        " WHERE relname ~ '^sales_[0-9]+$'"
    )
    blocker = shard.connect(autocommit=False)
    blocker.execute(f"LOCK {tables}")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(reconcile, db)
        shard.wait_for("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
        shards[1].stop("immediate")
        with pytest.raises(psycopg.Error):
            run.result()
    blocker.close()
    with pytest.raises(psycopg.Error):
        reconcile(db)
    assert sorted(db.sql("TABLE daily")) == before

    shards[1].start()
    assert reconcile(db) == (1, 0, 4, 0)
    assert_right(db)


@pytest.fixture
def foreign(db, make_cluster):
    """A coordinator whose table is partitioned over two postgres_fdw shards."""
    shards = [make_cluster(LOGGED, preload=False) for _ in range(2)]
    db.sql(f"CREATE EXTENSION postgres_fdw; CREATE TABLE sales {COLUMNS} PARTITION BY LIST (store)")
    for number, shard in enumerate(shards):
        remote = shard.database("postgres")
        remote.sql(f"CREATE TABLE sales {COLUMNS}")
        address = psycopg.conninfo.conninfo_to_dict(remote.conninfo)
        user = address.pop("user")
        options = ", ".join(f"{name} '{value}'" for name, value in address.items())
        db.sql(f"""
            CREATE SERVER shard_{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({options});
            CREATE USER MAPPING FOR CURRENT_USER SERVER shard_{number} OPTIONS (user '{user}');
            CREATE FOREIGN TABLE sales_{number} PARTITION OF sales
            FOR VALUES IN ({2 * number + 1}, {2 * number + 2})
            SERVER shard_{number} OPTIONS (table_name 'sales')""")
    return db, shards


@pytest.fixture
def citus(db, make_cluster):
    """A Citus coordinator whose table is distributed over two workers."""
    if not db.sql("SELECT FROM pg_available_extensions WHERE name = 'citus'"):
        pytest.skip("Citus is not installed")
    settings = {
        "shared_preload_libraries": "citus, late_arrival",
        "citus.enable_statistics_collection": "off",
        "citus.node_conninfo": "sslmode=disable",
        "citus.node_connection_timeout": "3s",
        "citus.override_table_visibility": "off",
        "citus.enable_manual_changes_to_shards": "on",
    }
    nodes = [make_cluster(settings | LOGGED) for _ in range(3)]
    for node in nodes:
        node.database("postgres").sql("CREATE EXTENSION citus")
    coordinator = nodes[0].database("postgres")
    coordinator.sql("CREATE EXTENSION late_arrival")
    for number, node in enumerate(nodes):
        address = psycopg.conninfo.conninfo_to_dict(node.database("postgres").conninfo)
        function = "citus_add_node" if number else "citus_set_coordinator_host"
        coordinator.sql(
            f"SELECT {function}(%s, %s)", [address["host"], int(address.get("port", 5432))]
        )
    coordinator.sql(f"CREATE TABLE sales {COLUMNS}")
    coordinator.sql("SELECT create_distributed_table('sales', 'store', shard_count => 4)")
    return coordinator, nodes[1:]


@pytest.mark.parametrize("engine", ["foreign", "citus"])
def test_a_mart_follows_its_shards(engine, request):
    db, shards = request.getfixturevalue(engine)
    set_up(db)
    db.sql("ALTER ROLE CURRENT_USER SET statement_timeout = '1min'")
    check_late_rows_are_repaired_on_the_shards(db, shards)
    check_a_lost_shard_loses_nothing(db, shards)


def test_the_worker_polls_although_no_local_commit_wakes_it(foreign):
    db, shards = foreign
    set_up(db, every="0")
    for revenue in (11, 12):
        shards[0].database("postgres").sql("INSERT INTO sales VALUES (1, '2024-03-05', 1, now())")
        db.wait_for("SELECT revenue FROM daily WHERE store = 1 AND sold_on = '2024-03-05'", revenue)
    assert db.value("SELECT count(*) FROM late_arrival.runs WHERE action = 'reconcile'") == 2


def test_a_citus_table_cannot_be_watched_by_triggers(citus):
    db, _ = citus
    db.sql("CREATE TABLE stores (store integer); SELECT create_reference_table('stores')")
    with pytest.raises(psycopg.errors.WrongObjectType, match="would fire on its shards"):
        db.sql("SELECT late_arrival.track('sales', 'sold_on')")
    set_up(db)
    joined = QUERY.replace("FROM sales", "FROM sales JOIN stores USING (store)")
    with pytest.raises(psycopg.errors.WrongObjectType, match="would fire on its shards"):
        db.sql("SELECT late_arrival.create_mart('joined', %s)", [joined])


def test_distributing_a_tracked_table_breaks_its_marts(citus):
    db, _ = citus
    shop.track_sales(db, "local_sales")
    shop.create_mart(db, query=shop.DAILY.replace("sales", "local_sales"), every=None)
    db.sql("""SET citus.enable_unsafe_triggers = on;
              SELECT citus_add_local_table_to_metadata('local_sales')""")
    assert db.value("SELECT state FROM late_arrival.marts") == "broken"
