"""Beside production: clones, CI with --defer or --empty, unit tests, and cleaning up."""

import shutil

import pytest
from project import SOURCE, Project

from cluster import SUPERUSER

FACTS = "ref('facts')"
DAILY = "select sold_on, sum(amount) as revenue from {{ ref('facts') }} group by 1"
FACT_CONFIG = {
    "materialized": "table",
    "post_hook": [
        "{{ late_arrival.track(this, 'sold_on', expect_every='6 hours') }}",
        "{{ late_arrival.link(this, ref('stores'), natural_key='store') }}",
    ],
}


def write_warehouse(project: Project) -> None:
    project.sales()
    project.targets(ci={"schema": "ci"})
    project.db.sql("CREATE TABLE areas AS SELECT 1 AS store, 'north' AS area")
    project.model(
        "stores",
        "select 1 as store, false as is_inferred",
        materialized="table",
        post_hook="{{ late_arrival.track_dimension(this, natural_key='store') }}",
    )
    project.model("facts", f"select * from {{{{ {SOURCE} }}}}", **FACT_CONFIG)
    # Without quotation marks, a hook is rendered when the project is parsed.
    project.write(
        "models/unquoted.sql",
        """{{ config(materialized='table', post_hook=late_arrival.track(this, 'sold_on')) }}
           select date '2024-03-01' as sold_on""",
    )
    project.mart("daily", DAILY, post_hook="{{ late_arrival.close_period(this, '2024-01-31') }}")
    project.touched_model("touched", FACTS)
    project.write(
        "models/schema.yml",
        """
        models:
          - name: daily
            tests:
              - late_arrival.verifies
              - late_arrival.nothing_held
              - late_arrival.control_totals_match
        """,
    )


def production_state(project: Project) -> list[object]:
    """All that the extension keeps about who reads what, and the triggers that serve them."""
    queries = [
        "SELECT tgrelid::regclass::text, tgname FROM pg_trigger",
        *(
            f"SELECT t::text FROM late_arrival_internal.{table} t"
            for table in ("claimant", "subscription", "copy_request", "model", "mart", "link")
        ),
        "TABLE shop.stores",
        "SELECT consumer_id FROM late_arrival_internal.consumer",
        "SELECT mart::text, closed_through FROM late_arrival.marts",
    ]
    return [sorted(project.db.as_user(SUPERUSER).sql(query)) for query in queries]


@pytest.mark.oldest
def test_clone_and_defer_leave_nothing_behind(project: Project) -> None:
    db = project.db
    write_warehouse(project)
    project.dbt("run")
    assert db.sql(
        "SELECT expect_every::text FROM late_arrival.sources WHERE expect_every > '0'"
    ) == [("06:00:00",)]
    shutil.copytree(project.directory / "target", project.directory / "production")
    before = production_state(project)
    ci = ["--target", "ci", "--state", "production"]

    project.dbt("clone", *ci)
    assert project.revenue("ci.daily") == project.revenue("ci.touched") == [10, 20]
    assert production_state(project) == before

    # The branch joins a table that production does not read. The tests are of the cloned mart.
    project.mart(
        "by_area",
        """select sold_on, area, sum(revenue) as revenue
           from {{ ref('daily') }} cross join public.areas group by 1, 2""",
        horizon=5,
        post_hook="{{ late_arrival.reconcile() }}",
    )
    project.mart("by_store", DAILY.replace("group", "join public.areas using (store) group"))
    changed = ["--select", "by_area", "by_store", "touched"]
    results = project.dbt("build", *ci, *changed, "test_type:generic")
    assert [result.status for result in results.values()].count("pass") == 3
    for name in ("by_area", "by_store", "touched"):
        assert project.revenue(f"ci.{name}") == [10, 20]
    assert production_state(project) != before
    db.sql("DROP SCHEMA ci CASCADE")
    assert production_state(project) == before

    close = "{{ late_arrival.close_period(ref('daily'), '2024-03-31') }}"
    project.touched_model("touched", FACTS, post_hook=close)
    db.sql("INSERT INTO sales VALUES ('2024-03-02', 2, 5)")
    project.model("branch", f"select * from {{{{ {SOURCE} }}}}", **FACT_CONFIG)
    project.dbt("run", *ci, "--defer", *changed, "branch")
    assert db.sql("SELECT source::text FROM late_arrival.consumers") == [("shop.facts",)] * 2
    db.sql("DROP SCHEMA ci CASCADE")
    assert production_state(project) == before


def test_empty_build_and_unit_tests(project: Project) -> None:
    write_warehouse(project)
    project.model(
        "report",
        "select * from {{ ref('daily') }}",
        post_hook="{{ late_arrival.close_period(ref('daily'), '2024-03-31') }}",
    )
    project.write(
        "models/more.yml",
        """
        models:
          - name: stores
            data_tests: [late_arrival.no_old_inferred_members: {arguments: {days: 7}}]
        unit_tests:
          - &sums
            name: full_build
            model: touched
            overrides: {macros: {is_incremental: false}}
            given:
              - input: ref('facts')
                rows: [{sold_on: 2024-05-01, amount: 2}, {sold_on: 2024-05-01, amount: 3}]
            expect: {rows: [{sold_on: 2024-05-01, revenue: 5}]}
          - {<<: *sums, name: later_run, overrides: {macros: {is_incremental: true}}}
          - {<<: *sums, name: of_a_mart, model: daily}
        """,
    )
    for options, figures in (["--empty"], []), ([], [10, 20]):
        results = project.dbt("build", *options)
        assert [result.status for result in results.values()].count("pass") == 7
        assert project.revenue("shop.daily") == project.revenue("shop.touched") == figures
    assert project.db.sql("SELECT consumer FROM late_arrival.consumers") == [("shop.touched",)]


@pytest.mark.oldest
def test_orphans(project: Project) -> None:
    db = project.db
    project.sales()
    project.targets(colleague={"schema": "colleague"})
    query = f"select sold_on, sum(amount) as revenue from {{{{ {SOURCE} }}}} group by 1"
    over = "select sold_on, sum(revenue) as revenue from {{{{ ref('{}') }}}} group by 1"
    for name in ("a_base", "kept", "viewed", "needed", "moved"):
        project.mart(name, query)
    project.mart("b_top", over.format("a_base"))
    project.mart("signed", query, closed_through="2024-03-01")
    project.touched_model("touched", SOURCE)
    project.touched_model("still_touched", SOURCE)
    project.dbt("run")
    project.dbt("run", "--target", "colleague", "--select", "a_base", "touched")
    db.sql("""
        CREATE VIEW dashboard AS TABLE shop.viewed;
        SELECT late_arrival.create_mart('shop.by_hand', 'TABLE shop.needed', grain => '{sold_on}');
        SELECT late_arrival.claim_dates('sales', 'shop.script');
        SELECT late_arrival.create_mart('shop.foreign', 'SELECT count(*) FROM sales');
        SELECT late_arrival.register_model('shop.foreign', 'dbt ["other", "dev", "shop"]')""")

    for name in ("a_base", "b_top", "viewed", "needed", "signed", "touched"):
        (project.directory / f"models/{name}.sql").unlink()
    project.mart("moved", query, schema="finance")
    _, listed = project.invoke("run-operation", "late_arrival.list_orphans")
    assert listed[0] == "mart shop.a_base: its model is gone"
    _, dropped = project.invoke("run-operation", "late_arrival.drop_orphans")
    assert [line.split(":")[0] for line in listed] == [line.split(":")[0] for line in dropped]
    assert dropped == [
        "mart shop.a_base: dropped",
        "mart shop.b_top: dropped",
        "mart shop.moved: left alone, because its model is now in schema shop_finance",
        "mart shop.needed: left alone, because another mart reads it",
        "mart shop.signed: dropped, but its table is kept",
        "consumer shop.touched: dropped",
        "mart shop.viewed: dropped, but its table is kept",
    ]
    assert db.value("SELECT array_agg(mart::text ORDER BY mart::text) FROM late_arrival.marts") == [
        "colleague.a_base",
        'shop."foreign"',
        "shop.by_hand",
        "shop.kept",
        "shop.moved",
        "shop.needed",
    ]
    assert db.value("SELECT array_agg(consumer ORDER BY consumer) FROM late_arrival.consumers") == [
        "colleague.touched",
        "shop.script",
        "shop.still_touched",
    ]
    project.invoke("run-operation", "late_arrival.drop_mart", "--args", "{mart: shop.moved}")
    assert db.value("SELECT to_regclass('shop.moved')") is None
    assert project.revenue("shop.signed") == project.revenue("dashboard") == [10, 20]
