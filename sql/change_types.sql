-- ALTER COLUMN TYPE goes through, and the marts follow or say why they cannot.
\set test change_types
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/cost.sql
\i :source_directory/sql/include/rebuild.sql

CREATE VIEW types AS
SELECT mart, string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) AS columns
FROM own_marts JOIN pg_attribute ON attrelid = mart AND attnum > 0 GROUP BY 1 ORDER BY mart::text;

CREATE TABLE orders (day date, loaded_at timestamp, shop varchar(5), quantity integer, note varchar(10));
CREATE TABLE shops (shop varchar(5), region varchar(5));
INSERT INTO orders VALUES ('2024-03-12', '2024-03-12', 'a', 1, 'x'), ('2024-03-13', '2024-03-13', 'b', 2, 'y');
INSERT INTO shops VALUES ('a', 'north'), ('b', 'south');
SELECT track('orders', 'day', 'loaded_at');
CALL make('daily', 'WITH o AS (SELECT * FROM orders)
                    SELECT day, region, sum(quantity) AS sold FROM o JOIN shops USING (shop) GROUP BY 1, 2');
CALL make('above', 'SELECT day, max(sold) AS best FROM daily GROUP BY 1');

-- A column that is selected but never used costs nothing.
ALTER TABLE orders ALTER note TYPE varchar(200);
TABLE health;
SELECT mart, method FROM run();

-- A mart's columns grow with its query's, and so do those of the mart above.
INSERT INTO orders VALUES ('2024-03-12', '2024-03-20', 'a', 4, 'pending');
ALTER TABLE orders ALTER quantity TYPE numeric(10, 2);
ALTER TABLE shops ALTER region TYPE text;
TABLE types;
INSERT INTO orders VALUES ('2024-03-13', '2024-03-20', 'b', 0.25, 'a fraction');
UPDATE shops SET region = 'the far north' WHERE shop = 'a';
SELECT count(*) FROM reconcile('above');
SELECT * FROM daily ORDER BY 1;
SELECT * FROM above ORDER BY 1;
SELECT * FROM verify_audit('daily');

-- A narrower type leaves a column as it is if a stored figure would not survive it.
ALTER TABLE orders ALTER quantity TYPE integer;
TABLE types;
SELECT count(*) FROM reconcile('above');
SELECT * FROM above ORDER BY 1;

-- The date columns, which the triggers name.
ALTER TABLE orders ALTER loaded_at TYPE timestamptz, ALTER day TYPE timestamp;
INSERT INTO orders VALUES ('2024-03-13 09:00', '2024-03-23', 'b', 8, 'timed');
DELETE FROM orders WHERE quantity = 1;
SELECT count(*) FROM reconcile('above');
SELECT * FROM above ORDER BY 1;
SELECT business_date, lag_days FROM arrival_stats WHERE source = 'orders'::regclass AND arrival_date = '2024-03-23';
TABLE health;

-- A failed command changes nothing.
ALTER TABLE orders ALTER note TYPE integer USING note::integer, ALTER day TYPE date;
TABLE health;

-- A query that no longer makes sense is broken, until the column has a type that suits it.
ALTER TABLE orders ALTER quantity TYPE text;
SELECT mart, state, last_error FROM marts JOIN own_marts USING (mart) ORDER BY mart::text;
INSERT INTO orders VALUES ('2024-03-12', '2024-03-24', 'a', '16', 'as text');
ALTER TABLE orders ALTER quantity TYPE bigint USING quantity::bigint;
SELECT count(*) FROM reconcile('above');
SELECT * FROM above ORDER BY 1;
CALL drop_marts();

-- A mart is also broken while its source's business date is not of a date type.  Writes go on.
CALL make('counted', 'SELECT shop, count(*) FROM orders GROUP BY 1');
ALTER TABLE orders ALTER day TYPE text;
INSERT INTO orders VALUES ('2024-03-14', NULL, 'c', 1, NULL);
SELECT state, last_error FROM marts WHERE mart = 'counted'::regclass;
ALTER TABLE orders ALTER day TYPE date USING day::date;
SELECT mart, changed, is_exact FROM run();

-- It is broken too if one of its columns must change type, but a user's view prevents that.
CALL make('noted', 'SELECT day, max(note) AS note, max(quantity) AS most FROM orders GROUP BY 1');
CREATE VIEW report AS SELECT most FROM noted;
ALTER TABLE orders ALTER quantity TYPE numeric;
SELECT state, last_error FROM marts WHERE mart = 'noted'::regclass;
CALL drop_marts();

-- A scale that the user gave a column stays.
CREATE TABLE rounded (day date, total numeric(10, 1));
CALL make('rounded', 'SELECT day, sum(quantity) AS total FROM orders GROUP BY 1');
ALTER TABLE orders ALTER quantity TYPE double precision;
TABLE types;
CALL drop_marts();

-- The query keeps the meaning that its author wrote.  The server's own text of it would not, since
-- it leaves out the cast to date, and casts "small" to bigint.
CREATE TABLE lines (day date, small integer, large bigint);
INSERT INTO lines VALUES ('2024-03-12', 1, NULL);
SELECT track('lines', 'day');
CALL make('written', 'SELECT day::date, sum(coalesce(small, large)) FROM lines GROUP BY 1');
ALTER TABLE lines ALTER day TYPE timestamp, ALTER small TYPE numeric;
INSERT INTO lines VALUES ('2024-03-12 10:00', 0.25, NULL);
SELECT mart, is_exact FROM run();
TABLE written;
-- After a rename, the author's text names something else, and the server's may no longer be right.
ALTER TABLE lines RENAME large TO former;
ALTER TABLE lines ADD large bigint DEFAULT 100;
ALTER TABLE lines ALTER former TYPE integer;
SELECT state FROM marts WHERE mart = 'written'::regclass;
ALTER TABLE lines ALTER former TYPE numeric;
SELECT state FROM marts WHERE mart = 'written'::regclass;
CALL drop_marts();

-- dbt widens a column of an incremental model in four steps.
CALL make('shop_count', 'SELECT shop, count(*) FROM shops GROUP BY 1');
BEGIN;
ALTER TABLE shops ADD shop__dbt_alter varchar(20);
UPDATE shops SET shop__dbt_alter = shop;
ALTER TABLE shops DROP shop CASCADE;
ALTER TABLE shops RENAME shop__dbt_alter TO shop;
COMMIT;
INSERT INTO shops (shop) VALUES ('a longer name');
SELECT mart, state, alerts FROM health;
SELECT mart, changed, is_exact FROM run();
CALL drop_marts();

-- Copies of rows from before the change are not read as the new type, on a closed date either.
CREATE TABLE fees (day date, fee text) PARTITION BY RANGE (day);
CREATE TABLE all_fees PARTITION OF fees DEFAULT;
SELECT track('fees', 'day');
INSERT INTO fees VALUES ('2024-03-12', '1.5');
CALL make('charged', 'SELECT day, sum(fee::numeric) AS total FROM fees GROUP BY 1');
SELECT close_period('charged', '2024-03-31');
INSERT INTO fees VALUES ('2024-03-12', '20');
ALTER TABLE fees ALTER fee TYPE numeric USING fee::numeric;
SELECT held FROM reconcile('charged');
SELECT impact FROM held WHERE mart = 'charged'::regclass;
SELECT new_row, row_count FROM changed_rows('charged', NULL, NULL) WHERE row_count IS NOT NULL;

-- Where the server refuses, it names the mart, under its present name.
ALTER TABLE charged RENAME TO "Charged fees";
DO $$
DECLARE
  command text;
  detail text;
BEGIN
  FOREACH command IN ARRAY '{DROP TABLE fees, ALTER TABLE fees DROP fee}'::text[] LOOP
    BEGIN
      EXECUTE command;
    EXCEPTION WHEN dependent_objects_still_exist THEN
      GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
      RAISE WARNING '%', regexp_replace(detail, '\d+', 'N');
    END;
  END LOOP;
END $$;

DROP SCHEMA change_types CASCADE;
