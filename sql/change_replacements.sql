-- What a mart reads is replaced or dropped.
\set schema change_replacements
\set ECHO none
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/change.sql
\set ECHO all

CREATE TABLE sales (day date, amount int);
CREATE TABLE rate AS SELECT 2 AS factor;
SELECT late_arrival.track('sales', 'day');
INSERT INTO sales VALUES ('2024-01-01', 1), ('2024-01-02', 10);

-- Views, also with one over a table that was not watched.
CREATE VIEW inner_view AS SELECT day, amount FROM sales;
CREATE VIEW outer_view AS SELECT * FROM inner_view;
SELECT late_arrival.create_mart('viewed', 'SELECT day, sum(amount) AS total FROM outer_view GROUP BY 1');
CREATE OR REPLACE VIEW inner_view AS SELECT day, amount * factor AS amount FROM sales, rate;
SELECT outcome('viewed');
UPDATE rate SET factor = 3;
SELECT outcome('viewed');
CREATE OR REPLACE VIEW inner_view AS SELECT day, amount FROM sales WHERE day < now();
SELECT outcome('viewed');
CREATE OR REPLACE VIEW inner_view AS SELECT day, amount FROM sales;
SELECT outcome('viewed');
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'rate'::regclass;
DROP VIEW inner_view CASCADE;
SELECT outcome('viewed');
DROP TABLE viewed;

-- Functions, also one that is only called from the body of another.
CREATE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
CREATE FUNCTION gross(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
SELECT late_arrival.create_mart('taxed', 'SELECT day, sum(gross(amount)) AS total FROM sales GROUP BY 1');
CREATE OR REPLACE FUNCTION gross(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + change_replacements.tax($1)';
SELECT outcome('taxed');
CREATE OR REPLACE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
SELECT outcome('taxed');
ALTER FUNCTION gross RENAME TO with_tax;
SELECT outcome('taxed');
ALTER FUNCTION with_tax VOLATILE;
SELECT outcome('taxed');
ALTER FUNCTION with_tax IMMUTABLE;
SELECT outcome('taxed');
DROP FUNCTION with_tax CASCADE;
SELECT outcome('taxed');
DROP TABLE taxed;

-- Types.
CREATE TYPE size AS ENUM ('small', 'large');
CREATE TYPE pair AS (a int, b int);
CREATE TABLE parcels (day date, size size, pair pair);
INSERT INTO parcels VALUES ('2024-01-01', 'small', (1, 1)), ('2024-01-01', 'small', (1, 2));
SELECT late_arrival.track('parcels', 'day');
SELECT late_arrival.create_mart('typed', $$
  SELECT day, count(DISTINCT pair) AS pairs FROM parcels WHERE size = 'small' GROUP BY 1 $$);
ALTER TYPE size RENAME VALUE 'small' TO 'tiny';
SELECT outcome('typed');
ALTER TYPE pair DROP ATTRIBUTE b;
SELECT outcome('typed');

-- A source is dropped, and made again.
CALL set_up('sales', 'daily');
SELECT late_arrival.create_mart('above', 'SELECT day, sum(total) AS total FROM daily GROUP BY 1');
DROP TABLE sales;
DROP TABLE sales CASCADE;
SELECT outcome('daily'), outcome('above');
CREATE TABLE sales AS SELECT 5 AS amount, date '2024-01-01' AS day;
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
SELECT outcome('daily'), outcome('above'), counts('sales');

-- A source is swapped for a new table, as dbt does.
BEGIN;
CREATE TABLE sales_new AS SELECT date '2024-01-01' AS day, 6 AS amount;
ALTER TABLE sales RENAME TO sales_backup;
ALTER TABLE sales_new RENAME TO sales;
SELECT late_arrival.track('sales', 'day');
COMMIT;
INSERT INTO sales_backup VALUES (100, '2024-01-09');
DROP TABLE sales_backup CASCADE;
INSERT INTO sales VALUES ('2024-01-03', 1);
SELECT outcome('daily'), outcome('above'), counts('sales');

-- The same, made only after the backup is gone.
ALTER TABLE sales RENAME TO sales_backup;
CREATE TABLE next_sales AS SELECT day, amount + 1 AS amount FROM sales_backup;
DROP TABLE sales_backup CASCADE;
ALTER TABLE next_sales RENAME TO sales;
SELECT outcome('daily');
SELECT late_arrival.track('sales', 'day');
SELECT outcome('daily'), outcome('above');

-- A joined table is dropped and made again.  One set-up call binds all the marts that read it.
\set converted 'SELECT day, sum(amount * factor) AS total FROM sales, rate GROUP BY 1'
SELECT late_arrival.create_mart('first', :'converted'), late_arrival.create_mart('second', :'converted');
ALTER TABLE rate RENAME TO rate_backup;
DROP TABLE rate_backup CASCADE;
CREATE TABLE rate AS SELECT 4 AS factor;
SELECT outcome('first'), outcome('second');
SELECT late_arrival.create_mart('first', :'converted');
SELECT outcome('first'), outcome('second');
DROP TABLE first, second;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'rate'::regclass;

-- A mart is dropped and made again, then swapped.  Its audit follows the name.
SELECT count(*) AS audited FROM late_arrival.audit WHERE mart = 'daily'::regclass \gset
DROP TABLE daily CASCADE;
SELECT outcome('above');
UPDATE sales SET amount = amount + 1;
CALL set_up('sales', 'daily');
SELECT outcome('daily'), outcome('above');
ALTER TABLE daily RENAME TO daily_backup;
CREATE TABLE daily AS SELECT day, total + 1 AS total FROM daily_backup;
CALL set_up('sales', 'daily');
DROP TABLE daily_backup CASCADE;
INSERT INTO sales VALUES ('2024-01-04', 1);
SELECT outcome('daily'), outcome('above');
SELECT count(*) - :audited FROM late_arrival.audit WHERE mart = 'daily'::regclass;

DROP SCHEMA change_replacements CASCADE;
