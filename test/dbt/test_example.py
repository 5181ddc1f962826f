"""The project in examples/dbt, with the package installed from git."""

import shutil
from datetime import date

from project import ROOT, Project

EXAMPLE = ROOT / "examples/dbt"


def test_late_sale_and_full_refresh(project: Project, package_url: str) -> None:
    db = project.db
    for directory in ("models", "snapshots"):
        shutil.copytree(EXAMPLE / directory, project.directory / directory)
    project.write(
        "packages.yml", f"packages: [{{git: '{package_url}', subdirectory: dbt, revision: main}}]"
    )
    project.dbt("deps")

    def march_12() -> list[int]:
        return [
            db.value(f"SELECT sum(revenue) FROM shop.{model} WHERE sold_on = '2024-03-12'")
            for model in ("revenue_lookback", "revenue_touched", "sales_daily")
        ]

    db.sql((EXAMPLE / "data/first_load.sql").read_text())
    assert project.dbt("build")["sales_daily"].adapter_response["rows_affected"] == 3
    assert db.sql("SELECT every FROM late_arrival.marts") == [(None,)]

    db.sql((EXAMPLE / "data/second_load.sql").read_text())
    results = project.dbt("build")
    assert march_12() == [48250, 51650, 51650]
    assert results["sales_daily"].message == "1 inserted, 1 updated, 0 deleted"
    assert results["revenue_touched"].adapter_response["rows_affected"] == 2
    assert db.sql(
        "SELECT business_date, grain->>'region', impact FROM late_arrival.audit ORDER BY 1"
    ) == [
        (date(2024, 3, 12), "Northeast", {"revenue": 3400, "n": 1}),
        (date(2024, 3, 19), "Southeast", {"revenue": 700, "n": 1}),
    ]

    # Tracking, the close and the audit outlive a full refresh, which replaces the fact table.
    db.sql("SELECT late_arrival.close_period('shop.sales_daily', '2024-03-12')")
    db.sql("INSERT INTO raw.sales VALUES (6, '2024-03-12', 1, 5), (7, '2024-03-13', 2, 11)")
    tables = "SELECT 'shop.sales_daily'::regclass::oid, 'shop.fct_sales'::regclass::oid"
    [(mart, fact)] = db.sql(tables)
    audit = db.sql("SELECT * FROM late_arrival.audit ORDER BY audit_id")
    statistics = db.sql("SELECT * FROM late_arrival.arrival_stats ORDER BY 2, 3")
    assert statistics

    results = project.dbt("build", "--full-refresh")
    [(new_mart, new_fact)] = db.sql(tables)
    assert new_mart == mart
    assert new_fact != fact
    assert march_12() == [51655, 51655, 51650]
    assert results["sales_daily"].message == "0 inserted, 1 updated, 0 deleted, dates held: 1"
    assert results["late_arrival_nothing_held_sales_daily_"].status == "warn"
    assert db.sql("SELECT * FROM late_arrival.audit ORDER BY audit_id")[:-1] == audit
    assert db.sql("SELECT * FROM late_arrival.arrival_stats ORDER BY 2, 3") == statistics
    assert db.sql("SELECT FROM late_arrival.alerts WHERE kind = 'broken'") == []

    db.sql("INSERT INTO shop.fct_sales VALUES (8, '2024-03-18', 1, NULL, 100)")
    assert db.sql("SELECT dates, inserted, updated FROM late_arrival.reconcile()") == [(1, 0, 1)]
