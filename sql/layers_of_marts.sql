-- Marts in layers, each of which reads both marts of the layer below.  There are 2^24 ways from the
-- source to the top, so whatever follows each of them does not finish.
CREATE SCHEMA layers_of_marts;
SET search_path = layers_of_marts, late_arrival;
SET datestyle = ISO;
\pset null NULL

CREATE TABLE sales AS SELECT date '2024-01-01' AS day, 1::numeric AS amount;
CREATE TABLE refunds (LIKE sales);
SELECT track('sales', 'day') AS s, track('refunds', 'day') AS r \gset
SELECT count(create_mart(side || '0', 'SELECT day, sum(amount) AS amount FROM sales GROUP BY 1', every => NULL))
FROM unnest('{a,b}'::text[]) side;
SELECT count(create_mart(side || layer, format(
  'SELECT day, sum(a.amount + b.amount) AS amount FROM a%s a JOIN b%1$s b USING (day) GROUP BY 1',
  layer - 1), every => NULL))
FROM (SELECT * FROM generate_series(1, 24) layer, unnest('{a,b}'::text[]) side ORDER BY 1, 2) s;
CREATE VIEW own_marts AS
SELECT * FROM marts WHERE (pg_identify_object('pg_class'::regclass, mart, 0)).schema = current_schema;
CREATE FUNCTION last_causes(regclass) RETURNS TABLE (kind text, source text, rows bigint) LANGUAGE sql AS $$
  SELECT kind, source, rows
  FROM (SELECT causes FROM why_changed($1, NULL, NULL) ORDER BY run_id DESC LIMIT 1) w,
       jsonb_to_recordset(causes) AS c (kind text, source text, rows bigint) $$;

INSERT INTO sales VALUES ('2024-01-01', 1);
SELECT state, pending_dates, count(*) FROM own_marts GROUP BY 1, 2;
SELECT count(*) FROM reconcile('a24');
SELECT amount = 2 * 2 ^ 24 AS is_right FROM a24;

-- The row came by both ways, and counts once.
SELECT * FROM last_causes('a1');
SELECT * FROM last_causes('a24');

-- So do three rows that the two sides took in different runs.
INSERT INTO sales VALUES ('2024-01-01', 1);
SELECT count(*) FROM reconcile('a0');
INSERT INTO sales VALUES ('2024-01-01', 1), ('2024-01-01', 1);
SELECT count(*) FROM reconcile('a24');
SELECT sum(rows) FROM last_causes('a24');

-- Rows of different tables add up, even if one statement wrote them.  A row that comes both
-- straight from its table and through a mart counts once.
SELECT create_mart('refunded', 'SELECT day, sum(amount) AS amount FROM refunds GROUP BY 1', every => NULL);
SELECT create_mart('net', $$
  SELECT day, sum(amount) AS amount
  FROM (TABLE a0 UNION ALL TABLE sales UNION ALL TABLE refunded) u GROUP BY 1 $$, every => NULL);
WITH sold AS (INSERT INTO sales VALUES ('2024-01-01', 1), ('2024-01-01', 1))
INSERT INTO refunds SELECT '2024-01-01', 1 FROM generate_series(1, 5);
SELECT count(*) FROM reconcile('net');
SELECT * FROM last_causes('net');

-- Each of the 50 marts and "net" is broken, and has one alert.
ALTER TABLE sales DISABLE TRIGGER late_arrival_insert;
SELECT state, count(*) FROM own_marts GROUP BY 1 ORDER BY 1;
SELECT count(*), count(DISTINCT relation) FROM alerts WHERE relation = ANY (ARRAY(SELECT mart FROM own_marts));

SET client_min_messages = warning;
DROP SCHEMA layers_of_marts CASCADE;
