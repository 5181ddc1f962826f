"""completeness and suggest_horizon on public data."""

from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import pytest

from arrivals import load, read
from cluster import Database

DataSet = Callable[[str], Path]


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


def test_mpox_horizons(db: Database, data_set: DataSet) -> None:
    cases = [
        (date.fromisoformat(row["dx_date"]), date.fromisoformat(row["dx_report_date"]), 1.0)
        for row in read(data_set("mpox_nyc_2022") / "mpoxdat.csv")
    ]
    load(db, cases)
    # The 90th and 99th percentiles that the data set's description lists.
    assert db.value("SELECT late_arrival.suggest_horizon('facts', 0.9)") == 6
    assert db.value("SELECT late_arrival.suggest_horizon('facts')") == 12
