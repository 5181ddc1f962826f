-- Every way to write a source reaches its mart and its statistics.
CREATE SCHEMA write_paths;
SET search_path = write_paths, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never

CREATE TABLE stores (id integer PRIMARY KEY);
INSERT INTO stores VALUES (1), (2);
CREATE TABLE sales (
  id integer PRIMARY KEY, sold_on date, amount integer,
  store integer DEFAULT 1 REFERENCES stores ON DELETE CASCADE);
SELECT track('sales', 'sold_on') \gset
SELECT create_mart('daily', 'SELECT sold_on, sum(amount) AS revenue FROM sales GROUP BY 1');

-- Runs the mart, and shows it as day=revenue beside the running count of each class.
CREATE FUNCTION outcome(OUT dates integer, OUT mart text, OUT counted text) LANGUAGE plpgsql AS $$
BEGIN
  SELECT r.dates INTO dates FROM reconcile('daily') r;
  SELECT string_agg(to_char(sold_on, 'FMDD=') || revenue, ' ' ORDER BY sold_on) INTO mart FROM daily;
  SELECT string_agg(class || '=' || n, ' ' ORDER BY class) INTO counted
  FROM (SELECT class, sum(row_count) AS n FROM arrival_stats
        WHERE source = 'sales'::regclass GROUP BY 1) AS classes;
END $$;

INSERT INTO sales VALUES (1, '2024-03-01', 10), (2, '2024-03-01', 20), (3, '2024-03-02', 30);
SELECT * FROM outcome();

COPY sales FROM stdin;
4	2024-03-02	40	1
5	2024-03-03	50	2
\.
SELECT * FROM outcome();

UPDATE sales SET amount = 11 WHERE id = 1;
SELECT * FROM outcome();

-- A row that moves corrects both dates, and counts once.
UPDATE sales SET sold_on = '2024-03-04' WHERE id = 2;
SELECT * FROM outcome();

DELETE FROM sales WHERE id = 3;
SELECT * FROM outcome();

INSERT INTO sales VALUES (1, '2024-03-09', 99), (6, '2024-03-06', 60) ON CONFLICT DO NOTHING;
SELECT * FROM outcome();

INSERT INTO sales VALUES (1, '2024-03-09', 12), (7, '2024-03-07', 70)
ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
SELECT * FROM outcome();

MERGE INTO sales s
USING (VALUES (6, 61), (7, NULL), (8, 80)) AS c (id, amount) ON s.id = c.id
WHEN MATCHED AND c.amount IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET amount = c.amount
WHEN NOT MATCHED THEN INSERT VALUES (c.id, '2024-03-08', c.amount);
SELECT * FROM outcome();

-- A cascade.
DELETE FROM stores WHERE id = 2;
SELECT * FROM outcome();

-- Two writes in one statement.
WITH gone AS (DELETE FROM sales WHERE id = 8 RETURNING amount)
INSERT INTO sales SELECT 9, '2024-03-09', amount FROM gone;
SELECT * FROM outcome();

-- Writes that match no row, fail or roll back leave no trace.
UPDATE sales SET amount = 0 WHERE id = -1;
\set VERBOSITY sqlstate
INSERT INTO sales VALUES (10, '2024-03-10', 1), (1, '2024-03-10', 1);
\set VERBOSITY default
BEGIN;
DELETE FROM sales;
ROLLBACK;
SELECT * FROM outcome();

-- Of these, only 10 and 13 are written.
BEGIN;
INSERT INTO sales VALUES (10, '2024-03-10', 100);
SAVEPOINT undone;
INSERT INTO sales VALUES (11, '2024-03-11', 110);
ROLLBACK TO undone;
DO $$
BEGIN
  INSERT INTO sales VALUES (12, '2024-03-12', 120), (10, '2024-03-12', 120);
EXCEPTION WHEN unique_violation THEN
  INSERT INTO sales VALUES (13, '2024-03-13', 130);
END $$;
COMMIT;
SELECT * FROM outcome();

-- A run sees its own transaction's writes, and rolls back with them.
BEGIN;
DELETE FROM sales WHERE id < 10;
SELECT * FROM outcome();
ROLLBACK;
SELECT * FROM outcome();

-- Writes before and after a run in one transaction.
BEGIN;
UPDATE sales SET amount = 101 WHERE id = 10;
SELECT * FROM outcome();
UPDATE sales SET amount = 102 WHERE id = 10;
COMMIT;
SELECT * FROM outcome();

SET session_replication_role = replica;
DELETE FROM sales WHERE id = 13;
RESET session_replication_role;
SELECT * FROM outcome();

TRUNCATE sales;
SELECT inserted, updated, deleted FROM reconcile('daily');
SELECT count(*) FROM daily;

-- More dates in one statement than any buffer holds.
INSERT INTO sales SELECT n, date '1960-01-01' + n, 1 FROM generate_series(1, 20000) AS n;
SELECT dates, inserted FROM reconcile('daily');
SELECT count(*) FROM verify('daily');

DROP SCHEMA write_paths CASCADE;
