"""Servers that are set up in other ways: other libraries, locales, privileges and roles."""

import os

import pytest
from psycopg import errors

import shop


@pytest.mark.parametrize("libraries", ["{}, late_arrival", "late_arrival, {}"])
def test_the_worker_runs_beside_libraries_with_executor_hooks(make_cluster, libraries):
    cluster = make_cluster(preload=False)
    if not cluster.postgres.sql("SELECT FROM pg_available_extensions WHERE name = 'pgaudit'"):
        assert "LATE_ARRIVAL_EXPECT_PGAUDIT" not in os.environ, "pgaudit is missing from the stage"
        pytest.skip("pgaudit is not installed")
    others = "pgaudit, pg_stat_statements, auto_explain"
    cluster.restart(
        {
            "shared_preload_libraries": libraries.format(others),
            "pgaudit.log": "all",
            "pgaudit.log_relation": "on",
            "pg_stat_statements.track": "all",
            "pg_stat_statements.track_planning": "on",
            "auto_explain.log_min_duration": 0,
            "auto_explain.log_analyze": "on",
            "auto_explain.log_verbose": "on",
            "auto_explain.log_nested_statements": "on",
            "restart_after_crash": "off",
        }
    )
    db = cluster.create_database("test")
    db.sql("CREATE EXTENSION pgaudit; CREATE EXTENSION pg_stat_statements")
    shop.track_sales(db)
    shop.sell(db, 48250)
    shop.create_mart(db)
    largest = "SELECT sold_on, percentile_disc(1) WITHIN GROUP (ORDER BY amount) AS revenue"
    shop.create_mart(db, "largest", f"{largest} FROM sales GROUP BY 1")
    weekly = "SELECT sold_on - extract(dow FROM sold_on)::int AS week, sum(amount) AS revenue"
    shop.create_mart(db, "weekly", f"{weekly} FROM sales GROUP BY 1")
    db.sql("""
        SELECT late_arrival.close_period('weekly', '2024-03-01');
        CREATE TABLE origin (sold_on date PRIMARY KEY, amount integer, changed timestamptz);
        SELECT late_arrival.create_feed('f', 'origin', 'sales', 'changed', '{sold_on}',
                                        every => '1s')""")

    shop.sell(db, 3400)
    shop.wait_for_revenue(db, 51650)
    db.sql("INSERT INTO origin VALUES ('2024-03-02', 7, now())")
    shop.wait_for_revenue(db, 51657)
    shop.wait_for_revenue(db, 48257, "largest")
    shop.wait_for_revenue(db, 51657, "weekly")
    assert ("delta",) in db.sql("SELECT method FROM late_arrival.runs")
    # The audit trail has the worker's reads and writes.
    cluster.wait_for_log(r"late_arrival worker.*AUDIT: .*,WRITE,.*public\.daily")


def test_a_turkish_database_matches_names_as_others_do(cluster):
    if not cluster.postgres.sql("SELECT FROM pg_collation WHERE collname = 'tr-TR-x-icu'"):
        pytest.skip("the server has no ICU")
    cluster.postgres.sql(
        "CREATE DATABASE turkish TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr-TR'"
    )
    db = cluster.database("turkish")
    db.sql("""
        CREATE EXTENSION late_arrival;
        CREATE TABLE visits (visit_id integer PRIMARY KEY, visited_on date,
                             "\u0131\u015f\u0131k" integer);
        CREATE TABLE export ("Visit_ID" text, "VISITED_ON" text, "IŞIK" text);
        INSERT INTO export VALUES ('1', '2024-03-01', '80');
        SELECT late_arrival.track('visits', 'VISITED_ON');
        SELECT late_arrival.apply_snapshot('visits', 'export');

        CREATE FUNCTION unit_price() RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT 2';
        CREATE FUNCTION fee(integer) RETURNS integer IMMUTABLE LANGUAGE sql
        AS 'SELECT $1 * PUBLIC.UNIT_PRICE()'""")
    shop.create_mart(
        db,
        query="SELECT visited_on, sum(fee(\u0131\u015f\u0131k)) AS revenue FROM visits GROUP BY 1",
    )
    assert db.value("SELECT revenue FROM daily") == 160
    db.sql("""CREATE OR REPLACE FUNCTION unit_price() RETURNS integer IMMUTABLE LANGUAGE sql
              AS 'SELECT 3'""")
    shop.wait_for_revenue(db, 240)


def test_default_privileges_neither_block_writers_nor_open_the_internal_schema(cluster):
    app = cluster.create_role("app")
    db = cluster.create_database("test", extension=False)
    db.sql("""
        ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
        ALTER DEFAULT PRIVILEGES REVOKE USAGE ON TYPES FROM PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app, PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app;
        CREATE EXTENSION late_arrival""")
    shop.track_sales(db)
    shop.create_mart(db, every=None)
    shop.sell(db.as_user(app), 5)
    assert db.as_user(app).value("SELECT pending_dates FROM late_arrival.marts") == 1
    assert db.as_user(app).value("SELECT revenue FROM late_arrival.live(NULL::daily)") == 5

    with pytest.raises(errors.InsufficientPrivilege):
        db.as_user(app).sql("SELECT changes FROM late_arrival_internal.late_batch")
    granted = """
        SELECT nspname::text, privilege_type FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname ~ '^late_arrival' AND grantee <> nspowner
        UNION
        SELECT relnamespace::regnamespace::text, privilege_type FROM pg_class, aclexplode(relacl)
        WHERE relnamespace::regnamespace::text ~ '^late_arrival' AND grantee <> relowner"""
    assert sorted(db.sql(granted)) == [("late_arrival", "SELECT"), ("late_arrival", "USAGE")]


def test_a_renamed_role_keeps_its_consumers_and_its_dropped_tables(make_cluster):
    # If the worker tidied during the first claim, the second would repeat its date.
    cluster = make_cluster(preload=False)
    db = cluster.create_database("test")
    claim = "SELECT count(*) FROM late_arrival.claim_dates('sales', 'model')"
    history = "SELECT action FROM late_arrival.runs WHERE mart_name = 'daily' ORDER BY run_id"
    before = db.as_user(cluster.create_role("before"))
    shop.track_sales(db)
    shop.sell(db, 1)
    db.sql("GRANT SELECT ON sales TO PUBLIC; GRANT CREATE ON SCHEMA public TO PUBLIC")
    assert before.value(claim) == 1
    shop.create_mart(before, every=None)
    before.sql("DROP TABLE daily")

    db.sql("ALTER ROLE before RENAME TO after")
    namesake = db.as_user(cluster.create_role("before"))
    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    for each in db, restored:
        assert each.value("SELECT owner FROM late_arrival.consumers") == "after"
        assert each.as_user("after").value(claim) == (0 if each is db else 1)
        assert each.as_user("after").sql(history) == [("fill",), ("drop",)]
        assert each.as_user(namesake.user).sql(history) == []
        with pytest.raises(errors.InsufficientPrivilege, match="another role"):
            each.as_user(namesake.user).sql(claim)


def test_a_restore_keeps_operators_that_sql_cannot_qualify(cluster, db):
    db.sql("""
        CREATE EXTENSION citext;
        CREATE TABLE customers AS SELECT 'buyer@example.com'::citext AS email;
        CREATE TABLE sales (sold_on date, email citext, amount integer);
        INSERT INTO sales VALUES ('2024-03-12', 'buyer@example.com', 100),
                                 ('2024-03-12', 'Buyer@Example.com', 50);
        SELECT late_arrival.track('sales', 'sold_on')""")
    joined = shop.DAILY.replace("sales", "sales JOIN customers USING (email)")
    shop.create_mart(db, query=joined, every=None)
    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    restored.sql("SELECT late_arrival.reconcile()")
    assert restored.value("SELECT revenue FROM daily") == 150


def test_additions_to_the_stored_tables_do_no_harm(db_without_worker):
    """An administrator's indexes, and the columns of a later version."""
    db = db_without_worker
    shop.track_sales(db)
    shop.create_mart(db, every=None)
    db.sql("""
        SET search_path = late_arrival_internal;
        CREATE INDEX by_writer ON cause (lower(written_by));
        CREATE INDEX ON journal (source_id) WHERE row_count > 1;
        ALTER TABLE journal ADD COLUMN extra integer NOT NULL DEFAULT 7;
        ALTER TABLE late_batch ADD COLUMN extra integer;
        ALTER TABLE mart ADD COLUMN extra integer""")
    db.sql("ALTER TABLE sales RENAME amount TO price")
    shop.sell(db, 5)
    assert db.value("SELECT method FROM late_arrival.reconcile()") == "delta"
    by_index = "SET enable_seqscan = off; SELECT count(*) FROM late_arrival_internal.cause"
    assert db.value(f"{by_index} WHERE lower(written_by) = 'postgres'") == 1
    assert db.sql("SELECT DISTINCT extra FROM late_arrival_internal.journal") == [(7,)]


def test_groups_of_another_format_are_worked_out_again(db):
    shop.track_sales(db)
    shop.sell(db, 100, "2024-03-01")
    shop.sell(db, 200, "2024-03-02")
    shop.create_mart(db, every=None)
    db.sql("""UPDATE late_arrival_internal.group_layout SET layout = 'another';
              UPDATE late_arrival_internal.group_bucket SET groups = 'unreadable'""")
    methods = []
    for day in "01", "01", "02", "02":
        shop.sell(db, 1, f"2024-03-{day}")
        methods.append(db.value("SELECT method FROM late_arrival.reconcile()"))
    assert methods == ["rebuild", "delta", "delta", "delta"]
    assert db.sql("SELECT revenue FROM daily ORDER BY sold_on") == [(102,), (202,)]


def test_late_rows_of_an_unknown_format_are_refused_and_not_misread(db):
    shop.track_sales(db)
    shop.create_mart(db, every=None)
    shop.sell(db, 5)
    db.sql("UPDATE late_arrival_internal.late_batch SET columns = replace(columns, 't 2', 't 9')")
    with pytest.raises(errors.FeatureNotSupported, match="unknown header"):
        db.sql("TABLE late_arrival.late_rows")
    assert db.value("SELECT method FROM late_arrival.reconcile()") == "delta"
    assert db.value("SELECT revenue FROM daily") == 5


def test_copies_of_an_unknown_format_are_passed_over(db):
    shop.track_sales(db)
    shop.create_mart(db, every=None)
    shop.sell(db, 5)
    db.sql("UPDATE late_arrival_internal.change_log SET columns = replace(columns, '1:', '9:')")
    assert db.value("SELECT method FROM late_arrival.reconcile()") == "rebuild"
    assert db.value("SELECT revenue FROM daily") == 5
