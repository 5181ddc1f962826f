"""The project in examples/dbt, with the package installed from git."""

import shutil
from datetime import date

from project import ROOT, Project

EXAMPLE = ROOT / "examples/dbt"
MARTS = ("revenue_by_day", "revenue_by_customer", "revenue_by_period")
FACT_ROWS = 809 * 30 * 4


def facts_read(project: Project) -> int:
    """A connection reports what it has read when it ends, at the latest."""
    project.db.wait_for("""
        SELECT count(*) = 1 FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user""")
    return int(
        project.db.value("""
            SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables
            WHERE relid IN ('raw.orders'::regclass, 'raw.order_lines'::regclass)""")
    )


def test_late_order_and_full_refresh(project: Project, package_url: str) -> None:
    db = project.db
    shutil.copytree(EXAMPLE / "models", project.directory / "models")
    for name in ("dbt_project.yml", "profiles.yml"):
        shutil.copy(EXAMPLE / name, project.directory)
    project.write(
        "packages.yml", f"packages: [{{git: '{package_url}', subdirectory: dbt, revision: main}}]"
    )
    project.dbt("deps")

    def march_12() -> list[int]:
        figures = {
            "orders_lookback": "orders",
            "orders_touched": "orders",
            "revenue_by_day": "revenue",
        }
        return [
            db.value(f"SELECT sum({figure}) FROM shop.{model} WHERE ordered_on = '2024-03-12'")
            for model, figure in figures.items()
        ]

    db.sql((EXAMPLE / "data/first_load.sql").read_text())
    results = project.dbt("build")
    assert [results[mart].adapter_response["rows_affected"] for mart in MARTS] == [809 * 4, 500, 30]
    assert db.sql("SELECT DISTINCT every FROM late_arrival.marts") == [(None,)]
    assert march_12() == [30, 30, 1800]

    # Every view and both dimensions are rebuilt, and yet the run costs one order.
    db.sql((EXAMPLE / "data/second_load.sql").read_text())
    before = facts_read(project)
    results = project.dbt("build")
    assert 0 < facts_read(project) - before < FACT_ROWS / 100
    assert march_12() == [30, 31, 5200]
    assert {results[mart].message for mart in MARTS} == {"0 inserted, 1 updated, 0 deleted"}
    assert results["orders_touched"].adapter_response["rows_affected"] == 1
    assert db.sql("SELECT message FROM late_arrival.alerts") == []
    assert db.sql("""
        SELECT mart::text, business_date, impact -> 'revenue' FROM late_arrival.audit ORDER BY 1
    """) == [
        ("shop.revenue_by_customer", None, 3400),
        ("shop.revenue_by_day", date(2024, 3, 12), 3400),
        ("shop.revenue_by_period", date(2024, 2, 19), 3400),
    ]

    # The close and the audit outlive a full refresh. A customer moves, which is held on each closed
    # day with an order of theirs.
    db.sql("SELECT late_arrival.close_period('shop.revenue_by_day', '2024-03-12')")
    db.sql("UPDATE raw.customers SET region = 'Abroad' WHERE id = 7")
    days = db.value("""
        SELECT count(DISTINCT ordered_on) FROM raw.orders
        WHERE customer = 7 AND ordered_on <= '2024-03-12'""")
    audit = db.sql("SELECT * FROM late_arrival.audit ORDER BY audit_id")
    results = project.dbt("build", "--full-refresh", "--vars", "{verify: true}")
    assert march_12() == [31, 31, 5200]
    assert results["revenue_by_day"].message.endswith(f"dates held: {days}")
    assert results["late_arrival_nothing_held_revenue_by_day_"].status == "warn"
    assert results["late_arrival_verifies_revenue_by_customer_"].status == "pass"
    assert db.sql("SELECT * FROM late_arrival.audit ORDER BY audit_id")[: len(audit)] == audit
    assert db.sql("SELECT FROM late_arrival.alerts WHERE kind = 'broken'") == []
