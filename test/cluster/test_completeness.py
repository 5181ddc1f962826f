"""completeness and suggest_horizon on public data. Pass -s to see the measured errors."""

import csv
from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import pytest

from cluster import Database

DataSet = Callable[[str], Path]


def read(file: Path) -> list[dict[str, str]]:
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def load(db: Database, rows: list[tuple[date, date, float]]) -> None:
    db.sql("""
        CREATE TABLE facts (day date, received date, amount numeric);
        SELECT late_arrival.track('facts', 'day', arrived_at => 'received')""")
    with db.connect() as connection, connection.cursor().copy("COPY facts FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


@pytest.mark.parametrize("triangle", ["raa", "genins"])
def test_published_reserves(db: Database, data_set: DataSet, triangle: str) -> None:
    directory = data_set("triangles")
    cumulative = {
        (int(row["origin"]), int(row["development"])): float(row["values"])
        for row in read(directory / f"{triangle}.csv")
    }
    published = {
        row["origin"]: float(row["reserve"])
        for row in read(directory / "published_reserves.csv")
        if row["triangle"] == triangle
    }

    def day(year: int) -> date:
        return date(2000, 1, 1) + timedelta(year)

    load(
        db,
        [
            (day(origin), day(year), value - cumulative.get((origin, year - 1), 0))
            for (origin, year), value in cumulative.items()
        ],
    )
    reserves = dict(
        db.sql(
            "SELECT business_date, (expected - so_far)::float8"
            " FROM late_arrival.completeness('facts', %s, 'amount')",
            [day(max(year for _, year in cumulative))],
        )
    )

    assert sum(reserves.values()) == pytest.approx(published.pop("total"), abs=0.005)
    by_origin = {day(int(origin)): reserve for origin, reserve in published.items()}
    assert reserves == pytest.approx(by_origin, abs=0.5)


def test_mpox_estimates_beat_the_counts_as_they_stand(db: Database, data_set: DataSet) -> None:
    cases = [
        (date.fromisoformat(row["dx_date"]), date.fromisoformat(row["dx_report_date"]), 1.0)
        for row in read(data_set("mpox_nyc_2022") / "mpoxdat.csv")
    ]
    load(db, cases)
    final = Counter(day for day, _, _ in cases)
    ages = range(8)
    truth, standing, estimated = ([0.0 for _ in ages] for _ in range(3))

    # Replay each day from three weeks in. A date with no estimate keeps its count as it stands.
    with db.connect() as connection:
        for offset in range(21, (max(final) - min(final)).days + 1):
            as_of = min(final) + timedelta(offset)
            rows = connection.execute(
                "SELECT business_date, so_far::float8, coalesce(expected, so_far)::float8"
                " FROM late_arrival.completeness('facts', %s)",
                [as_of],
            )
            seen = {day: (so_far, expected) for day, so_far, expected in rows}
            for age in ages:
                day = as_of - timedelta(age)
                so_far, expected = seen.get(day, (0, 0))
                truth[age] += final[day]
                standing[age] += abs(so_far - final[day])
                estimated[age] += abs(expected - final[day])

    print("\n| age in days | counts as they stand | `completeness` |\n|---|---|---|")
    for age in ages:
        print(f"| {age} | {standing[age] / truth[age]:.1%} | {estimated[age] / truth[age]:.1%} |")
    print(f"| 0 to 7 | {sum(standing) / sum(truth):.1%} | {sum(estimated) / sum(truth):.1%} |")

    assert all(estimated[age] < standing[age] for age in range(2, 6))
    # The 90th and 99th percentiles that the data set's description lists.
    assert db.value("SELECT late_arrival.suggest_horizon('facts', 0.9)") == 6
    assert db.value("SELECT late_arrival.suggest_horizon('facts')") == 12
