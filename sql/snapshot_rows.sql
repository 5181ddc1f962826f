-- New, changed, missing and returning rows, and the snapshots that are refused.
CREATE SCHEMA snapshot_rows;
SET search_path = snapshot_rows, late_arrival;
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET client_min_messages = warning;
\set SHOW_CONTEXT never
\pset format unaligned

CREATE TABLE items (
  id integer PRIMARY KEY, day date, name varchar(5), price numeric(6, 2), tags json,
  is_void boolean NOT NULL DEFAULT false, twice numeric GENERATED ALWAYS AS (price * 2) STORED);
CREATE TEMPORARY TABLE export ("PRICE" text, "Name" text, ignored text, "Id" text, day text, tags text);
INSERT INTO export SELECT '1.005', 'a', 'x', i, date '2024-03-01' + i, '{}' FROM generate_series(1, 10) i;
SELECT * FROM apply_snapshot('items', 'export', taken_at => '2024-04-01');

-- Unchanged rows stay where they are.  NULL, the empty string and another case all differ.
CREATE TABLE places AS SELECT id, ctid AS place FROM items;
UPDATE export SET "Name" = CASE "Id" WHEN '1' THEN NULL WHEN '2' THEN '' ELSE 'A' END
WHERE "Id" IN ('1', '2', '3');
UPDATE export SET tags = '[]' WHERE "Id" = '4';
UPDATE export SET "PRICE" = '1.010' WHERE "Id" = '5';
SELECT * FROM apply_snapshot('items', 'export', taken_at => '2024-04-02');
SELECT array_agg(id ORDER BY id) AS rewritten FROM items JOIN places USING (id) WHERE items.ctid <> place;
UPDATE export SET "Name" = CASE "Id" WHEN '1' THEN '' END WHERE "Id" IN ('1', '2');
SELECT * FROM apply_snapshot('items', 'export', taken_at => '2024-04-03');

-- The same time is a retry, and an earlier one is refused.
SELECT * FROM apply_snapshot('items', 'export', taken_at => '2024-04-03');
SELECT * FROM apply_snapshot('items', 'export', taken_at => '2024-04-02');

-- Refused snapshots, each of which also has a change.
CREATE TABLE earlier AS SELECT items::text FROM items;
CREATE TABLE bad AS TABLE export;
UPDATE bad SET "PRICE" = '9' WHERE "Id" = '6';
INSERT INTO bad SELECT * FROM bad WHERE "Id" = '7';
SELECT * FROM apply_snapshot('items', 'bad');
UPDATE bad SET "Id" = '70' WHERE "Id" = '7';
SELECT * FROM apply_snapshot('items', 'bad');
UPDATE bad SET "Id" = NULL WHERE "Id" = '70';
SELECT * FROM apply_snapshot('items', 'bad');
DELETE FROM bad WHERE "Id" IS NULL OR "Id" = '8';
SELECT * FROM apply_snapshot('items', 'bad');
UPDATE bad SET "Name" = 'too long' WHERE "Id" = '9';
SELECT * FROM apply_snapshot('items', 'bad', max_missing => 1);
UPDATE bad SET "PRICE" = 'n/a' WHERE "Id" = '9';
SELECT * FROM apply_snapshot('items', 'bad', max_missing => 1);
ALTER TABLE bad ALTER "PRICE" TYPE date USING NULL;
SELECT * FROM apply_snapshot('items', 'bad');
ALTER TABLE bad DROP "PRICE";
SELECT * FROM apply_snapshot('items', 'bad');
SELECT * FROM apply_snapshot('items', 'export', on_missing => 'drop');
SELECT * FROM apply_snapshot('items', 'export', on_missing => 'void');
SELECT * FROM apply_snapshot('items', 'export', on_missing => 'void', voided => 'name');
SELECT * FROM apply_snapshot('items', 'export', max_missing => 10);
SELECT * FROM apply_snapshot('items', 'export', from_date => '2024-03-01');
SELECT count(*) AS changed FROM (SELECT items::text FROM items EXCEPT TABLE earlier) rows;

-- One row in ten may be missing.  The refusals did not move the time of the last snapshot.
CREATE TEMPORARY VIEW fewer AS SELECT * FROM export WHERE "Id" <> '10';
SELECT * FROM apply_snapshot('items', 'fewer', taken_at => '2024-04-04', on_missing => 'keep');
SELECT * FROM apply_snapshot('items', 'fewer', on_missing => 'void', voided => 'IS_VOID');
SELECT id FROM items WHERE is_void;
SELECT * FROM apply_snapshot('items', 'fewer', on_missing => 'void', voided => 'is_void', max_missing => 0);
SELECT * FROM apply_snapshot('items', 'export', on_missing => 'void', voided => 'is_void');
SELECT id FROM items WHERE is_void;
SELECT * FROM apply_snapshot('items', 'fewer');
SELECT * FROM apply_snapshot('items', 'export');

-- A snapshot of some dates says nothing of the others.  The target has partitions and no key.
CREATE TABLE sales (store text, n integer, day date) PARTITION BY RANGE (day);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE sales_2 PARTITION OF sales DEFAULT;
SELECT track('sales', 'day') \gset
INSERT INTO sales VALUES ('a', 1, '2024-01-30'), ('a', 2, '2024-01-31'), ('a', 3, '2024-02-01'),
                         ('a', 4, '2024-02-02'), ('a', 5, '2024-02-03'), ('a', 6, NULL);
CREATE TABLE some_days AS SELECT * FROM sales WHERE n IN (1, 3);
UPDATE some_days SET day = '2024-02-02' WHERE n = 1;
SELECT * FROM apply_snapshot('sales', 'some_days');
SELECT * FROM apply_snapshot('sales', 'some_days', '{store, n}', max_missing => 0.6,
                             from_date => '2024-01-31', to_date => '2024-02-02');
SELECT * FROM apply_snapshot('sales', 'some_days', '{store, n}', max_missing => 0.7,
                             from_date => '2024-01-31', to_date => '2024-02-02');
TABLE sales ORDER BY n;

-- Only the owner may apply one.
CREATE ROLE regress_exporter;
GRANT USAGE ON SCHEMA snapshot_rows TO regress_exporter;
SET ROLE regress_exporter;
\set VERBOSITY sqlstate
SELECT * FROM apply_snapshot('sales', 'some_days', '{n}');
RESET ROLE;
DROP OWNED BY regress_exporter;
DROP ROLE regress_exporter;

DROP SCHEMA snapshot_rows CASCADE;
