-- The source rows behind differences on final dates.
\set test finality_evidence
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/finality.sql

CREATE TABLE inv (id integer PRIMARY KEY, d date, store integer, amt numeric, note text);
SELECT track('inv', 'd') \gset
INSERT INTO inv VALUES (1, current_date - 1, 1, 100), (2, current_date - 1, 2, 200), (3, current_date - 40, 1, 1);
SELECT create_mart('m', 'SELECT d, store AS shop, sum(amt) AS amt FROM inv GROUP BY 1, 2');
SELECT close_period('m', current_date - 1, 'signed') \gset
CREATE FUNCTION evidence(regclass) RETURNS TABLE (age integer, decision text, source regclass, class text, old jsonb, new jsonb, n bigint)
LANGUAGE sql AS $$
  SELECT current_date - business_date, coalesce(r.reason, 'held'), source, class, old_row - 'd', new_row - 'd', row_count
  FROM changed_rows($1, NULL, NULL) c LEFT JOIN runs r USING (run_id) ORDER BY 1, run_id, 4, 5, 6, 7 $$;

-- Rows on final dates are kept, whatever their lag or class.  Rows on open dates are not kept, and
-- nor is an update of a column that the mart does not read.
INSERT INTO inv VALUES (4, current_date - 1, 1, 50000), (5, current_date, 1, 9);
UPDATE inv SET amt = 1 WHERE id = 2;
DELETE FROM inv WHERE id = 1;
UPDATE inv SET note = 'seen' WHERE id = 3;
SET late_arrival.backfill = on;
INSERT INTO inv VALUES (6, current_date - 40, 1, 7000);
RESET late_arrival.backfill;
SELECT run('m');
SELECT * FROM evidence('m');
SELECT bool_and(written_by = user AND processed_at BETWEEN now() - interval '1 hour' AND now() AND coalesce(new_row, old_row) ->> 'd' = business_date::text)
FROM changed_rows('m', NULL, NULL);
SELECT count(*) FROM changed_rows('m', current_date - 2, NULL);

-- Each decision takes the rows of its scope.  They are stored apart from late_rows, which is
-- emptied here to show that.
DELETE FROM late_arrival_internal.late_batch;
SELECT updated FROM release('m', NULL, NULL, 'shop 2', '{"shop": 2}');
SELECT waive('m', current_date - 1, NULL, 'the rest of yesterday');
SELECT * FROM evidence('m');
-- A difference that is undone takes its rows along.
DELETE FROM inv WHERE id = 6;
SELECT run('m'), (SELECT count(*) FROM evidence('m') WHERE decision = 'held');

-- Past max_changed_rows, a large write is only counted, and a small one still keeps its rows.
SET late_arrival.max_changed_rows = 5;
INSERT INTO inv SELECT i, current_date - 10, 1, 1 FROM generate_series(100, 104) i;
INSERT INTO inv VALUES (7, current_date - 11, 1, 70);
SELECT run('m');
RESET late_arrival.max_changed_rows;
SET late_arrival.max_copy_size = 0;
INSERT INTO inv SELECT i, current_date - 12, 1, 1 FROM generate_series(200, 202) i;
RESET late_arrival.max_copy_size;
SELECT run('m');
SELECT * FROM evidence('m') WHERE decision = 'held';
SELECT reopen('m', current_date - 12, 'recount', current_date - 10) \gset
SELECT updated + inserted FROM reconcile('m', 'after the recount');
SELECT DISTINCT decision FROM evidence('m') WHERE age BETWEEN 10 AND 12;
SELECT close_period('m', current_date - 1) \gset
TRUNCATE inv;
SELECT run('m');
SELECT * FROM evidence('m') WHERE decision = 'held';

-- Lines have no date.  One statement writes those of many orders, and each goes to its own.
CREATE TABLE orders (id integer PRIMARY KEY, d date, customer integer);
CREATE TABLE lines (order_id integer, line integer, amt numeric, PRIMARY KEY (order_id, line));
CREATE TABLE customers (id integer PRIMARY KEY, region text, phone text);
SELECT track('orders', 'd') \gset
INSERT INTO customers VALUES (1, 'north'), (2, 'south');
INSERT INTO orders VALUES (1, current_date - 30, 1), (2, current_date - 20, 2), (3, current_date, 2);
INSERT INTO lines SELECT id, 1, 10 FROM orders;
SELECT create_mart('joined', 'SELECT d, region, sum(amt) AS amt FROM orders o JOIN lines ON order_id = o.id
  JOIN customers c ON c.id = customer GROUP BY 1, 2', horizon => 10);
INSERT INTO lines SELECT id, 2, id FROM orders;
UPDATE customers SET region = CASE id WHEN 1 THEN 'east' ELSE region END, phone = '1';
SELECT run('joined');
SELECT * FROM evidence('joined');

-- Changes that are applied past the horizon have their run at once.
SELECT create_mart('restated', 'SELECT d, count(*) AS n FROM orders GROUP BY 1', horizon => 10, past_horizon => 'restate');
UPDATE orders SET d = d - 1 WHERE id = 2;
SELECT inserted, deleted FROM reconcile('restated', 'moved');
SELECT * FROM evidence('restated');

-- The caller must be able to read the mart, and each source that has rows in the answer.
CREATE ROLE regress_auditor;
GRANT USAGE ON SCHEMA :test TO regress_auditor;
GRANT SELECT ON joined, lines TO regress_auditor;
SET ROLE regress_auditor;
SELECT outcome($$changed_rows('joined', NULL, NULL)$$), outcome($$changed_rows('joined', current_date - 20, NULL)$$),
       outcome($$changed_rows('m', NULL, NULL)$$);
RESET ROLE;
REVOKE SELECT ON lines FROM regress_auditor;
SET ROLE regress_auditor;
SELECT outcome($$changed_rows('joined', current_date, NULL)$$);
RESET ROLE;
DROP OWNED BY regress_auditor;
DROP ROLE regress_auditor;

-- TRUNCATE removes six lines, and leaves no way to tell how many of them each date had.
SELECT count(*) FROM release('joined', NULL, NULL, 'checked');
TRUNCATE lines;
SELECT run('joined');
SELECT current_date - business_date, source, class, row_count
FROM changed_rows('joined', NULL, NULL) WHERE run_id IS NULL;

DROP SCHEMA :test CASCADE;
