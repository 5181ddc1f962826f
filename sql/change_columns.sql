-- Names, columns, inheritance and persistence.
\set schema change_columns
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all

CREATE TABLE sales (spare int, day date, amount numeric, class text);
SELECT late_arrival.track('sales', 'day', class_column => 'class');
SELECT late_arrival.create_mart('daily', 'SELECT day, sum(amount) AS total FROM sales GROUP BY 1');

-- Renames are followed, and cost no run.
CREATE SCHEMA change_other;
ALTER TABLE sales RENAME TO orders;
ALTER TABLE orders RENAME day TO "Sold on";
ALTER TABLE orders RENAME class TO kind;
ALTER TABLE orders SET SCHEMA change_other;
ALTER TABLE daily SET SCHEMA change_other;
ALTER SCHEMA change_other RENAME TO change_moved;
ALTER INDEX change_moved.daily RENAME TO by_day;
SELECT source, business_date, class_column FROM late_arrival.sources WHERE source = 'change_moved.orders'::regclass;
SELECT outcome('change_moved.by_day');
INSERT INTO change_moved.orders VALUES (0, '2024-01-01', 1.25) RETURNING kind;
SELECT outcome('change_moved.by_day'), counts('change_moved.orders');
BEGIN;
ALTER TABLE change_moved.orders RENAME "Sold on" TO undone;
INSERT INTO change_moved.orders VALUES (0, '2024-01-09', 1);
ROLLBACK;
ALTER TABLE change_moved.orders SET SCHEMA change_columns;
ALTER TABLE change_moved.by_day SET SCHEMA change_columns;
ALTER TABLE orders RENAME TO sales;
ALTER TABLE sales RENAME "Sold on" TO day;
ALTER TABLE by_day RENAME TO daily;
DROP SCHEMA change_moved;
ALTER TABLE daily RENAME total TO revenue;
SELECT outcome('daily');
ALTER TABLE daily RENAME revenue TO total;

CREATE TYPE visit AS (day date, amount int);
CREATE TABLE visits OF visit;
CALL set_up('visits', 'visited');
ALTER TYPE visit RENAME ATTRIBUTE day TO seen_on CASCADE;
INSERT INTO visits VALUES ('2024-01-01', 1);
SELECT outcome('visited'), counts('visits');

-- Columns that the query does not use come and go.
ALTER TABLE sales DROP spare, DROP kind, ADD note text DEFAULT 'none';
SELECT outcome('daily');
INSERT INTO sales VALUES ('2024-01-02', 2.25);
SELECT outcome('daily'), counts('sales');
SELECT new_row FROM late_arrival.late_rows WHERE source = 'sales'::regclass AND business_date = '2024-01-02';

-- A query over whole rows sees them all.
SELECT late_arrival.create_mart('whole', 'SELECT day, count(DISTINCT s) AS kinds FROM sales s GROUP BY 1');
CREATE DOMAIN label AS text;
ALTER TABLE sales ADD tag label;
INSERT INTO sales VALUES ('2024-01-02', 2.25, 'other', NULL), ('2024-01-02', 2.25, 'none', 'tagged');
SELECT outcome('whole');
ALTER TABLE sales ALTER note TYPE text USING 'same';
SELECT outcome('whole');
DROP DOMAIN label CASCADE;
SELECT outcome('whole');
SELECT late_arrival.drop_mart('whole');
SELECT outcome('daily');

-- A mart's own columns.
ALTER TABLE daily ALTER total TYPE numeric(10, 0);
SELECT FROM late_arrival.reconcile('daily');
ALTER TABLE daily ALTER total TYPE numeric;
SELECT outcome('daily');
ALTER TABLE daily ALTER total TYPE numeric USING 0;
SELECT outcome('daily');
ALTER TABLE daily DROP total;
SELECT outcome('daily');
ALTER TABLE daily ADD total numeric;
SELECT outcome('daily');
ALTER TABLE daily ADD extra int;
SELECT outcome('daily');
ALTER TABLE daily DROP extra;
SELECT outcome('daily');

-- Setting up again round a change of type keeps the history.
SELECT count(*) AS audited FROM late_arrival.audit WHERE mart = 'daily'::regclass \gset
SELECT late_arrival.drop_mart('daily', keep_table => true);
SELECT late_arrival.untrack('sales');
ALTER TABLE sales ALTER amount TYPE int;
CALL set_up('sales', 'daily');
SELECT outcome('daily'), counts('sales');
SELECT count(*) - :audited FROM late_arrival.audit WHERE mart = 'daily'::regclass;

-- Dropping the business date takes the triggers along, and writes go on.
ALTER TABLE sales DROP day CASCADE;
INSERT INTO sales VALUES (1);
SELECT outcome('daily');
ALTER TABLE sales ADD day date DEFAULT '2024-02-01';
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
SELECT outcome('daily');

ALTER TABLE sales DROP amount CASCADE, ADD amount int DEFAULT 7;
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
SELECT outcome('daily');

-- What would let rows change unseen is refused.
CREATE TABLE child () INHERITS (sales);
CREATE TEMPORARY TABLE child () INHERITS (sales);
CREATE SCHEMA change_other CREATE TABLE child () INHERITS (change_columns.sales);
CREATE TABLE child (LIKE sales);
ALTER TABLE child INHERIT sales;
CREATE TABLE mart_child () INHERITS (daily);
ALTER TABLE sales SET UNLOGGED;
ALTER TABLE daily SET UNLOGGED;
CREATE TABLE base (day date);
ALTER TABLE daily INHERIT base;

-- A source may have a parent: writes and renames through it are seen.
ALTER TABLE sales INHERIT base;
SELECT late_arrival.track('base', 'day');
ALTER TABLE base RENAME day TO sold_on;
UPDATE base SET sold_on = '2024-02-02';
SELECT pending('daily');
SELECT outcome('daily');

-- A new expression changes a generated column in every row, though a virtual one rewrites none.
DO $$
DECLARE
  version integer = current_setting('server_version_num');
BEGIN
  IF version < 170000 THEN RETURN; END IF;
  EXECUTE format('CREATE TABLE priced (day date, net integer, gross integer GENERATED ALWAYS AS (net * 2) %s)',
                 CASE WHEN version >= 180000 THEN 'VIRTUAL' ELSE 'STORED' END);
  INSERT INTO priced VALUES ('2024-01-01', 10);
  PERFORM late_arrival.track('priced', 'day');
  PERFORM late_arrival.create_mart('takings', 'SELECT day, sum(gross) FROM priced GROUP BY 1', every => NULL);
  EXECUTE 'ALTER TABLE priced ALTER gross SET EXPRESSION AS (net * 3)';
  PERFORM late_arrival.reconcile('takings');
  ASSERT (SELECT sum FROM takings) = 30;

  -- So does a change to what it is generated from, which the mart does not read itself.
  CREATE TABLE items (LIKE priced INCLUDING GENERATED, PRIMARY KEY (day));
  INSERT INTO items VALUES ('2024-01-01', 1);
  PERFORM late_arrival.track_dimension('items', '{day}', inferred => NULL);
  PERFORM late_arrival.create_mart('takings', every => NULL, query =>
    'SELECT p.day, sum(i.gross) FROM priced p JOIN items i ON i.day = p.day GROUP BY 1');
  UPDATE items SET net = 2;
  PERFORM late_arrival.reconcile('takings');
  ASSERT (SELECT sum FROM takings) = 6;
END $$;

DROP SCHEMA change_columns CASCADE;
