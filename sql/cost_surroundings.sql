-- Changes that do not bear on a mart cost its run nothing.
\set test cost_surroundings
\getenv here PG_ABS_SRCDIR
\i :here/sql/include/cost.sql

CREATE TABLE shops (shop integer PRIMARY KEY, region text, phone text, is_inferred boolean);
INSERT INTO shops SELECT n, 'north', '555' FROM generate_series(0, 4) n;
SELECT track_dimension('shops', '{shop}') \gset
SELECT link('sales', 'shops', '{shop}') \gset
CALL make('regions', 'SELECT sold_on, region, sum(amount) FROM sales JOIN shops USING (shop) GROUP BY 1, 2');

-- A column of the dimension that the mart does not read.
INSERT INTO sales VALUES (5000, '2024-03-01', 1, 7, 1);
UPDATE shops SET phone = '556';
SELECT * FROM run();

-- A sale for an unknown shop makes a placeholder.  The run is still a delta, for both dates.
INSERT INTO sales VALUES (5001, '2024-03-01', 1, 7, 1), (5002, '2024-04-01', 9, 7, 1);
SELECT mart, method, changed, is_exact FROM run();

-- DDL on other tables, such as a loader's staging table, does not make it read its set-up again.
CREATE FUNCTION set_up_read() RETURNS numeric
RETURN rows_read('{late_arrival_internal.known_table, late_arrival_internal.mart}'::regclass[]::oid[]);
CREATE TEMPORARY TABLE staging AS SELECT * FROM sales LIMIT 1;
BEGIN;
INSERT INTO sales TABLE staging;
SELECT method FROM reconcile('regions');
TRUNCATE staging;
INSERT INTO sales VALUES (5003, '2024-03-01', 1, 7, 1);
SELECT set_up_read() AS read_before \gset
SELECT method FROM reconcile('regions');
SELECT set_up_read() - :read_before AS set_up_read;
COMMIT;

DROP SCHEMA :test CASCADE;
