"""What a long audit costs: to another mart's queries, and to reading the mart's own past."""

from functools import partial

from bench.measure import Bench, Figure, Result, Workload, timed, timed_query
from cluster import Connection, Database

MART_ROWS = 10_000
RUNS = 100

QUERIES = {
    "report": "SELECT late_arrival.report('small')",
    "restatement_impact": "SELECT * FROM late_arrival.restatement_impact"
    " WHERE mart::text = 'small'",
}


def _set_up(db: Database, rows: int, runs: int) -> None:
    """Each run restates every row of the large mart. The small one has one restatement."""
    db.sql(f"""
        CREATE TABLE sales AS
        SELECT date '2024-01-01' + i % 100 AS day, i / 100 AS store, 1::numeric(12, 2) AS amount
        FROM generate_series(0, {rows - 1}) AS i;
        CREATE TABLE gifts AS SELECT * FROM sales LIMIT 1;
        SELECT late_arrival.track('sales', 'day'), late_arrival.track('gifts', 'day');
        SELECT late_arrival.create_mart('large', every => NULL, query =>
          'SELECT day, store, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1, 2');
        SELECT late_arrival.create_mart('small', every => NULL, query =>
          'SELECT day, sum(amount) AS revenue FROM gifts GROUP BY 1');
        SELECT late_arrival.close_period('large', '2023-12-31');
        UPDATE gifts SET amount = 2;
        SELECT late_arrival.reconcile()""")
    for _ in range(runs):
        db.sql("UPDATE sales SET amount = amount + 1; SELECT late_arrival.reconcile()")
    db.sql("VACUUM ANALYZE")


def _read_past_states(connection: Connection) -> float:
    """The mean over the last four runs, which are at every distance from a baseline."""
    runs = connection.execute("""
        SELECT run_id FROM late_arrival.runs WHERE mart = 'large'::regclass
        ORDER BY 1 DESC LIMIT 4""").fetchall()
    query = "SELECT * FROM late_arrival.as_of_run(NULL::large, {})"
    return sum(timed_query(connection, query.format(run)) for (run,) in runs) / len(runs)


def long_audit(bench: Bench) -> list[Result]:
    rows = bench.scaled(MART_ROWS)
    with bench.own_database() as long, bench.own_database("own_too") as short:
        _set_up(long, rows, RUNS)
        _set_up(short, rows, 4)
        with long.connect() as to_long, short.connect() as to_short:
            sides = {"long audit": to_long, "short audit": to_short}
            races = {
                f"{name} of a small mart": bench.race(
                    {side: partial(timed, each, query) for side, each in sides.items()}
                )
                for name, query in QUERIES.items()
            }
            races["as_of_run of the large mart"] = bench.race(
                {side: partial(_read_past_states, each) for side, each in sides.items()}
            )
        size = "SELECT pg_total_relation_size('late_arrival_internal.{}')"
        audit_bytes = long.value(size.format("restatement"))
        baseline_bytes = long.value(size.format("baseline"))
        audit_rows = long.value("SELECT count(*) FROM late_arrival_internal.restatement")
    results = [
        Result(
            f"{what}, with {rows * RUNS:,} audit rows against {rows * 4:,}",
            seconds,
            [seconds.ratio("long audit", "short audit", 1.5)],
        )
        for what, seconds in races.items()
    ]
    results[-1].figures.extend(
        [
            Figure("bytes for each audit row, with its indexes", audit_bytes / audit_rows),
            Figure("size of the baselines / that of the audit rows", baseline_bytes / audit_bytes),
        ]
    )
    return results


WORKLOADS: dict[str, Workload] = {"long-audit": long_audit}
