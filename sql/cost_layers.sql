-- A mart over a mart takes a delta from the rows that the lower one changed.
\set test cost_layers
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CALL make('daily', 'SELECT sold_on, buyer, sum(amount) AS revenue FROM sales GROUP BY 1, 2');
CALL make('monthly', $$
  SELECT date_trunc('month', sold_on::timestamp)::date AS month, buyer, sum(revenue) AS revenue
  FROM daily GROUP BY 1, 2 $$);
CALL make('lifetime', 'SELECT buyer, sum(revenue) AS revenue, count(*) AS months FROM monthly GROUP BY 1');
CALL make('best', 'SELECT buyer, revenue FROM lifetime WHERE revenue > 1000', '{buyer}');

-- A lower row is inserted, updated and deleted.
INSERT INTO sales VALUES (5000, '2024-03-05', 1, 7, 1000);
SELECT * FROM run();
TABLE best;
INSERT INTO sales VALUES (5001, '2024-03-05', 1, 7, 1), (5002, current_date, 1, 7, 2);
SELECT * FROM run();
DELETE FROM sales WHERE id >= 5000;
SELECT * FROM run();
TABLE best;

-- The lower mart runs several times before the upper ones do.
INSERT INTO sales VALUES (5003, '2024-03-05', 1, 7, 1000);
SELECT method FROM reconcile('daily');
UPDATE sales SET buyer = 8 WHERE id = 5003;
SELECT method FROM reconcile('daily');
SELECT * FROM run();
TABLE best;

-- It passes on its changed rows even if it rebuilt them.
UPDATE sales SET amount = 2000 WHERE id = 5003;
SET late_arrival.force_rebuild = on;
SELECT method FROM reconcile('daily');
RESET late_arrival.force_rebuild;
SELECT * FROM run();
TABLE best;

DROP SCHEMA :test CASCADE;
