-- Marts over marts, and new queries for old marts.
CREATE SCHEMA shape_layers;
SET search_path = shape_layers;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');

SELECT * FROM define('daily', 'SELECT day, sum(amount) AS total FROM sales GROUP BY 1');
SELECT * FROM define('monthly', $$
  SELECT date_trunc('month', day)::date AS month, sum(total) AS total FROM daily GROUP BY 1 $$);
SELECT * FROM define('yearly', $$
  SELECT date_trunc('year', month)::date AS year, sum(total) AS total FROM monthly GROUP BY 1 $$);

-- Reconciling the yearly mart first reconciles the monthly and daily marts under it.
INSERT INTO sales (day, amount) VALUES ('2024-02-10', 100), ('2024-02-11', 100), ('2023-05-05', 7);
SELECT mart, dates, inserted, updated, deleted FROM late_arrival.reconcile('yearly');
SELECT * FROM yearly ORDER BY 1;

-- Reconciling a lower mart leaves the dates that changed pending above it.
DELETE FROM sales WHERE day = '2023-05-05';
UPDATE sales SET region = 'east' WHERE day = '2024-01-01';
SELECT * FROM run('daily', 2);
SELECT business_date FROM late_arrival.pending WHERE mart = 'monthly'::regclass;
SELECT mart, dates, inserted, updated, deleted FROM late_arrival.reconcile('yearly');

-- The order follows the queries, and not the order of creation.
SELECT strategy FROM define('regional', $$
  SELECT day, region, sum(amount) AS total FROM sales GROUP BY 1, 2 $$);
SELECT strategy FROM define('daily', $$
  SELECT day, sum(total)::bigint AS total FROM regional GROUP BY 1 $$);
INSERT INTO sales (day, region, amount) VALUES ('2024-03-01', 'north', 1000);
SELECT mart, dates, updated FROM late_arrival.reconcile('yearly');
TABLE yearly;

-- No mart may read itself, and none may be dropped from under another.
SELECT * FROM define('daily', 'SELECT day, total FROM daily');
SELECT * FROM define('daily', 'SELECT year AS day, total::bigint FROM yearly');
SELECT late_arrival.drop_mart('daily');

-- A new query keeps the table and its audit, may add columns, and reaches the marts above.
SELECT 'daily'::regclass::oid AS table_before, count(*) AS audited, max(audit_id) AS last_audit
FROM late_arrival.audit WHERE mart = 'daily'::regclass \gset
SELECT * FROM define('daily', $$
  SELECT day, sum(amount) AS total, count(*) AS n FROM sales WHERE amount < 1000 GROUP BY 1 $$);
SELECT 'daily'::regclass::oid = :table_before AS same_table, count(*) = :audited AS same_audit
FROM late_arrival.audit WHERE mart = 'daily'::regclass AND audit_id <= :last_audit;
SELECT business_date, before, after FROM late_arrival.audit
WHERE mart = 'daily'::regclass AND audit_id > :last_audit AND business_date >= '2024-02-29'
ORDER BY 1 LIMIT 2;
SELECT equals_query('daily');
SELECT * FROM run('yearly');
TABLE yearly;

-- A new grain.
SELECT key FROM define('regional', $$
  SELECT day, region, sum(amount) AS total, amount > 5 AS is_large FROM sales GROUP BY 1, 2, 4 $$);
INSERT INTO sales (day, region, amount) VALUES ('2024-03-02', 'north', 1);
SELECT * FROM run('regional', 3);

CALL clean_up();
