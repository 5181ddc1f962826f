"""Whether a run's cost follows the change, and not the number of partitions."""

from functools import partial

from bench.marts import WrongMartError
from bench.measure import Bench, Figure, Result, Workload, timed
from cluster import Database

PARTITIONS = {"many": 2400, "few": 30}
ROWS_PER_PARTITION = 100
FIRST_DAY = "date '2016-01-01'"
LOCKS = "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()"


def one_row(bench: Bench) -> list[Result]:
    with bench.own_database() as db:
        return _one_row(bench, db)


def _one_row(bench: Bench, db: Database) -> list[Result]:
    query = "SELECT day, sum(amount) AS revenue FROM {}_parts GROUP BY 1"
    for name, count in PARTITIONS.items():
        db.sql(f"CREATE TABLE {name}_parts (day date, amount int) PARTITION BY RANGE (day)")
        db.sql(f"""
            DO $$ BEGIN FOR i IN 0..{count - 1} LOOP
              EXECUTE format('CREATE TABLE {name}_%s PARTITION OF {name}_parts'
                             ' FOR VALUES FROM (%L) TO (%L)',
                             i, {FIRST_DAY} + i, {FIRST_DAY} + i + 1);
              COMMIT;
            END LOOP; END $$""")
        db.sql(f"""
            INSERT INTO {name}_parts SELECT {FIRST_DAY} + i % {count}, 1
            FROM generate_series(1, {count * ROWS_PER_PARTITION}) i""")
        db.sql(f"SELECT late_arrival.track('{name}_parts', 'day')")
        db.sql(
            "SELECT late_arrival.create_mart(%s, %s, every => NULL)",
            [f"{name}_daily", query.format(name)],
        )
    db.sql("VACUUM ANALYZE")

    locks = {}
    with db.connect() as kept:

        def sample(name: str, *, reconnects: bool) -> float:
            kept.execute(f"INSERT INTO {name}_parts VALUES ({FIRST_DAY} + 4, 1)")
            with db.connect() as new:
                connection = new if reconnects else kept
                connection.execute("BEGIN")
                seconds = timed(connection, f"SELECT late_arrival.reconcile('{name}_daily')")
                [(locks[name],)] = connection.execute(LOCKS)
                return seconds + timed(connection, "COMMIT")

        results = []
        for reconnects in (False, True):
            seconds = bench.race(
                {name: partial(sample, name, reconnects=reconnects) for name in PARTITIONS}
            )
            results.append(
                Result(
                    f"a one-row run with {PARTITIONS['many']:,} partitions against"
                    f" {PARTITIONS['few']}"
                    + (", as the first statement of a connection" if reconnects else ""),
                    seconds,
                    [
                        seconds.ratio("many", "few", None if reconnects else 2),
                        Figure("locks, many / few", locks["many"] / locks["few"], 2),
                    ],
                    [f"locks: {locks['many']} against {locks['few']}"],
                )
            )

    for name in PARTITIONS:
        mart, fresh = f"TABLE {name}_daily", query.format(name)
        if db.sql(f"({mart} EXCEPT {fresh}) UNION ALL ({fresh} EXCEPT {mart})"):
            raise WrongMartError(f"{name}_daily differs from its query")
    return results


WORKLOADS: dict[str, Workload] = {"growth-partitions": one_row}
