"""What a forecast costs on three years of history, and what keeping revisions costs a writer."""

from functools import partial

from bench.measure import Bench, Figure, Result, Workload, timed, timed_query
from cluster import Connection

DAYS = 1096
ROWS_PER_DAY = 1000
REVISED_ROWS = 200_000

# The days from a row's date to its arrival.
DELAYS = {
    "a mean delay of 3 days": "floor(-3.5 * ln(1 - random()))",
    "a mean delay of 60 days": "floor(-60.5 * ln(1 - random()))",
}
SUMS = "SELECT sold_on, received_on, sum(amount)::float8 FROM sales GROUP BY 1, 2"


def _fill(connection: Connection, rows: int, delay: str) -> None:
    connection.execute(f"""
        DROP TABLE IF EXISTS sales;
        CREATE TABLE sales AS
        SELECT i AS id, day AS sold_on, day + ({delay})::integer AS received_on, i % 100 AS store,
               (random() * 100)::numeric(12, 2) AS amount
        FROM generate_series(1, {rows}) i,
             LATERAL (SELECT current_date - 1 - i % {DAYS}) AS d (day);
        DELETE FROM sales WHERE received_on >= current_date;
        SELECT late_arrival.track('sales', 'sold_on', arrived_at => 'received_on')""")
    connection.execute("VACUUM ANALYZE sales")


def forecast(bench: Bench) -> list[Result]:
    rows = bench.scaled(ROWS_PER_DAY) * DAYS
    queries = {
        "nowcast": "SELECT * FROM late_arrival.nowcast('sales', measure => 'amount')",
        "backtest": "SELECT * FROM late_arrival.backtest('sales', 'amount')",
        "summing": SUMS,
    }
    results = []
    for name, delay in DELAYS.items():
        with bench.own_database() as db, db.connect() as connection:
            connection.execute("SET max_parallel_workers_per_gather = 0")
            _fill(connection, rows, delay)
            seconds = bench.race(
                {what: partial(timed_query, connection, query) for what, query in queries.items()}
            )
        figures = [
            Figure(f"seconds of {what} beyond summing", seconds[what] - seconds["summing"], 1)
            for what in ("nowcast", "backtest")
        ]
        figures += [seconds.ratio(what, "summing") for what in ("nowcast", "backtest")]
        results.append(Result(f"{rows:,} rows on {DAYS:,} days, with {name}", seconds, figures))
    return results


def _write_and_roll_back(connection: Connection, statement: str, backfill: str) -> float:
    connection.execute(f"BEGIN; SET LOCAL late_arrival.backfill = {backfill}")
    seconds = timed(connection, statement)
    connection.execute("ROLLBACK")
    connection.execute("VACUUM")
    return seconds


def revisions(bench: Bench) -> list[Result]:
    """A backfill does all that another write does, except that it records no revisions."""
    rows = bench.scaled(REVISED_ROWS)
    results = []
    with bench.own_database() as db, db.connect() as connection:
        _fill(connection, rows, "i % 3")
        for statement in "UPDATE sales SET amount = amount + 1", "DELETE FROM sales":
            write = partial(_write_and_roll_back, connection, statement)
            seconds = bench.race(
                {"with revisions": partial(write, "off"), "without": partial(write, "on")}
            )
            figures = [seconds.ratio("with revisions", "without")]
            results.append(Result(f"{statement}, on {rows:,} old rows", seconds, figures))
    return results


WORKLOADS: dict[str, Workload] = {"forecast": forecast, "revisions": revisions}
