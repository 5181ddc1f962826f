-- What cannot be added or taken away is computed again for its groups alone, by index.
\set test cost_recomputed
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE INDEX ON sales (buyer);
CALL make('extremes', 'SELECT buyer, min(amount), max(sold_on) FROM sales GROUP BY 1');
-- Quarters add up exactly, in any order.
CALL make('floats', 'SELECT buyer, sum(id::float8 / 4) FROM sales GROUP BY 1');
CALL make('distinct_days', 'SELECT buyer, count(DISTINCT sold_on) FROM sales GROUP BY 1');
CALL make('median', $$
  SELECT buyer, percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) FROM sales GROUP BY 1 $$);
CALL make('listed', $$ SELECT buyer, string_agg(id::text, ',' ORDER BY id) FROM sales GROUP BY 1 $$);

-- Buyer 7 has ten rows.  A new minimum needs none of them.
INSERT INTO sales VALUES (5000, '2024-03-01', 1, 7, 1);
SELECT * FROM run(facts => 15);

-- The minimum goes.
DELETE FROM sales WHERE id = 5000;
SELECT * FROM run(facts => 15);

-- A row between the extremes goes.
DELETE FROM sales WHERE id = 1207;
SELECT * FROM run(facts => 15);

-- Two groups lose their minimum, and one of them has NULL for a key.
INSERT INTO sales VALUES (5001, '2024-03-01', 1, NULL, 1), (5002, '2024-03-02', 1, NULL, 2);
SELECT * FROM run(facts => 15);
DELETE FROM sales WHERE id IN (8, 5001);
SELECT * FROM run(facts => 15);

-- A group that loses all its rows needs no look at the source.
DELETE FROM sales WHERE buyer = 9;
SELECT * FROM run();
CALL drop_marts();

-- A corrected amount leaves the extremes and distinct counts of other columns alone.
CALL make('last_seen', 'SELECT buyer, max(sold_on), count(DISTINCT shop), sum(amount) FROM sales GROUP BY 1');
CALL make('last_large', $$
  SELECT buyer, max(sold_on) FILTER (WHERE amount > 5), sum(amount) FROM sales GROUP BY 1 $$);
UPDATE sales SET amount = 1 WHERE id = 3610;
SELECT * FROM run(facts => 15);
CALL drop_marts();

-- With no index on the other key, the date's rows are read.
CALL make('daily', 'SELECT sold_on, shop, min(amount), count(DISTINCT buyer) FROM sales GROUP BY 1, 2');
DELETE FROM sales WHERE id = 2000;
SELECT * FROM run(facts => 25);

DROP SCHEMA :test CASCADE;
