-- A table that is rebuilt costs its marts the rows that differ.
\set test rebuilt_tables
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/cost.sql
\i :source_directory/sql/include/rebuild.sql

CREATE INDEX ON sales (buyer);
CREATE TABLE people AS SELECT n AS buyer, 'region ' || n % 4 AS region FROM generate_series(0, 399) n;
\set buyers 'SELECT buyer, region, clock_timestamp() AS built_at FROM people'
\set placed 'SELECT sold_on, region, amount FROM sales JOIN buyers USING (buyer)'
\set index 'CREATE INDEX ON buyers (buyer); ANALYZE buyers'
CALL rebuild('TABLE', 'buyers', :'buyers', :'index');
CREATE VIEW placed AS :placed;
CALL make('regional', 'SELECT sold_on, region, sum(amount) FROM sales JOIN buyers USING (buyer) GROUP BY 1, 2');
CALL make('viewed', 'SELECT region, sum(amount) FROM placed GROUP BY 1');

-- The same rows in another order, with another time in a column that no mart reads.
CALL rebuild('TABLE', 'buyers', :'buyers' || ' ORDER BY buyer DESC', :'index');
CALL rebuild('VIEW', 'placed', :'placed');
TABLE health;
SELECT * FROM run();

-- Buyer 7 has ten sales, on ten days.  Each leaves one region for a new one.
UPDATE people SET region = 'abroad' WHERE buyer = 7;
CALL rebuild('TABLE', 'buyers', :'buyers', :'index');
CALL rebuild('VIEW', 'placed', :'placed');
TABLE health;
SELECT * FROM run(100, 200);

-- Writes before and after a rebuild, and to the old table while both are there, count once each.
UPDATE buyers SET region = 'before' WHERE buyer = 8;
INSERT INTO people VALUES (9, 'region 1'), (9, 'region 1');
CALL rebuild('TABLE', 'buyers', :'buyers', :'index' || $$;
  DELETE FROM buyers__dbt_backup WHERE buyer = 10; UPDATE buyers SET region = 'between' WHERE buyer = 11 $$);
UPDATE buyers SET region = 'after' WHERE buyer = 12;
CALL rebuild('VIEW', 'placed', :'placed');
SELECT mart, method, is_exact FROM run();

-- If the hook calls track_dimension, the new table takes over then, before the old is dropped.
DELETE FROM people WHERE buyer = 9;
\set hook :index '; SELECT track_dimension(''buyers'', ''{buyer}'', inferred => NULL)'
CALL rebuild('TABLE', 'buyers', :'buyers', :'hook');
CALL rebuild('VIEW', 'placed', :'placed');
SELECT mart, method, is_exact FROM run();
UPDATE people SET region = 'overseas' WHERE buyer = 7;
CALL rebuild('TABLE', 'buyers', :'buyers', :'hook');
CALL rebuild('VIEW', 'placed', :'placed');
TABLE health;
SELECT * FROM run(100, 200);

-- With its columns in other places, nothing can be compared.
CALL rebuild('TABLE', 'buyers', 'SELECT region, buyer FROM people', :'index');
CALL rebuild('VIEW', 'placed', :'placed');
SELECT mart, method, changed, is_exact FROM run();

-- Without CASCADE, the old table stays.
ALTER TABLE buyers RENAME TO old_buyers;
CREATE TABLE buyers (LIKE old_buyers);
DROP VIEW placed CASCADE;
\set VERBOSITY terse
DROP TABLE old_buyers;
\set VERBOSITY default
CALL drop_marts();

-- A source, with its hook and without.  A late invoice on a closed date is held, with its row.
ALTER TABLE sales RENAME TO raw;
SELECT untrack('raw');
\set hook 'CREATE INDEX ON sales (sold_on); SELECT track(''sales'', ''sold_on'')'
CALL rebuild('TABLE', 'sales', 'TABLE raw', :'hook');
CALL make('daily', 'SELECT sold_on, sum(amount) FROM sales GROUP BY 1');
CALL make('lifetime', 'SELECT buyer, sum(amount), count(*) FROM sales GROUP BY 1');
CALL make('median', 'SELECT sold_on, percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM sales GROUP BY 1');
SELECT count(*) FROM claim_dates('sales', 'export');
CALL rebuild('TABLE', 'sales', 'TABLE raw', :'hook');
SELECT * FROM run();
UPDATE raw SET amount = amount + 1 WHERE id = 100;
UPDATE raw SET sold_on = NULL WHERE id = 200;
CALL rebuild('TABLE', 'sales', 'TABLE raw', 'CREATE INDEX ON sales (sold_on)');
SELECT source, business_date FROM sources WHERE source = 'sales'::regclass;
TABLE health;
SELECT mart, method, changed, is_exact FROM run();
SELECT count(*) FROM arrival_stats WHERE source = 'sales'::regclass;
-- A consumer may read any column, so it is given every date after a swap.
SELECT count(*) FROM claim_dates('sales', 'export');

SELECT close_period('daily', '2024-01-31');
INSERT INTO raw VALUES (5000, '2024-01-15', 1, 1, 250);
CALL rebuild('TABLE', 'sales', 'TABLE raw', :'hook');
SELECT method, held FROM reconcile('daily');
SELECT business_date, class, old_row, new_row -> 'amount' AS amount FROM changed_rows('daily', NULL, NULL);
SELECT count(*) FROM reopen('daily', '2024-01-01', 'the test goes on');
SELECT mart, is_exact FROM run();

-- When most rows differ, the marts are rebuilt.
CALL rebuild('TABLE', 'sales', 'SELECT id, sold_on, shop, buyer, (amount + 1)::numeric(12, 2) AS amount FROM raw', :'hook');
SELECT mart, method, is_exact FROM run();

-- A partitioned table, whose partition has its columns in another order.
ALTER TABLE sales RENAME TO old_sales;
CREATE TABLE sales (LIKE old_sales) PARTITION BY RANGE (sold_on);
CREATE TABLE early (amount numeric(12, 2), buyer integer, shop integer, sold_on date, id integer);
ALTER TABLE sales ATTACH PARTITION early FOR VALUES FROM (MINVALUE) TO ('2024-03-01');
CREATE TABLE late PARTITION OF sales DEFAULT;
INSERT INTO sales SELECT * FROM old_sales WHERE id NOT IN (30, 3000);
DROP TABLE old_sales CASCADE;
SELECT mart, changed, is_exact FROM run();
CALL drop_marts();

-- Rows with the same stored bytes still differ if they take a later column from different defaults.
CREATE TABLE weights AS SELECT 1 AS shop;
ALTER TABLE weights ADD weight integer DEFAULT 2;
CALL make('weighted', 'SELECT shop, sum(weight) FROM weights GROUP BY 1');
CALL rebuild('TABLE', 'weights', 'SELECT 1 AS shop', 'ALTER TABLE weights ADD weight integer DEFAULT 3');
SELECT mart, method, changed, is_exact FROM run();
CALL drop_marts();

-- The old and new rows are in such different orders that they cannot be matched in memory.  They
-- are sorted if the mart's query is expensive, and otherwise the mart is rebuilt.
RESET enable_seqscan;
SET maintenance_work_mem = '1MB';
\set many 'SELECT n AS buyer, md5(n::text) AS name FROM generate_series(0, 79999) n'
CALL rebuild('TABLE', 'names', :'many');
CREATE FUNCTION score(name text) RETURNS integer LANGUAGE plpgsql IMMUTABLE COST 10000
  AS 'BEGIN RETURN ascii(name); END';
CALL make('dear', 'SELECT sum(score(name)), 1 AS one FROM names', '{one}');
CALL rebuild('TABLE', 'names', :'many' || ' ORDER BY 2');
SELECT mart, method, is_exact FROM run();
CALL drop_marts();
CALL make('cheap', 'SELECT count(name), 1 AS one FROM names', '{one}');
CALL rebuild('TABLE', 'names', :'many');
SELECT mart, method, is_exact FROM run();
RESET maintenance_work_mem;

-- Above READ COMMITTED, the transaction may not see all the rows of the old table.
BEGIN ISOLATION LEVEL REPEATABLE READ;
ALTER TABLE names RENAME TO old_names;
CREATE TABLE names AS SELECT * FROM old_names WHERE buyer > 0;
DROP TABLE old_names CASCADE;
COMMIT;
SELECT mart, method, changed, is_exact FROM run();

DROP SCHEMA rebuilt_tables CASCADE;
