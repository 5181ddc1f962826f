-- A past as_of sees a figure as it was known then, whatever was done to its rows since.
CREATE SCHEMA revisions;
SET search_path = revisions, late_arrival;
SET datestyle = ISO;
SET timezone = UTC;
\pset null NULL

-- Each date is first reported as 80, and revised to 100 by the next day's snapshot.
CREATE TABLE reported (day date PRIMARY KEY, cases numeric, seen timestamptz);
SELECT track('reported', 'day', 'seen') \gset
CREATE TABLE export (day date, cases numeric);
DO $$BEGIN FOR i IN 0..19 LOOP
  UPDATE export SET cases = 100;
  INSERT INTO export VALUES (date '2024-03-01' + i, 80);
  PERFORM apply_snapshot('reported', 'export', taken_at => date '2024-03-01' + i);
END LOOP; END$$;
SELECT * FROM nowcast('reported', '2024-03-20', 'cases') ORDER BY 1 DESC LIMIT 2;
SELECT * FROM completeness('reported', '2024-03-10', 'cases') ORDER BY 1 DESC LIMIT 2;
SELECT age, raw_error, error FROM backtest('reported', 'cases') WHERE age < 2;

-- What 1 March had on each of its first five days, and what it has now.
CREATE FUNCTION story(source regclass, measure text, OUT past numeric[], OUT now numeric)
LANGUAGE sql AS $$
  SELECT array_agg(so_far ORDER BY n) FILTER (WHERE n < 5), min(so_far) FILTER (WHERE n = 9999)
  FROM unnest('{0, 1, 2, 3, 4, 9999}'::integer[]) n
  LEFT JOIN completeness(source, date '2024-03-01' + n, measure) ON business_date = '2024-03-01' $$;

CREATE DOMAIN price AS numeric(12, 2);
CREATE TABLE sales (id integer, day date, received date, changed date, amount price, units bigint,
                    weight real, score float8, fee money, region text) PARTITION BY LIST (region);
CREATE TABLE north PARTITION OF sales FOR VALUES IN ('north');
CREATE TABLE south (region text, fee money, score float8, weight real, units bigint, amount price,
                    changed date, received date, day date, id integer);
ALTER TABLE sales ATTACH PARTITION south FOR VALUES IN ('south');
SELECT track('sales', 'day', 'received', 'changed') \gset
CREATE PROCEDURE start() LANGUAGE sql AS $$
  TRUNCATE sales;
  INSERT INTO sales VALUES (1, '2024-03-01', '2024-03-01', NULL, 10.10, 5000000000, 0.1, 0.5, 1, 'north'),
                           (2, '2024-03-01', '2024-03-02', NULL, 20.20, 1, 0.2, 0.25, 2, 'south') $$;

-- An update is made on the day that it gives to modified_at. Every kind of number is followed.
CALL start();
UPDATE sales SET amount = amount + 1, units = -units, weight = 1, score = NULL, fee = fee * 2,
                 changed = '2024-03-04';
SELECT measure, past, now
FROM unnest('{NULL, amount, units, weight, score, fee}'::text[]) measure, story('sales', measure);

-- Or on the day that it gives to arrived_at, as an upsert does. An earlier day corrects the record.
CALL start();
UPDATE sales SET amount = 11, received = '2024-03-03' WHERE id = 1;
UPDATE sales SET amount = 12, received = '2024-03-05' WHERE id = 1;
UPDATE sales SET received = '2024-03-01' WHERE id = 2;
SELECT * FROM story('sales', 'amount');

-- Or else today, as is a delete. A rollback leaves nothing.
CALL start();
UPDATE sales SET amount = 1 WHERE id = 1;
BEGIN;
SAVEPOINT mistake;
UPDATE sales SET amount = 999;
ROLLBACK TO mistake;
DELETE FROM sales WHERE id = 2;
COMMIT;
SELECT * FROM story('sales', 'amount') UNION ALL SELECT * FROM story('sales', NULL);

-- A row that moves to another date leaves its own.
CALL start();
UPDATE sales SET day = '2024-03-02', changed = '2024-03-04' WHERE id = 1;
SELECT * FROM story('sales', 'amount');
SELECT as_of, so_far FROM unnest('{2024-03-03, 2024-03-04}'::date[]) as_of, nowcast('sales', as_of, 'amount')
WHERE business_date = '2024-03-02';

-- Rows that are deleted and inserted again with their old arrival times count once, and so does a
-- row that moves to another partition.
CALL start();
CREATE TABLE reload AS TABLE sales;
UPDATE reload SET amount = amount * 2;
DELETE FROM sales;
INSERT INTO sales TABLE reload;
UPDATE sales SET region = 'south', amount = 1 WHERE id = 1;
SELECT * FROM story('sales', 'amount') UNION ALL SELECT * FROM story('sales', NULL);
UPDATE sales SET region = 'north', day = '2024-03-02' WHERE id = 1;
SELECT so_far FROM nowcast('sales', '2024-03-05', 'amount') WHERE business_date = '2024-03-02';
UPDATE sales SET day = '2024-03-01';

-- Reloading row by row counts each row once too, also after a rollback.
CALL start();
BEGIN;
DELETE FROM sales WHERE id = 1;
SAVEPOINT again;
INSERT INTO sales SELECT * FROM reload WHERE id = 1;
ROLLBACK TO again;
INSERT INTO sales SELECT * FROM reload WHERE id = 1;
INSERT INTO sales (id, day, received, amount, region) VALUES (3, '2024-03-01', '2024-03-01', 100, 'north');
COMMIT;
SELECT * FROM story('sales', 'amount');

-- A backfill that corrects a revised row leaves the past as the rows are now.
CALL start();
UPDATE sales SET amount = 1000;
BEGIN;
SET LOCAL late_arrival.backfill = on;
UPDATE sales SET amount = 10 WHERE id = 1;
COMMIT;
SELECT * FROM story('sales', 'amount');

-- A backfilled row that has gone takes nothing from the others.
BEGIN;
SET LOCAL late_arrival.backfill = on;
INSERT INTO sales SELECT * FROM reload;
COMMIT;
CALL start();
UPDATE sales SET amount = amount + 1;
SELECT * FROM story('sales', 'amount');

-- A column keeps its history under a new name, and a new column does not inherit it.
ALTER TABLE sales RENAME amount TO net;
SELECT * FROM story('sales', 'net');
ALTER TABLE sales DROP net;
ALTER TABLE sales ADD net numeric DEFAULT 7;
SELECT * FROM story('sales', 'net');

-- A backfill corrects the past. No value makes a write fail, and a corrected NaN leaves no trace.
BEGIN;
SET LOCAL late_arrival.backfill = on;
UPDATE sales SET net = CASE id WHEN 1 THEN 'NaN' ELSE 3.0 END;
COMMIT;
UPDATE sales SET net = 5 WHERE id = 1;
SELECT * FROM story('sales', 'net');
UPDATE sales SET net = 9e131071, score = 1e308, units = 9223372036854775807;
UPDATE sales SET net = -9e131071, score = -1e308, units = -9223372036854775808;
UPDATE sales SET net = 1, score = 'infinity', units = 0;
SELECT now FROM story('sales', 'net');

-- Another column for arrived_at, or untrack, forgets the revisions.
CREATE VIEW stored AS
SELECT DISTINCT table_name
FROM late_arrival_internal.revision JOIN late_arrival_internal.known_table ON table_id = source_id
WHERE schema_name = 'revisions' ORDER BY 1;
TABLE stored;
SELECT track('sales', 'day', 'changed') \gset
SELECT untrack('reported') \gset
TABLE stored;

-- A table that is rebuilt and swapped in keeps them, if its dates are read the same way.
CREATE PROCEDURE make_visits(people integer) LANGUAGE plpgsql AS $$BEGIN
  CREATE TABLE visits (day date, seen date, paid date, people integer);
  INSERT INTO visits VALUES ('2024-03-01', '2024-03-03', '2024-03-02', people);
END$$;
CREATE PROCEDURE revise_visits() LANGUAGE plpgsql AS $$BEGIN
  CALL make_visits(80);
  UPDATE visits SET seen = '2024-03-02';
  PERFORM track('visits', 'day', 'seen');
  UPDATE visits SET people = 100, seen = '2024-03-03';
END$$;
CALL revise_visits();
ALTER TABLE visits RENAME TO first_visits;
CALL make_visits(100);
SELECT track('visits', 'day', 'seen') \gset
DROP TABLE first_visits;
SELECT * FROM story('visits', 'people');
-- By another column, all 100 came on 2 March. The revision from 80 to 100 does not apply.
ALTER TABLE visits RENAME TO second_visits;
CALL make_visits(100);
SELECT track('visits', 'day', 'paid') \gset
SELECT * FROM story('visits', 'people');
DROP TABLE visits, second_visits;

-- The revisions of a dropped table are not applied to the next one of its name.
CALL revise_visits();
TABLE stored;
DROP TABLE visits;
TABLE stored;
CALL make_visits(7);
SELECT track('visits', 'day', 'seen') \gset
SELECT * FROM story('visits', 'people');

SET client_min_messages = warning;
DROP SCHEMA revisions CASCADE;
