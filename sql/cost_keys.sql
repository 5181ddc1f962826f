-- Outer joins, subqueries, windows and DISTINCT ON cannot be updated from the changed rows alone.
-- They are computed again for the keys that changed, and so is an aggregate over them.
\set test cost_keys
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE INDEX ON sales (buyer);
CREATE INDEX ON sales (id);
CREATE TABLE refunds (sale integer, amount integer);
CREATE INDEX ON refunds (sale);
INSERT INTO refunds SELECT n * 4, 1 FROM generate_series(0, 999) n;
ANALYZE refunds;

CALL make('outer_join', $$
  SELECT sold_on, count(sale) FROM sales LEFT JOIN refunds ON sale = id GROUP BY 1 $$);
CALL make('full_join', $$
  SELECT shop, count(sale) FROM sales FULL JOIN refunds ON sale = id GROUP BY 1 $$);
CALL make('semi_join', $$
  SELECT sold_on, count(*) FROM sales WHERE EXISTS (SELECT FROM refunds WHERE sale = id) GROUP BY 1 $$);
CALL make('anti_join', $$
  SELECT sold_on, count(*) FROM sales WHERE NOT EXISTS (SELECT FROM refunds WHERE sale = id) GROUP BY 1 $$);
CALL make('member', 'SELECT shop, count(*) FROM sales WHERE id IN (SELECT sale FROM refunds) GROUP BY 1');
CALL make('correlated', $$
  SELECT id, (SELECT sum(r.amount) FROM refunds r WHERE sale = id) AS refunded FROM sales $$, '{id}');
CALL make('pre_aggregated', $$
  WITH refunded AS (SELECT sale, sum(amount) AS total FROM refunds GROUP BY 1)
  SELECT sold_on, sum(amount - coalesce(total, 0)) FROM sales LEFT JOIN refunded ON sale = id GROUP BY 1 $$);

-- Sale 5 gets its first refund, and sale 400 loses its only one.  They are of one shop.
INSERT INTO refunds VALUES (5, 2);
DELETE FROM refunds WHERE sale = 400;
SELECT * FROM run(facts => 30);
-- A refund without a sale, and one whose key is NULL.
INSERT INTO refunds VALUES (-1, 2), (NULL, 2);
SELECT * FROM run(facts => 30);
CALL drop_marts();

CALL make('latest', 'SELECT DISTINCT ON (buyer) buyer, sold_on, amount FROM sales ORDER BY buyer, sold_on DESC');
CALL make('deduplicated', $$
  SELECT sold_on, count(*)
  FROM (SELECT *, row_number() OVER (PARTITION BY buyer ORDER BY id DESC) AS place FROM sales) s
  WHERE place = 1 GROUP BY 1 $$);
CALL make('running', $$
  SELECT id, sold_on, sum(amount) OVER (PARTITION BY buyer ORDER BY id) FROM sales $$, '{id}');
CALL make('cohorts', $$
  WITH firsts AS (SELECT buyer, min(sold_on) AS began FROM sales GROUP BY 1)
  SELECT date_trunc('month', sold_on)::date AS month, began, sum(amount)
  FROM sales JOIN firsts USING (buyer) GROUP BY 1, 2 $$);

-- Buyer 7 has ten sales.  One comes after them all, and then one before them all.
INSERT INTO sales VALUES (5000, '2024-07-20', 0, 7, 1);
SELECT * FROM run(facts => 80, kept => 60);
INSERT INTO sales VALUES (-1, '2023-12-31', 0, 7, 1);
SELECT * FROM run(facts => 80, kept => 100);
CALL drop_marts();

-- Among rows that tie, the one that sorts first by the other columns is chosen, whatever the plan.
CREATE TABLE versions (item integer, at integer, price integer, details json);
INSERT INTO versions VALUES (1, 5, 30, '{}'), (1, 5, 10, '{}'), (1, 5, 20, '{}');
SELECT create_mart('chosen', $$
  SELECT price, count(*), count(details) AS described FROM (
    (SELECT DISTINCT ON (item) price, details FROM versions ORDER BY item, at DESC)
    UNION ALL
    SELECT price, details
    FROM (SELECT *, row_number() OVER w, rank() OVER w FROM versions
          WINDOW w AS (PARTITION BY item ORDER BY at DESC)) v
    WHERE row_number = 1 OR rank > 1) v
  GROUP BY 1 $$, every => NULL);
TABLE chosen;
-- The chosen row moves to the end of the table.  Computed afresh, the mart is still the same.
UPDATE versions SET at = at WHERE price = 10;
SELECT * FROM verify('chosen');
-- A new row sorts before it.
INSERT INTO versions VALUES (1, 5, 5, NULL);
SELECT method FROM reconcile('chosen');
TABLE chosen;
SELECT * FROM verify('chosen');
DROP TABLE chosen CASCADE;
DROP SCHEMA :test CASCADE;
