"""The files in monitoring/, with the real exporter and promtool."""

import json
import math
import os
import re
import socket
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from cluster import wait_until
from shop import DAILY, create_mart, sell

MONITORING = Path(__file__).resolve().parents[2] / "monitoring"


@contextmanager
def exporter(db):
    """Gives a function that scrapes it. It listens on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape():
        try:
            with direct.open(f"http://{address}/metrics", timeout=30) as response:
                return response.read().decode()
        except urllib.error.URLError:
            return None

    command = [
        "prometheus-postgres-exporter",
        f"--web.listen-address={address}",
        f"--extend.query-path={MONITORING / 'queries.yaml'}",
        "--disable-settings-metrics",
    ]
    environment = os.environ | {"DATA_SOURCE_NAME": f"{db.conninfo} sslmode=disable"}
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield lambda: wait_until(scrape, "the exporter")
        finally:
            process.terminate()


def promtool(*arguments, stdin=""):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def series_in(page):
    """Each of our series that has a value, as Prometheus writes it."""
    found = re.findall(r"(?m)^(late_arrival_\w+\{.*\}) (\S+)$", page)
    return {series: float(value) for series, value in found if not math.isnan(float(value))}


def check_firing(directory, series, expected):
    """Plays the series for two hours, and has promtool compare the alerts that then fire."""
    test = {
        "rule_files": [str(MONITORING / "rules.yaml")],
        "tests": [
            {
                "interval": "1m",
                "input_series": [
                    {"series": name, "values": f"{value:f}+0x130"} for name, value in series.items()
                ],
                "promql_expr_test": [
                    {
                        "expr": 'count by (alertname, relation) (ALERTS{alertstate="firing"})',
                        "eval_time": "2h",
                        "exp_samples": [
                            {
                                "labels": f'{{alertname="LateArrival{alert}"'
                                + (f', relation="public.{table}"}}' if table else "}"),
                                "value": 1,
                            }
                            for alert, table in expected
                        ],
                    }
                ],
            }
        ],
    }
    (directory / "test.json").write_text(json.dumps(test))
    promtool("test", "rules", str(directory / "test.json"))


def test_a_monitoring_role_exports_every_metric_and_each_rule_fires(cluster, db, tmp_path):
    monitor = db.as_user(cluster.create_role("prometheus", "IN ROLE pg_monitor"))
    db.sql("""
        CREATE TABLE sales (sold_on date, amount int);
        CREATE TABLE clicks (LIKE sales);
        CREATE TABLE origin (id int, at timestamptz);
        CREATE TABLE copied (id int PRIMARY KEY, at timestamptz);
        SELECT late_arrival.track('sales', 'sold_on', expect_every => '1 hour');
        SELECT late_arrival.track('clicks', 'sold_on');
        SELECT late_arrival.create_feed('copy', 'origin', 'copied', 'at', every => '1 s')""")
    create_mart(db)
    create_mart(db, "signed")
    create_mart(db, "fragile", DAILY.replace("sum(amount)", "sum(100 / amount)"))
    create_mart(db, "of_clicks", DAILY.replace("sales", "clicks"))
    sell(db, 1)
    db.sql(
        "SELECT late_arrival.close_period('signed', '2024-03-31'); SELECT late_arrival.reconcile()"
    )

    with exporter(monitor) as scrape:
        page = scrape()
        ours = [line for line in page.splitlines() if re.match(r"(# \w+ )?late_arrival_", line)]
        promtool("check", "metrics", stdin="\n".join(ours) + "\n")
        exported = {
            re.match(r'late_arrival_(\w+)\{.*relation="(.*?)"', series).groups(): value
            for series, value in series_in(page).items()
        }
        in_view = db.sql("SELECT name, relation FROM late_arrival.metrics")
        is_lasting = lambda key: key[0] != "running_seconds"  # noqa: E731
        assert set(filter(is_lasting, exported)) == set(filter(is_lasting, in_view))
        assert exported["late_rows_total", "public.sales"] == 1
        check_firing(tmp_path, series_in(page), [])

        sell(db, 0)
        sell(db, 5)
        db.sql("ALTER TABLE clicks DISABLE TRIGGER ALL; DROP TABLE origin")
        # A run that began just as the triggers were disabled may have succeeded. This one cannot.
        db.sql("SELECT late_arrival.touch('clicks')")
        db.wait_for(
            "SELECT count(*) FROM late_arrival.metrics WHERE value > 0 AND (name, relation) IN"
            " (('failures', 'public.fragile'), ('feed_failures', 'public.copied'),"
            " ('held_dates', 'public.signed'), ('failures', 'public.of_clicks'))",
            4,
        )
        db.wait_for("SELECT sum(revenue) FROM daily", 6)
        db.wait_for("SELECT impact FROM late_arrival.held", {"revenue": 5})
        # Two hours pass, in which tidying does not keep up.
        with db.connect() as other:
            other.execute("""
                UPDATE late_arrival_internal.last_write
                SET written_at = written_at - interval '2 h';
                UPDATE late_arrival_internal.journal
                SET first_written_at = first_written_at - interval '2 h',
                    last_written_at = last_written_at - interval '2 h';
                INSERT INTO late_arrival_internal.journal
                  (mark_id, source_id, consumer_id, row_count, first_written_at, last_written_at,
                   kind, written_by)
                SELECT -i, table_id, 0, 0, now(), now(), 'touch', ''
                FROM late_arrival_internal.known_table, generate_series(1, 100001) i
                WHERE table_name = 'signed'""")
            other.execute("BEGIN; LOCK sales")
            troubled = series_in(scrape())
    check_firing(
        tmp_path,
        troubled,
        [
            ("MartStale", "fragile"),
            ("MartStale", "of_clicks"),
            ("MartFailing", "fragile"),
            ("MartFailing", "of_clicks"),
            ("MartBroken", "of_clicks"),
            ("FeedFailing", "copied"),
            ("SourceSilent", "sales"),
            ("DifferenceHeld", "signed"),
            ("JournalLarge", "signed"),
        ],
    )


def test_the_rules_are_valid_and_notice_a_silent_exporter(tmp_path):
    promtool("check", "rules", str(MONITORING / "rules.yaml"))
    check_firing(tmp_path, {}, [("MetricsMissing", None)])
