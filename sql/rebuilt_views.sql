-- A view that is replaced by an equal one costs its marts nothing.
\set test rebuilt_views
\getenv source_directory PG_ABS_SRCDIR
\i :source_directory/sql/include/cost.sql
\i :source_directory/sql/include/rebuild.sql

\set staging 'SELECT id, sold_on, shop, amount FROM sales WHERE shop < 4'
\set middle 'WITH s AS (SELECT * FROM staging) SELECT sold_on AS day, shop, amount * 2 AS doubled FROM s'
\set top 'SELECT * FROM middle WHERE EXISTS (SELECT FROM staging WHERE staging.id = middle.shop)'
CREATE VIEW staging AS :staging;
CREATE VIEW middle AS :middle;
CREATE VIEW top AS :top;
CALL make('direct', 'SELECT sold_on, sum(amount) FROM staging GROUP BY 1');
CALL make('twice', 'SELECT sold_on, sum(amount) FROM staging WHERE shop IN (SELECT id FROM staging) GROUP BY 1');
CALL make('deep', 'SELECT day, sum(doubled) FROM top GROUP BY 1');

-- Dropping the old staging view takes the two above it along.  The marts go on without them.
CALL rebuild('VIEW', 'staging', :'staging');
SELECT to_regclass('middle') AS middle, to_regclass('top') AS top;
TABLE health;
INSERT INTO sales VALUES (5000, '2024-03-12', 1, 1, 100);
SELECT mart, method, dates, updated FROM reconcile('deep');
SELECT * FROM verify('deep');
CALL rebuild('VIEW', 'middle', :'middle');
CALL rebuild('VIEW', 'top', :'top');
TABLE health;
SELECT mart, method, changed, is_exact FROM run();

-- The same again, and then from the middle up.  No mart has anything to do.
CALL rebuild('VIEW', 'staging', :'staging');
CALL rebuild('VIEW', 'middle', :'middle');
CALL rebuild('VIEW', 'top', :'top');
CALL rebuild('VIEW', 'middle', :'middle');
CALL rebuild('VIEW', 'top', :'top');
SELECT count(create_mart(mart::text, query, every => NULL)) FROM own_marts;
TABLE health;
SELECT * FROM run();

-- Other ways to replace a view.
CREATE OR REPLACE VIEW staging AS :staging;
BEGIN;
DROP VIEW staging CASCADE;
CREATE VIEW staging AS :staging;
CREATE VIEW middle AS :middle;
CREATE VIEW top AS :top;
COMMIT;
ALTER VIEW staging RENAME TO old_staging;
ALTER VIEW middle RENAME TO old_middle;
ALTER VIEW top RENAME TO old_top;
CREATE VIEW staging AS :staging;
CREATE VIEW middle AS :middle;
CREATE VIEW top AS :top;
DROP VIEW old_staging CASCADE;
TABLE health;
SELECT * FROM run();

-- A view that differs is followed, at any depth.  Shop 3 has sales on all 200 days.
CALL rebuild('VIEW', 'staging', :'staging' || ' AND shop <> 3');
CALL rebuild('VIEW', 'middle', :'middle');
CALL rebuild('VIEW', 'top', :'top');
SELECT mart, method, changed, is_exact FROM run();
\set staging :staging ' AND shop <> 3'
CALL rebuild('VIEW', 'staging', :'staging');
CALL rebuild('VIEW', 'middle', replace(:'middle', '* 2', '* 3'));
CALL rebuild('VIEW', 'top', :'top');
SELECT mart, method, changed, is_exact FROM run();

-- So is one that differs only in which column has which name.
CREATE VIEW paired AS SELECT * FROM (SELECT sold_on, shop, buyer FROM sales) s (sold_on, a, b);
CALL make('pairs', 'SELECT sold_on, sum(a) FROM paired GROUP BY 1');
CALL rebuild('VIEW', 'paired', 'SELECT sold_on, a, b FROM (SELECT sold_on, shop, buyer FROM sales) s (sold_on, b, a)');
SELECT mart, method, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;

-- A view that is away for a while breaks its marts.  They catch up when it is back.
\set VERBOSITY terse
DROP VIEW top;
\set VERBOSITY default
DROP VIEW top CASCADE;
SELECT mart, state, alerts FROM health WHERE mart = 'deep'::regclass;
INSERT INTO sales VALUES (5001, '2024-03-12', 1, 1, 100);
CREATE VIEW top AS :top;
SELECT mart, state, pending_dates FROM health WHERE mart = 'deep'::regclass;
SELECT mart, changed, is_exact FROM run();

-- A view that lacks a column breaks them too, until a better one comes.
CALL rebuild('VIEW', 'paired', 'SELECT sold_on FROM sales');
SELECT state, last_error FROM marts WHERE mart = 'pairs'::regclass;
CALL rebuild('VIEW', 'paired', 'SELECT sold_on, 1 AS a FROM sales');
SELECT mart, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;

-- A view may become a table, and a view again.
CALL rebuild('TABLE', 'paired', 'SELECT sold_on, 2 AS a FROM sales');
UPDATE paired SET a = 3 WHERE sold_on = '2024-03-12';
SELECT mart, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;
CALL rebuild('VIEW', 'paired', 'SELECT sold_on, 2 AS a FROM sales');
SELECT mart, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;

-- A function may change, or another take its name, while the view is away.
CREATE FUNCTION weight() RETURNS integer IMMUTABLE RETURN 2;
\set weighted 'SELECT sold_on, weight() AS a FROM sales'
CALL rebuild('VIEW', 'paired', :'weighted');
SELECT mart, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;
DROP VIEW paired CASCADE;
CREATE OR REPLACE FUNCTION weight() RETURNS integer IMMUTABLE RETURN 3;
CREATE VIEW paired AS :weighted;
SELECT mart, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;
CREATE FUNCTION heavy() RETURNS integer IMMUTABLE RETURN 4;
ALTER FUNCTION weight RENAME TO light;
ALTER FUNCTION heavy RENAME TO weight;
CALL rebuild('VIEW', 'paired', :'weighted');
SELECT mart, changed, is_exact FROM run() WHERE mart = 'pairs'::regclass;

-- After create_mart has been given a view's new name, the old name means nothing to the mart.
ALTER VIEW paired RENAME TO kept;
SELECT create_mart('pairs', 'SELECT sold_on, sum(a) FROM kept GROUP BY 1', every => NULL);
CREATE VIEW paired AS SELECT sold_on, 0 AS a FROM sales;
DROP VIEW kept CASCADE;
SELECT mart, state FROM health WHERE mart = 'pairs'::regclass;

-- A mart does not read, unasked, what a stranger has put in a view's place.
CREATE ROLE regress_stranger;
GRANT USAGE, CREATE ON SCHEMA rebuilt_views TO regress_stranger;
SET ROLE regress_stranger;
CREATE VIEW kept AS SELECT date '2024-03-12' AS sold_on, 0 AS a;
RESET ROLE;
SELECT state, last_error FROM marts WHERE mart = 'pairs'::regclass;

DROP SCHEMA rebuilt_views CASCADE;
DROP ROLE regress_stranger;
