"""The marts of the randomised test: one for each way in which a run can work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mart:
    name: str
    query: str
    # With None, only the test's own calls of reconcile run the mart.
    every: str | None = "10 ms"
    grain: list[str] | None = None
    # For a mart over marts: the same figures, straight from the sources.
    from_sources: str | None = None
    # Whether it is left alone until the writing stops, while the others run.
    lags: bool = False
    # Whether it has control totals, and its periods get closed.
    is_signed: bool = False


MONTH = "date_trunc('month', sold_on::timestamp)::date"
MARTS = (
    Mart(
        "daily",
        "SELECT sold_on, store_id, sum(amount) AS revenue, count(*) AS n FROM sales GROUP BY 1, 2",
    ),
    Mart(
        "monthly",
        f"SELECT {MONTH} AS month, sum(revenue) AS revenue FROM daily GROUP BY 1",
        from_sources=f"SELECT {MONTH}, sum(amount) FROM sales GROUP BY 1",
    ),
    Mart(
        "weekly",
        """SELECT date_trunc('week', sold_on::timestamp)::date AS week, max(amount) AS largest,
                  count(DISTINCT store_id) FILTER (WHERE amount > 50) AS stores
           FROM sales GROUP BY 1 HAVING count(*) > 3""",
        every=None,
    ),
    Mart(
        "prices",
        """SELECT sold_on, round(avg(amount), 2) AS mean, min(amount) AS least,
                  sum(CASE WHEN amount % 13 = 0 THEN 'NaN' ELSE amount * 0.25 END) AS tax,
                  sum(amount) FILTER (WHERE store_id = 1) AS first_store
           FROM sales WHERE id % 7 <> 0 GROUP BY 1""",
        every=None,
    ),
    Mart(
        "by_region",
        """SELECT sold_on, region, sum(amount) AS revenue
           FROM sales LEFT JOIN stores USING (store_id) GROUP BY 1, 2""",
    ),
    Mart(
        "running",
        """SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on) AS to_date
           FROM sales GROUP BY 1""",
        every="500 ms",
    ),
    Mart(
        "net",
        """SELECT day, sum(amount) AS net
           FROM (SELECT sold_on AS day, amount FROM sales
                 UNION ALL SELECT refunded_at::date, -amount FROM refunds) movements GROUP BY 1""",
    ),
    Mart(
        "hourly_refunds",
        "SELECT date_trunc('hour', refunded_at) AS hour, count(*) AS n FROM refunds GROUP BY 1",
    ),
    Mart(
        "large_refunds",
        "SELECT id, refunded_at::date AS day, amount FROM refunds WHERE amount > 50",
        every=None,
        grain=["day", "id"],
    ),
    Mart(
        "best_days",
        """SELECT sold_on, sum(amount) AS revenue FROM sales
           GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5""",
    ),
)
# A run reports its shortcuts only to its caller, so few of these marts are left to the worker.
SPELLINGS = (
    Mart(
        "lifetime",
        """SELECT count(*) AS n, sum(price) AS takings, variance(amount) AS spread,
                  bool_and(amount > 0) AS all_paid FROM sales""",
    ),
    Mart(
        "by_channel",
        """SELECT channel, tags, stddev(price) AS spread, bool_or(amount > 95) AS has_large,
                  max(amount) AS largest FROM sales GROUP BY 1, 2""",
        every=None,
    ),
    Mart(
        "cubed",
        f"""SELECT {MONTH} AS month, channel, store_id, GROUPING(channel, store_id) AS level,
                   avg(amount) AS mean FROM sales GROUP BY 1, CUBE (channel, store_id)""",
        every=None,
    ),
    Mart(
        "shares",
        """SELECT sold_on, channel, sum(weight) AS weight,
                  sum(amount) / nullif(sum(sum(amount)) OVER (PARTITION BY sold_on), 0) AS share
           FROM sales GROUP BY 1, 2""",
        every=None,
    ),
    Mart(
        "by_family",
        """SELECT sold_on, family, sum(amount) AS revenue
           FROM sales JOIN products USING (sku) GROUP BY 1, 2""",
        every=None,
    ),
    Mart(
        "both_sides",
        """SELECT 'sale' AS side, sold_on AS day, sum(amount) AS total FROM sales GROUP BY 2
           UNION ALL SELECT 'refund', refunded_at::date, sum(amount) FROM refunds GROUP BY 2""",
        every=None,
    ),
    Mart("open_stores", "SELECT DISTINCT sold_on, store_id FROM sales", every=None),
    Mart(
        "notes",
        "SELECT sold_on, id, md5(note) AS digest FROM sales WHERE note IS NOT NULL",
        grain=["sold_on", "id"],
    ),
    Mart(
        "grand_total",
        "SELECT sum(revenue) AS revenue, count(*) AS months FROM monthly",
        every=None,
        from_sources=f"""SELECT sum(revenue), count(*)
                         FROM (SELECT sum(amount) AS revenue FROM sales GROUP BY {MONTH}) m""",
    ),
    Mart(
        "laggard",
        "SELECT store_id, count(*) AS n, avg(amount) AS mean FROM sales GROUP BY 1",
        every=None,
        lags=True,
    ),
)
SIGNED = Mart(
    "signed",
    "SELECT sold_on, store_id, sum(amount) AS revenue FROM sales GROUP BY 1, 2",
    every="500 ms",
    is_signed=True,
)
# The only query that a row can make fail. It divides by zero on a refund of -1, which a writer
# inserts and corrects in one transaction, so only a delta ever sees that amount.
FRAGILE = Mart(
    "fragile",
    "SELECT refunded_at::date AS day, sum(1000 / (amount + 1)) AS score FROM refunds GROUP BY 1",
    every=None,
)
# Tidying does not condense the marks that a run in progress is about to apply. The marts of "sales"
# run all the time, so condensing is tested on a source of its own.
CLICKS = (
    Mart("click_count", "SELECT count(*) AS n FROM clicks", every=None),
    Mart(
        "daily_clicks",
        "SELECT clicked_on, page, sum(amount) AS total FROM clicks GROUP BY 1, 2",
        every=None,
        lags=True,
    ),
    Mart(
        "page_clicks",
        "SELECT page, count(*) AS n, sum(amount) AS total FROM clicks GROUP BY 1",
        every=None,
        lags=True,
    ),
)
ALL_MARTS = (*MARTS, *SPELLINGS, SIGNED, FRAGILE, *CLICKS)
