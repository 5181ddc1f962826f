-- Marts over one source.
CREATE SCHEMA marts;
SET search_path = marts, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

\pset null (null)

CREATE TABLE sales (sold_on date, region text, amount integer);
INSERT INTO sales VALUES ('2024-03-01', 'north', 10), ('2024-03-01', 'south', 20),
                         ('2024-03-02', 'north', 30), ('2024-04-01', NULL, 40);
SELECT track('sales', 'sold_on') \gset

-- The date column and the grain come from the query.
\set daily 'SELECT region, sold_on AS day, sum(amount) AS revenue FROM sales GROUP BY sold_on, region'
SELECT create_mart('daily', :'daily');
SELECT create_mart('monthly', $$
  SELECT date_trunc('month', sold_on)::date AS month, count(DISTINCT region) AS regions,
         percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) AS median,
         count(*) FILTER (WHERE amount > 25) AS large
  FROM sales GROUP BY 1 HAVING count(*) > 1 $$, every => NULL);
SELECT mart, date_column, grain, every, state, pending_dates, last_error
FROM late_arrival.marts WHERE mart::text IN ('daily', 'monthly') ORDER BY mart::text;
SELECT attname, atttypid::regtype FROM pg_attribute
WHERE attrelid = 'daily'::regclass AND attnum > 0 ORDER BY attnum;
SELECT count(*) > 0 AS indexed FROM pg_index WHERE indrelid = 'daily'::regclass;
TABLE monthly;

-- Repeating the call writes nothing and blocks nobody.
BEGIN;
SELECT create_mart('daily', :'daily');
SELECT pg_current_xact_id_if_assigned() AS wrote;
SELECT relation::regclass, mode FROM pg_locks
WHERE relation IN ('daily'::regclass, 'sales'::regclass) AND mode <> 'AccessShareLock';
COMMIT;

-- A changed group, a new one, an emptied day, a NULL key and an undated row.
UPDATE sales SET amount = 11 WHERE amount = 10;
DELETE FROM sales WHERE sold_on = '2024-03-02';
INSERT INTO sales VALUES ('2024-03-01', 'west', 50), ('2024-04-01', NULL, 1), (NULL, NULL, 7);
SELECT business_date FROM pending WHERE mart = 'daily'::regclass ORDER BY 1;
SELECT * FROM live(NULL::daily) EXCEPT TABLE daily ORDER BY 2, 1;
SELECT count(*) AS faults FROM verify('daily');
SELECT dates, inserted, updated, deleted FROM reconcile('daily');
TABLE daily ORDER BY 2, 1;

-- Each mart of a source keeps its own pending dates.
SELECT mart, business_date FROM pending WHERE mart::text IN ('daily', 'monthly') ORDER BY 2;
SELECT mart, dates, inserted, updated, deleted FROM reconcile() ORDER BY mart::text;
TABLE monthly ORDER BY 1;

-- NULL keys stay one row however often they are corrected.  April falls below HAVING.
INSERT INTO sales VALUES (NULL, NULL, 1);
DELETE FROM sales WHERE amount = 40;
SELECT mart, inserted, updated, deleted FROM reconcile() ORDER BY mart::text;
SELECT * FROM daily WHERE region IS NULL ORDER BY 2;
TABLE monthly ORDER BY 1;

-- A write that changes no figure is a run that changes no row.
UPDATE sales SET amount = amount + 1 WHERE sold_on = '2024-03-01';
UPDATE sales SET amount = amount - 1 WHERE sold_on = '2024-03-01';
SELECT dates, inserted, updated, deleted FROM reconcile('daily');

-- Other arguments reconfigure.  A new query keeps the table, and may add columns.
SELECT 'daily'::regclass::oid AS before \gset
SELECT create_mart('daily', $$
  SELECT region, sold_on AS day, sum(amount) AS revenue, count(*) AS n
  FROM sales WHERE region IS NOT NULL GROUP BY sold_on, region $$, every => '1 hour')::oid = :before
  AS same_table;
SELECT every FROM late_arrival.marts WHERE mart = 'daily'::regclass;
TABLE daily ORDER BY 2, 1;

-- Direct writes are refused.
INSERT INTO daily VALUES ('east', '2024-03-01', 1, 1); \echo :SQLSTATE
\set VERBOSITY sqlstate
UPDATE daily SET revenue = 0;
DELETE FROM daily;
TRUNCATE daily;
MERGE INTO daily USING (VALUES (1)) AS one ON true WHEN MATCHED THEN DELETE;
\set VERBOSITY default
SELECT count(*) FROM daily;

-- drop_mart drops the table, or leaves an ordinary one.
SELECT drop_mart('monthly'), drop_mart('daily', keep_table => true) \gset
SELECT to_regclass('monthly') AS monthly, count(*) AS marts
FROM late_arrival.marts WHERE mart = 'daily'::regclass;
DELETE FROM daily WHERE region = 'west' RETURNING *;

-- An existing table is adopted, with an audit row for each difference.
CREATE TABLE legacy (sold_on date, region text, revenue bigint);
INSERT INTO legacy VALUES ('2024-03-01', 'north', 11), ('2024-03-01', 'south', 999),
                          ('2023-01-01', 'north', 5);
SELECT create_mart('legacy', $$
  SELECT sold_on, region, sum(amount) AS revenue FROM sales WHERE region <> '' GROUP BY 1, 2 $$);
TABLE legacy ORDER BY 1, 2;
SELECT grain, change, before, after FROM audit WHERE mart = 'legacy'::regclass ORDER BY change;

-- refreshed_column moves only when its row changes, and stays out of the audit.
SELECT create_mart('stamped', $$
  SELECT sold_on, region, sum(amount) AS revenue FROM sales WHERE region <> '' GROUP BY 1, 2 $$,
  refreshed_column => 'refreshed_at');
SELECT max(refreshed_at) AS filled_at FROM stamped \gset
INSERT INTO sales VALUES ('2024-03-01', 'north', 1), ('2024-03-01', 'east', 2);
SELECT inserted, updated FROM reconcile('stamped');
SELECT region, refreshed_at > :'filled_at' AS refreshed FROM stamped ORDER BY 1;
SELECT change, before, after FROM audit WHERE mart = 'stamped'::regclass ORDER BY change;

-- A row-level mart needs its grain stated.
CREATE TABLE orders (id integer, placed_on date, total float8);
SELECT track('orders', 'placed_on') \gset
SELECT create_mart('large_orders', 'SELECT id, placed_on, total FROM orders WHERE total > 0.15',
                   grain => '{placed_on, id}');
SELECT create_mart('floats', 'SELECT placed_on, sum(total) AS total FROM orders GROUP BY 1');
INSERT INTO orders VALUES (1, '2024-03-01', 0.1), (2, '2024-03-01', 0.2), (3, '2024-03-01', 0.3);
SELECT r.inserted FROM reconcile('large_orders') r UNION ALL SELECT inserted FROM reconcile('floats');

-- Summing floats in another order restates nothing.
UPDATE orders SET total = -total WHERE id = 1;
UPDATE orders SET total = -total WHERE id = 1;
SELECT f.total = l.total AS identical FROM floats f, live(NULL::floats) l;
SELECT dates, updated FROM reconcile('floats');
SELECT count(*) AS faults FROM verify('floats');

DROP SCHEMA marts CASCADE;
