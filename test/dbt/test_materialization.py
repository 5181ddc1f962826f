"""The late_arrival_mart materialization, over several runs of one project."""

from datetime import date
from decimal import Decimal

import pytest
from project import Project

from cluster import Database

SALES = """
    CREATE TABLE sales (sold_on date, store integer, amount numeric(12, 2));
    INSERT INTO sales VALUES
        ('2024-03-01', 1, 10.25), ('2024-03-02', 1, 20.25), ('2024-03-02', 2, 5);
"""
TRACK = "{{ late_arrival.track(this, business_date='sold_on') }}"


def columns(db: Database, table: str) -> dict[str, str]:
    return dict(
        db.sql(
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute "
            "WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped",
            [table],
        )
    )


def dbt_indexes(db: Database) -> dict[str, int]:
    return dict(
        db.sql("""
            SELECT substring(pg_get_indexdef(indexrelid) FROM 'USING (.*)'), indexrelid
            FROM pg_index JOIN pg_class c ON c.oid = indexrelid
            WHERE indrelid = 'shop.daily'::regclass AND length(relname) = 32""")
    )


def test_config_and_changed_model(project: Project) -> None:
    db = project.db
    project.copy_package()
    db.sql(SALES + "SELECT late_arrival.track('sales', 'sold_on'); CREATE TABLE hooks (note text)")
    project.write(
        "models/schema.yml",
        """
        models:
          - name: daily
            description: Sales by day
            columns: [{name: revenue, description: Gross}]
          - name: contracted
            config: {contract: {enforced: true}}
            columns: [{name: sold_on, data_type: date}, {name: n, data_type: bigint}]
        """,
    )
    common = {
        "closed_through": "2024-03-01",
        "meta": {"refreshed_column": "refreshed_at", "grain": "sold_on"},
        "persist_docs": {"relation": True, "columns": True},
        "pre_hook": "insert into hooks values ('before')",
        "post_hook": "insert into hooks select 'rows: ' || count(*) from {{ this }}",
    }
    project.mart(
        "daily",
        """select sold_on, sum(amount) as revenue, count(*)::integer as n, max(amount) as largest,
                  avg(amount) filter (where store = 2) as mean, 'it''s 100% $$' as "Note"
           from sales group by 1 -- a last comment""",
        indexes=[{"columns": ["sold_on"], "unique": True}, {"columns": ["revenue"]}],
        grants={"select": ["reader"]},
        **common,
    )
    project.mart(
        "monthly",
        """select date_trunc('month', sold_on)::date as month, sum(n) as n
           from {{ ref('daily') }} group by 1""",
    )
    project.model("everything", "select * from {{ ref('daily') }}", materialized="view")
    for name in ("refused", "contracted", "adopted"):
        project.mart(name, "select sold_on, count(*) as n from sales group by 1")
    db.sql("CREATE SCHEMA shop CREATE TABLE adopted (sold_on date, n integer, unused text)")
    db.sql("INSERT INTO shop.adopted VALUES ('2024-03-01', 1), ('2024-03-02', 1)")

    # A run with --empty creates no mart, so closed_through cannot close one that has no rows.
    project.dbt("run", "--empty")
    assert db.sql("SELECT FROM late_arrival.marts") == []

    assert project.dbt("run")["adopted"].message == "0 inserted, 1 updated, 0 deleted"
    assert columns(db, "shop.adopted") == {"sold_on": "date", "n": "bigint"}
    may_read = "SELECT has_table_privilege('reader', 'shop.daily', 'SELECT')"
    assert db.value(may_read)
    assert db.sql("TABLE hooks") == [("before",), ("rows: 2",)]
    assert db.sql('SELECT DISTINCT "Note" FROM shop.daily') == [("it's 100% $$",)]
    assert db.sql(
        "SELECT obj_description(mart), col_description(mart, 2), closed_through, refreshed_column "
        "FROM late_arrival.marts WHERE mart = 'shop.daily'::regclass"
    ) == [("Sales by day", "Gross", date(2024, 3, 1), "refreshed_at")]
    indexes = dbt_indexes(db)
    assert set(indexes) == {"btree (sold_on)", "btree (revenue)"}
    table = db.value("SELECT 'shop.daily'::regclass::oid")

    # A run with --empty leaves an existing mart's rows alone.
    project.dbt("run", "--empty", "--select", "daily")
    assert db.value("SELECT count(*) FROM shop.daily") == 2

    # Rounding changes revenue on the closed date, and mean only on the open one.
    db.sql("INSERT INTO sales VALUES ('2024-03-02', 2, 1)")
    db.sql("UPDATE sales SET amount = 5.50 WHERE amount = 5; SELECT late_arrival.reconcile()")
    project.mart(
        "daily",
        """select sold_on, sum(amount)::integer as revenue, count(*) as n,
                  (avg(amount) filter (where store = 2))::integer as mean, min(amount) as smallest
           from sales group by 1""",
        indexes=[{"columns": ["sold_on"], "unique": True}, {"columns": ["n"], "type": "hash"}],
        grants={"select": []},
        discard_columns=["largest", "Note"],
        **common,
    )
    project.mart("refused", "select sold_on, now() as clock from sales group by 1")
    project.mart("contracted", "select sold_on, count(*)::text as n from sales group by 1")
    results = project.dbt("run", "--full-refresh", succeeds=False)
    failed = {name for name, result in results.items() if result.status != "success"}
    assert failed == {"refused", "contracted"}
    assert "enforced contract" in results["contracted"].message
    assert "cannot depend on the clock" in results["refused"].message
    assert db.sql("SELECT n FROM shop.refused ORDER BY sold_on") == [(1,), (3,)]

    assert db.value("SELECT 'shop.daily'::regclass::oid") == table
    assert columns(db, "shop.daily") == {
        "sold_on": "date",
        "revenue": "numeric",
        "n": "bigint",
        "mean": "integer",
        "smallest": "numeric",
        "refreshed_at": "timestamp with time zone",
    }
    assert db.sql("SELECT revenue, n, mean, smallest FROM shop.everything ORDER BY sold_on") == [
        (Decimal("10.25"), 1, None, Decimal("10.25")),
        (27, 3, 3, 1),
    ]
    assert db.sql("SELECT business_date, actual->'revenue' FROM late_arrival.held") == [
        (date(2024, 3, 1), 10)
    ]
    assert db.sql(
        "SELECT before->'mean', after->'mean' FROM late_arrival.audit "
        "WHERE mart = 'shop.daily'::regclass AND before->'mean' <> after->'mean' ORDER BY audit_id"
    ) == [(5, 3.25), (3.25, 3)]
    # The dropped columns are on record. Those that only changed type, under a view, lost nothing.
    assert db.sql(
        "SELECT details->'lost_columns' FROM late_arrival.runs "
        "WHERE mart = 'shop.daily'::regclass AND action = 'alter' ORDER BY run_id"
    ) == [(["largest"],), (["Note"],)]
    assert db.sql("SELECT FROM late_arrival.verify_audit('shop.daily')") == []
    assert db.sql("SELECT n FROM shop.monthly") == [(4,)]
    assert db.sql("SELECT DISTINCT state FROM late_arrival.marts") == [("ok",)]
    assert not db.value(may_read)
    assert set(dbt_indexes(db)) == {"btree (sold_on)", "hash (n)"}
    assert dbt_indexes(db)["btree (sold_on)"] == indexes["btree (sold_on)"]


@pytest.mark.parametrize("autocommit", [False, True])
def test_upstream_models_replaced_in_parallel(project: Project, autocommit: bool) -> None:
    db = project.db
    project.copy_package()
    project.targets(dev={"autocommit": autocommit})
    db.sql(SALES + "CREATE TABLE stores AS VALUES (1, 'north'), (2, 'south')")
    # The pause keeps each swap open while the other threads make theirs.
    pause = "select pg_sleep(0.3)"
    for name in ("east", "west"):
        project.model(name, "select * from sales", materialized="table", post_hook=[pause, TRACK])
    project.model("staged", "select * from {{ ref('east') }}", materialized="view", post_hook=pause)
    project.model(
        "store", "select column1 as store, column2 as area from stores", materialized="table"
    )
    project.model("bonus", "select 100 as bonus", materialized="view")
    marts = {"one": ("east", "west"), "two": ("west", "east"), "three": ("staged", "west")}
    for name, (first, second) in marts.items():
        project.mart(
            name,
            f"""select sold_on, area, sum(amount) + max(bonus) as revenue
                from (select * from {{{{ ref('{first}') }}}}
                      union all select * from {{{{ ref('{second}') }}}}) s
                join {{{{ ref('store') }}}} using (store) cross join {{{{ ref('bonus') }}}}
                group by 1, 2""",
        )
    project.dbt("run")
    for name in marts:
        db.sql(f"SELECT late_arrival.close_period('shop.{name}', '2024-03-01')")

    db.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 1), ('2024-03-02', 2, 2)")
    results = project.dbt("run")
    for name in marts:
        assert results[name].message == "0 inserted, 1 updated, 0 deleted, dates held: 1"

    db.sql("UPDATE stores SET column2 = 'coast' WHERE column1 = 2")
    project.dbt("run", "--full-refresh")
    for name in marts:
        assert db.sql(f"SELECT * FROM shop.{name} ORDER BY 1, 2") == [
            (date(2024, 3, 1), "north", Decimal("120.50")),
            (date(2024, 3, 2), "coast", 114),
            (date(2024, 3, 2), "north", Decimal("140.50")),
        ]
        assert db.sql(
            "SELECT change, impact->'revenue' FROM late_arrival.audit "
            "WHERE mart = %s::regclass ORDER BY run_id, change",
            [f"shop.{name}"],
        ) == [("update", 4), ("delete", -114), ("insert", 114)]
    assert db.sql("SELECT DISTINCT state FROM late_arrival.marts") == [("ok",)]


def test_period_timeout_and_a_query_with_a_backslash(project: Project) -> None:
    db = project.db
    project.copy_package()
    db.sql(
        SALES
        + f"""SELECT late_arrival.track('sales', 'sold_on');
              ALTER DATABASE {db.name} SET standard_conforming_strings = off"""
    )
    project.mart(
        "daily",
        r"select sold_on, E'a\\b' as label, sum(amount) as revenue from public.sales group by 1",
        period="2 weeks",
        timeout="10 minutes",
    )
    project.dbt("run")
    assert db.sql("SELECT DISTINCT label FROM shop.daily") == [("a\\b",)]
    options = db.sql("SELECT period::text, timeout::text FROM late_arrival.marts")
    assert options == [("14 days", "00:10:00")]
