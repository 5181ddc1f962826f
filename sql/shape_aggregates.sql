-- Aggregates over one source: a change costs its dates.
CREATE SCHEMA shape_aggregates;
SET search_path = shape_aggregates;
\getenv abs_srcdir PG_ABS_SRCDIR
\i :abs_srcdir/sql/include/shape.sql

CALL create_facts('sales');

-- Aggregates that cannot be updated from a difference, with FILTER and HAVING.
SELECT * FROM define('spread', $$
  SELECT day, count(DISTINCT region) AS regions, max(amount) FILTER (WHERE region = 'south'),
         percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) AS median
  FROM sales GROUP BY day HAVING sum(amount) > 11 $$);
INSERT INTO sales (day, region, amount) VALUES ('2024-02-03', 'south', 5);
SELECT * FROM run('spread', 3);
TABLE spread;
DELETE FROM sales WHERE amount = 5;
SELECT * FROM run('spread', 2);

-- A group with a NULL key stays one row however often it is corrected.  So do undated rows.
SELECT * FROM define('daily', 'SELECT day, region, sum(amount) AS total FROM sales GROUP BY 1, 2');
INSERT INTO sales (day, amount) VALUES ('2024-01-05', 1), (NULL, 1), ('infinity', 1);
SELECT * FROM run('daily', 5);
INSERT INTO sales (day, amount) VALUES ('2024-01-05', 2), (NULL, 2);
SELECT * FROM run('daily', 7);
UPDATE sales SET amount = amount * 10 WHERE region IS NULL;
SELECT * FROM run('daily', 7);
SELECT * FROM daily WHERE region IS NULL ORDER BY day;
DELETE FROM sales WHERE region IS NULL;
SELECT * FROM run('daily', 2);

-- Emptied groups and days disappear, and a row moved to another date corrects both.
DELETE FROM sales WHERE day = '2024-01-10' OR (day, region) = ('2024-01-11', 'south');
UPDATE sales SET day = '2024-01-13' WHERE (day, region) = ('2024-01-12', 'north');
SELECT * FROM run('daily', 5);
SELECT * FROM daily WHERE day BETWEEN '2024-01-10' AND '2024-01-13' ORDER BY 1, 2;

-- Scattered dates are read one by one, and not as the span between them.
UPDATE sales SET amount = 2 WHERE region = 'south' AND day >= '2024-02-01' AND id % 10 = 0;
SELECT * FROM run('daily', 24);
-- A budget can be exceeded: the whole source is read after touch().
SELECT late_arrival.touch('sales');
SELECT within_budget FROM run('daily', 100);

-- Through views and WITH queries.
CREATE VIEW northern AS SELECT day AS sold_on, amount FROM sales WHERE region = 'north';
CREATE VIEW doubled WITH (security_barrier) AS SELECT sold_on, amount * 2 AS amount FROM northern;
SELECT * FROM define('layered', $$
  WITH once AS MATERIALIZED (SELECT * FROM doubled), again AS (SELECT * FROM once)
  SELECT sold_on, sum(amount) AS total FROM again GROUP BY 1 $$);
INSERT INTO sales (day, region, amount) VALUES ('2024-01-20', 'north', 4);
SELECT * FROM run('layered', 3);
SELECT * FROM layered WHERE sold_on = '2024-01-20';

-- MATERIALIZED still keeps a condition away from the rows that it would fail on.
SELECT strategy FROM define('guarded', $$
  WITH safe AS MATERIALIZED (SELECT * FROM sales WHERE md5(amount::text) <> md5('1'))
  SELECT day, count(*) FROM safe WHERE 100 / (amount - 1) > 0 GROUP BY 1 $$);

-- Grouping sets that all have the date.
SELECT * FROM define('subtotals', $$
  SELECT day, region, grouping(region) AS level, sum(amount) AS total
  FROM sales GROUP BY day, ROLLUP (region) $$);
INSERT INTO sales (day, amount) VALUES ('2024-01-21', 4);
SELECT * FROM run('subtotals', 3);
SELECT * FROM subtotals WHERE day = '2024-01-21' ORDER BY level, region;

-- Row-level marts take their grain from a primary key, DISTINCT, or the caller.
SELECT * FROM define('large', 'SELECT id, day, amount FROM sales WHERE amount > 50');
SELECT * FROM define('seen', 'SELECT DISTINCT region, day FROM sales');
SELECT * FROM define('best', $$
  SELECT DISTINCT ON (day) day, region FROM sales ORDER BY day, amount DESC, id $$);
SELECT * FROM define('labelled', $$SELECT 'S' || id AS label, day, amount FROM sales$$, '{LABEL}');
UPDATE sales SET amount = 99, day = '2024-01-26' WHERE (day, region) = ('2024-01-25', 'south');
SELECT name, r.* FROM unnest('{large, seen, best, labelled}'::regclass[]) name, run(name, 4) r;

-- live() gives the query's result now, and leaves the mart and its pending dates alone.
INSERT INTO sales (id, day, region, amount) VALUES (1000, '2024-01-02', 'north', 77);
SELECT * FROM late_arrival.live(NULL::large) ORDER BY id;
TABLE large;
SELECT business_date FROM late_arrival.pending WHERE mart = 'large'::regclass;
SELECT * FROM late_arrival.live(NULL::sales);

CALL clean_up();
