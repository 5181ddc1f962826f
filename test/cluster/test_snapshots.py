"""Real exports: the CDC's weekly files, and the recipes of docs/loading.md."""

import csv
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

GUIDE = (Path(__file__).resolve().parents[2] / "docs" / "loading.md").read_text()

HEADER = "ClaimID;Patient;Amount;ServiceDate\r\n"
ROWS = '1;"Müller; Zoë €";1.234,50;03.02.2024\r\n2;"";7,00;13.02.2024\r\n3;;0,10;14.02.2024\r\n'
FILES = {
    "windows.csv": (HEADER + ROWS + ";;;\r\n").encode("cp1252"),
    "bom.csv": (HEADER + '"";"";"";""\r\n' + ROWS).encode("utf-8-sig"),
    "headless.csv": ROWS.encode("utf-8-sig"),
    "titled.csv": ('Claims of "February; all; sites; EUR\r\n' + HEADER + ROWS).encode("cp1252"),
}


def blocks(language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
    return [text for kind, text in found if kind == language]


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(preload=False)


@pytest.mark.parametrize("method", ["\\copy", "CREATE FOREIGN TABLE"])
def test_each_recipe_loads_its_file(cluster, db, method):
    db.psql("".join(blocks("sql")))
    db.psql("CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw")
    statements = [text for block in blocks("") for text in block.split("\n\n")]
    for name, content in FILES.items():
        (cluster.directory / name).write_bytes(content)
        [recipe] = [text for text in statements if method in text and f"/data/{name}" in text]
        db.sql("TRUNCATE claims, claims_file")
        db.psql(recipe.replace("/data/", f"{cluster.directory}/"))
        if method != "\\copy":
            db.sql(f"INSERT INTO claims_file TABLE {name.removesuffix('.csv')}_file")
        db.sql("SELECT late_arrival.apply_snapshot('claims', 'claims_export', date_order => 'DMY')")
        assert db.sql("TABLE claims ORDER BY 1") == [
            (1, "Müller; Zoë €", Decimal("1234.50"), date(2024, 2, 3)),
            (2, "", Decimal("7.00"), date(2024, 2, 13)),
            (3, None, Decimal("0.10"), date(2024, 2, 14)),
        ], name


def apply_cdc_snapshot(db, directory, entry):
    """Load one file, check the counts that the manifest lists, and return its rows."""
    text = (directory / "snapshots" / entry["file"]).read_text()
    rows = list(csv.DictReader(text.splitlines()))
    columns = ", ".join(f"{name} text" for name in rows[0])
    with db.connect() as connection:
        connection.execute(f"CREATE TEMPORARY TABLE export ({columns})")
        with connection.cursor().copy("COPY export FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(text)
        counts = connection.execute(
            "SELECT inserted, updated, deleted, unchanged"
            " FROM late_arrival.apply_snapshot('admissions', 'export', taken_at => %s)",
            [entry["published"]],
        ).fetchall()
    added, changed = int(entry["added"] or entry["rows"]), int(entry["changed"] or 0)
    removed, total = int(entry["removed"] or 0), int(entry["rows"])
    assert counts == [(added, changed, removed, total - added - changed)], entry["file"]
    return rows


@pytest.mark.parametrize("updated_half_way", [False, True])
def test_thirty_cdc_snapshots_give_their_counts_and_can_be_read_back(
    request, data_set, updated_half_way
):
    directory = data_set("cdc_covid_admissions")
    cluster = request.getfixturevalue("released_cluster" if updated_half_way else "cluster")
    db = cluster.create_database("health")
    manifest = list(csv.DictReader((directory / "MANIFEST.csv").read_text().splitlines()))
    assert len(manifest) == 30
    db.sql("""
        CREATE TABLE admissions (
          date date, location text, state text, value numeric, PRIMARY KEY (date, location));
        SELECT late_arrival.track('admissions', 'date');
        SELECT late_arrival.create_mart(
          'weekly', 'SELECT date, location, sum(value) AS value FROM admissions GROUP BY 1, 2',
          every => NULL)
    """)

    published = {}
    for number, entry in enumerate(manifest):
        rows = apply_cdc_snapshot(db, directory, entry)
        # The sixteenth snapshot's changes are pending across the update.
        if updated_half_way and number == 15:
            version = "SELECT extversion FROM pg_extension WHERE extname = 'late_arrival'"
            assert db.value(version) == "0.1.0"
            cluster.restart_with_current_library()
            db.sql("ALTER EXTENSION late_arrival UPDATE")
        run = db.value("SELECT run_id FROM late_arrival.reconcile('weekly')")
        published[run] = sorted(
            (date.fromisoformat(row["date"]), row["location"], Decimal(row["value"]))
            for row in rows
        )

    assert len(published) == 30
    for run, figures in published.items():
        then = "SELECT * FROM late_arrival.as_of_run(NULL::weekly, %s)"
        assert sorted(db.sql(then, [run])) == figures
