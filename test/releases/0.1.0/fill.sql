-- Version 0.1.0 runs this, to leave every kind of state that it can store.  No result depends on the
-- day on which it runs or is read.
SET client_min_messages = warning;
SET search_path = public, late_arrival;
CREATE EXTENSION citext;

-- A partitioned source with statistics and late rows, and marts of several shapes over it.
CREATE TABLE sales (sold_on date, store integer, amount numeric(12, 2), note jsonb)
PARTITION BY RANGE (sold_on);
CREATE TABLE sales_early PARTITION OF sales FOR VALUES FROM (MINVALUE) TO ('2024-03-01');
CREATE TABLE sales_other PARTITION OF sales DEFAULT;
INSERT INTO sales VALUES ('2024-01-15', 1, 5), ('2024-02-10', 1, 80), ('2024-03-12', 1, 100),
                         ('2024-03-12', 2, 50), (NULL, 1, 7);
SELECT track('sales', 'sold_on');
SELECT create_mart('daily', 'SELECT sold_on, store, sum(amount) AS revenue, count(*) AS n
                             FROM sales GROUP BY 1, 2', every => NULL, refreshed_column => 'refreshed_at');
SELECT create_mart('monthly', $$SELECT date_trunc('month', sold_on::timestamp)::date AS month,
                                sum(revenue) AS revenue FROM daily GROUP BY 1$$, every => NULL);
SELECT create_mart('aged', 'SELECT sold_on, max(amount) AS largest FROM sales GROUP BY 1',
                   every => NULL, horizon => 5);
SELECT create_mart('checked', 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1',
                   every => NULL, publish => 'when_complete');
SELECT create_mart('dropped', 'SELECT sold_on, count(*) AS n FROM sales GROUP BY 1', every => NULL);

-- Control totals, a close, a release, a reopening, a hold and retention.
SELECT expect('checked', '2024-02-10', '{"revenue": 80}'), expect('checked', '2024-03-12', '{"revenue": 160}');
SELECT close_period('daily', '2024-03-31', 'first quarter');
INSERT INTO sales VALUES ('2024-03-12', 1, 4, '{"till": 4}');
SELECT count(*) FROM release('daily', '2024-03-01', '2024-03-31', 'till 4 was offline');
SELECT reopen('daily', '2024-03-01', 'recount');
INSERT INTO sales VALUES ('2024-02-10', 1, 20);
SELECT count(*) FROM reconcile();
SELECT drop_mart('dropped');
SELECT retire('sales', '2024-02-01');
DELETE FROM sales WHERE sold_on < '2024-02-01';

-- Enough marks and late rows for a run to fold them into the statistics, and to cap the copies.
CREATE TABLE clicks (day date, id integer);
SELECT track('clicks', 'day');
SELECT create_mart('clicks_daily', 'SELECT day, count(*) AS n FROM clicks GROUP BY 1', every => NULL);
SET late_arrival.max_late_rows = 5;
DO $$ BEGIN
  FOR i IN 1..500 LOOP INSERT INTO clicks VALUES (date '2024-01-01' + i % 2, i); END LOOP;
END $$;
SELECT count(*) FROM reconcile('clicks_daily');
RESET late_arrival.max_late_rows;

-- A consumer of another role.
GRANT SELECT ON sales TO analyst;
SET ROLE analyst;
SELECT count(*) FROM claim_dates('sales', 'own_model');
RESET ROLE;

-- A dimension with versions and a placeholder.
CREATE TABLE customers (sk integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id integer, tier text,
                        valid_from date, valid_to date, is_inferred boolean);
CREATE TABLE orders (ordered_on date, id integer, sk integer, amount integer);
SELECT track('orders', 'ordered_on');
SELECT track_dimension('customers', '{id}', 'sk', valid_from => 'valid_from', valid_to => 'valid_to');
SELECT link('orders', 'customers', '{id}', 'sk');
CREATE TABLE customer_news (id integer, tier text, since date);
INSERT INTO customer_news VALUES (1, 'bronze', '2023-01-01'), (1, 'bronze', '2023-06-01'), (1, 'gold', '2024-01-01');
SELECT inserted FROM merge_dimension('customers', 'customer_news', 'since');
INSERT INTO orders VALUES ('2023-07-01', 1, NULL, 10), ('2024-02-01', 1, NULL, 20), ('2024-02-01', 2, NULL, 40);
SELECT create_mart('by_tier', 'SELECT ordered_on, tier, sum(amount) AS revenue
                               FROM orders JOIN customers USING (sk) GROUP BY 1, 2', every => NULL);

-- A feed, a snapshot and a polled source.
CREATE TABLE origin (id integer, seen_on date, fee integer, changed_at timestamptz);
CREATE TABLE visits (id integer PRIMARY KEY, seen_on date, fee integer);
INSERT INTO origin VALUES (1, '2024-03-01', 30, '2024-03-01 10:00Z'), (2, '2024-03-02', 60, '2024-03-02 10:00Z');
SELECT create_feed('visit_feed', 'origin', 'visits', 'changed_at');
SELECT inserted FROM pull('visit_feed');
CREATE TABLE prices (id integer PRIMARY KEY, price integer);
CREATE TABLE price_list AS SELECT 1 AS id, 9 AS price;
SELECT inserted FROM apply_snapshot('prices', 'price_list', taken_at => '2024-03-01 00:00Z');
CREATE VIEW polled AS TABLE origin;
SELECT track('polled', 'seen_on', modified_at => 'changed_at', capture => 'watermark', full_scan_every => NULL);
SELECT create_mart('fees', 'SELECT seen_on, sum(fee) AS fees FROM polled GROUP BY 1', every => NULL);

-- A join whose operator the stored text does not name.
CREATE TABLE members (email citext, segment text);
CREATE TABLE gifts (given_on date, email citext, amount integer);
INSERT INTO members VALUES ('ann@example.com', 'retail');
INSERT INTO gifts VALUES ('2024-03-12', 'ann@example.com', 100), ('2024-03-12', 'Ann@Example.com', 50);
SELECT track('gifts', 'given_on');
SELECT create_mart('by_segment', 'SELECT given_on, segment, sum(amount) AS revenue
                                  FROM gifts JOIN members USING (email) GROUP BY 1, 2', every => NULL);

-- Users' own objects that depend on the extension's.
CREATE VIEW own_status AS SELECT mart, state FROM marts;

-- Changes that no run has seen.
SELECT count(*) FROM reconcile();
INSERT INTO sales VALUES ('2024-03-12', 2, 6);
UPDATE customers SET tier = 'platinum' WHERE tier = 'gold';
INSERT INTO origin VALUES (3, '2024-03-02', 1, '2024-03-03 10:00Z');

-- What each view and each past state shows, to compare with later.
CREATE FUNCTION rows_of(query text) RETURNS text[] LANGUAGE plpgsql
SET TimeZone = 'UTC' SET DateStyle = ISO SET search_path = public AS $$
DECLARE
  result text[];
BEGIN
  EXECUTE format('SELECT ARRAY(SELECT r::text FROM (%s) r ORDER BY 1)', query) INTO result;
  RETURN result;
END $$;

CREATE TABLE shown AS
SELECT query, rows_of(query) AS rows
FROM (SELECT format('SELECT %s FROM %s', string_agg(quote_ident(attname), ', ' ORDER BY attnum), 'late_arrival.' || relname)
      FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
      WHERE relnamespace = 'late_arrival'::regnamespace AND relname NOT IN ('touched', 'progress')
        -- The update rewrites one mart's query, and a restore changes every mart's state.
        AND (relname, attname) NOT IN (('marts', 'query'), ('marts', 'state'))
      GROUP BY relname
      UNION ALL
      SELECT $$SELECT mart, query FROM late_arrival.marts WHERE mart <> 'by_segment'::regclass$$
      UNION ALL
      SELECT format('SELECT * FROM late_arrival.%s(NULL::%s, %L)', function, mart, argument)
      FROM runs, LATERAL (VALUES ('as_of_run', run_id::text), ('as_of', started_at::text)) f (function, argument)
      WHERE mart IS NOT NULL AND mart <> 'clicks_daily'::regclass) q (query);
