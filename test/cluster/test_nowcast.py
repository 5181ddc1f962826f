"""nowcast and backtest on public data and on random revisions. Pass -s to see the errors."""

import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pytest

from arrivals import load, read


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(preload=False)


@dataclass
class Score:
    """Sums over a replay. A date with no estimate keeps its figure as it stands."""

    final: float = 0
    raw: float = 0
    ladder: float = 0
    error: float = 0
    dates: int = 0
    covered: int = 0

    def replay(self, db, table, measure, finals, days, oldest):
        """Compare the dates up to `oldest` days old on each of `days` with their final figures."""
        rows = db.sql(
            """SELECT business_date, n.so_far::float8, n.expected::float8, low::float8,
                      high::float8, coalesce(c.expected, n.so_far)::float8
               FROM unnest(%(days)s::date[]) as_of,
                    late_arrival.nowcast(%(table)s, as_of, %(measure)s) n
                    LEFT JOIN late_arrival.completeness(%(table)s, as_of, %(measure)s) c
                    USING (business_date)
               WHERE as_of - business_date <= %(oldest)s""",
            {"days": days, "table": table, "measure": measure, "oldest": oldest},
        )
        for day, so_far, expected, low, high, by_ladder in rows:
            final = finals[day]
            self.dates += 1
            self.final += final
            self.raw += abs(so_far - final)
            self.ladder += abs(by_ladder - final)
            self.error += abs((so_far if expected is None else expected) - final)
            self.covered += low is not None and low <= final <= high

    def check(self, name, *, dates, raw, target):
        error, coverage = self.error / self.final, self.covered / self.dates
        print(
            f"\n| {name} | {self.raw / self.final:.1%} | {self.ladder / self.final:.1%}"
            f" | {error:.1%} | {target:.1%} | {coverage:.0%} |"
        )
        assert self.dates == dates
        assert self.raw / self.final == pytest.approx(raw, abs=0.0005)
        assert error <= target
        assert 0.72 <= coverage <= 0.93


def days_from(first, last, step):
    return [first + timedelta(n) for n in range(0, (last - first).days + 1, step)]


def arrivals_in(directory):
    if directory.name == "mpox_nyc_2022":
        cases = read(directory / "mpoxdat.csv")
        rows = [(row["dx_date"], row["dx_report_date"], 1) for row in cases]
    else:
        counts = read(directory / "arrivals.csv")
        rows = [(row["business_date"], row["arrival_date"], row["count"]) for row in counts]
    return [(date.fromisoformat(day), date.fromisoformat(at), int(n)) for day, at, n in rows]


@pytest.mark.parametrize(
    ("name", "measure", "step", "ages", "unsettled_days", "raw", "target"),
    [
        ("mpox_nyc_2022", None, 1, 8, 0, 0.461, 0.24),
        ("dengue_puerto_rico", "amount", 7, 4, 70, 0.421, 0.16),
        ("covid_hospitalisations_germany", "amount", 1, 8, 40, 0.432, 0.09),
    ],
)
def test_public_arrivals(db, data_set, name, measure, step, ages, unsettled_days, raw, target):
    rows = arrivals_in(data_set(name))
    load(db, rows)
    finals = Counter()
    for day, _, count in rows:
        finals[day] += count

    days = days_from(min(finals), max(finals) - timedelta(unsettled_days), step)[21:]
    score = Score()
    score.replay(db, "facts", measure, finals, days, (ages - 1) * step)
    score.check(name, dates=len(days) * ages, raw=raw, target=target)

    tested = "SELECT bool_and(error < raw_error) FROM late_arrival.backtest('facts', %s)"
    assert db.value(f"{tested} WHERE age < 3", [measure])


def test_public_snapshots(db, data_set):
    """Each state's weekly file is applied as a snapshot, so its revisions are updates."""
    files = sorted((data_set("cdc_covid_admissions") / "snapshots").glob("*.csv"))
    db.sql("CREATE TABLE published (file text, state text, day date, amount numeric)")
    finals = defaultdict(dict)
    with db.connect() as connection, connection.cursor().copy("COPY published FROM STDIN") as copy:
        for file in files:
            for row in read(file):
                if row["location"] != "US":
                    copy.write_row((file.name, row["location"], row["date"], row["value"]))
                    finals[row["location"]][date.fromisoformat(row["date"])] = float(row["value"])

    score = Score()
    for state, final in finals.items():
        table = f"state_{state}"
        db.sql(
            f"""CREATE TABLE {table} (day date PRIMARY KEY, amount numeric, seen timestamptz);
                SELECT late_arrival.track('{table}', 'day', arrived_at => 'seen');"""
            + "".join(
                f"""CREATE OR REPLACE TEMPORARY VIEW export AS
                    SELECT day, amount FROM published
                    WHERE (file, state) = ('{file.name}', '{state}');
                    SELECT late_arrival.apply_snapshot('{table}', 'export',
                                                       taken_at => '{file.name[:10]}');"""
                for file in files
            )
        )
        # The last day of each week from the ninth on. The last four weeks have yet to settle.
        days = [week + timedelta(6) for week in sorted(final)[8:-4]]
        score.replay(db, table, "amount", final, days, 27)
    score.check("cdc_covid_admissions", dates=52 * 17 * 4, raw=0.062, target=0.066)


def forecast(db, table, as_of):
    return db.sql("SELECT * FROM late_arrival.nowcast(%s, %s, 'amount')", [table, as_of])


def shop(days):
    generator = random.Random(1)
    for day in days_from(date(2024, 1, 1), date(2024, 1, 1) + timedelta(days - 1), 1):
        for _ in range(generator.randint(20, 40)):
            lag = timedelta(int(generator.expovariate(0.4)))
            yield day, day + lag, Decimal(generator.randint(-500, 9000)) / 100


def test_nothing_after_as_of_is_used(db):
    as_of = date(2024, 3, 1)
    load(db, [row for row in shop(90) if row[1] <= as_of])
    then = forecast(db, "facts", as_of)
    assert all(low <= expected <= high for _, _, expected, low, high in then)
    assert then[-1][2] > 2 * then[-1][1]

    load(db, shop(90), "later")
    db.sql("""
        UPDATE later SET amount = amount * 3, received = '2024-03-02' WHERE received = '2024-02-28';
        UPDATE later SET amount = amount + 1, day = day - 1 WHERE day = '2024-02-29';
        DELETE FROM later WHERE day < '2024-01-10' OR amount < 0""")
    assert forecast(db, "later", as_of) == then
    assert forecast(db, "later", as_of + timedelta(1)) != forecast(
        db, "facts", as_of + timedelta(1)
    )


def test_amounts_100_times_as_large_give_100_times_the_answer(db):
    load(db, shop(90))
    load(db, [(day, at, amount * 100) for day, at, amount in shop(90)], "cents")
    for as_of in days_from(date(2024, 1, 25), date(2024, 3, 30), 13):
        units, cents = forecast(db, "facts", as_of), forecast(db, "cents", as_of)
        assert units
        assert [float(figure) for row in cents for figure in row[1:]] == pytest.approx(
            [float(figure * 100) for row in units for figure in row[1:]], rel=1e-10
        )
    backtest = "SELECT * FROM late_arrival.backtest(%s, 'amount')"
    assert db.sql(backtest, ["cents"]) == db.sql(backtest, ["facts"]) != []


@pytest.mark.parametrize("carries_arrival", [False, True])
def test_past_figures_equal_what_plain_sql_gave_then(make_cluster, carries_arrival):
    """Daily snapshots insert, revise, move, delete and bring back rows at random."""
    cluster = make_cluster({"late_arrival.sweep_interval": "1s"})
    db = cluster.create_database("test")
    seed = int(os.environ.get("LATE_ARRIVAL_SEED", "1"))
    generator = random.Random(seed)
    db.sql(f"""
        CREATE TABLE facts (id integer PRIMARY KEY, day date, amount numeric, seen timestamptz);
        CREATE TABLE export (id integer, day date, amount numeric{", seen date" * carries_arrival});
        SELECT late_arrival.track('facts', 'day', arrived_at => 'seen')""")
    first = date(2024, 1, 1)
    rows, gone, known = {0: [first, 1, first]}, {}, {}
    with db.connect() as connection:
        for today in days_from(first, first + timedelta(29), 1):
            for key in list(rows)[1:]:
                chance = generator.random()
                if chance < 0.1:
                    rows[key][1] = generator.choice([None, Decimal(generator.randint(1, 999)) / 10])
                elif chance < 0.13:
                    rows[key][0] = max(first, today - timedelta(generator.randint(0, 5)))
                elif chance < 0.17:
                    gone[key] = rows.pop(key)
            for key in [key for key in gone if generator.random() < 0.2]:
                rows[key] = gone.pop(key)
            for _ in range(6):
                day = max(first, today - timedelta(generator.randint(0, 4)))
                rows[len(rows) + len(gone)] = [day, generator.randint(1, 99), today]

            connection.execute("TRUNCATE export")
            with connection.cursor().copy("COPY export FROM STDIN") as copy:
                for key, row in rows.items():
                    copy.write_row((key, *row[: 2 + carries_arrival]))
            connection.execute(
                "SELECT late_arrival.apply_snapshot('facts', 'export', taken_at => %s,"
                " max_missing => 1)",
                [today],
            )
            if today.day % 10 == 0:
                db.wait_for("SELECT bool_and(is_folded) FROM late_arrival_internal.revision")
            known[today] = connection.execute(
                "SELECT day, count(*), coalesce(sum(amount), 0) FROM facts GROUP BY 1 ORDER BY 1"
            ).fetchall()

    restored = cluster.create_database("restored", extension=False)
    restored.psql(db.run("pg_dump"))
    for database in db, restored:
        for today, figures in known.items():
            then = """SELECT business_date, n.so_far, a.so_far
                      FROM late_arrival.completeness('facts', %(day)s) n
                      JOIN late_arrival.completeness('facts', %(day)s, 'amount') a
                      USING (business_date) WHERE n.so_far <> 0 OR a.so_far <> 0 ORDER BY 1"""
            assert database.sql(then, {"day": today}) == figures, f"seed {seed}, {today}"


def test_tidying_adds_up_the_revisions(make_cluster):
    db = make_cluster({"late_arrival.sweep_interval": "1s"}).create_database("test")
    load(db, [("2024-03-01", "2024-03-01", 10), ("2024-03-02", "2024-03-02", 20)])
    db.psql(
        "UPDATE facts SET amount = amount + 0.1 WHERE day = '2024-03-01';" * 30
        + """DELETE FROM facts WHERE day = '2024-03-02';
             INSERT INTO facts VALUES ('2024-03-02', '2024-03-02', 20);"""
    )
    # The row that was put back as it was leaves nothing.
    entries = "FROM late_arrival_internal.revision"
    db.wait_for(f"SELECT array_agg(amounts::text) FILTER (WHERE is_folded) {entries}", ["{-3.0}"])
    assert db.value(f"SELECT count(*) {entries}") == 1
    so_far = "SELECT so_far FROM late_arrival.completeness('facts', %s, 'amount') ORDER BY 1"
    assert db.sql(so_far, [date(2024, 3, 2)]) == [(10,), (20,)]
    assert db.sql(so_far, [None]) == [(13,), (20,)]

    db.sql("SET LOCAL late_arrival.backfill = on; UPDATE facts SET amount = 1")
    db.wait_for(f"SELECT count(*) {entries}", 0)
    assert db.sql(so_far, [date(2024, 3, 2)]) == [(1,), (1,)]


def test_a_reload_row_by_row_reads_each_revision_once(db):
    load(db, [("2024-03-01", "2024-03-01", n) for n in range(300)])
    read = db.value("""
        DO $$BEGIN
          FOR n IN 0..299 LOOP DELETE FROM facts WHERE amount = n; END LOOP;
          FOR n IN 0..299 LOOP INSERT INTO facts VALUES ('2024-03-01', '2024-03-01', n); END LOOP;
        END$$;
        SELECT idx_tup_fetch FROM pg_stat_xact_all_tables WHERE relname = 'revision'""")
    # The 300 entries are added up once.  Besides, a delete reads one entry and an insert two, to
    # see whether the source has any.  Adding them up for each insert would read over 90,000.
    assert 300 <= read <= 4 * 300
    assert db.value("SELECT so_far FROM late_arrival.nowcast('facts', '2024-03-01')") == 300
