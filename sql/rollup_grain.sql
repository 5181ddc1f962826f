-- A subtotal's NULL looks like a group's own, so a rollup may have no unique grain.
\set test rollup_grain
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql
ALTER TABLE sales ADD COLUMN category text, ALTER COLUMN store SET NOT NULL;
INSERT INTO sales VALUES ('2024-01-01', 1, 1, 'a');

SELECT create_mart('at_risk', 'SELECT sold_on, category, sum(amount) FROM sales GROUP BY sold_on, ROLLUP (category)');
SELECT create_mart('nested', $$WITH totals AS (
  SELECT sold_on, store, category, grouping(store), sum(amount) FROM sales GROUP BY sold_on, CUBE (store, category))
  TABLE totals$$);

-- These get no warning, and go on working.
SELECT create_mart('marked', 'SELECT sold_on, category, grouping(category), sum(amount) FROM sales
                              GROUP BY sold_on, ROLLUP (category)');
SELECT create_mart('never_null', 'SELECT sold_on, store, sum(amount) FROM sales GROUP BY sold_on, ROLLUP (store)');
SELECT create_mart('labelled', $$SELECT sold_on, coalesce(category, 'none') AS category, sum(amount) FROM sales
                                 GROUP BY sold_on, ROLLUP (2)$$);
INSERT INTO sales VALUES ('2024-01-01', 2, 1, NULL);
SELECT run('marked'), run('never_null'), run('labelled');
SELECT run('at_risk');

DROP SCHEMA :test CASCADE;
