-- How a query is spelt does not decide whether it takes a delta.
\set test cost_spelling
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE TABLE refunds AS SELECT * FROM sales WHERE id % 10 = 0;
SELECT track('refunds', 'sold_on') \gset

CALL make('total', 'SELECT sum(amount), count(*), avg(amount) FROM sales');
CALL make('by_enum', 'SELECT sold_on, channel, sum(amount) FROM sales GROUP BY 1, 2');
CALL make('by_to_char', $$ SELECT to_char(sold_on, 'YYYY-MM') AS month, sum(amount) FROM sales GROUP BY 1 $$);
CALL make('union_below', $$
  SELECT sold_on, sum(amount)
  FROM (SELECT sold_on, amount FROM sales UNION ALL SELECT sold_on, -amount FROM refunds) u GROUP BY 1 $$);
CALL make('union_above', $$
  SELECT sold_on, 'sale' AS kind, sum(amount) FROM sales GROUP BY 1
  UNION ALL SELECT sold_on, 'refund', sum(amount) FROM refunds GROUP BY 1 $$, '{sold_on,kind}');
CALL make('rolled_up', $$
  SELECT sold_on, shop, GROUPING(sold_on, shop) AS level, sum(amount) FROM sales
  GROUP BY ROLLUP (sold_on, shop) $$, '{sold_on,shop,level}');
CALL make('cubed', $$
  SELECT shop, channel, GROUPING(shop, channel) AS level, count(*) FROM sales
  GROUP BY CUBE (shop, channel) $$, '{shop,channel,level}');
CALL make('truths', $$
  SELECT buyer, bool_and(amount > 5), bool_or(amount > 90), every(shop < 9) FROM sales GROUP BY 1 $$);
CALL make('spreads', $$
  SELECT buyer, variance(amount), var_pop(id), stddev(amount), stddev_pop(shop::bigint) FROM sales GROUP BY 1 $$);
CALL make('ratio', $$
  SELECT sold_on, sum(amount) FILTER (WHERE channel = 'web') / nullif(sum(amount), 0) AS share
  FROM sales GROUP BY 1 $$);
CREATE TABLE shops AS SELECT n AS shop, 'region ' || n % 2 AS region FROM generate_series(0, 4) n;
CALL make('looked_up', $$
  SELECT (SELECT region FROM shops WHERE shop = sales.shop), sum(amount) FROM sales GROUP BY 1 $$);
CALL make('unnested', 'SELECT unnest(ARRAY[shop, buyer]) AS tag, sum(amount) FROM sales GROUP BY 1');
CALL make('twice', $$
  SELECT sold_on, avg(revenue) FROM (SELECT sold_on, shop, sum(amount) AS revenue FROM sales GROUP BY 1, 2) s
  GROUP BY 1 $$);

INSERT INTO sales VALUES (5000, '2024-03-01', 1, 7, 100), (5001, current_date, 1, 8, 1), (5002, NULL, 1, 9, 2);
INSERT INTO refunds VALUES (5000, '2024-03-01', 1, 7, 40, 'web');
SELECT * FROM run(kept => 60);
UPDATE sales SET amount = 3, channel = 'phone' WHERE id = 5000;
SELECT * FROM run(kept => 60);
DELETE FROM sales WHERE id >= 5000;
DELETE FROM refunds WHERE id = 5000;
SELECT * FROM run(kept => 60);
CALL drop_marts();

-- Here a row depends on other groups.  The run reads those from the stored groups, not the source.
CALL make('top_three', 'SELECT buyer, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3');
CALL make('ranked', $$
  SELECT sold_on, shop, rank() OVER (PARTITION BY sold_on ORDER BY sum(amount) DESC) FROM sales GROUP BY 1, 2 $$);
CALL make('running', $$
  SELECT sold_on, sum(sum(amount)) OVER (ORDER BY sold_on) FROM sales GROUP BY 1 $$);
CALL make('of_total', 'SELECT shop, sum(amount) / sum(sum(amount)) OVER () AS share FROM sales GROUP BY 1');
CALL make('of_subquery', $$
  SELECT shop, sum(amount) / (SELECT sum(amount) FROM sales) AS share FROM sales GROUP BY 1 $$);

INSERT INTO sales VALUES (5000, '2024-07-17', 0, 7, 1000);
SELECT * FROM run(kept => 700);
TABLE top_three ORDER BY 2 DESC;

-- Buyer 7 leaves the top three, and the buyer that it had displaced returns.
DELETE FROM sales WHERE id = 5000;
SELECT * FROM run(kept => 700);
TABLE top_three ORDER BY 2 DESC;
CALL drop_marts();

-- A total of no rows is still a row.
CALL make('of_nothing', 'SELECT count(*), sum(amount) FROM sales WHERE shop = 9');
INSERT INTO sales VALUES (5000, '2024-03-01', 9, 7, 100);
SELECT * FROM run();
DELETE FROM sales WHERE id = 5000;
SELECT changed, is_exact FROM run();
TABLE of_nothing;

DROP SCHEMA :test CASCADE;
