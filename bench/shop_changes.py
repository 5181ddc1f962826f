"""The small writes that the everyday marts must follow."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from bench import shop
from bench.measure import Contender, timed
from bench.shop import Rows
from cluster import Connection


@dataclass(frozen=True)
class Change:
    """`batch(rows, first_id)` is a query, whose result `write` finds in the table `batch`.

    Only `write` is timed. A batch uses at most IDS_PER_BATCH ids.
    """

    description: str
    batch: Callable[[Rows, int], str]
    write: str
    writes_a_source: bool = True


IDS_PER_BATCH = 100

LATE = Change(
    "100 late rows on 3 dates",
    lambda rows, first_id: rows.sales(first_id, 100, days_ago="40 + i % 3"),
    "INSERT INTO sales TABLE batch",
)
TODAY = Change(
    "100 rows for today",
    lambda rows, first_id: rows.sales(first_id, 100, days_ago="0"),
    "INSERT INTO sales TABLE batch",
)
MOVE = Change(
    "one customer changes region",
    lambda rows, first_id: f"SELECT customer_id FROM ({rows.sales(first_id, 1, '0')}) AS s",
    f"UPDATE customers SET region = (region + 1) % {shop.REGIONS}"
    " WHERE customer_id = (TABLE batch)",
    writes_a_source=False,
)
ORDERS = Change(
    "25 new orders with 100 lines",
    lambda rows, first_id: (
        f"SELECT * FROM ({rows.orders(first_id, 25, days_ago='0')}) AS o"
        f" JOIN ({rows.lines(first_id, 25)}) AS l USING (order_id)"
    ),
    "INSERT INTO orders SELECT DISTINCT order_id, ordered_on, store_id, customer_id FROM batch;"
    " INSERT INTO lines SELECT line_id, order_id, amount FROM batch",
)


class Writer:
    """One contender's connection. All writers send the same series of batches."""

    def __init__(self, connection: Connection, rows: Rows) -> None:
        self.connection = connection
        self._rows = rows
        self._first_ids = count(shop.FIRST_NEW_ID, IDS_PER_BATCH)

    def contender(self, change: Change, bring_up_to_date: Callable[[], float]) -> Contender:
        self.connection.execute(
            "DROP TABLE IF EXISTS batch;"
            f" CREATE TEMPORARY TABLE batch AS {change.batch(self._rows, 0)} WITH NO DATA"
        )
        self.connection.execute("CHECKPOINT")

        def sample() -> float:
            batch = change.batch(self._rows, next(self._first_ids))
            self.connection.execute(f"TRUNCATE batch; INSERT INTO batch {batch}; ANALYZE batch")
            return timed(self.connection, change.write) + bring_up_to_date()

        return sample
