"""However dbt is run, a touched_dates model never claims a date without writing its rows."""

from datetime import date

import pytest
from project import SOURCE, Project

DAILY = f"select sold_on, sum(amount) as revenue from {{{{ {SOURCE} }}}} group by 1"
ONLY_WHEN_INCREMENTAL = "{daily} {% if is_incremental() %} where {touched} {% endif %} group by 1"
# It fails while the table "trap" has a row.
TRAP = "select 1 / (1 - count(*)) from public.trap"


@pytest.mark.parametrize(
    "mode", [pytest.param("transactions", marks=pytest.mark.oldest), "autocommit", "skip"]
)
def test_failed_runs_and_looking(project: Project, mode: str) -> None:
    db = project.db
    project.sales()
    db.sql("CREATE TABLE trap ()")
    autocommit = mode != "transactions"
    if autocommit:
        project.targets(dev={"autocommit": True})
        project.configure(postgres_skip_autocommit_transaction_statements=mode == "skip")

    # Each of these fails at another step, or has dbt's transaction ended in another way.
    outside = {"sql": "select 1", "transaction": False}
    project.touched_model("deletes", SOURCE, pre_hook=[TRAP])
    project.touched_model("merges", SOURCE, unique_key="sold_on", post_hook=[TRAP, "commit"])
    project.touched_model("outside", SOURCE, pre_hook=[outside], post_hook=TRAP)
    project.touched_model("late_call", SOURCE, query=ONLY_WHEN_INCREMENTAL, post_hook=TRAP)
    project.mart("mart", DAILY, pre_hook=[outside], post_hook=TRAP)
    models = ["deletes", "merges", "outside", "late_call", "mart"]
    project.dbt("run")

    db.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 1); INSERT INTO trap DEFAULT VALUES")
    results = project.dbt("run", succeeds=False)
    for name in models:
        assert "division by zero" in results[name].message
        assert project.revenue(f"shop.{name}") == [10, 20], name

    db.sql("DELETE FROM trap; INSERT INTO sales VALUES ('2024-03-03', 1, 30)")
    shown = project.dbt("show", "--select", "deletes")["deletes"].agate_table
    compiled = project.directory / "target/compiled/shop/models/merges.sql"
    db.sql(compiled.read_text())

    results = project.dbt("run")
    for name in models:
        assert project.revenue(f"shop.{name}") == [11, 20, 30], name
    assert sorted(row[0] for row in shown) == [date(2024, 3, 1), date(2024, 3, 3)]
    assert results["deletes"].adapter_response["rows_affected"] == 2
    left = "SELECT FROM late_arrival.consumers, late_arrival.preview_dates(source, consumer)"
    assert db.sql(left) == []

    if mode == "skip":
        project.dbt("run", "--full-refresh")
        db.sql("DELETE FROM sales WHERE amount = 20")
        project.dbt("run")
        for name in set(models) - {"merges"}:
            assert project.revenue(f"shop.{name}") == [11, 30], name
        assert db.sql("SELECT FROM pg_class WHERE relname LIKE '%dbt_backup'") == []


def test_what_is_refused(project: Project, capfd: pytest.CaptureFixture[str]) -> None:
    db = project.db
    project.sales()
    project.targets(eager={"autocommit": True})
    project.touched_model("no_hook", SOURCE, query=ONLY_WHEN_INCREMENTAL, unique_key="sold_on")
    batches = {
        "unique_key": "sold_on",
        "incremental_strategy": "microbatch",
        "event_time": "sold_on",
        "batch_size": "day",
        "begin": "2024-03-01",
    }
    project.touched_model("batched", SOURCE, **batches)
    # A microbatch model can still be a mart's source.
    track = "{{ late_arrival.track(this, 'sold_on') }}"
    project.model("facts", DAILY, materialized="incremental", post_hook=track, **batches)
    project.mart("mart", "select sold_on, sum(revenue) revenue from {{ ref('facts') }} group by 1")
    window = ["--event-time-start", "2024-03-01", "--event-time-end", "2024-03-03"]
    project.dbt("run", *window, succeeds=False)
    assert "cannot be used in the microbatch model batched" in capfd.readouterr().out
    assert db.value("SELECT to_regclass('shop.batched')") is None
    assert project.revenue("shop.mart") == [10, 20]

    db.sql("INSERT INTO sales VALUES ('2024-03-01', 1, 1)")
    results = project.dbt("run", "--select", "no_hook", "--target", "eager", succeeds=False)
    assert "could lose dates in no_hook" in results["no_hook"].message
    project.dbt("run", "--select", "no_hook")
    assert project.revenue("shop.no_hook") == [11, 20]
    assert db.sql("SELECT consumer FROM late_arrival.consumers") == [("shop.no_hook",)]


def test_a_table_that_never_had_the_dates(project: Project) -> None:
    db = project.db
    project.sales()
    project.targets(dev={"autocommit": True})
    project.touched_model("emptied", SOURCE)
    project.touched_model("sampled", SOURCE)
    project.dbt("show", "--select", "emptied")
    assert db.sql("SELECT FROM late_arrival.consumers") == []
    project.dbt("run")

    project.dbt("run", "--select", "emptied", "--empty", "--full-refresh")
    assert project.revenue("shop.emptied") == []
    project.dbt("run", "--sample", "{'start': '2024-03-01', 'end': '2024-03-02'}")
    project.dbt("run")
    assert project.revenue("shop.emptied") == project.revenue("shop.sampled") == [10, 20]
