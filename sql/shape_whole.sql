-- Queries that do not show which source dates feed a mart date, so a rebuild costs the whole mart.
-- If every write needs a rebuild, create_mart says why.
CREATE SCHEMA shape_whole;
SET search_path = shape_whole;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');

SELECT strategy, strategy_reason FROM define('top_days', $$
  SELECT day, sum(amount) AS total FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 2 $$);
SELECT strategy FROM define('better_days', $$
  SELECT a.day, count(*) FROM sales a JOIN sales b ON b.day < a.day AND b.amount > a.amount
  GROUP BY 1 $$);
SELECT strategy, strategy_reason FROM define('ranked', $$
  SELECT day, rank() OVER (ORDER BY sum(amount) DESC) FROM sales GROUP BY 1 $$);
SELECT strategy, strategy_reason FROM define('with_total', $$
  SELECT day, sum(amount) FROM sales GROUP BY ROLLUP (day) $$);
SELECT strategy FROM define('latest', $$
  SELECT DISTINCT ON (region) region, day FROM sales ORDER BY region, day DESC $$);
SELECT strategy FROM define('above_average', $$
  SELECT id, day FROM sales WHERE amount > (SELECT avg(amount) FROM sales) $$);
SELECT strategy FROM define('streak', $$
  WITH RECURSIVE streak(day) AS (
    SELECT min(day) FROM sales UNION SELECT s.day FROM streak JOIN sales s ON s.day = streak.day + 1)
  SELECT DISTINCT day FROM streak $$);
SELECT * FROM define('by_region', 'SELECT region, sum(amount) FROM sales GROUP BY 1');
SELECT * FROM define('grand_total', 'SELECT sum(amount) FROM sales');

-- Only the rows that differ are written.
INSERT INTO sales (day, region, amount) VALUES ('2024-04-01', 'north', 10000);
SELECT name, inserted, updated, deleted, equals_query
FROM unnest('{top_days, better_days, ranked, with_total, latest, above_average, streak, by_region,
              grand_total}'::regclass[]) name, run(name);
SELECT * FROM top_days ORDER BY day;
TABLE grand_total;
UPDATE sales SET amount = 11 WHERE (day, region) = ('2024-01-01', 'north');
SELECT * FROM run('better_days');

CALL clean_up();
