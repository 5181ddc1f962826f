"""A table that is rebuilt and swapped in: comparing it with the old one, against recomputing."""

from dataclasses import dataclass
from functools import partial

from bench import shop
from bench.measure import Bench, Result, Workload, timed
from bench.shop_marts import DAILY, REGION, WIDE, ShopMart


@dataclass(frozen=True)
class Rebuild:
    description: str
    mart: ShopMart
    table: str
    # The new table's rows, from the old one's.
    query: str
    index: str


CUSTOMERS = "SELECT customer_id, region + (customer_id = 7)::int AS region FROM customers"
SALES = """SELECT sale_id, sold_on, store_id, customer_id,
                  (amount + (sale_id % 20000 = 0)::int)::numeric(12, 2) AS amount FROM sales"""


def race_rebuild(rebuild: Rebuild, bench: Bench) -> Result:
    table, mart = rebuild.table, rebuild.mart
    per_day = bench.scaled(shop.SALES_PER_DAY)
    sales = shop.rows(bench).sales(0, shop.DAYS * per_day, f"{shop.DAYS - 1} - i / {per_day}")
    with bench.own_database() as db:
        shop.create_lookups(bench, db)
        db.sql(f"""
            CREATE TABLE sales AS {sales}; CREATE INDEX ON sales (customer_id);
            SELECT late_arrival.track('sales', 'sold_on')""")
        db.sql("VACUUM ANALYZE")
        mart.create(db)

        def compared() -> float:
            db.sql(
                f"CREATE TABLE fresh AS {rebuild.query}; CREATE INDEX ON fresh ({rebuild.index})"
            )
            db.sql("VACUUM ANALYZE fresh")
            db.sql("CHECKPOINT")
            with db.connect() as connection:
                swap = f"ALTER TABLE {table} RENAME TO old; ALTER TABLE fresh RENAME TO {table}"
                return timed(connection, swap, "DROP TABLE old CASCADE", mart.reconcile)

        def recomputed() -> float:
            with db.connect() as connection:
                return timed(connection, f"SELECT late_arrival.touch('{table}')", mart.reconcile)

        seconds = bench.race({"compared": compared, "recomputed": recomputed})
        compared()
        mart.verify(db)
    description = f"{rebuild.description}, under the {mart.label} mart"
    return Result(description, seconds, [seconds.ratio("compared", "recomputed")])


CHANGED = "sales with one changed row a day"
WORKLOADS: dict[str, Workload] = {
    name: partial(race_rebuild, rebuild)
    for name, rebuild in {
        "rebuilt-dimension": Rebuild(
            "customers of whom one has moved", REGION, "customers", CUSTOMERS, "customer_id"
        ),
        "rebuilt-facts": Rebuild(CHANGED, DAILY, "sales", SALES, "sold_on"),
        "rebuilt-facts-wide": Rebuild(CHANGED, WIDE, "sales", SALES, "sold_on"),
        "rebuilt-facts-shuffled": Rebuild(
            f"{CHANGED}, in another order", DAILY, "sales", f"{SALES} ORDER BY random()", "sold_on"
        ),
    }.items()
}
