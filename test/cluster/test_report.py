"""report(), as headless Chromium sees it in a local file, and the views behind it."""

import json
import re
import shutil
import subprocess
from datetime import date
from decimal import Decimal
from html import unescape
from pathlib import Path
from typing import Any

import psycopg
import pytest

from cluster import Cluster, Database

HERE = Path(__file__).resolve().parent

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
    clipped: labels.filter(label => {
      const [own, chart] = [box(label), box(label.closest('svg'))];
      return own.left < chart.left - 1 || own.right > chart.right + 1;
    }).map(label => label.textContent),
    widths: all('.date rect').map(rect => rect.width.baseVal.value),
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


def text_of(markup: str) -> str:
    """With a plain dash in ranges, and one space wherever there was a tag."""
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split()).replace("\N{EN DASH}", "-")


class Page:
    """A report's text, part by part."""

    def __init__(self, db: Database, mart: str = "sales_daily") -> None:
        self.markup = db.value("SELECT late_arrival.report(%s)", [mart])
        self.text = text_of(self.markup.partition("<body>")[2])
        self.sections = dict(re.findall('<section id="(.*?)">(.*?)</section>', self.markup, re.S))
        tiles = re.findall("<dt>(.*?)</dt>(.*?)</div>", self.markup)
        self.tiles = {name: text_of(tile) for name, tile in tiles}

    def rows(self, section: str) -> list[list[str]]:
        """Without the headings, and without the times and run numbers, which vary."""
        rows = [
            [text_of(cell) for cell in re.findall("<td.*?</td>", row, re.S)]
            for row in re.findall("<tr.*?</tr>", self.sections[section], re.S)
        ]
        is_time = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d( run \d+)?").fullmatch
        return [[cell for cell in row if not is_time(cell)] for row in rows if row]

    def tooltips(self, section: str) -> list[str]:
        return [text_of(tip) for tip in re.findall("<title>.*?</title>", self.sections[section])]

    def charts(self, section: str) -> list[str]:
        captions = re.findall("<figcaption>.*?</figcaption>", self.sections[section])
        return [text_of(caption) for caption in captions]


def create_mart(db: Database, query: str, more: str = "", name: str = "m") -> None:
    db.sql(f"SELECT late_arrival.create_mart('{name}', $${query}$$, every => NULL {more})")


def sell(db: Database, day: str, amount: object, region: str = "North") -> None:
    """A sale that arrives long after its date, and a run of every mart."""
    db.sql("INSERT INTO sales VALUES (%s, %s, %s, '2025-06-01')", [day, region, str(amount)])
    db.sql(RECONCILE)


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
    assert facts["collisions"] == facts["clipped"] == []
    assert not re.search(r"\b(nan|inf)\b", page)
    return facts


def test_empty_mart(db: Database, tmp_path: Path) -> None:
    db.sql(SALES + MART)
    assert list(Page(db).tiles.values()) == ["Not closed", "Nothing", "Nothing", "None"]
    assert view(db, tmp_path, width=380)["empty"] == [
        "No close has been recorded.",
        "Nothing is held.",
        "Nothing has been released, waived, carried forward or reopened.",
        "Nothing has been restated.",
        "The mart has no dates yet.",
        "There is no forecast for public.sales: no arrivals are on record for its recent dates.",
        "No dated writes to public.sales have been counted.",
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
                                       ('2023-12-31', 'North', 7, '2024-01-09')""")
    db.sql("SELECT late_arrival.close_period('sales_daily', '2023-11-30')")
    db.sql("INSERT INTO sales VALUES ('2023-03-12', 'North', 25, '2024-01-02')")
    db.sql(RECONCILE)
    db.sql("INSERT INTO sales VALUES ('2023-12-30', 'North', 1, '2024-01-01')")

    view(db, tmp_path)
    page = Page(db)
    assert page.tiles["Held"] == "+25 revenue, in 1 date"
    assert page.tiles["Restated, net"] == "+1,307 revenue, in 3 dates"
    assert "1,064 final 0 complete 31 provisional 1 held 3 restated 1 pending" in page.text
    assert "Changes to 1 date wait for the next run" in page.text
    assert {"Mar 2021: 31 late of 124 writes (25%)", "Lag 5: 1,095 writes (25%)"} <= set(
        page.tooltips("arrivals")
    )
    assert page.tooltips("restatements")[0] == "Jan 2021: up 1,500, down 200, net +1,300"
    assert len(page.tooltips("dates")) == 1095
    assert {
        "10 Jan 2021: final, 1 restatement",
        "12 Mar 2023: final, held",
        "30 Dec 2023: provisional, pending",
    } <= set(page.tooltips("dates"))
    assert page.rows("held-rows") == [
        ["12 Mar 2023", "region: North", "revenue", "40", "65", "+25"],
        ["", "n", "4", "5", "+1"],
    ]


def test_the_demo_s_three_marts(db_without_worker: Database, tmp_path: Path) -> None:
    db = db_without_worker
    db.psql((HERE / "report_marts.sql").read_text())
    for mart in "sales_daily", "sales_monthly", "sales_fiscal":
        view(db, tmp_path, mart)
        assert not re.search(r"\.\d{3}", Page(db, mart).text.partition("Arrivals")[0])

    page = Page(db, "sales_monthly")
    assert list(page.sections) == [
        *("closes", "held", "decisions", "adjustments", "control-totals"),
        *("restatements", "dates", "held-rows", "forecast", "arrivals"),
    ]
    assert page.tiles["Held"] == "-310.50 revenue, in 1 period underneath: revenue +1,250.00"
    assert page.tiles["Control totals"] == "2 of 3 match; 1 does not"
    assert page.rows("adjustments")[-2:] == [
        ["Carried forward, net", "+1,875.40", "+1"],
        ["Waived, net", "+3.15", "+1"],
    ]


def test_closes_have_their_signer_and_digest(cluster: Cluster, db: Database) -> None:
    cluster.create_role("controller")
    accountant = db.as_user(cluster.create_role("accountant", "IN ROLE controller"))
    db.sql(f"""{SALES} {MART} GRANT SELECT ON sales_daily TO controller;
               SELECT late_arrival.close_period('sales_daily', '2024-01-31', 'January');
               SELECT late_arrival.set_approvers('sales_daily', '{{controller}}')""")
    january = db.value("SELECT digest FROM late_arrival.closes")
    accountant.sql("""SET ROLE controller;
                SELECT late_arrival.close_period('sales_daily', '2024-03-31', 'the quarter')""")
    march = db.value("SELECT late_arrival.audit_digest('sales_daily')")
    accountant.sql(
        "SELECT late_arrival.reopen('sales_daily', '2024-02-01', 'recount', '2024-02-29')"
    )

    page = Page(db)
    assert page.rows("closes") == [
        [
            "31 Mar 2024 later reopened from 1 Feb 2024",
            "controller (login accountant)",
            "the quarter",
            march,
        ],
        ["31 Jan 2024", "postgres", "January", january],
    ]
    assert re.fullmatch(
        r"31 Mar 2024 by controller \(login accountant\) at [-\d :]+ open again: Feb 2024",
        page.tiles["Closed through"],
    )
    head = db.value("SELECT late_arrival.audit_digest('sales_daily')")
    assert head != march
    assert f"digest now is {head}" in page.text
    assert "Only members of controller may close" in page.text
    assert page.rows("decisions") == [
        ["Reopened", "Feb 2024", "accountant", "recount", "", ""],
        ["Approvers set: controller", "postgres", ""],
    ]


def test_decisions_and_adjustments(db: Database) -> None:
    db.sql(f"{SALES} {MART}")
    sell(db, "2024-03-12", "100.00")
    db.sql("SELECT late_arrival.close_period('sales_daily', '2024-03-31')")
    for region, amount in ("North", "25.00"), ("South", "0.10"), ("West", "1200.00"):
        sell(db, "2024-03-12", amount, region)
    march = "'sales_daily', '2024-03-01', '2024-03-31'"
    db.sql(f"""
        SELECT late_arrival.waive({march}, 'small', '{{"region": "South"}}');
        SELECT late_arrival.carry_forward({march}, '2024-04-02', 'agreed');
        SELECT late_arrival.release({march}, 'material', '{{"region": "West"}}')""")
    sell(db, "2024-03-12", "5.00")
    db.sql("ALTER TABLE sales_daily RENAME revenue TO turnover")

    page = Page(db)
    *decisions, renamed = page.rows("decisions")
    assert renamed[0] == "Renamed revenue to turnover"
    assert decisions == [
        ["Released", "Mar 2024 region: West", "postgres", "material", "+1,200.00", "+1"],
        ["Carried forward to 2 Apr 2024", "Mar 2024", "postgres", "agreed", "+1,225.00", "+2"],
        ["Waived", "Mar 2024 region: South", "postgres", "small", "+0.10", "+1"],
    ]
    *entries, carried, waived = page.rows("adjustments")
    assert [entry[:2] + entry[3:] for entry in entries] == [
        ["12 Mar 2024", "Booked on 2 Apr 2024: reversal", "-1,200.00", "-1"],
        ["12 Mar 2024", "Booked on 2 Apr 2024", "+1,225.00", "+2"],
        ["12 Mar 2024", "Waived", "+0.10", "+1"],
    ]
    assert carried == ["Carried forward, net", "+25.00", "+1"]
    assert waived == ["Waived, net", "+0.10", "+1"]
    assert page.rows("held-rows")[0][2:] == ["turnover", "100.00", "130.00", "+5.00"]


def test_cascades_and_changes_to_the_table(db: Database) -> None:
    db.sql(f"{SALES} {MART}")
    create_mart(
        db, "SELECT sold_on, sum(revenue) AS revenue, sum(n) AS n FROM sales_daily GROUP BY 1"
    )
    sell(db, "2024-03-12", 100)
    db.sql("SELECT late_arrival.close_all('{sales_daily, m}', '2024-03-31')")
    sell(db, "2024-03-12", 25)
    db.sql("SELECT late_arrival.release('sales_daily', NULL, NULL, 'found', cascade => true)")
    assert Page(db, "m").rows("decisions") == [
        ["Released with public.sales_daily", "all dates", "postgres", "found", "+25", "+1"]
    ]

    db.sql("ALTER TABLE m DROP n")
    create_mart(db, "SELECT sold_on, sum(revenue) AS revenue FROM sales_daily GROUP BY 1")
    moved = db.value("SELECT late_arrival.archive_audit('m', now(), 'old_audit')")
    db.sql("CREATE ROLE controller; SELECT late_arrival.set_approvers('m', '{controller}')")
    db.sql("SELECT late_arrival.set_approvers('m', '{}')")
    removed, _, archived, altered = (row[0] for row in Page(db, "m").rows("decisions")[1:])
    assert (removed, altered) == ("Approvers removed", "Table lost n")
    assert re.fullmatch(
        rf"Audit through run \d+ moved to public.old_audit .rows: {moved}.", archived
    )


def test_control_totals_that_differ_come_first(db: Database) -> None:
    db.sql(f"""{SALES}
        INSERT INTO sales
        SELECT date '2024-03-01' + n, 'North', 1000.25 FROM generate_series(0, 9) n;
        {MART}
        SELECT late_arrival.expect('sales_daily', sold_on, '{{"revenue": 1000.25}}') FROM sales;
        SELECT late_arrival.expect('sales_daily', '2024-03-01', '{{"n": 1, "revenue": 1001}}',
                                   tolerance => '{{"revenue": 0.5}}');
        {RECONCILE}""")
    page = Page(db)
    assert page.tiles["Control totals"] == "9 of 10 match; 1 does not"
    assert page.rows("control-totals")[:3] == [
        ["1 Mar 2024", "", "revenue", "1,001.00", "1,000.25", "-0.75", "differs"],
        ["", "n", "1", "1", "0"],
        ["10 Mar 2024", "", "revenue", "1,000.25", "1,000.25", "0.00", "matches"],
    ]
    assert "This lists 6 of 10." in page.text
    assert page.rows("decisions")[0][0] == (
        "Control total for 1 Mar 2024 changed from revenue 1,000.25 "
        "to revenue 1,001.00 (within 0.50), n 1"
    )


def test_totals_are_exact_and_averages_have_none(db: Database) -> None:
    db.sql(f"{SALES} INSERT INTO sales VALUES ('2024-03-01', 'North', 0.10, '2024-03-01')")
    create_mart(
        db,
        """SELECT sold_on, avg(amount) AS mean, count(*) AS n, sum(amount) AS revenue
           FROM sales GROUP BY 1""",
    )
    create_mart(db, "SELECT sold_on, sum(amount::float8) FROM sales GROUP BY 1", name="floats")
    sell(db, "2024-03-01", "0.20")
    assert Page(db, "floats").charts("restatements")[0].startswith("sum net +0.20,")

    # A double has no cents this high.
    large = Decimal("90071992547409931.01")
    sell(db, "2024-03-02", large)
    db.sql("SELECT late_arrival.close_period('m', '2024-03-31')")
    sell(db, "2024-03-01", "99.70")
    sell(db, "2024-03-03", large)

    page = Page(db, "m")
    assert page.tiles["Held"] == f"+{large + Decimal('99.70'):,} revenue, in 2 dates"
    assert page.charts("restatements") == [
        "n net +2, by day of business date",
        f"revenue net +{large + Decimal('0.20'):,}, by day of business date",
    ]
    assert "cannot be added up: mean." in page.text
    assert page.rows("held-rows")[3:] == [
        ["1 Mar 2024", "", "n", "2", "3", "+1"],
        ["", "revenue", "0.30", "100.00", "+99.70"],
        ["", "mean", "0.15", "33.33", ""],
    ]


def test_rows_with_subtotals_are_not_totalled(db: Database) -> None:
    db.sql(SALES)
    query = "SELECT sold_on, region, sum(amount) FROM sales GROUP BY 1, ROLLUP (region)"
    create_mart(db, query, ", closed_through => '2024-03-31'")
    sell(db, "2024-03-01", 25)
    page = Page(db, "m")
    assert page.tiles["Held"] == "1 date"
    assert "some of its rows are subtotals of others" in page.text


DAILY = "SELECT sold_on, sum(amount) AS yes, avg(amount) AS no FROM sales GROUP BY 1"
# In each, the columns whose names begin with "yes" are additive.
ADDITIVE = [
    """SELECT sold_on, sum(amount) FILTER (WHERE amount > 0) AS yes1, count(amount)::int AS yes2,
              coalesce(round(sum(amount) / 100, 2), 0) AS yes3, -sum(amount)::float8 AS yes4,
              2 * sum(amount) - count(*) * (1 + 0.2) AS yes5, sum(amount)::money_amount AS yes6,
              count(DISTINCT amount) AS no1, sum(DISTINCT amount) AS no2, max(amount) AS no3,
              sum(amount) / count(*) AS no4, 100 / sum(amount) AS no5, sum(amount) + 1 AS no6,
              coalesce(sum(amount), 1) AS no7, abs(sum(amount)) AS no8, 0 AS no9,
              sum(sum(amount)) OVER (ORDER BY sold_on) AS no10, sum(amount) * count(*) AS no11,
              own.sum(amount) AS no12, sum(amount)::text AS no13
       FROM sales GROUP BY 1""",
    f"""WITH d AS ({DAILY})
        SELECT sold_on, d.yes + v.yes AS yes, v.no FROM d FULL JOIN daily_view v USING (sold_on)""",
    f"SELECT sold_on, j.yes, j.no FROM (({DAILY}) a LEFT JOIN daily USING (sold_on, yes, no)) j",
    f"""SELECT sold_on, d.yes, d.no, count(*) AS yes2
        FROM ({DAILY}) d JOIN sales USING (sold_on) GROUP BY 1, 2, 3""",
    """SELECT sold_on, 'a' AS kind, sum(amount) AS yes1, 0 AS yes2, sum(amount) AS no1,
              count(*) AS no2
       FROM sales GROUP BY 1
       UNION ALL SELECT sold_on, 'b', NULL, count(*), min(amount), 1 FROM sales GROUP BY 1""",
    f"{DAILY} UNION {DAILY}".replace("AS yes", "AS no1"),
    """SELECT sold_on, yes, no, (SELECT count(*) FROM sales s WHERE s.sold_on = d.sold_on) AS yes2,
              (SELECT d.no) AS no2
       FROM daily d""",
]


def test_which_columns_are_sums(db_without_worker: Database) -> None:
    db = db_without_worker
    db.sql(f"""{SALES}
        INSERT INTO sales VALUES ('2024-03-01', 'North', 10, '2024-03-01');
        CREATE VIEW daily_view AS {DAILY};
        CREATE DOMAIN money_amount AS numeric(12, 2);
        CREATE SCHEMA own;
        CREATE AGGREGATE own.sum (numeric) (sfunc = numeric_larger, stype = numeric)""")
    create_mart(db, DAILY, name="daily")
    for number, query in enumerate(ADDITIVE):
        grain = "{sold_on, kind}" if "AS kind" in query else "{sold_on}"
        create_mart(db, query, f", date_column => 'sold_on', grain => '{grain}'", f"m{number}")
    sell(db, "2024-03-01", 25)

    for number, query in enumerate(ADDITIVE):
        expected = db.sql(f"""SELECT attname FROM pg_attribute
            WHERE attrelid = 'm{number}'::regclass AND attname ~ '^yes' ORDER BY attnum""")
        charted = [chart.split()[0] for chart in Page(db, f"m{number}").charts("restatements")]
        assert charted == [name for (name,) in expected], query


MONTH = "date_trunc('month', sold_on::timestamp)"
SUM = "AS period, sum(amount) AS revenue FROM sales"
MONTHS = ["Jan 2024", "Feb 2024", "Mar 2024"]
FISCAL = ["1 Jan-28 Jan 2024", "29 Jan-25 Feb 2024", "26 Feb-31 Mar 2024"]
# A query, more arguments, and the periods that have sales on 10 January, February and March.
PERIODS = [
    (f"SELECT {MONTH}::date {SUM} GROUP BY 1", "", MONTHS),
    (f"SELECT ({MONTH} + interval '1 month - 1 day')::date {SUM} GROUP BY 1", "", MONTHS),
    (
        f"""SELECT make_date(extract(year FROM sold_on)::int, extract(month FROM sold_on)::int, 1)
            {SUM} GROUP BY 1""",
        "",
        MONTHS,
    ),
    (f"SELECT date_trunc('quarter', sold_on::timestamp)::date {SUM} GROUP BY 1", "", ["Q1 2024"]),
    (f"SELECT first_day {SUM} JOIN calendar ON day = sold_on GROUP BY 1", "", FISCAL),
    (
        f"SELECT lower(days) {SUM} JOIN ranges ON days @> sold_on GROUP BY 1",
        ", period => '5 weeks'",
        FISCAL,
    ),
    (
        """SELECT sold_on AS period, sum(amount) AS revenue,
                  sum(amount) / sum(sum(amount))
                    OVER (PARTITION BY date_trunc('month', sold_on::timestamp)) AS share
           FROM sales GROUP BY 1""",
        "",
        ["10 Jan 2024", "10 Feb 2024", "10 Mar 2024"],
    ),
]


def test_periods_are_named_and_drawn_as_periods(
    db_without_worker: Database, tmp_path: Path
) -> None:
    db = db_without_worker
    db.sql(f"""{SALES}
        CREATE TABLE ranges (days daterange);
        INSERT INTO ranges VALUES ('[2024-01-01, 2024-01-29)'), ('[2024-01-29, 2024-02-26)'),
                                  ('[2024-02-26, 2024-04-01)');
        CREATE TABLE calendar AS
        SELECT lower(days) + n AS day, lower(days) AS first_day
        FROM ranges, generate_series(0, upper(days) - lower(days) - 1) n;
        INSERT INTO sales SELECT day, 'North', 1, day
        FROM unnest('{{2024-01-10, 2024-02-10, 2024-03-10}}'::date[]) day""")
    for number, (query, more, _) in enumerate(PERIODS):
        create_mart(db, query, f"{more}, date_column => 'period'", f"m{number}")
    sell(db, "2024-03-10", 25)
    db.sql("SELECT late_arrival.close_period(mart, '2024-03-31') FROM late_arrival.marts")
    sell(db, "2024-01-10", 7)

    for number, (query, _, names) in enumerate(PERIODS):
        page = Page(db, f"m{number}")
        assert [tip.split(":")[0] for tip in page.tooltips("dates")] == names, query
        assert page.tooltips("restatements")[-1] == f"{names[-1]}: up 25, down 0, net +25", query
        assert page.rows("restatements")[0][0] == names[-1], query
        assert page.rows("held-rows")[0][0] == names[0], query

    assert [tip.split(":")[0] for tip in Page(db, "m4").tooltips("restatements")] == FISCAL
    four_weeks, four_more, five_weeks = view(db, tmp_path, "m4")["widths"]
    assert four_weeks == four_more
    assert five_weeks / four_weeks == pytest.approx(5 / 4, rel=0.02)

    db.sql("SELECT late_arrival.reopen('m4', '2024-03-10', 'recount')")
    assert f"{FISCAL[2]} is still open" in Page(db, "m4").tiles["Closed through"]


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
    db.sql("""SELECT late_arrival.close_period('"<u>mart"', '2024-03-31', %s)""", [awkward * 9])
    db.sql(f"""INSERT INTO "{awkward}" VALUES ('2024-03-01', %s, 5)""", [awkward])
    db.sql(RECONCILE)

    facts = view(db, tmp_path, '"<u>mart"')
    assert not {"i", "u"} & set(facts["tags"])
    assert f"because {awkward}" in facts["text"]
    assert "Undated rows: provisional" in facts["text"]
    assert Page(db, '"<u>mart"').rows("held-rows") == [
        ["1 Mar 2024", f"label: {awkward}", awkward, "no row", "5", "+5"]
    ]


def test_shows_only_what_the_caller_may_read(cluster: Cluster, db: Database) -> None:
    reader = db.as_user(cluster.create_role("reader"))
    db.sql(f"{SALES} INSERT INTO sales VALUES ('2024-03-01', 'North', 1, '2024-03-09'); {MART}")
    create_mart(db, "SELECT sold_on, sum(revenue) AS revenue FROM sales_daily GROUP BY 1")
    db.sql("SELECT late_arrival.close_period('sales_daily', '2024-03-31')")
    sell(db, "2024-03-01", 7531)
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        Page(reader, "m")

    db.sql("GRANT SELECT ON m TO reader")
    page = Page(reader, "m")
    assert page.tiles["Held"] == "Nothing here underneath: not known"
    assert "built on a mart that reader may not read" in page.text
    assert "no tracked source that this role may read" in page.text
    assert not re.search("7,531|sales|Nothing is held[.]", page.text)
    for name in ("mart_sources", "late_rate", "lag_distribution"):
        assert reader.sql(f"TABLE late_arrival.{name}") == []

    db.sql("GRANT SELECT ON sales, sales_daily TO reader")
    db.sql("ALTER ROLE reader SET default_transaction_read_only = on")
    page = Page(reader, "m")
    assert page.rows("held") == [
        ["public.m", "nothing held"],
        ["public.sales_daily underneath", "1 Mar 2024 1 date", "1", "revenue +7,531 n +1"],
    ]
    assert "Lag 8-14: 1 write (50%)" in page.tooltips("arrivals")


@pytest.mark.parametrize("last_day", ["current_date", "date '2024-03-31'"])
def test_forecast(db: Database, tmp_path: Path, last_day: str) -> None:
    """A source that has ended is drawn as it was at its end."""
    db.sql(f"""{SALES}
        INSERT INTO sales
        SELECT {last_day} - age, 'North', 250, {last_day} - age + lag
        FROM generate_series(0, 39) age, unnest('{{0, 1, 1, 1, 2}}'::integer[]) lag
        WHERE lag <= age;
        CREATE VIEW staged AS SELECT sold_on AS day, amount AS net FROM sales""")
    create_mart(db, "SELECT day, sum(net) AS revenue, avg(net) FROM staged GROUP BY 1")
    day = db.value(f"SELECT to_char({last_day}, 'FMDD Mon YYYY')")
    view(db, tmp_path, "m")

    page = Page(db, "m")
    assert page.charts("forecast") == [
        f"Rows as of {day}: expected to grow by 5 in all",
        f"amount as of {day}: expected to grow by 1,250 in all",
    ]
    assert page.tooltips("forecast")[-1] == f"{day}: 250 so far, 1,250 expected (1,250 to 1,250)"
    # The last date's bar: a fifth has arrived, and the interval is at the top of what is expected.
    bar = page.sections["forecast"].rpartition("<g>")[2]
    box = r'class="{}" x="[\d.]+" y="([\d.]+)" width="[\d.]+" height="([\d.]+)"'
    [(_, arrived)] = re.findall(box.format("plain"), bar)
    [(top, to_come)] = re.findall(box.format("expected"), bar)
    assert float(to_come) == pytest.approx(4 * float(arrived), rel=0.02)
    assert re.search(rf'class="interval" d="M[\d.]+ {top}h', bar)


def test_forecast_with_too_little_history(db: Database) -> None:
    db.sql(f"{SALES} {MART} INSERT INTO sales VALUES ('2024-03-01', 'North', -5, '2024-03-01')")
    page = Page(db)
    assert (
        page.charts("forecast")[1] == "amount as of 1 Mar 2024: too little history for a forecast"
    )
    assert page.tooltips("forecast") == ["1 Mar 2024: 1 so far", "1 Mar 2024: -5 so far"]


def test_a_locked_or_broken_mart_still_has_a_report(db: Database) -> None:
    db.sql(f"{SALES} {MART} SELECT late_arrival.close_period('sales_daily', '2024-03-31')")
    sell(db, "2024-03-01", 25)
    with db.connect(autocommit=False) as other:
        other.execute("LOCK TABLE sales")
        locked = Page(db)
    assert "one of its tables is locked" in locked.text
    assert "There is no forecast for public.sales: it is locked." in locked.text
    assert locked.tooltips("dates") == ["1 Mar 2024: unknown, held"]

    db.sql("DROP TABLE sales CASCADE")
    broken = Page(db)
    assert "This mart is broken" in broken.text
    assert broken.tiles["Held"] == "1 date"
    assert ["", "revenue", "no row", "25", ""] in broken.rows("held-rows")


def test_reads_no_audit_rows_and_no_other_mart_s_history(db_without_worker: Database) -> None:
    db = db_without_worker
    db.sql(f"""{SALES}
        CREATE TABLE other (day date, amount integer);
        SELECT late_arrival.track('other', 'day');
        INSERT INTO other SELECT date '2024-01-01' + n, 0 FROM generate_series(0, 19) n;
        {MART}""")
    create_mart(db, "SELECT day, sum(amount) FROM other GROUP BY 1")
    sell(db, "2024-03-01", 25)
    db.sql("SELECT late_arrival.close_period('sales_daily', '2024-03-31')")
    db.psql(
        "".join(
            f"""SELECT late_arrival.close_period('m', date '2024-02-01' + {n});
                UPDATE other SET amount = amount + 1;
                SELECT late_arrival.release('m', NULL, NULL, 'again');
                UPDATE other SET amount = amount + 1;
                SELECT late_arrival.waive('m', NULL, NULL, 'again');"""
            for n in range(50)
        )
        + """INSERT INTO other SELECT date '2020-01-01' + n, 1 FROM generate_series(1, 999) n;
             SELECT late_arrival.reconcile(); ANALYZE"""
    )
    read = dict(
        db.sql("""
            SELECT late_arrival.report('sales_daily');
            SELECT relname, seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_xact_all_tables
            WHERE schemaname = 'late_arrival_internal'""")
    )
    assert read["restatement"] == 0
    assert read["cause"] > 0
    history = "run", "cause", "chain", "baseline", "adjustment", "evidence", "alert", "held_row"
    assert {table: read[table] for table in history if read[table] >= 100} == {}


def test_works_before_the_update(released_cluster: Cluster) -> None:
    db = released_cluster.create_database("old")
    db.sql(f"{SALES} {MART}")
    sell(db, "2024-03-01", 100)
    sell(db, "2024-03-01", 20)
    db.sql("SELECT late_arrival.close_period('sales_daily', '2024-03-31', 'March')")
    sell(db, "2024-03-01", 3)
    db.sql("SELECT late_arrival.release('sales_daily', '2024-03-01', '2024-03-01', 'found')")
    sell(db, "2024-03-01", 5)
    released_cluster.restart_with_current_library()

    page = Page(db)
    assert page.rows("closes") == [["31 Mar 2024", "postgres", "March", ""]]
    assert page.tiles["Held"] == "+5 revenue, in 1 date"
    assert page.tiles["Restated, net"] == "+23 revenue, in 1 date"
    assert page.rows("decisions") == [["Released", "1 Mar 2024", "postgres", "found", "+3", "+1"]]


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
                     FROM late_arrival.restatement_impact WHERE mart = 'totals'::regclass
                     ORDER BY 1""") == [
        (date(2024, 3, 1), "revenue", 5, -2, 3),
        (date(2024, 3, 9), "revenue", 99, 0, 99),
    ]
