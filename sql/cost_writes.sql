-- Every kind of write is applied without reading the source, whatever the mart is dated by.
\set test cost_writes
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CALL make('daily', 'SELECT sold_on, shop, sum(amount), count(*) FROM sales GROUP BY 1, 2');
CALL make('monthly', $$
  SELECT date_trunc('month', sold_on::timestamp)::date AS month, shop, avg(amount) FROM sales GROUP BY 1, 2 $$);
CREATE TABLE calendar AS
SELECT day::date, date_trunc('quarter', day + interval '1 month')::date AS quarter
FROM (SELECT generate_series(timestamp '2024-01-01', '2024-12-31', '1 day') UNION SELECT current_date) d (day);
ALTER TABLE calendar ADD PRIMARY KEY (day);
CALL make('fiscal', $$
  SELECT quarter, buyer, sum(amount) FROM sales JOIN calendar ON day = sold_on GROUP BY 1, 2 $$);
CALL make('lifetime', 'SELECT buyer, sum(amount), count(*) FROM sales GROUP BY 1');

-- On time.
INSERT INTO sales VALUES (5000, current_date, 1, 7, 12);
SELECT * FROM run();
UPDATE sales SET amount = 13 WHERE id = 5000;
SELECT * FROM run();
DELETE FROM sales WHERE id = 5000;
SELECT * FROM run();

-- Late.  The update moves the row to another day, month and quarter.
INSERT INTO sales VALUES (5001, '2024-01-10', 1, 7, 12);
SELECT * FROM run();
UPDATE sales SET sold_on = '2024-06-10' WHERE id = 5001;
SELECT * FROM run();
DELETE FROM sales WHERE id = 5001;
SELECT * FROM run();

-- Backfilled.
SET late_arrival.backfill = on;
INSERT INTO sales VALUES (5002, '2024-01-10', 1, 7, 12);
RESET late_arrival.backfill;
SELECT * FROM run();

-- Undated, and then given a date.
INSERT INTO sales VALUES (5003, NULL, 1, 7, 12), (5004, NULL, 1, 7, 1);
SELECT * FROM run();
UPDATE sales SET sold_on = '2024-01-10' WHERE id = 5003;
DELETE FROM sales WHERE id = 5004;
SELECT * FROM run();

-- COPY, MERGE and an upsert.
CREATE UNIQUE INDEX ON sales (id);
COPY sales (id, sold_on, shop, buyer, amount) FROM STDIN;
5005	2024-01-10	1	7	1
5006	2024-01-10	1	7	2
\.
MERGE INTO sales USING (VALUES (5005), (5006), (5007)) AS v (id) ON sales.id = v.id
WHEN MATCHED AND amount = 1 THEN DELETE
WHEN MATCHED THEN UPDATE SET amount = 4
WHEN NOT MATCHED THEN INSERT VALUES (v.id, '2024-01-10', 1, 7, 8);
INSERT INTO sales VALUES (5007, '2024-01-10', 1, 7, 16), (5008, '2024-01-10', 1, 7, 32)
ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
SELECT * FROM run();

-- What was rolled back is not applied.
BEGIN;
INSERT INTO sales VALUES (5009, '2024-01-10', 1, 7, 64);
SAVEPOINT kept;
DELETE FROM sales WHERE buyer = 8;
ROLLBACK TO kept;
COMMIT;
SELECT * FROM run();

-- A bulk load for one day and ten buyers costs their groups, and not its month's rows.
INSERT INTO sales SELECT 10000 + n, '2024-06-30', n % 5, n % 10, 1 FROM generate_series(1, 5000) n;
SELECT * FROM run(kept => 100);

-- Copies do not depend on where the rows are.
DELETE FROM sales WHERE id >= 10000;
VACUUM FULL sales;
SELECT * FROM run(kept => 100);

DROP SCHEMA :test CASCADE;
