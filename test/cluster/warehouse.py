"""The database of the randomised test: sources, a mix of marts, and what must hold of them."""

from dataclasses import dataclass
from datetime import date

import oracle
from cluster import Cluster, Connection

ZONE = "America/New_York"
FIRST_DAY = date(2024, 1, 1)
DAYS = 150
STORES = 4
PARTITIONS = ("sales_jan", "sales_feb", "sales_spring", "sales_other")

# The ledger's triggers count each write in the writer's own transaction, by the documented rules.
SCHEMA = f"""
CREATE TABLE stores (store_id int PRIMARY KEY, region text);
INSERT INTO stores SELECT i, 'region ' || i % 2 FROM generate_series(1, {STORES}) i;

CREATE TABLE sales (id int, sold_on date, arrived_on date, store_id int, amount int,
                    UNIQUE (id, sold_on)) PARTITION BY RANGE (sold_on);
CREATE TABLE sales_jan PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE sales_feb PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE sales_spring PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-05-01');
CREATE TABLE sales_other PARTITION OF sales DEFAULT;

CREATE TABLE tickets (ticket_id int PRIMARY KEY);
CREATE TABLE refunds (id int PRIMARY KEY, ticket_id int REFERENCES tickets ON DELETE CASCADE,
                      refunded_at timestamptz, arrived_on date, amount int);

CREATE TABLE ledger (source text, business_date date, class text);
CREATE FUNCTION keep_ledger() RETURNS trigger LANGUAGE plpgsql SET timezone = '{ZONE}' AS $$
DECLARE
  fact jsonb := CASE TG_OP WHEN 'DELETE' THEN to_jsonb(OLD) ELSE to_jsonb(NEW) END;
  day date := (fact ->> TG_ARGV[1])::timestamptz::date;
BEGIN
  INSERT INTO ledger VALUES (TG_ARGV[0], day, CASE
    WHEN TG_OP = 'UPDATE' THEN 'updated'
    WHEN TG_OP = 'DELETE' THEN 'deleted'
    WHEN current_setting('late_arrival.backfill', true) = 'on' THEN 'backfill'
    WHEN day IS NULL THEN 'undated'
    WHEN (fact ->> 'arrived_on')::date - day > 2 THEN 'late'
    ELSE 'on_time' END);
  RETURN NULL;
END $$;
CREATE TRIGGER ledger AFTER INSERT OR UPDATE OR DELETE ON sales
FOR EACH ROW EXECUTE FUNCTION keep_ledger('sales', 'sold_on');
CREATE TRIGGER ledger AFTER INSERT OR UPDATE OR DELETE ON refunds
FOR EACH ROW EXECUTE FUNCTION keep_ledger('refunds', 'refunded_at');
ALTER TABLE sales ENABLE ALWAYS TRIGGER ledger;
ALTER TABLE refunds ENABLE ALWAYS TRIGGER ledger;

-- What a mart held just after a run.
CREATE TABLE copies (mart text, run_id bigint, contents jsonb[]);

SELECT late_arrival.track('sales', 'sold_on', 'arrived_on', time_zone => '{ZONE}');
SELECT late_arrival.track('refunds', 'refunded_at', 'arrived_on', time_zone => '{ZONE}');

INSERT INTO sales SELECT i, d, d + i % 5, 1 + i % {STORES}, i
FROM generate_series(1, 200) i, LATERAL (SELECT date '{FIRST_DAY}' + i * 7 % {DAYS}) day (d);
"""


@dataclass(frozen=True)
class Mart:
    name: str
    query: str
    # None leaves it to the reconcilers.
    every: str | None = "10 ms"
    grain: list[str] | None = None
    # For a mart over marts: the same figures, straight from the sources.
    from_sources: str | None = None
    # Whether its periods get closed, so that it equals its query only with what is held.
    is_signed: bool = False

    def differences(self, connection: Connection) -> list[tuple[str, str]]:
        rows = oracle.with_held(self.name) if self.is_signed else f"TABLE {self.name}"
        return oracle.difference(connection, self.from_sources or self.query, rows)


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
SIGNED = Mart(
    "signed",
    "SELECT sold_on, store_id, sum(amount) AS revenue FROM sales GROUP BY 1, 2",
    is_signed=True,
)


class Warehouse:
    def __init__(self, cluster: Cluster, marts: tuple[Mart, ...] = MARTS) -> None:
        self.cluster = cluster
        self.marts = marts
        self.methods_compared: list[str] = []
        self.db = cluster.create_database("warehouse")
        self.db.sql(SCHEMA)
        self._first_fills: dict[str, list[oracle.Row]] = {}
        with self.connect() as connection:
            for mart in marts:
                connection.execute(
                    "SELECT late_arrival.create_mart(%s, %s, grain => %s, every => %s)",
                    [mart.name, mart.query, mart.grain, mart.every],
                )
                self._first_fills[mart.name] = oracle.rows_of(connection, f"TABLE {mart.name}")

    def connect(self) -> Connection:
        """A connection in which the marts' queries mean what they mean to the extension."""
        connection = self.db.connect()
        connection.execute(f"SET timezone = '{ZONE}'")
        return connection

    def settle(self) -> None:
        """Once writing has stopped: wait for the worker's marts, then run the others."""
        self.db.wait_for(
            "SELECT count(*) FROM late_arrival.marts WHERE every IS NOT NULL AND pending_dates > 0",
            0,
        )
        for mart in self.marts:
            if mart.every is None:
                self.db.sql("SELECT late_arrival.reconcile(%s)", [mart.name])

    def check(self) -> None:
        """Assert all that must hold once the marts have settled."""
        with self.connect() as connection:
            for mart in self.marts:
                wrong = mart.differences(connection)
                assert not wrong, f"{mart.name} differs from its query: {wrong}"
                published = oracle.canonical(oracle.rows_of(connection, f"TABLE {mart.name}"))
                replayed = oracle.replay_audit(connection, mart.name, self._first_fills[mart.name])
                assert replayed == published, f"the audit does not reproduce {mart.name}"
                oracle.check_closes(connection, mart.name)
                oracle.check_copies(connection, mart.name)

            wrong = oracle.difference(
                connection,
                "SELECT source, business_date, class, count(*) FROM ledger GROUP BY 1, 2, 3",
                """SELECT source::text, business_date, class, sum(row_count)
                   FROM late_arrival.arrival_stats GROUP BY 1, 2, 3""",
            )
            assert not wrong, f"the class counts differ from the ledger: {wrong}"
        assert self.db.sql("SELECT DISTINCT state, pending_dates FROM late_arrival.marts") == [
            ("ok", 0)
        ]
        alerted = set(self.db.sql("SELECT kind, relation::text FROM late_arrival.alerts"))
        assert alerted <= {("held", mart.name) for mart in self.marts if mart.is_signed}
        assert not self.db.sql("""
            SELECT mart, business_date FROM late_arrival.held
            EXCEPT SELECT relation, business_date FROM late_arrival.alerts""")
