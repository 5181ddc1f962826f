-- Every way of writing rows reaches the mart, and each row is counted once.
\set schema change_writes
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all

CREATE TABLE store (id int PRIMARY KEY);
INSERT INTO store VALUES (1), (2), (3);
CREATE TABLE sales (
  id int PRIMARY KEY, day date, amount int,
  store int DEFAULT 1 REFERENCES store ON UPDATE CASCADE ON DELETE CASCADE,
  corrects int REFERENCES sales ON DELETE CASCADE);
CALL set_up('sales', 'daily');

COPY sales (id, day, amount) FROM stdin (FORMAT csv);
1,2024-01-01,10
2,2024-01-02,20
3,,30
\.
SELECT outcome('daily'), counts('sales');
INSERT INTO sales VALUES (1, '2024-01-01', 11), (4, '2024-01-04', 40)
ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
INSERT INTO sales VALUES (1, '2024-01-09', 99) ON CONFLICT DO NOTHING;
SELECT outcome('daily'), counts('sales');
MERGE INTO sales s USING (VALUES (2), (4), (5)) v (id) ON s.id = v.id
WHEN MATCHED AND s.id = 2 THEN DELETE
WHEN MATCHED THEN UPDATE SET day = '2024-01-01'
WHEN NOT MATCHED THEN INSERT VALUES (v.id, '2024-01-05', 50, 2);
SELECT outcome('daily'), counts('sales');
WITH gone AS (DELETE FROM sales WHERE id = 3 RETURNING amount)
INSERT INTO sales SELECT 6, '2024-01-06', amount, 1, 5 FROM gone;
SELECT outcome('daily'), counts('sales');

-- Cascades, from another table and then within this one.
UPDATE store SET id = 20 WHERE id = 2;
SELECT outcome('daily'), counts('sales');
DELETE FROM store WHERE id = 20;
SELECT outcome('daily'), counts('sales');
TRUNCATE store CASCADE;
SELECT outcome('daily'), counts('sales');

-- The replica role.
CREATE TABLE loads (day date, amount int CHECK (amount > 0));
CALL set_up('loads', 'loaded');
SET session_replication_role = replica;
INSERT INTO loads VALUES ('2024-01-01', 1), ('2024-01-02', 2);
UPDATE loads SET amount = 3 WHERE amount = 2;
DELETE FROM loads WHERE amount = 1;
SELECT outcome('loaded'), counts('loads');
DELETE FROM loaded;
TRUNCATE loads;
RESET session_replication_role;
SELECT outcome('loaded');

-- Savepoints, and a statement that fails after some of its rows.
BEGIN;
INSERT INTO loads VALUES ('2024-02-01', 1);
SAVEPOINT outer_point;
INSERT INTO loads VALUES ('2024-02-02', 1);
SAVEPOINT inner_point;
INSERT INTO loads VALUES ('2024-02-03', 1);
RELEASE inner_point;
SELECT outcome('loaded');
INSERT INTO loads VALUES ('2024-02-04', 1), ('2024-02-04', -1);
ROLLBACK TO outer_point;
INSERT INTO loads VALUES ('2024-02-05', 1);
COMMIT;
SELECT outcome('loaded'), counts('loads');

-- Subtransactions inside a writing statement: of 4 rows and their 4 echoes, 2 echoes are undone.
CREATE FUNCTION echo(n int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO loads VALUES ('2024-03-02', n);
  RETURN n / (n % 2);
EXCEPTION WHEN division_by_zero THEN
  RETURN n;
END $$;
INSERT INTO loads SELECT '2024-03-01', echo(n) FROM generate_series(1, 4) n;
SELECT outcome('loaded'), counts('loads');

-- A load and its run commit or roll back together, at each isolation level.
BEGIN;
INSERT INTO loads VALUES ('2024-04-01', 1);
SELECT outcome('loaded');
ROLLBACK;
SELECT outcome('loaded'), counts('loads');
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO loads VALUES ('2024-04-02', 1);
SELECT outcome('loaded');
INSERT INTO loads VALUES ('2024-04-02', 1);
SELECT outcome('loaded');
COMMIT;
BEGIN ISOLATION LEVEL SERIALIZABLE;
INSERT INTO loads VALUES ('2024-04-03', 1);
SELECT outcome('loaded');
COMMIT;
SELECT outcome('loaded'), counts('loads');
SELECT business_date, change FROM late_arrival.audit
WHERE mart = 'loaded'::regclass AND business_date >= '2024-04-01' ORDER BY audit_id;

-- A run inside a statement is refused while the statement's marks are unwritten.
WITH loaded_rows AS (INSERT INTO loads VALUES ('2024-05-01', 1) RETURNING day)
SELECT outcome('loaded') FROM loaded_rows;
CREATE FUNCTION run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM late_arrival.reconcile('loaded');
  RETURN NULL;
END $$;
CREATE TRIGGER run_after AFTER INSERT ON loads EXECUTE FUNCTION run();
INSERT INTO loads VALUES ('2024-05-02', 1);
SELECT outcome('loaded'), counts('loads');

-- A run just before the rows go must not use up the mark of a TRUNCATE.
CREATE TRIGGER run_before BEFORE TRUNCATE ON loads EXECUTE FUNCTION run();
TRUNCATE loads;
SELECT outcome('loaded');

DROP SCHEMA change_writes CASCADE;
