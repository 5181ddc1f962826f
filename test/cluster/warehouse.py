"""The database of the randomised test: its sources, and what must hold of its marts."""

from collections import Counter
from datetime import date

import oracle
from cluster import Cluster, Connection, wait_until
from tally import Tally
from warehouse_marts import MARTS, Mart

ZONE = "America/New_York"
FIRST_DAY = date(2024, 1, 1)
DAYS = 150
STORES = 4
SKUS = 8
PARTITIONS = ("sales_jan", "sales_feb", "sales_spring", "sales_other")

# The ledger's triggers count each write in the writer's own transaction, by the documented rules.
SCHEMA = f"""
CREATE TABLE stores (store_id int PRIMARY KEY, region text);
INSERT INTO stores SELECT i, 'region ' || i % 2 FROM generate_series(1, {STORES}) i;

CREATE TABLE products (sku int PRIMARY KEY, family text, is_inferred boolean DEFAULT false);
INSERT INTO products SELECT i, 'family ' || i % 2 FROM generate_series(1, 4) i;

CREATE TYPE channel AS ENUM ('shop', 'web', 'phone');
CREATE TABLE sales (id int, sold_on date, arrived_on date, store_id int, amount int, sku int,
                    channel channel, tags int[], price numeric, weight float8, note text,
                    UNIQUE (id, sold_on)) PARTITION BY RANGE (sold_on);
ALTER TABLE sales ALTER note SET STORAGE EXTERNAL;
CREATE TABLE sales_jan PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE sales_feb PARTITION OF sales FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE sales_spring PARTITION OF sales FOR VALUES FROM ('2024-03-01') TO ('2024-05-01');
CREATE TABLE sales_other PARTITION OF sales DEFAULT;
CREATE SEQUENCE attached;

CREATE TABLE tickets (ticket_id int PRIMARY KEY);
CREATE TABLE refunds (id int PRIMARY KEY, ticket_id int REFERENCES tickets ON DELETE CASCADE,
                      refunded_at timestamptz, arrived_on date, amount int);

CREATE TABLE clicks (id serial PRIMARY KEY, clicked_on date, arrived_on date, page int, amount int);

CREATE TABLE ledger (source text, business_date date, class text);
CREATE FUNCTION keep_ledger() RETURNS trigger LANGUAGE plpgsql SET timezone = '{ZONE}' AS $$
DECLARE
  fact jsonb := CASE TG_OP WHEN 'DELETE' THEN to_jsonb(OLD) ELSE to_jsonb(NEW) END;
  day date := (fact ->> TG_ARGV[1])::timestamptz::date;
BEGIN
  IF TG_OP = 'UPDATE' AND OLD::text = NEW::text THEN RETURN NULL; END IF;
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
CREATE TRIGGER ledger AFTER INSERT OR UPDATE OR DELETE ON clicks
FOR EACH ROW EXECUTE FUNCTION keep_ledger('clicks', 'clicked_on');
ALTER TABLE sales ENABLE ALWAYS TRIGGER ledger;
ALTER TABLE refunds ENABLE ALWAYS TRIGGER ledger;
{oracle.TABLES}
SELECT late_arrival.track('sales', 'sold_on', 'arrived_on', time_zone => '{ZONE}');
SELECT late_arrival.track('refunds', 'refunded_at', 'arrived_on', time_zone => '{ZONE}');
SELECT late_arrival.track('clicks', 'clicked_on', 'arrived_on', time_zone => '{ZONE}');
SELECT late_arrival.track_dimension('products', '{{sku}}');
SELECT late_arrival.link('sales', 'products', '{{sku}}');

INSERT INTO sales SELECT i, d, d + i % 5, 1 + i % {STORES}, i, 1 + i % 4, 'shop', NULL, i * 0.5, i
FROM generate_series(1, 200) i, LATERAL (SELECT date '{FIRST_DAY}' + i * 7 % {DAYS}) day (d);
"""


class Warehouse:
    def __init__(
        self, cluster: Cluster, marts: tuple[Mart, ...] = MARTS, tally: Tally | None = None
    ) -> None:
        self.cluster = cluster
        self.marts = marts
        self.tally = tally or Tally()
        self.db = cluster.create_database("warehouse")
        self.db.sql(SCHEMA)
        self._first_fills: dict[str, Counter[str]] = {}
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
        connection.execute(f"SET timezone = '{ZONE}'; SET client_min_messages = debug1")
        return connection

    def run_and_check(self, connection: Connection, mart: Mart, *, both_ways: bool = False) -> None:
        """The connection must be at REPEATABLE READ, unless nobody else is writing."""
        reconcile = oracle.reconcile_both_ways if both_ways else oracle.reconcile
        earlier = oracle.rows_of(connection, f"TABLE {mart.name}")
        methods, report = reconcile(connection, mart.name)
        self._check_figures(connection, mart, earlier)
        self.tally.add_each("methods", methods)
        self.tally.add_each("shortcuts of runs", report.taken)

    def check_live(self, connection: Connection, mart: Mart) -> None:
        report = oracle.check_live(connection, mart.name, mart.query)
        self.tally.add_each("shortcuts of live", report.taken)

    def settle(self) -> None:
        """Once writing has stopped: wait for the worker's marts, then run the others."""
        wait_until(self._has_caught_up, "the worker's marts", timeout=90)
        with self.connect() as connection:
            for mart in self.marts:
                if mart.every is None:
                    self.check_live(connection, mart)
                    self.run_and_check(connection, mart)
        # The failure of a killed worker may have been recorded since the first wait.
        wait_until(self._has_caught_up, "the worker's marts", timeout=90)

    def check(self) -> None:
        """Assert all that must hold once the marts have settled."""
        with self.connect() as connection:
            for mart in self.marts:
                self._check_figures(connection, mart)
                oracle.check_audit(connection, mart.name, self._first_fills[mart.name])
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
        # Killed workers and prepared transactions raise "failing" and "stale" alerts. No run may
        # fail for another reason.
        assert "LOG:  could not reconcile" not in self.cluster.log()
        alerted = set(
            self.db.sql("""SELECT kind, relation::text FROM late_arrival.alerts
                           WHERE kind NOT IN ('failing', 'stale')""")
        )
        signed = [mart.name for mart in self.marts if mart.is_signed]
        assert alerted <= {(kind, name) for kind in ("held", "control_total") for name in signed}
        assert not self.db.sql("""
            SELECT mart, business_date FROM late_arrival.held
            EXCEPT SELECT relation, business_date FROM late_arrival.alerts""")

    def _has_caught_up(self) -> bool:
        # A mart whose worker was killed again and again would wait minutes for its retry.
        self.db.sql("""
            UPDATE late_arrival_internal.consumer SET retry_at = now()
            WHERE retry_at > now() AND last_error LIKE 'the run did not finish%'""")
        return not self.db.sql("""
            SELECT FROM late_arrival.marts
            WHERE every IS NOT NULL AND (pending_dates > 0 OR state <> 'ok')""")

    def _check_figures(
        self, connection: Connection, mart: Mart, earlier: Counter[str] | None = None
    ) -> None:
        oracle.check_published(connection, mart.name, mart.from_sources or mart.query, earlier)
        if mart.is_signed:
            oracle.check_totals(connection, mart.name, mart.query, "sold_on")
