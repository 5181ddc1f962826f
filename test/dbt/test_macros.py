"""The touched-dates predicate, the hook macros and the generic tests."""

from project import Project

# Values of each type for 1, 2 and 3 March in New York, and one that is no date.
DAYS = {
    "date": ("2024-03-01", "2024-03-02", "2024-03-03", "infinity"),
    "timestamp": ("2024-03-01 23:59", "2024-03-02 23:59", "2024-03-03 00:00", "-infinity"),
    "timestamptz": ("2024-03-02 04:59Z", "2024-03-03 04:59Z", "2024-03-03 05:00Z", "infinity"),
    "date_key": ("20240301", "20240302", "20240303", "20240230"),
    "julian": ("2460371", "2460372", "2460373", "0"),
    "epoch_seconds": ("1709355599", "1709441999", "1709442000", "-1"),
    "epoch_millis": ("1709355599999", "1709441999999", "1709442000000", "999999999999999999"),
}
ENCODINGS = ["julian", "epoch_seconds", "epoch_millis"]


def test_touched_dates_of_every_type(project: Project) -> None:
    db = project.db
    project.copy_package()
    db.sql("CREATE DOMAIN date_key AS integer")
    for encoding in ENCODINGS:
        db.sql(f"CREATE DOMAIN {encoding} AS bigint")
    project.write(
        "models/sources.yml",
        f"sources: [{{name: public, tables: {[{'name': f'by_{kind}'} for kind in DAYS]}}}]",
    )
    for kind, (first, second, third, _) in DAYS.items():
        encoding = kind if kind in ENCODINGS else "yyyymmdd"
        db.sql(f"""
            CREATE TABLE by_{kind} ("Day" {kind}, amount integer);
            INSERT INTO by_{kind} VALUES ('{first}', 1), ('{second}', 2), ('{third}', 4), (NULL, 8);
            SELECT late_arrival.track('by_{kind}', 'Day', time_zone => 'America/New_York',
                                      date_encoding => '{encoding}')""")
        source = f"source('public', 'by_{kind}')"
        project.model(
            f"total_{kind}",
            f"""select f."Day", sum(amount) as amount, '{{{{ invocation_id }}}}' as run
                from {{{{ {source} }}}} f
                where {{{{ late_arrival.touched_dates({source}, alias='f') }}}} group by 1""",
            materialized="incremental",
            pre_hook=f"{{{{ late_arrival.delete_touched_dates({source}, 'Day') }}}}",
        )

    def rows_written_by_a_run() -> set[int]:
        results = project.dbt("run")
        for kind in DAYS:
            assert db.sql(
                f'SELECT "Day"::text, amount FROM shop.total_{kind} ORDER BY 1'
            ) == db.sql(f'SELECT "Day"::text, sum(amount) FROM by_{kind} GROUP BY 1 ORDER BY 1')
        return {result.adapter_response["rows_affected"] for result in results.values()}

    assert rows_written_by_a_run() == {4}

    # The first day is emptied, the third is left alone, and two groups are undated.
    for kind, (_, second, _, undated) in DAYS.items():
        db.sql(f"""
            DELETE FROM by_{kind} WHERE amount = 1;
            INSERT INTO by_{kind} VALUES ('{second}', 16), ('{undated}', 32), (NULL, 64)""")
    assert rows_written_by_a_run() == {3}
    assert rows_written_by_a_run() == {0}


def test_hooks_and_generic_tests(project: Project) -> None:
    db = project.db
    project.copy_package()
    db.sql("""
        CREATE TABLE origin (id integer, sold_on date, store integer, changed_at timestamptz);
        CREATE TABLE sales (LIKE origin, PRIMARY KEY (id));
        CREATE TABLE stores (store integer PRIMARY KEY, area text, is_inferred boolean);
        INSERT INTO origin VALUES (1, '2024-03-01', 7, now()), (2, '2024-03-02', 7, now());
        CREATE TABLE rates AS SELECT 1 AS rate;
        CREATE FUNCTION rate() RETURNS integer IMMUTABLE RETURN (SELECT rate FROM rates)
    """)
    calls = [
        "track('sales', business_date='sold_on', late_after=5, arrived_at=none)",
        """track_dimension('stores', natural_key=['store'], unknown={'area': "who's to say"})""",
        "link('sales', 'stores', natural_key='store')",
        "create_feed('feed', 'origin', 'sales', modified_at='changed_at')",
        "pull('feed')",
        "create_mart('daily', 'select sold_on, sum(rate()) n from sales group by 1', every=none)",
        "expect('daily', '2024-03-01', {'n': 1})",
        "close_period('daily', through='2024-03-01', force=false)",
    ]
    project.model("set_up", "select 1", post_hook=[f"{{{{ late_arrival.{c} }}}}" for c in calls])
    project.write(
        "models/sources.yml",
        """
        sources:
          - name: public
            tables:
              - name: daily
                data_tests:
                  - late_arrival.verifies: {name: verifies}
                  - late_arrival.nothing_held: {name: held}
                  - late_arrival.control_totals_match: {name: totals}
              - name: stores
                data_tests:
                  - late_arrival.no_old_inferred_members: {name: week, arguments: {days: 7}}
                  - late_arrival.no_old_inferred_members: {name: at_once, arguments: {days: 0}}
                  - late_arrival.nothing_held: {name: no_mart}
        """,
    )
    project.dbt("run")
    assert db.sql("SELECT late_after FROM late_arrival.sources") == [(5,)]
    assert db.sql("TABLE stores") == [(7, "who's to say", True)]
    assert db.value("SELECT sum(n) FROM daily") == 2

    def failing() -> set[str]:
        results = project.dbt("test", succeeds=False)
        assert {result.status for result in results.values()} == {"pass", "fail"}
        return {name for name, result in results.items() if result.status == "fail"}

    assert failing() == {"at_once", "no_mart"}

    db.sql("""
        UPDATE stores SET area = 'north', is_inferred = false;
        INSERT INTO sales VALUES (3, '2024-03-01', 7);
        SELECT late_arrival.reconcile()""")
    # rate() is wrongly declared IMMUTABLE, so this change marks no date.
    db.sql("UPDATE rates SET rate = 2")
    assert failing() == {"verifies", "held", "totals", "no_mart"}


def test_decisions_as_hooks_and_a_renamed_column(project: Project) -> None:
    db = project.db
    project.copy_package()
    db.sql("""
        CREATE TABLE sales (sold_on date, store integer, amount integer);
        INSERT INTO sales SELECT '2024-03-01', store, 100 FROM generate_series(1, 3) store;
        SELECT late_arrival.track('sales', 'sold_on')""")
    query = "select sold_on, store, sum(amount) as {} from sales group by 1, 2"
    close = "{{ late_arrival.close_all([this], '2024-03-31', reason='signed') }}"
    project.mart("daily", query.format("amt"), post_hook=[close])
    project.dbt("run")

    db.sql("INSERT INTO sales SELECT '2024-03-01', store, store FROM generate_series(1, 3) store")
    calls = [
        "release(this, none, none, 'a', scope={'store': 1}, expected_impact={'revenue': 1})",
        "waive(this, none, none, 'b', scope={'store': 2})",
        "carry_forward(this, none, none, '2024-04-01', 'c')",
        "set_approvers(this, ['reader'])",
    ]
    hooks = [f"{{{{ late_arrival.{call} }}}}" for call in calls]
    project.mart("daily", query.format("revenue"), renames={"amt": "revenue"}, post_hook=hooks)
    project.dbt("run")
    reported = "SELECT store, revenue FROM late_arrival.reported(NULL::shop.daily)"
    assert db.sql(f"{reported} ORDER BY sold_on, store") == [(1, 101), (2, 100), (3, 100), (3, 3)]
    assert db.value("SELECT approvers::text FROM late_arrival.marts") == "{reader}"
    assert (
        db.value("""SELECT sum(revenue) FROM late_arrival.closes,
                       late_arrival.as_of_run(NULL::shop.daily, run_id)""")
        == 300
    )
    assert db.sql("SELECT FROM late_arrival.alerts WHERE kind = 'altered'") == []
