"""What administrators do to a database that has marts: copy it, replicate it, drop it."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

import pytest
from psycopg import errors

import oracle
from cluster import Cluster, Database, wait_until

DAILY = "SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1"
BY_REGION = (
    "SELECT sold_on, region, sum(amount) AS revenue"
    " FROM sales JOIN stores USING (store_id) GROUP BY 1, 2"
)
PLAIN = "CREATE TABLE sales (sold_on date, store_id int, amount int)"
PARTITIONED = f"""
    {PLAIN} PARTITION BY RANGE (sold_on);
    CREATE TABLE sales_march PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
    CREATE TABLE sales_other PARTITION OF sales DEFAULT"""
WORKERS = """SELECT count(*) FROM pg_stat_activity
             WHERE backend_type IN ('late_arrival scheduler', 'late_arrival worker')"""


def set_up(db: Database, table: str = PLAIN, every: str | None = "10 ms") -> None:
    db.sql(f"""
        {table};
        CREATE TABLE stores AS SELECT 1 AS store_id, 'north' AS region;
        SELECT late_arrival.track('sales', 'sold_on');
        INSERT INTO sales VALUES ('2024-03-12', 1, 10), ('2024-04-02', 1, 20)""")
    for name, query in (("daily", DAILY), ("by_region", BY_REGION)):
        db.sql("SELECT late_arrival.create_mart(%s, %s, every => %s)", [name, query, every])


def sell(db: Database, amount: int) -> None:
    db.sql("INSERT INTO sales VALUES ('2024-03-12', 1, %s)", [amount])


def wait_for_revenue(db: Database, revenue: int) -> None:
    db.wait_for("SELECT revenue FROM daily WHERE sold_on = '2024-03-12'", revenue)


def assert_exact(db: Database) -> None:
    with db.connect() as connection:
        assert oracle.difference(connection, DAILY, "TABLE daily") == []
        assert oracle.difference(connection, BY_REGION, "TABLE by_region") == []


def states(db: Database) -> set[str]:
    return {state for (state,) in db.sql("SELECT state FROM late_arrival.marts")}


def history(db: Database) -> dict[str, list[tuple[str]]]:
    return {
        view: db.sql(f"SELECT v::text FROM late_arrival.{view} v ORDER BY 1")
        for view in ("sources", "arrival_stats", "late_rows", "pending", "runs", "audit")
    }


def copy_by_dump(db: Database, target: Database, method: str, directory: Path) -> None:
    if method == "plain":
        target.psql(db.run("pg_dump"))
        return
    db.run("pg_dump", "--format=directory", "--jobs=2", f"--file={directory}")
    option = "--jobs=4" if method == "parallel" else "--single-transaction"
    target.run("pg_restore", "--exit-on-error", option, f"--dbname={target.name}", directory)


@pytest.mark.parametrize("method", ["plain", "parallel", "one transaction"])
@pytest.mark.parametrize("table", [PLAIN, PARTITIONED], ids=["table", "partitioned"])
def test_dump_and_restore_keep_pending_dates_audit_and_tracking(
    cluster: Cluster, db: Database, table: str, method: str, tmp_path: Path
) -> None:
    set_up(db, table, every=None)
    sell(db, 1)
    db.sql("SELECT late_arrival.reconcile()")
    sell(db, 2)
    before = history(db)
    assert all(before.values())

    restored = cluster.create_database("restored", extension=False)
    copy_by_dump(db, restored, method, tmp_path / "dump")
    assert history(restored) == before
    assert states(restored) == {"paused"}

    sell(restored, 4)
    assert restored.sql(
        "SELECT inserted, updated, deleted FROM late_arrival.reconcile('daily')"
    ) == [(0, 1, 0)]
    assert states(restored) == {"ok"}
    assert restored.sql(
        "SELECT impact FROM late_arrival.audit WHERE mart_name = 'daily' ORDER BY audit_id"
    ) == [({"revenue": 1},), ({"revenue": 6},)]
    assert restored.value("SELECT sum(row_count) FROM late_arrival.arrival_stats") == 5

    restored.sql("SELECT late_arrival.reconcile(); UPDATE stores SET region = 'south'")
    restored.sql("TRUNCATE sales_other" if table == PARTITIONED else "TRUNCATE sales")
    restored.sql("SELECT late_arrival.reconcile()")
    assert_exact(restored)
    with pytest.raises(errors.Error, match="daily"):
        restored.sql("DELETE FROM daily")


@pytest.mark.parametrize("table", [PLAIN, PARTITIONED], ids=["table", "partitioned"])
def test_a_dump_restores_over_its_own_database(db: Database, table: str) -> None:
    set_up(db, table, every=None)
    sell(db, 1)
    before = history(db)
    dump = db.run("pg_dump", "--clean", "--if-exists")
    sell(db, 2)
    db.sql("SELECT late_arrival.reconcile()")

    db.psql(dump)
    assert history(db) == before
    db.sql("SELECT late_arrival.reconcile()")
    assert db.value("SELECT sum(revenue) FROM daily") == 31


@pytest.mark.parametrize("table", [PLAIN, PARTITIONED], ids=["table", "partitioned"])
def test_a_copy_of_the_schema_alone_can_be_loaded_and_set_up(
    cluster: Cluster, db: Database, table: str
) -> None:
    set_up(db, table)
    copy = cluster.create_database("copy", extension=False)
    copy.psql(db.run("pg_dump", "--schema-only"))
    copy.sql("INSERT INTO stores VALUES (1, 'north')")
    sell(copy, 1)

    copy.sql("SELECT late_arrival.track('sales', 'sold_on')")
    for name, query in (("by_region", BY_REGION), ("daily", DAILY)):
        copy.sql("SELECT late_arrival.create_mart(%s, %s, every => NULL)", [name, query])
    sell(copy, 2)
    copy.sql("SELECT late_arrival.reconcile()")
    assert copy.value("SELECT revenue FROM by_region") == 3
    assert_exact(copy)


def test_a_dump_that_leaves_out_some_rows_is_noticed(cluster: Cluster, db: Database) -> None:
    set_up(db, PARTITIONED, every=None)
    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump", "--exclude-table-data=sales_other"))
    restored.sql("SELECT late_arrival.reconcile()")
    assert restored.value("SELECT sum(revenue) FROM daily") == 10
    assert_exact(restored)


def test_the_worker_leaves_a_restored_database_alone_until_it_is_resumed(
    cluster: Cluster, db: Database, tmp_path: Path
) -> None:
    set_up(db)
    restored = cluster.create_database("restored", extension=False)
    copy_by_dump(db, restored, "parallel", tmp_path / "dump")
    sell(restored, 1)
    # The scheduler empties the touched set, which shows that it has seen the sale.
    restored.wait_for("SELECT count(*) FROM late_arrival.touched", 0)
    assert restored.value("SELECT sum(revenue) FROM daily") == 30
    assert states(restored) == {"paused"}

    restored.sql("SELECT late_arrival.track('sales', 'sold_on')")
    wait_for_revenue(restored, 11)
    assert states(restored) == {"ok"}


def test_a_standby_answers_and_takes_over_when_promoted(
    make_cluster: Callable[..., Cluster], cluster: Cluster, db: Database
) -> None:
    set_up(db, PARTITIONED)
    standby = make_cluster(standby_of=cluster)
    replica = standby.database(db.name)
    with db.connect(autocommit=False) as holder:
        # This open transaction locks the marts, so the primary's worker cannot apply the sale.
        holder.execute("SELECT late_arrival.reconcile()")
        sell(db, 5)
        standby.wait_for_replay(cluster)

        assert history(replica) == history(db)
        assert replica.sql("SELECT DISTINCT business_date FROM late_arrival.pending") == [
            (date(2024, 3, 12),)
        ]
        assert states(replica) == {"ok"}
        for view in ("alerts", "touched", "progress"):
            assert replica.sql(f"TABLE late_arrival.{view}") == []
        assert replica.sql("SELECT * FROM late_arrival.verify('by_region')") == []
        assert replica.value("SELECT sum(revenue) FROM late_arrival.live(NULL::daily)") == 35
        assert replica.value("SELECT sum(revenue) FROM daily") == 30
        for call in ("reconcile()", "touch('sales')", "drop_mart('daily')"):
            with pytest.raises(errors.ReadOnlySqlTransaction):
                replica.sql(f"SELECT late_arrival.{call}")
        standby.promote()

    wait_for_revenue(replica, 15)
    sell(replica, 1)
    wait_for_revenue(replica, 16)


def test_database_commands_do_not_wait_for_the_worker(cluster: Cluster, db: Database) -> None:
    set_up(db)
    sell(db, 1)
    wait_for_revenue(db, 11)
    cluster.postgres.sql("CREATE DATABASE copy TEMPLATE test")
    copy = cluster.database("copy")
    sell(copy, 2)
    sell(db, 4)
    wait_for_revenue(copy, 13)
    wait_for_revenue(db, 15)

    cluster.postgres.sql("ALTER DATABASE copy RENAME TO renamed")
    renamed = cluster.database("renamed")
    sell(renamed, 8)
    wait_for_revenue(renamed, 21)

    cluster.postgres.sql("DROP DATABASE renamed")
    sell(db, 16)
    wait_for_revenue(db, 31)


def test_the_worker_returns_after_a_database_command_fails(cluster: Cluster, db: Database) -> None:
    set_up(db)
    with pytest.raises(errors.DuplicateDatabase):
        cluster.postgres.sql("CREATE DATABASE postgres TEMPLATE test")
    sell(db, 1)
    wait_for_revenue(db, 11)


def test_databases_take_turns_at_one_worker_slot(make_cluster: Callable[..., Cluster]) -> None:
    cluster = make_cluster({"max_worker_processes": 2, "max_logical_replication_workers": 0})
    databases = [cluster.create_database(f"shop_{number}") for number in range(4)]
    for db in databases:
        set_up(db)
    for revenue in (11, 12):
        for db in databases:
            sell(db, 1)
        for db in databases:
            wait_for_revenue(db, revenue)
    assert "ERROR" not in cluster.log()


@pytest.mark.parametrize("table", [PLAIN, PARTITIONED], ids=["table", "partitioned"])
def test_dropping_the_extension_leaves_tables_whole_and_writable(db: Database, table: str) -> None:
    set_up(db, table)
    with db.connect() as old_connection:
        old_connection.execute("INSERT INTO sales VALUES ('2024-03-12', 1, 1)")
        db.wait_for("SELECT count(*) FROM late_arrival.pending", 0)
        db.sql("DROP EXTENSION late_arrival CASCADE")

        assert_exact(db)
        assert db.sql("SELECT tgname FROM pg_trigger") == []
        assert db.value("SELECT to_regnamespace('late_arrival_internal')") is None
        old_connection.execute("""
            INSERT INTO sales VALUES ('2024-03-12', 1, 2); UPDATE stores SET region = 'south';
            DELETE FROM daily; TRUNCATE by_region; ALTER TABLE sales ADD note text""")

        db.sql("CREATE EXTENSION late_arrival; SELECT late_arrival.track('sales', 'sold_on')")
        old_connection.execute(
            "SELECT late_arrival.create_mart('daily', %s, every => '10 ms')", [DAILY]
        )
        old_connection.execute("INSERT INTO sales VALUES ('2024-03-12', 1, 4)")
    wait_for_revenue(db, 17)


def test_the_worker_leaves_when_the_extension_is_dropped_with_work_due(
    cluster: Cluster, db: Database
) -> None:
    set_up(db)
    sell(db, 1)
    wait_for_revenue(db, 11)
    with db.connect(autocommit=False) as holder:
        holder.execute("SELECT late_arrival.reconcile()")
        sell(db, 1)
        db.wait_for("SELECT count(*) FROM late_arrival.touched", 0)
        holder.execute("DROP EXTENSION late_arrival CASCADE")
    db.wait_for(WORKERS, 0)
    assert cluster.log().count("could not reconcile") <= 2


def test_the_worker_runs_a_mart_as_its_owner(cluster: Cluster, db: Database) -> None:
    analyst = db.as_user(cluster.create_role("analyst"))
    db.sql("GRANT CREATE ON SCHEMA public TO analyst")
    set_up(analyst)
    analyst.sql("""
        CREATE TABLE seen (who name);
        CREATE FUNCTION note_role() RETURNS trigger LANGUAGE plpgsql AS
          'BEGIN INSERT INTO public.seen VALUES (current_user); RETURN NULL; END';
        CREATE TRIGGER note_role AFTER UPDATE ON daily EXECUTE FUNCTION note_role();
        CREATE CONSTRAINT TRIGGER note_role AFTER UPDATE ON by_region INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION note_role()""")
    sell(analyst, 1)
    wait_for_revenue(db, 11)
    db.wait_for("SELECT last_error ~ 'deferred' FROM late_arrival.marts WHERE state = 'failing'")
    assert db.sql("SELECT DISTINCT who FROM seen") == [("analyst",)]


def test_the_touched_set_and_progress_hide_what_a_role_cannot_read(
    cluster: Cluster, db: Database
) -> None:
    stranger = db.as_user(cluster.create_role("stranger"))
    set_up(db, every=None)
    db.sql("""
        CREATE TABLE counts (who text, n bigint);
        CREATE FUNCTION seen_by_stranger() RETURNS bigint SECURITY DEFINER
          RETURN (SELECT count(*) FROM late_arrival.progress);
        ALTER FUNCTION seen_by_stranger OWNER TO stranger;
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          INSERT INTO public.counts VALUES ('stranger', public.seen_by_stranger()),
                                           ('owner', (SELECT count(*) FROM late_arrival.progress));
          RETURN NULL; END $$;
        CREATE TRIGGER look AFTER UPDATE ON daily EXECUTE FUNCTION look()""")

    def owner_sees_a_touched_date() -> bool:
        sell(db, 1)
        assert stranger.sql("TABLE late_arrival.touched") == []
        return bool(db.sql("TABLE late_arrival.touched"))

    wait_until(owner_sees_a_touched_date, "a touched date")
    db.sql("SELECT late_arrival.reconcile('daily')")
    assert db.sql("TABLE counts") == [("stranger", 0), ("owner", 1)]
