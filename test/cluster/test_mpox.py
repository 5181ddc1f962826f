"""New York City's 2022 mpox line list, replayed in the order in which cases were reported."""

import csv
from collections import Counter, defaultdict
from datetime import date

# Cases by days from specimen to report, as the data set's notes list them.
LAGS = {
    **{0: 57, 1: 178, 2: 460, 3: 803, 4: 798, 5: 508, 6: 242, 7: 104, 8: 68, 9: 38, 10: 15},
    **{11: 12, 12: 9, 13: 6, 17: 2, 21: 3, 68: 2},
    **dict.fromkeys([14, 15, 18, 19, 20, 22, 24, 25, 26, 27, 31, 33, 34, 41, 45, 49, 91, 252], 1),
}


def test_replay_gives_the_listed_lags_and_a_right_mart_every_day(make_cluster, data_set):
    reports = defaultdict(list)
    [path] = data_set("mpox_nyc_2022").glob("*.csv")
    with path.open(newline="") as file:
        for case in csv.DictReader(file):
            reports[case["dx_report_date"]].append(date.fromisoformat(case["dx_date"]))

    db = make_cluster(preload=False).create_database("mpox")
    db.sql("""
        CREATE TABLE cases (dx_date date, dx_report_date date);
        SELECT late_arrival.track('cases', 'dx_date', arrived_at => 'dx_report_date');
        SELECT late_arrival.create_mart(
          'curve', 'SELECT dx_date, count(*) AS n FROM cases GROUP BY 1')
    """)

    so_far = Counter()
    with db.connect() as connection:
        for reported_on, diagnosed in sorted(reports.items()):
            with connection.cursor().copy("COPY cases FROM STDIN") as copy:
                for day in diagnosed:
                    copy.write_row((day, reported_on))
            so_far.update(diagnosed)
            run = connection.execute(
                "SELECT dates, inserted + updated FROM late_arrival.reconcile()"
            )
            assert run.fetchall() == [(len(set(diagnosed)),) * 2]
            assert dict(connection.execute("TABLE curve").fetchall()) == so_far

    totals = "SELECT {}, sum(row_count) FROM late_arrival.arrival_stats GROUP BY 1"
    assert dict(db.sql(totals.format("lag_days"))) == LAGS
    assert dict(db.sql(totals.format("class"))) == {"late": 2628, "on_time": 695}
    assert db.value("SELECT count(*) FROM late_arrival.late_rows") == 2628
    assert db.value("SELECT sum((impact -> 'n')::integer) FROM late_arrival.audit") == 3323
