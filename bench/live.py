"""What it costs to read a mart's present figures while changes are still pending."""

from functools import partial

from bench import shop
from bench.measure import Bench, Result, Workload, timed_query
from bench.shop_changes import LATE
from bench.shop_marts import DAILY


def daily(bench: Bench) -> Result:
    """Reading writes nothing, so the same rows are pending in every round."""
    live = f"late_arrival.live(NULL::{DAILY.name})"
    queries = {"live": f"SELECT * FROM {live}", "full query": DAILY.query()}
    with shop.tracked(bench) as db, db.connect() as connection:
        DAILY.create(db)
        db.sql(f"VACUUM ANALYZE {DAILY.name}")
        db.sql(f"INSERT INTO sales {LATE.batch(shop.rows(bench), shop.FIRST_NEW_ID)}")
        seconds = bench.race(
            {name: partial(timed_query, connection, query) for name, query in queries.items()}
        )
        DAILY.compare_with_query(db, live)
        DAILY.drop(db)
    ratio = seconds.ratio("live", "full query")
    return Result(f"the daily mart, with {LATE.description} pending", seconds, [ratio])


WORKLOADS: dict[str, Workload] = {"live-daily": daily}
