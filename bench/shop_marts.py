"""The seven everyday marts. Each has a sum and a count, and they differ in how they group."""

from dataclasses import dataclass

from bench.marts import AnyMart


@dataclass(frozen=True)
class ShopMart(AnyMart):
    """`keys` are the select list's grouping columns. `bucket` can stand for the first of them."""

    label: str
    keys: tuple[str, ...]
    tables: str = "sales"
    bucket: str | None = None
    measures: str = "sum(amount) AS revenue, count(*) AS n"

    @property
    def name(self) -> str:
        return f"{self.label}_mart"

    def query(self) -> str:
        return self._grouped_by(*self.keys)

    def bucketed_query(self) -> str | None:
        return self._grouped_by(self.bucket, *self.keys[1:]) if self.bucket else None

    def _grouped_by(self, *keys: str) -> str:
        positions = ", ".join(str(i + 1) for i in range(len(keys)))
        return f"SELECT {', '.join(keys)}, {self.measures} FROM {self.tables} GROUP BY {positions}"


_DAY = "time_bucket('1 day', sold_on) AS sold_on"

DAILY = ShopMart("daily", ("sold_on", "store_id"), bucket=_DAY)
WIDE = ShopMart("wide", ("sold_on", "customer_id"), bucket=_DAY)
MONTHLY = ShopMart(
    "monthly",
    # Without the cast to timestamp the function is not immutable, and pg_ivm refuses it.
    ("date_trunc('month', sold_on::timestamp)::date AS sold_in", "store_id"),
    bucket="time_bucket('1 month', sold_on) AS sold_in",
)
FISCAL = ShopMart(
    "fiscal", ("c.period_start", "s.store_id"), "sales s JOIN calendar c ON c.day = s.sold_on"
)
LIFETIME = ShopMart(
    "lifetime", ("customer_id",), measures=f"{DAILY.measures}, max(sold_on) AS last_sold_on"
)
REGION = ShopMart(
    "region",
    ("s.sold_on", "c.region"),
    "sales s JOIN customers c ON c.customer_id = s.customer_id",
    bucket=_DAY,
)
LINES = ShopMart(
    "lines",
    ("o.ordered_on", "o.store_id"),
    "orders o JOIN lines l ON l.order_id = o.order_id",
    bucket="time_bucket('1 day', ordered_on) AS ordered_on",
)

OF_SALES = [DAILY, WIDE, MONTHLY, FISCAL, LIFETIME, REGION]
