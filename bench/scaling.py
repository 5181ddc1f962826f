"""What ten times the history, the batch, the mart or the tracked tables does to a run."""

from dataclasses import replace
from functools import partial

from bench import batches, sales
from bench.batches import SHORT_HISTORY, Shape
from bench.late_batches import ADDITIVE, MEASURES, SHAPES
from bench.measure import Bench, Race, Result, Workload, timed

SMALL = replace(SHAPES["trickle"], history=SHORT_HISTORY)
LINEAR = 12.0


def _result(description: str, seconds: Race, target: float) -> Result:
    return Result(description, seconds, [seconds.ratio("ten times", "once", target)])


def grown(
    bench: Bench, *, small: Shape, large: Shape, what: str, measure: str, target: float
) -> Result:
    with (
        batches.extension(bench, small, measure, "once") as once,
        batches.extension(bench, large, measure) as ten_times,
    ):
        seconds = bench.race({"ten times": ten_times, "once": once})
    return _result(f"{small}, {measure}; ten times the {what}", seconds, target)


def tables(bench: Bench) -> Result:
    """Each table has a mart and gets one late row. The two sets are in two databases."""
    late_row = sales.rows(1, 1, days_ago="7", lag="7")
    marts = {
        "once": [sales.Mart(f"sales_{i}") for i in range(20)],
        "ten times": [sales.Mart(f"sales_{i}") for i in range(200)],
    }
    databases = {size: replace(bench.db, name=f"of_{len(each)}") for size, each in marts.items()}
    for size, db in databases.items():
        bench.db.sql(f"CREATE DATABASE {db.name}")
        db.sql("CREATE EXTENSION late_arrival")
        for mart in marts[size]:
            db.sql(f"CREATE TABLE {mart.source} ({sales.COLUMNS})")
            sales.track(db, mart.source)
            mart.create(db)
        db.sql("ANALYZE")

    with databases["once"].connect() as once, databases["ten times"].connect() as ten_times:
        seconds = bench.race(
            {
                size: partial(
                    timed,
                    connection,
                    *(f"INSERT INTO {mart.source} {late_row}" for mart in marts[size]),
                    "SELECT FROM late_arrival.reconcile()",
                )
                for size, connection in (("ten times", ten_times), ("once", once))
            }
        )
    for size, db in databases.items():
        marts[size][-1].verify(db)
        bench.db.sql(f"DROP DATABASE {db.name}")
    return _result("a late row for each of 20 tables; ten times the tables", seconds, LINEAR)


_linear = partial(grown, small=SMALL, measure=ADDITIVE, target=LINEAR)

WORKLOADS: dict[str, Workload] = {
    f"history-{kind}-{name}": partial(
        grown,
        small=replace(shape, history=SHORT_HISTORY),
        large=shape,
        what="history",
        measure=measure,
        target=1.2,
    )
    for kind, measure in MEASURES.items()
    for name, shape in SHAPES.items()
    # A batch that reaches back before the short history would not be the same work there.
    if sales.LATE_AFTER + shape.dates < SHORT_HISTORY
} | {
    "scaling-batch": partial(_linear, large=replace(SMALL, rows=10 * SMALL.rows), what="batch"),
    "scaling-mart": partial(_linear, large=replace(SMALL, stores=10 * SMALL.stores), what="mart"),
    "scaling-tables": tables,
}
