"""Edits to a model that would lose a mart's final figures stop the run."""

import pytest
from project import SOURCE, Project


def daily(columns: str = "sum(amount) as revenue", grain: str = "sold_on") -> str:
    return f"select {grain}, {columns} from {{{{ {SOURCE} }}}} group by {grain}"


@pytest.mark.parametrize("autocommit", [pytest.param(False, marks=pytest.mark.oldest), True])
def test_edits(project: Project, autocommit: bool) -> None:
    db = project.db
    project.sales()
    project.configure(dispatch=not autocommit)
    if autocommit:
        project.targets(dev={"autocommit": True})

    closed = {"closed_through": "2024-03-01"}
    others = ["table", "view", "incremental", "materialized_view"]
    for name in [
        "renamed",
        "discarded",
        "freed",
        "round_trip",
        "to_seed",
        *(f"to_{kind}" for kind in others),
    ]:
        project.mart(name, daily(), **closed)
    project.mart("aged", daily(), horizon=5)
    project.mart("by_store", daily(grain="sold_on, store"), **closed)
    project.mart("open_column", daily("sum(amount) as revenue, sum(nullif(amount, 10))"), **closed)
    project.mart("open_mart", daily(), closed_through="2024-01-31")
    project.dbt("run")

    db.sql("""
        INSERT INTO sales VALUES ('2024-03-01', 1, 1);
        SELECT late_arrival.drop_mart('shop.freed', keep_table => true);
        SELECT late_arrival.drop_mart('shop.round_trip', keep_table => true)""")
    takings = daily("sum(amount) as takings")
    for name in ("renamed", "discarded", "freed"):
        project.mart(name, takings, **closed)
    project.mart("aged", takings, horizon=5)
    project.mart("by_store", daily(), **closed)
    for kind in others:
        project.model(f"to_{kind}", daily(), materialized=kind)
    project.mart("open_column", daily(), **closed)
    for name in ("open_mart", "round_trip"):
        project.model(name, daily(), materialized="table")
    (project.directory / "models/to_seed.sql").unlink()
    project.write("seeds/to_seed.csv", "sold_on,revenue\n2024-03-01,0\n")
    results = project.dbt("build", "--full-refresh", succeeds=False)
    built = {name for name, result in results.items() if result.status == "success"}
    assert built == {"open_column", "open_mart", "round_trip"}
    for name in results.keys() - built:
        assert project.revenue(f"shop.{name}") == [10, 20], name
        expected = "which has final figures" if name.startswith("to_") else "discard_columns=['"
        assert expected in results[name].message
    assert "renames={'revenue': 'its_new_name'}" in results["renamed"].message
    assert db.sql("SELECT FROM late_arrival.alerts WHERE kind IN ('altered', 'refilled')") == []

    # Follow each remedy that the error messages offer.
    for name in ("renamed", "freed"):
        project.mart(name, takings, renames={"Revenue": "TAKINGS"}, **closed)
    project.mart("aged", takings, horizon=5, meta={"renames": {"revenue": "takings"}})
    project.mart("discarded", takings, discard_columns=["revenue"], **closed)
    project.mart("by_store", daily(grain="sold_on, store"), **closed)
    for kind in others:
        project.mart(f"to_{kind}", daily(), **closed)
    project.mart("round_trip", daily(), **closed)
    project.model("to_view", daily(), materialized="view")
    db.sql("SELECT late_arrival.drop_mart('shop.to_view', keep_table => true, forget => true)")
    _, logged = project.invoke("run")
    for name in ("renamed", "freed", "aged"):
        assert project.revenue(f"shop.{name}", "takings") == [10, 20], name
    assert project.revenue("shop.to_table") == [10, 20]
    assert project.revenue("shop.to_view") == [11, 20]
    assert project.revenue("shop.discarded", "takings") == [11, 20]
    assert sorted(logged) == [
        f"Warning: {message}. See late_arrival.audit."
        for message in (
            'final figures of mart "discarded" were changed by ALTER TABLE',
            'final figures of mart "round_trip" went with its table, by DROP TABLE',
            'mart "round_trip" had final figures when its table was dropped, and starts afresh',
        )
    ]


def test_retired_figures_and_writes_to_a_mart(project: Project) -> None:
    project.sales()
    project.targets(dev={"autocommit": True})
    for name in ("renamed", "to_table", "to_incremental", "synced"):
        project.mart(name, daily())
    project.dbt("run")
    project.db.sql("""
        SELECT late_arrival.retire('sales', '2024-03-02');
        DELETE FROM sales WHERE sold_on < '2024-03-02'""")

    project.mart("renamed", daily("sum(amount) as takings"))
    project.model("to_table", daily(), materialized="table")
    project.model("to_incremental", daily(), materialized="incremental", unique_key="sold_on")
    sync = {"materialized": "incremental", "on_schema_change": "sync_all_columns"}
    project.model("synced", daily("sum(amount) as takings"), **sync)
    results = project.dbt("run", succeeds=False)
    assert "which has final figures" in results["synced"].message
    assert "would lose final figures" in results["renamed"].message
    assert "which has final figures" in results["to_table"].message
    assert "cannot change mart" in results["to_incremental"].message
    for name in results:
        assert project.revenue(f"shop.{name}") == [10, 20]


def test_starting_afresh(project: Project) -> None:
    db = project.db
    project.sales()
    for name in ("forgotten", "dropped", "wrapped"):
        project.mart(name, daily())
    forget = "{{ late_arrival.drop_mart(this, forget=true) if var('afresh', false) }}"
    project.mart("by_hook", daily(), pre_hook=forget)
    project.dbt("run")
    db.sql("SELECT late_arrival.close_period(mart, '2024-03-01') FROM late_arrival.marts")
    db.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 1); DROP TABLE shop.dropped")

    project.invoke("run-operation", "drop_mart", "--args", "{mart: shop.forgotten, forget: true}")
    # When the project's own macro of that name wraps the package's, the mart is dropped only once.
    project.write(
        "macros/drop_mart.sql",
        """{% macro drop_mart() %}
             {% do run_query(late_arrival.drop_mart('shop.wrapped', forget=true) ~ '; commit') %}
           {% endmacro %}""",
    )
    project.invoke("run-operation", "drop_mart")
    results, logged = project.invoke("run", "--vars", "{afresh: true}")
    assert [result.message for result in results] == ["2 inserted, 0 updated, 0 deleted"] * 4
    assert db.sql("SELECT mart::text FROM late_arrival.marts WHERE closed_through IS NOT NULL") == [
        ("shop.dropped",)
    ]
    assert project.revenue("shop.forgotten") == project.revenue("shop.by_hook") == [11, 20]
    assert [line for line in logged if 'mart "dropped" had final figures' in line]
