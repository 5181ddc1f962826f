"""report(), as headless Chromium sees it in a local file, and the views behind it."""

import json
import re
import shutil
import subprocess
from datetime import date
from html import unescape
from pathlib import Path
from typing import Any

import psycopg
import pytest

from cluster import Cluster, Database

# The report allows no script, so a page beside it measures it through a frame.
PROBE = """<!DOCTYPE html><body><iframe src="report.html" width="%d" height="900"></iframe>
<pre id="facts"></pre><script>
onload = () => {
  const page = frames[0].document;
  const all = selector => [...page.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  const box = element => element.getBoundingClientRect();
  const collide = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
  const labels = all('svg text');
  facts.textContent = JSON.stringify({
    text: page.body.innerText,
    tags: [...new Set(all('*').map(element => element.localName))],
    links: all('[src], [href]').length,
    loaded: frames[0].performance.getEntriesByType('resource').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    collisions: labels.filter((a, i) => labels.slice(i + 1).some(b => collide(box(a), box(b))))
                      .map(label => label.textContent),
    tiles: Object.fromEntries(all('dl div').map(d => [...d.children].map(c => c.textContent))),
    charts: all('figure').map(f => [...f.querySelectorAll('title')].map(t => t.textContent)),
    dates: texts('.date title'),
    held: all('#held tr').slice(1).map(row => [...row.cells].map(cell => cell.textContent)),
    empty: texts('.empty'),
  });
};
</script>"""

SALES = """
    CREATE TABLE sales (sold_on date, region text, amount numeric, received_on date);
    SELECT late_arrival.track('sales', 'sold_on', arrived_at => 'received_on');"""
MART = """
    SELECT late_arrival.create_mart('sales_daily', $$
      SELECT sold_on, region, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1, 2
    $$, every => NULL);"""
RECONCILE = "SELECT late_arrival.reconcile()"


def view(db: Database, directory: Path, mart: str = "sales_daily", width: int = 1100) -> Any:
    """Open the report, check what holds for every page, and return what the probe found."""
    browser = shutil.which("chromium")
    if browser is None:
        pytest.skip("chromium is not installed")
    page = db.value("SELECT late_arrival.report(%s)", [mart])
    (directory / "report.html").write_text(page, encoding="ascii")
    (directory / "probe.html").write_text(PROBE % width)
    dom = subprocess.run(
        [
            browser,
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--allow-file-access-from-files",
            f"--user-data-dir={directory / 'profile'}",
            "--dump-dom",
            (directory / "probe.html").as_uri(),
        ],
        capture_output=True,
        text=True,
        check=True,
        timeout=180,
    ).stdout
    [found] = re.findall(r'<pre id="facts">(.*?)</pre>', dom, re.DOTALL)
    facts = json.loads(unescape(found))

    assert "script" not in facts["tags"]
    assert (facts["links"], facts["loaded"], facts["overflow"]) == (0, 0, 0)
    assert facts["collisions"] == []
    assert not re.search(r"\b(nan|inf)\b", page)
    return facts


def test_empty_mart(db: Database, tmp_path: Path) -> None:
    db.sql(SALES + MART)
    facts = view(db, tmp_path, width=380)
    assert set(facts["tiles"].values()) == {"0"}
    assert facts["empty"] == [
        "No dated writes to public.sales have been counted.",
        "No published figure has changed.",
        "The mart has no dates yet.",
        "Nothing is held.",
    ]


def test_three_years(db: Database, tmp_path: Path) -> None:
    db.sql(f"""{SALES}
        INSERT INTO sales
        SELECT day, 'North', 10, day::date + lag
        FROM generate_series(timestamp '2021-01-01', '2023-12-31', '1 day') AS day,
             unnest('{{0, 0, 1, 5}}'::integer[]) AS lag;
        {MART}""")
    db.sql("""INSERT INTO sales VALUES ('2021-01-10', 'North', 1500, '2021-02-01'),
                                       ('2021-01-20', 'North', -200, '2021-02-01'),
                                       ('2023-12-31', 'North', 7, '2024-01-01')""")
    db.sql("SELECT late_arrival.close_period('sales_daily', '2023-11-30')")
    db.sql("INSERT INTO sales VALUES ('2023-03-12', 'North', 25, '2024-01-02')")
    db.sql(RECONCILE)
    db.sql("INSERT INTO sales VALUES ('2023-12-30', 'North', 1, '2024-01-01')")

    facts = view(db, tmp_path)
    assert facts["tiles"] == {
        "Final dates": "1,064",
        "Complete": "0",
        "Provisional": "31",
        "Restated": "3",
        "Pending": "1",
        "Held": "1",
    }
    late_rate, lags, _, revenue = facts["charts"]
    assert len(late_rate) == 37
    assert late_rate[2] == "Mar 2021: 31 late of 124 writes (25%)"
    assert lags[5] == "Lag 5: 1,095 writes (25%)"
    assert revenue[0] == "Jan 2021: up 1,500, down 200, net +1,300"
    assert len(facts["dates"]) == 1095
    assert {
        "2021-01-10: final, 1 restatement",
        "2023-03-12: final, held",
        "2023-12-30: provisional, pending",
    } <= set(facts["dates"])
    assert facts["held"] == [
        [
            "2023-03-12",
            "region: North",
            "n: 4, revenue: 40",
            "n: 5, revenue: 65",
            "n: +1, revenue: +25",
        ]
    ]


def test_awkward_names_and_values(db: Database, tmp_path: Path) -> None:
    awkward = "<i>R&D's \N{EURO SIGN}</i>"
    db.sql(f"""
        CREATE TABLE "{awkward}" (day date, label text, amount numeric);
        SELECT late_arrival.track($$"{awkward}"$$, 'day');
        INSERT INTO "{awkward}" VALUES ('1900-01-01', '', 1), ('2024-03-01', '', 1),
                                       ('2024-03-02', '', 1), ('9999-12-31', '', 1), (NULL, '', 1);
        SELECT late_arrival.create_mart($$"<u>mart"$$, $$
          SELECT day, label, sum(amount) AS "{awkward}" FROM "{awkward}" GROUP BY 1, 2
        $$, every => NULL)""")
    db.sql(f"""UPDATE "{awkward}" SET amount =
        CASE day WHEN '2024-03-01' THEN 'NaN' WHEN '2024-03-02' THEN 1e400 ELSE 2 END""")
    db.sql("SELECT late_arrival.reconcile(reason => %s)", [f"because {awkward}"])
    db.sql("""SELECT late_arrival.close_period('"<u>mart"', '2024-03-31')""")
    db.sql(f"""INSERT INTO "{awkward}" VALUES ('2024-03-01', %s, 5)""", [awkward])
    db.sql(RECONCILE)

    facts = view(db, tmp_path, '"<u>mart"')
    assert not {"i", "u"} & set(facts["tags"])
    assert f"because {awkward}" in facts["text"]
    assert "Undated rows: provisional" in facts["text"]
    assert facts["held"] == [
        ["2024-03-01", f"label: {awkward}", "no row", f"{awkward}: 5", f"{awkward}: +5"]
    ]


def test_shows_only_what_the_caller_may_read(cluster: Cluster, db: Database) -> None:
    reader = db.as_user(cluster.create_role("reader"))
    db.sql(f"{SALES} INSERT INTO sales VALUES ('2024-03-01', 'North', 1, '2024-03-09'); {MART}")
    report = "SELECT late_arrival.report('sales_daily')"
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.sql(report)

    db.sql("GRANT SELECT ON sales_daily TO reader")
    assert "no tracked source that you may read" in reader.value(report)
    for name in ("mart_sources", "late_rate", "lag_distribution"):
        assert reader.sql(f"TABLE late_arrival.{name}") == []

    db.sql("GRANT SELECT ON sales TO reader")
    assert "Lag 8-14: 1 write (100%)" in reader.value(f"SET transaction_read_only = on; {report}")


def test_views(db: Database) -> None:
    db.sql(f"""{SALES}
        INSERT INTO sales VALUES ('2024-03-01', 'North', 10, '2024-03-01'),
                                 (NULL, 'North', 1, '2024-03-01');
        {MART}
        SELECT late_arrival.create_mart('totals', $$
          SELECT sold_on, sum(revenue) AS revenue FROM sales_daily GROUP BY 1 $$, every => NULL)""")
    for values in (
        "('2024-03-01', 'North', 5, '2024-03-09')",
        "('2024-03-01', 'North', -2, '2024-03-09'), ('2024-03-09', 'North', 99, '2024-03-09')",
    ):
        db.sql(f"INSERT INTO sales VALUES {values}")
        db.sql(RECONCILE)
    db.sql("""SET LOCAL late_arrival.backfill = on;
              INSERT INTO sales VALUES ('2020-01-01', 'North', 1, '2024-03-09')""")

    assert db.sql("SELECT mart::text, source::text FROM late_arrival.mart_sources ORDER BY 1") == [
        ("sales_daily", "sales"),
        ("totals", "sales"),
    ]
    assert (
        db.sql("""SELECT arrival_date, row_count, late_count, round(late_rate, 2)::float8
                     FROM late_arrival.late_rate WHERE source = 'sales'::regclass ORDER BY 1""")
        == [
            (date(2024, 3, 1), 1, 0, 0),
            (date(2024, 3, 9), 3, 2, 0.67),
        ]
    )
    assert db.sql("""SELECT lag_days, is_late, row_count, share, cumulative_share
                     FROM late_arrival.lag_distribution
                     WHERE source = 'sales'::regclass ORDER BY 1""") == [
        (0, False, 2, 0.5, 0.5),
        (8, True, 2, 0.5, 1),
    ]
    assert db.sql("""SELECT business_date, measure, increase, decrease, net
                     FROM late_arrival.restatement_impact WHERE mart = 'totals'::regclass""") == [
        (date(2024, 3, 1), "revenue", 5, -2, 3)
    ]
