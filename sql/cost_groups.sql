-- A run reads the groups that were touched, however many others their date has.
\set test cost_groups
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

-- 3,000 more buyers, all on 1 August.
INSERT INTO sales SELECT n, '2024-08-01', n % 5, n, 1 FROM generate_series(5001, 8000) n;
ANALYZE sales;
CALL make('by_number', 'SELECT sold_on, buyer, sum(amount), avg(amount) FROM sales GROUP BY 1, 2');
CALL make('by_text', $$ SELECT sold_on, 'buyer ' || buyer AS name, sum(amount) FROM sales GROUP BY 1, 2 $$);
CALL make('undated', $$
  SELECT buyer, min(sold_on) AS first_on, max(sold_on) AS last_on, sum(amount) FROM sales GROUP BY 1 $$);
CALL make('undated_text', $$ SELECT 'buyer ' || buyer AS name, count(*) FROM sales GROUP BY 1 $$);
CALL make('row_by_row', 'SELECT sold_on, id, amount * 2 AS doubled FROM sales', '{sold_on,id}');

-- A group changes, one comes, one goes, and one has NULL for a key.
INSERT INTO sales VALUES (9000, '2024-08-01', 1, 5001, 12);
SELECT * FROM run();
INSERT INTO sales VALUES (9001, '2024-08-01', 1, 9001, 12);
SELECT * FROM run();
DELETE FROM sales WHERE id = 5002;
SELECT * FROM run();
INSERT INTO sales VALUES (9002, '2024-08-01', 1, NULL, 12);
SELECT * FROM run();
INSERT INTO sales VALUES (9006, '2024-08-01', 1, NULL, 1);
SELECT * FROM run();

-- First and last seen move, by a late row and by one of today.
INSERT INTO sales VALUES (9003, '2023-12-01', 1, 5003, 1), (9004, current_date, 1, 5003, 1);
SELECT * FROM run();

-- The planner would look for a mart's undated rows by reading all of it.
RESET enable_seqscan;
INSERT INTO sales VALUES (9007, NULL, 1, 5001, 12);
SELECT * FROM run();
SET enable_seqscan = off;

-- Without its index a mart is still right.
SELECT indexrelid::regclass AS index FROM pg_index WHERE indrelid = 'by_text'::regclass \gset
DROP INDEX :index;
INSERT INTO sales VALUES (9005, '2024-08-01', 1, 5001, 12);
SELECT mart, changed, facts_read, is_exact FROM run() WHERE mart = 'by_text'::regclass;

DROP SCHEMA :test CASCADE;
