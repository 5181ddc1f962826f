-- Three sales arrive a week late, and one mart row is restated.
CREATE SCHEMA example_field_sales;
SET search_path = example_field_sales, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

CREATE TABLE sales (
  sold_on date, amount numeric(12, 2), received_at timestamptz,
  region text DEFAULT 'Northeast', category text DEFAULT 'Electronics');
INSERT INTO sales
SELECT sold_on, amount, sold_on + time '18:00'
FROM (VALUES (date '2024-03-12', 2800, 16), ('2024-03-12', 3450, 1),
             ('2024-03-13', 2700, 18), ('2024-03-13', 2500, 1)) AS batch (sold_on, amount, copies),
     generate_series(1, copies);
SELECT track('sales', business_date => 'sold_on', arrived_at => 'received_at') \gset
SELECT create_mart('sales_daily', $$
  SELECT sold_on, region, category, sum(amount) AS revenue, count(*) AS n
  FROM sales GROUP BY 1, 2, 3 $$);
TABLE sales_daily ORDER BY 1;
CREATE TABLE versions AS SELECT sold_on, xmin AS version FROM sales_daily;

INSERT INTO sales SELECT '2024-03-12', unnest('{1200, 850, 1350}'::numeric[]), '2024-03-19 09:00';
SELECT business_date, arrival_date, lag_days, class, row_count
FROM arrival_stats WHERE source = 'sales'::regclass ORDER BY 1, 2;
SELECT business_date, arrived_at, lag_days, class, new_row -> 'amount' AS amount
FROM late_rows WHERE source = 'sales'::regclass ORDER BY amount;

SELECT dates, inserted, updated, deleted FROM reconcile('sales_daily');
SELECT d.*, d.xmin <> v.version AS rewritten
FROM sales_daily d JOIN versions v USING (sold_on) ORDER BY 1;
SELECT business_date, grain, change, before, after, impact
FROM audit WHERE mart = 'sales_daily'::regclass \gx

DROP SCHEMA example_field_sales CASCADE;
